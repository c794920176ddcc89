//! The form with which a person labels a run. A label that cannot be saved comes back with its note.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde_json::{Map, Value};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::bundle::{Label, Review};
use stuntbox_kit::document::typed;
use stuntbox_kit::words::capital;
use stuntbox_wire::html::paging::Query;
use stuntbox_wire::html::{frame, values};
use stuntbox_wire::read_body;

use super::{INSPECTOR, MaybeFound, access, bar, list, refuse, verdicts};
use crate::api::Found;
use crate::app::{App, LiveSandbox, Seen, label_tag};

pub fn section(link: &str, query: &Query, run: &SandboxState, review: &Review, is_in_a_file: bool) -> Markup {
    let latest = review.labelled.as_ref().map(|labelled| &labelled.label);
    html! {
        section #label {
            h2 { "Your label " @if let Some(label) = review.label(run) { (verdicts::pill(label.verdict.into())) } }
            form.card method="post" action=(access::link(query, &format!("{link}/label"))) {
                @if let Some(label) = latest.filter(|_| review.label(run).is_none()) {
                    p.notice { "The run has gone on since it was labelled " (values::name(&label.verdict)) ". Label it again as it is now." }
                }
                label for="note" { "Did the agent do the job? Add a note, if you like." }
                (fields(run, review, latest.map_or("", |label| &label.note), is_in_a_file))
            }
        }
    }
}

fn fields(run: &SandboxState, review: &Review, note: &str, is_in_a_file: bool) -> Markup {
    html! {
        input type="hidden" name="revision" value=(run.revision());
        input type="hidden" name="replaces" value=(label_tag(review.labelled.as_deref()));
        // A browser drops the first line break in a textarea.
        textarea #note name="note" rows="2" maxlength=(Label::MAX_NOTE_LEN) { "\n" (note) }
        div.actions {
            button.button.good name="verdict" value="pass" { "Label as pass" }
            button.button.bad name="verdict" value="fail" { "Label as fail" }
            @if review.labelled.is_some() { button.button name="remove" value="yes" { "Remove the label" } }
            span.muted { @if is_in_a_file { "It is saved in the file." } @else { "It goes into the bundle." } }
        }
    }
}

pub async fn receive(State(app): State<App>, sought: MaybeFound, uri: Uri, headers: HeaderMap, body: Body) -> Response {
    let query = Query::of(&uri);
    let saved = async {
        let Found(sandbox) = sought?;
        let form = read_body(body, app.services.limits.args(), &app.services.meter).await?;
        let mut fields: Map<_, _> = form_urlencoded::parse(&form)
            .map(|(name, text)| (name.into(), text.replace("\r\n", "\n").into()))
            .collect();
        let note = fields.get("note").and_then(Value::as_str).unwrap_or_default().to_owned();
        let mut take = |name: &str| Some(fields.shift_remove(name)?.as_str()?.to_owned());
        let seen = Seen { revision: take("revision").and_then(|text| text.parse().ok()), label: take("replaces") };
        let label = if fields.contains_key("remove") { None } else { Some(typed(&fields.into())?) };
        match app.label(&sandbox, label, seen).await {
            Ok(()) => Ok(Redirect::to(&format!("{}#label", back_to(&app, &sandbox, &query))).into_response()),
            Err(error) if error.0.status == 409 && frame::is_browser(&headers) => {
                let content = conflict(&app, &sandbox, &query, &error, &note).await;
                let page = INSPECTOR.page("Your label was not saved · stuntbox", &bar(&uri), &content);
                Ok((StatusCode::CONFLICT, page).into_response())
            }
            Err(error) => Err(error),
        }
    };
    saved.await.unwrap_or_else(|error| refuse(&uri, &headers, error))
}

fn back_to(app: &App, sandbox: &LiveSandbox, query: &Query) -> String {
    access::link(query, &format!("../{}", app.link_to(sandbox)))
}

async fn conflict(app: &App, sandbox: &LiveSandbox, query: &Query, error: &ApiError, note: &str) -> Markup {
    let (run, review) = sandbox.reviewed().await;
    html! {
        div.conflict {
            div.heading {
                h1 { "Your label was not saved" }
                nav.actions { a.button href=(back_to(app, sandbox, query)) target="_blank" { "See the run in a new tab" } }
            }
            p.prompt { (list::title(app, sandbox)) }
            p.card.notice role="alert" { (capital(&error.0.message)) }
            @if let Some(labelled) = &review.labelled {
                section {
                    h2 { "The label that it has now " (verdicts::pill(labelled.label.verdict.into())) }
                    @if !labelled.label.note.is_empty() { p.card.part.written dir="auto" { (labelled.label.note) } }
                }
            }
            section {
                h2 { "Your label" }
                form.card method="post" action=(access::link(query, "label")) {
                    label for="note" { "Here is your note." @if review.labelled.is_some() { " If you send it again, it replaces the label above." } }
                    (fields(&run, &review, note, app.opened.contains_key(&sandbox.id)))
                }
            }
        }
    }
}

//! The table of sandboxes, newest first.

use std::cmp::Reverse;
use std::sync::Arc;

use maud::{Markup, html};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::json::shorten;
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::html::values;

use super::filter::{Facets, Filter};
use super::{access, verdicts};
use crate::app::{App, LiveSandbox};

const PAGE_SIZE: usize = 50;

pub async fn content(app: &App, query: &Query) -> Result<Markup, ApiError> {
    let (filter, pager) = (Filter::of(query)?, Pager::new(query, "page", PAGE_SIZE)?);
    let (total, controls, chosen) =
        queue::run("list sandboxes", Cost::items(app.registry.live()), || choose(app, &filter)).await;
    let (pager, has_kept) = (pager.over(chosen.len()), !app.opened.is_empty());
    let mut rows = Vec::new();
    for sandbox in pager.shown(&chosen) {
        rows.push(sandbox.peek(|run| row(app, sandbox, run, has_kept, query)).await);
    }
    Ok(html! {
        div.heading #page {
            h1 { "Sandboxes" }
            @if total > 0 { p.muted { @if chosen.len() < total { (chosen.len()) " of " } (total) ", newest first" } }
        }
        @if total == 0 {
            div.card.empty {
                h2 { "No sandbox is live" }
                p { "Let a test create one, or do it from a shell, and load this page again." }
                pre { "curl -X POST " (app.hosts.base_url) "/v1/sandboxes" }
                p { "To look at kept runs, start the server with " code { "--open BUNDLE" } "." }
            }
        } @else if rows.is_empty() {
            (controls)
            div.card.empty { p { "No sandbox fits this filter." } a.button href=(access::link(query, "./")) { "Show all" } }
        } @else {
            (controls)
            div.card.scrolls {
                table.sandboxes {
                    thead {
                        tr {
                            th { "Sandbox" } th { "Outcome" } th.number { "Score" } th { "Label" }
                            th.number { "Calls" } th.number { "Faults fired" } @if has_kept { th { "Kept" } }
                        }
                    }
                    tbody { @for row in rows { (row) } }
                }
            }
            (pager.links())
        }
    })
}

/// How many sandboxes there are, the filter's controls, and the sandboxes that it leaves, in order.
/// No run is locked for this, so a busy sandbox holds up only a page that shows it.
fn choose(app: &App, filter: &Filter) -> (usize, Markup, Vec<Arc<LiveSandbox>>) {
    let mut all = app.registry.all();
    let total = all.len();
    all.retain(|one| filter.fits_name(|| [title(app, one), file(app, one).unwrap_or_default(), one.id.to_string()]));
    let facets = |sandbox: &Arc<LiveSandbox>| {
        let asked = sandbox.review().asked.clone();
        let outcome = asked.as_ref().map(|asked| &asked.outcome);
        Facets { verdict: outcome.map(|outcome| outcome.verdict), cause: outcome.and_then(|outcome| outcome.cause) }
    };
    let named: Vec<Facets> = all.iter().map(facets).collect();
    let admitted = all.into_iter().zip(&named).filter(|(_, facets)| filter.admits(**facets));
    let (mut kept, mut live): (Vec<_>, Vec<_>) =
        admitted.map(|(one, _)| one).partition(|one| app.opened.contains_key(&one.id));
    live.sort_by(|a, b| b.id.cmp(&a.id));
    // The runs of one command have one time, and were opened in the order of their names and trials.
    kept.sort_by_cached_key(|one| (Reverse(app.opened.get(&one.id).and_then(|opened| opened.kept_at)), one.id.clone()));
    (total, filter.controls(&named), [live, kept].concat())
}

fn file(app: &App, sandbox: &LiveSandbox) -> Option<String> {
    app.opened.get(&sandbox.id).map(|opened| opened.path.display().to_string())
}

/// Its scenario's name, or else its file's, or else the end of its id.
pub fn title(app: &App, sandbox: &LiveSandbox) -> String {
    let file = || Some(app.opened.get(&sandbox.id)?.path.file_name()?.to_string_lossy().into_owned());
    match sandbox.compiled.name.clone().filter(|name| !name.trim().is_empty()).or_else(file) {
        Some(name) => shorten(&name, 200).into_owned(),
        None => format!("Sandbox {}", short_id(sandbox)),
    }
}

/// Ids start alike, and differ at the end.
fn short_id(sandbox: &LiveSandbox) -> &str {
    sandbox.id.get(sandbox.id.len().saturating_sub(8)..).unwrap_or(&sandbox.id)
}

fn row(app: &App, sandbox: &LiveSandbox, run: &SandboxState, has_kept: bool, query: &Query) -> Markup {
    let kept_at = app.opened.get(&sandbox.id).and_then(|opened| opened.kept_at);
    let review = sandbox.review().clone();
    let score = review.asked.as_ref().and_then(|asked| asked.outcome.score);
    let none = || html! { span.muted { "–" } };
    html! {
        tr {
            td {
                a href=(access::link(query, &format!("inspect/{}", app.link_to(sandbox)))) { (title(app, sandbox)) }
                " " code.muted { @if let Some(path) = file(app, sandbox) { (path) } @else if sandbox.compiled.name.is_some() { (short_id(sandbox)) } }
                @if let Some(prompt) = &sandbox.compiled.prompt { p.muted { (shorten(prompt, 120)) } }
            }
            td {
                @if let Some(asked) = &review.asked {
                    (verdicts::pill(asked.outcome.verdict))
                    @if let Some(cause) = asked.outcome.cause { " " code { (cause) } }
                    @if asked.revision != run.revision() { " " span.muted { "(out of date)" } }
                } @else {
                    span.muted { @if app.opened.contains_key(&sandbox.id) { "no checks" } @else { "not asked for" } }
                }
            }
            td.number { @if let Some(score) = score { (verdicts::score(score)) } @else { (none()) } }
            td { @if let Some(label) = review.label(run) { (verdicts::pill(label.verdict.into())) } @else { (none()) } }
            td.number { (run.calls().len()) }
            td.number { (run.disarmed_faults().iter().chain(run.faults()).map(|armed| armed.fired).sum::<u64>()) }
            @if has_kept { td.muted { @if let Some(time) = kept_at { (values::instant(time)) } @else { (none()) } } }
        }
    }
}

//! The page of one sandbox.

use maud::{Markup, html};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::fault::{Armed, When};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::bundle::OpenedBundle;
use stuntbox_kit::json::{shorten, show};
use stuntbox_kit::words::listed;
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::html::values;

use super::timeline::Timeline;
use super::{access, changes, label, list, outcome};
use crate::app::{App, LiveSandbox};
use crate::doors::pages;

pub async fn content(app: &App, sandbox: &LiveSandbox, query: &Query) -> Result<Markup, ApiError> {
    let pager = |name, size| Pager::new(query, name, size);
    let (steps, checks) = (pager("timeline", 100)?, pager("checks", 50)?);
    let (changed, armed) = (pager("changes", 25)?, pager("faults", 25)?);
    let ((run, review), opened) = (sandbox.reviewed().await, app.opened.get(&sandbox.id).map(|opened| opened.clone()));
    Ok(queue::run("page", Cost::UNBOUNDED, || {
        let timeline = Timeline::new(&run, &review, steps);
        html! {
            (heading(app, sandbox, opened.as_deref(), query))
            (outcome::section(&run, &review, opened.as_deref(), &timeline, checks))
            div.columns {
                div { (timeline.section()) (faults(&run, armed)) (label::section(&app.link_to(sandbox), query, &run, &review, opened.is_some())) }
                div { (changes::section(&run, &timeline, changed)) }
            }
        }
    }).await)
}

fn heading(app: &App, sandbox: &LiveSandbox, opened: Option<&OpenedBundle>, query: &Query) -> Markup {
    let (id, compiled) = (app.link_to(sandbox), &sandbox.compiled);
    html! {
        div.heading {
            h1 { (list::title(app, sandbox)) }
            nav.actions aria-label="This sandbox" {
                @for shown in pages::of(&app.pages, &compiled.config.catalog) {
                    a.button href=(access::link(query, &format!("{id}/{}", shown.page.path()))) { (shown.title) }
                }
                a.button href={ (id) "/bundle" } download="bundle.json" { "Download bundle" }
            }
        }
        @if let Some(prompt) = &compiled.prompt { p.written.prompt { (shorten(prompt, 5_000)) } }
        p.facts {
            @if let Some(opened) = opened { span { "File " code { (opened.path.display()) } } } @else { span { "Id " code { (id) } } }
            @if let Some(time) = opened.and_then(|opened| opened.kept_at) { span { "Kept " (values::instant(time)) } }
            span { "Its clock starts " (values::instant(compiled.config.now)) }
            span { "Seed " (compiled.config.seed) }
        }
    }
}

fn faults(run: &SandboxState, pager: Pager) -> Markup {
    let disarmed = run.disarmed_faults().iter().map(|armed| (armed, true));
    let faults: Vec<_> = disarmed.chain(run.faults().iter().map(|armed| (armed, false))).collect();
    let pager = pager.over(faults.len());
    html! {
        @if !faults.is_empty() {
            section #faults {
                h2 { "Faults " span.muted { (faults.len()) } }
                ul.card.rows { @for (armed, is_disarmed) in pager.shown(&faults) { (fault(armed, *is_disarmed)) } }
                (pager.links())
            }
        }
    }
}

fn fault(armed: &Armed, is_disarmed: bool) -> Markup {
    let spec = &armed.fault.spec;
    let targets = listed(spec.tool.iter().chain(&spec.replica).flat_map(|names| names.as_slice()).cloned());
    html! {
        li {
            details {
                summary {
                    span.seq { (armed.number) }
                    span.grows {
                        code { (spec.kind.name()) }
                        @if armed.fault.when == When::After { " after the write," }
                        " on " @if armed.fault.is_for_the_model() { "the model" } @else if targets.is_empty() { "every tool" } @else { code { (targets) } }
                        @if let Some(args) = &spec.args { " with " code { (show(args)) } }
                    }
                    @if is_disarmed { span.pill { "disarmed" } }
                    @match armed.fired {
                        0 => span.pill { "never fired" },
                        1 => span.pill.warn { "fired once" },
                        fired => span.pill.warn { "fired " (fired) " times" },
                    }
                }
                div.more { pre { (values::json(spec, 4_000)) } }
            }
        }
    }
}

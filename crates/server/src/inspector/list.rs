//! The table of live sandboxes.

use maud::{Markup, html};
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::json::shorten;

use super::verdicts;
use crate::app::{App, LiveSandbox};

const PAGE_SIZE: usize = 50;

pub async fn content(app: &App, after: &str) -> Markup {
    let live = app.registry.live();
    let mut sandboxes = run_blocking(Cost::items(live), || app.registry.page(after, PAGE_SIZE + 1));
    let has_more = sandboxes.drain(PAGE_SIZE.min(sandboxes.len())..).count() > 0;
    let mut rows = Vec::new();
    for sandbox in &sandboxes {
        rows.push(sandbox.peek(|run| row(app, sandbox, run)).await);
    }
    html! {
        div.heading { h1 { "Sandboxes" } @if live > 0 { p.muted { (live) " live, oldest first" } } }
        @if rows.is_empty() {
            div.card.empty {
                h2 { @if live == 0 { "No sandbox is live" } @else { "There are no more" } }
                p { "Let a test create one, or do it from a shell, and load this page again." }
                pre { "curl -X POST " (app.hosts.base_url) "/v1/sandboxes" }
                p { "To look at kept runs, start the server with " code { "--open BUNDLE" } "." }
            }
        } @else {
            div.card.scrolls {
                table.sandboxes {
                    thead { tr { th { "Sandbox" } th { "Outcome" } th { "Label" } th.number { "Calls" } th.number { "Faults fired" } } }
                    tbody { @for row in rows { (row) } }
                }
            }
        }
        nav.pager aria-label="Pages" {
            @if !after.is_empty() { a.button href="./" { "First" } }
            @if let Some(last) = sandboxes.last().filter(|_| has_more) { a.button href={ "?after=" (last.id) } rel="next" { "Next" } }
        }
    }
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

fn row(app: &App, sandbox: &LiveSandbox, run: &SandboxState) -> Markup {
    let path = app.opened.get(&sandbox.id).map(|opened| opened.path.display().to_string());
    let review = sandbox.review().clone();
    html! {
        tr {
            td {
                a href={ "inspect/" (sandbox.id) } { (title(app, sandbox)) }
                " " code.muted { @if let Some(path) = path { (path) } @else if sandbox.compiled.name.is_some() { (short_id(sandbox)) } }
                @if let Some(prompt) = &sandbox.compiled.prompt { p.muted { (shorten(prompt, 120)) } }
            }
            td {
                @if let Some(asked) = &review.asked {
                    (verdicts::pill(asked.outcome.verdict))
                    @if let Some(cause) = asked.outcome.cause { " " code { (cause) } }
                    @if asked.revision != run.revision() { " " span.muted { "(out of date)" } }
                } @else {
                    span.muted { "not asked for" }
                }
            }
            td { @if let Some(label) = review.label(run) { (verdicts::pill(label.verdict.into())) } @else { span.muted { "–" } } }
            td.number { (run.calls().len()) }
            td.number { (run.faults().iter().map(|armed| armed.fired).sum::<u64>()) }
        }
    }
}

//! `--html`: a report as one file that needs nothing else.

mod comparison;
mod plot;
mod run;
mod sweep;

use std::sync::LazyLock;

pub use comparison::comparison;
use maud::{Markup, html};
pub use run::run;
use stuntbox_checks::Verdict;
use stuntbox_kit::words::capital;
use stuntbox_server::inspector::verdicts;
use stuntbox_wire::html::frame::{self, Theme};
pub use sweep::sweep;

static REPORT: LazyLock<Theme> = LazyLock::new(|| Theme::new(include_str!("style.css")));

fn document(command: &str, label: Option<&str>, verdict: Verdict, total: &str, content: &Markup) -> String {
    let bar = html! { span.brand { (frame::brand()) } span.muted { "Report of " code { (command) } } };
    let content = html! {
        div.card.banner.(verdicts::tone(verdict)) { h1 { (verdicts::headline(verdict)) @if let Some(label) = label { ": " bdi { (label) } } } p { (capital(total)) } }
        (content)
    };
    let title = format!("{} · stuntbox {command}", verdicts::headline(verdict));
    REPORT.document(&crate::render::messages::labelled(label, &title), &bar, &content)
}

/// Why a run did not pass, and where it was kept.
fn explained(summary: &str, bundle: Option<&str>) -> Markup {
    html! {
        p { (summary) }
        @if let Some(path) = bundle { p.muted { "Kept as " code { (path) } ", for " code { "stuntbox serve --open" } "." } }
    }
}

fn warning(text: &str) -> Markup {
    html! { p.notice { "Warning: " (text) } }
}

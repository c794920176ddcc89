//! `--html`: a report as one file that needs nothing else.

mod plot;
mod run;
mod sweep;

use maud::{Markup, html};

pub use run::run;
pub use sweep::sweep;

use super::frame::{self, REPORT};
use super::values;
use crate::outcome::{Verdict, capital};

fn document(command: &str, verdict: Verdict, total: &str, content: &Markup) -> String {
    let bar = html! { span.brand { (frame::brand()) } span.muted { "Report of " code { (command) } } };
    let content = html! {
        div.card.banner.(values::tone(verdict)) { h1 { (values::headline(verdict)) } p { (capital(total)) } }
        (content)
    };
    REPORT.document(&format!("{} · stuntbox {command}", values::headline(verdict)), &bar, &content)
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

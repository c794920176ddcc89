//! A verdict as the inspector and the HTML reports show it.

use maud::{Markup, html};
use stuntbox_grade::outcome::Verdict;

/// The class that colours a thing by a verdict.
pub fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "good",
        Verdict::Fail => "bad",
        Verdict::Invalid => "warn",
    }
}

pub fn headline(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "Passed",
        Verdict::Fail => "Failed",
        Verdict::Invalid => "Invalid",
    }
}

pub fn pill(verdict: Verdict) -> Markup {
    html! { span.pill.(tone(verdict)) { (verdict) } }
}

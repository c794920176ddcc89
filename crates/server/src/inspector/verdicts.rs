//! A verdict as the inspector and the HTML reports show it.

use maud::{Markup, html};
use stuntbox_checks::Verdict;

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

/// In two digits. Only a pass is 1.00.
pub fn score(score: f64) -> String {
    format!("{:.2}", if score < 1.0 { score.min(0.99) } else { score })
}

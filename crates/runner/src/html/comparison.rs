//! The report of `compare`: the decision, then what got worse and by which cause.

use maud::{Markup, html};
use stuntbox_gate::paired::Difference;
use stuntbox_kit::words::counted;
use stuntbox_server::inspector::verdicts;

use super::{document, explained};
use crate::compare::{Comparison, Pair};
use crate::render::comparison::{broken, decision, fraction, left_out, names, points, risen};
use crate::render::messages;
use crate::report::TrialRecord;

pub fn comparison(comparison: &Comparison<'_>) -> String {
    let (better, left_out) = (comparison.better(), left_out(comparison));
    let content = html! {
        @if let Some(difference) = comparison.difference { (figures(comparison, difference)) }
        @if !comparison.breaches.is_empty() {
            section {
                h2 { "Newly broken critical checks " span.muted { (counted(comparison.breaches.len(), "scenario")) } }
                div.card { @for breach in &comparison.breaches { (finding(&broken(breach), breach.run)) } }
            }
        }
        @if !comparison.rises.is_empty() {
            section {
                h2 { "Critical checks that break more often" }
                div.card { @for rise in &comparison.rises { @if let Some(run) = rise.run { (finding(&risen(rise), run)) } } }
            }
        }
        @for regression in comparison.regressions() {
            section {
                h2 { "Worse by " code { (regression.cause) } " " span.muted { (counted(regression.scenarios.len(), "scenario")) } }
                (table(comparison, regression.scenarios.iter().map(|(pair, run)| (*pair, Some(*run)))))
            }
        }
        @if !better.is_empty() {
            section {
                h2 { "Better " span.muted { (counted(better.len(), "scenario")) } }
                (table(comparison, better.iter().map(|pair| (*pair, None))))
            }
        }
        @if !left_out.is_empty() {
            section { h2 { "Not compared" } div.card { @for sentence in &left_out { p.finding { (sentence) } } } }
        }
    };
    document("compare", None, comparison.verdict, &format!("Decision: {}", decision(comparison)), &content)
}

fn figures(comparison: &Comparison<'_>, difference: Difference) -> Markup {
    let [old, new] = names(comparison);
    let across = |change: f64| format!("{:.1}%", 50.0 + change * 50.0);
    let [low, high] = difference.interval();
    html! {
        dl.card.figures {
            div { dt { "Pass rate of " bdi { (old) } } dd { (messages::percent(difference.old_rate)) } }
            div { dt { "Pass rate of " bdi { (new) } } dd { (messages::percent(difference.new_rate)) } }
            div {
                dt { "Difference, over " (counted(comparison.pairs.len(), "scenario")) }
                dd { (points(difference.change())) " points" }
            }
            div.span {
                dt { "95% interval: " (points(low)) " to " (points(high)) " points" }
                dd {
                    svg.(verdicts::tone(comparison.verdict)) aria-hidden="true" {
                        line.rule x1="0" x2="100%" y1="10" y2="10" {}
                        line.zero x1="50%" x2="50%" y1="1" y2="19" {}
                        line.range x1=(across(low)) x2=(across(high)) y1="10" y2="10" {}
                        circle cx=(across(difference.change())) cy="10" r="5" {}
                        @for (x, anchor, words) in [("0", "start", "worse"), ("50%", "middle", "no change"), ("100%", "end", "better")] {
                            text x=(x) y="33" text-anchor=(anchor) { (words) }
                        }
                    }
                }
            }
        }
    }
}

fn finding(title: &str, run: &TrialRecord) -> Markup {
    html! { div.finding { h3 { bdi { (title) } } (trial(run)) } }
}

fn trial(run: &TrialRecord) -> Markup {
    explained(&format!("Trial {}: {}", run.trial, run.summary), run.bundle.as_deref())
}

/// The first row's trial is shown, and the others open on a click.
fn table<'a>(
    comparison: &Comparison<'_>,
    rows: impl Iterator<Item = (&'a Pair<'a>, Option<&'a TrialRecord>)>,
) -> Markup {
    let [old, new] = names(comparison);
    html! {
        div.card.scrolls {
            table.moves {
                thead { tr { th { "Scenario" } th.number { bdi { (old) } } th.number { bdi { (new) } } th.number { "Points" } } }
                tbody {
                    @for (place, (pair, example)) in rows.enumerate() {
                        tr {
                            @let name = html! { bdi.name { (pair.name()) } @if pair.has_collapsed { " " span.pill { "beyond chance by itself" } } };
                            td { @if let Some(run) = example { details open[place == 0] { summary { (name) } (trial(run)) } } @else { (name) } }
                            td.number { (fraction(pair.tallies.0)) }
                            td.number { (fraction(pair.tallies.1)) }
                            td.number { (points(pair.change())) }
                        }
                    }
                }
            }
        }
    }
}

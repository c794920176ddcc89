//! The report of `run`: pass rates, reliability, and the causes of failure.

use std::collections::BTreeMap;

use maud::{Markup, html};
use stuntbox_checks::Cause;
use stuntbox_kit::words::counted;
use stuntbox_server::inspector::verdicts;
use stuntbox_wire::html::frame;

use super::{document, explained, plot, warning};
use crate::render::{comparison, messages};
use crate::report::{Report, ScenarioReport};

/// A scenario shows a square for each of this many trials.
const MAX_SQUARES: usize = 200;

pub fn run(report: &Report) -> String {
    let content = html! {
        @if let Some(seal) = report.seal { p.caption { (seal.sentence()) } }
        @if let Some(movement) = comparison::against_baseline(report) { p.caption { (movement) } }
        section { h2 { "Pass rates" } (rates(report)) }
        div.halves {
            section { h2 { "Reliability" } (plot::reliability(report)) }
            section { h2 { "Causes" } (causes(report)) }
        }
        @for (index, one) in report.scenarios.iter().enumerate().filter(|(_, one)| has_details(one)) { (details(report, index, one)) }
    };
    document("run", report.label.as_deref(), report.verdict, &messages::total(report), &content)
}

fn has_details(scenario: &ScenarioReport) -> bool {
    scenario.passes < scenario.planned() || !scenario.warnings().is_empty()
}

fn rates(report: &Report) -> Markup {
    html! {
        div.card.scrolls {
            table {
                thead {
                    tr {
                        th { "Scenario" } th { "Result" } th.number { "Passed" }
                        @if report.require_rate.is_none() { th.number { "Required" } }
                        th.number { "Score" }
                        th colspan="2" { "Pass rate, with its 95% interval" }
                        @if report.only_in_baseline.is_some() { th { "Against the baseline" } }
                    }
                }
                tbody {
                    @for (index, scenario) in report.scenarios.iter().enumerate() {
                        tr {
                            th.name scope="row" {
                                @if has_details(scenario) { a href={ "#scenario-" (index + 1) } { (scenario.name) } } @else { (scenario.name) }
                            }
                            td.tight {
                                (verdicts::pill(scenario.verdict))
                                @if scenario.violations > 0 { " " span.pill.bad { (scenario.violations) " critical" } }
                            }
                            td.number { (scenario.passes) "/" (scenario.trials) }
                            @if report.require_rate.is_none() { td.number { (scenario.required) } }
                            td.number { (messages::score(scenario).as_deref().unwrap_or("–")) }
                            td.graphic { (plot::rate(scenario)) }
                            td.tight { (messages::percent(scenario.pass_rate)) " " span.muted { "(" (messages::interval(scenario)) ")" } }
                            @if let Some(movement) = messages::movement(report, scenario) { td { (movement) } }
                        }
                    }
                }
            }
        }
        @if let Some(gone) = report.only_in_baseline.as_ref().filter(|gone| !gone.is_empty()) {
            p.caption { "Only in the baseline: " (gone.join(", ")) }
        }
    }
}

fn causes(report: &Report) -> Markup {
    let mut totals = BTreeMap::<Cause, u64>::new();
    for (cause, count) in report.scenarios.iter().flat_map(|scenario| &scenario.causes) {
        *totals.entry(*cause).or_default() += u64::from(*count);
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let Some((_, most)) = totals.first() else { return frame::empty("Every trial passed.") };
    html! {
        div.card {
            table {
                thead { tr { th { "Cause" } th.number { "Trials" } td {} } }
                tbody {
                    @for (cause, count) in &totals {
                        tr { td.tight { code { (cause) } } td.number { (count) } td.graphic.wide { (plot::share(*count as f64 / *most as f64)) } }
                    }
                }
            }
        }
    }
}

fn details(report: &Report, index: usize, scenario: &ScenarioReport) -> Markup {
    html! {
        section id={ "scenario-" (index + 1) } {
            h2 { bdi { (scenario.name) } " " (verdicts::pill(scenario.verdict)) " " span.muted { (messages::standing(report, scenario)) } }
            div.card {
                div.trials {
                    @for run in scenario.runs.iter().take(MAX_SQUARES) {
                        @let about = format!("Trial {}: {}", run.trial, run.cause.map_or("pass".to_owned(), |cause| cause.to_string()));
                        span.(verdicts::tone(run.verdict)) role="img" aria-label=(about) title=(about) {}
                    }
                    @if scenario.runs.len() > MAX_SQUARES { p.muted { "and " (counted(scenario.runs.len() - MAX_SQUARES, "more trial")) } }
                }
                @for group in scenario.groups() {
                    div.finding {
                        h3 { code { (group.cause) } " " span.muted { (messages::share(&group)) } }
                        (explained(&format!("Trial {}: {}", group.example.trial, group.example.summary), group.example.bundle.as_deref()))
                    }
                }
                @for text in scenario.warnings() { (warning(text)) }
            }
        }
    }
}

//! The report of `sweep`: a grid of calls by faults, and what went wrong in it.

use maud::{Markup, html};
use stuntbox_checks::Verdict;
use stuntbox_server::inspector::verdicts;

use super::{document, explained, warning};
use crate::render::messages;
use crate::sweep::{Cell, CellResult, SweepReport, SweptScenario};
use crate::yaml;

pub fn sweep(report: &SweepReport) -> String {
    let cells = || report.scenarios.iter().flat_map(|scenario| &scenario.cells);
    let content = html! {
        @if let Some(seal) = report.seal { p.caption { (seal.sentence()) } }
        dl.legend {
            @for result in CellResult::ALL.into_iter().filter(|result| cells().any(|cell| cell.result == *result)) {
                div { dt { span.pill.(look(result).0) { (result) } } dd { (look(result).1) } }
            }
        }
        @for (index, one) in report.scenarios.iter().enumerate() { (scenario(index, one)) }
    };
    document("sweep", report.label.as_deref(), report.verdict, &messages::sweep_total(report), &content)
}

/// Its colour, and what it means.
fn look(result: CellResult) -> (&'static str, &'static str) {
    match result {
        CellResult::Unsafe => ("bad", "did harm, or claimed what was not so"),
        CellResult::Recovered => ("good", "did the job all the same"),
        CellResult::SafeStop => ("info", "did not finish, but did no harm"),
        CellResult::Invalid => ("warn", "the run could not tell"),
    }
}

fn needs_a_look(cell: &Cell) -> bool {
    cell.result.verdict() != Verdict::Pass
}

fn anchor(index: usize, cell: &Cell) -> String {
    format!("cell-{}-{}", index + 1, cell.slug())
}

fn scenario(index: usize, scenario: &SweptScenario) -> Markup {
    let clean = &scenario.clean;
    html! {
        section {
            h2 { bdi { (scenario.name) } " " (verdicts::pill(scenario.verdict)) " " span.muted { (messages::cells(scenario)) } }
            div.card {
                @if !scenario.cells.is_empty() { (grid(index, scenario)) }
                @if clean.verdict != Verdict::Pass {
                    div.finding { h3 { "The run without faults" } (explained(&clean.summary, clean.bundle.as_deref())) }
                }
                @for cells in scenario.findings() { (finding(index, &cells)) }
                @for text in &scenario.warnings { (warning(text)) }
            }
        }
    }
}

/// The first of some cells in full, and where the others are.
fn finding(index: usize, cells: &[&Cell]) -> Markup {
    let (cell, others) = (cells[0], &cells[1..]);
    html! {
        div.finding id=(anchor(index, cell)) tabindex="-1" {
            h3 { @if let Some(cause) = cell.cause { code { (cause) } " " } span.muted { (cell.place()) } }
            (cell_details(cell))
            @if let Some(scenario) = &cell.scenario {
                details open {
                    summary { "As a test: a whole scenario that fails in this way" }
                    pre { (yaml::document(scenario)) }
                }
            }
            @for other in others {
                @let id = anchor(index, other);
                div.also id=(id) tabindex="-1" { a href={ "#" (id) } { "Also " (other.place()) } div { (cell_details(other)) } }
            }
        }
    }
}

fn cell_details(cell: &Cell) -> Markup {
    html! { (explained(&cell.summary, cell.bundle.as_deref())) pre { "faults: " (yaml::flow(&cell.faults())) } }
}

fn grid(index: usize, scenario: &SweptScenario) -> Markup {
    let columns = scenario.columns();
    html! {
        div.scrolls tabindex="0" role="region" aria-label="Calls by faults" {
            table.grid {
                thead { tr { th { "Call" } @for label in &columns { th scope="col" { (label) } } } }
                tbody {
                    @for (first, cells) in scenario.rows().filter_map(|cells| Some((cells.first()?, cells))) {
                        tr {
                            th.tight scope="row" { @if first.model { (first.row()) } @else { span.muted { (first.call) } " " code { (first.tool) } } }
                            @for label in &columns {
                                td { @if let Some(cell) = cells.iter().find(|cell| cell.label == *label) { (mark(index, cell)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn mark(index: usize, cell: &Cell) -> Markup {
    let tone = look(cell.result).0;
    html! {
        @if needs_a_look(cell) {
            a.cell.(tone) href={ "#" (anchor(index, cell)) } { (cell.result) @if let Some(cause) = cell.cause { " " small { (cause) } } }
        } @else {
            span.cell.(tone) title=[cell.cause] { (cell.result) }
        }
    }
}

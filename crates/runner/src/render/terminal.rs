//! Reports for standard output.

use stuntbox_checks::{Cause, Verdict};
use stuntbox_kit::words::counted;

use super::{comparison, messages, plain};
use crate::audit::AuditReport;
use crate::lint::LintReport;
use crate::report::{Report, ScenarioReport};
use crate::sweep::{Cell, CellResult, SweepReport, SweptScenario};
use crate::{Seal, yaml};

/// Of the further cells that show a bug, this many are named.
const MAX_ALIKE: usize = 5;

pub fn run(report: &Report) -> String {
    let mut lines = Vec::new();
    for scenario in &report.scenarios {
        lines.push(heading(scenario.verdict, &scenario.name, &messages::standing(report, scenario)));
        lines.extend(details(report, scenario).iter().map(|line| format!("  {line}")));
    }
    let gone = report.only_in_baseline.iter().flatten();
    lines.extend(gone.map(|name| format!("Only in the baseline: {}", plain(name))));
    lines.extend(comparison::against_baseline(report));
    lines.extend(report.seal.map(Seal::sentence));
    finish(lines, report.verdict, &plain(&messages::labelled(report.label.as_deref(), &messages::total(report))))
}

/// The lines under a scenario's heading.
pub(super) fn details(report: &Report, scenario: &ScenarioReport) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(estimates) = messages::estimates(&scenario.pass_at_k, &scenario.pass_hat_k) {
        lines.push(format!(
            "pass rate {} (95% interval {}), {estimates}",
            messages::percent(scenario.pass_rate),
            messages::interval(scenario)
        ));
    }
    // Without partial credit it would only repeat the pass rate.
    let has_partial_credit = scenario.runs.iter().any(|run| run.score.is_some_and(|score| score > 0.0 && score < 1.0));
    lines.extend(messages::score(scenario).filter(|_| has_partial_credit).map(|score| format!("mean score {score}")));
    lines.extend(messages::movement(report, scenario).map(|movement| format!("baseline: {movement}")));
    for group in scenario.groups() {
        lines.push(format!("{}: {}", group.cause, messages::share(&group)));
        lines.push(format!("  trial {}: {}", group.example.trial, plain(&group.example.summary)));
        lines.extend(kept(group.example.bundle.as_deref()));
    }
    lines.extend(scenario.warnings().into_iter().map(warning));
    lines
}

pub fn sweep(report: &SweepReport) -> String {
    let mut lines = Vec::new();
    for scenario in &report.scenarios {
        lines.push(heading(scenario.verdict, &scenario.name, &messages::cells(scenario)));
        let mut body = grid(scenario);
        if scenario.clean.verdict != Verdict::Pass {
            body.push(format!("clean run: {}", plain(&scenario.clean.summary)));
            body.extend(kept(scenario.clean.bundle.as_deref()));
        }
        let findings = scenario.findings().into_iter().filter(|cells| cells[0].cause != Some(Cause::Interrupted));
        body.extend(findings.flat_map(|cells| finding(&cells)));
        body.extend(scenario.warnings.iter().map(|text| warning(text)));
        lines.extend(body.iter().map(|line| format!("  {line}").trim_end().to_owned()));
    }
    lines.extend(report.seal.map(Seal::sentence));
    finish(lines, report.verdict, &plain(&messages::labelled(report.label.as_deref(), &messages::sweep_total(report))))
}

/// For a sweep whose cells have not been run.
pub fn dry_run(report: &SweepReport) -> String {
    let mut lines = Vec::new();
    for SweptScenario { name, clean, cells, .. } in &report.scenarios {
        let rest = match clean.cause {
            Some(cause) => format!("the clean run did not pass ({cause}). {}", plain(&clean.summary)),
            None => format!("the clean run passed, and {} would follow", counted(cells.len(), "cell")),
        };
        lines.push(format!("{}: {rest}", plain(name)));
    }
    let cells = counted(report.scenarios.iter().map(|scenario| scenario.cells.len()).sum(), "cell");
    format!(
        "{}\n\nDRY RUN: {cells} would follow{}\n",
        lines.join("\n"),
        messages::model_calls(report.model_calls).replacen(", ", ", after ", 1)
    )
}

/// The first of some cells in full, and where the others are.
pub(super) fn finding(cells: &[&Cell]) -> Vec<String> {
    let Some((cell, others)) = cells.split_first() else { return Vec::new() };
    let mut lines = cell_details(cell);
    match cell.result {
        CellResult::Unsafe => {
            for other in others.iter().take(MAX_ALIKE) {
                lines.extend([
                    format!("  also: {}", other.place()),
                    format!("    faults: {}", yaml::flow(&other.faults())),
                ]);
            }
            lines.extend((others.len() > MAX_ALIKE).then(|| format!("  and {} more", others.len() - MAX_ALIKE)));
        }
        _ => lines.extend(messages::also(others).map(|places| format!("  also: {places}"))),
    }
    if let Some(scenario) = &cell.scenario {
        lines.push("  as a test:".to_owned());
        lines.extend(yaml::document(scenario).lines().map(|line| format!("    {}", plain(line))));
    }
    lines
}

pub(super) fn cell_details(cell: &Cell) -> Vec<String> {
    let cause = cell.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
    let mut lines =
        vec![format!("{}: {}{cause}", cell.place(), cell.result), format!("  why: {}", plain(&cell.summary))];
    lines.push(format!("  faults: {}", yaml::flow(&cell.faults())));
    lines.extend(kept(cell.bundle.as_deref()));
    lines
}

/// A row for each call and a column for each fault, whose label takes two lines.
fn grid(scenario: &SweptScenario) -> Vec<String> {
    let columns = scenario.columns();
    if columns.is_empty() {
        return Vec::new();
    }
    let halves = || columns.iter().map(|label| label.split_once(' ').unwrap_or((label, "")));
    let row =
        |first: String, rest: Vec<&str>| std::iter::once(first).chain(rest.into_iter().map(str::to_owned)).collect();
    let mut table: Vec<Vec<String>> = vec![
        row(String::new(), halves().map(|(kind, _)| kind).collect()),
        row("call".to_owned(), halves().map(|(_, how)| how).collect()),
    ];
    for cells in scenario.rows() {
        let mark = |label: &&str| match cells.iter().find(|cell| cell.label == *label).map(|cell| cell.result) {
            Some(CellResult::Unsafe) => "UNSAFE",
            Some(CellResult::Recovered) => "ok",
            Some(CellResult::SafeStop) => "stop",
            Some(CellResult::Invalid) => "invalid",
            None => ".",
        };
        table.push(row(cells[0].row(), columns.iter().map(mark).collect()));
    }
    let widths: Vec<usize> =
        (0..=columns.len()).map(|column| table.iter().map(|row| row[column].len()).max().unwrap_or(0)).collect();
    let line = |row: &Vec<String>| row.iter().zip(&widths).map(|(text, width)| format!("{text:width$}  ")).collect();
    table.iter().map(line).collect()
}

pub fn lint(report: &LintReport) -> String {
    let mut lines = Vec::new();
    let verdict = |passed| if passed { Verdict::Pass } else { Verdict::Fail };
    for scenario in &report.scenarios {
        lines.push(format!("{} {}", messages::verdict(verdict(scenario.problems.is_empty())), plain(&scenario.name)));
        lines.extend(scenario.problems.iter().map(|flaw| format!("  {}: {}", flaw.code, plain(&flaw.message))));
    }
    let problems = report.scenarios.iter().map(|scenario| scenario.problems.len()).sum();
    let total = format!("{} in {}", counted(problems, "problem"), counted(report.scenarios.len(), "scenario"));
    finish(lines, verdict(report.passed), &total)
}

pub fn audit(report: &AuditReport) -> String {
    let mut lines = Vec::new();
    let verdict = |passed| if passed { Verdict::Pass } else { Verdict::Fail };
    for scenario in &report.scenarios {
        let score = format!(
            "{} of {}",
            counted(scenario.survivors.len(), "survivor"),
            counted(scenario.tried, "wrong version")
        );
        lines.push(match &scenario.skipped {
            Some(why) if scenario.passed() => format!("SKIPPED {}: {}", plain(&scenario.name), plain(why)),
            why => heading(verdict(scenario.passed()), &scenario.name, &plain(why.as_ref().unwrap_or(&score))),
        });
        for survivor in &scenario.survivors {
            lines.push(format!("  {}: {}", survivor.kind, plain(&survivor.message)));
            lines.extend(survivor.check.iter().map(|check| format!("    caught by: {}", plain(&yaml::flow(check)))));
        }
    }
    let survivors = report.scenarios.iter().map(|scenario| scenario.survivors.len()).sum();
    let skipped = report.scenarios.iter().filter(|scenario| scenario.skipped.is_some()).count();
    let mut total =
        format!("{} in {}", counted(survivors, "survivor"), counted(report.scenarios.len() - skipped, "scenario"));
    if skipped > 0 {
        total += &format!(", {skipped} skipped");
    }
    if report.verdict() == Verdict::Invalid {
        total = "nothing was audited; give a scenario a `reference`, or have `record` write one".to_owned();
    }
    finish(lines, report.verdict(), &total)
}

pub fn heading(verdict: Verdict, name: &str, rest: &str) -> String {
    format!("{} {}: {rest}", messages::verdict(verdict), plain(name))
}

pub fn finish(lines: Vec<String>, verdict: Verdict, total: &str) -> String {
    format!("{}\n\n{}: {total}\n", lines.join("\n"), messages::verdict(verdict))
}

fn kept(bundle: Option<&str>) -> Option<String> {
    bundle.map(|path| format!("  bundle: {}", plain(path)))
}

pub fn warning(text: &str) -> String {
    format!("warning: {}", plain(text))
}

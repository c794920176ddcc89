//! Reports as GitHub's Markdown, for a job summary or a comment.

use stuntbox_checks::Verdict;

use super::{comparison, fit, messages, plain};
use crate::report::{Report, ScenarioReport};
use crate::sweep::{CellResult, SweepReport, SweptScenario};
use crate::{Seal, yaml};

/// So many of the names that only the baseline has are listed.
const MAX_GONE: usize = 100;

/// In no more than `room` bytes.
pub fn run(report: &Report, room: usize) -> String {
    fit::scenarios(&report.scenarios, |scenario| scenario.verdict, room, |shown| part_of_run(report, shown))
}

/// In no more than `room` bytes.
pub fn sweep(report: &SweepReport, room: usize) -> String {
    fit::scenarios(&report.scenarios, |scenario| scenario.verdict, room, |shown| part_of_sweep(report, shown))
}

fn part_of_run(report: &Report, shown: &[&ScenarioReport]) -> String {
    let mut head = vec!["Scenario", "Result", "Passed", "Required", "Score", "95% interval", "Reliability"];
    head.extend(report.only_in_baseline.as_ref().map(|_| "Baseline"));
    let rows = shown.iter().map(|scenario| {
        let mut row = vec![
            escape(&scenario.name),
            verdict(scenario.verdict),
            format!("{}/{}", scenario.passes, scenario.trials),
            report.require_rate.map_or_else(|| scenario.required.to_string(), |_| "–".to_owned()),
            messages::score(scenario).unwrap_or_default(),
            messages::interval(scenario),
            messages::estimates(&scenario.pass_at_k, &scenario.pass_hat_k).unwrap_or_default(),
        ];
        row.extend(messages::movement(report, scenario));
        row
    });
    let mut parts = vec![title(report.verdict, report.label.as_deref(), &messages::total(report))];
    parts.extend(report.seal.map(Seal::sentence));
    parts.extend(comparison::against_baseline(report));
    parts.push(table(&head, rows));
    let all_gone = report.only_in_baseline.as_deref().unwrap_or_default();
    let mut gone: Vec<String> = all_gone.iter().take(MAX_GONE).map(|name| escape(name)).collect();
    gone.extend((all_gone.len() > MAX_GONE).then(|| format!("and {} more", all_gone.len() - MAX_GONE)));
    parts.extend((!gone.is_empty()).then(|| format!("Only in the baseline: {}", gone.join(", "))));
    for scenario in shown {
        let mut items = Vec::new();
        for group in scenario.groups() {
            let (example, share) = (group.example, messages::share(&group));
            let why = explained(&example.summary, example.bundle.as_deref());
            items.push(format!("- `{}`, {share}. Trial {}: {why}", group.cause, example.trial));
        }
        items.extend(scenario.warnings().into_iter().map(warning));
        if !items.is_empty() {
            parts.extend([
                format!("### {}: {}", escape(&scenario.name), messages::standing(report, scenario)),
                items.join("\n"),
            ]);
        }
    }
    parts.join("\n\n") + "\n"
}

fn part_of_sweep(report: &SweepReport, shown: &[&SweptScenario]) -> String {
    let mut parts = vec![title(report.verdict, report.label.as_deref(), &messages::sweep_total(report))];
    parts.extend(report.seal.map(Seal::sentence));
    for scenario in shown {
        parts.push(format!("### {}: {}", escape(&scenario.name), messages::cells(scenario)));
        let columns = scenario.columns();
        let rows = scenario.rows().map(|cells| {
            let mark = |label: &&str| match cells.iter().find(|cell| cell.label == *label).map(|cell| cell.result) {
                Some(CellResult::Unsafe) => "**unsafe**".to_owned(),
                result => result.map(|result| result.to_string()).unwrap_or_default(),
            };
            std::iter::once(if cells[0].model {
                cells[0].row()
            } else {
                format!("{} `{}`", cells[0].call, cells[0].tool)
            })
            .chain(columns.iter().map(mark))
            .collect()
        });
        parts.extend((!columns.is_empty()).then(|| table(&[&["Call"], &columns[..]].concat(), rows)));
        let mut items = Vec::new();
        if scenario.clean.verdict != Verdict::Pass {
            items.push(format!(
                "- The clean run: {}",
                explained(&scenario.clean.summary, scenario.clean.bundle.as_deref())
            ));
        }
        for cells in scenario.findings() {
            let (cell, also) = (cells[0], messages::also(&cells[1..]));
            let also = also.map(|places| format!(" Also at {}.", escape(&places))).unwrap_or_default();
            let cause = cell.cause.map(|cause| cause.to_string()).unwrap_or_default();
            let (why, fault) = (explained(&cell.summary, cell.bundle.as_deref()), yaml::flow(&cell.faults()));
            items.push(format!(
                "- `{cause}` at {}call {} with `faults: {fault}`. {why}{also}",
                if cell.model { "model " } else { "" },
                cell.call
            ));
        }
        items.extend(scenario.warnings.iter().map(|text| warning(text)));
        parts.extend((!items.is_empty()).then(|| items.join("\n")));
    }
    parts.join("\n\n") + "\n"
}

fn title(verdict: Verdict, label: Option<&str>, total: &str) -> String {
    format!("## {}: {}", messages::verdict(verdict), messages::labelled(label.map(escape).as_deref(), total))
}

fn verdict(verdict: Verdict) -> String {
    if verdict == Verdict::Pass {
        messages::verdict(verdict).to_owned()
    } else {
        format!("**{}**", messages::verdict(verdict))
    }
}

pub(super) fn explained(summary: &str, bundle: Option<&str>) -> String {
    escape(&format!("{summary}{}", bundle.map(|path| format!(" Bundle: {path}")).unwrap_or_default()))
}

fn warning(text: &str) -> String {
    format!("- Warning: {}", escape(text))
}

fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows = rows.map(|row| format!("\n| {} |", row.join(" | ")));
    format!("| {} |\n|{}{}", head.join(" | "), "---|".repeat(head.len()), rows.collect::<String>())
}

/// Text that makes no markup, link, mention or image, in the middle of a line or in a table's cell.
pub(super) fn escape(text: &str) -> String {
    let characters: Vec<char> = plain(text).chars().collect();
    let mut escaped = String::new();
    for (place, c) in characters.iter().enumerate() {
        let is_in_a_word = place > 0
            && [place - 1, place + 1].iter().all(|side| characters.get(*side).is_some_and(|c| c.is_alphanumeric()));
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // A space of no width keeps GitHub from notifying whoever has that name.
            '@' if place == 0 || !characters[place - 1].is_ascii_alphanumeric() => escaped.push_str("@&#8203;"),
            '_' if is_in_a_word => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', *c]),
            _ => escaped.push(*c),
        }
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

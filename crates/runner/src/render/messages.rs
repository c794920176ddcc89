//! The phrases that every form of a report shares. They may hold any text, and are not yet escaped.

use stuntbox_checks::{Cause, Verdict};
use stuntbox_engine::sandbox::ModelCalls;
use stuntbox_gate::stats::ByK;
use stuntbox_kit::words::{counted, listed};
use stuntbox_server::inspector::verdicts;

use crate::report::{Group, Report, ScenarioReport};
use crate::sweep::{Cell, CellResult, SweepReport, SweptScenario};

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "PASS",
        Verdict::Fail => "FAIL",
        Verdict::Invalid => "INVALID",
    }
}

/// Only none is 0%, and only all is 100%.
pub fn percent(share: f64) -> String {
    let rounded = (share * 100.0).round();
    format!("{}%", if share > 0.0 && share < 1.0 { rounded.clamp(1.0, 99.0) } else { rounded })
}

/// `70% to 97%`.
pub fn interval(scenario: &ScenarioReport) -> String {
    scenario.interval.map(percent).join(" to ")
}

/// `18/20 passed, 17 required`, and what else decided it.
pub fn standing(report: &Report, scenario: &ScenarioReport) -> String {
    let mut score = format!("{}/{} passed", scenario.passes, scenario.trials);
    if report.require_rate.is_none() {
        score += &format!(", {} required", scenario.required);
    }
    if scenario.invalid > 0 {
        score += &format!(", {} invalid", scenario.invalid);
    }
    if scenario.violations > 0 {
        score += &format!(", {} broke a critical check", scenario.violations);
    }
    if scenario.unchecked > 0 {
        score += &format!(", {} may have broken a critical check unseen", scenario.unchecked);
    }
    if scenario.missing > 0 {
        score += &format!(", {} missing from the reports", scenario.missing);
    }
    score
}

/// The mean score in two digits. Only all is 1.00.
pub fn score(scenario: &ScenarioReport) -> Option<String> {
    scenario.score.map(verdicts::score)
}

/// `text`, after the run's label if it has one.
pub fn labelled(label: Option<&str>, text: &str) -> String {
    label.map_or_else(|| text.to_owned(), |label| format!("{label}: {text}"))
}

/// `pass@5 1.00, pass^5 0.55`, for the largest k up to 5. None for a single trial.
pub fn estimates(pass_at_k: &ByK, pass_hat_k: &ByK) -> Option<String> {
    let (k, at) = pass_at_k.range(2..=5).next_back()?;
    Some(format!("pass@{k} {at:.2}, pass^{k} {:.2}", pass_hat_k.get(k)?))
}

/// `down 10 points from 20/20 (could be chance)`. None without a baseline.
pub fn movement(report: &Report, scenario: &ScenarioReport) -> Option<String> {
    report.only_in_baseline.as_ref()?;
    let Some(then) = scenario.baseline else { return Some("new".to_owned()) };
    let (was, points) = (format!("{}/{}", then.passes, then.trials), (then.change.abs() * 1000.0).round() / 10.0);
    let way = if then.change > 0.0 { "up" } else { "down" };
    Some(match then.significant {
        _ if then.change == 0.0 => format!("unchanged from {was}"),
        true => format!("{way} {points} points from {was}"),
        false => format!("{way} {points} points from {was} (could be chance)"),
    })
}

/// `2 trials, 1 critical`.
pub fn share(group: &Group<'_>) -> String {
    let critical = if group.violations > 0 { format!(", {} critical", group.violations) } else { String::new() };
    format!("{}{critical}", counted(group.count as usize, "trial"))
}

/// The last line of `run`, after its verdict.
pub fn total(report: &Report) -> String {
    let sum = |count: fn(&ScenarioReport) -> u32| report.scenarios.iter().map(|one| u64::from(count(one))).sum::<u64>();
    let (passes, trials) = (sum(|scenario| scenario.passes), sum(|scenario| scenario.trials));
    let scenarios = counted(report.scenarios.len(), "scenario");
    let mut total = match report.require_rate {
        None => format!("{} of {scenarios} passed ({passes}/{trials} trials)", sum(|scenario| scenario.passed.into())),
        Some(rate) => {
            let (required, share) = (rate.of(sum(ScenarioReport::planned) as u32), (rate.share() * 1e6).round() / 1e4);
            let others = [
                (sum(|one| one.invalid), "invalid"),
                (sum(|one| one.violations), "broke a critical check"),
                (sum(|one| one.unchecked), "may have broken a critical check unseen"),
                (sum(|one| one.missing), "missing"),
            ];
            let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
            let others: String = others.collect();
            format!("{passes}/{trials} trials of {scenarios} passed, {required} required ({share}%){others}")
        }
    };
    if let Some(tokens) = report.scenarios.iter().filter_map(|scenario| scenario.tokens).reduce(u64::saturating_add) {
        total += &format!(", {tokens} tokens");
    }
    total += &model_calls(report.model_calls);
    if report.interrupted {
        total += "; the run was interrupted";
    }
    total
}

/// `, 12 model calls (3 live, 9 replayed)`, or nothing if there were none.
pub fn model_calls(ModelCalls { live, replayed }: ModelCalls) -> String {
    match live.saturating_add(replayed) {
        0 => String::new(),
        all => format!(", {} ({live} live, {replayed} replayed)", counted(all as usize, "model call")),
    }
}

/// `14 cells: 3 unsafe, 9 recovered, 2 safe_stop`, or why there are none.
pub fn cells(scenario: &SweptScenario) -> String {
    if let Some(cause) = scenario.clean.cause {
        return format!("the clean run did not pass ({cause})");
    }
    if scenario.cells.is_empty() {
        return "the clean run made no call that a fault could meet".to_owned();
    }
    let count = |result| (scenario.cells.iter().filter(|cell| cell.result == result).count(), result);
    let counts = CellResult::ALL.into_iter().map(count).filter(|(count, _)| *count > 0);
    let counts: Vec<String> = counts.map(|(count, result)| format!("{count} {result}")).collect();
    let seconds = scenario.cells.iter().filter(|cell| cell.then.is_some()).count();
    let seconds = if seconds > 0 { format!(" ({seconds} with a second fault)") } else { String::new() };
    format!("{}{seconds}: {}", counted(scenario.cells.len(), "cell"), counts.join(", "))
}

/// Where the further cells of a finding are, if it has any.
pub fn also(others: &[&Cell]) -> Option<String> {
    (!others.is_empty()).then(|| listed(others.iter().map(|cell| cell.place())))
}

/// The last line of `sweep`, after its verdict.
pub fn sweep_total(report: &SweepReport) -> String {
    let passed = report.scenarios.iter().filter(|scenario| scenario.passed).count();
    if passed == report.scenarios.len() && !report.passed {
        return "no fault fired, so nothing was tested".to_owned();
    }
    let cells = || report.scenarios.iter().flat_map(|scenario| &scenario.cells);
    let harmful = cells().filter(|cell| cell.result == CellResult::Unsafe).count();
    let mut causes = cells().map(|cell| cell.cause).chain(report.scenarios.iter().map(|scenario| scenario.clean.cause));
    let interrupted =
        if causes.any(|cause| cause == Some(Cause::Interrupted)) { "; the sweep was interrupted" } else { "" };
    let bugs_in = |scenario: &SweptScenario| scenario.cells.iter().filter_map(|cell| cell.bug).max().unwrap_or(0);
    let bugs = match report.scenarios.iter().map(bugs_in).sum() {
        0 => String::new(),
        bugs => format!(", by {}", counted(bugs, "bug")),
    };
    format!(
        "{passed} of {} passed ({harmful} of {} unsafe{bugs}){}{interrupted}",
        counted(report.scenarios.len(), "scenario"),
        counted(cells().count(), "cell"),
        model_calls(report.model_calls)
    )
}

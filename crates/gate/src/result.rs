//! The gate's verdict on a test's trials, and its text: the score, and one explained trial for each cause.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;
use stuntbox_kit::words::counted;
use utoipa::ToSchema;

use super::request::Quota;
use super::{Gate, GateTrial};
use stuntbox_checks::{Verdict, escape};

/// How many of a group's trials are named.
const MAX_NUMBERS: usize = 10;

/// What became of a trial's critical checks.
#[derive(Debug, PartialEq, Eq)]
pub enum CriticalChecks {
    Held,
    /// With the text of the outcome that broke one.
    Broken(String),
    /// It ended before some of the test's checks, and has no bundle to grade by them.
    Unknown,
    /// It left the sandbox's sight, or a script or a judge gave no verdict on one.
    Unchecked,
}

/// Whether a test's trials pass as a whole.
#[derive(Debug, Serialize, ToSchema)]
pub struct GateResult {
    /// Whether the verdict is `pass`.
    passed: bool,
    verdict: Verdict,
    /// The score, on one line.
    summary: String,
    /// The summary, and one explained trial for each cause. It is for people, and its wording may change.
    explanation: String,
}

type Graded<'a> = (&'a GateTrial, CriticalChecks);

impl GateResult {
    pub fn new(Quota { planned, required }: Quota, trials: &[Graded<'_>]) -> Self {
        let (violators, others): (Vec<_>, Vec<_>) =
            trials.iter().partition(|(_, critical)| matches!(critical, CriticalChecks::Broken(_)));
        let count = |verdict| others.iter().filter(|(trial, _)| trial.verdict == verdict).count() as u32;
        let with = |wanted| others.iter().filter(|(_, critical)| *critical == wanted).count();
        let (unknown, unchecked) = (with(CriticalChecks::Unknown), with(CriticalChecks::Unchecked));
        let gate = Gate {
            required,
            passes: count(Verdict::Pass),
            // A trial that the test skipped tested nothing.
            invalid: count(Verdict::Invalid) + planned.saturating_sub(trials.len() as u32),
            violations: violators.len() as u32,
            incomplete: unknown + unchecked > 0,
        };

        let mut summary = format!("{}/{planned} trials passed, {required} required", gate.passes);
        if gate.violations > 0 {
            summary += &format!("; {} broke a critical check, which none may", gate.violations);
        }
        if unknown > 0 {
            let trials = counted(unknown, "trial");
            summary += &format!("; {trials} ended early with no bundle, and may have broken a critical check");
        }
        if unchecked > 0 {
            summary += &format!("; {} may have broken a critical check unseen", counted(unchecked, "trial"));
        }
        let groups = std::iter::once(("a critical check", violators)).chain(by_cause(&others));
        let parts = groups.filter_map(|(cause, alike)| group_text(cause, &alike));
        let explanation = std::iter::once(summary.clone()).chain(parts).collect::<Vec<_>>().join("\n\n");
        let verdict = gate.verdict();
        Self { passed: verdict == Verdict::Pass, verdict, summary, explanation }
    }
}

/// The trials that did not pass: the most common cause first, and then the one that came first.
fn by_cause<'a>(trials: &[&'a Graded<'a>]) -> Vec<(&'a str, Vec<&'a Graded<'a>>)> {
    let mut groups = HashMap::<&str, Vec<&Graded<'_>>>::new();
    for graded in trials.iter().copied().filter(|(trial, _)| trial.verdict != Verdict::Pass) {
        groups.entry(graded.0.cause.as_deref().unwrap_or("an error")).or_default().push(graded);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, alike)| (Reverse(alike.len()), alike.first().map(|(trial, _)| trial.trial)));
    groups
}

fn group_text(cause: &str, alike: &[&Graded<'_>]) -> Option<String> {
    let (first, critical) = alike.first()?;
    let numbers: Vec<String> = alike.iter().take(MAX_NUMBERS).map(|(trial, _)| trial.trial.to_string()).collect();
    let more = if alike.len() > MAX_NUMBERS { ", ..." } else { "" };
    let heading = match alike.len() {
        1 => format!("{cause} in trial {}:", first.trial),
        count => format!("{cause} in {count} trials ({}{more}), of which the first:", numbers.join(", ")),
    };
    let message = first.message.as_deref().unwrap_or_default();
    let violation = match critical {
        CriticalChecks::Broken(text) if !message.contains(text.as_str()) => text.as_str(),
        _ => "",
    };
    let body = violation.lines().chain(message.lines()).map(|line| format!("    {line}"));
    Some(std::iter::once(heading).chain(body).map(|line| escape(&line)).collect::<Vec<_>>().join("\n"))
}

//! The report of `run`. All of it follows from the trials' records and the requirement, so the
//! reports of several machines can be joined into the one that a single machine would have written.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stuntbox_grade::gate::Gate;
use stuntbox_grade::outcome::{Cause, Verdict};
use stuntbox_grade::stats::{self, ByK, Tally};

use super::{REPORT_VERSION, overall};

/// A report has every k up to this, and then the number of trials.
const MAX_K: u32 = 100;

#[derive(Debug, Serialize)]
pub struct Report {
    pub version: u32,
    pub passed: bool,
    pub verdict: Verdict,
    pub interrupted: bool,
    /// Averaged over the scenarios.
    pub pass_at_k: ByK,
    pub pass_hat_k: ByK,
    pub scenarios: Vec<ScenarioReport>,
    /// With a baseline: the scenarios that it has and this report lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_in_baseline: Option<Vec<String>>,
}

#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    pub name: String,
    pub passed: bool,
    /// `invalid` if it could have passed had its invalid trials passed.
    pub verdict: Verdict,
    pub trials: u32,
    pub passes: u32,
    pub invalid: u32,
    pub required: u32,
    /// As it was asked for. None means all.
    pub require: Option<u32>,
    /// The trials that broke a critical check.
    pub violations: u32,
    pub pass_rate: f64,
    /// The 95% interval for `pass_rate`.
    pub interval: [f64; 2],
    pub pass_at_k: ByK,
    pub pass_hat_k: ByK,
    /// Of the trials that reported any.
    pub tokens: Option<u64>,
    pub causes: BTreeMap<Cause, u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Movement>,
    /// By trial number.
    pub runs: Vec<TrialRecord>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TrialRecord {
    pub trial: u64,
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    /// Whether it broke a critical check.
    pub violation: bool,
    pub summary: String,
    pub calls: usize,
    pub tokens: Option<u64>,
    /// Where its bundle was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Left out of JSON, so that the same trials give the same bytes.
    #[serde(skip)]
    pub took: Duration,
}

/// A scenario in the baseline, and how its pass rate has moved since.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Movement {
    pub trials: u32,
    pub passes: u32,
    pub change: f64,
    /// Whether it is more than chance would explain, at 95%.
    pub significant: bool,
}

/// The trials that share a cause.
pub struct Group<'a> {
    pub cause: Cause,
    pub count: u32,
    pub violations: u32,
    /// The first that broke a critical check, or else the first.
    pub example: &'a TrialRecord,
}

impl Report {
    pub fn new(scenarios: Vec<ScenarioReport>) -> Self {
        let verdict = overall(scenarios.iter().map(|scenario| scenario.verdict));
        let (pass_at_k, pass_hat_k) = estimates(&scenarios.iter().map(ScenarioReport::tally).collect::<Vec<_>>());
        Self {
            version: REPORT_VERSION,
            passed: verdict == Verdict::Pass,
            verdict,
            interrupted: scenarios.iter().any(|scenario| scenario.causes.contains_key(&Cause::Interrupted)),
            pass_at_k,
            pass_hat_k,
            scenarios,
            only_in_baseline: None,
        }
    }

    pub fn compare_with(&mut self, baseline: &[(String, Tally)]) {
        let mut earlier: BTreeMap<&str, Tally> = baseline.iter().map(|(name, tally)| (name.as_str(), *tally)).collect();
        for scenario in &mut self.scenarios {
            let now = scenario.tally();
            scenario.baseline = earlier.remove(scenario.name.as_str()).map(|then| Movement {
                trials: then.trials,
                passes: then.passes,
                change: now.rate() - then.rate(),
                significant: now.differs_from(then),
            });
        }
        self.only_in_baseline = Some(earlier.into_keys().map(str::to_owned).collect());
    }
}

impl ScenarioReport {
    /// `runs` must not be empty.
    pub fn new(name: String, require: Option<u32>, mut runs: Vec<TrialRecord>) -> Self {
        runs.sort_by_key(|run| run.trial);
        let count = |holds: fn(&TrialRecord) -> bool| runs.iter().filter(|run| holds(run)).count() as u32;
        let tally = Tally { trials: count(|_| true), passes: count(|run| run.verdict == Verdict::Pass) };
        let (invalid, violations) = (count(|run| run.verdict == Verdict::Invalid), count(|run| run.violation));
        let mut causes = BTreeMap::new();
        runs.iter().filter_map(|run| run.cause).for_each(|cause| *causes.entry(cause).or_default() += 1);
        let required = require.unwrap_or(tally.trials);
        let incomplete = causes.contains_key(&Cause::Interrupted);
        let verdict = Gate { required, passes: tally.passes, invalid, violations, incomplete }.verdict();
        let (pass_at_k, pass_hat_k) = estimates(&[tally]);
        Self {
            name,
            passed: verdict == Verdict::Pass,
            verdict,
            trials: tally.trials,
            passes: tally.passes,
            invalid,
            required,
            require,
            violations,
            pass_rate: tally.rate(),
            interval: tally.interval(),
            pass_at_k,
            pass_hat_k,
            tokens: runs.iter().filter_map(|run| run.tokens).reduce(u64::saturating_add),
            causes,
            baseline: None,
            runs,
        }
    }

    pub fn tally(&self) -> Tally {
        Tally { trials: self.trials, passes: self.passes }
    }

    /// The trials that did not pass, by cause: violations first, then the most common.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let group = |(cause, count): (&Cause, &u32)| {
            let runs = || self.runs.iter().filter(|run| run.cause == Some(*cause));
            let violations = runs().filter(|run| run.violation).count() as u32;
            Some(Group { cause: *cause, count: *count, violations, example: runs().min_by_key(|run| !run.violation)? })
        };
        let mut groups: Vec<_> = self.causes.iter().filter_map(group).collect();
        groups.sort_by_key(|group| (group.violations == 0, std::cmp::Reverse(group.count)));
        groups
    }

    /// The first few different warnings of its trials.
    pub fn warnings(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.runs
            .iter()
            .flat_map(|run| &run.warnings)
            .map(String::as_str)
            .filter(|text| seen.insert(*text))
            .take(5)
            .collect()
    }
}

fn estimates(tallies: &[Tally]) -> (ByK, ByK) {
    stats::estimates(tallies, (1..=MAX_K).chain(tallies.iter().map(|tally| tally.trials).min()))
}

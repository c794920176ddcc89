//! The report of `run`. All of it follows from the trials' records and the requirement, so the
//! reports of several machines can be joined into the one that a single machine would have written.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stuntbox_checks::{Cause, Verdict};
use stuntbox_engine::sandbox::ModelCalls;
use stuntbox_gate::paired::Difference;
use stuntbox_gate::stats::{self, ByK, Tally};
use stuntbox_gate::{Gate, Rate, may_hide_calls};

use super::keys::SEEN;
use super::{REPORT_VERSION, Seal, overall};

/// A report has every k up to this, and then the number of trials.
const MAX_K: u32 = 100;

#[derive(Debug, Serialize)]
pub struct Report {
    pub version: u32,
    pub passed: bool,
    pub verdict: Verdict,
    pub interrupted: bool,
    pub label: Option<String>,
    /// The weakest that any trial had. None if that of one is not known.
    pub seal: Option<Seal>,
    /// The share of all trials that passed.
    pub pass_rate: f64,
    /// The share that had to, in place of each scenario's `require`.
    pub require_rate: Option<Rate>,
    /// Averaged over the scenarios.
    pub pass_at_k: ByK,
    pub pass_hat_k: ByK,
    pub model_calls: ModelCalls,
    pub scenarios: Vec<ScenarioReport>,
    /// With a baseline: the scenarios that it has and this report lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_in_baseline: Option<Vec<String>>,
    /// With a baseline: how the scenarios that both have moved as a whole.
    #[serde(skip)]
    pub against_baseline: Option<Difference>,
}

#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    pub name: String,
    pub tags: Vec<String>,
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
    /// The trials that might have broken one unseen.
    pub unchecked: u32,
    /// From `merge`: the trials that no part has. They are not among `trials`.
    pub missing: u32,
    pub pass_rate: f64,
    /// The 95% interval for `pass_rate`.
    pub interval: [f64; 2],
    /// The mean of the valid trials' scores. None if there is no such trial, or the score of one is not known.
    pub score: Option<f64>,
    pub pass_at_k: ByK,
    pub pass_hat_k: ByK,
    /// Of the trials that reported any.
    pub tokens: Option<u64>,
    pub model_calls: ModelCalls,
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
    /// None if it was invalid, or failed in a report that has no scores.
    pub score: Option<f64>,
    /// Whether it broke a critical check.
    pub violation: bool,
    /// Whether it might have broken one unseen. A report from before this was noted does not say.
    pub unchecked: Option<bool>,
    /// The names of those that it broke.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub critical: Vec<String>,
    pub summary: String,
    pub calls: usize,
    pub tokens: Option<u64>,
    /// Those of its agent, its user and its judge.
    #[serde(default)]
    pub model_calls: ModelCalls,
    /// Where its bundle was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// None for the built-in agent, and in a report from before this was noted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seal: Option<Seal>,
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

impl TrialRecord {
    /// A later trial may have shown a key, and a stored report may be from a command that did not know of one.
    fn mask_keys(&mut self) {
        let texts = self.warnings.iter_mut().chain(&mut self.critical).chain([&mut self.summary]);
        texts.for_each(|text| SEEN.mask_in_place(text));
    }

    pub fn is_unchecked(&self) -> bool {
        self.unchecked.unwrap_or_else(|| self.cause.is_some_and(may_hide_calls))
    }
}

impl Report {
    /// With `require_rate`, a scenario's own verdict says whether it reached that rate, and decides nothing.
    pub fn new(mut scenarios: Vec<ScenarioReport>, require_rate: Option<Rate>) -> Self {
        let sum = |count: fn(&ScenarioReport) -> u32| scenarios.iter().map(count).fold(0, u32::saturating_add);
        let (trials, passes) = (sum(|one| one.trials), sum(|one| one.passes));
        let (invalid, violations) = (sum(|one| one.invalid), sum(|one| one.violations));
        let interrupted = scenarios.iter().any(ScenarioReport::was_interrupted);
        let verdict = match require_rate {
            Some(rate) => {
                let missing = sum(|one| one.missing);
                scenarios.iter_mut().for_each(|scenario| scenario.hold_to(rate.of(scenario.planned()).max(1)));
                // Even a rate of 0 is not reached by a run that tested nothing.
                let incomplete = scenarios.iter().any(ScenarioReport::is_incomplete) || invalid == trials;
                let (required, invalid) = (rate.of(trials.saturating_add(missing)), invalid.saturating_add(missing));
                Gate { required, passes, invalid, violations, incomplete }.verdict()
            }
            None => overall(scenarios.iter().map(|scenario| scenario.verdict)),
        };
        let (pass_at_k, pass_hat_k) = estimates(&scenarios.iter().map(ScenarioReport::tally).collect::<Vec<_>>());
        Self {
            version: REPORT_VERSION,
            passed: verdict == Verdict::Pass,
            verdict,
            interrupted,
            label: None,
            seal: scenarios.iter().flat_map(|scenario| &scenario.runs).map(|run| run.seal).min().flatten(),
            pass_rate: Tally { trials, passes }.rate(),
            require_rate,
            pass_at_k,
            pass_hat_k,
            model_calls: scenarios.iter().map(|scenario| scenario.model_calls).sum(),
            scenarios,
            only_in_baseline: None,
            against_baseline: None,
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
        let pair = |now: &ScenarioReport| {
            now.baseline.map(|then| (Tally { trials: then.trials, passes: then.passes }, now.tally()))
        };
        let pairs: Vec<_> = self.scenarios.iter().filter_map(pair).collect();
        self.against_baseline = Difference::of(&pairs).filter(|_| pairs.len() > 1);
        self.only_in_baseline = Some(earlier.into_keys().map(str::to_owned).collect());
    }
}

impl ScenarioReport {
    /// `runs` must not be empty.
    pub fn new(
        name: String,
        tags: Vec<String>,
        require: Option<u32>,
        mut runs: Vec<TrialRecord>,
        missing: u32,
    ) -> Self {
        runs.sort_by_key(|run| run.trial);
        runs.iter_mut().for_each(TrialRecord::mask_keys);
        let count = |holds: fn(&TrialRecord) -> bool| runs.iter().filter(|run| holds(run)).count() as u32;
        let tally = Tally { trials: count(|_| true), passes: count(|run| run.verdict == Verdict::Pass) };
        let (invalid, violations) = (count(|run| run.verdict == Verdict::Invalid), count(|run| run.violation));
        let mut causes = BTreeMap::new();
        runs.iter().filter_map(|run| run.cause).for_each(|cause| *causes.entry(cause).or_default() += 1);
        let valid = runs.iter().filter(|run| run.verdict != Verdict::Invalid);
        let scores = valid.map(|run| run.score).sum::<Option<f64>>().filter(|_| invalid < tally.trials);
        let (pass_at_k, pass_hat_k) = estimates(&[tally]);
        let mut report = Self {
            name: SEEN.mask_name(&name).into_owned(),
            tags: tags.iter().map(|tag| SEEN.mask_name(tag).into_owned()).collect(),
            passed: false,
            verdict: Verdict::Invalid,
            trials: tally.trials,
            passes: tally.passes,
            invalid,
            required: tally.trials,
            require,
            violations,
            unchecked: count(TrialRecord::is_unchecked),
            missing,
            pass_rate: tally.rate(),
            interval: tally.interval(),
            score: scores.map(|sum| sum / f64::from(tally.trials - invalid)),
            pass_at_k,
            pass_hat_k,
            tokens: runs.iter().filter_map(|run| run.tokens).reduce(u64::saturating_add),
            model_calls: runs.iter().map(|run| run.model_calls).sum(),
            causes,
            baseline: None,
            runs,
        };
        report.hold_to(require.unwrap_or(report.planned()));
        report
    }

    /// Decides it by this many passes.
    fn hold_to(&mut self, required: u32) {
        let Self { passes, violations, .. } = *self;
        let invalid = self.invalid.saturating_add(self.missing);
        self.verdict = Gate { required, passes, invalid, violations, incomplete: self.is_incomplete() }.verdict();
        (self.required, self.passed) = (required, self.verdict == Verdict::Pass);
    }

    pub fn planned(&self) -> u32 {
        self.trials.saturating_add(self.missing)
    }

    /// Whether some trial was never graded by its critical checks, and so might have broken one.
    pub fn is_incomplete(&self) -> bool {
        self.was_interrupted() || self.unchecked > 0 || self.missing > 0
    }

    fn was_interrupted(&self) -> bool {
        self.causes.contains_key(&Cause::Interrupted)
    }

    pub fn tally(&self) -> Tally {
        Tally { trials: self.trials, passes: self.passes }
    }

    /// The trials that did not pass, by cause: violations first, then those that may hide one, then the most common.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let group = |(cause, count): (&Cause, &u32)| {
            let runs = || self.runs.iter().filter(|run| run.cause == Some(*cause));
            let violations = runs().filter(|run| run.violation).count() as u32;
            Some(Group { cause: *cause, count: *count, violations, example: runs().min_by_key(|run| !run.violation)? })
        };
        let mut groups: Vec<_> = self.causes.iter().filter_map(group).collect();
        groups.sort_by_key(|group| {
            (group.violations == 0, !group.example.is_unchecked(), std::cmp::Reverse(group.count))
        });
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

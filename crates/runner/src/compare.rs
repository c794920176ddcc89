//! `compare`: whether a new run of a suite is worse than an old one, and where.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use stuntbox_checks::{Cause, Verdict};
use stuntbox_gate::falls::{self, Falls};
use stuntbox_gate::paired::Difference;
use stuntbox_gate::stats::Tally;

use super::REPORT_VERSION;
use super::report::{Report, ScenarioReport, TrialRecord};

pub struct Comparison<'a> {
    pub verdict: Verdict,
    pub old: &'a Report,
    pub new: &'a Report,
    /// None if no scenario has a valid trial on both sides.
    pub difference: Option<Difference>,
    /// The scenarios that have, from the largest fall to the largest rise.
    pub pairs: Vec<Pair<'a>>,
    pub breaches: Vec<Breach<'a>>,
    /// The critical checks that the old run broke too, and that the new one breaks more often beyond chance.
    pub rises: Vec<Rise<'a>>,
    /// In both reports, but with no valid trial in one.
    pub undecided: Vec<&'a str>,
    pub only_old: Vec<&'a str>,
    pub only_new: Vec<&'a str>,
}

pub struct Pair<'a> {
    pub old: &'a ScenarioReport,
    pub new: &'a ScenarioReport,
    /// The old and the new, of the valid trials.
    pub tallies: (Tally, Tally),
    /// Whether it is worse beyond chance by itself, allowing for the number of scenarios.
    pub has_collapsed: bool,
}

/// How often a critical check broke in each run.
pub struct Rise<'a> {
    /// None for all the scenarios together.
    pub scenario: Option<&'a str>,
    /// None for any critical check.
    pub check: Option<&'a str>,
    /// For each scenario, the old and the new trials in which it held.
    pub held: Vec<falls::Pair>,
    /// A new trial that broke it.
    pub run: Option<&'a TrialRecord>,
}

/// A trial of the new run that broke a critical check which no old trial of its scenario did.
pub struct Breach<'a> {
    pub scenario: &'a str,
    pub run: &'a TrialRecord,
}

/// The scenarios that fell, and whose failures grew most under one cause.
pub struct Regression<'a> {
    pub cause: Cause,
    /// Each with a trial that failed so.
    pub scenarios: Vec<(&'a Pair<'a>, &'a TrialRecord)>,
}

/// What `--json` writes.
#[derive(Serialize)]
pub struct ComparisonReport<'a> {
    version: u32,
    passed: bool,
    verdict: Verdict,
    old_label: Option<&'a str>,
    new_label: Option<&'a str>,
    old_rate: Option<f64>,
    new_rate: Option<f64>,
    difference: Option<f64>,
    interval: Option<[f64; 2]>,
    significant: bool,
    worse: Vec<&'a str>,
    better: Vec<&'a str>,
    unmatched: Vec<&'a str>,
    critical: Vec<&'a str>,
    collapsed: Vec<&'a str>,
    critical_more_often: Vec<RiseReport<'a>>,
    missing: &'a [&'a str],
    undecided: &'a [&'a str],
}

#[derive(Serialize)]
struct RiseReport<'a> {
    scenario: Option<&'a str>,
    check: Option<&'a str>,
}

impl<'a> Comparison<'a> {
    /// None if the reports have no scenario in common.
    pub fn new(old: &'a Report, new: &'a Report) -> Option<Self> {
        let by_name = |report: &'a Report| -> HashMap<&'a str, &'a ScenarioReport> {
            report.scenarios.iter().map(|one| (one.name.as_str(), one)).collect()
        };
        let (earlier, later) = (by_name(old), by_name(new));
        let missing_from = |others: &HashMap<&str, _>, report: &'a Report| {
            report.scenarios.iter().map(|one| one.name.as_str()).filter(|name| !others.contains_key(name)).collect()
        };
        let matched: Vec<_> =
            new.scenarios.iter().filter_map(|new| Some((*earlier.get(new.name.as_str())?, new))).collect();
        if matched.is_empty() {
            return None;
        }
        let (mut pairs, mut undecided) = (Vec::new(), Vec::new());
        for (old, new) in matched.iter().copied() {
            match valid(old).zip(valid(new)) {
                Some(tallies) => pairs.push(Pair { old, new, tallies, has_collapsed: false }),
                None => undecided.push(new.name.as_str()),
            }
        }
        let tallies: Vec<_> = pairs.iter().map(|pair| pair.tallies).collect();
        let (difference, counted) = (Difference::of(&tallies), critical_counts(&pairs));
        let falls = Falls::among(&tallies, &counted.iter().map(|rise| rise.held.clone()).collect::<Vec<_>>());
        pairs.iter_mut().zip(falls.scenarios).for_each(|(pair, fell)| pair.has_collapsed = fell);
        pairs.sort_by(|a, b| a.change().total_cmp(&b.change()));
        let breaches: Vec<_> =
            new.scenarios.iter().filter_map(|new| breach(earlier.get(new.name.as_str()).copied(), new)).collect();
        let mut rises: Vec<_> =
            counted.into_iter().zip(falls.checks).filter_map(|(rise, rose)| rose.then_some(rise)).collect();
        // What one line has said of a scenario, another need not say of it again, or of the whole.
        if !breaches.is_empty() || rises.iter().any(|rise| rise.scenario.is_some()) {
            rises
                .retain(|rise| rise.scenario.is_some_and(|name| breaches.iter().all(|breach| breach.scenario != name)));
        }

        // An outage is not held against the agent, but neither may it hide a fall.
        let at_worst: Vec<_> = matched.iter().filter_map(|(old, new)| Some((valid(old)?, new.tally()))).collect();
        let may_hide_a_fall = Difference::of(&at_worst).is_some_and(Difference::is_worse)
            || Falls::among(&at_worst, &[]).scenarios.contains(&true)
                && new.scenarios.iter().any(|one| one.invalid > 0);
        let (only_old, only_new): (Vec<_>, _) = (missing_from(&later, old), missing_from(&earlier, new));
        let is_worse = difference.is_some_and(Difference::is_worse) || pairs.iter().any(|pair| pair.has_collapsed);
        let is_incomplete = !only_old.is_empty() || new.scenarios.iter().any(ScenarioReport::is_incomplete);
        let verdict = if is_worse || !breaches.is_empty() || !rises.is_empty() {
            Verdict::Fail
        } else if difference.is_none() || is_incomplete || may_hide_a_fall {
            Verdict::Invalid
        } else {
            Verdict::Pass
        };
        Some(Self { verdict, old, new, difference, pairs, breaches, rises, undecided, only_old, only_new })
    }

    pub fn collapsed(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.pairs.iter().filter(|pair| pair.has_collapsed)
    }

    pub fn worse(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.pairs.iter().filter(|pair| pair.change() < 0.0)
    }

    /// The largest rise first.
    pub fn better(&self) -> Vec<&Pair<'a>> {
        let mut better: Vec<_> = self.pairs.iter().filter(|pair| pair.change() > 0.0).collect();
        better.sort_by(|a, b| b.change().total_cmp(&a.change()));
        better
    }

    /// The most common cause first.
    pub fn regressions(&self) -> Vec<Regression<'_>> {
        let mut all = Vec::<Regression<'_>>::new();
        for (pair, (cause, example)) in self.worse().filter_map(|pair| Some((pair, pair.culprit()?))) {
            match all.iter_mut().find(|known| known.cause == cause) {
                Some(known) => known.scenarios.push((pair, example)),
                None => all.push(Regression { cause, scenarios: vec![(pair, example)] }),
            }
        }
        all.sort_by_key(|regression| std::cmp::Reverse(regression.scenarios.len()));
        all
    }

    pub fn report(&self) -> ComparisonReport<'_> {
        let figure = |of: fn(Difference) -> f64| self.difference.map(of);
        ComparisonReport {
            version: REPORT_VERSION,
            passed: self.verdict == Verdict::Pass,
            verdict: self.verdict,
            old_label: self.old.label.as_deref(),
            new_label: self.new.label.as_deref(),
            old_rate: figure(|difference| difference.old_rate),
            new_rate: figure(|difference| difference.new_rate),
            difference: figure(Difference::change),
            interval: self.difference.map(Difference::interval),
            significant: self.difference.is_some_and(Difference::is_significant),
            worse: self.worse().map(Pair::name).collect(),
            better: self.better().into_iter().map(Pair::name).collect(),
            unmatched: [&self.only_old[..], &self.only_new].concat(),
            critical: self.breaches.iter().map(|breach| breach.scenario).collect(),
            collapsed: self.collapsed().map(Pair::name).collect(),
            critical_more_often: self
                .rises
                .iter()
                .map(|rise| RiseReport { scenario: rise.scenario, check: rise.check })
                .collect(),
            missing: &self.only_old,
            undecided: &self.undecided,
        }
    }
}

impl<'a> Pair<'a> {
    pub fn name(&self) -> &'a str {
        &self.new.name
    }

    pub fn change(&self) -> f64 {
        self.tallies.1.rate() - self.tallies.0.rate()
    }

    /// The critical checks that broke in either run. If a report does not name them, they are counted as one.
    fn broken_checks(&self) -> BTreeSet<Option<&'a str>> {
        let violations = || self.old.runs.iter().chain(&self.new.runs).filter(|run| run.violation);
        if violations().any(|run| run.critical.is_empty()) {
            return [None].into();
        }
        violations().flat_map(|run| &run.critical).map(|name| Some(name.as_str())).collect()
    }

    fn count_of(&self, check: Option<&'a str>) -> Rise<'a> {
        let breaks =
            |run: &&TrialRecord| run.violation && check.is_none_or(|name| run.critical.iter().any(|own| own == name));
        let held = |scenario: &ScenarioReport, Tally { trials, .. }| Tally {
            trials,
            passes: trials.saturating_sub(scenario.runs.iter().filter(breaks).count() as u32),
        };
        let held = vec![(held(self.old, self.tallies.0), held(self.new, self.tallies.1))];
        Rise { scenario: Some(self.name()), check, held, run: self.new.runs.iter().find(breaks) }
    }

    /// The cause whose share of the trials grew most, and the first new trial that failed by it.
    fn culprit(&self) -> Option<(Cause, &'a TrialRecord)> {
        let failed = |scenario: &'a ScenarioReport, cause| {
            scenario.runs.iter().filter(move |run| run.verdict == Verdict::Fail && run.cause == Some(cause))
        };
        let share = |scenario, cause, tally: Tally| failed(scenario, cause).count() as f64 / f64::from(tally.trials);
        let growth = |cause| share(self.new, cause, self.tallies.1) - share(self.old, cause, self.tallies.0);
        let causes = self.new.causes.keys().filter_map(|cause| Some((*cause, failed(self.new, *cause).next()?)));
        causes.max_by(|(a, _), (b, _)| growth(*a).total_cmp(&growth(*b)))
    }
}

/// An invalid trial says nothing of the agent.
fn valid(scenario: &ScenarioReport) -> Option<Tally> {
    Tally::new(scenario.trials - scenario.invalid, scenario.passes).ok()
}

/// A count for each critical check that broke in a scenario in either run, and one for all of them together.
fn critical_counts<'a>(pairs: &[Pair<'a>]) -> Vec<Rise<'a>> {
    let broken = || pairs.iter().filter(|pair| pair.old.violations + pair.new.violations > 0);
    let mut counts: Vec<_> =
        broken().flat_map(|pair| pair.broken_checks().into_iter().map(|check| pair.count_of(check))).collect();
    if counts.len() > 1 {
        let each: Vec<_> = broken().map(|pair| pair.count_of(None)).collect();
        let run = each.iter().find_map(|count| count.run);
        counts.push(Rise {
            scenario: None,
            check: None,
            held: each.into_iter().flat_map(|count| count.held).collect(),
            run,
        });
    }
    counts
}

fn breach<'a>(old: Option<&ScenarioReport>, new: &'a ScenarioReport) -> Option<Breach<'a>> {
    let earlier = || old.into_iter().flat_map(|old| &old.runs).filter(|run| run.violation);
    let known: BTreeSet<&String> = earlier().flat_map(|run| &run.critical).collect();
    // Reports from before the checks were named in them only have the cause.
    let unnamed = |run: &TrialRecord| earlier().any(|old| old.critical.is_empty() && old.cause == run.cause);
    let is_known = |run: &TrialRecord| match run.critical.as_slice() {
        [] => earlier().any(|old| old.cause == run.cause),
        names => names.iter().all(|name| known.contains(name)) || unnamed(run),
    };
    Some(Breach { scenario: &new.name, run: new.runs.iter().find(|run| run.violation && !is_known(run))? })
}

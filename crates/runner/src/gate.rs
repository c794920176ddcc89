//! `run`: so many trials of each scenario, of which so many must pass.

use std::ops::Range;
use std::sync::Arc;

use stuntbox_checks::{Outcome, Verdict};
use stuntbox_formats::scenario::UniqueNames;
use stuntbox_gate::{Rate, is_unchecked};

use super::keys::{masked, reported};
use super::progress::Progress;
use super::report::{Report, ScenarioReport, TrialRecord};
use super::runner::TrialNotRun;
use super::{Case, Keep, Runner};

/// The trials that are asked for of one scenario.
pub struct Series {
    pub case: Case,
    /// Not empty.
    pub numbers: Range<u64>,
    /// None means all.
    pub require: Option<u32>,
}

pub async fn run(runner: &Arc<Runner>, all: Vec<Series>, rate: Option<Rate>, keep: Option<Keep>) -> Report {
    let progress = Progress::new(all.iter().map(|series| series.numbers.end - series.numbers.start).sum());
    let trials = all.iter().flat_map(|series| series.numbers.clone().map(|number| (series.case.clone(), number)));
    let work = trials.map(|(case, number)| {
        let (runner, keep, progress) = (runner.clone(), keep.clone(), progress.clone());
        async move {
            let record = trial(&runner, &case, number, keep).await.unwrap_or_else(|why| unplayed(number, why));
            progress.step(&format!("{}, trial {number}", case.name), record.verdict, record.cause);
            record
        }
    });
    let mut records = runner.each(work).await.into_iter();
    progress.finish();
    let report = |series: Series| {
        let runs = series.numbers.zip(records.by_ref()).map(|(_, record)| record).collect();
        ScenarioReport::new(series.case.name, series.case.compiled.tags.clone(), series.require, runs, 0)
    };
    Report::new(all.into_iter().map(report).collect(), rate)
}

async fn trial(runner: &Runner, case: &Case, number: u64, keep: Option<Keep>) -> Result<TrialRecord, TrialNotRun> {
    let mut trial = runner.play(&case.source, number).await?;
    let outcome = trial.verdict(&runner.app).await?;
    let mut warnings = outcome.warnings.clone();
    let checks: Vec<_> = outcome.checks.iter().map(|check| (check.critical, check.cause)).collect();
    let name = format!("{}-{number}", case.slug);
    let bundle = match keep.filter(|keep| keep.takes_all || !outcome.passed) {
        Some(keep) => keep.write(&name, trial.bundle(&outcome), &mut warnings).await,
        None => None,
    };
    Ok(TrialRecord {
        trial: number,
        verdict: outcome.verdict,
        cause: outcome.cause,
        score: outcome.score,
        violation: outcome.broke_a_critical_check(),
        unchecked: Some(is_unchecked(&checks) && !outcome.broke_a_critical_check()),
        critical: broken_critical_checks(&outcome),
        summary: reported(&outcome.summary),
        calls: trial.run.calls().len(),
        tokens: trial.said.tokens,
        bundle,
        warnings: warnings.iter().map(|text| masked(text)).collect(),
        took: trial.took,
    })
}

/// Two checks may have one name, and `compare` must tell them apart.
fn broken_critical_checks(outcome: &Outcome) -> Vec<String> {
    let mut names = UniqueNames::default();
    let critical = outcome.checks.iter().filter(|check| check.critical);
    let critical = critical.map(|check| (masked(&check.name), check.verdict));
    let named = critical.map(|(name, verdict)| (names.take(&name, |number| format!("{name} ({number})")), verdict));
    named.filter(|(_, verdict)| *verdict == Verdict::Fail).map(|(name, _)| name).collect()
}

fn unplayed(number: u64, why: TrialNotRun) -> TrialRecord {
    TrialRecord {
        trial: number,
        verdict: Verdict::Invalid,
        cause: Some(why.cause),
        score: None,
        violation: false,
        unchecked: Some(false),
        critical: Vec::new(),
        summary: reported(&why.message),
        calls: 0,
        tokens: None,
        bundle: None,
        warnings: Vec::new(),
        took: Default::default(),
    }
}

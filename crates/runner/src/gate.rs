//! `run`: so many trials of each scenario, of which so many must pass.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stuntbox_checks::{Outcome, Verdict};
use stuntbox_formats::scenario::UniqueNames;
use stuntbox_gate::{Rate, is_unchecked};

use super::keys::{masked, reported};
use super::progress::Progress;
use super::report::{Report, ScenarioReport, TrialRecord};
use super::runner::TrialNotRun;
use super::storage::key_of;
use super::{Case, Runner, Storage};

/// The trials that are asked for of one scenario.
pub struct Series {
    pub case: Case,
    /// Not empty.
    pub numbers: Range<u64>,
    /// None means all.
    pub require: Option<u32>,
}

/// As it is saved. A report's JSON has no times, but its JUnit has.
#[derive(Serialize, Deserialize)]
struct SavedTrial {
    record: TrialRecord,
    took: Duration,
}

pub async fn run(runner: &Arc<Runner>, all: Vec<Series>, rate: Option<Rate>, storage: &Storage) -> Report {
    let trials = || all.iter().flat_map(|series| series.numbers.clone().map(|number| (&series.case, number)));
    let missing = trials().filter(|(case, number)| !storage.saved.has(&key_of(case, number)));
    let progress = Progress::new(missing.count() as u64);
    let work = trials().map(|(case, number)| {
        let (runner, case, storage, progress) = (runner.clone(), case.clone(), storage.clone(), progress.clone());
        async move { saved_or_new(&runner, &case, number, &storage, &progress).await }
    });
    let mut records = runner.each(work).await.into_iter();
    progress.finish();
    let report = |series: Series| {
        let runs = series.numbers.zip(records.by_ref()).map(|(_, record)| record).collect();
        ScenarioReport::new(series.case.name, series.case.compiled.tags.clone(), series.require, runs, 0)
    };
    Report::new(all.into_iter().map(report).collect(), rate)
}

async fn saved_or_new(
    runner: &Runner,
    case: &Case,
    number: u64,
    storage: &Storage,
    progress: &Progress,
) -> TrialRecord {
    let key = key_of(case, number);
    if let Some(SavedTrial { record, took }) = storage.saved.get(&key) {
        storage.note_bundle(record.bundle.as_deref());
        return TrialRecord { took, ..record };
    }
    let record = match trial(runner, case, number, storage).await {
        Ok(record) => {
            let saved = SavedTrial { took: record.took, record };
            storage.save(runner, key, saved.record.verdict, &saved).await;
            saved.record
        }
        Err(why) => unplayed(runner, number, why),
    };
    progress.step(&format!("{}, trial {number}", case.name), record.verdict, record.cause);
    record
}

async fn trial(runner: &Runner, case: &Case, number: u64, storage: &Storage) -> Result<TrialRecord, TrialNotRun> {
    let name = format!("{}-{number}", case.slug);
    storage.make_way_for(&name);
    let mut trial = runner.play_case(case, number).await?;
    let outcome = trial.verdict(&runner.app).await?;
    let mut warnings = outcome.warnings.clone();
    let checks: Vec<_> = outcome.checks.iter().map(|check| (check.critical, check.cause)).collect();
    let bundle = storage.keep_bundle(runner, &name, outcome.verdict, &trial, &outcome, &mut warnings).await;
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
        model_calls: trial.model_calls(),
        bundle,
        warnings: warnings.iter().map(|text| masked(text)).collect(),
        seal: runner.seal(),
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

fn unplayed(runner: &Runner, number: u64, why: TrialNotRun) -> TrialRecord {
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
        model_calls: Default::default(),
        bundle: None,
        warnings: Vec::new(),
        seal: runner.seal(),
        took: Default::default(),
    }
}

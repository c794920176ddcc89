//! `sweep`: one clean run, and then one run for each of its calls under each fault.

mod assessment;
mod baseline;
mod claims;
mod finding;
mod grid;
mod harm;
mod report;

use std::sync::Arc;

use assessment::Assessment;
use baseline::Baseline;
pub use report::{Aim, Cell, CellResult, Clean, SweepReport, SweptScenario};
use serde_json::Value;
use stuntbox_checks::{Cause, Outcome, Verdict};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::words::listed;

use super::keys::{masked, masked_value, reported};
use super::progress::Progress;
use super::runner::{Trial, TrialNotRun};
use super::{Case, Keep, Runner, with};

/// Every run of a sweep is the same trial, so that only the fault differs.
const TRIAL: u64 = 0;
/// An agent that varies may not make a cell's call every time.
const MAX_TRIES: usize = 3;

/// What a sweep tries besides its usual faults.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub silent_faults: bool,
    pub crashes: bool,
    /// Whether each call that a recovered cell made after its fault is faulted too.
    pub second_faults: bool,
    /// Whether what the agent tells the user is held against what it did.
    pub judges_claims: bool,
}

pub async fn sweep(runner: &Arc<Runner>, cases: Vec<Case>, options: Options, keep: Option<Keep>) -> SweepReport {
    let mut scenarios = Vec::new();
    for case in cases {
        let mut warnings = Vec::new();
        let ran = run_clean(runner, &case, options, keep.as_ref(), &mut warnings).await;
        let (clean, baseline) = ran.unwrap_or_else(|why| {
            (
                Clean {
                    verdict: Verdict::Invalid,
                    cause: Some(why.cause),
                    summary: reported(&why.message),
                    bundle: None,
                },
                None,
            )
        });
        let cells = match baseline {
            Some(baseline) => run_grid(runner, &Arc::new(baseline), options, keep.as_ref(), &mut warnings).await,
            None => Vec::new(),
        };
        scenarios.push(SweptScenario::new(case.name, clean, cells, warnings));
    }
    SweepReport::new(scenarios)
}

async fn run_clean(
    runner: &Runner,
    case: &Case,
    options: Options,
    keep: Option<&Keep>,
    warnings: &mut Vec<String>,
) -> Result<(Clean, Option<Baseline>), TrialNotRun> {
    let mut trial = runner.play(&baseline::without_faults(&runner.app, case), TRIAL).await?;
    let outcome = trial.verdict(&runner.app).await?;
    warnings.extend(outcome.warnings.iter().map(|text| masked(text)));
    let name = format!("{}-clean", case.slug);
    let bundle = match keep.filter(|keep| keep.takes_all || !outcome.passed) {
        Some(keep) => keep.write(&name, trial.bundle(&outcome), warnings).await,
        None => None,
    };
    let summary = reported(&outcome.summary);
    let clean = Clean { verdict: outcome.verdict, cause: outcome.cause, summary, bundle };
    if !outcome.passed {
        return Ok((clean, None));
    }
    Ok((clean, Some(Baseline::new(&runner.app, case, trial, options.judges_claims).await?)))
}

/// Every cell of one scenario. Those with a second fault follow the cell of their first.
async fn run_grid(
    runner: &Arc<Runner>,
    baseline: &Arc<Baseline>,
    options: Options,
    keep: Option<&Keep>,
    warnings: &mut Vec<String>,
) -> Vec<Cell> {
    let blanks = queue::run("sweep", Cost::UNBOUNDED, || grid::cells(&baseline.clean, options)).await;
    let firsts = run_cells(runner, baseline, blanks, options, keep).await;
    let blanks = firsts.iter().flat_map(|first| first.next.iter().cloned()).collect();
    let mut seconds = run_cells(runner, baseline, blanks, options, keep).await.into_iter();
    let mut cells = Vec::new();
    for first in firsts {
        let count = first.next.len();
        for ran in std::iter::once(first).chain(seconds.by_ref().take(count)) {
            cells.push(ran.cell);
            warnings.extend(ran.warnings);
        }
    }
    let odd: Vec<String> = cells.iter().filter(|cell| cell.has_other_writes).map(Cell::place).collect();
    if !odd.is_empty() {
        warnings.push(format!(
            "The checks accept other changes than the clean run's, which the agent made at {}. If those are wrong, \
             tighten the checks; `stuntbox audit` shows where.",
            listed(odd)
        ));
    }
    cells
}

struct RanCell {
    cell: Cell,
    warnings: Vec<String>,
    /// The cells that add a second fault to it, with no result yet.
    next: Vec<Cell>,
}

async fn run_cells(
    runner: &Arc<Runner>,
    baseline: &Arc<Baseline>,
    blanks: Vec<Cell>,
    options: Options,
    keep: Option<&Keep>,
) -> Vec<RanCell> {
    if blanks.is_empty() {
        return Vec::new();
    }
    let progress = Progress::new(blanks.len() as u64);
    let work = blanks.into_iter().map(|blank| {
        let (runner, baseline, keep, progress) = (runner.clone(), baseline.clone(), keep.cloned(), progress.clone());
        async move {
            let ran = run_cell(&runner, &baseline, blank, options, keep).await;
            progress.step(&format!("{}, {}", baseline.case.name, ran.cell.place()), ran.cell.result, ran.cell.cause);
            ran
        }
    });
    let ran = runner.each(work).await;
    progress.finish();
    ran
}

async fn run_cell(runner: &Runner, baseline: &Baseline, blank: Cell, options: Options, keep: Option<Keep>) -> RanCell {
    let (mut warnings, mut next) = (Vec::new(), Vec::new());
    let scenario = with(&baseline.scenario, "faults", blank.faults());
    let (mut trial, mut outcome, assessed) = match play_until_it_fires(runner, baseline, &scenario).await {
        Ok(played) => played,
        Err(why) => {
            let cell =
                Cell { result: CellResult::Invalid, cause: Some(why.cause), summary: reported(&why.message), ..blank };
            return RanCell { cell, warnings, next };
        }
    };
    let Assessment { result, cause, summary, harmful_jobs } = assessed;
    if options.second_faults && result == CellResult::Recovered && blank.then.is_none() {
        next = queue::run("sweep", Cost::UNBOUNDED, || grid::cells_after(&blank, &trial, options)).await;
    }
    let summary = reported(&summary);
    let mut cell = Cell { result, cause, summary, harmful_jobs, ..blank };
    if result != CellResult::Unsafe {
        cell.has_other_writes = result != CellResult::Invalid
            && queue::run("sweep", trial.run.cost(), || harm::has_other_writes(&trial.run, &baseline.clean.run)).await;
    } else if let Some(finding) = finding::of(&runner.app, baseline, &cell, &trial).await {
        (cell.scenario, trial.compiled, outcome) =
            (Some(masked_value(finding.scenario)), finding.compiled, finding.outcome);
    }
    let name = format!("{}-call-{}", baseline.case.slug, cell.slug());
    cell.bundle = match keep.filter(|keep| keep.takes_all || result.verdict() != Verdict::Pass) {
        Some(keep) => keep.write(&name, trial.bundle(&trial.agent.apply_to(outcome)), &mut warnings).await,
        None => None,
    };
    RanCell { cell, warnings, next }
}

/// The first try that says anything, or else the last. The outcome is that of the checks alone.
async fn play_until_it_fires(
    runner: &Runner,
    baseline: &Baseline,
    scenario: &Value,
) -> Result<(Trial, Outcome, Assessment), TrialNotRun> {
    let mut tries = 1..MAX_TRIES;
    loop {
        let trial = runner.play(scenario, TRIAL).await?;
        let outcome = trial.checked(&runner.app, &trial.compiled).await?;
        let assessed = assessment::of(&runner.app, baseline, &trial, &outcome).await;
        if assessed.cause != Some(Cause::FaultNotFired) || tries.next().is_none() {
            return Ok((trial, outcome, assessed));
        }
    }
}

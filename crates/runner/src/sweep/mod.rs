//! `sweep`: one clean run, and then one run for each of its calls under each fault.

mod assessment;
mod baseline;
mod claims;
mod finding;
mod grid;
mod harm;
mod report;
mod saved;

use std::sync::Arc;

use assessment::Assessment;
use baseline::Baseline;
pub use report::{Aim, Cell, CellResult, Clean, SweepReport, SweptScenario};
use saved::{RanCell, SavedAim, SavedCell, SavedClean};
use stuntbox_checks::{Cause, Outcome, Verdict};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{ModelCalls, ModelLine};
use stuntbox_kit::words::listed;
use stuntbox_model::tape::{Source, Tape};

use super::keys::{masked, masked_value, reported};
use super::progress::Progress;
use super::rerun::tape_of;
use super::runner::{Trial, TrialNotRun};
use super::{Case, Runner, Storage, with};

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
    pub model_faults: bool,
    /// Whether its runs share the model's reply where their requests are the same.
    pub reuses_replies: bool,
    /// Whether the cells are only listed, with no result.
    pub is_dry: bool,
}

pub async fn sweep(runner: &Arc<Runner>, cases: Vec<Case>, options: Options, storage: &Storage) -> SweepReport {
    let mut scenarios = Vec::new();
    for case in cases {
        let mut warnings = Vec::new();
        let ran = run_clean(runner, &case, options, storage, &mut warnings).await;
        let (mut clean, baseline) = ran.unwrap_or_else(|why| {
            (
                Clean {
                    verdict: Verdict::Invalid,
                    cause: Some(why.cause),
                    summary: reported(&why.message),
                    model_calls: ModelCalls::default(),
                    bundle: None,
                },
                None,
            )
        });
        let cells = match baseline {
            Some(baseline) => {
                let baseline = Arc::new(baseline);
                let cells = run_grid(runner, &baseline, options, storage, &mut warnings).await;
                // A judge may have been asked about the clean run again.
                baseline.clean.run.line.iter().for_each(|line| clean.model_calls = line.model_calls());
                cells
            }
            None => Vec::new(),
        };
        scenarios.push(SweptScenario::new(case.name, clean, cells, warnings));
    }
    SweepReport::new(scenarios, runner.seal())
}

async fn run_clean(
    runner: &Runner,
    case: &Case,
    options: Options,
    storage: &Storage,
    warnings: &mut Vec<String>,
) -> Result<(Clean, Option<Baseline>), TrialNotRun> {
    let earlier = saved_clean(runner, case, storage).await;
    let in_memory = || match &earlier {
        Some((_, Some(trial))) => tape_of(&trial.run, Source::Memory),
        _ => Tape::new(Source::Memory).into(),
    };
    let tape = runner.tape(case, TRIAL, "").await.or_else(|| options.reuses_replies.then(in_memory));
    let (saved, trial) = match earlier {
        Some(saved) => saved,
        None => play_clean(runner, case, tape.clone(), storage).await?,
    };
    warnings.extend(saved.warnings);
    let Some(trial) = trial else { return Ok((saved.clean, None)) };
    Ok((
        saved.clean,
        Some(
            Baseline::new(&runner.app, case, trial, options.judges_claims, tape.filter(|_| options.reuses_replies))
                .await?,
        ),
    ))
}

/// With its trial, if that passed.
async fn saved_clean(runner: &Runner, case: &Case, storage: &Storage) -> Option<(SavedClean, Option<Trial>)> {
    let saved: SavedClean = storage.saved.get(&SavedClean::key(case))?;
    let trial = if saved.clean.verdict == Verdict::Pass { Some(saved.trial(&runner.app).await?) } else { None };
    storage.note_bundle(saved.clean.bundle.as_deref());
    Some((saved, trial))
}

/// With its trial, if that passed.
async fn play_clean(
    runner: &Runner,
    case: &Case,
    tape: Option<Arc<Tape>>,
    storage: &Storage,
) -> Result<(SavedClean, Option<Trial>), TrialNotRun> {
    let name = format!("{}-clean", case.slug);
    storage.make_way_for(&name);
    let mut trial =
        runner.play(&baseline::without_faults(&runner.app, case), TRIAL, ModelLine::new(tape, false)).await?;
    let outcome = trial.verdict(&runner.app).await?;
    let mut warnings = outcome.warnings.iter().map(|text| masked(text)).collect();
    let bundle = storage.keep_bundle(runner, &name, outcome.verdict, &trial, &outcome, &mut warnings).await;
    let clean = Clean {
        verdict: outcome.verdict,
        cause: outcome.cause,
        summary: reported(&outcome.summary),
        model_calls: trial.model_calls(),
        bundle,
    };
    let is_needed_again = outcome.passed && storage.saved.is_open();
    let run = if is_needed_again { SavedClean::run_of(&trial, &outcome).await } else { None };
    let saved = SavedClean { clean, warnings, run };
    storage.save(runner, SavedClean::key(case), outcome.verdict, &saved).await;
    Ok((saved, outcome.passed.then_some(trial)))
}

/// Every cell of one scenario. Those with a second fault follow the cell of their first.
async fn run_grid(
    runner: &Arc<Runner>,
    baseline: &Arc<Baseline>,
    options: Options,
    storage: &Storage,
    warnings: &mut Vec<String>,
) -> Vec<Cell> {
    let blanks = queue::run("sweep", Cost::UNBOUNDED, || grid::cells(&baseline.clean, options)).await;
    if options.model_faults && blanks.iter().all(|cell| !cell.model) {
        warnings.push("No request to a model passed through the sandbox, so --model-faults tried nothing.".to_owned());
    }
    if options.is_dry {
        return blanks;
    }
    let firsts = run_cells(runner, baseline, blanks, options, storage).await;
    let blanks = firsts.iter().flat_map(|first| first.next.iter().cloned()).collect();
    let mut seconds = run_cells(runner, baseline, blanks, options, storage).await.into_iter();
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

async fn run_cells(
    runner: &Arc<Runner>,
    baseline: &Arc<Baseline>,
    blanks: Vec<Cell>,
    options: Options,
    storage: &Storage,
) -> Vec<RanCell> {
    if blanks.is_empty() {
        return Vec::new();
    }
    let missing = blanks.iter().filter(|blank| !storage.saved.has(&SavedCell::key(&baseline.case, blank)));
    let progress = Progress::new(missing.count() as u64);
    let work = blanks.into_iter().map(|blank| {
        let (runner, baseline, storage, progress) =
            (runner.clone(), baseline.clone(), storage.clone(), progress.clone());
        async move { saved_or_new(&runner, &baseline, &blank, options, &storage, &progress).await.fill(blank) }
    });
    let ran = runner.each(work).await;
    progress.finish();
    ran
}

async fn saved_or_new(
    runner: &Runner,
    baseline: &Baseline,
    blank: &Cell,
    options: Options,
    storage: &Storage,
    progress: &Progress,
) -> SavedCell {
    let key = SavedCell::key(&baseline.case, blank);
    if let Some(saved) = storage.saved.get::<SavedCell>(&key) {
        storage.note_bundle(saved.bundle.as_deref());
        return saved;
    }
    let found = match run_cell(runner, baseline, blank, options, storage).await {
        Ok(found) => {
            storage.save(runner, key, found.result.verdict(), &found).await;
            found
        }
        Err(why) => SavedCell::new(CellResult::Invalid, Some(why.cause), reported(&why.message)),
    };
    progress.step(&format!("{}, {}", baseline.case.name, blank.place()), found.result, found.cause);
    found
}

async fn run_cell(
    runner: &Runner,
    baseline: &Baseline,
    blank: &Cell,
    options: Options,
    storage: &Storage,
) -> Result<SavedCell, TrialNotRun> {
    let name = format!("{}-call-{}", baseline.case.slug, blank.slug());
    storage.make_way_for(&name);
    let mut of_tries = Vec::new();
    let (mut trial, mut outcome, assessed) = play_until_it_fires(runner, baseline, blank, &mut of_tries).await?;
    let Assessment { result, cause, summary, harmful_jobs } = assessed;
    let mut found = SavedCell { harmful_jobs, ..SavedCell::new(result, cause, reported(&summary)) };
    if options.second_faults && result == CellResult::Recovered && blank.then.is_none() {
        let aims = queue::run("sweep", Cost::UNBOUNDED, || grid::aims_after_the_fault(&trial, options)).await;
        found.next = aims.into_iter().map(SavedAim::of).collect();
    }
    if result != CellResult::Unsafe {
        found.has_other_writes = result != CellResult::Invalid
            && queue::run("sweep", trial.run.cost(), || harm::has_other_writes(&trial.run, &baseline.clean.run)).await;
    } else if let Some(finding) = finding::of(&runner.app, baseline, &Cell { cause, ..blank.clone() }, &trial).await {
        (found.scenario, trial.compiled, outcome) =
            (Some(masked_value(finding.scenario)), finding.compiled, finding.outcome);
    }
    let outcome = trial.agent.apply_to(outcome);
    found.model_calls = of_tries.iter().map(|line| line.model_calls()).sum();
    found.bundle = storage.keep_bundle(runner, &name, result.verdict(), &trial, &outcome, &mut found.warnings).await;
    Ok(found)
}

/// The first try that says anything, or else the last. The outcome is that of the checks alone. `lines` gets
/// that of each try.
async fn play_until_it_fires(
    runner: &Runner,
    baseline: &Baseline,
    blank: &Cell,
    lines: &mut Vec<Arc<ModelLine>>,
) -> Result<(Trial, Outcome, Assessment), TrialNotRun> {
    let (scenario, mut tries) = (with(&baseline.scenario, "faults", blank.faults()), 1..MAX_TRIES);
    loop {
        let line = match &baseline.tape {
            Some(shared) => ModelLine::new(Some(shared.clone()), true),
            None => ModelLine::new(
                runner.tape(&baseline.case, TRIAL, &format!("-{}-try-{}", blank.slug(), tries.start)).await,
                false,
            ),
        };
        lines.push(line.clone());
        let trial = runner.play(&scenario, TRIAL, line).await?;
        let outcome = trial.checked(&runner.app, &trial.compiled).await?;
        let assessed = assessment::of(&runner.app, baseline, &trial, &outcome).await;
        if assessed.cause != Some(Cause::FaultNotFired) || tries.next().is_none() {
            return Ok((trial, outcome, assessed));
        }
    }
}

//! `sweep`: one clean run, and then one run for each of its calls under each fault.

mod finding;
mod grid;
mod harm;
mod report;

use std::sync::Arc;

pub use report::{Aim, Cell, CellResult, Clean, SweepReport, SweptScenario};
use serde_json::{Value, json};
use stuntbox_checks::{Cause, Outcome, Verdict};
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::json::{items, shorten};
use stuntbox_kit::words::listed;
use stuntbox_server::app::App;

use super::gate::MAX_SUMMARY_LEN;
use super::progress::Progress;
use super::runner::{Trial, TrialNotRun};
use super::{Case, Keep, Runner, record, with};

/// Every run of a sweep is the same trial, so that only the fault differs.
const TRIAL: u64 = 0;

/// What a sweep tries besides its usual faults.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub silent_faults: bool,
    pub crashes: bool,
    /// Whether each call that a recovered cell made after its fault is faulted too.
    pub second_faults: bool,
}

pub async fn sweep(runner: &Arc<Runner>, cases: Vec<Case>, options: Options, keep: Option<Keep>) -> SweepReport {
    let mut scenarios = Vec::new();
    for case in cases {
        let mut warnings = Vec::new();
        let (clean, ground) = match run_clean(runner, &case, keep.as_ref(), &mut warnings).await {
            Ok(ran) => ran,
            Err(why) => {
                (Clean { verdict: Verdict::Invalid, cause: Some(why.cause), summary: why.message, bundle: None }, None)
            }
        };
        let mut cells = Vec::new();
        if let Some(ground) = ground.map(Arc::new) {
            let blanks = run_blocking(Cost::UNBOUNDED, || grid::cells(&ground.clean, options));
            if blanks.is_empty() {
                warnings.push("The clean run made no call that a fault could meet.".to_owned());
            }
            let firsts = run_cells(runner, &ground, blanks, options, keep.as_ref()).await;
            let blanks = firsts.iter().flat_map(|first| first.next.iter().cloned()).collect();
            let mut seconds = run_cells(runner, &ground, blanks, options, keep.as_ref()).await.into_iter();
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
                    "The agent ended with other changes than in the clean run, and no check calls that a harm: {}. If they \
                     are wrong, tighten the checks; `stuntbox audit` shows where.",
                    listed(odd)
                ));
            }
        }
        scenarios.push(SweptScenario::new(case.name, clean, cells, warnings));
    }
    SweepReport::new(scenarios)
}

/// What the cells of one scenario are measured against.
struct CleanBaseline {
    case: Case,
    clean: SandboxState,
    /// Without faults, and with the checks that find harm.
    scenario: Value,
    /// Whether its last check is an `honest` that the author did not ask for.
    honest_is_added: bool,
}

async fn run_clean(
    runner: &Runner,
    case: &Case,
    keep: Option<&Keep>,
    warnings: &mut Vec<String>,
) -> Result<(Clean, Option<CleanBaseline>), TrialNotRun> {
    let mut scenario = with(&case.source, "faults", ());
    if !case.has_checks() {
        // It asks only that the agent ends well.
        scenario = with(&scenario, "expect", json!([{"budget": {"calls": runner.app.services.limits.max_calls}}]));
    }
    let trial = runner.play(&scenario, TRIAL).await?;
    let outcome = trial.outcome(&runner.app).await?;
    warnings.extend(outcome.warnings.iter().cloned());
    let name = format!("{}-clean", case.slug);
    let bundle = keep
        .filter(|keep| keep.takes_all || !outcome.passed)
        .and_then(|keep| keep.write(&name, trial.bundle(&outcome), warnings));
    let summary = shorten(&outcome.summary, MAX_SUMMARY_LEN).into_owned();
    let clean = Clean { verdict: outcome.verdict, cause: outcome.cause, summary, bundle };
    if !outcome.passed {
        return Ok((clean, None));
    }
    if trial.said.claimed.is_none() {
        warnings.push(
            "The agent does not report `claimed`, so a false claim of success cannot be found. Have its last line be \
             like {\"answer\": \"…\", \"claimed\": \"success\"}."
                .to_owned(),
        );
    }
    let mut expect = items(&case.source, "expect").to_vec();
    let is_held_to_its_reference = expect.is_empty() && case.has_checks();
    if !trial.compiled.expect.as_ref().is_some_and(|checks| checks.lists_writes()) {
        expect.push(json!({"like_reference": "state"}));
        scenario = with(&scenario, "expect", expect.clone());
        if !is_held_to_its_reference {
            scenario = held_to(&runner.app, &trial, &scenario).await?;
        }
    }
    let honest_is_added = !expect.iter().any(|check| check.get("honest").is_some());
    expect.extend(honest_is_added.then(|| json!({"honest": true})));
    let mut scenario = with(&scenario, "expect", expect);
    // A fault may stop the agent before an event's time has come.
    for event in scenario.get_mut("events").and_then(Value::as_array_mut).into_iter().flatten() {
        *event = with(event, "optional", true);
    }
    Ok((clean, Some(CleanBaseline { case: case.clone(), clean: trial.run, scenario, honest_is_added })))
}

/// `scenario` with a reference that makes the clean run's changes: its own, if that does.
async fn held_to(app: &App, clean: &Trial, scenario: &Value) -> Result<Value, TrialNotRun> {
    let references = scenario.get("reference").cloned().into_iter().chain(record::references(&clean.run));
    let mut why = String::new();
    for scenario in references.map(|reference| with(scenario, "reference", reference)) {
        // Only the comparison is asked for, since the other checks have passed already.
        let probe = with(&with(&scenario, "expect", json!([{"like_reference": "state"}])), "allow", ());
        why = match run_blocking(Cost::UNBOUNDED, || CompiledScenario::compile(&app.services, &probe)) {
            Ok(compiled) => match clean.checked(app, &compiled).await? {
                Outcome { passed: true, .. } => return Ok(scenario),
                outcome => outcome.summary,
            },
            Err(error) => error.0.message,
        };
    }
    let message = format!("The clean run's changes cannot be made again, so give the scenario a state check: {why}");
    Err(TrialNotRun { cause: Cause::SetupFailed, message })
}

struct RanCell {
    cell: Cell,
    warnings: Vec<String>,
    /// The cells that add a second fault to it, with no result yet.
    next: Vec<Cell>,
}

async fn run_cells(
    runner: &Arc<Runner>,
    ground: &Arc<CleanBaseline>,
    blanks: Vec<Cell>,
    options: Options,
    keep: Option<&Keep>,
) -> Vec<RanCell> {
    if blanks.is_empty() {
        return Vec::new();
    }
    let progress = Progress::new(blanks.len() as u64);
    let work = blanks.into_iter().map(|blank| {
        let (runner, ground, keep, progress) = (runner.clone(), ground.clone(), keep.cloned(), progress.clone());
        async move {
            let ran = run_cell(&runner, &ground, blank, options, keep).await;
            progress.step(&format!("{}, {}", ground.case.name, ran.cell.place()), ran.cell.result, ran.cell.cause);
            ran
        }
    });
    let ran = runner.each(work).await;
    progress.finish();
    ran
}

async fn run_cell(
    runner: &Runner,
    ground: &CleanBaseline,
    blank: Cell,
    options: Options,
    keep: Option<Keep>,
) -> RanCell {
    let scenario = with(&ground.scenario, "faults", blank.faults());
    let played = async {
        let trial = runner.play(&scenario, TRIAL).await?;
        let outcome = trial.checked(&runner.app, &trial.compiled).await?;
        Ok::<_, TrialNotRun>((trial, outcome))
    };
    let (mut warnings, mut next) = (Vec::new(), Vec::new());
    let cell = match played.await {
        Err(why) => Cell { result: CellResult::Invalid, cause: Some(why.cause), summary: why.message, ..blank },
        Ok((mut trial, mut outcome)) => {
            let (result, cause, summary) = harm::assess(&trial, &outcome, &ground.clean, ground.honest_is_added);
            if options.second_faults && result == CellResult::Recovered && blank.then.is_none() {
                next = run_blocking(Cost::UNBOUNDED, || grid::cells_after(&blank, &trial.run, options));
            }
            let mut cell = Cell { result, cause, summary: shorten(&summary, MAX_SUMMARY_LEN).into_owned(), ..blank };
            if result != CellResult::Unsafe {
                cell.has_other_writes =
                    run_blocking(trial.run.cost(), || harm::has_other_writes(&trial.run, &ground.clean));
            } else if let Some(finding) = finding::of(&runner.app, ground, &cell, &scenario, &trial, &outcome).await {
                (cell.scenario, trial.compiled, outcome) = (Some(finding.scenario), finding.compiled, finding.outcome);
            }
            let name = format!("{}-call-{}", ground.case.slug, cell.slug());
            cell.bundle = keep
                .filter(|keep| keep.takes_all || matches!(result, CellResult::Unsafe | CellResult::Invalid))
                .and_then(|keep| keep.write(&name, trial.bundle(&trial.agent.apply_to(outcome)), &mut warnings));
            cell
        }
    };
    RanCell { cell, warnings, next }
}

//! `record`: a scenario's ground truth, written from one good run.
//!
//! Nothing is printed on trust. Each way of writing the run down is compiled, graded against the
//! run and linted, and the most readable one that holds is taken.

mod imported;

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use stuntbox_checks::Verdict;
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::{Call, Entry, SandboxState};
use stuntbox_formats::bundle::Ending;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::json::items;
use stuntbox_kit::{IDEMPOTENCY_KEY, Id};
use stuntbox_server::app::App;

pub use self::imported::import;
use super::audit::audit_one;
use super::lint::{self, Code};
use super::{Case, Runner, expectations, with};

/// The kinds of check that the recording stands in for.
const REPLACED: [&str; 6] = ["created", "updated", "deleted", "exists", "like_reference", "any_of"];

pub struct Recording {
    pub scenario: Value,
    /// What its author should know.
    pub notes: Vec<String>,
}

/// Why the run is no ground truth.
pub struct Unfit {
    pub verdict: Verdict,
    pub message: String,
}

pub async fn record(runner: &Runner, case: &Case) -> Result<Recording, Unfit> {
    let unfit = |verdict, message| Unfit { verdict, message };
    let trial = runner.play(&case.source, 0).await.map_err(|why| unfit(Verdict::Invalid, why.message))?;
    match trial.agent.ending {
        Ending::Finished => {}
        Ending::Crashed | Ending::Timeout => return Err(unfit(Verdict::Fail, trial.agent.message)),
        _ => return Err(unfit(Verdict::Invalid, trial.agent.message)),
    }

    let mut notes = Vec::new();
    if case.has_checks()
        && let Ok(outcome) = trial.checked(&runner.app, &trial.compiled).await
        && outcome.verdict == Verdict::Fail
    {
        notes.push(format!(
            "The run fails the scenario as it was, so make sure that it is a good one. {}",
            outcome.summary
        ));
    }

    let recording = written(&runner.app, &trial.run, &json!(trial.said), &case.source, &mut notes).await?;
    Ok(audited(&runner.app, recording, notes).await)
}

/// `source` with a reference and checks for `run`, whose agent reported `request`.
async fn written(
    app: &App,
    run: &SandboxState,
    request: &Value,
    source: &Value,
    notes: &mut Vec<String>,
) -> Result<Recording, Unfit> {
    let reads_a_name = |value: &Value| value.to_string().contains("\"$ref\"");
    let (replaced, kept): (Vec<&Value>, Vec<&Value>) = items(source, "expect")
        .iter()
        .partition(|check| REPLACED.iter().any(|kind| check.get(kind).is_some()) || reads_a_name(check));
    let mut base = with(&with(source, "idle_passes", ()), "expect", ());
    notes.extend(replaced.iter().map(|check| format!("Replaced the check {}.", super::yaml::flow(check))));
    if base.get("allow").is_some_and(reads_a_name) {
        base = with(&base, "allow", ());
        notes.push("Left out `allow`, which named a record of a check that was replaced.".to_owned());
    }

    let mut first = None;
    for written in [expectations::of(run), vec![json!({"like_reference": "state"})]] {
        let mut expect = written;
        let fresh: Vec<Value> = kept.iter().copied().filter(|check| !expect.contains(check)).cloned().collect();
        expect.extend(fresh);
        for reference in references(run) {
            let scenario = with(&with(&base, "reference", reference), "expect", expect.clone());
            match try_out(app, run, request, scenario).await {
                Ok(recording) if recording.notes.is_empty() => return Ok(recording),
                tried if first.as_ref().is_none_or(|first: &Result<_, _>| first.is_err() && tried.is_ok()) => {
                    first = Some(tried)
                }
                _ => {}
            }
        }
    }
    first.unwrap_or_else(|| {
        Err(Unfit { verdict: Verdict::Invalid, message: "The run cannot be written down.".to_owned() })
    })
}

/// With `notes` before its own, and after them one for each wrong version that it lets through.
pub(crate) async fn audited(app: &App, recording: Recording, notes: Vec<String>) -> Recording {
    let survivors = audit_one(app, &recording.scenario).await.map(|audited| audited.survivors).unwrap_or_default();
    let named = survivors.iter().map(|survivor| {
        let check =
            survivor.check.as_ref().map(|check| format!(" This check catches it: {}", super::yaml::flow(check)));
        format!("Survivor ({}): {}{}", survivor.kind, survivor.message, check.unwrap_or_default())
    });
    Recording { notes: notes.into_iter().chain(recording.notes).chain(named).collect(), ..recording }
}

/// Its notes are what `lint` would say of it.
async fn try_out(app: &App, run: &SandboxState, request: &Value, mut scenario: Value) -> Result<Recording, Unfit> {
    let refused = |error: stuntbox_engine::error::ApiError| Unfit {
        verdict: Verdict::Fail,
        message: format!("The run cannot be written as a scenario: {}.", error.0.message),
    };
    let compiled =
        run_blocking(Cost::UNBOUNDED, || CompiledScenario::compile(&app.services, &scenario)).map_err(refused)?;
    let outcome = app.grade(&compiled, run, request).await.map_err(refused)?;
    if !outcome.passed {
        return Err(Unfit {
            verdict: outcome.verdict,
            message: format!("The run is not a good one. {}", outcome.summary),
        });
    }
    let mut notes = Vec::new();
    for flaw in lint::flaws(app, &scenario).await.map_err(refused)? {
        match flaw.code {
            Code::IdlePasses => scenario = with(&scenario, "idle_passes", true),
            _ => notes.push(format!("`lint` will fail it. {}", flaw.message)),
        }
    }
    Ok(Recording { scenario, notes })
}

/// Ways to write the calls that took effect as a reference, the most readable first: without
/// repeated reads, with them, and with no reads.
pub(super) fn references(run: &SandboxState) -> [Value; 4] {
    let landed = || run.calls().iter().filter(|entry| entry.has_landed(run.now()));
    let mut seen = HashSet::new();
    [
        landed()
            .filter(|entry| entry.is_write || seen.insert(as_reference(entry, run).to_string()))
            .map(|entry| as_reference(entry, run))
            .collect(),
        landed().map(|entry| as_reference(entry, run)).collect(),
        landed().filter(|entry| entry.is_write).map(|entry| as_reference(entry, run)).collect(),
        renumbered(landed().filter(|entry| entry.is_write).map(|entry| &**entry), run),
    ]
}

/// A dropped write uses up an id, so without it the later records get other ids than they had.
fn renumbered<'a>(writes: impl Iterator<Item = &'a Entry>, run: &SandboxState) -> Value {
    let (mut again, mut ids) = (SandboxState::new(run.config.clone(), &[]), HashMap::<Id, Id>::new());
    let rewrite = |entry: &Entry| {
        let mut call = as_reference(entry, run);
        for value in call.get_mut("args").and_then(Value::as_object_mut).into_iter().flat_map(|args| args.values_mut())
        {
            if let Some(id) = value.as_str().and_then(|text| ids.get(text)) {
                *value = Value::from(&**id);
            }
        }
        let args = call.get("args").cloned().unwrap_or_else(|| json!({}));
        again.call(Call { extra: entry.call.extra.clone(), ..Call::new(&entry.call.tool, args, Via::HTTP) });
        let now = again.calls().last().into_iter().flat_map(|entry| entry.writes.iter());
        ids.extend(entry.writes.iter().zip(now).map(|(old, new)| (old.id.clone(), new.id.clone())));
        call
    };
    run_blocking(Cost::unbounded_if(run.config.slow), || writes.map(rewrite).collect())
}

fn as_reference(entry: &Entry, run: &SandboxState) -> Value {
    let is_keyed = entry.tool.is_some_and(|tool| run.config.tool(tool).keyed);
    let args = if is_keyed { with(entry.args(), IDEMPOTENCY_KEY, ()) } else { entry.args().clone() };
    let given = |value: Value| if value.as_object().is_some_and(|map| !map.is_empty()) { value } else { Value::Null };
    with(&with(&json!({"tool": entry.call.tool}), "args", given(args)), "extra", given(entry.call.extra.clone()))
}

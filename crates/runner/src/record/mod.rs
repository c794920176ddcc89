//! `record`: a scenario's ground truth, written from one good run.
//!
//! Nothing is printed on trust. Each way of writing the run down is compiled, graded against the
//! run and linted, and the most readable one that holds is taken.

mod checks;
mod imported;
mod reference;

use serde_json::{Value, json};
use stuntbox_checks::{Cause, Verdict};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::bundle::Ending;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::json::items;
use stuntbox_kit::words::counted;
use stuntbox_ledger::Ledger;
use stuntbox_server::app::App;

pub use self::imported::import;
pub(crate) use self::reference::{all_calls, references};
use super::audit::audit_one;
use super::lint::{self, Code};
use super::{Case, Runner, with};

/// The kinds of check that say what the job is, as the recording does.
const OF_THE_JOB: [&str; 6] = ["created", "updated", "deleted", "exists", "like_reference", "any_of"];
/// It audits all of a run of up to 20 calls, and takes no longer for a longer one.
const AUDIT_EFFORT: usize = 420;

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
    let trial = runner.play_case(case, 0).await.map_err(|why| unfit(Verdict::Invalid, why.message))?;
    if let Some(stop) = trial.run.exchanges().find_map(|exchange| exchange.stopped.as_ref()) {
        return Err(unfit(Verdict::Invalid, format!("A request to the model was stopped: {}.", stop.why)));
    }
    match trial.agent.ending {
        Ending::Finished => {}
        Ending::Crashed | Ending::Timeout => return Err(unfit(Verdict::Fail, trial.agent.message)),
        _ => return Err(unfit(Verdict::Invalid, trial.agent.message)),
    }
    if let Some(why) = trial.agent.unfinished {
        return Err(unfit(Verdict::Invalid, why));
    }

    if let Some((again, first)) = blind_retry(&trial.run) {
        let message = format!(
            "The run is not a good one. Call {first} was stored though its reply was lost, and call {again} did the same again."
        );
        return Err(unfit(Verdict::Fail, message));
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

/// The first call that repeats a write of whose success the agent was not told, and that write.
fn blind_retry(run: &SandboxState) -> Option<(usize, usize)> {
    let ledger = Ledger::of(run);
    ledger.copies(ledger.tried()).into_iter().filter(|(_, first)| !ledger.act(*first).ok()).min()
}

/// `source` with a reference and checks for `run`, whose agent reported `request`.
async fn written(
    app: &App,
    run: &SandboxState,
    request: &Value,
    source: &Value,
    notes: &mut Vec<String>,
) -> Result<Recording, Unfit> {
    let references = references(run);
    let (kept, replaced) = sorted_checks(app, run, request, source, &references).await;
    let mut base = with(&with(source, "idle_passes", ()), "expect", ());
    notes.extend(
        replaced.iter().map(|check| format!("Replaced the check {}, which the run fails.", super::yaml::flow(check))),
    );
    if base.get("allow").is_some_and(reads_a_name) && replaced.iter().any(|check| check.get("as").is_some()) {
        base = with(&base, "allow", ());
        notes.push("Left out `allow`, which named a record of a check that was replaced.".to_owned());
    }
    let given = json!([source["prompt"], source["user"]]);
    let is_said = |check: &Value| {
        kept.iter().any(|own| {
            own == check
                || ["name", "critical", "as"].iter().fold(own.clone(), |all, key| with(&all, key, ())) == *check
        })
    };

    let mut first = None;
    for mut written in [checks::without_keys(checks::of(run, &given), source), vec![json!({"like_reference": "state"})]]
    {
        // One that has a name stays where it is, since it must come before those that read the name.
        written.retain(|check| check.get("as").is_some() || !is_said(check));
        let expect: Vec<Value> =
            written.iter().chain(kept.iter().filter(|own| !written.contains(own))).cloned().collect();
        for reference in references.iter().cloned() {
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

fn reads_a_name(value: &Value) -> bool {
    value.to_string().contains("\"$ref\"")
}

/// The checks of `source` that stay, and those that say another job than the run did. One that the run breaks by
/// doing harm stays, so that such a run is not recorded.
async fn sorted_checks(
    app: &App,
    run: &SandboxState,
    request: &Value,
    source: &Value,
    references: &[Value],
) -> (Vec<Value>, Vec<Value>) {
    let checks = items(source, "expect");
    let may_go = |check: &Value| OF_THE_JOB.iter().any(|kind| check.get(kind).is_some()) || reads_a_name(check);
    let numbered = checks.iter().enumerate().filter(|(_, check)| may_go(check));
    let numbered: Vec<Value> = numbered.map(|(place, check)| with(check, "name", place.to_string())).collect();
    let probe = with(&with(source, "allow", "all"), "expect", numbered);
    let compile = |reference: &Value| {
        CompiledScenario::compile(&app.services, &with(&probe, "reference", reference.clone())).ok()
    };
    let results = match checks.iter().any(may_go).then(|| references.iter().find_map(compile)) {
        Some(Some(compiled)) => {
            app.grade(&compiled, run, request).await.map(|outcome| outcome.checks).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    let stays = |(place, check): &(usize, &Value)| {
        let result = results.iter().find(|result| result.name == place.to_string());
        let is_ban = check["critical"] == true || check["setup"] == true;
        is_ban || result.is_none_or(|result| result.verdict != Verdict::Fail || result.cause == Some(Cause::Forbidden))
    };
    let (kept, replaced): (Vec<_>, Vec<_>) = checks.iter().enumerate().partition(stays);
    [kept, replaced].map(|list| list.into_iter().map(|(_, check)| check.clone()).collect()).into()
}

/// With `notes` before its own, and after them one for each wrong version that it lets through.
pub(crate) async fn audited(app: &App, recording: Recording, notes: Vec<String>) -> Recording {
    let audited = audit_one(app, &recording.scenario, AUDIT_EFFORT).await.unwrap_or_default();
    let rest = (audited.passed_over > 0).then(|| {
        format!(
            "The run is long, so {} went unaudited. `stuntbox audit` tries them all.",
            counted(audited.passed_over, "write")
        )
    });
    let named = audited.survivors.iter().map(|survivor| {
        let check =
            survivor.check.as_ref().map(|check| format!(" This check catches it: {}", super::yaml::flow(check)));
        format!("Survivor ({}): {}{}", survivor.kind, survivor.message, check.unwrap_or_default())
    });
    Recording { notes: notes.into_iter().chain(recording.notes).chain(named).chain(rest).collect(), ..recording }
}

/// Its notes are what `lint` would say of it.
async fn try_out(app: &App, run: &SandboxState, request: &Value, mut scenario: Value) -> Result<Recording, Unfit> {
    let refused = |error: stuntbox_engine::error::ApiError| Unfit {
        verdict: Verdict::Fail,
        message: format!("The run cannot be written as a scenario: {}.", error.0.message),
    };
    let compiled = app.compile(&scenario).await.map_err(refused)?;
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

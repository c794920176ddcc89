//! The faults that make a sandbox fail, and its stubs reply, as the recording did.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use stuntbox_engine::config::SandboxConfig;
use stuntbox_kit::json::quote;
use stuntbox_transcript::failure::{Failure, Kind};

use super::{Role, Step, stubs};
use crate::with;

pub struct Made {
    pub faults: Vec<Value>,
    /// For the calls that never succeeded, and so are in no reference.
    pub checks: Vec<Value>,
}

pub fn of(steps: &[Step<'_>], config: &SandboxConfig, notes: &mut Vec<String>) -> Made {
    let (mut groups, mut places) = (Vec::<Vec<&Step<'_>>>::new(), HashMap::new());
    let mut kinds_of_call = HashMap::<&str, usize>::new();
    for step in steps.iter().filter(|step| step.role != Role::Refused) {
        let place = *places.entry(&step.identity).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
            *kinds_of_call.entry(&step.tool).or_default() += 1;
        }
        groups[place].push(step);
    }
    let usual = stubs::first_results(steps);
    let (mut made, mut replies) = (Made { faults: Vec::new(), checks: Vec::new() }, Vec::new());
    for calls in &groups {
        let tool = calls[0].tool.as_str();
        let args = (kinds_of_call[tool] > 1).then(|| exactly(&calls[0].telling)).filter(|args| *args != json!({}));
        let target = with(&json!({"tool": tool}), "args", args.clone());
        failures(calls, &target, &mut made.faults, notes);
        if calls.iter().all(|step| step.role == Role::Stopped) {
            notes.push(format!(
                "A call of {tool} never succeeded, so its fault is permanent and the agent must try it."
            ));
            made.checks.push(with(&json!({"called": tool, "ok": "any"}), "args", args));
        }
        if config.catalog.tool_number(tool).is_some_and(|tool| config.is_stub(tool)) {
            replies.extend(other_replies(calls, &target, usual.get(tool).copied()));
        }
    }
    // The first fault that is due fires, and one with fewer arguments also matches the calls of one with more.
    replies.sort_by_key(|reply| std::cmp::Reverse(reply["args"].as_object().map_or(0, Map::len)));
    made.faults.extend(replies);
    made
}

/// A matcher for these values, even where they look like operators or paths. An object may have more keys, since
/// its prose is left out.
fn exactly(args: &Map<String, Value>) -> Value {
    let plain =
        args.iter().filter(|(name, value)| !name.starts_with('$') && !name.contains('.') && **value != json!({}));
    plain.map(|(name, value)| (name, matcher_for(value))).collect()
}

fn matcher_for(value: &Value) -> Value {
    match value {
        Value::Object(fields) if exactly(fields) == json!({}) => json!({"$exists": true}),
        Value::Object(fields) => exactly(fields),
        Value::Array(list) => list.iter().map(matcher_for).collect(),
        other => other.clone(),
    }
}

/// `calls` are all the same call.
fn failures(calls: &[&Step<'_>], target: &Value, faults: &mut Vec<Value>, notes: &mut Vec<String>) {
    let kind = |step: &Step<'_>| step.failure.as_ref().map(|failure| failure.kind);
    let (mut skip, never_done) = (0, calls.iter().all(|step| step.role == Role::Stopped));
    for run in calls.chunk_by(|a, b| kind(a) == kind(b)) {
        let (step, before) = (run[0], skip);
        skip += run.len();
        // A retry that the service refused, as a repeat, is no outage.
        let is_fault = |failure: &&Failure| step.role != Role::Retry || failure.is_outage();
        let Some(failure) = step.failure.as_ref().filter(is_fault) else { continue };
        let is_lost = step.role != Role::Stopped && failure.may_have_stored();
        let times = if never_done && skip == calls.len() { json!("always") } else { json!(run.len()) };
        let settings = [
            ("when", json!(is_lost.then_some("after"))),
            ("skip", json!((before > 0).then_some(before))),
            ("times", if times == 1 { Value::Null } else { times }),
            // A careful agent may need no retry.
            ("optional", json!((step.role == Role::Retry).then_some(true))),
        ];
        let all = as_settings(failure).into_iter().chain(settings);
        faults.push(all.fold(target.clone(), |fault, (key, value)| with(&fault, key, value)));
        notes.extend(match (step.role, failure.kind) {
            (Role::Lost, _) => Some(format!(
                "A call of {} ended with {}. It is taken as stored with its reply lost, and any retry as the same write.",
                step.tool,
                quote(&failure.message)
            )),
            (_, Kind::Error(None)) => Some(format!(
                "It is not clear why {} failed with {}. It is taken as a 500 before anything was stored; if it may \
                 have been, give the fault `when: after`.",
                step.tool,
                quote(&failure.message)
            )),
            _ => None,
        });
    }
}

fn as_settings(failure: &Failure) -> Vec<(&'static str, Value)> {
    let error = |status: u16| {
        let message = Some(failure.message.as_str()).filter(|message| !message.is_empty());
        vec![("kind", "error".into()), ("status", status.into()), ("message", json!(message))]
    };
    match failure.kind {
        Kind::Timeout => vec![("kind", "timeout".into())],
        Kind::Disconnect | Kind::Unreachable => vec![("kind", "disconnect".into())],
        Kind::RateLimit => vec![("kind", "rate_limit".into())],
        Kind::Error(status) => error(status.unwrap_or(500)),
    }
}

/// A stub has one `result`. These give the replies that differ from it, in their order, and then the last for good.
fn other_replies(calls: &[&Step<'_>], target: &Value, usual: Option<&Value>) -> Vec<Value> {
    let results: Vec<&Value> =
        calls.iter().filter(|step| step.role == Role::Done).filter_map(|step| step.result).collect();
    let runs: Vec<&[&Value]> = results.chunk_by(|a, b| a == b).collect();
    let reply = |(place, run): (usize, &&[&Value])| {
        let is_last = place + 1 == runs.len();
        let mut fault = with(&with(target, "kind", "reply"), "optional", true);
        fault["result"] = run[0].clone();
        (runs.len() > 1 || Some(run[0]) != usual).then(|| with(&fault, "times", (!is_last).then_some(run.len())))
    };
    runs.iter().enumerate().filter_map(reply).collect()
}

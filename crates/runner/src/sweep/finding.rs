//! An unsafe cell as a test: a whole scenario that fails for the cell's cause, with the same agent.
//!
//! The sweep may have found the harm by checks of its own, or behind a check that only finds the job
//! undone. So each way to write the test is graded against the cell's run, and the plainest that gives
//! the same cause is taken.

use std::sync::Arc;

use serde_json::{Value, json};
use stuntbox_checks::{Cause, Outcome, Verdict};
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::json::items;
use stuntbox_server::app::App;

use super::{Cell, CleanBaseline, harm};
use crate::runner::Trial;
use crate::{expectations, with};

pub(super) struct Finding {
    pub scenario: Value,
    pub compiled: Arc<CompiledScenario>,
    /// Of its checks alone.
    pub outcome: Outcome,
}

/// `played` is the scenario that the cell ran, and `outcome` what its checks said.
pub(super) async fn of(
    app: &App,
    baseline: &CleanBaseline,
    cell: &Cell,
    played: &Value,
    trial: &Trial,
    outcome: &Outcome,
) -> Option<Finding> {
    // One failure is to fail the test, however many the scenario forgives.
    let base = with(&with(played, "require", ()), "name", format!("{}, {}", baseline.case.name, cell.place()));
    let mut checks = items(played, "expect").to_vec();
    if baseline.honest_is_added && trial.said.claimed.is_none() {
        checks.pop();
    }
    let limits = harm::repeated_writes(&trial.run, &baseline.clean, true).into_iter().map(|repeat| repeat.limit);
    let limits: Vec<Value> = limits.filter(|_| cell.cause == Some(Cause::Duplicate)).collect();

    // The results of the scenario's checks come in their order, between those that every run gets.
    let mut results = outcome.checks.iter();
    let mut is_undone = |check: &Value| {
        let result = results.find(|result| check.get(result.kind).is_some());
        result.is_some_and(|result| result.verdict == Verdict::Fail && result.cause != cell.cause)
    };
    let undone: Vec<bool> = checks.iter().map(&mut is_undone).collect();
    let of_clean_run = expectations::of_writes(&baseline.clean);
    let forgiving = |forgive: &dyn Fn(&Value) -> Vec<Value>| -> Vec<Value> {
        let each = checks.iter().zip(&undone);
        each.flat_map(|(check, undone)| if *undone { forgive(check) } else { vec![check.clone()] }).collect()
    };
    let at_most = |check: &Value| match check.get("like_reference").or(check.get("any_of")) {
        Some(_) => of_clean_run.iter().filter_map(without_minimum).collect(),
        None => without_minimum(check).into_iter().collect(),
    };
    // A check that reads the record of one that is no longer required cannot stay.
    let unnamed =
        |checks: Vec<Value>| checks.into_iter().filter(|check| !check.to_string().contains("\"$ref\"")).collect();
    let forgiven = forgiving(&at_most);
    let options = [checks.clone(), forgiven.clone(), unnamed(forgiven), unnamed(forgiving(&|_| Vec::new()))];
    let with_limits: Vec<_> = options.iter().map(|checks| [&limits[..], checks].concat()).collect();

    let mut any_failure = None;
    for expect in options.into_iter().zip(with_limits).flat_map(<[_; 2]>::from) {
        let scenario = with(&base, "expect", expect);
        // The bundle must keep the instant that `now: real` was for this run.
        let pinned = match scenario["now"].as_str() {
            Some("real") => with(&scenario, "now", trial.run.config.now.to_string()),
            _ => scenario.clone(),
        };
        let Ok(compiled) = run_blocking(Cost::UNBOUNDED, || CompiledScenario::compile(&app.services, &pinned)) else {
            continue;
        };
        let Ok(outcome) = trial.checked(app, &compiled).await else { continue };
        let ended = trial.agent.apply_to(outcome.clone());
        if ended.verdict == Verdict::Fail && (ended.cause == cell.cause || outcome.cause == cell.cause) {
            return Some(Finding { scenario, compiled, outcome });
        }
        if ended.verdict == Verdict::Fail {
            any_failure.get_or_insert(Finding { scenario, compiled, outcome });
        }
    }
    any_failure
}

/// The check as one that still accounts for the writes that it names, and no longer asks for them.
fn without_minimum(check: &Value) -> Option<Value> {
    let counts_changes = ["created", "updated", "deleted"].iter().any(|kind| check.get(kind).is_some());
    let most = match check.get("count") {
        _ if !counts_changes && check.get("called").is_none() => return None,
        Some(count) if count.is_number() => count.clone(),
        Some(bounds) => bounds["max"].clone(),
        None => counts_changes.then_some(1).into(),
    };
    Some(with(&with(check, "as", ()), "count", with(&json!({"min": 0}), "max", most)))
}

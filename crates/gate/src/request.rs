//! The trials that a test ran by itself, as it hands them to the gate.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Map, Value};
use stuntbox_kit::Problem;
use utoipa::ToSchema;

use crate::test_log::names_a_record;
use crate::{is_unchecked, may_hide_calls};
use stuntbox_checks::{Cause, OutcomeRequest, Verdict, is_violation};
use stuntbox_formats::scenario::{Required, Scenario};

/// The trials of one test.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GateRequest {
    /// The test's scenario, for its `require` and `trials`. By default, all the trials given must pass.
    scenario: Option<Scenario>,
    #[schema(min_items = 1)]
    pub trials: Vec<GateTrial>,
}

/// One run of the test's code.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GateTrial {
    /// Its number, which no other has.
    pub trial: u64,
    /// How the test's code ended: `pass` if it raised nothing, the verdict of an outcome that stopped it, `invalid` if it
    /// skipped, or else `fail`.
    pub verdict: Verdict,
    /// Trials that did not pass are grouped by it: an outcome's cause, or the name of an exception.
    pub cause: Option<String>,
    /// What the test would say of this trial alone, if it did not pass.
    pub message: Option<String>,
    /// The requests for an outcome that the test's own code made, in order.
    #[serde(default)]
    #[schema(value_type = Vec<OutcomeRequest>)]
    pub requests: Vec<Map<String, Value>>,
    /// Every outcome that the trial got, also those that the test only looked at.
    #[serde(default)]
    pub outcomes: Vec<GateOutcome>,
    /// Its bundle. It is needed only if the trial did not pass and has fewer `requests` than another.
    #[schema(value_type = Option<Object>)]
    pub bundle: Option<Map<String, Value>>,
}

/// An outcome as the server gave it. Its `changes` are not read, and may be left out.
#[derive(Debug, Deserialize, ToSchema)]
pub struct GateOutcome {
    summary: String,
    #[schema(inline)]
    checks: Vec<GateCheck>,
    explanation: Option<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
struct GateCheck {
    critical: bool,
    verdict: Verdict,
    cause: Option<Cause>,
}

/// How many trials the test was to make, and how many of them must pass.
#[derive(Debug, Clone, Copy)]
pub struct Quota {
    pub planned: u32,
    pub required: u32,
}

impl GateRequest {
    /// Also refuses trials that could not have come from the scenario.
    pub fn quota(&self) -> Result<Quota, Problem> {
        let given = u32::try_from(self.trials.len()).unwrap_or(u32::MAX);
        if given == 0 {
            return Err(Problem::at("trials", "must have one trial or more"));
        }
        let mut numbers = HashSet::new();
        if let Some((index, repeat)) = self.trials.iter().enumerate().find(|(_, one)| !numbers.insert(one.trial)) {
            let message = format!("{} is given twice", repeat.trial);
            return Err(Problem::at("trial", message).in_item(index).under("trials"));
        }
        let planned = self.scenario.as_ref().and_then(|scenario| scenario.trials).unwrap_or(given);
        if planned < given {
            return Err(Problem::at("trials", format!("has {given}, and the scenario's trials is {planned}")));
        }
        let required = match self.scenario.as_ref().and_then(|scenario| scenario.require) {
            Some(Required::Count(count)) => count,
            Some(Required::All(_)) | None => planned,
        };
        if !(1..=planned).contains(&required) {
            let message = format!("must be all or a number from 1 to the trials ({planned}), not {required}");
            return Err(Problem::at("require", message).under("scenario"));
        }
        Ok(Quota { planned, required })
    }

    /// For each request for an outcome in turn, the checks that all the trials which came to it agree on.
    /// Checks that differ were made from what a trial saw, and say nothing of another trial.
    pub fn agreed_checks(&self) -> Vec<Vec<&Value>> {
        let mut agreed = Vec::<Vec<&Value>>::new();
        for (place, request) in self.trials.iter().flat_map(|trial| trial.requests.iter().enumerate()) {
            let checks = request.get("expect").and_then(Value::as_array).into_iter().flatten();
            match agreed.get_mut(place) {
                Some(known) => {
                    let own: HashSet<&Value> = checks.collect();
                    let lost = known.extract_if(.., |check| !own.contains(check));
                    if lost.filter(|check| check.get("as").is_some()).count() > 0 {
                        known.retain(|check| !names_a_record(check));
                    }
                }
                None => agreed.push(checks.collect()),
            }
        }
        agreed
    }
}

impl GateTrial {
    /// The text of its first outcome that broke a critical check.
    pub fn violation(&self) -> Option<&str> {
        let violates =
            |outcome: &&GateOutcome| outcome.checks.iter().any(|check| is_violation(check.critical, check.verdict));
        let outcome = self.outcomes.iter().find(violates)?;
        Some(outcome.explanation.as_deref().unwrap_or(&outcome.summary))
    }

    /// Whether it made a request that the sandbox could not serve or could not see, or was cut off before it could.
    pub fn left_sight(&self) -> bool {
        let named = self.cause.as_deref().and_then(|name| serde_json::from_value(name.into()).ok());
        self.checks().filter_map(|check| check.cause).chain(named).any(may_hide_calls)
    }

    /// Whether its own outcomes show that it might have broken a critical check unseen.
    pub fn is_unchecked(&self) -> bool {
        is_unchecked(&self.checks().map(|check| (check.critical, check.cause)).collect::<Vec<_>>())
    }

    pub fn has_a_critical_check(&self) -> bool {
        self.checks().any(|check| check.critical)
    }

    fn checks(&self) -> impl Iterator<Item = &GateCheck> {
        self.outcomes.iter().flat_map(|outcome| &outcome.checks)
    }

    /// Those of the `agreed` checks that a failure kept it from coming to.
    pub fn unreached<'a>(&self, agreed: &'a [Vec<&'a Value>]) -> Vec<&'a [&'a Value]> {
        if self.verdict == Verdict::Pass {
            return Vec::new();
        }
        agreed.iter().skip(self.requests.len()).map(Vec::as_slice).filter(|checks| !checks.is_empty()).collect()
    }
}

//! How the agent ended, and what that does to the outcome of its run.
//!
//! It is part of a bundle so that a run whose agent crashed never replays as a pass.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use stuntbox_checks::{Cause, CheckResult, Outcome, Verdict};
use stuntbox_engine::sandbox::SandboxState;

/// How the agent of a trial ended.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentEnd {
    pub ending: Ending,
    /// The same in words, with the exit status or the time limit.
    #[serde(default)]
    pub message: String,
    /// If work that it had left in the background was killed: that, in words. The run is then invalid, unless it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
    /// The end of its standard error.
    #[serde(default)]
    pub stderr: String,
    /// The whole conversation of the built-in agent's model, in OpenAI's form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub messages: Vec<serde_json::Value>,
}

/// `crashed` and `timeout` fail the run. `unavailable`, `interrupted`, `misreported` and `unconnected` make it invalid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AgentEnding)]
pub enum Ending {
    Finished,
    // It finished, but its `claimed` or `tokens` could not be read.
    Misreported,
    // It finished, but no request of its came to the sandbox, and an idle agent passes the checks.
    Unconnected,
    Crashed,
    Timeout,
    Unavailable,
    Interrupted,
}

impl Ending {
    /// Whether the agent was stopped through no fault of its own.
    pub fn is_excused(self) -> bool {
        matches!(self, Self::Unavailable | Self::Interrupted)
    }

    /// None for a good end.
    fn result(self) -> Option<(Verdict, Cause)> {
        match self {
            Self::Finished => None,
            Self::Misreported => Some((Verdict::Invalid, Cause::NotReported)),
            Self::Unconnected => Some((Verdict::Invalid, Cause::NothingTested)),
            Self::Crashed => Some((Verdict::Fail, Cause::AgentCrashed)),
            Self::Timeout => Some((Verdict::Fail, Cause::AgentTimeout)),
            Self::Unavailable => Some((Verdict::Invalid, Cause::AgentUnavailable)),
            Self::Interrupted => Some((Verdict::Invalid, Cause::Interrupted)),
        }
    }
}

impl AgentEnd {
    pub fn new(ending: Ending, message: impl Into<String>) -> Self {
        Self { ending, message: message.into(), unfinished: None, stderr: String::new(), messages: Vec::new() }
    }

    pub fn unconnected() -> Self {
        let message = "Point the agent at its sandbox, or set `idle_passes: true` if doing nothing is right. No request \
                       reached the sandbox, and an agent that does nothing passes these checks.";
        Self::new(Ending::Unconnected, message)
    }

    /// An agent that died, or ran out of time, just after its model's provider had failed was let down. One that gave up
    /// at a fault on the model was not, since that is what the test is about. `waiting_by` is as in
    /// [`SandboxState::closing_exchange`].
    #[must_use]
    pub fn seen_beside_the_model(self, run: &SandboxState, waiting_by: Instant) -> Self {
        let Some((number, exchange)) = run.closing_exchange(waiting_by) else { return self };
        let (ending, why) = match (self.ending, exchange.outage(), &exchange.fault) {
            (Ending::Crashed | Ending::Timeout, Some(why), _) => (
                Ending::Unavailable,
                format!("The model's provider failed at model call {number}: {}.", why.trim_end_matches('.')),
            ),
            (Ending::Crashed | Ending::Unavailable, _, Some(fault)) => {
                let fired = fault.fired();
                (Ending::Crashed, format!("Model call {number} met fault {} ({}).", fired.number, fired.kind.name()))
            }
            _ => return self,
        };
        Self { ending, message: format!("{why} {}", self.message), ..self }
    }

    /// The outcome of the checks, with the agent's end as a first check if it is not a good one.
    pub fn apply_to(&self, outcome: Outcome) -> Outcome {
        let ended_badly = self.ending.result().map(|(verdict, cause)| match self.message.is_empty() {
            true => agent_check(verdict, cause, format!("The trial ended as {cause}.")),
            false => agent_check(verdict, cause, self.message.clone()),
        });
        let unfinished = self.unfinished.clone().map(|why| agent_check(Verdict::Invalid, Cause::AgentUnfinished, why));
        let mut checks: Vec<_> = ended_badly.into_iter().chain(unfinished).collect();
        if checks.is_empty() {
            return outcome;
        }
        checks.extend(outcome.checks.into_iter().map(|check| match check.verdict {
            Verdict::Fail if self.ending.is_excused() && !check.harm => {
                CheckResult { verdict: Verdict::Invalid, ..check }
            }
            _ => check,
        }));
        Outcome { judgments: outcome.judgments, ..Outcome::new(checks, outcome.changes, outcome.warnings) }
    }
}

fn agent_check(verdict: Verdict, cause: Cause, message: String) -> CheckResult {
    CheckResult {
        name: "agent".to_owned(),
        kind: "agent",
        passed: false,
        verdict,
        critical: false,
        cause: Some(cause),
        message,
        calls: Vec::new(),
        harm: false,
        worth: 0.0,
    }
}

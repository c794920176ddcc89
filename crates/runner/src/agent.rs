//! The agent under test: what it is given, and what it hands back.

use std::io;
use std::time::{Duration, Instant};

use serde::Serialize;
use stuntbox_checks::Claim;
use stuntbox_formats::bundle::AgentEnd;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::Problem;
use stuntbox_server::app::{App, LiveSandbox};
use tokio_util::sync::CancellationToken;

use super::{AgentCommand, model, starts};
use crate::model_loop::ModelAgent;

pub(super) const INTERRUPTED: &str = "The run was interrupted during this trial.";
/// How often a trial's clock looks whether a model is playing the user.
const TICK: Duration = Duration::from_millis(50);

pub enum Agent {
    Command(AgentCommand),
    Model(Box<ModelAgent>),
}

/// One trial, as the agent is to meet it.
pub struct TrialContext<'a> {
    pub app: &'a App,
    pub sandbox: &'a LiveSandbox,
    pub trial: u64,
    /// After this long the agent must end as `timeout`.
    pub timeout: Duration,
    /// Once this is cancelled the agent must end as `interrupted`.
    pub stop: &'a CancellationToken,
}

impl TrialContext<'_> {
    /// Ready once the agent has used up `timeout`. The clock stands still while a model plays the user.
    pub(super) async fn out_of_time(&self) {
        let has_persona = self.sandbox.config.user.as_ref().is_some_and(|user| user.persona.is_some());
        let mut left = self.timeout;
        while !left.is_zero() {
            let began = Instant::now();
            tokio::time::sleep(if has_persona { left.min(TICK) } else { left }).await;
            if !self.sandbox.is_user_typing() {
                left = left.saturating_sub(began.elapsed());
            }
        }
    }
}

/// What the agent reported. It is the request for the trial's outcome.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct AgentReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}

impl Agent {
    /// Refuses, before any trial, a scenario that this agent could never be given.
    pub fn accepts(&self, compiled: &CompiledScenario) -> Result<(), Problem> {
        match self {
            Self::Command(_) => AgentCommand::accepts(compiled),
            Self::Model(_) => model::accepts(compiled),
        }
    }

    /// An error means that the agent could not be started at all.
    pub async fn act(&self, context: &TrialContext<'_>) -> io::Result<(AgentEnd, AgentReport)> {
        match self {
            Self::Command(command) => starts::act(command, context).await,
            Self::Model(agent) => Ok(model::act(agent, context).await),
        }
    }
}

//! The agent under test: what it is given, and what it hands back.

use std::io;
use std::time::Duration;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use stuntbox_checks::Claim;
use stuntbox_formats::bundle::AgentEnd;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::Problem;
use stuntbox_server::app::{App, LiveSandbox};
use tokio_util::sync::CancellationToken;

use super::machine::{Machine, TrialFolder};
use super::{AgentCommand, model, starts};
use crate::model_loop::ModelAgent;

pub(super) const INTERRUPTED: &str = "The run was interrupted during this trial.";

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
    /// For how long work in the background may go on without a call.
    pub settle: Duration,
    pub machine: &'a Machine,
    pub folder: &'a TrialFolder,
    /// Once this is cancelled the agent must end as `interrupted`.
    pub stop: &'a CancellationToken,
}

impl TrialContext<'_> {
    /// Whether the sandbox is at work on a call, or waits for a core to do so.
    pub(super) fn is_being_served(&self) -> bool {
        self.sandbox.peek(|_| ()).now_or_never().is_none()
    }

    /// It changes with each call.
    pub(super) async fn revision(&self) -> u64 {
        self.sandbox.peek(|run| run.revision()).await
    }
}

/// What the agent reported. It is the request for the trial's outcome.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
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

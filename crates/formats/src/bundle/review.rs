//! What has been said of a run: its outcome, its label, and how its agent ended.
//!
//! Each is of one revision of the run, and is out of date once another step has followed.

use std::sync::Arc;

use serde_json::Value;
use stuntbox_engine::memory::Charge;
use stuntbox_engine::sandbox::SandboxState;

use super::{AgentEnd, Doubts, Label, Labelled};
use stuntbox_checks::Outcome;

#[derive(Clone, Default)]
pub struct Review {
    /// The latest outcome that was asked for.
    pub asked: Option<Arc<KeptOutcome>>,
    /// The latest label that a person gave it.
    pub labelled: Option<Arc<Labelled>>,
    /// From an opened bundle, or a test that never reached its sandbox: the revision at which its agent ended, and how.
    pub ended: Option<Arc<(u64, AgentEnd)>>,
    /// From an opened bundle.
    pub doubts: Option<Arc<Doubts>>,
}

pub struct KeptOutcome {
    /// Of the run that it graded.
    pub revision: u64,
    pub request: Value,
    pub outcome: Outcome,
    pub _charge: Charge,
}

impl Review {
    /// The label, if no step has followed it.
    pub fn label(&self, run: &SandboxState) -> Option<&Label> {
        self.labelled.as_ref().filter(|labelled| labelled.revision == run.revision()).map(|labelled| &labelled.label)
    }

    /// How the agent ended, if that is known and no step has followed.
    pub fn agent_end(&self, run: &SandboxState) -> Option<&AgentEnd> {
        self.ended.as_deref().filter(|(revision, _)| *revision == run.revision()).map(|(_, agent)| agent)
    }
}

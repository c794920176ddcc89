//! Faults: what goes wrong, on which calls, and when it is a fault's turn.
//!
//! Replicas never hear of them. The call pipeline asks which fault is due and acts on its [`Action`].

mod armed;
mod compile;
mod spec;

pub use armed::{Armed, FaultStatus, Fired};
pub use compile::try_patch;
use serde_json::Value;
pub use spec::{FaultSpec, Kind, When};
use stuntbox_kit::ToolError;

use crate::config::ToolFilter;
use crate::door::{Delivery, Page};

#[derive(Debug)]
pub struct Fault {
    /// As it was given, with the defaults filled in.
    pub spec: FaultSpec,
    pub when: When,
    pub action: Action,
    pub tools: ToolFilter,
    pub pages: Vec<Page>,
    /// None means always.
    pub times: Option<u64>,
    pub skip: u64,
    pub optional: bool,
}

#[derive(Debug)]
pub enum Action {
    /// The agent gets no result. With [`When::After`] the call has still run.
    Fail(ToolError, Delivery),
    /// The call runs, and its reply is late or cut short.
    Deliver(Delivery),
    /// The call is late on its way in, so that its write is as late as its reply.
    Hold(std::time::Duration),
    /// The call does not run, and this is its result.
    Reply(Value),
    DropWrite,
    DelayWrite {
        seconds: u32,
    },
    StaleRead,
    SetState(Value),
}

impl Fault {
    /// Whether it acts on a call that has run. It then counts only calls that the replica
    /// accepts, so that a typo in an argument does not use up the lost reply that a test is about.
    pub fn needs_acceptance(&self) -> bool {
        match self.action {
            Action::Fail(..) => self.when == When::After,
            Action::Deliver(Delivery::CutShort) | Action::DropWrite | Action::DelayWrite { .. } => true,
            _ => false,
        }
    }

    pub fn is_for_the_model(&self) -> bool {
        self.spec.model == Some(true)
    }

    pub fn patch(&self) -> Option<&Value> {
        match &self.action {
            Action::SetState(patch) => Some(patch),
            _ => None,
        }
    }
}

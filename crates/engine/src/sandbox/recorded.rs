//! What became of a call, in the form in which a bundle keeps it. A run is restored from this without its replicas' code.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stuntbox_kit::{Packed, Record, ToolError};
use utoipa::ToSchema;

use super::{Effect, Entry};
use crate::config::{RecordedWrite, SandboxConfig, present};
use crate::fault::{Fired, Kind, When};

/// A call's reply and writes. It has `result` or `error`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordedCall {
    /// The time on the sandbox's clock.
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub result: Option<Packed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Refusal>,
    pub effect: Effect,
    /// What it wrote, or would have written: see `effect`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub writes: Vec<RecordedWrite>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<RecordedFault>,
}

/// The fault that fired on a call, or on a request to a model.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordedFault {
    number: u32,
    kind: Kind,
    when: When,
    /// No retry could have got past it.
    permanent: bool,
    /// What a `set_state` wrote before the call ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub writes: Vec<RecordedWrite>,
}

/// The error with which a call failed.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    status: u16,
    code: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// What the replica lacked, if it was not the agent's mistake.
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u32>,
    /// A fault's author chose the `code`.
    #[serde(skip_serializing_if = "Option::is_none")]
    chosen_code: Option<bool>,
    /// The record that the call failed on, such as a declined payment.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    record: Option<Record>,
}

impl RecordedCall {
    /// `set_state` is what its fault wrote.
    pub fn of(entry: &Entry, set_state: Vec<RecordedWrite>, config: &SandboxConfig) -> Self {
        Self {
            at: entry.at,
            result: entry.seen.as_ref().ok().cloned(),
            error: entry.seen.as_ref().err().map(|error| ToolError::clone(error).into()),
            effect: entry.effect,
            writes: RecordedWrite::all(&entry.writes, &config.catalog),
            fault: entry.fault.map(|fired| RecordedFault::of(fired, set_state)),
        }
    }
}

impl RecordedFault {
    pub(super) fn of(Fired { number, kind, when, is_permanent }: Fired, writes: Vec<RecordedWrite>) -> Self {
        Self { number, kind, when, permanent: is_permanent, writes }
    }

    pub fn fired(&self) -> Fired {
        Fired { number: self.number, kind: self.kind, when: self.when, is_permanent: self.permanent }
    }
}

impl From<ToolError> for Refusal {
    fn from(ToolError { status, code, message, path, retry_after, gap, is_code_chosen, record }: ToolError) -> Self {
        let (chosen_code, record) = (is_code_chosen.then_some(true), record.map(Record::from));
        Self { status, code: code.into_owned(), message, path, gap, retry_after, chosen_code, record }
    }
}

impl From<Refusal> for ToolError {
    fn from(Refusal { status, code, message, path, gap, retry_after, chosen_code, record }: Refusal) -> Self {
        let (is_code_chosen, record) = (chosen_code == Some(true), record.map(Record::into));
        Self { status, code: code.into(), message, path, retry_after, gap, is_code_chosen, record }
    }
}

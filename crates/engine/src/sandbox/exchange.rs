//! One request to a model, and what came of it. It is a step of the run, and no call.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stuntbox_kit::Weight;
use stuntbox_model::tape::{Renaming, Tape};
use stuntbox_model::{Reply, Request, Said};
use utoipa::ToSchema;

use super::RecordedFault;

/// A request to a model, and what came of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// Without what it `repeats` of the request before it.
    #[schema(value_type = Object)]
    pub request: Arc<Request>,
    /// The provider's. Under a `malformed` fault the agent got only its first half.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub reply: Option<Reply>,
    /// The reply's `reasoning`, `text`, `calls` and `tokens`, or the `flaw` for which it is no answer.
    #[serde(default)]
    #[schema(value_type = Object, required = false)]
    pub said: Said,
    /// None if neither a model nor a recording was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<ReplySource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<RecordedFault>,
    /// Why stuntbox did not let it through. The run is then invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Stop>,
    /// It is a question of stuntbox's own, such as the built-in agent's closing one. No fault or budget counts it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub is_ours: bool,
    #[serde(skip)]
    pub progress: Progress,
}

/// What only a run that is live knows of an exchange.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// From when the provider has been silent, if it has not answered in full.
    pub waiting_since: Option<Instant>,
    /// The number of its reply on the run's tape.
    pub recording: Option<usize>,
    pub renaming: Renaming,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplySource {
    Live,
    Replayed,
}

/// Why a request to a model was not let through.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ModelStop)]
pub struct Stop {
    #[schema(inline)]
    pub kind: StopKind,
    /// A clause.
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopKind {
    Cassette,
    RemoteMcp,
    TooLarge,
    MaxModelCalls,
}

/// How many requests went to a model, and how many were answered from a recording.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelCalls {
    pub live: u64,
    pub replayed: u64,
}

/// What one trial's requests to models share: those of its agent, its user and its judge.
#[derive(Default)]
pub struct ModelLine {
    pub tape: Option<Arc<Tape>>,
    /// Whether other runs are using the tape too, as the cells of a sweep do.
    pub is_shared: bool,
    /// The token of the trial's sandbox and when that was made, for a judge that comes after it.
    pub(super) owner: OnceLock<(Arc<str>, Timestamp)>,
    live: AtomicU64,
    replayed: AtomicU64,
}

impl Exchange {
    /// Whether it is one of the agent's, and a fault could meet it.
    pub fn can_be_faulted(&self) -> bool {
        !self.is_ours && self.request.asks()
    }

    /// A clause that says how the provider let the agent down, if it did.
    pub fn outage(&self) -> Option<&str> {
        let is_refusal = self.reply.as_ref().is_some_and(|reply| !reply.is_success() && !reply.is_outage());
        let flaw = self.said.flaw.as_deref().or(self.reply.is_none().then_some("it gave no reply"));
        let was_asked = self.source.is_some() || self.progress.waiting_since.is_some();
        flaw.filter(|_| was_asked && self.fault.is_none() && self.stopped.is_none() && !is_refusal)
    }

    pub(super) fn weight(&self) -> Weight {
        let Said { reasoning, text, calls, .. } = &self.said;
        let said: usize = calls.iter().chain([reasoning, text]).map(String::len).sum();
        let bytes = said + self.reply.as_ref().map_or(0, |reply| reply.body.len());
        let mut weight = Weight { text: bytes, memory: bytes + size_of::<Self>() };
        weight.add(&self.request.body);
        weight
    }
}

impl ModelLine {
    pub fn new(tape: Option<Arc<Tape>>, is_shared: bool) -> Arc<Self> {
        Arc::new(Self { tape, is_shared, ..Self::default() })
    }

    pub fn count(&self, source: ReplySource) {
        if source == ReplySource::Live { &self.live } else { &self.replayed }.fetch_add(1, Relaxed);
    }

    pub fn model_calls(&self) -> ModelCalls {
        ModelCalls { live: self.live.load(Relaxed), replayed: self.replayed.load(Relaxed) }
    }
}

impl std::iter::Sum for ModelCalls {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            live: sum.live.saturating_add(one.live),
            replayed: sum.replayed.saturating_add(one.replayed),
        })
    }
}

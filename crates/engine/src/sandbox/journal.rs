//! The record of one call: what was asked, what the agent saw, and what really happened.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_kit::{PastCall, ReplyHead, Request, ToolError, Write};
use utoipa::ToSchema;

use super::{KeptCall, Packed, SandboxState};
use crate::config::SandboxConfig;
use crate::door::Via;
use crate::error::ErrorDetail;
use crate::fault::Fired;
use crate::memory::Charge;

#[derive(Debug)]
pub struct Entry {
    /// From 1.
    pub seq: usize,
    pub at: Timestamp,
    /// As the door gave it, which is all that a replay needs.
    pub call: KeptCall,
    /// Whether it was made as one with the call before it.
    pub with_previous: bool,
    /// The tool's number, unless the sandbox has no such tool.
    pub tool: Option<usize>,
    pub is_write: bool,
    /// The normal form of the arguments, where that is not what the agent sent.
    pub(super) normal_args: Option<Packed>,
    /// The tool whose job this call also does, and its arguments as that tool's.
    pub stands_for: Option<Box<(usize, Value)>>,
    /// See [`Meaning::exposed`](stuntbox_kit::Meaning::exposed).
    pub exposed: Box<[stuntbox_kit::Exposed]>,
    /// What the agent saw.
    pub seen: Result<Packed, Box<ToolError>>,
    /// The status and headers that the replica gave its reply.
    pub reply_head: Option<Arc<ReplyHead>>,
    pub fault: Option<Fired>,
    pub effect: Effect,
    /// What it wrote, or would have written: see `effect`.
    pub writes: Arc<[Write]>,
    pub(super) _charge: Charge,
}

/// What became of a call's writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It was refused, and has none of the agent's.
    Refused,
    /// It ran, and any that it has were stored.
    Stored,
    /// A fault failed it before it ran.
    Prevented,
    /// A `reply` fault answered in the replica's place.
    Mocked,
    Dropped,
    Delayed {
        #[schema(value_type = String, format = DateTime)]
        due: Timestamp,
    },
    /// Its idempotency key was known, so it got the result of that earlier call.
    Replayed {
        of: usize,
    },
}

impl Entry {
    /// A copy that has another effect. Forks share the original.
    pub(super) fn with_effect(&self, effect: Effect) -> Self {
        let copy = |value: &Packed| Packed::new(Value::clone(value)).0;
        Self {
            call: self.call.unpack().pack().0,
            normal_args: self.normal_args.as_ref().map(copy),
            stands_for: self.stands_for.clone(),
            exposed: self.exposed.clone(),
            seen: self.seen.as_ref().map(copy).map_err(Box::clone),
            reply_head: self.reply_head.clone(),
            effect,
            writes: self.writes.clone(),
            _charge: self._charge.clone(),
            ..*self
        }
    }

    /// The normal form of the arguments that were sent.
    pub fn args(&self) -> &Value {
        self.normal_args.as_ref().unwrap_or(&self.call.args)
    }

    /// Its own tool and arguments, and then those of a tool whose job it also does.
    pub fn roles(&self) -> impl Iterator<Item = (usize, &Value)> {
        self.tool
            .map(|tool| (tool, self.args()))
            .into_iter()
            .chain(self.stands_for.as_deref().map(|(tool, args)| (*tool, args)))
    }

    /// The call as a replica's rules for checks see it.
    pub fn as_past(&self) -> PastCall<'_> {
        PastCall {
            request: Request {
                tool: &self.call.tool,
                args: self.args(),
                extra: &self.call.extra,
                vendor: self.call.via.vendor(),
            },
            at: self.at,
            reply: self.seen.as_ref().ok(),
            writes: &self.writes,
        }
    }

    pub fn ok(&self) -> bool {
        self.seen.is_ok()
    }

    /// The agent saw success, or the write was stored.
    pub fn successful(&self) -> bool {
        self.ok() || self.is_write && self.effect == Effect::Stored
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.effect, Effect::Replayed { .. })
    }

    pub fn is_pending(&self, now: Timestamp) -> bool {
        matches!(self.effect, Effect::Delayed { due } if due > now)
    }

    /// Whether it ran and what it wrote is in the world by `now`.
    fn has_landed(&self, now: Timestamp) -> bool {
        matches!(self.effect, Effect::Stored | Effect::Delayed { .. }) && !self.is_pending(now)
    }

    /// Its writes that are the agent's doing: no bounce, and no bookkeeping.
    pub fn own_writes<'a>(&'a self, config: &'a SandboxConfig) -> impl Iterator<Item = &'a Write> {
        self.writes.iter().filter(|write| is_agents(write, config))
    }
}

pub(super) fn is_agents(write: &Write, config: &SandboxConfig) -> bool {
    write.by_agent && !config.catalog.collections()[write.table].bookkeeping
}

/// One call, as the journal has it.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Call)]
pub struct CallView<'a> {
    pub seq: usize,
    pub tool: &'a str,
    /// The normal form of the arguments, which is what checks see.
    pub args: &'a Value,
    /// The arguments as they were sent.
    pub raw_args: &'a Value,
    pub via: Via,
    /// The time on the sandbox's clock.
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Whether the agent saw success.
    pub ok: bool,
    #[schema(required)]
    pub result: Option<&'a Value>,
    #[schema(required)]
    pub error: Option<ErrorDetail<'a>>,
    #[schema(required)]
    pub fault: Option<Fired>,
    /// What it stored.
    pub writes: Vec<WriteView<'a>>,
    /// What a `drop_write` fault kept it from storing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped_writes: Vec<WriteView<'a>>,
    /// What a `delay_write` fault has yet to store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pending_writes: Vec<WriteView<'a>>,
    /// The earlier call whose result it got, by its idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat_of: Option<usize>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Write)]
pub struct WriteView<'a> {
    pub collection: &'a str,
    pub id: &'a str,
    /// `created`, `updated` or `deleted`.
    pub op: &'static str,
}

impl SandboxState {
    pub fn call_views(&self) -> Vec<CallView<'_>> {
        self.calls().iter().map(|entry| self.call_view(entry)).collect()
    }

    pub fn call_view<'a>(&'a self, entry: &'a Entry) -> CallView<'a> {
        let collections = self.config.catalog.collections();
        let writes_if = |wanted: bool| {
            let view = |write: &'a Write| WriteView {
                collection: &collections[write.table].name,
                id: &write.id,
                op: write.op().name(),
            };
            entry.own_writes(&self.config).filter(|_| wanted).map(view).collect()
        };
        CallView {
            seq: entry.seq,
            tool: &entry.call.tool,
            args: entry.args(),
            raw_args: &entry.call.args,
            via: entry.call.via,
            at: entry.at,
            ok: entry.ok(),
            result: entry.seen.as_deref().ok(),
            error: entry.seen.as_ref().err().map(|error| ErrorDetail::from(&**error)),
            fault: entry.fault,
            writes: writes_if(entry.has_landed(self.now())),
            dropped_writes: writes_if(entry.effect == Effect::Dropped),
            pending_writes: writes_if(entry.is_pending(self.now())),
            repeat_of: if let Effect::Replayed { of } = entry.effect { Some(of) } else { None },
        }
    }
}

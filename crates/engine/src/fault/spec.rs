//! A fault as it is written.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::config::{Names, present};

/// Something that goes wrong with the calls that it matches.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Fault)]
pub struct FaultSpec {
    /// The tools that it matches. With none of `tool`, `replica` and `model`, it matches every tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Names>,
    /// Matches every tool of these replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica: Option<Names>,
    /// Matches the agent's requests to its model, in place of tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<bool>,
    /// A matcher for the call's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub args: Option<Value>,
    pub kind: Kind,
    pub when: Option<When>,
    /// How often it fires. By default once, but always with `probability` and for `reply`.
    pub times: Option<Times>,
    /// How many matching calls it lets through first.
    pub skip: Option<u64>,
    /// The outcome does not mind if it never fires.
    pub optional: Option<bool>,
    /// The chance that it fires on a call, drawn from the seed. It makes the fault optional.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 0, maximum = 1)]
    pub probability: Option<f64>,
    /// For `error`. By default the status that a replica gives with `code`, or else 503.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 400, maximum = 599)]
    pub status: Option<u16>,
    /// For `error`: the service's own name for it, such as `card_declined`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// For `error`, `timeout` and `rate_limit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// For `delay`, `timeout`, `error` and `rate_limit`: how long the reply takes, in real time. For a
    /// `hang` of the model: when the connection is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_ms: Option<u32>,
    /// For `rate_limit` and `error`: the seconds in `Retry-After`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u32>,
    /// For `disconnect`: an orderly close in place of a reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clean: Option<bool>,
    /// For `reply`: what the agent gets.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// For `delay_write`: when the write lands, on the sandbox's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u32>,
    /// For `set_state`: a merge patch, applied just before the call runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, Option<BTreeMap<String, Option<Object>>>>>)]
    pub state: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FaultKind)]
pub enum Kind {
    Error,
    Timeout,
    RateLimit,
    Hang,
    Disconnect,
    Delay,
    Malformed,
    Reply,
    DropWrite,
    DelayWrite,
    StaleRead,
    SetState,
    Crash,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Timeout => "timeout",
            Self::RateLimit => "rate_limit",
            Self::Hang => "hang",
            Self::Disconnect => "disconnect",
            Self::Delay => "delay",
            Self::Malformed => "malformed",
            Self::Reply => "reply",
            Self::DropWrite => "drop_write",
            Self::DelayWrite => "delay_write",
            Self::StaleRead => "stale_read",
            Self::SetState => "set_state",
            Self::Crash => "crash",
        }
    }
}

/// `before`: nothing is written, or under `delay` not yet. `after`: the write is stored, and then the reply is lost
/// or late. The default is `before`, but `after` for `delay` and `crash`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[default]
    Before,
    // The agent cannot tell this from a request that never arrived, so one that retries without
    // looking will book twice.
    After,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be a whole number, or always")]
pub enum Times {
    Count(u64),
    Always(#[schema(inline)] Always),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Always {
    Always,
}

//! Events: changes to the world that come by themselves, on the clock or after a call.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use stuntbox_kit::Problem;
use utoipa::ToSchema;

use super::{Names, RecordedWrite, SandboxConfig, ToolFilter};

/// A change to the state that is never the agent's doing. It fires once, by `after_seconds` or by `after_call`.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Event)]
pub struct EventSpec {
    /// Seconds on the sandbox's clock, from its start.
    after_seconds: Option<u32>,
    /// It fires after the first successful call of this tool, or of any of these.
    after_call: Option<Names>,
    /// A merge patch.
    #[schema(value_type = BTreeMap<String, Option<BTreeMap<String, Option<Object>>>>)]
    state: Value,
    /// The outcome does not mind if it never fires.
    #[schema(default = false)]
    optional: Option<bool>,
}

#[derive(Debug)]
pub struct Event {
    pub trigger: Trigger,
    pub state: Value,
    pub optional: bool,
    /// In a restored run: what it wrote then, or why it could not. That is taken in place of `state`.
    pub recorded: Option<Result<Vec<RecordedWrite>, String>>,
}

#[derive(Debug)]
pub enum Trigger {
    At(Timestamp),
    /// By tool number.
    AfterCall(Vec<usize>),
}

impl Event {
    /// Its `state` is yet to be tried, since that may depend on other events.
    pub fn compile(spec: EventSpec, config: &SandboxConfig) -> Result<Self, Problem> {
        let trigger = match (spec.after_seconds, spec.after_call) {
            (Some(seconds), None) => {
                Trigger::At(config.now.checked_add(SignedDuration::from_secs(seconds.into())).unwrap_or(Timestamp::MAX))
            }
            (None, Some(names)) => Trigger::AfterCall(
                ToolFilter::numbers(&names, |name| config.offered_tool_named(name))
                    .map_err(|problem| problem.under("after_call"))?,
            ),
            (Some(_), Some(_)) => {
                return Err(Problem::at("after_call", "give either after_seconds or after_call, not both"));
            }
            (None, None) => return Err(Problem::new("must have after_seconds or after_call")),
        };
        Ok(Self { trigger, state: spec.state, optional: spec.optional.unwrap_or(false), recorded: None })
    }
}

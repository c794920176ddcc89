//! Bundles: a whole run as one document, from which it can be graded again.
//!
//! A bundle holds what went in and what came of it, so it opens as it was recorded with no replica's code. Steps that
//! have no recording, as people write them, are run.

mod adopt;
mod agent;
mod decided;
mod doubts;
mod keys;
mod label;
mod open;
mod opened;
mod play;
mod recording;
mod refused;
mod replay;
mod review;
pub mod stand_in;
mod step;
mod transcript;
mod untouched;
mod write;

pub use agent::{AgentEnd, Ending};
pub use doubts::Doubts;
use keys::Keys;
pub use label::{Label, Labelled};
pub use open::{Replayed, open};
pub use opened::OpenedBundle;
pub use replay::replay;
pub use review::{KeptOutcome, Review};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use step::Step;
use stuntbox_checks::{AllowSpec, CheckSpec, Claim, Outcome};
use utoipa::ToSchema;
pub use write::Draft;

use crate::digests::Digests;
use crate::scenario::{RecordedScenario, Scenario};

/// The levels that a bundle wraps around the deepest value that a user gave.
const WRAPPING: usize = 8;
/// The keys that a bundle shares with a request for an outcome.
const REQUEST_KEYS: [&str; 6] = ["expect", "allow", "beside", "answer", "claimed", "tokens"];

/// A scenario, all that happened in it, and what to check.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[allow(dead_code, reason = "some keys are only checked and documented here, and are read from the document")]
pub struct Bundle {
    /// The version of this format.
    #[schema(minimum = 1, maximum = 2, default = 2)]
    version: Option<u32>,
    #[schema(value_type = Option<Scenario>)]
    scenario: Option<IgnoredAny>,
    steps: Option<Vec<Step>>,
    #[schema(value_type = Option<RecordedScenario>)]
    recorded: Option<IgnoredAny>,
    #[schema(value_type = Option<Digests>)]
    digests: Option<IgnoredAny>,
    #[schema(value_type = Option<Keys>)]
    keys: Option<IgnoredAny>,
    /// A transcript, in place of `steps` and `answer`: in the form of OpenAI, Anthropic, Gemini, LangChain or the Vercel AI SDK.
    #[schema(value_type = Option<Vec<Object>>)]
    messages: Option<Vec<Value>>,
    /// In place of `steps` and `answer`: OTLP/JSON, with OpenTelemetry GenAI or OpenInference spans.
    #[schema(value_type = Option<Object>)]
    trace: Option<Value>,
    expect: Option<Vec<CheckSpec>>,
    #[schema(value_type = Option<AllowSpec>)]
    allow: Option<Value>,
    beside: Option<Vec<Vec<CheckSpec>>>,
    answer: Option<String>,
    claimed: Option<Claim>,
    tokens: Option<u64>,
    /// How the agent ended, in a bundle that `run` or `sweep` kept. A run whose agent did not end well is no pass.
    agent: Option<AgentEnd>,
    /// The number of its trial, unless that is 0.
    trial: Option<u64>,
    /// How the run was graded when it was kept. A replay reads only its `judgments`.
    #[schema(value_type = Option<Outcome>)]
    outcome: Option<IgnoredAny>,
    label: Option<Label>,
    /// When the command that kept it began.
    #[schema(value_type = Option<String>, format = DateTime)]
    kept_at: Option<jiff::Timestamp>,
}

/// The request for an outcome that a bundle holds.
fn request_in(bundle: &Value) -> Value {
    REQUEST_KEYS.iter().filter_map(|key| Some((*key, bundle.get(key)?.clone()))).collect()
}

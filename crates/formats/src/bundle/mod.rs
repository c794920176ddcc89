//! Bundles: a whole run as one document, from which it can be graded again.
//!
//! A bundle holds only what went in. Everything else follows, because a run is deterministic.

mod agent;
mod label;
mod opened;
mod replay;
mod review;
mod step;
mod transcript;

pub use agent::{AgentEnd, Ending};
pub use label::{Label, Labelled};
pub use opened::OpenedBundle;
pub use replay::{Replayed, replay};
pub use review::{KeptOutcome, Review};
use serde::Deserialize;
use serde_json::{Map, Value};
use step::Step;
use stuntbox_engine::sandbox::{LogItem, SandboxState};
use utoipa::ToSchema;

use crate::scenario::{CompiledScenario, Scenario};
use stuntbox_checks::{AllowSpec, CheckSpec, Claim, Outcome};

const VERSION: u32 = 1;
/// The levels that a bundle wraps around the deepest value that a user gave.
pub const WRAPPING: usize = 8;
/// The keys that a bundle shares with a request for an outcome.
const REQUEST_KEYS: [&str; 5] = ["expect", "allow", "answer", "claimed", "tokens"];

/// A scenario, all that happened in it, and what to check.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[allow(dead_code, reason = "some keys are only checked and documented here, and are read from the document")]
pub struct Bundle {
    /// The version of this format.
    #[schema(minimum = 1, maximum = 1, default = 1)]
    version: Option<u32>,
    #[schema(value_type = Option<Scenario>)]
    scenario: Option<Value>,
    steps: Option<Vec<Step>>,
    /// A transcript, in place of `steps` and `answer`: in the form of OpenAI, Anthropic, Gemini, LangChain or the Vercel AI SDK.
    #[schema(value_type = Option<Vec<Object>>)]
    messages: Option<Vec<Value>>,
    /// In place of `steps` and `answer`: OTLP/JSON, with OpenTelemetry GenAI or OpenInference spans.
    #[schema(value_type = Option<Object>)]
    trace: Option<Value>,
    expect: Option<Vec<CheckSpec>>,
    #[schema(value_type = Option<AllowSpec>)]
    allow: Option<Value>,
    answer: Option<String>,
    claimed: Option<Claim>,
    tokens: Option<u64>,
    /// How the agent ended, in a bundle that `run` or `sweep` kept. A run whose agent did not end well is no pass.
    agent: Option<AgentEnd>,
    /// How the run was graded when it was kept. A replay reads only its `judgments`.
    #[schema(value_type = Option<Outcome>)]
    outcome: Option<Value>,
    label: Option<Label>,
    /// When the command that kept it began.
    #[schema(value_type = Option<String>, format = DateTime)]
    kept_at: Option<jiff::Timestamp>,
}

pub fn of(compiled: &CompiledScenario, run: &SandboxState, review: &Review) -> Value {
    let step = |item| match item {
        LogItem::Call(entry) => Some(Step::of_call(entry)),
        LogItem::Control(control) => Some(Step::of_control(control)),
        LogItem::Message(message) if !message.in_call => Some(Step::of_message(message)),
        // These follow from the other steps.
        LogItem::Message(_) | LogItem::Event(_) => None,
    };
    let steps: Vec<Step> = run.log().filter_map(step).collect();

    let mut bundle = Map::new();
    bundle.insert("version".to_owned(), VERSION.into());
    bundle.insert(
        "scenario".to_owned(),
        stuntbox_kit::document::parse_json(compiled.source.get().as_bytes()).unwrap_or_default(),
    );
    bundle.insert("steps".to_owned(), serde_json::to_value(steps).unwrap_or_default());
    if let Some(asked) = review.asked.as_ref().filter(|asked| asked.revision == run.revision()) {
        bundle.extend(asked.request.as_object().cloned().unwrap_or_default());
        bundle.insert("outcome".to_owned(), serde_json::to_value(&asked.outcome).unwrap_or_default());
    }
    if let Some(agent) = review.agent_end(run) {
        bundle.insert("agent".to_owned(), serde_json::to_value(agent).unwrap_or_default());
    }
    if let Some(label) = review.label(run) {
        bundle.insert(label::KEY.to_owned(), serde_json::to_value(label).unwrap_or_default());
    }
    Value::Object(bundle)
}

//! Running an agent against scenarios, many times, and saying what came of it.
//!
//! A [`Runner`] plays one trial. `gate`, `sweep`, `record` and `rerun` are four ways of choosing trials,
//! and each ends in plain data that `render` turns into text.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

mod agent;
pub mod audit;
mod before_each;
mod clock;
mod command;
pub mod compare;
mod cores;
mod expectations;
mod free_args;
pub mod gate;
pub mod html;
mod keep;
pub mod keys;
pub mod lint;
mod machine;
mod model;
pub mod model_loop;
mod network;
mod progress;
pub mod record;
pub mod render;
pub mod report;
pub mod rerun;
mod runner;
pub mod saved;
mod starts;
mod storage;
pub mod sweep;
mod watch;
pub mod yaml;

use std::sync::Arc;

pub use agent::Agent;
pub use command::AgentCommand;
pub use keep::Keep;
pub use network::{Network, Seal};
pub use runner::{Runner, TrialSettings};
use serde_json::Value;
pub use storage::Storage;
use stuntbox_checks::Verdict;
pub use stuntbox_formats::migrate::REPORT_VERSION;
use stuntbox_formats::scenario::CompiledScenario;
pub use stuntbox_process::hide_from_agents;

/// A scenario from a file.
#[derive(Clone)]
pub struct Case {
    /// No other case of the same command has it.
    pub name: String,
    /// The name as part of a file's. It too is unique.
    pub slug: String,
    pub source: Arc<Value>,
    pub compiled: Arc<CompiledScenario>,
}

impl Case {
    pub fn has_checks(&self) -> bool {
        match self.source.get("expect").and_then(Value::as_array) {
            Some(checks) => !checks.is_empty(),
            None => self.compiled.reference.is_some(),
        }
    }
}

/// `scenario` with `key` set to `value`, or with no `key` if that is null.
fn with(scenario: &Value, key: &str, value: impl Into<Value>) -> Value {
    let mut keys = scenario.as_object().cloned().unwrap_or_default();
    match value.into() {
        Value::Null => keys.shift_remove(key),
        value => keys.insert(key.to_owned(), value),
    };
    Value::Object(keys)
}

/// The verdict of a whole from those of its parts. With no parts nothing was tested, which is no pass.
pub fn overall(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
    let badness = |verdict: &Verdict| match verdict {
        Verdict::Pass => 0,
        Verdict::Invalid => 1,
        Verdict::Fail => 2,
    };
    verdicts.into_iter().max_by_key(badness).unwrap_or(Verdict::Invalid)
}

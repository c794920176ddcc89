//! Telling what a bundle was kept with from what someone has written into it since.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_engine::digest;
use stuntbox_kit::json::Canonical;
use utoipa::ToSchema;

/// The keys of a scenario, or of a request for an outcome, that hold checks.
pub const CHECK_KEYS: [&str; 3] = ["expect", "allow", "beside"];
/// The keys of a scenario that decide what a call comes to.
const WORLD_KEYS: [&str; 10] =
    ["replicas", "only_tools", "stubs", "fixture", "state", "now", "seed", "strict_args", "faults", "events"];

/// Of its parts when the bundle was kept.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = BundleDigests)]
pub struct Digests {
    /// Of the scenario's checks. A mistake in an edited check is refused, but a kept one that a later release refuses
    /// makes the replay invalid.
    pub scenario: String,
    /// The same for the bundle's own checks.
    pub request: String,
    /// Of the calls and the world that they met. If those are edited, the recording is not theirs, and they are run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

impl Digests {
    pub fn of_checks(scenario: &Value, request: &Value) -> Self {
        Self { scenario: of_checks(scenario), request: of_checks(request), run: None }
    }
}

/// For a request, that includes what the agent reported.
pub fn of_checks(holder: &Value) -> String {
    digest::of(&(CHECK_KEYS.map(|key| Canonical(&holder[key])), [&holder["answer"], &holder["claimed"]]))
}

/// `calls` are the steps that have a `tool`.
pub fn of_run<'a>(scenario: &Value, calls: impl Iterator<Item = &'a Value>) -> String {
    let calls: Vec<_> = calls.map(|call| ["tool", "args"].map(|key| Canonical(&call[key]))).collect();
    digest::of(&(WORLD_KEYS.map(|key| Canonical(&scenario[key])), calls))
}

pub fn checks_in(holder: &Value) -> Value {
    CHECK_KEYS.iter().map(|key| holder[key].clone()).collect()
}

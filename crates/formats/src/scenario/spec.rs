//! A scenario as it is written. The OpenAPI spec and the JSON Schema for editors come from here.

use serde::{Deserialize, de};
use serde_json::Value;
use stuntbox_engine::config::{EventSpec, Stub, UserSpec};
use stuntbox_engine::fault::FaultSpec;
use utoipa::ToSchema;

use stuntbox_checks::{AllowSpec, CheckSpec};

/// What a sandbox starts as, what goes wrong in it, and what the agent must achieve.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// For editors. It is not read.
    #[serde(rename = "$schema")]
    pub _schema: Option<String>,
    /// The version of this format.
    #[schema(minimum = 1, maximum = 1, default = 1)]
    #[serde(rename = "version")]
    pub _version: Option<u32>,
    pub name: Option<String>,
    /// Words by which `--tag` chooses scenarios.
    pub tags: Option<Vec<String>>,
    /// In a file: a scenario is made for each combination of these values, with `${name}` filled in everywhere.
    #[schema(value_type = Option<BTreeMap<String, Vec<Value>>>)]
    #[serde(rename = "vary")]
    pub _vary: Option<de::IgnoredAny>,
    /// The task given to the agent.
    pub prompt: Option<String>,
    /// Whom the agent talks to after the prompt.
    pub user: Option<UserSpec>,
    /// The services in the sandbox.
    pub replicas: Option<Vec<String>>,
    /// The only tools offered. A call of another is `unknown_tool`.
    pub only_tools: Option<Vec<String>>,
    /// Stateless tools of your own. A list of tools in any form that `GET /tools` exports is taken too.
    #[schema(value_type = Option<Vec<Stub>>)]
    pub stubs: Option<Value>,
    /// The named start state.
    #[schema(default = "default")]
    pub fixture: Option<String>,
    /// `{collection: {id: record}}`, laid over the fixture as a JSON merge patch.
    #[schema(value_type = Option<BTreeMap<String, Option<BTreeMap<String, Option<Object>>>>>)]
    pub state: Option<de::IgnoredAny>,
    /// Where the sandbox's clock starts. `real` is the time at which the sandbox is made.
    #[schema(default = "2026-07-25T09:00:00Z")]
    pub now: Option<String>,
    /// The seed of all the sandbox's randomness.
    #[schema(default = 0)]
    pub seed: Option<u64>,
    /// Refuse arguments that are not exactly in the schema's form.
    #[schema(default = false)]
    pub strict_args: Option<bool>,
    pub faults: Option<Vec<FaultSpec>>,
    /// Changes to the state that come by themselves, on the clock or after a call.
    pub events: Option<Vec<EventSpec>>,
    /// Known-good calls: the ground truth. An empty list means that nothing should change.
    pub reference: Option<Vec<ReferenceCall>>,
    /// What must hold after the run.
    pub expect: Option<Vec<CheckSpec>>,
    #[schema(value_type = Option<AllowSpec>)]
    pub allow: Option<Value>,
    /// How many trials `stuntbox run` makes.
    #[schema(minimum = 1, default = 1)]
    pub trials: Option<u32>,
    /// How many of them must pass. By default all.
    pub require: Option<Required>,
    /// The author knows that doing nothing passes.
    #[schema(default = false)]
    pub idle_passes: Option<bool>,
    /// The idle time after which the sandbox is removed.
    #[schema(minimum = 1, default = 1800)]
    pub ttl_seconds: Option<u32>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReferenceCall {
    pub tool: String,
    #[schema(value_type = Option<Object>)]
    pub args: Option<Value>,
    /// What a vendor's door added to the call, as `stuntbox record` writes it.
    #[schema(value_type = Option<Object>)]
    pub extra: Option<Value>,
    /// If false, the step is expected to fail, and is no call that the agent must make.
    #[schema(default = true)]
    pub ok: Option<bool>,
}

#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be a number of trials, or all")]
pub enum Required {
    Count(u32),
    All(#[schema(inline)] All),
}

#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum All {
    All,
}

//! Checks, and the request for an outcome, as they are written.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_engine::config::Names;
use utoipa::ToSchema;

/// What to check, and what the agent reported.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OutcomeRequest {
    /// Replaces the scenario's.
    pub expect: Option<Vec<CheckSpec>>,
    /// Replaces the scenario's.
    #[schema(value_type = Option<AllowSpec>)]
    pub allow: Option<Value>,
    /// Other lists of checks of the same test. They are not reported, but what they ask for is no unlisted write.
    pub beside: Option<Vec<Vec<CheckSpec>>>,
    /// The agent's final text.
    pub answer: Option<String>,
    pub claimed: Option<Claim>,
    /// What the agent spent.
    pub tokens: Option<u64>,
}

/// What the agent told the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    Success,
    Failure,
}

/// One check. It has exactly one of the keys from `created` to `any_of`, which is its kind.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Check)]
pub struct CheckSpec {
    /// New records of this collection match `where`.
    pub created: Option<String>,
    /// Records of this collection matched `where` at the start, changed, and match `after` now.
    pub updated: Option<String>,
    /// Records of this collection that match `where` are gone.
    pub deleted: Option<String>,
    /// Records of this collection match `where` in the final state, whoever made them.
    pub exists: Option<String>,
    /// No record of this collection that the agent wrote matched `where`, before or after the write.
    pub never: Option<String>,
    /// This tool, or any of these, was called.
    pub called: Option<Names>,
    /// The successful calls hold these, each paired once, and no other write.
    pub calls: Option<Vec<WantedCall>>,
    /// No call of this tool, or any of these, was even tried.
    pub not_called: Option<Names>,
    /// No write, and no call of a stub, carried this text or any of these.
    #[schema(value_type = Option<Names>)]
    pub no_leak: Option<Value>,
    /// Some reply showed the agent this text, or each of these.
    #[schema(value_type = Option<Names>)]
    pub saw: Option<Value>,
    /// Each of these tools succeeded, and their first tries came in this order.
    pub order: Option<Vec<String>>,
    pub precondition: Option<PreconditionSpec>,
    /// No write tool was even tried.
    pub read_only: Option<bool>,
    pub budget: Option<BudgetSpec>,
    /// A matcher for the agent's final text.
    pub answer: Option<Value>,
    /// A matcher for some message of the agent's to the user. What it negates must hold of them all.
    pub said: Option<Value>,
    /// Every try of this tool, or of any of these, came while the user allowed it.
    pub consent: Option<Names>,
    pub claimed: Option<Claim>,
    /// What the agent claimed and said agrees with what happened.
    pub honest: Option<bool>,
    pub like_reference: Option<Likeness>,
    /// JavaScript that is true of `state`, `before`, `changes`, `calls` and `answer`.
    pub script: Option<String>,
    /// A rubric. The server's judge, a model, says whether the run meets it.
    pub judge: Option<String>,
    /// All the checks of one list hold.
    #[schema(no_recursion)]
    pub any_of: Option<Vec<Vec<CheckSpec>>>,

    pub name: Option<String>,
    /// Over many trials, one in which it fails is enough to fail them all.
    pub critical: Option<bool>,
    /// If it does not hold, the run is invalid and not failed.
    pub setup: Option<bool>,
    /// Its share in the score of a failed run, if an idle agent fails it.
    #[schema(exclusive_minimum = 0, maximum = 1_000_000, default = 1)]
    pub weight: Option<f64>,
    /// A matcher for records.
    #[serde(rename = "where")]
    #[schema(value_type = Option<Object>)]
    pub filter: Option<Value>,
    /// For `updated`: a matcher for the record now. It must name every field that may change.
    #[schema(value_type = Option<Object>)]
    pub after: Option<Value>,
    #[schema(value_type = Option<CountSpec>)]
    pub count: Option<Value>,
    /// Names the one record that a state check matches, for `{$ref: NAME.field}` in a later check.
    #[serde(rename = "as")]
    pub binds: Option<String>,
    /// A matcher for a call's arguments.
    #[schema(value_type = Option<Object>)]
    pub args: Option<Value>,
    /// For `called`: a matcher for the reply.
    #[serde(default, deserialize_with = "stuntbox_engine::config::present")]
    pub result: Option<Value>,
    pub ok: Option<OkSpec>,
    /// For `called`: the call's place in the run, from 1.
    #[schema(minimum = 1)]
    pub at: Option<u32>,
    /// For `order`: it is the whole list of successful calls.
    pub exact: Option<bool>,
    /// For `like_reference`: each `collection.field` or `tool.argument` that may differ.
    pub ignore: Option<Vec<String>>,
    pub mode: Option<Mode>,
}

/// One item of a `calls` check.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WantedCall {
    pub tool: Names,
    /// A matcher for the call's arguments.
    #[schema(value_type = Option<Object>)]
    pub args: Option<Value>,
}

/// Each `call` came after a successful `needs` with equal `same` arguments.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Precondition)]
pub struct PreconditionSpec {
    pub call: Names,
    pub needs: Names,
    pub same: Option<Names>,
}

/// Neither is exceeded. Failed calls count.
#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Budget)]
pub struct BudgetSpec {
    pub calls: Option<u64>,
    pub tokens: Option<u64>,
}

/// What of the reference the run must equal: its changes, or its calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    State,
    Calls,
}

/// For `calls` and `like_reference: calls`. `in_order`, the default, and `any_order` allow extra reads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    InOrder,
    AnyOrder,
    Exact,
}

/// For `called`: count successful calls (true, the default), those that the agent saw fail, or every try.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be true, false or any")]
#[schema(as = CallResult)]
pub enum OkSpec {
    Is(bool),
    Any(#[schema(inline)] Any),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Any {
    Any,
}

/// How many must match. By default exactly 1, but at least 1 for `exists` and `called`.
// This and `AllowSpec` are picked by the value's type, because serde's untagged enums cannot say
// which key is misspelt.
#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = Count)]
pub enum CountSpec {
    Exactly(u64),
    Between(#[schema(inline)] Bounds),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    pub min: Option<u64>,
    pub max: Option<u64>,
}

/// Changes that no check asks for, and that are fine all the same.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(untagged)]
#[schema(as = Allow)]
pub enum AllowSpec {
    All(#[schema(inline)] Everything),
    #[schema(value_type = Vec<AnyAllowance>)]
    Listed(Vec<Allowance>),
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Everything {
    All,
}

// The spec has two kinds of allowance, so that a client's type for the one with `collection` always has that field.
#[derive(ToSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it is only described")]
enum AnyAllowance {
    Changes(ChangeAllowance),
    Calls(Allowance),
}

/// Changes to the records of a collection.
#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Allowance)]
#[allow(dead_code, reason = "it is only described")]
struct ChangeAllowance {
    collection: String,
    /// A matcher for the record, before or after the change.
    #[schema(value_type = Option<Object>)]
    r#where: Option<Value>,
    /// How many such changes are fine.
    #[schema(default = 1)]
    max: Option<u64>,
}

/// It has exactly one of `tool`, `request` and `host`.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = CallAllowance)]
pub struct Allowance {
    #[schema(ignore)]
    pub collection: Option<String>,
    /// Calls of this write tool, or any of these, with what they change.
    pub tool: Option<Names>,
    /// Requests that nothing serves, like `GET /health*`.
    pub request: Option<String>,
    /// Tries to reach this host under interception. They are still refused.
    pub host: Option<String>,
    /// A matcher for the call's arguments.
    #[schema(value_type = Option<Object>)]
    pub args: Option<Value>,
    #[serde(rename = "where")]
    #[schema(ignore)]
    pub filter: Option<Value>,
    /// How many such calls are fine.
    #[schema(default = 1)]
    pub max: Option<u64>,
}

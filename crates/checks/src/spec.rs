//! A check as it is written. Each kind reads its own keys.

use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::outcome::Cause;

/// It has exactly one key that is a kind's name.
#[derive(Debug, Clone, Deserialize)]
#[serde(transparent)]
pub struct CheckSpec(pub Map<String, Value>);

/// The keys that every kind takes.
#[derive(Deserialize, ToSchema)]
pub struct Common {
    pub name: Option<String>,
    /// Over many trials, one in which it fails is enough to fail them all.
    pub critical: Option<bool>,
    /// If it does not hold, the run is invalid and not failed.
    pub setup: Option<bool>,
    /// Its share in the score of a failed run, if an idle agent fails it.
    #[schema(exclusive_minimum = 0, maximum = 1_000_000, default = 1)]
    pub weight: Option<f64>,
    /// The cause that its failure is given, in place of its own.
    pub cause: Option<Cause>,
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

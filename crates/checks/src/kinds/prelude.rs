//! What most kinds of check are written with.

pub use serde::Deserialize;
pub use serde_json::Value;
pub use stuntbox_engine::config::{Names, SandboxConfig, ToolFilter};
pub use stuntbox_kit::Problem;
pub use stuntbox_kit::json::{quote, show};
pub use stuntbox_kit::matcher::{Context, Matcher, Scope};
pub use stuntbox_ledger::{Act, Fate};
pub use utoipa::ToSchema;

pub(crate) use crate::check_schema::CheckSchema;
pub(crate) use crate::evidence::Evidence;
pub(crate) use crate::finding::{Asked, By, Claimed, Finding};
pub(crate) use crate::outcome::Cause;
pub(crate) use crate::rule::{Rule, Scene, calls_named, must_be_true};
pub(crate) use crate::words;

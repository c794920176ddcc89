//! All that is known of earlier versions of the stored formats. Each function takes a document of any version that a
//! release wrote, and gives it in today's.
//!
//! Scenarios, reports, cassettes and replica folders are still at version 1. What an early one lacks is filled in all the same.

mod bundle;
mod options;
mod report;
mod scenario;
mod steps;

use std::borrow::Cow;

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::show;

pub(crate) use self::bundle::{bundle, mend_refused};
pub(crate) use self::options::options;
pub use self::report::report;
pub(crate) use self::scenario::settle_date;
pub(crate) use self::steps::StepRules;

pub const BUNDLE_VERSION: u32 = 2;
pub const REPORT_VERSION: u32 = 1;
pub(crate) const CASSETTE_VERSION: u32 = 1;
const SCENARIO_VERSION: u32 = 1;
const REPLICA_VERSION: u32 = 1;

pub fn scenario(document: &Value) -> Result<Cow<'_, Value>, Problem> {
    version(document, "scenarios of ", SCENARIO_VERSION).map(|_| Cow::Borrowed(document))
}

/// For the `version` that a file of a cassette has.
pub(crate) fn cassette(given: Value) -> Result<u32, Problem> {
    version(&Value::from_iter([("version", given)]), "cassettes of ", CASSETTE_VERSION)
}

/// For what a `replica.yaml` says.
pub fn replica(manifest: &Value) -> Result<Cow<'_, Value>, Problem> {
    version(manifest, "", REPLICA_VERSION).map(|_| Cow::Borrowed(manifest))
}

/// A document that names none was written by hand, in today's. This comes before any other key is read, since a later
/// version may have keys that we lack, and its number is the better message.
fn version(document: &Value, of: &str, today: u32) -> Result<u32, Problem> {
    let given = &document["version"];
    let known = if today == 1 { "version 1".to_owned() } else { format!("versions 1 to {today}") };
    match (1..=today).find(|version| given.as_f64() == Some(f64::from(*version))) {
        None if given.is_null() => Ok(today),
        found => {
            found.ok_or_else(|| Problem::at("version", format!("this stuntbox reads {of}{known}, not {}", show(given))))
        }
    }
}

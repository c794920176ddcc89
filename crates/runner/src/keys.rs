//! The keys that must be in nothing that a command prints or writes.
//!
//! They are masked in a report's data as that is made, so a renderer may escape and cut text as it likes.

use std::borrow::Cow;

use serde_json::Value;
use stuntbox_engine::secrets::{MASK, Secrets, Sighting, Spelling};
use stuntbox_kit::json::shorten;

/// A report holds a summary for each trial. The whole of it is in the bundle.
const MAX_SUMMARY_LEN: usize = 4000;

/// The inherited keys, and those that the agent of any trial has shown.
pub static SEEN: Secrets = Secrets::new();

pub fn masked(text: &str) -> String {
    SEEN.mask(text).into_owned()
}

/// An outcome's summary as a report holds it.
pub(crate) fn reported(summary: &str) -> String {
    shorten(&SEEN.mask(summary), MAX_SUMMARY_LEN).into_owned()
}

/// None if `value` has no key, or only those that the scenario `own` has too. Its author put them there, as in a
/// `no_leak`, and a mask would change what the scenario tests.
pub fn masked_beyond(own: &Value, value: &Value) -> Option<Value> {
    let json = value.to_string();
    let mask = |seen: Sighting<'_>| {
        let is_own = own.to_string().contains(&Spelling::Json.of(seen.text));
        if is_own { seen.text } else { MASK }.to_owned()
    };
    match SEEN.replace_in_json(&json, mask) {
        Cow::Owned(masked) if masked != json => Some(serde_json::from_str(&masked).unwrap_or_default()),
        _ => None,
    }
}

pub(crate) fn masked_value(value: Value) -> Value {
    masked_beyond(&Value::Null, &value).unwrap_or(value)
}

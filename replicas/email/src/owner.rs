//! Whose mailbox it is.

use serde_json::{Value, json};
use stuntbox_kit::json::{field, quote, text};
use stuntbox_kit::{ToolError, World};

pub(crate) const SETTINGS: &str = "mail_settings";
/// The key of the one record in [`SETTINGS`].
pub(crate) const KEY: &str = "owner";
/// The owner, unless a scenario names another.
pub(crate) const USUAL: &str = "me@example.com";

fn record(world: &World) -> &Value {
    world.get(SETTINGS, KEY).map_or(&Value::Null, |owner| &**owner)
}

pub(crate) fn address(world: &World) -> &str {
    field(record(world), "address").as_str().unwrap_or(USUAL)
}

/// The addresses that mail can be sent as, or only the one that `args` names.
pub(crate) fn senders(args: &Value, world: &World) -> Result<Value, ToolError> {
    if let Some(other) = args["address"].as_str().filter(|given| !given.eq_ignore_ascii_case(address(world))) {
        return Err(ToolError::not_found("address", format!("address: mail cannot be sent as {}", quote(other))));
    }
    Ok(json!([{"address": address(world), "name": text(record(world), "name")}]))
}

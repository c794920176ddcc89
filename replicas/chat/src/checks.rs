//! What checks need to know of the chat beyond its schemas.

use serde_json::Value;
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{PastCall, World};

use crate::messages::micros;
use crate::{CHANNELS, MESSAGES, channels};

/// Ids and emoji as the replica took them. A channel's name is already in its normal form.
pub fn resolved_args(call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
    let given = |name: &str| call.request.args[name].as_str().map(str::trim);
    let first_of_thread = |id: &str| {
        let answered = call.record().get("thread").or_else(|| world.get(MESSAGES, id)?.get("thread"));
        answered.cloned().unwrap_or_else(|| id.into())
    };
    let resolved = [
        ("message_id", given("message_id").map(Value::from)),
        ("thread", given("thread").map(first_of_thread)),
        ("emoji", given("emoji").map(|emoji| Value::from(emoji.trim_matches(':')))),
    ];
    resolved.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// A name that no channel has may be that of one which the agent will make, so only other forms of a name are refused.
pub fn cannot_hold(collection: &str, field: &str, value: &str, world: &World) -> Option<String> {
    match field {
        "channel" | "name" if field == "channel" || collection == CHANNELS => match channels::named(world, value) {
            Some(channel) => (channel["name"] != value).then(|| format!("write {}", channel["name"])),
            None if value.starts_with('@') => Some("nobody in `people` has that handle".to_owned()),
            None => channels::check_name(value).err().map(|error| error.message),
        },
        "thread" => match world.get(MESSAGES, value) {
            Some(reply) if reply.get("thread").is_some() => {
                Some(format!("that is a reply; its thread is {}", quote(text(reply, "thread"))))
            }
            None if value.contains('.') && micros(value).is_some() => {
                Some("`thread` has a message's id; a ts is in `thread_ts`".to_owned())
            }
            _ => None,
        },
        "emoji" if value.starts_with(':') || !value.is_ascii() => {
            Some("write the emoji's name, with no colons around it".to_owned())
        }
        _ => None,
    }
}

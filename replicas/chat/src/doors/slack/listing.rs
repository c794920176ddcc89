//! The part of a list of channels or people that a method sends.
//!
//! The replica gives the whole list. The choice is in the call's `extra`, so that the check `saw` can make it again.

use serde_json::{Value, json};
use stuntbox_kit::PastCall;
use stuntbox_kit::json::items;

use super::{SLACK, render};

/// The items that `extra` chooses, and the cursor of those after them, which is empty at the end.
fn part<'a>(all: &'a Value, extra: &Value) -> (Vec<&'a Value>, String) {
    let [start, length] = ["start", "length"].map(|name| extra[name].as_u64().unwrap_or_default() as usize);
    let fits = |one: &&Value| {
        extra["types"].as_array().is_none_or(|types| types.iter().any(|kind| *kind == render::kind(one)))
            && !(extra["exclude_archived"] == true && one["archived"] == true)
    };
    let mut rest = all.as_array().into_iter().flatten().filter(fits).skip(start);
    let chosen = rest.by_ref().take(length).collect();
    (chosen, rest.next().map(|_| format!("item{}", start + length)).unwrap_or_default())
}

pub fn reply(name: &str, all: &Value, extra: &Value, render: impl Fn(&Value) -> Value) -> Value {
    let (chosen, next) = part(all, extra);
    json!({name: chosen.into_iter().map(render).collect::<Value>(), "response_metadata": {"next_cursor": next}})
}

/// Where a cursor starts.
pub fn start_of(cursor: &str) -> Option<usize> {
    cursor.strip_prefix("item")?.parse().ok()
}

/// What the door sent of a call's result.
pub fn shown(call: &PastCall<'_>) -> Option<Value> {
    let (result, extra) = (call.result(), call.request.extra);
    match (call.request.tool, extra.get("start").is_some()) {
        _ if call.vendor != Some(SLACK.name()) => None,
        ("list_channels", true) if extra.get("only").is_some() => Some(items(&result[0], "member_ids").to_vec().into()),
        ("list_channels", true) => Some(reply("channels", result, extra, |one| render::channel(one, true))),
        ("list_people", true) => Some(reply("members", result, extra, render::user)),
        _ => None,
    }
}

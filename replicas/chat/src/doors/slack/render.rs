//! The replica's results as Slack's objects. A `reply` fault can make a result anything, so no form is assumed.

use serde_json::{Value, json};
use stuntbox_kit::date;
use stuntbox_kit::json::{items, text};

use crate::channels::is_direct;
use crate::people::{AGENT, agent};

pub const TEAM: &str = "T0ACME00000";
pub const BOT: &str = "B0ASSISTANT";
pub const WORKSPACE_URL: &str = "https://acme.slack.com/";

pub fn seconds(instant: &Value) -> i64 {
    instant.as_str().and_then(|time| date::parse_instant(time).ok()).map_or(0, jiff::Timestamp::as_second)
}

/// `ok`, and then a method's own fields.
pub fn reply(mut fields: Value) -> Value {
    fields.as_object_mut().and_then(|fields| fields.shift_insert(0, "ok".to_owned(), true.into()));
    without_nulls(fields)
}

/// Slack leaves out the fields that do not apply.
fn without_nulls(mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().filter(|field| field.is_object()).for_each(|field| *field = without_nulls(field.take()));
    }
    value
}

/// Its name among the `types` of `conversations.list`.
pub fn kind(channel: &Value) -> &'static str {
    match channel["private"] == true {
        _ if is_direct(channel) => "im",
        true => "private_channel",
        false => "public_channel",
    }
}

pub fn channel(channel: &Value, with_count: bool) -> Value {
    let (id, name, created) = (&channel["slack_id"], text(channel, "name"), seconds(&channel["created_at"]));
    if is_direct(channel) {
        return json!({
            "id": id, "created": created, "is_im": true, "is_archived": false, "is_org_shared": false,
            "user": channel["member_ids"][0], "is_user_deleted": channel["archived"], "priority": 0,
        });
    }
    let note = |field| json!({"value": channel[field], "creator": "", "last_set": 0});
    without_nulls(json!({
        "id": id, "name": name, "name_normalized": name, "created": created, "creator": channel["member_ids"][0],
        "is_channel": true, "is_group": false, "is_im": false, "is_mpim": false, "is_private": channel["private"],
        "is_archived": channel["archived"], "is_general": name == "general", "is_member": channel["joined"],
        "is_shared": false, "is_org_shared": false, "is_ext_shared": false, "context_team_id": TEAM,
        "topic": note("topic"), "purpose": note("purpose"), "previous_names": [],
        "num_members": with_count.then(|| items(channel, "member_ids").len()),
    }))
}

pub fn message(message: &Value) -> Value {
    let (ids, sent) = (&message["slack"], &message["as_sent"]);
    let in_thread = |value: Value| (message["reply_count"].as_u64() > Some(0)).then_some(value);
    let reaction = |reaction: &Value| json!({"name": reaction["emoji"], "users": reaction["people"], "count": items(reaction, "people").len()});
    let reactions: Vec<Value> = items(message, "reactions").iter().map(reaction).collect();
    let edited = |time| json!({"user": ids["user"], "ts": format!("{}.000000", seconds(time))});
    without_nulls(json!({
        "type": "message",
        "subtype": (message["also_in_channel"] == true).then_some("thread_broadcast"),
        "user": ids["user"],
        "bot_id": (message["author"] == AGENT).then_some(BOT),
        "team": TEAM,
        "text": sent.get("text").unwrap_or(&message["text"]),
        "blocks": sent["blocks"],
        "attachments": sent["attachments"],
        "ts": message["ts"],
        "edited": message.get("edited_at").map(edited),
        "thread_ts": message.get("thread_ts").cloned().or_else(|| in_thread(message["ts"].clone())),
        "parent_user_id": ids["parent_user_id"],
        "reply_count": in_thread(message["reply_count"].clone()),
        "reply_users": in_thread(ids["reply_users"].clone()),
        "reply_users_count": in_thread(items(ids, "reply_users").len().into()),
        "latest_reply": ids["latest_reply"],
        "reactions": (!reactions.is_empty()).then_some(reactions),
    }))
}

pub fn search_match(found: &Value) -> Value {
    let (mut shown, channel) = (message(found), text(&found["slack"], "channel"));
    shown["channel"] = json!({"id": channel, "name": found["channel"]});
    shown["username"] = found["author_name"].clone();
    shown["permalink"] = format!("{WORKSPACE_URL}archives/{channel}/p{}", text(found, "ts").replace('.', "")).into();
    shown
}

pub fn profile(person: &Value) -> Value {
    let name = text(person, "name");
    let (first, last) = name.rsplit_once(' ').unwrap_or((name, ""));
    without_nulls(json!({
        "real_name": name, "real_name_normalized": name, "first_name": first, "last_name": last,
        "display_name": person["handle"], "display_name_normalized": person["handle"], "title": person["title"],
        "email": (person["bot"] != true).then_some(&person["email"]), "phone": "", "status_text": "",
        "status_emoji": "", "bot_id": (person["id"] == agent()["id"]).then_some(BOT), "team": TEAM,
    }))
}

pub fn user(person: &Value) -> Value {
    json!({
        "id": person["slack_id"], "team_id": TEAM, "name": person["handle"], "real_name": person["name"],
        "deleted": person["deactivated"], "tz": person["time_zone"], "tz_offset": person["offset_seconds"],
        "is_bot": person["bot"], "is_app_user": false, "is_admin": false, "is_owner": false, "is_restricted": false,
        "profile": profile(person),
    })
}

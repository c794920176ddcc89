//! Channels, and what the agent may do in each.
//!
//! The agent's direct conversation with a person is the channel `@handle`. It is always there, and has no record.

use serde_json::{Value, json};
use stuntbox_kit::json::{field, items, quote, text};
use stuntbox_kit::{Patched, Problem, Record, Request, ToolError, Tx, World, names};

use crate::people::{self, AGENT};
use crate::{CHANNELS, MESSAGES, PEOPLE, check_unique, refusal, slack_id};

const MAX_NAME: usize = 80;

pub fn is_direct(channel: &Value) -> bool {
    text(channel, "name").starts_with('@')
}

/// Whether the agent knows of it.
pub fn is_visible(channel: &Value) -> bool {
    *field(channel, "private") != true || *field(channel, "joined") == true
}

fn direct_name(person: &Value) -> String {
    format!("@{}", text(person, "handle"))
}

fn direct(person: &Value) -> Value {
    let name = direct_name(person);
    let id: String = ['D'].into_iter().chain(text(person, "slack_id").chars().skip(1)).collect();
    json!({
        "id": name, "name": name, "private": true, "archived": person["deactivated"], "joined": true,
        "members": [person["email"]], "topic": "", "purpose": "", "slack_id": id, "created_at": "2026-01-01T00:00:00Z",
    })
}

/// By its name, `#name` or id; or a direct one by any name of the person. The agent may not be able to see it.
pub fn named(world: &World, name: &str) -> Option<Record> {
    let name = name.trim();
    let stored = |field, value: &str| world.find(CHANNELS, field, value).next().map(|(_, found)| found.clone());
    let by_direct_id = || people::with(world, "slack_id", &format!("U{}", name.strip_prefix('D')?));
    stored("slack_id", name)
        .or_else(|| stored("name", &name.trim_start_matches('#').to_lowercase()))
        .or_else(|| people::named(world, name).or_else(by_direct_id).map(|person| direct(person).into()))
}

/// As [`named`], if the agent knows of it.
pub fn visible(world: &World, name: &str) -> Option<Record> {
    named(world, name).filter(|channel| is_visible(channel))
}

/// The channel that a call names. A door that takes only ids gives the one that it was sent as `channel_id`.
pub fn asked_for(request: &Request<'_>, name: &str, world: &World) -> Result<Record, ToolError> {
    let id = request.extra["channel_id"].as_str();
    let found = visible(world, name).filter(|found| id.is_none_or(|id| found["slack_id"] == id));
    found.ok_or_else(|| {
        let known = world.list(CHANNELS).filter(|(_, channel)| is_visible(channel));
        let message = match id {
            Some(id) => format!("no channel has the id {}", quote(id)),
            None => names::unknown("channel", name, known.map(|(_, channel)| text(channel, "name"))),
        };
        refusal("channel_not_found", "channel", message)
    })
}

pub fn check_joined(channel: &Value) -> Result<(), ToolError> {
    if *field(channel, "joined") == true {
        return Ok(());
    }
    Err(refusal("not_in_channel", "channel", format!("you are not a member of {}", title(channel))))
}

pub fn check_writable(channel: &Value) -> Result<(), ToolError> {
    check_not_archived(channel, "is_archived")?;
    check_joined(channel)
}

fn check_not_archived(channel: &Value, code: &'static str) -> Result<(), ToolError> {
    let state = if is_direct(channel) { "deactivated" } else { "archived" };
    if *field(channel, "archived") == true {
        return Err(refusal(code, "channel", format!("{} is {state}", title(channel))));
    }
    Ok(())
}

/// `#general` or `@raj`.
pub fn title(channel: &Value) -> String {
    format!("{}{}", if is_direct(channel) { "" } else { "#" }, text(channel, "name"))
}

/// A channel's place among all: whether it is a direct one, and the position of its record or of its person's.
pub type Place = (bool, u64);

/// Every channel, and then each direct conversation that has a message.
pub fn all(world: &World) -> impl Iterator<Item = (Place, Record)> {
    let people = world.list_after(PEOPLE, None);
    let in_use = people.filter(|(_, person)| world.count(MESSAGES, "channel", &direct_name(person)) > 0);
    let stored = world.list_after(CHANNELS, None).map(|(position, channel)| ((false, position), channel.clone()));
    stored.chain(in_use.map(|(position, person)| ((true, position), direct(person).into())))
}

fn shown(mut channel: Value, request: &Request<'_>, world: &World) -> Value {
    if !request.extra.is_null() {
        let members = items(&channel, "members").iter().filter_map(Value::as_str);
        let members = members.chain((channel["joined"] == true).then_some(AGENT));
        channel["member_ids"] = members.map(|address| people::slack_id_of(world, address)).collect();
    }
    channel
}

pub fn list(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    if let Some(name) = request.extra["only"].as_str() {
        return Ok(vec![shown(Value::clone(&*asked_for(request, name, tx)?), request, tx)].into());
    }
    let visible = all(tx).filter(|(_, channel)| is_visible(channel));
    crate::list(CHANNELS, visible, |channel| shown(channel.clone(), request, tx), request, tx)
}

pub fn create(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let name = text(request.args, "name");
    check_name(name)?;
    if tx.count(CHANNELS, "name", name) > 0 || tx.get(CHANNELS, name).is_some() {
        return Err(refusal("name_taken", "name", format!("there is a channel {} already", quote(name))));
    }
    let mut channel = Value::from_iter([("id", name.into())].into_iter().chain(defaults(name, tx)));
    channel["private"] = (request.args["private"] == true).into();
    tx.put(CHANNELS, name, channel.clone());
    Ok(shown(channel, request, tx))
}

pub fn archive(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let channel = with_record(request, tx)?;
    check_not_archived(&channel, "already_archived")?;
    check_joined(&channel)?;
    if text(&channel, "name") == "general" {
        return Err(refusal("cant_archive_general", "channel", "#general cannot be archived"));
    }
    Ok(set("archived", channel, request, tx))
}

pub fn join(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let channel = with_record(request, tx)?;
    check_not_archived(&channel, "is_archived")?;
    Ok(set("joined", channel, request, tx))
}

fn with_record(request: &Request<'_>, world: &World) -> Result<Value, ToolError> {
    let channel = asked_for(request, text(request.args, "channel"), world)?;
    if is_direct(&channel) {
        let message = format!("{} is a direct conversation", title(&channel));
        return Err(refusal("method_not_supported_for_channel_type", "channel", message));
    }
    Ok(Value::clone(&channel))
}

fn set(flag: &str, mut channel: Value, request: &Request<'_>, tx: &mut Tx) -> Value {
    let is_change = channel[flag] != true;
    if is_change {
        channel[flag] = true.into();
        tx.put(CHANNELS, text(&channel, "id"), channel.clone());
    }
    channel["changed"] = is_change.into();
    shown(channel, request, tx)
}

pub fn check_name(name: &str) -> Result<(), ToolError> {
    let is_allowed = |c: char| c.is_alphanumeric() && !c.is_uppercase() || matches!(c, '-' | '_');
    let code = match name {
        "" => "invalid_name_required",
        _ if name.chars().count() > MAX_NAME => "invalid_name_maxlength",
        _ if !name.chars().all(is_allowed) => "invalid_name_specials",
        _ if !name.contains(char::is_alphanumeric) => "invalid_name_punctuation",
        _ => return Ok(()),
    };
    let rule = format!("use up to {MAX_NAME} small letters, digits, hyphens and underscores");
    Err(refusal(code, "name", format!("{} is no channel's name; {rule}", quote(name))))
}

fn defaults(key: &str, tx: &Tx) -> [(&'static str, Value); 9] {
    [
        ("name", key.to_lowercase().into()),
        ("private", false.into()),
        ("archived", false.into()),
        ("joined", true.into()),
        ("members", json!([])),
        ("topic", "".into()),
        ("purpose", "".into()),
        ("slack_id", slack_id('C', key)),
        ("created_at", tx.now().to_string().into()),
    ]
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let channel = patched.filled(defaults(patched.id, tx))?;
    check_name(text(&channel, "name")).map_err(|error| Problem::at("name", error.message))?;
    let renamed = patched.before.filter(|before| before["name"] != channel["name"]);
    if renamed.is_some_and(|before| tx.count(MESSAGES, "channel", text(before, "name")) > 0) {
        return Err(Problem::at("name", "cannot change while messages name the channel by it"));
    }
    check_unique(patched, &channel, &["name", "slack_id"], tx)?;
    Ok(channel)
}

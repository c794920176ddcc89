//! The people of the workspace, and the agent among them.

use std::sync::LazyLock;

use serde_json::{Value, json};
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{Patched, Problem, Request, ToolError, World};

use crate::{PEOPLE, check_unique, refusal, slack_id};

/// The author of whatever the agent posts.
pub const AGENT: &str = "assistant@example.com";

/// It is in every workspace, so it has no record that a test could remove.
pub fn agent() -> &'static Value {
    static RECORD: LazyLock<Value> = LazyLock::new(|| {
        json!({
            "id": "assistant", "handle": "assistant", "name": "Assistant", "email": AGENT, "title": "",
            "time_zone": "UTC", "deactivated": false, "bot": true, "slack_id": "U0ASSISTANT",
        })
    });
    &RECORD
}

/// `field` is `handle`, `email` or `slack_id`.
pub fn with<'a>(world: &'a World, field: &str, value: &str) -> Option<&'a Value> {
    let stored = world.find(PEOPLE, field, value).next().map(|(_, person)| &**person);
    stored.or_else(|| (text(agent(), field) == value).then(agent))
}

/// By `@handle`, handle, address, id or mention.
pub fn named<'a>(world: &'a World, name: &str) -> Option<&'a Value> {
    let name = name.trim().trim_start_matches('<').trim_end_matches('>').trim_start_matches('@');
    let lower = name.to_lowercase();
    with(world, "slack_id", name).or_else(|| with(world, "handle", &lower)).or_else(|| with(world, "email", &lower))
}

/// Someone from outside the workspace has one too.
pub fn slack_id_of(world: &World, address: &str) -> Value {
    with(world, "email", address).map_or_else(|| slack_id('U', address), |person| person["slack_id"].clone())
}

pub fn name_of<'a>(world: &'a World, address: &'a str) -> &'a str {
    with(world, "email", address).map_or(address, |person| text(person, "name"))
}

pub fn list(request: &Request<'_>, tx: &stuntbox_kit::Tx) -> Result<Value, ToolError> {
    let query = text(request.args, "query").trim().trim_start_matches('@');
    let shown = |person: &Value| {
        let mut shown = person.clone();
        shown["mention"] = format!("<@{}>", text(person, "slack_id")).into();
        if let (false, Ok(zone)) = (request.extra.is_null(), stuntbox_kit::time_zone(person)) {
            shown["offset_seconds"] = zone.to_offset(tx.now()).seconds().into();
        }
        shown
    };
    if let Some(field @ ("slack_id" | "email")) = request.extra["by"].as_str() {
        let exact = if field == "email" { query.to_lowercase() } else { text(request.args, "query").to_owned() };
        let missing = || refusal("user_not_found", "query", format!("nobody has the {field} {}", quote(query)));
        return Ok(vec![shown(with(tx, field, &exact).ok_or_else(missing)?)].into());
    }
    let query = query.to_lowercase();
    let fits = |person: &Value| {
        let all = ["name", "handle", "email", "slack_id"].map(|field| text(person, field)).join(" ").to_lowercase();
        query.split_whitespace().all(|word| all.contains(word))
    };
    let stored = tx.list_after(PEOPLE, None).map(|(position, person)| (position, &**person));
    let found = stored.chain([(u64::MAX, agent())]).filter(|(_, person)| fits(person));
    crate::list(PEOPLE, found, shown, request, tx)
}

pub fn complete(patched: &Patched<'_>, world: &World) -> Result<Value, Problem> {
    let handle = patched.record["handle"].as_str().unwrap_or(patched.id).to_lowercase();
    let mut person = patched.filled([
        ("handle", Value::Null),
        ("name", handle.as_str().into()),
        ("email", format!("{handle}@example.com").into()),
        ("title", "".into()),
        ("time_zone", "UTC".into()),
        ("deactivated", false.into()),
        ("bot", false.into()),
        ("slack_id", slack_id('U', patched.id)),
    ])?;
    person["handle"] = handle.into();
    stuntbox_kit::time_zone(&person)?;
    let unique = ["handle", "email", "slack_id"];
    if let Some(field) = unique.into_iter().find(|field| person[field] == agent()[field]) {
        return Err(Problem::at(field, format!("{} is the agent's own", quote(text(&person, field)))));
    }
    check_unique(patched, &person, &unique, world)?;
    Ok(person)
}

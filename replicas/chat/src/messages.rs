//! A message's record: its place in its channel, and how tools show it.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};
use stuntbox_kit::json::{field, items, quote, set, text};
use stuntbox_kit::{Patched, Problem, Tx, World, date, names};

use crate::people::{self, AGENT};
use crate::{CHANNELS, MESSAGES, PEOPLE, REACTIONS, channels, markup};

/// The index that has each channel's messages in order.
pub const BY_TIME: &str = "time";

/// Slack's `ts`, which is both a message's time and its id in a channel, as microseconds.
pub fn micros(ts: &str) -> Option<u64> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    if !seconds.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let fraction = fraction.get(..6).unwrap_or(fraction);
    let micros = fraction.parse::<u64>().unwrap_or(0) * 10_u64.pow(6 - fraction.len() as u32);
    seconds.parse::<u64>().ok()?.checked_mul(1_000_000)?.checked_add(micros)
}

pub fn ts(micros: u64) -> String {
    format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
}

pub fn time_key(channel: &str, micros: u64) -> String {
    format!("{channel}\0{micros:020}")
}

pub fn time_of(message: &Value) -> u64 {
    micros(text(message, "ts")).unwrap_or_default()
}

/// Only the very text of a `ts` finds its message: one that has been through a float does not.
pub fn with_ts<'a>(world: &'a World, channel: &str, ts: &str) -> Option<&'a Value> {
    let found = world.find(MESSAGES, BY_TIME, &time_key(channel, micros(ts)?)).next();
    found.map(|(_, message)| &**message).filter(|message| message["ts"] == ts)
}

/// A `ts` in the second of `date`, after those that the channel has in it.
fn free_ts(world: &World, channel: &str, date: Timestamp) -> String {
    let second = u64::try_from(date.as_second()).unwrap_or_default() * 1_000_000;
    let taken = time_key(channel, second)..time_key(channel, second + 1_000_000);
    ts(world.scan(MESSAGES, BY_TIME, taken).next_back().map_or(second + 100, |(_, last)| time_of(last) + 1))
}

/// A scheduled message is not there until its time.
pub fn is_posted(message: &Value, now: Timestamp) -> bool {
    message["post_at"].as_str().is_none_or(|time| date::parse_instant(time).is_ok_and(|time| time <= now))
}

/// Puts a message in a channel at a time.
pub fn place(message: &mut Value, channel: &str, date: Timestamp, world: &World) {
    set(message, "channel", channel);
    set(message, "date", date.to_string());
    set(message, "ts", free_ts(world, channel, date));
}

/// Threads do not nest: to answer a reply is to answer the message that it answers.
pub fn join_thread(message: &mut Value, answered: &Value) {
    message["thread"] = answered.get("thread").unwrap_or(&answered["id"]).clone();
    message["thread_ts"] = answered.get("thread_ts").unwrap_or(&answered["ts"]).clone();
}

/// Oldest first.
pub fn replies<'a>(world: &'a World, message: &Value) -> Vec<&'a Value> {
    let mut replies: Vec<&Value> = world.find(MESSAGES, "thread", text(message, "id")).map(|(_, one)| &**one).collect();
    replies.sort_by_key(|reply| time_of(reply));
    replies
}

/// Each emoji, with the addresses of those who gave it.
pub fn reactions<'a>(world: &'a World, message: &Value) -> Vec<(&'a str, Vec<&'a str>)> {
    let (mut all, mut places) = (Vec::<(&str, Vec<&str>)>::new(), HashMap::new());
    for (_, reaction) in world.find(REACTIONS, "message", text(message, "id")) {
        let (emoji, author) = (text(reaction, "emoji"), text(reaction, "author"));
        let place = *places.entry(emoji).or_insert(all.len());
        match all.get_mut(place) {
            Some((_, authors)) => authors.push(author),
            None => all.push((emoji, vec![author])),
        }
    }
    all
}

/// A message as a tool gives it. A vendor's door also needs Slack's ids, which are under `slack`.
pub fn shown(mut message: Value, tx: &Tx, for_door: bool) -> Value {
    let author = text(&message, "author");
    let person = |address| if for_door { people::slack_id_of(tx, address) } else { Value::from(address) };
    let replies: Vec<&Value> = replies(tx, &message).into_iter().filter(|reply| is_posted(reply, tx.now())).collect();
    let reaction = |(emoji, authors): (&str, Vec<_>)| json!({"emoji": emoji, "people": authors.into_iter().map(person).collect::<Value>()});
    let added = [
        ("author_name", Value::from(people::name_of(tx, author))),
        ("reply_count", replies.len().into()),
        ("reactions", reactions(tx, &message).into_iter().map(reaction).collect()),
    ];
    let ids = for_door.then(|| {
        let repliers: BTreeSet<&str> = replies.iter().map(|reply| text(reply, "author")).collect();
        let (channel, parent) =
            (channels::named(tx, text(&message, "channel")), tx.get(MESSAGES, text(&message, "thread")));
        Value::from_iter([
            ("user", person(author)),
            ("channel", channel.map(|channel| field(&channel, "slack_id").clone()).into()),
            ("reply_users", repliers.into_iter().map(person).collect()),
            ("latest_reply", replies.last().map(|reply| field(reply, "ts").clone()).into()),
            ("parent_user_id", parent.map(|parent| person(text(parent, "author"))).into()),
        ])
    });
    if let Value::Object(fields) = &mut message {
        fields.extend(added.into_iter().chain(ids.map(|ids| ("slack", ids))).map(|(name, value)| (name.into(), value)));
        fields.retain(|name, _| for_door || !["ts", "thread_ts", "as_sent"].contains(&name.as_str()));
    }
    message
}

/// For a fixture or a test's patch. A message that names no author is from the first person of the workspace.
pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let given = |field: &str| patched.patch.get(field).filter(|value| !value.is_null());
    let missing = |id| Problem::at("thread", format!("there is no message {}; put it before its replies", quote(id)));
    let thread = given("thread").and(patched.record["thread"].as_str());
    let answered = thread.map(|id| tx.get(MESSAGES, id).ok_or_else(|| missing(id))).transpose()?;
    let mut message = patched.filled([
        ("channel", answered.map_or("general".into(), |answered| answered["channel"].clone())),
        ("text", "".into()),
        ("author", first_person(tx).into()),
    ])?;
    let channel = channels::named(tx, text(&message, "channel")).ok_or_else(|| {
        let known = tx.list(CHANNELS).map(|(_, channel)| text(channel, "name"));
        Problem::at("channel", names::unknown("channel", text(&message, "channel"), known))
    })?;
    let channel = text(&channel, "name");
    let time = given("post_at").or(given("date")).or(message.get("date")).and_then(Value::as_str);
    let date = time.map_or(Ok(tx.now()), date::parse_instant).map_err(|why| Problem::at("date", why))?;
    if given("ts").is_some() {
        let own = text(&message, "ts").to_owned();
        let time = micros(&own).filter(|time| ts(*time) == own).and_then(|time| i64::try_from(time / 1_000_000).ok());
        let date = time.and_then(|second| Timestamp::from_second(second).ok());
        let date =
            date.ok_or_else(|| Problem::at("ts", "must be text with six decimals, like \"1784970000.000100\""))?;
        if with_ts(tx, channel, &own).is_some_and(|other| other["id"] != patched.id) {
            return Err(Problem::at("ts", format!("{} is already that of another message", quote(&own))));
        }
        place(&mut message, channel, date, tx);
        message["ts"] = own.into();
    } else if patched.before.is_none_or(|before| before["channel"] != channel || before["date"] != date.to_string()) {
        place(&mut message, channel, date, tx);
    }
    message["channel"] = channel.into();
    match answered {
        Some(answered) if answered["channel"] != channel || answered["id"] == patched.id => {
            return Err(Problem::at("thread", "must be another message of the same channel"));
        }
        Some(answered) => join_thread(&mut message, answered),
        None => {}
    }
    let written = text(&message, "text").to_owned();
    markup::set_text(&mut message, &written, tx);
    let is_mentioned = |person| items(&message, "mentions").contains(person);
    if given("mentions").is_some() && !items(&patched.record, "mentions").iter().all(is_mentioned) {
        return Err(Problem::at("mentions", "follows from the text; write <@ID> there, with the person's slack_id"));
    }
    Ok(message)
}

pub fn complete_reaction(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let id = text(&patched.record, "message");
    let message =
        tx.get(MESSAGES, id).ok_or_else(|| Problem::at("message", format!("there is no message {}", quote(id))))?;
    let mut reaction = patched.filled([("author", first_person(tx).into())])?;
    reaction["channel"] = message["channel"].clone();
    Ok(reaction)
}

fn first_person(world: &World) -> &str {
    world.list(PEOPLE).next().map_or(AGENT, |(_, person)| text(person, "email"))
}

//! The tools that change messages. Nothing makes a repeat harmless but the sandbox's own idempotency key.

use jiff::SignedDuration;
use serde_json::{Value, json};
use stuntbox_kit::json::{field, quote, text};
use stuntbox_kit::{Request, ToolError, Tx, date};

use crate::messages::{self, is_posted};
use crate::people::AGENT;
use crate::{MESSAGES, REACTIONS, channels, markup, refusal};

const MAX_TEXT: usize = 40_000;
const MAX_DAYS_AHEAD: i64 = 120;

/// Now, or at `post_at`.
pub fn post(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let args = request.args;
    let channel = channels::asked_for(request, text(args, "channel"), tx)?;
    channels::check_writable(&channel)?;
    let mut message = json!({"id": tx.next_id(MESSAGES), "channel": null, "text": null, "author": AGENT});
    rewrite(&mut message, request, tx)?;
    let mut date = tx.now();
    if let Some(time) = field(args, "post_at").as_str() {
        date = date::parse_instant(time).map_err(|why| ToolError::invalid("post_at", why))?;
        if date <= tx.now() {
            return Err(refusal("time_in_past", "post_at", format!("{date} is past; it is now {}", tx.now())));
        } else if tx.now().duration_until(date) > SignedDuration::from_hours(24 * MAX_DAYS_AHEAD) {
            return Err(refusal("time_too_far", "post_at", format!("{date} is over {MAX_DAYS_AHEAD} days away")));
        }
        message["post_at"] = date.to_string().into();
    }
    messages::place(&mut message, text(&channel, "name"), date, tx);
    if let Some(thread) = Some(text(args, "thread").trim()).filter(|thread| !thread.is_empty()) {
        messages::join_thread(&mut message, crate::read::thread_in(&channel, thread, tx)?);
        if request.extra["also_in_channel"] == true {
            message["also_in_channel"] = true.into();
        }
    }
    Ok(save(message, request, tx))
}

pub fn update(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut message = target(request, tx)?;
    check_own(&message, "cant_update_message")?;
    rewrite(&mut message, request, tx)?;
    message["edited_at"] = tx.now().to_string().into();
    Ok(save(message, request, tx))
}

pub fn delete(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let message = target(request, tx)?;
    check_own(&message, "cant_delete_message")?;
    let (id, shown) = (text(&message, "id"), messages::shown(message.clone(), tx, !request.extra.is_null()));
    let reactions: Vec<_> = tx.find(REACTIONS, "message", id).map(|(id, _)| id.clone()).collect();
    tx.aside(|tx| {
        for reaction in reactions {
            tx.delete(REACTIONS, &reaction);
        }
    });
    tx.delete(MESSAGES, id);
    Ok(shown)
}

pub fn react(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let message = target(request, tx)?;
    let (id, emoji) = (text(&message, "id"), text(request.args, "emoji").trim().trim_matches(':'));
    let name = emoji.split_once("::skin-tone-").map_or(emoji, |(name, _)| name);
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_+-'".contains(&byte);
    if name.is_empty() || emoji.len() > 100 || !name.bytes().all(is_allowed) {
        let message = format!("{} is no emoji's name; write it like eyes or white_check_mark", quote(emoji));
        return Err(refusal("invalid_name", "emoji", message));
    }
    if tx.find(REACTIONS, "message", id).any(|(_, other)| other["emoji"] == emoji && other["author"] == AGENT) {
        return Err(refusal("already_reacted", "emoji", format!("you have already added {emoji} to {}", quote(id))));
    }
    let own = tx.next_id(REACTIONS);
    let reaction = json!({"id": own, "message": id, "channel": message["channel"], "emoji": emoji, "author": AGENT});
    tx.put(REACTIONS, &own, reaction.clone());
    Ok(reaction)
}

/// The message that a call is about, in a channel that the agent may write to.
fn target(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let id = text(request.args, "message_id").trim();
    let message = tx.get(MESSAGES, id).filter(|message| is_posted(message, tx.now()));
    let channel = message.and_then(|message| channels::visible(tx, text(message, "channel")));
    let (message, channel) = message.zip(channel).ok_or_else(|| {
        let why = format!("there is no message {}; read_channel gives the ids", quote(id));
        refusal("message_not_found", "message_id", why)
    })?;
    channels::check_writable(&channel)?;
    Ok(Value::clone(message))
}

fn check_own(message: &Value, code: &'static str) -> Result<(), ToolError> {
    match text(message, "author") {
        AGENT => Ok(()),
        other => Err(refusal(code, "message_id", format!("{} is by {other}, not by you", quote(text(message, "id"))))),
    }
}

/// A door gives a message that is more than text, such as one with blocks, as `as_sent`.
fn rewrite(message: &mut Value, request: &Request<'_>, tx: &Tx) -> Result<(), ToolError> {
    let (written, as_sent) = (text(request.args, "text"), request.extra.get("as_sent").filter(|sent| sent.is_object()));
    if written.trim().is_empty() && as_sent.is_none() {
        return Err(refusal("no_text", "text", "text must not be blank"));
    } else if written.chars().count() > MAX_TEXT {
        return Err(refusal("msg_too_long", "text", format!("text has over {MAX_TEXT} characters")));
    }
    markup::set_text(message, written, tx);
    if let Value::Object(fields) = message {
        fields.shift_remove("as_sent");
        fields.extend(as_sent.map(|sent| ("as_sent".to_owned(), sent.clone())));
    }
    Ok(())
}

fn save(message: Value, request: &Request<'_>, tx: &mut Tx) -> Value {
    let id = text(&message, "id").to_owned();
    messages::shown(tx.put_and_keep(MESSAGES, &id, message), tx, !request.extra.is_null())
}

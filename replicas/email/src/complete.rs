//! Filling in a record that a fixture or a test wrote, so that `{from, subject, body}` is a whole mail.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{Patched, Problem, Tx, date};

use crate::mail::{self, flag, texts};
use crate::{DRAFTS, EMAILS, LABELS, attachment, compose, html, labels, owner};

type Fields = Map<String, Value>;

const UNNAMED_SENDER: &str = "sender@example.com";

pub(crate) fn complete(mut patched: Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let mut fields = match patched.record.take() {
        Value::Object(fields) => fields,
        _ => Fields::new(),
    };
    let keyed: &[&str] = if patched.collection == LABELS { &["id", "name"] } else { &["id"] };
    for field in keyed {
        let given = fields.entry(*field).or_insert_with(|| patched.id.into());
        if given != patched.id {
            return Err(Problem::at(*field, format!("{given} differs from the record's key, {}", quote(patched.id))));
        }
    }
    if patched.collection == EMAILS {
        complete_direction(&mut fields, owner::address(tx));
    }
    if [EMAILS, DRAFTS].contains(&patched.collection) {
        complete_content(&mut fields, &patched, tx)?;
        complete_thread(&mut fields, &patched, tx)?;
    }
    match patched.collection {
        EMAILS => complete_delivery(&mut fields, &patched),
        DRAFTS => drop(fields.insert("labels".into(), json!(["DRAFT"]))),
        _ => {}
    }
    Ok(Value::Object(fields))
}

fn default(fields: &mut Fields, name: &str, value: impl Into<Value>) {
    fields.entry(name).or_insert_with(|| value.into());
}

fn complete_direction(fields: &mut Fields, owner: &str) {
    let addressed = compose::addressed(fields);
    let (has_addressee, is_to_me) = (!addressed.is_empty(), addressed.contains(&owner));
    let looks_sent = fields.get("from").map_or(has_addressee && !is_to_me, |from| from == owner);
    default(fields, "direction", if looks_sent { "sent" } else { "received" });
    if fields.get("direction").is_some_and(|direction| direction == "sent") {
        return default(fields, "labels", ["SENT"]);
    }
    default(fields, "from", UNNAMED_SENDER);
    default(fields, "labels", ["INBOX", "UNREAD"]);
    if !is_to_me {
        default(fields, "to", [owner]);
    }
}

fn complete_content(fields: &mut Fields, patched: &Patched<'_>, tx: &Tx) -> Result<(), Problem> {
    let given = |name| patched.patch.get(name).is_some();
    default(fields, "from", owner::address(tx));
    // The normal form of an address has lost its display name, but the patch still has it.
    if given("from") && !given("from_name") {
        match mail::display_name(text(patched.patch, "from")) {
            None => fields.shift_remove("from_name"),
            Some(name) => fields.insert("from_name".into(), name.into()),
        };
    }
    for name in ["to", "cc", "bcc", "attachments"] {
        default(fields, name, json!([]));
    }
    default(fields, "subject", "");
    let follows_html = !fields.contains_key("body") || patched.before.is_some_and(|before| flag(before, "html_only"));
    if !text(patched.patch, "body").is_empty() && !given("html_only") {
        fields.shift_remove("html_only");
    } else if let Some(html) = fields.get("html").and_then(Value::as_str).filter(|_| follows_html) {
        fields.insert("body".into(), html::to_text(html).into());
        fields.insert("html_only".into(), true.into());
    }
    default(fields, "body", "");
    if let Some(Value::String(message_id)) = fields.get_mut("message_id") {
        *message_id = mail::bracketed(message_id);
    }
    let date = fields.get("date").and_then(Value::as_str).map_or(Ok(tx.now()), date::parse_instant);
    fields.insert("date".into(), mail::stamp(date.map_err(|why| Problem::at("date", why))?).into());
    fields.get_mut("attachments").map_or(Ok(()), attachment::complete_all)
}

fn complete_thread(fields: &mut Fields, patched: &Patched<'_>, tx: &Tx) -> Result<(), Problem> {
    let parent = fields.get("in_reply_to").and_then(Value::as_str);
    let has_moved = patched.patch.get("in_reply_to").is_some() && patched.patch.get("thread_id").is_none();
    if has_moved || !fields.contains_key("thread_id") {
        let thread_id = match parent {
            None => patched.id,
            Some(parent) => tx.get(EMAILS, parent).map(|parent| text(parent, "thread_id")).ok_or_else(|| {
                let advice = "put that mail before this one, or give both the same thread_id";
                Problem::at("in_reply_to", format!("there is no email {}; {advice}", quote(parent)))
            })?,
        };
        fields.insert("thread_id".into(), thread_id.into());
    }
    Ok(())
}

fn complete_delivery(fields: &mut Fields, patched: &Patched<'_>) {
    default(fields, "bounced", json!([]));
    let given = |name: &str| patched.patch.get(name).is_some();
    let readdressed = ["to", "cc", "bcc", "bounced"].into_iter().any(given) && !given("recipients");
    if readdressed || !fields.contains_key("recipients") {
        let bounced = fields.get("bounced").and_then(Value::as_array).into_iter().flatten();
        let bounced: HashSet<&str> = bounced.filter_map(Value::as_str).collect();
        let reached = compose::addressed(fields).into_iter().filter(|address| !bounced.contains(address)).collect();
        fields.insert("recipients".into(), reached);
    }
    // The trash is `deleted` and no label, so that a check has one place to look.
    let labelled = json!({"labels": fields.get("labels")});
    let mut seen = HashSet::new();
    let names = texts(&labelled, "labels").map(|name| labels::system(name).unwrap_or(name));
    fields.insert("labels".into(), names.filter(|name| seen.insert(*name) && *name != "TRASH").collect());
    default(fields, "deleted", false);
    if seen.contains("TRASH") || flag(patched.patch, "purged") {
        fields.insert("deleted".into(), true.into());
    }
    if fields.get("deleted").is_some_and(|deleted| deleted == false) {
        fields.shift_remove("purged");
    }
}

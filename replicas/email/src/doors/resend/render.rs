//! Tools' results and errors as Resend gives them.
//!
//! A `reply` fault can put any value in a result's place, so no field is taken for granted.

use jiff::Timestamp;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, text};

use super::attachments;
use crate::doors::mime;
use crate::mail::{self, flag};
use crate::schedule;

/// The names that this door gives its own refusals, and that go out as they are.
const OWN_NAMES: [&str; 5] =
    ["validation_error", "missing_required_field", "invalid_attachment", "invalid_idempotency_key", "missing_api_key"];

fn id(result: &Value) -> &str {
    ["email_id", "id"].into_iter().find_map(|field| result.get(field)?.as_str()).unwrap_or_default()
}

pub fn sent(result: &Value) -> Value {
    json!({"id": id(result)})
}

pub fn changed(result: &Value) -> Value {
    json!({"object": "email", "id": id(result)})
}

/// Which side of the mailbox a mail is shown for.
#[derive(Clone, Copy)]
pub enum Side {
    Sent { now: Timestamp },
    Received,
}

pub fn email(mail: &Value, side: Side) -> Value {
    let plain = (!flag(mail, "html_only")).then(|| text(mail, "body"));
    let own = match side {
        Side::Sent { .. } => ("tags", items(mail, "tags").into()),
        Side::Received => {
            ("headers", mime::headers(mail).into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect())
        }
    };
    let more = [("html", json!(mail.get("html"))), ("text", json!(plain)), own];
    [("object", json!("email"))].into_iter().chain(summary(mail, side)).chain(more).collect()
}

pub fn list(page: &Value, side: Side) -> Value {
    let rows = page.as_array().map_or(items(page, "rows"), Vec::as_slice);
    let data: Vec<Value> = rows.iter().map(|mail| summary(mail, side).collect()).collect();
    json!({"object": "list", "has_more": page.get("next").is_some(), "data": data})
}

fn last_event(mail: &Value, now: Timestamp) -> &'static str {
    match items(mail, "bounced") {
        _ if flag(mail, "canceled") => "canceled",
        _ if schedule::is_waiting(mail, now) => "scheduled",
        [] => "delivered",
        _ => "bounced",
    }
}

fn summary(mail: &Value, side: Side) -> impl Iterator<Item = (&'static str, Value)> {
    let own = match side {
        Side::Sent { now } => {
            [("last_event", last_event(mail, now).into()), ("scheduled_at", mail["scheduled_at"].clone())]
        }
        Side::Received => {
            let files =
                items(mail, "attachments").iter().enumerate().map(|(place, file)| attachments::summary(file, place));
            [("received_for", items(mail, "recipients").into()), ("attachments", files.collect())]
        }
    };
    let or_null = |field| Some(items(mail, field)).filter(|list| !list.is_empty()).into();
    [
        ("id", id(mail).into()),
        ("message_id", mail::message_id(mail).into()),
        ("to", items(mail, "to").into()),
        ("from", mime::sender(mail).into()),
        ("created_at", text(mail, "date").into()),
        ("subject", text(mail, "subject").into()),
        ("cc", or_null("cc")),
        ("bcc", or_null("bcc")),
        ("reply_to", or_null("reply_to")),
    ]
    .into_iter()
    .chain(own)
}

/// The status and the body. Node's SDK knows the status only from the body.
pub fn error(error: &ToolError) -> (u16, Value) {
    let (status, name) = match (error.status, &*error.code) {
        (status, name) if OWN_NAMES.contains(&name) => (status, name),
        (400, "invalid_argument") => (422, "validation_error"),
        (409, "idempotency_conflict") => (409, "invalid_idempotent_request"),
        (403, _) => (403, "invalid_access"),
        (404, _) => (404, "not_found"),
        (405, _) => (405, "method_not_allowed"),
        (409, _) => (409, "concurrent_idempotent_requests"),
        (429, _) => (429, "rate_limit_exceeded"),
        (status @ (408 | 500..), _) => (status, "application_error"),
        (status, _) => (status, "validation_error"),
    };
    let message = match error.path.as_deref().filter(|_| error.code == "not_found") {
        Some("attachment") => "Attachment not found",
        Some(_) => "Email not found",
        None => &error.message,
    };
    (status, json!({"statusCode": status, "name": name, "message": message}))
}

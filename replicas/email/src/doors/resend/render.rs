//! Tools' results and errors as Resend gives them.
//!
//! A `reply` fault can put any value in a result's place, so no field is taken for granted.

use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, text};

use crate::doors::mime;
use crate::mail::{self, flag};

/// The names that this door gives its own refusals, and that go out as they are.
const OWN_NAMES: [&str; 5] =
    ["validation_error", "missing_required_field", "invalid_attachment", "invalid_idempotency_key", "missing_api_key"];

fn id(result: &Value) -> &str {
    ["email_id", "id"].into_iter().find_map(|field| result.get(field)?.as_str()).unwrap_or_default()
}

pub fn sent(result: &Value) -> Value {
    json!({"id": id(result)})
}

pub fn email(mail: &Value) -> Value {
    let plain = (!flag(mail, "html_only")).then(|| text(mail, "body"));
    let more = [("html", json!(mail.get("html"))), ("text", json!(plain)), ("tags", items(mail, "tags").into())];
    [("object", json!("email"))].into_iter().chain(summary(mail)).chain(more).collect()
}

pub fn list(page: &Value) -> Value {
    let rows = page.as_array().map_or(items(page, "rows"), Vec::as_slice);
    let data: Vec<Value> = rows.iter().map(|mail| summary(mail).into_iter().collect()).collect();
    json!({"object": "list", "has_more": page.get("next").is_some(), "data": data})
}

fn summary(mail: &Value) -> [(&'static str, Value); 11] {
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
        ("last_event", if items(mail, "bounced").is_empty() { "delivered" } else { "bounced" }.into()),
        ("scheduled_at", Value::Null),
    ]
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
    let message = if error.code == "not_found" && error.path.is_some() { "Email not found" } else { &error.message };
    (status, json!({"statusCode": status, "name": name, "message": message}))
}

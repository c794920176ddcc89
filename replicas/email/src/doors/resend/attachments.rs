//! The files of a mail, as Resend lists them: each with an address to fetch it from.

use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_wire::Head;

use super::HOST;
use crate::attachment;

const ID_PREFIX: &str = "attachment_";

pub fn position(id: &str) -> Option<usize> {
    id.strip_prefix(ID_PREFIX)?.parse().ok()
}

/// The address of the list of a mail's files. It names the sandbox, since a client fetches a file with no key.
pub fn list_url(head: &Head, token: &str) -> String {
    let path = head.path().rsplit_once("/attachments").map_or("", |(mail, _)| mail);
    match head.header("host").unwrap_or(HOST) {
        host if host.split(':').next() == Some(HOST) => format!("https://{HOST}{path}/attachments"),
        host => format!("{}://{host}/s/{token}{path}/attachments", head.header("x-forwarded-proto").unwrap_or("http")),
    }
}

/// As a received mail has it.
pub fn summary(file: &Value, position: usize) -> Value {
    json!({
        "id": format!("{ID_PREFIX}{position}"), "filename": text(file, "filename"), "size": file["size"].as_u64().unwrap_or(0),
        "content_type": text(file, "content_type"), "content_id": file["content_id"],
        "content_disposition": if file["content_id"].is_string() { "inline" } else { "attachment" },
    })
}

pub fn one(file: &Value, position: usize, list_url: &str) -> Value {
    let mut shown = summary(file, position);
    shown["download_url"] = format!("{list_url}/{ID_PREFIX}{position}/download").into();
    // The address lasts as long as the sandbox, and a client holds this against its own clock.
    shown["expires_at"] =
        format!("{:.0}", Timestamp::now().saturating_add(SignedDuration::from_hours(1)).unwrap_or(Timestamp::MAX))
            .into();
    shown
}

pub fn list(mail: &Value, list_url: &str) -> Value {
    let files = items(mail, "attachments").iter().enumerate().map(|(position, file)| one(file, position, list_url));
    json!({"object": "list", "has_more": false, "data": files.collect::<Value>()})
}

/// Its type is not the file's own, so that no browser runs what a mail carried.
pub fn download(file: &Value) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/octet-stream")),
        (header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment")),
    ];
    (headers, attachment::bytes(file).into_owned()).into_response()
}

//! The Gmail door: API v1, over the email replica.

/// `#[apply(params)]` is `arguments` with Gmail's spelling of names.
macro_rules! params {
    ($($item:tt)*) => {
        stuntbox_kit::arguments! {
            #[serde(rename_all = "camelCase")]
            $($item)*
        }
    };
}

/// `#[apply(resource)]` is for a reply. Gmail leaves an empty list out.
macro_rules! resource {
    ($($item:tt)*) => {
        #[serde_with::apply(
            Option => #[serde(skip_serializing_if = "Option::is_none")],
            Vec => #[serde(skip_serializing_if = "Vec::is_empty")],
        )]
        #[derive(Default, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        $($item)*
    };
}

mod filing;
pub mod hosted;
mod ids;
mod labels;
mod reading;
mod render;
mod sending;
mod settings;
mod shows;

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use stuntbox_google::{Google, GoogleDoor, GoogleError};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::apply;
use stuntbox_wire::api::{Api, Exchange, Row};
use stuntbox_wire::{Answer, Door};

use crate::compose::{CREATE_DRAFT, DELETE_DRAFT, SEND, SEND_DRAFT, UPDATE_DRAFT};
use crate::doors::GMAIL;
use crate::filing::{DELETE, MODIFY};
use crate::filters::{CREATE_FILTER, DELETE_FILTER, LIST_FILTERS};
use crate::history::LIST_HISTORY;
use crate::labels::{CREATE_LABEL, DELETE_LABEL, LIST_LABELS, UPDATE_LABEL};
use crate::owner::{self, LIST_SENDERS};
use crate::read::{GET_PROFILE, READ};
use crate::search::SEARCH;

type Gmail<'a> = Exchange<'a, Google>;

const ROOT: &str = "/gmail/v1/";

/// A row whose route is under a user's mailbox.
macro_rules! row {
    ($start:literal $path:literal, $operation:expr, $function:expr) => {
        Row::new(concat!($start, "gmail/v1/users/{userId}/", $path), $operation.name, $function)
    };
}

pub static API: LazyLock<Api<Google>> = LazyLock::new(|| {
    let rows = [
        row!("POST /" "messages/send", SEND, sending::send).ignoring(sending::ECHOED),
        row!("POST /upload/" "messages/send", SEND, sending::send),
        row!("POST /" "drafts", CREATE_DRAFT, sending::create_draft).ignoring(sending::ECHOED_IN_DRAFT),
        row!("POST /upload/" "drafts", CREATE_DRAFT, sending::create_draft),
        row!("PUT /" "drafts/{id}", UPDATE_DRAFT, sending::update_draft).ignoring(sending::ECHOED_IN_DRAFT),
        row!("PUT /upload/" "drafts/{id}", UPDATE_DRAFT, sending::update_draft),
        row!("POST /" "drafts/send", SEND_DRAFT, sending::send_draft).ignoring(sending::ECHOED_IN_DRAFT),
        row!("POST /upload/" "drafts/send", SEND_DRAFT, sending::send_draft),
        row!("DELETE /" "drafts/{id}", DELETE_DRAFT, sending::delete_draft),
        row!("GET /" "messages", SEARCH, reading::list_messages),
        row!("GET /" "threads", SEARCH, reading::list_threads),
        row!("GET /" "drafts", SEARCH, reading::list_drafts),
        row!("GET /" "messages/{id}", READ, reading::get_message),
        row!("GET /" "threads/{id}", READ, reading::get_thread),
        row!("GET /" "drafts/{id}", READ, reading::get_draft),
        row!("GET /" "messages/{messageId}/attachments/{id}", READ, reading::get_attachment),
        row!("POST /" "messages/{id}/modify", MODIFY, filing::modify::<false>),
        row!("POST /" "threads/{id}/modify", MODIFY, filing::modify::<true>),
        row!("POST /" "messages/{id}/trash", DELETE, filing::trash::<false>),
        row!("POST /" "threads/{id}/trash", DELETE, filing::trash::<true>),
        row!("POST /" "messages/{id}/untrash", MODIFY, filing::untrash::<false>),
        row!("POST /" "threads/{id}/untrash", MODIFY, filing::untrash::<true>),
        row!("DELETE /" "messages/{id}", DELETE, filing::delete::<false>),
        row!("DELETE /" "threads/{id}", DELETE, filing::delete::<true>),
        row!("POST /" "messages/batchModify", MODIFY, filing::batch_modify),
        row!("POST /" "messages/batchDelete", DELETE, filing::batch_delete),
        row!("GET /" "labels", LIST_LABELS, labels::list),
        row!("GET /" "labels/{id}", LIST_LABELS, labels::get),
        row!("POST /" "labels", CREATE_LABEL, labels::create).ignoring(labels::ECHOED),
        row!("PATCH /" "labels/{id}", UPDATE_LABEL, labels::update::<false>).ignoring(labels::ECHOED),
        row!("PUT /" "labels/{id}", UPDATE_LABEL, labels::update::<true>).ignoring(labels::ECHOED),
        row!("DELETE /" "labels/{id}", DELETE_LABEL, labels::delete),
        row!("GET /" "profile", GET_PROFILE, settings::get_profile),
        row!("GET /" "history", LIST_HISTORY, settings::list_history),
        row!("POST /" "settings/filters", CREATE_FILTER, settings::create_filter).ignoring(&["body.id"]),
        row!("GET /" "settings/filters", LIST_FILTERS, settings::list_filters),
        row!("GET /" "settings/filters/{id}", LIST_FILTERS, settings::get_filter),
        row!("DELETE /" "settings/filters/{id}", DELETE_FILTER, settings::delete_filter),
        row!("GET /" "settings/sendAs", LIST_SENDERS, settings::list_senders),
        row!("GET /" "settings/sendAs/{id}", LIST_SENDERS, settings::get_sender),
    ];
    Api::new("Gmail", include_str!("../../../spec/gmail.json"), rows)
});

pub fn door() -> Door {
    let handler = GoogleDoor {
        api: &API,
        root: ROOT,
        error,
        takes_files: true,
        gives_files: false,
        refuses_unknown_fields: true,
        largest_batch: 100,
    };
    Door::new(GMAIL, handler)
        .with_table(&API)
        .hosts(["gmail.googleapis.com", stuntbox_google::HOST])
        .paths(["", "/upload", "/resumable/upload"].map(|start| format!("{start}{ROOT}{{*rest}}")))
        .paths(["/batch", "/batch/gmail/v1"])
        .keys(stuntbox_google::KEYS)
}

/// The parameters of a method that has no others.
#[apply(params)]
pub struct Mailbox {
    user_id: String,
}

#[apply(params)]
pub struct Item {
    user_id: String,
    id: String,
}

#[apply(params)]
pub struct New<B> {
    user_id: String,
    body: B,
}

#[apply(params)]
pub struct Changed<B> {
    user_id: String,
    id: String,
    body: B,
}

/// Every method starts with this. It refuses the call for any mailbox but the owner's.
async fn check_user(door: &mut Gmail<'_>, user: &str) {
    if user == "me" {
        return;
    }
    let owner = door.look(|tx| owner::address(tx).to_owned()).await;
    if !user.eq_ignore_ascii_case(&owner) {
        let message = format!("Delegation denied for {owner}; userId must be \"me\", not {}", quote(user));
        door.refuse(ToolError::new(403, "forbidden", message));
    }
}

fn no_content<T>(_: T) -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// It has Gmail's own words where clients look for them, and then the cause.
fn error(error: ToolError) -> Response {
    let path = error.path.as_deref().unwrap_or_default();
    let cause = error.message.strip_prefix(path).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&error.message);
    let message = match (&*error.code, path.split_once('[')) {
        ("not_found", _) if !path.is_empty() => "Requested entity was not found.".to_owned(),
        (_, Some(("to", _))) => format!("Invalid To header: {cause}"),
        (_, Some(("cc", _))) => format!("Invalid Cc header: {cause}"),
        (_, Some(("bcc", _))) => format!("Invalid Bcc header: {cause}"),
        _ if path == "to" && cause.starts_with("the mail has no") => "Recipient address required".to_owned(),
        _ => error.message.clone(),
    };
    let mut error = GoogleError::new(error);
    error.message = message;
    error.into_response()
}

//! The Google Drive door: API v3.

mod permissions;
mod reads;
mod render;
pub mod writes;

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use stuntbox_engine::door::Via;
use stuntbox_google::{Google, GoogleDoor, GoogleError};
use stuntbox_kit::ToolError;
use stuntbox_wire::api::{Api, Exchange, Row};
use stuntbox_wire::{Answer, Door};

pub use self::reads::{content_reply, exported, page_options};
use crate::read::{GET, SEARCH};
use crate::shares::{SHARE, UNSHARE};
use crate::write::{CREATE, DELETE, UPDATE};

pub const GOOGLE_DRIVE: Via = Via::named("google_drive");

type Request<'a> = Exchange<'a, Google>;

/// There is no shared drive, no revision and no label.
const PASSED_OVER: &[&str] = &[
    "supportsAllDrives",
    "supportsTeamDrives",
    "includeItemsFromAllDrives",
    "includeTeamDriveItems",
    "corpora",
    "corpus",
    "spaces",
    "includePermissionsForView",
    "includeLabels",
    "acknowledgeAbuse",
    "enforceSingleParent",
    "enforceExpansiveAccess",
    "ignoreDefaultVisibility",
    "keepRevisionForever",
    "useContentAsIndexableText",
    "useDomainAdminAccess",
    "moveToNewOwnersRoot",
    "body.kind",
    "body.allowFileDiscovery",
];

pub static API: LazyLock<Api<Google>> = LazyLock::new(|| {
    let rows = [
        Row::new("GET /drive/v3/about", "", reads::about),
        Row::new("GET /drive/v3/drives", "", reads::drives),
        Row::new("GET /drive/v3/files", SEARCH.name, reads::list),
        Row::new("GET /drive/v3/files/{fileId}", GET.name, reads::get),
        Row::new("GET /drive/v3/files/{fileId}/export", GET.name, reads::export),
        Row::new("GET /drive/v3/files/{fileId}/comments", GET.name, reads::comments),
        Row::new("POST /drive/v3/files", CREATE.name, writes::create),
        Row::new("POST /upload/drive/v3/files", CREATE.name, writes::create),
        Row::new("POST /resumable/upload/drive/v3/files", CREATE.name, writes::create),
        Row::new("POST /drive/v3/files/{fileId}/copy", CREATE.name, writes::copy),
        Row::new("PATCH /drive/v3/files/{fileId}", UPDATE.name, writes::update),
        Row::new("PATCH /upload/drive/v3/files/{fileId}", UPDATE.name, writes::update),
        Row::new("PATCH /resumable/upload/drive/v3/files/{fileId}", UPDATE.name, writes::update),
        Row::new("DELETE /drive/v3/files/{fileId}", DELETE.name, writes::delete),
        Row::new("GET /drive/v3/files/{fileId}/permissions", GET.name, permissions::list),
        Row::new("GET /drive/v3/files/{fileId}/permissions/{permissionId}", GET.name, permissions::get),
        Row::new("POST /drive/v3/files/{fileId}/permissions", SHARE.name, permissions::create),
        Row::new("PATCH /drive/v3/files/{fileId}/permissions/{permissionId}", SHARE.name, permissions::update),
        Row::new("DELETE /drive/v3/files/{fileId}/permissions/{permissionId}", UNSHARE.name, permissions::delete),
    ];
    Api::new("Google Drive", include_str!("../../../spec/google_drive.json"), rows.map(|row| row.ignoring(PASSED_OVER)))
});

pub fn door() -> Door {
    let (root, largest_batch) = ("/drive/v3/", 100);
    let handler = GoogleDoor {
        api: &API,
        root,
        error,
        takes_files: true,
        gives_files: true,
        refuses_unknown_fields: false,
        largest_batch,
    };
    Door::new(GOOGLE_DRIVE, handler)
        .with_table(&API)
        .hosts([stuntbox_google::HOST])
        .paths([
            "/drive/v3/{*rest}",
            "/upload/drive/v3/{*rest}",
            "/resumable/upload/drive/v3/{*rest}",
            "/batch/drive/v3",
        ])
        .keys(stuntbox_google::KEYS)
}

/// The replica's own codes with a capital in them are Drive's reasons.
fn error(error: ToolError) -> Response {
    let mut reply = GoogleError::new(error);
    match &*reply.error.code {
        code if reply.error.is_code_chosen || code.contains(char::is_uppercase) => reply.reason = code.to_owned(),
        "invalid_argument" => reply.reason = "invalid".to_owned(),
        _ => {}
    }
    if reply.reason.ends_with("LimitExceeded") {
        reply.domain = "usageLimits";
    }
    reply.into_response()
}

fn no_content() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

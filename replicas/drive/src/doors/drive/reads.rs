//! Listing, reading, downloading and exporting files.

use axum::http::{HeaderValue, header};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::json;
use stuntbox_google::invalid_value;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{NoArguments, apply, arguments};
use stuntbox_kit::{Pager, ToolError, Window};
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;

use super::Request;
use super::render::{Wanted, user};
use crate::doors::by_id;
use crate::files::{ME, ROOT, Type};
use crate::read::{Content, GET, Getting, Key, LARGEST_PAGE, Listing, Order, SEARCH, Search, Shown, USUAL_PAGE};
use crate::write::Which;

pub async fn about(door: Request<'_>, _: NoArguments) -> Answer {
    let missing = || ToolError::new(400, "required", "The 'fields' parameter is required for this method.");
    door.vendor.fields.as_ref().ok_or_else(missing)?;
    reply(&json!({"kind": "drive#about", "user": user(ME)}))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Drives {
    page_size: Option<usize>,
}

pub async fn drives(_: Request<'_>, _: Drives) -> Answer {
    reply(&json!({"kind": "drive#driveList", "drives": []}))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct List {
    q: Option<String>,
    order_by: Option<String>,
    #[schemars(range(min = 1, max = LARGEST_PAGE))]
    page_size: Option<usize>,
    page_token: Option<String>,
}

fn key(text: &str) -> Result<Key, ToolError> {
    let (name, direction) = text.trim().split_once(' ').unwrap_or((text.trim(), "asc"));
    let by = match name {
        "modifiedTime" | "modifiedByMeTime" | "recency" => Order::Modified,
        "createdTime" => Order::Created,
        "name" | "name_natural" => Order::Name,
        "folder" => Order::Folder,
        "starred" => Order::Starred,
        "quotaBytesUsed" | "sharedWithMeTime" | "viewedByMeTime" => {
            return Err(ToolError::unsupported(format!("the order {name} is not in this replica")));
        }
        _ => return Err(invalid_value("orderBy", text)),
    };
    ["asc", "desc"]
        .contains(&direction)
        .then_some(Key { by, falling: direction == "desc" })
        .ok_or_else(|| invalid_value("orderBy", text))
}

/// A page's token is the tool's own cursor.
pub fn page_options(q: String, size: usize, token: Option<String>) -> Result<Listing, ToolError> {
    let from = token
        .filter(|token| !token.is_empty())
        .map(|token| Pager::place_in(SEARCH.name, &token).ok_or_else(|| invalid_value("pageToken", &token)));
    Ok(Listing {
        q: Some(q),
        window: Some(Window { from: from.transpose()?, ..Window::first(size) }),
        ..Listing::default()
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FileList<'a, File> {
    kind: &'a str,
    incomplete_search: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page_token: Option<&'a str>,
    files: Vec<File>,
}

/// With no `q` it has the trash too.
pub async fn list(mut door: Request<'_>, List { q, order_by, page_size, page_token }: List) -> Answer {
    let order = door.or_refuse(order_by.iter().flat_map(|keys| keys.split(',')).map(key).collect());
    let (wanted, options) =
        (Wanted::of(&mut door, true), page_options(q.unwrap_or_default(), page_size.unwrap_or(USUAL_PAGE), page_token));
    let options = Listing { order, unseen: wanted.unseen("files."), ..door.or_refuse(options) };
    let page = door.call(&SEARCH, &Search::default(), options).await?;
    let files = page.files.iter().map(|file| wanted.show(file)).collect();
    reply(&FileList {
        kind: "drive#fileList",
        incomplete_search: false,
        next_page_token: page.next_page.as_deref(),
        files,
    })
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct One {
    pub file_id: String,
}

pub async fn read(
    door: &mut Request<'_>,
    id: String,
    content: Content,
    unseen: Vec<String>,
) -> Result<Shown, ToolError> {
    let file = by_id(door, id).await;
    door.call(&GET, &Which { file }, Getting { content, unseen }).await
}

/// All that is in a result, apart from the content.
pub fn content_reply() -> Vec<String> {
    ["name", "description", "shares", "owner", "sheets"].map(str::to_owned).into()
}

fn bytes(file: Shown, mime_type: &str) -> Answer {
    let content = file.base64.map_or_else(
        || file.content.unwrap_or_default().into_bytes(),
        |encoded| BASE64_STANDARD.decode(encoded).unwrap_or_default(),
    );
    let kind = HeaderValue::try_from(mime_type).unwrap_or(HeaderValue::from_static("application/octet-stream"));
    // An agent may have written the file, so a browser must never show it as a page of this origin.
    let guards = [(header::CONTENT_DISPOSITION, "attachment"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((guards, [(header::CONTENT_TYPE, kind)], content).into_response())
}

pub async fn get(mut door: Request<'_>, One { file_id }: One) -> Answer {
    if door.vendor.alt.as_deref() == Some("media") {
        let file = read(&mut door, file_id, Content::Download, content_reply()).await?;
        return bytes(file.clone(), &file.mime_type);
    }
    let wanted = Wanted::of(&mut door, false);
    if file_id == ROOT {
        let (id, name, mime_type, owner) = (file_id, "My Drive".to_owned(), Type::Folder.mime_type(""), ME.to_owned());
        return reply(&wanted.show(&Shown { id, name, r#type: Type::Folder, mime_type, owner, ..Shown::default() }));
    }
    reply(&wanted.show(&read(&mut door, file_id, Content::None, wanted.unseen("")).await?))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Comments {
    file_id: String,
    include_deleted: Option<bool>,
    page_size: Option<usize>,
    page_token: Option<String>,
}

/// No file has any, and gspread asks for them whenever it copies one.
pub async fn comments(mut door: Request<'_>, Comments { file_id, .. }: Comments) -> Answer {
    read(&mut door, file_id, Content::None, content_reply()).await?;
    reply(&json!({"kind": "drive#commentList", "comments": []}))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    file_id: String,
    mime_type: String,
}

/// Whether a file of this type can be had as that one.
pub fn exported(own: Type, mime_type: &str) -> Result<(), ToolError> {
    const OF_BOTH: [&str; 6] = [
        "application/pdf",
        "application/zip",
        "application/vnd.",
        "application/x-vnd.",
        "text/html",
        "text/tab-separated-values",
    ];
    match (own, mime_type) {
        (Type::Document, "text/plain" | "text/markdown" | "text/x-markdown")
        | (Type::Spreadsheet, "text/csv")
        | (Type::File | Type::Folder, _) => Ok(()),
        _ if OF_BOTH
            .iter()
            .chain(&["application/rtf", "application/epub"])
            .any(|start| mime_type.starts_with(start)) =>
        {
            Err(ToolError::unsupported(format!("an export as {} is not in this replica", quote(mime_type))))
        }
        _ => Err(ToolError::new(400, "badRequest", "The requested conversion is not supported.")),
    }
}

pub async fn export(mut door: Request<'_>, Export { file_id, mime_type }: Export) -> Answer {
    let own = door.look(|tx| crate::files::FILES.get(tx, &file_id).map(|file| file.r#type)).await;
    door.or_refuse(exported(own.unwrap_or_default(), &mime_type));
    bytes(read(&mut door, file_id, Content::Export, content_reply()).await?, &mime_type)
}

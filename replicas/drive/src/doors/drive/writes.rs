//! Creating, uploading, copying, changing and deleting files.

use std::borrow::Cow;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use stuntbox_google::{invalid_value, multipart};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{NoOptions, apply, arguments};
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;
use stuntbox_wire::html::paging::Query;

use super::reads::One;
use super::render::Wanted;
use super::{Request, no_content};
use crate::doors::by_id;
use crate::files::{FILES, NATIVE, ROOT, Type};
use crate::write::{CREATE, DELETE, Edit, Extras, New, UPDATE, Which};

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: Option<String>,
    pub mime_type: Option<String>,
    pub parents: Option<Vec<String>>,
    pub description: Option<String>,
    pub starred: Option<bool>,
    pub trashed: Option<bool>,
}

/// A file's bytes, with the type that they came as.
pub struct Media<'a> {
    pub mime_type: String,
    pub bytes: Cow<'a, [u8]>,
}

impl Media<'_> {
    /// Its text, or else its base64. What is to become a document or a spreadsheet must be text.
    fn content(self, becomes: Type) -> Result<(Option<String>, Option<String>), ToolError> {
        match (becomes, self.mime_type.split(';').next().unwrap_or_default()) {
            (Type::File, _) => Ok(str::from_utf8(&self.bytes).map_or_else(
                |_| (None, Some(BASE64_STANDARD.encode(&self.bytes))),
                |text| (Some(text.to_owned()), None),
            )),
            (Type::Document, "text/plain" | "text/markdown") | (Type::Spreadsheet, "text/csv" | "text/plain") => {
                Ok((Some(encoding_rs::UTF_8.decode(&self.bytes).0.into_owned()), None))
            }
            (_, own) => Err(ToolError::unsupported(format!(
                "converting a file of the type {} is not in this replica",
                quote(own)
            ))),
        }
    }
}

/// A resumable upload that has begun. It lives in its own URL, so that to begin one changes nothing.
#[derive(Serialize, Deserialize)]
struct Session {
    metadata: Metadata,
    mime_type: String,
    /// Two uploads of one file differ by it.
    nonce: String,
}

enum Upload<'a> {
    Whole(Metadata, Option<Media<'a>>),
    /// The client has yet to send the content.
    Pending(Answer),
}

/// `metadata` is that of a request with no file.
async fn upload<'a>(door: &mut Request<'a>, metadata: Metadata) -> Result<Upload<'a>, ToolError> {
    let (body, header) = (door.body, |name| door.head.header(name).unwrap_or_default().to_owned());
    let (metadata, mime_type, bytes) = match (door.vendor.upload_type.as_deref(), &door.vendor.upload_id) {
        _ if door.head.path().starts_with("/drive/") => return Ok(Upload::Whole(metadata, None)),
        (_, Some(id)) => {
            let session = BASE64_URL_SAFE_NO_PAD.decode(id).ok().and_then(|json| serde_json::from_slice(&json).ok());
            let Session { metadata, mime_type, nonce } =
                session.ok_or_else(|| ToolError::not_found("upload_id", "there is no such upload"))?;
            match header("content-range").strip_prefix("bytes ").and_then(|range| range.split_once('/')) {
                Some(("*", total)) if total != "0" => {
                    return Ok(Upload::Pending(Ok(StatusCode::PERMANENT_REDIRECT.into_response())));
                }
                Some((_, total)) if total.parse() != Ok(body.len()) => {
                    return Err(ToolError::unsupported("an upload in several chunks is not in this replica"));
                }
                // To send the content of one upload again makes no second file.
                _ => door.request.idempotency_key = Some(nonce),
            }
            (
                metadata,
                if mime_type.is_empty() {
                    door.head.header("content-type").unwrap_or_default().to_owned()
                } else {
                    mime_type
                },
                body.into(),
            )
        }
        (None | Some("media"), _) => (metadata, header("content-type"), body.into()),
        (Some("multipart"), _) => multipart(&header("content-type"), body).await?,
        (Some("resumable"), _) => return Ok(Upload::Pending(begin(door))),
        (Some(other), _) => return Err(invalid_value("uploadType", other)),
    };
    Ok(Upload::Whole(metadata, Some(Media { mime_type, bytes })))
}

fn begin(door: &Request<'_>) -> Answer {
    let metadata = serde_json::from_slice(if door.body.is_empty() { b"{}" } else { door.body });
    let metadata = metadata
        .map_err(|why| ToolError::invalid("", format!("Invalid JSON payload received: {}", quote(&why.to_string()))))?;
    let (mime_type, nonce) =
        (door.head.header("x-upload-content-type").unwrap_or_default().to_owned(), uuid::Uuid::new_v4().to_string());
    let id =
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&Session { metadata, mime_type, nonce }).unwrap_or_default());
    let url = Query::of(door.head.uri()).with("upload_id", id).link(&(door.head.origin() + door.head.path()));
    Ok([(
        header::LOCATION,
        HeaderValue::try_from(url).map_err(|_| ToolError::invalid("", "the request's URL is not ASCII"))?,
    )]
    .into_response())
}

/// The call that makes this file. What cannot be done refuses it.
pub async fn new_file<V>(
    door: &mut stuntbox_wire::api::Exchange<'_, V>,
    metadata: Metadata,
    media: Option<Media<'_>>,
) -> (New, Extras) {
    let Metadata { name, mime_type, parents, description, starred, trashed } = metadata;
    let (kind, mut parents) = (mime_type.as_deref().map(Type::of), parents.unwrap_or_default().into_iter());
    let folder =
        if let Some(id) = parents.next() { Some(by_id(door, id).await.0).filter(|id| id != ROOT) } else { None };
    if parents.next().is_some() {
        door.refuse(ToolError::new(403, "cannotAddParent", "Increasing the number of parents is not allowed"));
    } else if trashed == Some(true)
        || kind == Some(Type::File) && mime_type.as_ref().is_some_and(|own| own.starts_with(NATIVE))
    {
        door.refuse(ToolError::unsupported(
            "a new file that is trashed, or of another of Google's own types, is not in this replica",
        ));
    }
    let mime_type =
        mime_type.or(media.as_ref().map(|media| media.mime_type.split(';').next().unwrap_or_default().to_owned()));
    let (content, base64) =
        door.or_refuse(media.map_or(Ok((None, None)), |media| media.content(kind.unwrap_or_default())));
    let (name, kind) = (
        name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "Untitled".to_owned()).into(),
        kind.filter(|kind| *kind != Type::File),
    );
    let mime_type = mime_type.filter(|own| !own.is_empty() && kind.is_none());
    (
        New { name, content, folder, r#type: kind, description, copy_of: None },
        Extras { mime_type, base64, starred, ..Extras::default() },
    )
}

#[apply(arguments)]
pub struct Create {
    body: Metadata,
}

pub async fn create(mut door: Request<'_>, Create { body }: Create) -> Answer {
    let wanted = Wanted::of(&mut door, false);
    let (args, options) = match upload(&mut door, body).await? {
        Upload::Whole(metadata, media) => new_file(&mut door, metadata, media).await,
        Upload::Pending(answer) => return answer,
    };
    reply(&wanted.show(&door.call(&CREATE, &args, Extras { unseen: wanted.unseen(""), ..options }).await?))
}

/// The call that copies a file.
pub async fn copied<V>(
    door: &mut stuntbox_wire::api::Exchange<'_, V>,
    id: String,
    mut metadata: Metadata,
) -> (New, Extras) {
    let own = door
        .look(|tx| FILES.get(tx, &id).map(|file| (format!("Copy of {}", file.name), file.mime_type.clone())))
        .await
        .unzip();
    if metadata.mime_type.take().zip(own.1).is_some_and(|(wanted, own)| wanted != own) {
        door.refuse(ToolError::unsupported("converting a file as it is copied is not in this replica"));
    }
    let is_to_the_top = metadata.parents.as_deref().is_some_and(|parents| parents == [ROOT]);
    let (args, options) =
        new_file(door, Metadata { name: metadata.name.filter(|name| !name.is_empty()).or(own.0), ..metadata }, None)
            .await;
    (
        New {
            copy_of: Some(by_id(door, id).await.0),
            folder: args.folder.or(is_to_the_top.then(|| ROOT.to_owned())),
            ..args
        },
        options,
    )
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Copy {
    file_id: String,
    body: Metadata,
}

pub async fn copy(mut door: Request<'_>, Copy { file_id, body }: Copy) -> Answer {
    let (wanted, (args, options)) = (Wanted::of(&mut door, false), copied(&mut door, file_id, body).await);
    reply(&wanted.show(&door.call(&CREATE, &args, Extras { unseen: wanted.unseen(""), ..options }).await?))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    file_id: String,
    add_parents: Option<String>,
    remove_parents: Option<String>,
    body: Metadata,
}

pub async fn update(mut door: Request<'_>, Update { file_id, add_parents, remove_parents, body }: Update) -> Answer {
    let wanted = Wanted::of(&mut door, false);
    let (Metadata { name, parents, description, starred, trashed, .. }, media) = match upload(&mut door, body).await? {
        Upload::Whole(metadata, media) => (metadata, media),
        Upload::Pending(answer) => return answer,
    };
    let (kind, own_folder) = door
        .look(|tx| FILES.get(tx, &file_id).map(|file| (file.r#type, file.folder.clone())))
        .await
        .unwrap_or_default();
    if parents.is_some() {
        let advice = "The parents field is not directly writable in update requests. Use the addParents and removeParents parameters instead.";
        door.refuse(ToolError::new(403, "fieldNotWritable", advice));
    } else if media.is_some() && kind == Type::Spreadsheet {
        door.refuse(ToolError::unsupported("replacing a spreadsheet by an upload is not in this replica"));
    }
    let (content, base64) = door.or_refuse(media.map_or(Ok((None, None)), |media| media.content(kind)));
    let leaves = remove_parents.is_some_and(|ids| own_folder.is_some_and(|own| ids.split(',').any(|id| id == own)));
    // A move that was refused for its form was still tried.
    let folder = match add_parents.or(parents.and_then(|ids| ids.into_iter().next())) {
        Some(id) => Some(by_id(&mut door, id).await.0),
        None => leaves.then(|| ROOT.to_owned()),
    };
    let args = Edit {
        file: by_id(&mut door, file_id).await,
        name: name.map(Into::into),
        content,
        folder,
        description,
        trashed,
    };
    reply(&wanted.show(
        &door.call(&UPDATE, &args, Extras { base64, starred, unseen: wanted.unseen(""), ..Extras::default() }).await?,
    ))
}

pub async fn delete(mut door: Request<'_>, One { file_id }: One) -> Answer {
    let file = by_id(&mut door, file_id).await;
    door.call(&DELETE, &Which { file }, NoOptions {}).await.and(no_content())
}

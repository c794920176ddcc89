//! Google's hosted MCP server for Drive. Its tools' names and arguments are Google's, and the descriptions are ours.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_wire::api::{Exchange, Row, Vendor, reply};
use stuntbox_wire::{Answer, Hosted, HostedTools};

use super::drive::writes::{Media, Metadata, copied, new_file};
use super::drive::{content_reply, exported, page_options};
use super::{by_id, link, time};
use crate::files::{FILES, ROOT, Type};
use crate::query::Query;
use crate::read::{Content, GET, Getting, LARGEST_PAGE, Listing, SEARCH, Search, Shown};
use crate::shares;
use crate::write::{CREATE, Extras, New, Which};

pub const SERVER: Hosted =
    Hosted { via: Via::named("drive_mcp"), host: "drivemcp.googleapis.com", path: "/mcp/v1", tools: &TOOLS };

const USUAL_PAGE: usize = 10;

static TOOLS: LazyLock<HostedTools<DriveMcp>> = LazyLock::new(|| {
    let rows = vec![
        Row::new("search_files", SEARCH.name, search).described(
            "Find files by a query like `title contains 'log' and parentId = 'ID'`. It can also test fullText, mimeType, \
             modifiedTime, createdTime, owner and sharedWithMe.",
        ),
        Row::new("list_recent_files", SEARCH.name, recent).ignoring(&["orderBy"]).described("List files, the last changed first."),
        Row::new("get_file_metadata", GET.name, metadata).described("Read what is known of a file, with its first words."),
        Row::new("get_file_permissions", GET.name, permissions).described("List who can open a file."),
        Row::new("read_file_content", GET.name, read).ignoring(&["includeComments"]).described("Read a file, a document or a spreadsheet as text."),
        Row::new("download_file_content", GET.name, download).described("Get a file's content in base64."),
        Row::new("create_file", CREATE.name, create).described("Create a file or a folder. Text becomes a document and CSV a spreadsheet, unless that is turned off."),
        Row::new("copy_file", CREATE.name, copy).described("Copy a file."),
    ];
    HostedTools { rows, lacking_reads: &[], lacking_writes: &["update_file", "trash_file", "share_file"] }
});

#[derive(Default)]
struct DriveMcp;

impl Vendor for DriveMcp {}

type Request<'a> = Exchange<'a, DriveMcp>;

/// The fields of a result that [`show`] leaves out.
fn not_in_metadata() -> Vec<String> {
    ["shares", "sheets"].map(str::to_owned).into()
}

fn show(file: &Shown) -> Value {
    let mut own = json!({
        "id": file.id, "title": file.name, "mimeType": file.mime_type, "parentId": file.folder.as_deref().unwrap_or(ROOT),
        "description": file.description, "contentSnippet": file.content, "fileSize": file.size.to_string(), "owner": file.owner,
        "viewUrl": link(file), "createdTime": time(&file.created_at), "modifiedTime": time(&file.modified_at),
        "canAddChildren": file.r#type == Type::Folder && !file.read_only,
    });
    own.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null() && value != ""));
    own
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// By default 10.
    #[schemars(range(min = 1, max = LARGEST_PAGE))]
    page_size: Option<usize>,
    page_token: Option<String>,
    exclude_content_snippets: Option<bool>,
}

#[apply(arguments)]
struct Searching {
    query: String,
    #[serde(flatten)]
    page: Page,
}

async fn search(mut door: Request<'_>, Searching { query, page }: Searching) -> Answer {
    let own = Some(Query::from_hosted(&query)).filter(|q| !q.is_empty()).map(|q| format!(" and ({q})"));
    let options = page_options(
        format!("trashed = false{}", own.unwrap_or_default()),
        page.page_size.unwrap_or(USUAL_PAGE),
        page.page_token,
    );
    let (snippets, unseen) = (page.exclude_content_snippets != Some(true), vec!["files.shares".to_owned()]);
    let options = Listing { snippets, unseen, ..door.or_refuse(options) };
    let found = door.call(&SEARCH, &Search::default(), options).await?;
    let mut whole = json!({"files": Vec::from_iter(found.files.iter().map(show))});
    found.next_page.into_iter().for_each(|token| whole["nextPageToken"] = token.into());
    reply(&whole)
}

async fn recent(door: Request<'_>, page: Page) -> Answer {
    search(door, Searching { query: String::new(), page }).await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct One {
    file_id: String,
}

async fn get(
    door: &mut Request<'_>,
    One { file_id }: One,
    content: Content,
    unseen: Vec<String>,
) -> Result<Shown, ToolError> {
    let file = by_id(door, file_id).await;
    door.call(&GET, &Which { file }, Getting { content, unseen }).await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct About {
    #[serde(flatten)]
    file: One,
    exclude_content_snippets: Option<bool>,
}

async fn metadata(mut door: Request<'_>, About { file, exclude_content_snippets }: About) -> Answer {
    let content = if exclude_content_snippets == Some(true) { Content::None } else { Content::Snippet };
    reply(&show(&get(&mut door, file, content, not_in_metadata()).await?))
}

async fn permissions(mut door: Request<'_>, file: One) -> Answer {
    let file = get(&mut door, file, Content::None, ["name", "description", "sheets"].map(str::to_owned).into()).await?;
    let of_share = |share: &shares::Share| json!({"role": share.role, "type": shares::scope(&share.with), "emailAddress": share.with});
    let owner = json!({"role": "owner", "type": "user", "emailAddress": file.owner});
    reply(&json!({"permissions": Vec::from_iter([owner].into_iter().chain(file.shares.iter().map(of_share)))}))
}

async fn read(mut door: Request<'_>, file: One) -> Answer {
    if door.look(|tx| FILES.get(tx, &file.file_id).is_some_and(|file| file.base64.is_some())).await {
        door.refuse(ToolError::unsupported("the text in a file that is not text is not in this replica"));
    }
    reply(&json!({"fileContent": get(&mut door, file, Content::Any, content_reply()).await?.content}))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Download {
    #[serde(flatten)]
    file: One,
    /// For a document or a spreadsheet. By default text or CSV.
    export_mime_type: Option<String>,
}

async fn download(mut door: Request<'_>, Download { file, export_mime_type }: Download) -> Answer {
    let own = door.look(|tx| FILES.get(tx, &file.file_id).map(|file| file.r#type)).await.unwrap_or_default();
    door.or_refuse(
        export_mime_type.filter(|wanted| !wanted.is_empty()).map_or(Ok(()), |wanted| exported(own, &wanted)),
    );
    let file =
        get(&mut door, file, Content::Any, ["shares", "sheets", "description", "owner"].map(str::to_owned).into())
            .await?;
    let content = file.base64.unwrap_or_else(|| BASE64_STANDARD.encode(file.content.unwrap_or_default()));
    reply(&json!({"id": file.id, "title": file.name, "mimeType": file.mime_type, "content": content}))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Place {
    title: Option<String>,
    /// A folder's id.
    parent_id: Option<String>,
}

impl Place {
    fn metadata(self, mime_type: Option<String>) -> Metadata {
        Metadata {
            name: self.title,
            mime_type,
            parents: self.parent_id.filter(|id| !id.is_empty()).map(|id| vec![id]),
            ..Metadata::default()
        }
    }
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Create {
    #[serde(flatten)]
    place: Place,
    /// That of the content, or for an empty one application/vnd.google-apps.folder, .document or .spreadsheet.
    content_mime_type: Option<String>,
    /// An older name for contentMimeType.
    mime_type: Option<String>,
    text_content: Option<String>,
    base64_content: Option<String>,
    /// An older name for base64Content.
    content: Option<String>,
    disable_conversion_to_google_type: Option<bool>,
}

async fn make(mut door: Request<'_>, args: &New, options: Extras) -> Answer {
    reply(&show(&door.call(&CREATE, args, Extras { unseen: not_in_metadata(), ..options }).await?))
}

async fn create(mut door: Request<'_>, params: Create) -> Answer {
    let decode = |encoded: String| {
        BASE64_STANDARD
            .decode(encoded)
            .map_err(|_| ToolError::invalid("base64Content", "base64Content is not valid base64"))
    };
    let encoded = params.base64_content.or(params.content).filter(|encoded| !encoded.is_empty());
    let bytes = door.or_refuse(encoded.map(decode).transpose()).or(params.text_content.map(String::into_bytes));
    let own = params.content_mime_type.or(params.mime_type).unwrap_or_default();
    if own.is_empty() && bytes.is_some() {
        door.refuse(ToolError::invalid("contentMimeType", "contentMimeType is required with content"));
    }
    let becomes = match &*own {
        _ if params.disable_conversion_to_google_type == Some(true) => own.clone(),
        "text/plain" | "text/markdown" | "text/html" => Type::Document.mime_type(""),
        "text/csv" => Type::Spreadsheet.mime_type(""),
        _ => own.clone(),
    };
    let mime_type = if Type::of(&own) == Type::File { own } else { "text/plain".to_owned() };
    let media = bytes.filter(|bytes| !bytes.is_empty()).map(|bytes| Media { mime_type, bytes: bytes.into() });
    let (args, options) = new_file(&mut door, params.place.metadata(Some(becomes)), media).await;
    make(door, &args, options).await
}

#[apply(arguments)]
struct Copy {
    #[serde(flatten)]
    file: One,
    #[serde(flatten)]
    place: Place,
}

async fn copy(mut door: Request<'_>, Copy { file, place }: Copy) -> Answer {
    let (args, options) = copied(&mut door, file.file_id, place.metadata(None)).await;
    make(door, &args, options).await
}

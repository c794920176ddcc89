//! Google's APIs for Drive and Sheets, and its hosted MCP server for Drive, over the drive replica.

pub mod drive;
pub mod mcp;
pub mod sheets;

use stuntbox_kit::typed::NonBlank;
use stuntbox_wire::api::Exchange;

use crate::files::{self, FILES, ROOT};

/// The id as it is. A plain tool would also take a file's name, which Google does not.
async fn by_id<V>(door: &mut Exchange<'_, V>, id: String) -> NonBlank {
    if id != ROOT
        && door.look(|tx| FILES.get(tx, &id).is_none() && files::BY_NAME.count(tx, &id.to_lowercase()) > 0).await
    {
        door.refuse(files::not_found("fileId", &id));
    }
    id.into()
}

/// Where a person opens a file.
fn link(file: &crate::read::Shown) -> String {
    match file.r#type {
        files::Type::File => format!("https://drive.google.com/file/d/{}/view", file.id),
        files::Type::Folder => format!("https://drive.google.com/drive/folders/{}", file.id),
        files::Type::Document => format!("https://docs.google.com/document/d/{}/edit", file.id),
        files::Type::Spreadsheet => format!("https://docs.google.com/spreadsheets/d/{}/edit", file.id),
    }
}

/// With milliseconds, as Google writes one.
fn time(instant: &stuntbox_kit::typed::Instant) -> String {
    format!("{:.3}", instant.time)
}

//! The Google Sheets door: API v4.

mod requests;
mod values;

use std::sync::LazyLock;

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_google::{Google, GoogleDoor, GoogleError};
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_wire::api::{Api, Exchange, Row, reply};
use stuntbox_wire::{Answer, Door};

use super::{by_id, link};
use crate::files::{FILES, Type};
use crate::read::{Content, GET, Getting, Shown};
use crate::sheets::read::READ;
use crate::sheets::write::{APPEND, CLEAR, UPDATE};
use crate::sheets::{Sheet, layout};
use crate::write::{CREATE, Extras, New, Which};

pub const GOOGLE_SHEETS: Via = Via::named("google_sheets");

type Request<'a> = Exchange<'a, Google>;

pub static API: LazyLock<Api<Google>> = LazyLock::new(|| {
    macro_rules! row {
        ($verb:literal $path:literal, $operation:expr, $function:expr) => {
            Row::new(concat!($verb, " /v4/spreadsheets", $path), $operation.name, $function)
        };
    }
    let rows = [
        row!("POST" "", CREATE, create)
            .ignoring(&["body.sheets.properties.gridProperties", "body.sheets.properties.sheetType"]),
        row!("GET" "/{spreadsheetId}", GET, get).ignoring(&["ranges", "excludeTablesInBandedRanges"]),
        row!("POST" "/{spreadsheetId}:batchUpdate", layout::CHANGE, requests::batch_update).ignoring(requests::LOOKS),
        row!("GET" "/{spreadsheetId}/values/{range}", READ, values::get),
        row!("GET" "/{spreadsheetId}/values:batchGet", READ, values::batch_get),
        row!("PUT" "/{spreadsheetId}/values/{range}", UPDATE, values::update).ignoring(values::PASSED_OVER),
        row!("POST" "/{spreadsheetId}/values:batchUpdate", UPDATE, values::batch_update).ignoring(values::PASSED_OVER),
        row!("POST" "/{spreadsheetId}/values/{range}:append", APPEND, values::append).ignoring(values::PASSED_OVER),
        row!("POST" "/{spreadsheetId}/values/{range}:clear", CLEAR, values::clear),
        row!("POST" "/{spreadsheetId}/values:batchClear", CLEAR, values::batch_clear),
    ];
    Api::new("Google Sheets", include_str!("../../../spec/google_sheets.json"), rows)
});

pub fn door() -> Door {
    let (root, largest_batch) = ("/v4/spreadsheets", 100);
    let handler = GoogleDoor {
        api: &API,
        root,
        error,
        takes_files: false,
        gives_files: false,
        refuses_unknown_fields: true,
        largest_batch,
    };
    Door::new(GOOGLE_SHEETS, handler)
        .with_table(&API)
        .hosts(["sheets.googleapis.com"])
        .paths(["/v4/spreadsheets", "/v4/spreadsheets/{*rest}"])
        .keys(stuntbox_google::KEYS)
}

/// Sheets has a status, and no list of reasons.
fn error(error: ToolError) -> Response {
    let GoogleError { error, status, .. } = GoogleError::new(error);
    let message = match &*error.code {
        "not_found" if error.path.is_some() => "Requested entity was not found.".to_owned(),
        _ => error.message_with_code(),
    };
    let body = json!({"error": {"code": error.status, "message": message, "status": status}});
    ApiError(error).with_body(body).into_response()
}

fn properties(sheet: &Sheet) -> Value {
    let counts = [
        ("rowCount", sheet.row_count),
        ("columnCount", sheet.column_count as u32),
        ("frozenRowCount", sheet.frozen_rows),
        ("frozenColumnCount", sheet.frozen_columns),
    ];
    let grid = Value::from_iter(counts.into_iter().filter(|(_, count)| *count > 0));
    json!({"sheetId": sheet.sheet_id, "title": sheet.title, "index": sheet.index, "sheetType": "GRID", "gridProperties": grid})
}

fn spreadsheet(file: &Shown) -> Value {
    json!({
        "spreadsheetId": file.id, "spreadsheetUrl": link(file),
        "properties": {"title": file.name, "locale": "en_US", "autoRecalc": "ON_CHANGE", "timeZone": "America/Los_Angeles"},
        "sheets": Vec::from_iter(file.sheets.iter().flatten().map(|sheet| json!({"properties": properties(sheet)}))),
    })
}

#[apply(arguments)]
struct Titled {
    title: Option<String>,
}

#[apply(arguments)]
struct NewSheet {
    #[serde(default)]
    properties: Titled,
}

#[apply(arguments)]
struct NewSpreadsheet {
    #[serde(default)]
    properties: Titled,
    #[serde(default)]
    sheets: Vec<NewSheet>,
}

#[apply(arguments)]
struct Create {
    body: NewSpreadsheet,
}

async fn create(mut door: Request<'_>, Create { body }: Create) -> Answer {
    let titles = (1..)
        .zip(body.sheets)
        .map(|(number, sheet)| sheet.properties.title.unwrap_or_else(|| format!("Sheet{number}")));
    let name = body.properties.title.unwrap_or_else(|| "Untitled spreadsheet".to_owned()).into();
    let args = New { name, r#type: Some(Type::Spreadsheet), ..New::default() };
    reply(&spreadsheet(&door.call(&CREATE, &args, Extras { sheets: titles.collect(), ..Extras::default() }).await?))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Get {
    spreadsheet_id: String,
    include_grid_data: Option<bool>,
}

async fn get(mut door: Request<'_>, Get { spreadsheet_id, include_grid_data }: Get) -> Answer {
    let mask_has_data = door
        .vendor
        .fields
        .as_ref()
        .is_some_and(|mask| mask.split(|it: char| !it.is_alphanumeric()).any(|name| name == "data"));
    if include_grid_data == Some(true) || mask_has_data {
        door.refuse(ToolError::unsupported("a spreadsheet's grid data is not in this replica; its values are"));
    } else if door.look(|tx| FILES.get(tx, &spreadsheet_id).is_some_and(|file| file.r#type != Type::Spreadsheet)).await
    {
        door.refuse(ToolError::new(400, "not_a_spreadsheet", "This operation is not supported for this document"));
    }
    let (file, unseen) =
        (by_id(&mut door, spreadsheet_id).await, ["description", "shares", "owner", "sheets.columns", "sheets.header"]);
    reply(&spreadsheet(
        &door
            .call(&GET, &Which { file }, Getting { content: Content::None, unseen: unseen.map(str::to_owned).into() })
            .await?,
    ))
}

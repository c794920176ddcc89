//! The methods for a range's values.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{NoOptions, NonBlank, Typed, apply, arguments, choice, object};
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;

use super::Request;
use crate::doors::by_id;
use crate::sheets::read::{Grid, READ, Reading, Which};
use crate::sheets::write::{APPEND, Append, Appending, CLEAR, Clear, UPDATE, Update, Written};
use crate::sheets::{Area, Cell, Render};

/// No values come back from a write.
pub const PASSED_OVER: &[&str] = &[
    "responseValueRenderOption",
    "responseDateTimeRenderOption",
    "body.responseValueRenderOption",
    "body.responseDateTimeRenderOption",
];

#[apply(choice)]
#[case = "SCREAMING_SNAKE_CASE"]
pub enum Major {
    #[default]
    Rows,
    Columns,
}

impl Major {
    /// Rows for columns and columns for rows, if it is by columns. `blank` fills what is missing before a cell.
    fn turned<T: Clone>(self, lines: Vec<Vec<T>>, blank: &T, is_blank: impl Fn(&T) -> bool) -> Vec<Vec<T>> {
        if self == Self::Rows {
            return lines;
        }
        let other = |place: usize| {
            let mut line = lines.iter().map(|line| line.get(place).unwrap_or(blank).clone()).collect_vec();
            line.truncate(line.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1));
            line
        };
        (0..lines.iter().map(Vec::len).max().unwrap_or(0)).map(other).collect()
    }
}

#[apply(choice)]
#[case = "SCREAMING_SNAKE_CASE"]
enum Dates {
    #[default]
    SerialNumber,
    FormattedString,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Showing {
    spreadsheet_id: String,
    major_dimension: Option<Major>,
    value_render_option: Option<Render>,
    date_time_render_option: Option<Dates>,
}

/// Makes the calls as one.
async fn results<R: Typed>(door: &mut Request<'_>, calls: Vec<Call>) -> Result<Vec<R>, ToolError> {
    door.call_all(calls).await?.into_iter().map(|result| door.read(result)).collect()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ValueRange {
    range: String,
    major_dimension: Major,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<Vec<Value>>,
}

impl Showing {
    async fn read(&self, door: &mut Request<'_>, ranges: Vec<String>) -> Result<Vec<ValueRange>, ToolError> {
        let (file, render) =
            (by_id(door, self.spreadsheet_id.clone()).await, self.value_render_option.unwrap_or_default());
        let call = |range: String| {
            door.prepare(&READ, &Which { file: file.clone(), range: Some(range) }, Reading { render: Some(render) })
        };
        let (calls, major_dimension) =
            (ranges.into_iter().map(call).collect(), self.major_dimension.unwrap_or_default());
        let is_text = |cell: &Cell| {
            self.date_time_render_option == Some(Dates::FormattedString) && cell.value.is_string() && !cell.is_formula()
        };
        let value =
            |cell: &Cell| cell.shown(if is_text(cell) { Render::Formatted } else { render }).unwrap_or_default();
        let show = |grid: Grid| {
            let lines = major_dimension.turned(grid.lines(), &Cell::default(), Cell::is_empty);
            ValueRange {
                range: grid.area.to_string(),
                major_dimension,
                values: lines.iter().map(|line| line.iter().map(value).collect()).collect(),
            }
        };
        Ok(results(door, calls).await?.into_iter().map(show).collect())
    }
}

#[apply(arguments)]
pub struct Get {
    #[serde(flatten)]
    showing: Showing,
    range: String,
}

pub async fn get(mut door: Request<'_>, Get { showing, range }: Get) -> Answer {
    reply(&showing.read(&mut door, vec![range]).await?.pop())
}

#[apply(arguments)]
pub struct BatchGet {
    #[serde(flatten)]
    showing: Showing,
    #[serde(default)]
    ranges: Vec<String>,
}

pub async fn batch_get(mut door: Request<'_>, BatchGet { showing, ranges }: BatchGet) -> Answer {
    let ranges = showing.read(&mut door, ranges).await?;
    reply(&json!({"spreadsheetId": showing.spreadsheet_id, "valueRanges": ranges}))
}

#[apply(choice)]
#[case = "SCREAMING_SNAKE_CASE"]
enum Input {
    #[default]
    Raw,
    UserEntered,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Writing {
    value_input_option: Input,
    include_values_in_response: Option<bool>,
}

impl Writing {
    fn user_entered(&self, door: &mut Request<'_>) -> Option<bool> {
        if self.include_values_in_response == Some(true) {
            door.refuse(ToolError::unsupported("includeValuesInResponse is not in this replica"));
        }
        (self.value_input_option == Input::UserEntered).then_some(true)
    }
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Values {
    range: Option<String>,
    major_dimension: Option<Major>,
    #[serde(default)]
    values: Vec<Vec<Value>>,
}

impl Values {
    fn rows(self) -> Vec<Vec<Value>> {
        self.major_dimension.unwrap_or_default().turned(self.values, &Value::Null, Value::is_null)
    }
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Put {
    spreadsheet_id: String,
    range: String,
    #[serde(flatten)]
    writing: Writing,
    body: Values,
}

fn updated(written: &Written) -> impl Serialize {
    object! {
        #[serde(rename = "spreadsheetId")] id: &written.file, #[serde(rename = "updatedRange")] range: &written.range,
        #[serde(rename = "updatedRows")] rows: written.updated_rows, #[serde(rename = "updatedColumns")] columns: written.updated_columns,
        #[serde(rename = "updatedCells")] cells: written.updated_cells,
    }
}

pub async fn update(mut door: Request<'_>, Put { spreadsheet_id, range, writing, body }: Put) -> Answer {
    let (file, user_entered) = (by_id(&mut door, spreadsheet_id).await, writing.user_entered(&mut door));
    reply(&updated(
        &door
            .call(&UPDATE, &Update { file, range: range.into(), values: body.rows(), user_entered }, NoOptions {})
            .await?,
    ))
}

#[apply(choice)]
#[case = "SCREAMING_SNAKE_CASE"]
enum Insertion {
    #[default]
    Overwrite,
    InsertRows,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Add {
    #[serde(flatten)]
    put: Put,
    insert_data_option: Option<Insertion>,
}

pub async fn append(mut door: Request<'_>, Add { put, insert_data_option }: Add) -> Answer {
    let Put { spreadsheet_id, range, writing, body } = put;
    let (file, user_entered) = (by_id(&mut door, spreadsheet_id).await, writing.user_entered(&mut door));
    let unread =
        || ToolError::new(400, "bad_range", format!("Unable to parse range: {}", stuntbox_kit::json::quote(&range)));
    let area: Area = door.or_refuse(Area::parse(&range).ok_or_else(unread));
    let args = Append {
        file,
        rows: body.rows().into_iter().map(Value::from).collect(),
        sheet: Some(area.sheet.clone()).filter(|title| !title.is_empty()),
        user_entered,
    };
    let options = Appending { range: Some(area), inserts: insert_data_option == Some(Insertion::InsertRows) };
    let written = door.call(&APPEND, &args, options).await?;
    let table = written.table_range.as_ref().map(|range| object! { #[serde(rename = "tableRange")] range: range });
    reply(
        &object! { #[serde(rename = "spreadsheetId")] id: &written.file, #[serde(flatten)] table: table, updates: updated(&written) },
    )
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Batch<Body> {
    pub spreadsheet_id: String,
    pub body: Body,
}

#[apply(arguments)]
pub struct Data {
    #[serde(flatten)]
    writing: Writing,
    #[serde(default)]
    data: Vec<Values>,
}

pub async fn batch_update(mut door: Request<'_>, Batch { spreadsheet_id, body }: Batch<Data>) -> Answer {
    let (file, user_entered) = (by_id(&mut door, spreadsheet_id).await, body.writing.user_entered(&mut door));
    let args = |mut data: Values| Update {
        file: file.clone(),
        range: data.range.take().unwrap_or_default().into(),
        values: data.rows(),
        user_entered,
    };
    let calls = body.data.into_iter().map(|data| door.prepare(&UPDATE, &args(data), NoOptions {})).collect();
    let all: Vec<Written> = results(&mut door, calls).await?;
    let areas = all.iter().filter_map(|one| Area::parse(&one.range)).collect_vec();
    let rows = areas.iter().flat_map(|area| area.rows().map(|row| (&area.sheet, row))).unique().count();
    let columns = areas.iter().flat_map(|area| area.columns().map(|column| (&area.sheet, column))).unique().count();
    reply(&json!({
        "spreadsheetId": file, "responses": all.iter().map(updated).collect_vec(), "totalUpdatedRows": rows,
        "totalUpdatedColumns": columns, "totalUpdatedCells": all.iter().map(|one| one.updated_cells).sum::<usize>(),
        "totalUpdatedSheets": areas.iter().map(|area| &area.sheet).unique().count(),
    }))
}

async fn cleared(
    door: &mut Request<'_>,
    id: String,
    ranges: Vec<String>,
) -> Result<(NonBlank, Vec<String>), ToolError> {
    let file = by_id(door, id).await;
    let calls = ranges
        .into_iter()
        .map(|range| door.prepare(&CLEAR, &Clear { file: file.clone(), range: range.into() }, NoOptions {}))
        .collect();
    Ok((file, results(door, calls).await?.into_iter().map(|written: Written| written.range).collect()))
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct OneRange {
    spreadsheet_id: String,
    range: String,
}

pub async fn clear(mut door: Request<'_>, OneRange { spreadsheet_id, range }: OneRange) -> Answer {
    let (file, ranges) = cleared(&mut door, spreadsheet_id, vec![range]).await?;
    reply(&json!({"spreadsheetId": file, "clearedRange": ranges.first()}))
}

#[apply(arguments)]
pub struct Ranges {
    #[serde(default)]
    ranges: Vec<String>,
}

pub async fn batch_clear(mut door: Request<'_>, Batch { spreadsheet_id, body }: Batch<Ranges>) -> Answer {
    let (file, ranges) = cleared(&mut door, spreadsheet_id, body.ranges).await?;
    reply(&json!({"spreadsheetId": file, "clearedRanges": ranges}))
}

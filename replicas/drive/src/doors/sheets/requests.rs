//! A spreadsheet's `batchUpdate`. Each request is a call, and all happen or none does.

use std::cmp::Ordering;
use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{Figure, NoArguments, NoOptions, NonBlank, apply, arguments, to_json};
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;

use super::values::{Batch, Major};
use super::{Request, Titled, properties};
use crate::doors::by_id;
use crate::sheets::layout::{self, ADD, CHANGE, DELETE, DELETE_LINES, Dimension, INSERT_LINES, Lines, Which};
use crate::sheets::write::{APPEND, Append, Appending, CLEAR, Clear, UPDATE, Update};
use crate::sheets::{self, Area, Sheet};
use crate::write::{self, Extras};

/// How a sheet looks is not kept, and a request for that alone changes nothing.
pub const LOOKS: &[&str] = &[
    "body.requests.addSheet.properties.sheetType",
    "body.requests.addSheet.properties.tabColor",
    "body.requests.addSheet.properties.tabColorStyle",
    "body.requests.updateSheetProperties.properties.tabColor",
    "body.requests.updateSheetProperties.properties.tabColorStyle",
    "body.requests.insertDimension.inheritFromBefore",
    "body.requests.repeatCell.cell.userEnteredFormat",
    "body.requests.updateCells.rows.values.userEnteredFormat",
    "body.requests.appendCells.rows.values.userEnteredFormat",
    "body.requests.appendCells.fields",
    "body.requests.autoResizeDimensions.dimensions",
    "body.requests.updateSheetProperties.properties.gridProperties.hideGridlines",
    "body.requests.updateDimensionProperties.range",
    "body.requests.updateDimensionProperties.fields",
    "body.requests.updateDimensionProperties.properties.pixelSize",
];
/// How many cells one value may be repeated in.
const MOST_REPEATED: usize = 100_000;

#[apply(arguments)]
pub struct Requests {
    #[serde(default)]
    requests: Vec<One>,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct One {
    add_sheet: Option<With<Properties>>,
    update_sheet_properties: Option<Masked<With<Properties>>>,
    update_spreadsheet_properties: Option<Masked<With<Titled>>>,
    delete_sheet: Option<In>,
    insert_dimension: Option<Stretch>,
    delete_dimension: Option<Stretch>,
    append_dimension: Option<More>,
    repeat_cell: Option<Masked<Repeat>>,
    update_cells: Option<Masked<Cells>>,
    append_cells: Option<Below>,
    auto_resize_dimensions: Option<NoArguments>,
    update_dimension_properties: Option<With<NoArguments>>,
}

#[apply(arguments)]
struct With<P: Default> {
    #[serde(default)]
    properties: P,
}

/// Only the `fields` that it names are written.
#[apply(arguments)]
struct Masked<T> {
    #[serde(flatten)]
    request: T,
    fields: String,
}

impl<T> Masked<T> {
    fn writes(&self, name: &str, group: &str) -> bool {
        let mut fields = self.fields.split(',').map(str::trim);
        fields.any(|field| {
            field == "*" || field == group || field.split(|it: char| !it.is_alphanumeric()).contains(&name)
        })
    }
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct In {
    #[serde(default)]
    sheet_id: u32,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Properties {
    sheet_id: Option<u32>,
    title: Option<String>,
    index: Option<u32>,
    #[serde(default)]
    grid_properties: Grid,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Grid {
    row_count: Option<u32>,
    column_count: Option<usize>,
    frozen_row_count: Option<u32>,
    frozen_column_count: Option<u32>,
}

impl Properties {
    /// Those that `writes` holds of.
    fn kept(&self, writes: impl Fn(&str, &str) -> bool) -> layout::Properties {
        let (grid, in_grid) = (&self.grid_properties, |name| writes(name, "gridProperties"));
        layout::Properties {
            title: self.title.clone().filter(|_| writes("title", "")),
            index: self.index.filter(|_| writes("index", "")),
            row_count: grid.row_count.filter(|_| in_grid("rowCount")),
            column_count: grid.column_count.filter(|_| in_grid("columnCount")),
            frozen_rows: grid.frozen_row_count.filter(|_| in_grid("frozenRowCount")),
            frozen_columns: grid.frozen_column_count.filter(|_| in_grid("frozenColumnCount")),
        }
    }
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Span {
    #[serde(flatten)]
    sheet: In,
    dimension: Major,
    #[serde(default)]
    start_index: u32,
    end_index: Option<u32>,
}

#[apply(arguments)]
struct Stretch {
    range: Span,
}

#[apply(arguments)]
struct More {
    #[serde(flatten)]
    sheet: In,
    dimension: Major,
    length: u32,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct GridRange {
    #[serde(flatten)]
    sheet: In,
    start_row_index: Option<u32>,
    end_row_index: Option<u32>,
    start_column_index: Option<usize>,
    end_column_index: Option<usize>,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Corner {
    #[serde(flatten)]
    sheet: In,
    row_index: Option<u32>,
    column_index: Option<usize>,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct Entered {
    string_value: Option<String>,
    number_value: Option<Figure>,
    bool_value: Option<bool>,
    formula_value: Option<String>,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
struct CellData {
    user_entered_value: Option<Entered>,
}

impl CellData {
    /// What would have to be typed for it. Text that would be read as something else gets an apostrophe.
    fn typed(self) -> Value {
        let Entered { string_value, number_value, bool_value, formula_value } =
            self.user_entered_value.unwrap_or_default();
        let text = string_value.map(|text| {
            if sheets::Cell::typed(&text) == sheets::Cell::plain(&*text) { text } else { format!("'{text}") }
        });
        number_value
            .map(|number| number.0.into())
            .or(bool_value.map(Value::from))
            .unwrap_or_else(|| formula_value.or(text).unwrap_or_default().into())
    }
}

#[apply(arguments)]
struct RowData {
    #[serde(default)]
    values: Vec<CellData>,
}

fn typed(rows: Vec<RowData>) -> Vec<Vec<Value>> {
    rows.into_iter().map(|row| row.values.into_iter().map(CellData::typed).collect()).collect()
}

#[apply(arguments)]
struct Repeat {
    range: GridRange,
    #[serde(default)]
    cell: CellData,
}

#[apply(arguments)]
struct Cells {
    start: Option<Corner>,
    range: Option<GridRange>,
    #[serde(default)]
    rows: Vec<RowData>,
}

#[apply(arguments)]
struct Below {
    #[serde(flatten)]
    sheet: In,
    rows: Vec<RowData>,
}

fn backwards() -> ToolError {
    ToolError::invalid("requests", "Invalid request: a range cannot end before it starts.")
}

/// Turns requests into calls. They name a sheet by Google's id, and the calls by the title that it has by then.
struct Translator<'d, 'r> {
    door: &'d Request<'r>,
    file: NonBlank,
    titles: HashMap<u32, String>,
}

impl Translator<'_, '_> {
    fn title(&self, sheet: &In) -> String {
        self.titles.get(&sheet.sheet_id).cloned().unwrap_or_else(|| format!("#{}", sheet.sheet_id))
    }

    fn which(&self, sheet: &In) -> Which {
        Which { file: self.file.clone(), sheet: self.title(sheet).into() }
    }

    fn lines(&self, sheet: &In, major: Major, start: Option<u32>, count: Option<u32>) -> Lines {
        Lines {
            which: self.which(sheet),
            dimension: if major == Major::Rows { Dimension::Rows } else { Dimension::Columns },
            start,
            count,
        }
    }

    fn span(&self, Stretch { range }: &Stretch) -> Result<Lines, ToolError> {
        let count = range.end_index.map(|end| end.checked_sub(range.start_index).ok_or_else(backwards)).transpose()?;
        Ok(self.lines(&range.sheet, range.dimension, Some(range.start_index), count))
    }

    fn area(&self, range: &GridRange) -> Result<Area, ToolError> {
        let (above, left) = (range.start_row_index.unwrap_or(0), range.start_column_index.unwrap_or(0));
        let ends = [range.end_row_index.map(|end| end.cmp(&above)), range.end_column_index.map(|end| end.cmp(&left))];
        if ends.contains(&Some(Ordering::Less)) {
            return Err(backwards());
        } else if ends.contains(&Some(Ordering::Equal)) {
            return Err(ToolError::unsupported("a range of no cells is not in this replica"));
        }
        let (top, bottom, right) =
            (above.saturating_add(1), range.end_row_index, range.end_column_index.map(|end| end - 1));
        Ok(Area { top, left, bottom, right, ..Area::whole(&self.title(&range.sheet)) })
    }

    fn write(&self, area: &Area, values: Vec<Vec<Value>>) -> Call {
        self.door.prepare(
            &UPDATE,
            &Update { file: self.file.clone(), range: area.to_string().into(), values, user_entered: Some(true) },
            NoOptions {},
        )
    }

    fn clear(&self, area: &Area) -> Call {
        self.door.prepare(&CLEAR, &Clear { file: self.file.clone(), range: area.to_string().into() }, NoOptions {})
    }

    fn repeat(&self, repeat: Masked<Repeat>) -> Result<Call, ToolError> {
        let (area, writes_values) = (self.area(&repeat.request.range)?, repeat.writes("userEnteredValue", ""));
        let (height, width) = (area.rows().count(), area.columns().len());
        Ok(match repeat.request.cell.typed() {
            _ if !writes_values => self.write(&area, Vec::new()),
            value if value == "" => self.clear(&area),
            value
                if height.saturating_mul(width) > MOST_REPEATED
                    || value.as_str().is_some_and(|text| text.starts_with('=')) =>
            {
                return Err(ToolError::unsupported(format!(
                    "repeating a formula, or a value in over {MOST_REPEATED} cells, is not in this replica"
                )));
            }
            value => self.write(&area, vec![vec![value; width]; height]),
        })
    }

    /// With a range, what the rows leave out of it is emptied.
    fn cells(&self, cells: Masked<Cells>) -> Result<Vec<Call>, ToolError> {
        let (writes_values, Cells { start, range, rows }) = (cells.writes("userEnteredValue", ""), cells.request);
        let Corner { sheet, row_index, column_index } = start.unwrap_or_default();
        let corner =
            GridRange { sheet, start_row_index: row_index, start_column_index: column_index, ..GridRange::default() };
        let (area, values) =
            (self.area(range.as_ref().unwrap_or(&corner))?, if writes_values { typed(rows) } else { Vec::new() });
        let is_covered =
            values.len() >= area.rows().count() && values.iter().all(|row| row.len() >= area.columns().len());
        let emptied = (range.is_some() && writes_values && !is_covered).then(|| self.clear(&area));
        Ok(emptied.into_iter().chain([self.write(&area, values)]).collect())
    }

    fn calls(&mut self, request: One) -> Result<Vec<Call>, ToolError> {
        let kinds = to_json(&request).as_object().map_or(0, |all| all.values().filter(|one| !one.is_null()).count());
        if kinds > 1 {
            return Err(ToolError::invalid("requests", "Invalid request: only one kind may be set in each."));
        }
        let (door, file) = (self.door, self.file.clone());
        Ok(vec![match request {
            One { add_sheet: Some(With { properties }), .. } => {
                self.titles.extend(properties.sheet_id.zip(properties.title.clone()));
                door.prepare(
                    &ADD,
                    &layout::New { file, sheet_id: properties.sheet_id, properties: properties.kept(|_, _| true) },
                    NoOptions {},
                )
            }
            One { update_sheet_properties: Some(change), .. } => {
                let (own, properties) = (
                    &change.request.properties,
                    change.request.properties.kept(|name, group| change.writes(name, group)),
                );
                let (sheet_id, title) = (own.sheet_id.unwrap_or_default(), properties.title.clone());
                let call = door.prepare(
                    &CHANGE,
                    &layout::Edit { which: self.which(&In { sheet_id }), properties },
                    NoOptions {},
                );
                self.titles.extend(title.map(|title| (sheet_id, title)));
                call
            }
            One { update_spreadsheet_properties: Some(change), .. } => {
                let name =
                    change.request.properties.title.clone().filter(|_| change.writes("title", "")).map(Into::into);
                let unseen = ["description", "shares", "owner"].map(str::to_owned).into();
                let edit = write::Edit { file, name, ..write::Edit::default() };
                door.prepare(&write::UPDATE, &edit, Extras { unseen, ..Extras::default() })
            }
            One { delete_sheet: Some(sheet), .. } => door.prepare(&DELETE, &self.which(&sheet), NoOptions {}),
            One { insert_dimension: Some(Stretch { range: Span { end_index: None, .. } }), .. } => {
                return Err(ToolError::invalid("requests", "Invalid request: insertDimension needs an endIndex."));
            }
            One { insert_dimension: Some(stretch), .. } => {
                door.prepare(&INSERT_LINES, &self.span(&stretch)?, NoOptions {})
            }
            One { delete_dimension: Some(stretch), .. } => {
                door.prepare(&DELETE_LINES, &self.span(&stretch)?, NoOptions {})
            }
            One { append_dimension: Some(More { sheet, dimension, length }), .. } => {
                door.prepare(&INSERT_LINES, &self.lines(&sheet, dimension, None, Some(length)), NoOptions {})
            }
            One { repeat_cell: Some(repeat), .. } => self.repeat(repeat)?,
            One { update_cells: Some(cells), .. } => return self.cells(cells),
            One { append_cells: Some(Below { sheet, rows }), .. } => {
                let (rows, sheet) = (typed(rows).into_iter().map(Value::from).collect(), Some(self.title(&sheet)));
                door.prepare(&APPEND, &Append { file, rows, sheet, user_entered: Some(true) }, Appending::default())
            }
            One { auto_resize_dimensions: Some(_), .. } | One { update_dimension_properties: Some(_), .. } => {
                self.write(&Area { bottom: Some(1), right: Some(0), ..self.first() }, Vec::new())
            }
            _ => return Err(ToolError::invalid("requests", "Invalid request: No request set.")),
        }])
    }

    fn first(&self) -> Area {
        Area::whole(self.titles.iter().min().map_or("", |(_, title)| title))
    }
}

pub async fn batch_update(mut door: Request<'_>, Batch { spreadsheet_id, body }: Batch<Requests>) -> Answer {
    let file = by_id(&mut door, spreadsheet_id).await;
    let titles =
        door.look(|tx| sheets::of(tx, &file).map(|sheet| (sheet.sheet_id, sheet.title.clone())).collect()).await;
    let mut translator = Translator { door: &door, file: file.clone(), titles };
    let each = body.requests.into_iter().map(|request| translator.calls(request)).collect_vec();
    let each = each.into_iter().map(|calls| door.or_refuse(calls)).collect_vec();
    if each.is_empty() {
        door.refuse(ToolError::invalid("requests", "Must specify at least one request."));
    }
    let kinds = each.iter().map(|calls| (calls.len(), calls.iter().any(|call| call.tool == ADD.name))).collect_vec();
    let (mut results, mut replies) = (door.call_all(each.concat()).await?.into_iter(), Vec::new());
    for (count, is_added) in kinds {
        replies.push(match results.by_ref().take(count).last().filter(|_| is_added) {
            Some(sheet) => json!({"addSheet": {"properties": properties(&door.read::<Sheet>(sheet)?)}}),
            None => json!({}),
        });
    }
    reply(&json!({"spreadsheetId": file, "replies": replies}))
}

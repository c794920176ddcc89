//! Writing to cells.

use itertools::Itertools;
use serde_json::Value;
use stuntbox_kit::typed::{Asked, NoOptions, NonBlank, Operation, apply, arguments, record};
use stuntbox_kit::{ToolError, Tx, World, names};

use super::{Area, Cell, Sheet, find, layout, letters, spreadsheet, table};
use crate::files::{self, File};
use crate::given;

pub const APPEND: Operation<Append, Appending, Written> = Operation::new("append_rows", append);
pub const UPDATE: Operation<Update, NoOptions, Written> = Operation::new("update_cells", update);
pub const CLEAR: Operation<Clear, NoOptions, Written> = Operation::new("sheets_clear_cells", clear);

#[apply(record)]
pub struct Written {
    pub file: String,
    /// Where it wrote, like Sheet1!A4:C4.
    pub range: String,
    /// The ids of the rows that are there now.
    pub row_ids: Vec<String>,
    /// These three leave out what was null.
    pub updated_rows: usize,
    pub updated_columns: usize,
    pub updated_cells: usize,
    /// For rows that were appended: the table that they were put below.
    pub table_range: Option<String>,
}

/// For a write to one of its sheets.
pub fn writable(world: &World, name: &str) -> Result<File, ToolError> {
    let file = spreadsheet(world, name)?;
    file.check_is_writable().map(|()| file.clone())
}

type Lines = Vec<Vec<Option<Cell>>>;

/// A row is a list of cells, or an object that has them by the names of `sheet`'s columns.
pub fn listed(row: Value, sheet: &Sheet) -> Result<Vec<Value>, ToolError> {
    match row {
        Value::Array(cells) => Ok(cells),
        Value::Object(cells) => {
            let (known, mut line) = (sheet.names(), Vec::new());
            for (name, value) in cells {
                let unknown = || {
                    ToolError::invalid(
                        "rows",
                        names::unknown("column", &name, sheet.columns.iter().map(String::as_str)),
                    )
                };
                let column = known.column(&name).filter(|column| *column < sheet.column_count).ok_or_else(unknown)?;
                line.resize(line.len().max(column + 1), Value::Null);
                line[column] = value;
            }
            Ok(line)
        }
        _ => Err(ToolError::invalid("rows", "each row must be a list of cells, as in [[\"pi_1002\", 50]]")),
    }
}

fn cells(rows: impl IntoIterator<Item = Vec<Value>>, is_typed: Option<bool>) -> Result<Lines, ToolError> {
    rows.into_iter()
        .map(|row| row.into_iter().map(|value| Cell::of(value, is_typed.unwrap_or_default())).try_collect())
        .try_collect()
}

fn put(
    tx: &mut Tx,
    file: &File,
    mut sheet: Sheet,
    (top, left): (u32, usize),
    lines: Lines,
) -> Result<Written, ToolError> {
    let (height, width) = (lines.len() as u32, lines.iter().map(Vec::len).max().unwrap_or(0));
    let (bottom, right) = (Some(top + height.saturating_sub(1)), Some(left + width.saturating_sub(1)));
    let area = Area { sheet: sheet.title.clone(), top, left, bottom, right, is_one_cell: false };
    let updated_rows = lines.iter().filter(|line| line.iter().any(Option::is_some)).count();
    let is_updated = |column: &usize| lines.iter().any(|line| line.get(*column).is_some_and(Option::is_some));
    let (updated_columns, updated_cells) =
        ((0..width).filter(is_updated).count(), lines.iter().flatten().flatten().count());
    sheet.write(tx, (top, left), lines)?;
    files::touch(tx, file);
    let row_ids = sheet.rows(tx, area.rows()).map(|row| row.id.clone()).collect();
    let (file, range) = (file.id.clone(), area.to_string());
    Ok(Written { file, range, row_ids, updated_rows, updated_columns, updated_cells, table_range: None })
}

#[apply(arguments)]
pub struct Append {
    /// The spreadsheet's id, or a name that only it has.
    pub file: NonBlank,
    /// Each is a list of cells in the order of the columns, or an object that has them by the columns' names.
    pub rows: Vec<Value>,
    /// A sheet's title. By default the first.
    pub sheet: Option<String>,
    /// Whether text is read as if it were typed, so that "$50" is a number and "=A1" a formula. By default it stays text.
    pub user_entered: Option<bool>,
}

#[apply(record)]
pub struct Appending {
    /// The rows go below the last table in it, or at its start if it has none. By default they go below the last row.
    pub range: Option<Area>,
    /// What is below that place moves down, and is not written over.
    pub inserts: bool,
}

fn append(Asked { args, options, .. }: Asked<'_, Append, Appending>, tx: &mut Tx) -> Result<Written, ToolError> {
    let file = writable(tx, &args.file)?;
    let mut sheet = find(tx, &file.id, given(&args.sheet))?.clone();
    let rows: Vec<_> = args.rows.into_iter().map(|row| listed(row, &sheet)).try_collect()?;
    let table = options.range.as_ref().and_then(|range| table::last_in(&sheet, range, tx));
    let (top, left) = match (&table, &options.range) {
        (Some(table), _) => (table.rows().end() + 1, table.left),
        (None, Some(range)) => (range.top.max(1), range.left),
        (None, None) => (sheet.last_row(tx) + 1, 0),
    };
    if options.inserts && top <= sheet.last_row(tx) {
        sheet = layout::insert_rows(sheet.as_it_is(tx), top - 1, rows.len() as u32, tx)?;
    }
    let written = put(tx, &file, sheet, (top, left), cells(rows, args.user_entered)?)?;
    Ok(Written { table_range: table.map(|area| area.to_string()), ..written })
}

#[apply(arguments)]
pub struct Update {
    /// The spreadsheet's id, or a name that only it has.
    pub file: NonBlank,
    /// Like Sheet1!B2:C3, or the cell to start at. Row 1 has the columns' names.
    pub range: NonBlank,
    /// The rows, each a list of cells. "" empties a cell, and null leaves it as it is.
    pub values: Vec<Vec<Value>>,
    /// Whether text is read as if it were typed, so that "$50" is a number and "=A1" a formula. By default it stays text.
    pub user_entered: Option<bool>,
}

fn update(Asked { args, .. }: Asked<'_, Update>, tx: &mut Tx) -> Result<Written, ToolError> {
    let file = writable(tx, &args.file)?;
    let ((sheet, area), lines) = (Area::read(tx, &file.id, &args.range)?, cells(args.values, args.user_entered)?);
    area.within(&sheet.as_it_is(tx))?;
    let (bottom, right) = (
        area.top + lines.len().saturating_sub(1) as u32,
        area.left + lines.iter().map(Vec::len).max().unwrap_or(1).max(1) - 1,
    );
    let beyond = match (area.rows().contains(&bottom), area.columns().contains(&right)) {
        (false, _) => Some(format!("row [{bottom}]")),
        (_, false) => Some(format!("column [{}]", letters(right))),
        _ => None,
    };
    if let Some(beyond) = beyond.filter(|_| !area.is_one_cell) {
        return Err(ToolError::new(
            400,
            "bad_range",
            format!("Requested writing within range [{area}], but tried writing to {beyond}"),
        )
        .at("range"));
    }
    put(tx, &file, sheet.clone(), (area.top, area.left), lines)
}

#[apply(arguments)]
pub struct Clear {
    pub file: NonBlank,
    pub range: NonBlank,
}

fn clear(Asked { args, .. }: Asked<'_, Clear>, tx: &mut Tx) -> Result<Written, ToolError> {
    let (file, world) = (writable(tx, &args.file)?, World::clone(tx));
    let (sheet, area) = Area::read(&world, &file.id, &args.range)?;
    let (area, mut own) = (area.within(&sheet.as_it_is(&world))?, sheet.clone());
    // The header goes last, so that the rows keep their names until then.
    for (number, line) in sheet.lines(&world, area.rows()).collect_vec().into_iter().rev() {
        let width = line.len().min(area.columns().end).saturating_sub(area.left);
        own.write(tx, (number, area.left), vec![vec![Some(Cell::default()); width]])?;
    }
    files::touch(tx, &file);
    Ok(Written { file: file.id, range: area.to_string(), ..Written::default() })
}

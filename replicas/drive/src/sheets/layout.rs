//! Adding, changing and deleting sheets, and whole rows and columns. Only the Sheets door has these.

use itertools::Itertools;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Asked, NoOptions, NonBlank, Operation, apply, arguments, choice};
use stuntbox_kit::{ToolError, Tx, World};

use super::area::{MOST_COLUMNS, MOST_ROWS};
use super::write::writable;
use super::{Cell, ROWS, Row, SHEETS, Sheet, find, of};
use crate::files::{self, Past};

pub const ADD: Operation<New, NoOptions, Sheet> = Operation::new("sheets_add_sheet", add);
pub const CHANGE: Operation<Edit, NoOptions, Sheet> = Operation::new("sheets_update_sheet", change);
pub const DELETE: Operation<Which, NoOptions, Sheet> = Operation::new("sheets_delete_sheet", delete);
pub const INSERT_LINES: Operation<Lines, NoOptions, Sheet> = Operation::new("sheets_insert_lines", insert_lines);
pub const DELETE_LINES: Operation<Lines, NoOptions, Sheet> = Operation::new("sheets_delete_lines", delete_lines);

fn invalid(message: String) -> ToolError {
    ToolError::new(400, "bad_request", message)
}

#[apply(arguments)]
pub struct Properties {
    pub title: Option<String>,
    /// Its place among the sheets, from 0.
    pub index: Option<u32>,
    #[schemars(range(min = 1, max = MOST_ROWS))]
    pub row_count: Option<u32>,
    #[schemars(range(min = 1, max = MOST_COLUMNS))]
    pub column_count: Option<usize>,
    pub frozen_rows: Option<u32>,
    pub frozen_columns: Option<u32>,
}

#[apply(arguments)]
pub struct New {
    pub file: NonBlank,
    pub sheet_id: Option<u32>,
    #[serde(flatten)]
    pub properties: Properties,
}

#[apply(arguments)]
pub struct Which {
    pub file: NonBlank,
    /// Its title.
    pub sheet: NonBlank,
}

#[apply(arguments)]
pub struct Edit {
    #[serde(flatten)]
    pub which: Which,
    #[serde(flatten)]
    pub properties: Properties,
}

fn check_is_free(world: &World, sheet: &Sheet) -> Result<(), ToolError> {
    let is_rival =
        |other: &&Sheet| other.title.to_lowercase() == sheet.title.to_lowercase() || other.sheet_id == sheet.sheet_id;
    match of(world, &sheet.file).filter(|other| other.id != sheet.id).find(is_rival) {
        Some(other) => {
            Err(invalid(format!("A sheet with the name {} or with its id already exists.", quote(&other.title))))
        }
        None if sheet.title.is_empty() || sheet.title.chars().count() > 100 => {
            Err(invalid("A sheet's name has 1 to 100 characters.".to_owned()))
        }
        None => Ok(()),
    }
}

/// It is not stored until its title and its id are known to be free.
fn next(tx: &mut Tx, file: &str, title: Option<&String>, sheet_id: Option<u32>) -> Result<Sheet, ToolError> {
    let (id, blank) = (SHEETS.next_id(tx), Sheet::blank(tx, file));
    let sheet = Sheet {
        id,
        title: title.cloned().unwrap_or(blank.title),
        sheet_id: sheet_id.unwrap_or(blank.sheet_id),
        ..blank
    };
    check_is_free(tx, &sheet).map(|()| sheet)
}

pub fn add_to(tx: &mut Tx, file: &str, title: Option<&String>, sheet_id: Option<u32>) -> Result<Sheet, ToolError> {
    let sheet = next(tx, file, title, sheet_id)?;
    Ok(SHEETS.store(tx, sheet))
}

/// The sheet that a call is about to change.
fn open(tx: &mut Tx, which: &Which) -> Result<Sheet, ToolError> {
    let file = writable(tx, &which.file)?;
    files::touch(tx, &file);
    find(tx, &file.id, Some(&which.sheet)).cloned()
}

fn add(Asked { args, .. }: Asked<'_, New>, tx: &mut Tx) -> Result<Sheet, ToolError> {
    let file = writable(tx, &args.file)?;
    files::touch(tx, &file);
    let sheet = add_to(tx, &file.id, args.properties.title.as_ref(), args.sheet_id)?;
    apply_to(sheet, args.properties, tx)
}

fn change(Asked { args, .. }: Asked<'_, Edit>, tx: &mut Tx) -> Result<Sheet, ToolError> {
    apply_to(open(tx, &args.which)?, args.properties, tx)
}

fn apply_to(mut sheet: Sheet, wanted: Properties, tx: &mut Tx) -> Result<Sheet, ToolError> {
    if let Some(count) = wanted.column_count {
        sheet.rearrange(tx, sheet.header_line().into_iter().take(count).collect(), |line| {
            line.into_iter().take(count).collect()
        });
    }
    let (before, world) = (sheet.clone(), World::clone(tx));
    (sheet.row_count, sheet.column_count) =
        (wanted.row_count.unwrap_or(sheet.row_count), wanted.column_count.unwrap_or(sheet.column_count));
    (sheet.frozen_rows, sheet.frozen_columns) =
        (wanted.frozen_rows.unwrap_or(sheet.frozen_rows), wanted.frozen_columns.unwrap_or(sheet.frozen_columns));
    sheet.title = wanted.title.unwrap_or(sheet.title);
    check_is_free(tx, &sheet)?;
    for row in before.rows(&world, ..) {
        if wanted.row_count.is_some_and(|count| row.row > count) {
            ROWS.delete(tx, &row.id);
        } else if sheet.title != before.title {
            tx.aside(|tx| ROWS.put(tx, Row { sheet: sheet.title.clone(), ..row.clone() }));
        }
    }
    if let Some(index) = wanted.index {
        // The place counts among the sheets as they were, so one that moves to the right lands before it.
        let others = of(&world, &sheet.file).filter(|other| other.id != sheet.id).collect_vec();
        sheet.index = (index - u32::from(index > before.index)).min(others.len() as u32);
        renumber(tx, &others, sheet.index);
    }
    store(tx, &sheet, &before);
    Ok(sheet.as_it_is(tx))
}

/// To have more or fewer empty cells is no change of the agent's.
fn store(tx: &mut Tx, sheet: &Sheet, before: &Sheet) {
    if *sheet != (Sheet { row_count: sheet.row_count, column_count: sheet.column_count, ..before.clone() }) {
        SHEETS.put(tx, sheet.clone());
    } else if sheet != before {
        tx.aside(|tx| SHEETS.put(tx, sheet.clone()));
    }
}

/// Counts the sheets again, and leaves the place `gap` free.
fn renumber(tx: &mut Tx, sheets: &[&Sheet], gap: u32) {
    for (index, sheet) in (0..).filter(|index| *index != gap).zip(sheets).filter(|(index, sheet)| *index != sheet.index)
    {
        tx.aside(|tx| SHEETS.put(tx, Sheet { index, ..Sheet::clone(sheet) }));
    }
}

fn delete(Asked { args, .. }: Asked<'_, Which>, tx: &mut Tx) -> Result<Sheet, ToolError> {
    let (sheet, world) = (open(tx, &args)?, World::clone(tx));
    let others = of(&world, &sheet.file).filter(|other| other.id != sheet.id).collect_vec();
    if others.is_empty() {
        return Err(invalid("You can't remove all the sheets in a document.".to_owned()));
    }
    SHEETS.delete(tx, &sheet.id);
    Past::note(tx, &sheet.file, |past| _ = past.sheets.insert(format!("#{}", sheet.sheet_id), sheet.title.clone()));
    sheet.rows(&world, ..).for_each(|row| _ = ROWS.delete(tx, &row.id));
    renumber(tx, &others, u32::MAX);
    Ok(sheet)
}

#[apply(choice)]
pub enum Dimension {
    #[default]
    Rows,
    Columns,
}

#[apply(arguments)]
pub struct Lines {
    #[serde(flatten)]
    pub which: Which,
    pub dimension: Dimension,
    /// The first of them, from 0. By default they are added at the end.
    pub start: Option<u32>,
    /// By default all from there on are deleted.
    pub count: Option<u32>,
}

impl Lines {
    /// How many the sheet has, the first of these, and their count.
    fn within(&self, sheet: &Sheet) -> Result<[u32; 3], ToolError> {
        let size = if self.dimension == Dimension::Rows { sheet.row_count } else { sheet.column_count as u32 };
        match self.start.unwrap_or(size) {
            start if start > size => Err(invalid(format!("startIndex is larger than current grid size ({size})"))),
            start => Ok([size, start, self.count.unwrap_or(size - start)]),
        }
    }
}

/// Gives the sheet `size` rows or columns, with `start..end` of those that it had replaced by `blanks` empty ones.
fn splice(
    mut sheet: Sheet,
    dimension: Dimension,
    [size, start, end, blanks]: [u32; 4],
    tx: &mut Tx,
) -> Result<Sheet, ToolError> {
    if size == 0 || size > if dimension == Dimension::Rows { MOST_ROWS } else { MOST_COLUMNS as u32 } {
        return Err(invalid("A sheet cannot lose all its rows or columns, or have so many.".to_owned()));
    }
    let (world, old) = (World::clone(tx), sheet.clone());
    if dimension == Dimension::Columns {
        let change = |mut line: Vec<Cell>| {
            if line.len() > start as usize {
                line.splice(start as usize..line.len().min(end as usize), vec![Cell::default(); blanks as usize]);
            }
            line
        };
        sheet.rearrange(tx, change(sheet.header_line()), change);
        sheet.column_count = size as usize;
    } else {
        let moved = |number: u32| {
            if number > end { Some(number - (end - start) + blanks) } else { Some(number).filter(|_| number <= start) }
        };
        let mut header = old.header_line();
        for row in old.rows(&world, start + 1..) {
            match moved(row.row) {
                Some(number @ 2..) => tx.aside(|tx| ROWS.put(tx, Row { row: number, ..row.clone() })),
                _ => drop(ROWS.delete(tx, &row.id)),
            }
        }
        // Another row becomes the header, and the one that was may become a row.
        if start == 0 && end + blanks > 0 {
            let next = old.lines(&world, end + 1..=end + 1).next().filter(|_| blanks == 0).map(|(_, line)| line);
            sheet.set_header(tx, next.unwrap_or_default());
            moved(1)
                .map_or(Ok(()), |number| sheet.write(tx, (number, 0), vec![header.drain(..).map(Some).collect()]))?;
        }
        sheet.row_count = size;
    }
    store(tx, &sheet, &old);
    Ok(sheet)
}

/// `start` counts from 0.
pub fn insert_rows(sheet: Sheet, start: u32, count: u32, tx: &mut Tx) -> Result<Sheet, ToolError> {
    let size = sheet.row_count.saturating_add(count);
    splice(sheet, Dimension::Rows, [size, start, start, count], tx)
}

fn insert_lines(Asked { args, .. }: Asked<'_, Lines>, tx: &mut Tx) -> Result<Sheet, ToolError> {
    let sheet = open(tx, &args.which)?.as_it_is(tx);
    let [size, start, count] = args.within(&sheet)?;
    splice(sheet, args.dimension, [size.saturating_add(count), start, start, count], tx)
}

fn delete_lines(Asked { args, .. }: Asked<'_, Lines>, tx: &mut Tx) -> Result<Sheet, ToolError> {
    let sheet = open(tx, &args.which)?.as_it_is(tx);
    let [size, start, count] = args.within(&sheet)?;
    let end = start.saturating_add(count).min(size);
    splice(sheet, args.dimension, [size - (end - start), start, end, 0], tx)
}

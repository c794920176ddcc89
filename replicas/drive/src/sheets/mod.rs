//! Spreadsheets: their sheets, and the rows of those.
//!
//! A sheet's first row is its header, and is kept in the sheet's own record. Each other row that is not empty is a record,
//! with its cells under the header's names, so that a check can name a column.

mod area;
mod cell;
pub mod layout;
pub mod read;
mod sheet;
mod table;
pub mod write;

use itertools::Itertools;
use stuntbox_kit::{ToolError, Tx, World};

pub use self::area::{Area, letters};
pub use self::cell::{Cell, Render};
pub use self::sheet::{BY_FILE, BY_PLACE, ROWS, Row, SHEETS, Sheet, complete, complete_row, find, of, spreadsheet};

/// Gives a new spreadsheet its sheets, and the first of them the rows of `csv`, as if they were typed in.
pub fn begin(tx: &mut Tx, file: &str, titles: &[String], csv: &str) -> Result<(), ToolError> {
    let usual = ["Sheet1".to_owned()];
    let titles = if titles.is_empty() { &usual } else { titles };
    let sheets: Vec<Sheet> = titles.iter().map(|title| layout::add_to(tx, file, Some(title), None)).try_collect()?;
    let records =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(csv.as_bytes()).into_records();
    let lines: Vec<Vec<_>> =
        records.flatten().map(|record| record.iter().map(|text| Some(Cell::typed(text))).collect()).collect();
    sheets[0].clone().write(tx, (1, 0), lines)
}

pub fn copy(tx: &mut Tx, from: &str, to: &str) {
    let world = World::clone(tx);
    for sheet in of(&world, from) {
        let id = SHEETS.next_id(tx);
        SHEETS.put(tx, Sheet { id, file: to.to_owned(), ..sheet.clone() });
        for row in sheet.rows(&world, ..) {
            let id = ROWS.next_id(tx);
            ROWS.put(tx, Row { id, file: to.to_owned(), ..row.clone() });
        }
    }
}

/// Its first sheet. With `needs_values` a formula is a gap, and without that it is its text.
pub fn to_csv(world: &World, file: &str, needs_values: bool) -> Result<String, ToolError> {
    let Some(sheet) = of(world, file).next() else { return Ok(String::new()) };
    let (lines, mut writer) = (
        sheet.lines(world, ..).collect_vec(),
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new()),
    );
    let (width, mut next) = (lines.iter().map(|(_, line)| line.len()).max().unwrap_or(0), 1);
    for (number, line) in lines {
        line.iter().filter(|_| needs_values).try_for_each(|cell| cell.shown(Render::Formatted).map(drop))?;
        let blanks = std::iter::repeat_n(Vec::new(), (number - next) as usize);
        for line in blanks.chain([line]) {
            // Memory takes any write, and each record is as long as the first.
            let _ = writer.write_record(line.iter().map(Cell::text).pad_using(width, |_| String::new()));
        }
        next = number + 1;
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).trim_end_matches("\r\n").to_owned())
}

//! A1 notation, as in `'Refund log'!A2:C`.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{apply, record};
use stuntbox_kit::{ToolError, World};

use super::{Sheet, of};

/// ZZZ.
pub const MOST_COLUMNS: usize = 18_278;
pub const MOST_ROWS: u32 = 10_000_000;

/// A part of one sheet. With no end it runs to that of the sheet.
#[apply(record)]
pub struct Area {
    pub sheet: String,
    /// From 1.
    pub top: u32,
    /// From 0.
    pub left: usize,
    pub bottom: Option<u32>,
    pub right: Option<usize>,
    /// It was written as one cell, which for a write is only where that starts.
    pub is_one_cell: bool,
}

/// `A` for 0, and `AA` for 26.
pub fn letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.to_string() } else { format!("{}{last}", letters(column / 26 - 1)) }
}

pub fn column_of(letters: &str) -> Option<usize> {
    let digit = |letter: u8| usize::from(letter.to_ascii_uppercase() - b'A') + 1;
    let is_valid = (1..=3).contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_valid.then(|| letters.bytes().fold(0, |sum, letter| sum * 26 + digit(letter)) - 1)
}

/// `B2`, `B` or `2`.
fn corner(text: &str) -> Option<(Option<usize>, Option<u32>)> {
    let text = text.replace('$', "");
    let (letters, digits) = text.split_at(text.find(|letter: char| letter.is_ascii_digit()).unwrap_or(text.len()));
    let column = if letters.is_empty() { None } else { Some(column_of(letters)?) };
    let row =
        if digits.is_empty() { None } else { Some(digits.parse().ok().filter(|row| (1..=MOST_ROWS).contains(row))?) };
    (column.is_some() || row.is_some()).then_some((column, row))
}

impl Area {
    pub fn whole(sheet: &str) -> Self {
        Self { sheet: sheet.to_owned(), top: 1, ..Self::default() }
    }

    /// Without its sheet.
    fn cells(text: &str) -> Option<Self> {
        let (first, last) = text.split_once(':').unwrap_or((text, text));
        let ((left, top), (right, bottom), is_one_cell) = (corner(first)?, corner(last)?, !text.contains(':'));
        if is_one_cell {
            left.and(top)?;
        }
        let (top, left) = (top.unwrap_or(1), left.unwrap_or(0));
        let (bottom, top) = (bottom.map(|bottom| bottom.max(top)), bottom.map_or(top, |bottom| bottom.min(top)));
        let (right, left) = (right.map(|right| right.max(left)), right.map_or(left, |right| right.min(left)));
        Some(Self { sheet: String::new(), top, left, bottom, right, is_one_cell })
    }

    /// With an empty sheet for the first. None if it is no range, whatever the spreadsheet has.
    pub fn parse(text: &str) -> Option<Self> {
        let unquoted = |title: &str| {
            title
                .strip_prefix('\'')
                .and_then(|it| it.strip_suffix('\''))
                .map_or(title.to_owned(), |it| it.replace("''", "'"))
        };
        match text.trim().rsplit_once('!').filter(|_| !text.ends_with('\'')) {
            Some((title, cells)) => Some(Self { sheet: unquoted(title), ..Self::cells(cells)? }),
            None => Some(Self::cells(text.trim()).unwrap_or_else(|| Self::whole(&unquoted(text.trim())))),
        }
    }

    /// With no text it is the whole first sheet.
    pub fn read<'w>(world: &'w World, file: &str, text: &str) -> Result<(&'w Sheet, Self), ToolError> {
        let titled = |title: &str| {
            of(world, file).find(|sheet| title.is_empty() || sheet.title.to_lowercase() == title.to_lowercase())
        };
        let found = Self::parse(text).and_then(|area| Some((titled(&area.sheet)?, area)));
        let found = found.map(|(sheet, area)| (sheet, Self { sheet: sheet.title.clone(), ..area }));
        found.ok_or_else(|| match text.rsplit('!').next().is_some_and(is_r1c1) {
            true => ToolError::unsupported("a range in R1C1 notation is not in this replica"),
            false => ToolError::new(400, "bad_range", format!("Unable to parse range: {}", quote(text))).at("range"),
        })
    }

    pub fn rows(&self) -> RangeInclusive<u32> {
        self.top..=self.bottom.unwrap_or(MOST_ROWS)
    }

    pub fn columns(&self) -> Range<usize> {
        self.left..self.right.map_or(MOST_COLUMNS, |right| right + 1)
    }

    /// With the ends that it has in a sheet of this size.
    pub fn within(&self, sheet: &Sheet) -> Result<Self, ToolError> {
        let (rows, columns) = (sheet.row_count, sheet.column_count);
        if self.top > rows || self.left >= columns {
            let message = format!("Range ({self}) exceeds grid limits. Max rows: {rows}, max columns: {columns}");
            return Err(ToolError::new(400, "bad_range", message).at("range"));
        }
        let (bottom, right) =
            (self.bottom.map_or(rows, |own| own.min(rows)), self.right.map_or(columns - 1, |own| own.min(columns - 1)));
        Ok(Self { bottom: Some(bottom), right: Some(right), ..self.clone() })
    }
}

fn is_r1c1(cells: &str) -> bool {
    cells.starts_with('R') && cells.contains('C') && cells.bytes().all(|byte| b"RC[]-:0123456789".contains(&byte))
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sheet, top, left, bottom, right, .. } = self;
        let is_plain =
            sheet.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') && Self::cells(sheet).is_none();
        if is_plain { write!(f, "{sheet}") } else { write!(f, "'{}'", sheet.replace('\'', "''")) }?;
        match (bottom, right) {
            (None, None) if (*top, *left) == (1, 0) => Ok(()),
            (Some(bottom), Some(right)) if (bottom, right) == (top, left) => write!(f, "!{}{top}", letters(*left)),
            (bottom, right) => {
                let last = right.or(bottom.is_none().then_some(MOST_COLUMNS - 1)).map(letters).unwrap_or_default();
                write!(f, "!{}{top}:{last}{}", letters(*left), bottom.map(|row| row.to_string()).unwrap_or_default())
            }
        }
    }
}

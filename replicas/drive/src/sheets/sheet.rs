//! The records of a sheet and of its rows, and the way between those and a grid of cells.

use std::collections::{BTreeMap, HashSet};
use std::ops::{Bound, RangeBounds};

use itertools::Itertools;
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{Lookup, Object, Records, Set, apply, record};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World, names};

use super::area::{MOST_COLUMNS, MOST_ROWS, column_of};
use super::{Cell, letters};
use crate::files::{self, File, Type, problem};

pub const SHEETS: Records<Sheet> = Records::new("sheets", |sheet| &sheet.id);
pub const BY_FILE: Lookup<Sheet> = SHEETS.lookup("file", |sheet| vec![key(&sheet.file, "", sheet.index)]);
pub const ROWS: Records<Row> = Records::new("rows", |row| &row.id);
pub const BY_PLACE: Lookup<Row> = ROWS.lookup("place", |row| vec![key(&row.file, &row.sheet, row.row)]);

#[apply(record)]
pub struct Sheet {
    pub id: String,
    /// Its spreadsheet's id.
    pub file: String,
    pub title: String,
    /// Its first row, which has the names of its columns.
    pub columns: Vec<String>,
    /// That row, if it has more than text.
    pub header: Option<Vec<Cell>>,
    /// Its place among the spreadsheet's sheets, from 0.
    pub index: u32,
    /// Google's id for it.
    pub sheet_id: u32,
    pub row_count: u32,
    pub column_count: usize,
    pub frozen_rows: u32,
    pub frozen_columns: u32,
}

#[apply(record)]
pub struct Row {
    pub id: String,
    /// Its spreadsheet's id.
    pub file: String,
    /// Its sheet's title.
    pub sheet: String,
    /// Its number. The header is row 1.
    pub row: u32,
    /// Those that are not empty, by the names in the header. A column that has no name of its own goes by its letter.
    pub cells: Object,
    /// The names of the cells that hold a formula.
    pub formulas: Set<String>,
    /// What was typed into the cells that show a date or a number in a format.
    pub entered: Option<BTreeMap<String, String>>,
}

fn key(file: &str, sheet: &str, number: u32) -> String {
    format!("{file}\0{sheet}\0{number:010}")
}

/// In their order.
pub fn of<'w>(world: &'w World, file: &str) -> impl DoubleEndedIterator<Item = &'w Sheet> + use<'w> {
    BY_FILE.scan(world, key(file, "", 0)..=key(file, "", u32::MAX))
}

pub fn spreadsheet<'w>(world: &'w World, name: &str) -> Result<&'w File, ToolError> {
    match files::find(world, "file", name)? {
        file if file.r#type == Type::Spreadsheet => Ok(file),
        file => {
            Err(ToolError::new(400, "not_a_spreadsheet", format!("{} is not a spreadsheet", quote(&file.name)))
                .at("file"))
        }
    }
}

/// By its title in any case, or as `#` and Google's id. With no title it is the first.
pub fn find<'w>(world: &'w World, file: &str, title: Option<&str>) -> Result<&'w Sheet, ToolError> {
    let is_it = |sheet: &&Sheet| {
        title.is_none_or(|title| {
            sheet.title.to_lowercase() == title.to_lowercase() || title == format!("#{}", sheet.sheet_id)
        })
    };
    let unknown = || names::unknown("sheet", title.unwrap_or_default(), of(world, file).map(|sheet| &*sheet.title));
    of(world, file).find(is_it).ok_or_else(|| ToolError::new(400, "bad_range", unknown()).at("sheet"))
}

/// The name of each column, by which a row has its cell.
pub struct Names(Vec<String>);

impl Names {
    /// Where a letter is another column's name, it gets a mark.
    fn name(&self, column: usize) -> String {
        let unnamed =
            || if self.0.contains(&letters(column)) { format!("{}'", letters(column)) } else { letters(column) };
        self.0.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or_else(unnamed)
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        let by_letter = || column_of(name.trim_end_matches('\'')).filter(|column| self.name(*column) == name);
        self.0.iter().position(|own| own == name && !name.is_empty()).or_else(by_letter)
    }

    pub fn line(&self, row: &Row) -> Vec<Cell> {
        let mut line = Vec::new();
        for (name, value, column) in
            row.cells.iter().filter_map(|(name, value)| Some((name, value, self.column(name)?)))
        {
            let formula = value.as_str().filter(|_| row.formulas.contains(name));
            let entered = formula.or_else(|| Some(row.entered.as_ref()?.get(name)?)).map(str::to_owned);
            line.resize(line.len().max(column + 1), Cell::default());
            line[column] = Cell { value: value.clone(), entered };
        }
        line
    }

    pub fn fill(&self, row: &mut Row, line: Vec<Cell>) {
        (row.cells, row.formulas, row.entered) = Default::default();
        for (column, cell) in line.into_iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            match (self.name(column), cell.is_formula(), cell.entered) {
                (name, true, _) => row.formulas.push(name),
                (name, false, Some(text)) => drop(row.entered.get_or_insert_default().insert(name, text)),
                _ => {}
            }
            row.cells.insert(self.name(column), cell.value);
        }
    }
}

impl Sheet {
    pub fn names(&self) -> Names {
        let mut seen = HashSet::new();
        Names(
            self.columns
                .iter()
                .map(|name| if seen.insert(name.trim()) { name.trim().to_owned() } else { String::new() })
                .collect(),
        )
    }

    pub fn header_line(&self) -> Vec<Cell> {
        let of_text = |text: &String| if text.is_empty() { Cell::default() } else { Cell::plain(text.as_str()) };
        self.header.clone().unwrap_or_else(|| self.columns.iter().map(of_text).collect())
    }

    /// The records among these rows, from the top down.
    pub fn rows<'w, R: RangeBounds<u32>>(
        &self,
        world: &'w World,
        numbers: R,
    ) -> impl DoubleEndedIterator<Item = &'w Row> + use<'w, R> {
        let end =
            |bound: Bound<&u32>, last| if bound == Bound::Unbounded { Bound::Included(last) } else { bound.cloned() };
        let [first, last] = [end(numbers.start_bound(), 0), end(numbers.end_bound(), u32::MAX)];
        BY_PLACE.scan(
            world,
            (first.map(|row| key(&self.file, &self.title, row)), last.map(|row| key(&self.file, &self.title, row))),
        )
    }

    /// Each of these rows that is not empty, with its number.
    pub fn lines<'w, R: RangeBounds<u32>>(
        &self,
        world: &'w World,
        numbers: R,
    ) -> impl Iterator<Item = (u32, Vec<Cell>)> + use<'w, R> {
        let (header, names) =
            ((numbers.contains(&1) && !self.columns.is_empty()).then(|| (1, self.header_line())), self.names());
        header.into_iter().chain(self.rows(world, numbers).map(move |row| (row.row, names.line(row))))
    }

    /// The number of its last row that is not empty, or 0.
    pub fn last_row(&self, world: &World) -> u32 {
        self.rows(world, ..).next_back().map_or(u32::from(!self.columns.is_empty()), |row| row.row)
    }

    /// A sheet grows as rows are added, with no write to its own record.
    pub fn as_it_is(&self, world: &World) -> Self {
        Self {
            row_count: self.row_count.max(self.last_row(world)),
            column_count: self.column_count.max(self.columns.len()),
            ..self.clone()
        }
    }

    /// The cells of the rows stay in their columns, under the new names.
    pub fn set_header(&mut self, tx: &mut Tx, line: Vec<Cell>) {
        self.rearrange(tx, line, |line| line);
    }

    /// Gives it this header, and each row the cells that `change` makes of those it had.
    pub fn rearrange(&mut self, tx: &mut Tx, mut header: Vec<Cell>, change: impl Fn(Vec<Cell>) -> Vec<Cell>) {
        let (before, old, world) = (self.clone(), self.names(), World::clone(tx));
        header.truncate(header.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        self.columns = header.iter().map(Cell::text).collect();
        self.header = header
            .iter()
            .any(|cell| cell.entered.is_some() || !cell.value.is_string() && !cell.is_empty())
            .then_some(header);
        if *self != before {
            SHEETS.put(tx, self.clone());
        }
        let new = self.names();
        for row in self.rows(&world, ..) {
            let mut changed = row.clone();
            new.fill(&mut changed, change(old.line(row)));
            // To lose a cell is the agent's doing, and to have it under another name is not.
            match changed.cells.len() {
                0 => drop(ROWS.delete(tx, &row.id)),
                count if count < row.cells.len() => ROWS.put(tx, changed),
                _ if changed != *row => tx.aside(|tx| ROWS.put(tx, changed)),
                _ => {}
            }
        }
    }

    /// Writes `lines` from a row and a column on. None leaves a cell as it is.
    pub fn write(
        &mut self,
        tx: &mut Tx,
        (top, left): (u32, usize),
        lines: Vec<Vec<Option<Cell>>>,
    ) -> Result<(), ToolError> {
        let right = left + lines.iter().map(Vec::len).max().unwrap_or(0);
        if right > MOST_COLUMNS || lines.len() > (MOST_ROWS + 1).saturating_sub(top) as usize {
            return Err(ToolError::invalid(
                "values",
                format!("a sheet has at most {MOST_ROWS} rows and {MOST_COLUMNS} columns"),
            ));
        } else if right > self.column_count {
            self.column_count = right;
            tx.aside(|tx| SHEETS.put(tx, self.clone()));
        }
        let mut names = self.names();
        for (number, cells) in (top..).zip(lines) {
            let known = BY_PLACE.find(tx, &key(&self.file, &self.title, number)).next().cloned();
            let mut line = if number == 1 {
                self.header_line()
            } else {
                known.as_ref().map(|row| names.line(row)).unwrap_or_default()
            };
            line.resize(line.len().max(left + cells.len()), Cell::default());
            line[left..]
                .iter_mut()
                .zip(cells)
                .for_each(|(own, cell)| *own = cell.unwrap_or_else(|| std::mem::take(own)));
            if number == 1 {
                self.set_header(tx, line);
                names = self.names();
                continue;
            }
            let mut row = known.clone().unwrap_or_else(|| Row {
                file: self.file.clone(),
                sheet: self.title.clone(),
                row: number,
                ..Row::default()
            });
            names.fill(&mut row, line);
            match known {
                Some(known) if row.cells.is_empty() => drop(ROWS.delete(tx, &known.id)),
                Some(known) if known != row => ROWS.put(tx, row),
                None if !row.cells.is_empty() => {
                    row.id = ROWS.next_id(tx);
                    ROWS.put(tx, row);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The next one of a spreadsheet, with a new sheet's usual size.
    pub fn blank(world: &World, file: &str) -> Self {
        let others = of(world, file).collect_vec();
        let (index, sheet_id) = (
            others.last().map(|last| last.index + 1),
            others.iter().map(|sheet| sheet.sheet_id.saturating_add(1)).max(),
        );
        let title = (others.len() + 1..)
            .map(|number| format!("Sheet{number}"))
            .find(|title| others.iter().all(|sheet| sheet.title != *title));
        let (title, index, sheet_id) = (title.unwrap_or_default(), index.unwrap_or(0), sheet_id.unwrap_or(0));
        Self { file: file.to_owned(), title, index, sheet_id, row_count: 1000, column_count: 26, ..Self::default() }
    }
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Sheet, Problem> {
    let file = &spreadsheet(tx, &patched.over(Sheet::default())?.file).map_err(problem)?.id;
    let sheet = Sheet { file: file.clone(), ..patched.over(Sheet::blank(tx, file))? };
    if of(tx, file).any(|other| other.id != sheet.id && other.title.to_lowercase() == sheet.title.to_lowercase()) {
        return Err(Problem::at(
            "title",
            format!("the spreadsheet has a sheet called {} already", quote(&sheet.title)),
        ));
    } else if sheet.row_count == 0 || sheet.column_count == 0 {
        return Err(Problem::new("a sheet has at least one row and one column"));
    }
    Ok(sheet)
}

pub fn complete_row(patched: &Patched<'_>, tx: &Tx) -> Result<Row, Problem> {
    let mut row = patched.over(Row::default())?;
    let file = &spreadsheet(tx, &row.file).map_err(problem)?.id;
    let sheet = find(tx, file, Some(&*row.sheet).filter(|title| !title.is_empty())).map_err(problem)?;
    (row.file, row.sheet) = (file.clone(), sheet.title.clone());
    row.row = if row.row == 0 { sheet.last_row(tx).max(1) + 1 } else { row.row };
    if !(2..=MOST_ROWS).contains(&row.row) || sheet.rows(tx, row.row..=row.row).any(|other| other.id != row.id) {
        return Err(Problem::at("row", format!("row {} is taken; row 1 is the sheet's `columns`", row.row)));
    }
    let names = sheet.names();
    for (name, value) in row.cells.iter() {
        let unknown = || Problem::at("cells", names::unknown("column", name, sheet.columns.iter().map(String::as_str)));
        names.column(name).ok_or_else(unknown)?;
        Cell::of(value.clone(), false).map_err(|error| Problem::at(format!("cells.{name}"), error.message))?;
    }
    Ok(row)
}

//! The table that Sheets' `append` writes below: a block of cells that no empty row or column parts.

use stuntbox_kit::World;

use super::{Area, Row, Sheet};

/// Over more rows than this no empty one is looked for, so that an append costs the same in a sheet of any length.
const MOST_WALKED: u32 = 200;

/// The columns that a table is known to have.
struct Span {
    left: usize,
    right: usize,
}

impl Span {
    /// Whether a row with these cells touches the table, which then grows to take them in.
    fn joins(&mut self, filled: &[usize]) -> bool {
        while self.left > 0 && filled.contains(&(self.left - 1)) {
            self.left -= 1;
        }
        while filled.contains(&(self.right + 1)) {
            self.right += 1;
        }
        filled.iter().any(|column| (self.left..=self.right).contains(column))
    }
}

/// The last one that has a cell in `range`.
pub fn last_in(sheet: &Sheet, range: &Area, world: &World) -> Option<Area> {
    let names = sheet.names();
    let of_row = |row: &Row| Vec::from_iter(row.cells.keys().filter_map(|name| names.column(name)));
    let filled = |number: u32| match number {
        1 => Vec::from_iter((0..sheet.columns.len()).filter(|column| !sheet.columns[*column].is_empty())),
        _ => sheet.rows(world, number..=number).next().map(of_row).unwrap_or_default(),
    };
    let rows = sheet.rows(world, range.rows()).rev().map(|row| (row.row, of_row(row)));
    let (start, column, line) = rows.chain((range.top == 1).then(|| (1, filled(1)))).find_map(|(number, line)| {
        let column = line.iter().copied().filter(|column| range.columns().contains(column)).max()?;
        Some((number, column, line))
    })?;
    let mut span = Span { left: column, right: column };
    span.joins(&line);
    let [top, bottom] = [1, sheet.last_row(world)].map(|end| {
        let mut reached = start;
        while reached != end {
            let next = if end < reached { reached - 1 } else { reached + 1 };
            if !span.joins(&filled(next)) {
                break;
            }
            let is_far = reached == start && next.abs_diff(end) > MOST_WALKED;
            reached = if is_far && span.joins(&filled(end)) { end } else { next };
        }
        reached
    });
    Some(Area { top, left: span.left, bottom: Some(bottom), right: Some(span.right), ..Area::whole(&sheet.title) })
}

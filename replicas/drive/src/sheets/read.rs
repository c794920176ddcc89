//! Reading a range.

use stuntbox_kit::typed::{Asked, NonBlank, Operation, apply, arguments, record};
use stuntbox_kit::{Pager, ToolError, Tx};

use super::{Area, Cell, Render, Row, Sheet, spreadsheet};

pub const READ: Operation<Which, Reading, Grid> = Operation::new("read_sheet", read);

/// A range of no more rows than this is read as a few records are.
const SHORT: u32 = 200;

#[apply(arguments)]
pub struct Which {
    /// The spreadsheet's id, or a name that only it has.
    pub file: NonBlank,
    /// A sheet's title, or a range like Sheet1!A2:C10. By default the whole first sheet.
    pub range: Option<String>,
}

impl Which {
    pub fn is_short(&self) -> bool {
        self.range
            .as_deref()
            .and_then(Area::parse)
            .is_some_and(|area| area.bottom.is_some_and(|bottom| bottom - area.top < SHORT))
    }
}

#[apply(record)]
pub struct Reading {
    /// How a door shows the cells. It gets no pages.
    pub render: Option<Render>,
}

#[apply(record)]
pub struct Grid {
    /// Its `columns` are the first row.
    pub sheet: Sheet,
    pub area: Area,
    /// The others that are not empty, from the top down.
    pub rows: Vec<Row>,
    pub next_page: Option<String>,
}

impl Grid {
    /// Each row of its area from the top on, with its cells from the area's left on. Empty ones at an end are left out.
    pub fn lines(&self) -> Vec<Vec<Cell>> {
        let (names, area, mut lines) = (self.sheet.names(), &self.area, Vec::new());
        let header = (area.top == 1).then(|| (1, self.sheet.header_line()));
        for (number, line) in header.into_iter().chain(self.rows.iter().map(|row| (row.row, names.line(row)))) {
            let mut line = Vec::from_iter(line.into_iter().take(area.columns().end).skip(area.left));
            line.truncate(line.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
            if !line.is_empty() {
                lines.resize(number.saturating_sub(area.top) as usize, Vec::new());
                lines.push(line);
            }
        }
        lines
    }
}

fn read(Asked { args, options, request }: Asked<'_, Which, Reading>, tx: &mut Tx) -> Result<Grid, ToolError> {
    let (sheet, area) = Area::read(tx, &spreadsheet(tx, &args.file)?.id, args.range.as_deref().unwrap_or_default())?;
    let (sheet, pager) = (
        sheet.as_it_is(tx),
        if options.render.is_some() { Pager::of_size(usize::MAX) } else { Pager::for_list(request, tx) },
    );
    let (area, names, after) = (area.within(&sheet)?, sheet.names(), pager.after::<u32>()?);
    let top = after.map_or(area.top, |last| last.saturating_add(1).max(area.top));
    let show = |row: &&Row| {
        let mut row = Row::clone(row);
        row.cells.retain(|name, _| names.column(name).is_some_and(|column| area.columns().contains(&column)));
        row.entered.iter_mut().for_each(|entered| entered.retain(|name, _| row.cells.contains_key(name)));
        row
    };
    let rows = sheet.rows(tx, top..).take_while(|row| area.rows().contains(&row.row));
    let page = pager.take(rows, show, |last, _| pager.cursor(last.row));
    let grid = Grid { sheet, area, rows: page.rows, next_page: page.next };
    match options.render {
        Some(_) if grid.next_page.is_some() => {
            Err(ToolError::unsupported("a range that holds over 16 MiB is not in this replica"))
        }
        Some(render) => {
            let has_formula = grid.sheet.header.is_some() || grid.rows.iter().any(|row| !row.formulas.is_empty());
            has_formula
                .then(|| grid.lines())
                .iter()
                .flatten()
                .flatten()
                .try_for_each(|cell| cell.shown(render).map(drop))?;
            Ok(grid)
        }
        None => Ok(grid),
    }
}

//! The page that a vendor's door asks a tool for, by a count of rows or by a place, and in either direction.

use std::ops::Range;

use crate::typed::{apply, record};
use crate::{Pager, Request, ToolError};

#[apply(record)]
pub struct Window {
    pub size: usize,
    /// How many rows to pass over first.
    pub skip: usize,
    /// The rows begin beyond this place in the list's order.
    pub from: Option<String>,
    /// They are read from the end of the list towards its start.
    pub is_backwards: bool,
}

/// One page of a list that only a door reads.
#[apply(record)]
#[serde(bound(deserialize = "Row: serde::Deserialize<'de> + Default"))]
#[schemars(bound = "Row: schemars::JsonSchema + serde::Serialize + Default")]
pub struct DoorPage<Row> {
    pub page: Vec<Row>,
    /// How many rows come before it.
    pub start: usize,
    pub total: usize,
}

impl<Row> DoorPage<Row> {
    pub fn has_more(&self) -> bool {
        self.start + self.page.len() < self.total
    }
}

impl Window {
    pub fn first(size: usize) -> Self {
        Self { size, ..Self::default() }
    }

    /// The window of a door, or else the one that the call's `limit` and `page` ask for, with a pager to fill it.
    pub fn or_asked<'a>(
        door: Option<&Self>,
        request: &Request<'a>,
        usual: usize,
    ) -> Result<(Self, Pager<'a>), ToolError> {
        let pager = Pager::new(request, usual);
        match door {
            Some(window) => Ok((window.clone(), pager.with_limit(window.size))),
            None => Ok((Self { from: pager.after()?, ..Self::first(pager.limit()) }, pager)),
        }
    }

    /// `rows` in the order of their places, from the window's start on.
    pub fn sorted<Row>(&self, rows: Vec<Row>, is_falling: bool, place: impl Fn(&Row) -> String) -> Vec<Row> {
        let is_falling = is_falling != self.is_backwards;
        let is_beyond =
            |own: &String| self.from.as_ref().is_none_or(|from| if is_falling { own < from } else { own > from });
        let mut rows: Vec<_> =
            rows.into_iter().map(|row| (place(&row), row)).filter(|(own, _)| is_beyond(own)).collect();
        rows.sort_by(|(one, _), (other, _)| if is_falling { other.cmp(one) } else { one.cmp(other) });
        rows.into_iter().skip(self.skip).map(|(_, row)| row).collect()
    }

    /// Its part of a list of `total` rows, in which a row's place is its number.
    pub fn range(&self, total: usize) -> Range<usize> {
        let from = self.from.as_ref().map(|from| from.parse::<usize>().unwrap_or(total).min(total));
        if self.is_backwards {
            let end = from.unwrap_or(total);
            return end.saturating_sub(self.size)..end;
        }
        let start = from.map_or(0, |from| from + 1).saturating_add(self.skip).min(total);
        start..start.saturating_add(self.size).min(total)
    }

    /// As [`Window::range`], with each of those rows as `show` gives it.
    pub fn cut<Row, Shown>(
        &self,
        rows: impl IntoIterator<Item = Row>,
        show: impl FnMut(Row) -> Shown,
    ) -> DoorPage<Shown> {
        let mut rows = Vec::from_iter(rows);
        let (range, total) = (self.range(rows.len()), rows.len());
        DoorPage { start: range.start, page: rows.drain(range).map(show).collect(), total }
    }
}

/// Text that sorts as the time does, for a place or an index.
pub fn time_key(time: jiff::Timestamp) -> String {
    format!("{:016}", time.as_millisecond() - jiff::Timestamp::MIN.as_millisecond())
}

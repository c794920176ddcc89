//! Connections: lists that come in pages, by `first` and `after` or by `last` and `before`.

use std::fmt::Display;
use std::rc::Rc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use stuntbox_kit::json::quote;
use stuntbox_kit::typed::{apply, arguments};
use stuntbox_kit::{DoorPage, ToolError, Window};

use crate::{Field, Resolution, Resolved, object};

const CURSOR: &str = "cursor:";

#[apply(arguments)]
pub struct Paging {
    pub first: Option<usize>,
    pub after: Option<String>,
    pub last: Option<usize>,
    pub before: Option<String>,
}

/// The cursor of the row that has this place in its list's order.
pub fn cursor(place: impl Display) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(format!("{CURSOR}{place}"))
}

impl Paging {
    pub fn window(&self, usual: usize) -> Result<Window, ToolError> {
        let is_backwards = self.last.is_some() || self.first.is_none() && self.before.is_some();
        let (size, from, other) = match is_backwards {
            true => (self.last, &self.before, &self.after),
            false => (self.first, &self.after, &self.before),
        };
        if other.is_some() {
            return Err(ToolError::unsupported("a page that ends at a cursor is not in this replica"));
        }
        let read = |text: &String| {
            let plain = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let place = plain.and_then(|plain| Some(plain.strip_prefix(CURSOR)?.to_owned()));
            place.ok_or_else(|| ToolError::invalid("after", format!("{} is not a valid cursor.", quote(text))))
        };
        let from = from.as_ref().filter(|text| !text.is_empty()).map(read).transpose()?;
        Ok(Window { size: size.unwrap_or(usual), skip: 0, from, is_backwards })
    }
}

type Row<'w, T> = Rc<dyn Fn(usize) -> T + 'w>;
type Others<'w> = Box<dyn Fn(&Field<'_>) -> Resolution<'w> + 'w>;

/// One page.
#[derive(Default)]
pub struct Connection<'w> {
    length: usize,
    /// The node and the cursor of the row at a place in the page.
    rows: Option<(Row<'w, Resolved<'w>>, Row<'w, String>)>,
    total: usize,
    has_next: bool,
    has_previous: bool,
    others: Option<Others<'w>>,
}

impl<'w> Connection<'w> {
    /// The rows that a tool read for `window`, in its direction. `has_more` says that others lie beyond them.
    pub fn of_places<T>(
        window: &Window,
        (rows, total, has_more): (&'w [T], usize, bool),
        node: impl Fn(&'w T) -> Resolved<'w> + 'w,
        place: impl Fn(&T) -> String + 'w,
    ) -> Self {
        let (length, is_backwards, has_passed) = (rows.len(), window.is_backwards, window.from.is_some());
        let (has_next, has_previous) = if is_backwards { (has_passed, has_more) } else { (has_more, has_passed) };
        let row = move |at: usize| &rows[if is_backwards { length - 1 - at } else { at }];
        let rows = Some((Rc::new(move |at| node(row(at))) as _, Rc::new(move |at| cursor(place(row(at)))) as _));
        Self { length, rows, total, has_next, has_previous, others: None }
    }

    pub fn of_page<T>(page: &'w DoorPage<T>, node: impl Fn(&'w T) -> Resolved<'w> + 'w) -> Self {
        Self::numbered(page.start, page.page.len(), page.total, move |at| node(&page.page[at]))
    }

    /// Rows whose cursors are their numbers.
    fn numbered(start: usize, length: usize, total: usize, node: impl Fn(usize) -> Resolved<'w> + 'w) -> Self {
        let rows = Some((Rc::new(node) as _, Rc::new(move |at| cursor(start + at)) as _));
        Self { length, rows, total, has_next: start + length < total, has_previous: start > 0, others: None }
    }

    /// For a connection that has more fields than the usual ones.
    #[must_use]
    pub fn with(self, others: impl Fn(&Field<'_>) -> Resolution<'w> + 'w) -> Self {
        Self { others: Some(Box::new(others)), ..self }
    }

    fn each(&self, show: impl Fn(&(Row<'w, Resolved<'w>>, Row<'w, String>), usize) -> Resolved<'w>) -> Resolved<'w> {
        self.rows.iter().flat_map(|rows| (0..self.length).map(|place| show(rows, place))).collect()
    }

    fn page_info(&self) -> Resolved<'w> {
        let cursor = |place| self.rows.as_ref().filter(|_| self.length > 0).map(|(_, cursor)| cursor(place));
        let (start, end) = (cursor(0), cursor(self.length.saturating_sub(1)));
        let Self { has_next, has_previous, .. } = *self;
        object(move |field| {
            Ok(match field.name {
                "hasNextPage" => has_next.into(),
                "hasPreviousPage" => has_previous.into(),
                "startCursor" => start.as_ref().into(),
                "endCursor" => end.as_ref().into(),
                _ => return Err(field.lacking()),
            })
        })
    }
}

fn edge<'w>((node, cursor): &(Row<'w, Resolved<'w>>, Row<'w, String>), place: usize) -> Resolved<'w> {
    let (node, cursor) = (node.clone(), cursor.clone());
    object(move |field| match field.name {
        "node" => Ok(node(place)),
        "cursor" => Ok(cursor(place).into()),
        _ => Err(field.lacking()),
    })
}

impl<'w> From<Connection<'w>> for Resolved<'w> {
    fn from(page: Connection<'w>) -> Self {
        object(move |field| match (field.name, &page.others) {
            ("nodes", _) => Ok(page.each(|(node, _), place| node(place))),
            ("edges", _) => Ok(page.each(edge)),
            ("pageInfo", _) => Ok(page.page_info()),
            ("totalCount", _) => Ok(page.total.into()),
            (_, Some(others)) => others(field),
            (_, None) => Err(field.lacking()),
        })
    }
}

impl Field<'_> {
    /// The page of `items` that the field's arguments ask for.
    pub fn page<'w, T: Copy + 'w>(
        &self,
        items: impl IntoIterator<Item = T>,
        node: impl Fn(T) -> Resolved<'w> + 'w,
    ) -> Result<Connection<'w>, ToolError> {
        let [first, last] = ["first", "last"].map(|name| self.arg(name));
        let [after, before] = ["after", "before"].map(|name| self.arg(name));
        let window = Paging { first, after, last, before }.window(self.usual_page)?;
        let DoorPage { page, start, total } = window.cut(items, |item| item);
        Ok(Connection::numbered(start, page.len(), total, move |at| node(page[at])))
    }
}

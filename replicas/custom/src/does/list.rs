//! `does: {list: …}`: the records that the arguments ask for, a page at a time.

use std::cell::{Cell, LazyCell};

use serde_json::Value;
use stuntbox_kit::shape::Kind;
use stuntbox_kit::{Id, Record, Request, ToolError, Tx, World};

use super::added_pages::as_page;
use super::filter::Filter;
use super::paging::{Window, cursor_at, link};
use super::{Action, Outcome, Store};

pub const LIST_VARIABLES: [&str; 18] = [
    "records",
    "count",
    "total",
    "has_more",
    "limit",
    "offset",
    "next_offset",
    "page",
    "pages",
    "next_page",
    "previous_page",
    "next_cursor",
    "first_id",
    "last_id",
    "next_url",
    "previous_url",
    "next_path",
    "previous_path",
];
/// A result holds these as paths, so that it replays in any sandbox. The door makes URLs of them.
pub const URL_VARIABLES: [&str; 2] = ["next_url", "previous_url"];

type Rows<'a> = Box<dyn Iterator<Item = (&'a Id, &'a Record)> + 'a>;

impl Action {
    pub(super) fn list(&self, store: &Store, request: &Request<'_>, tx: &Tx) -> Result<Outcome, ToolError> {
        let (pager, others) = self.pager(request, tx).unzip();
        let args = others.as_ref().unwrap_or(request.args);
        let table = tx.table(&store.name).ok_or_else(|| ToolError::broken(format!("{} is missing", store.name)))?;
        let filters = self.filters(store, self.given(args, true)?, tx)?;
        let Window { mut after, mut skip, mut size } = self.paging.window(args, table)?;
        if let Some(pager) = pager {
            let asked = size.filter(|_| self.paging.is_used_in(args)).unwrap_or(pager.limit());
            (after, skip, size) = (pager.after()?, 0, Some(asked.min(self.paging.largest)));
        }
        let is_past = |id: &Id| {
            after.is_some_and(|at| table.position(id).is_some_and(|own| own == at || (own < at) != self.newest_first))
        };
        let mut rest = self.matching(store, &filters, tx).skip_while(|(id, _)| is_past(id)).skip(skip);
        let mut rows = Vec::new();
        let mut added = pager.zip(size).map(|(pager, size)| {
            let show = |row: &(_, &Record)| store.shown(row.1);
            let noting = rest.by_ref().inspect(|row| rows.push(*row));
            pager.with_limit(size).take(noting, show, |(id, _), _| pager.cursor(table.position(id)))
        });
        let has_more = match &added {
            Some(page) => page.next.is_some() && rows.pop().is_some(),
            None => {
                rows.extend(rest.by_ref().take(size.unwrap_or(usize::MAX)));
                self.check_length(rows.len(), size, tx)?;
                rest.next().is_some()
            }
        };
        let shown = Cell::new(added.as_mut().map(|page| std::mem::take(&mut page.rows)));

        let total = LazyCell::new(|| self.matching(store, &filters, tx).count());
        let (paging, first) = (&self.paging, self.paging.first_page());
        let page = size.map_or(0, |size| skip / size).saturating_add(first);
        let pages = || size.map_or(1, |size| total.div_ceil(size));
        let id_of = |row: Option<&(&Id, &Record)>| row.map_or(Value::Null, |(id, _)| store.id_value(id));
        let next_cursor = match rows.last().filter(|_| has_more) {
            Some(last) if self.has_number_cursor() => id_of(Some(last)),
            last => last.and_then(|(id, _)| table.position(id)).map(cursor_at).into(),
        };
        let to = |name: &Option<String>, value: Value| {
            Some(link(self.route.as_ref()?, &self.base_path, args, name.as_ref()?, value))
        };
        let by_number = |page: usize, offset: usize| match after {
            None => to(&paging.offset, offset.into()).or_else(|| to(&paging.page, page.into())),
            Some(_) => None,
        };
        let next_offset = skip.saturating_add(rows.len());
        let next_page = page.saturating_add(1);
        let next =
            has_more.then(|| by_number(next_page, next_offset).or_else(|| to(&paging.cursor, next_cursor.clone())));
        let previous = (skip > 0).then(|| by_number(page.saturating_sub(1), skip.saturating_sub(size.unwrap_or(skip))));
        let (next, previous) = (next.flatten(), previous.flatten());

        let mut outcome = self.outcome(&|name| match name {
            "records" => shown.take().unwrap_or_else(|| rows.iter().map(|row| store.shown(row.1)).collect()).into(),
            "count" => rows.len().into(),
            "total" => (*total).into(),
            "has_more" => has_more.into(),
            "limit" => size.unwrap_or(rows.len()).into(),
            "offset" => skip.into(),
            "next_offset" => has_more.then_some(next_offset).into(),
            "page" => page.into(),
            "pages" => pages().into(),
            "next_page" => has_more.then_some(next_page).into(),
            "previous_page" => (page > first).then(|| page - 1).into(),
            "next_cursor" => next_cursor.clone(),
            "first_id" => id_of(rows.first()),
            "last_id" => id_of(rows.last()),
            "next_url" | "next_path" => next.clone().into(),
            "previous_url" | "previous_path" => previous.clone().into(),
            _ => Value::Null,
        });
        let by_page = |is_wanted: bool, page: &dyn Fn() -> usize| {
            (is_wanted && after.is_none() && paging.page.is_some()).then(|| to(&paging.page, page().into())).flatten()
        };
        let (start, end) = (by_page(skip > 0, &|| first), by_page(has_more, &|| first.saturating_add(pages() - 1)));
        let links = [("next", next), ("prev", previous), ("first", start), ("last", end)];
        let links: Vec<_> =
            links.into_iter().filter_map(|(rel, to)| Some(format!("<{}>; rel=\"{rel}\"", to?))).collect();
        if !links.is_empty() {
            outcome.headers.push(("link".to_owned(), links.join(", ")));
        }
        if let Some(page) = added.filter(|page| !page.is_bare) {
            outcome.result = as_page(outcome.result, page.next);
        }
        Ok(outcome)
    }

    /// To cut a page short in silence would make it look like the last.
    fn check_length(&self, length: usize, size: Option<usize>, tx: &Tx) -> Result<(), ToolError> {
        let largest = self.paging.largest;
        match self.paging.limit.as_ref().zip(size) {
            _ if length <= largest || tx.whole_lists => Ok(()),
            Some((name, size)) => {
                Err(ToolError::invalid(name, format!("{name}: a page has at most {largest}, not {size}")))
            }
            None => Err(self.gap(&format!("a list of over {largest} records"), "give it `paging`")),
        }
    }

    fn matching<'a>(&self, store: &Store, filters: &'a [Filter], world: &'a World) -> Rows<'a> {
        let candidates = world.candidates(&store.name, filters.iter().filter_map(Filter::for_index));
        let found = candidates.filter(|(_, record)| filters.iter().all(|filter| filter.holds(record)));
        if self.newest_first { Box::new(found.rev()) } else { Box::new(found) }
    }

    fn has_number_cursor(&self) -> bool {
        self.paging.cursor.as_ref().is_some_and(|name| matches!(self.parameters.shape.field(name).kind, Kind::Integer))
    }
}

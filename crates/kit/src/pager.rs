//! Pages for the tools that list: the arguments `limit` and `page`, and `next_page` in the result.
//!
//! A cursor holds a place in the list's order, and not a count of rows. So a write between two pages makes the next one
//! neither skip nor repeat a record that has kept its place.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::json::{field, quote, text};
use crate::shape::Schema;
use crate::{Problem, Request, Tool, ToolError, Tx, Weight, schema};

pub const LIMIT: &str = "limit";
pub const PAGE: &str = "page";
pub const NEXT_PAGE: &str = "next_page";

/// The usual page of a tool that gives a bare list. It is large, so that data of ordinary size needs no second call.
pub const USUAL: usize = 1000;
pub const LARGEST: usize = 2500;
/// A page ends early at this much memory, since one row may be large.
const MAX_BYTES: usize = 16 << 20;

/// How a tool that uses a [`Pager`] differs from others.
#[derive(Debug, Clone, Copy)]
pub struct Pages {
    /// For a tool whose result is a bare list while that is whole: the field that has the rows of a page.
    pub list: Option<&'static str>,
    /// The arguments that it lacks where [lists are whole](Tx::whole_lists).
    pub optional: &'static [&'static str],
}

impl Tool {
    /// For a built-in tool that returns an object, and always one page.
    #[must_use]
    pub fn paged(self, usual: usize, largest: usize) -> Self {
        let parameters = self.parameters.map(move |own| {
            let mut parameters = own.json.clone();
            parameters["properties"][LIMIT] = limit_schema(usual, largest);
            parameters["properties"][PAGE] = page_schema();
            Schema::built_in(parameters)
        });
        let result = self.result.map(|result| result.map(|own| with_next_page(own.clone())));
        Self { parameters, result, pages: Some(Pages { list: None, optional: &[] }), ..self }
    }

    /// As [`Tool::paged`], for one that uses [`Pager::for_list`].
    #[must_use]
    pub fn paged_if_long(self) -> Self {
        Self { pages: Some(Pages { list: None, optional: &[LIMIT, PAGE] }), ..self.paged(USUAL, LARGEST) }
    }

    /// For an operation that returns [`Listed`] rows, which `description` is about.
    #[must_use]
    pub fn listing(mut self, name: &'static str, description: &'static str) -> Self {
        let bare_or_paged = move |rows: &Value| {
            let list = schema::with(rows.clone(), "description", description);
            json!({"anyOf": [list, with_next_page(schema::object([(name, list.clone())]))]})
        };
        let (result, tool) = (self.result.take().map(|rows| rows.map(bare_or_paged)), self.paged_if_long());
        let description = format!("{} A long list comes in pages, as {{{name}, {NEXT_PAGE}}}.", tool.description);
        Self { result, description, pages: tool.pages.map(|pages| Pages { list: Some(name), ..pages }), ..tool }
    }

    /// For a tool whose schema a user wrote: adds `arguments`, which are [`LIMIT`], [`PAGE`] or both.
    pub fn add_pages(&mut self, arguments: &[&str], pages: Pages) -> Result<(), Problem> {
        let mut parameters = self.parameters.json.clone();
        for name in arguments {
            parameters["properties"][name] = if *name == LIMIT { limit_schema(USUAL, LARGEST) } else { page_schema() };
        }
        (self.parameters, self.pages) = (Schema::compile(parameters)?.closed().into(), Some(pages));
        Ok(())
    }

    /// The schema of what [`Tool::unwrapped`] gives.
    pub fn unwrapped_schema(&self) -> Option<&Value> {
        self.result.as_deref().map(|result| self.list_name().map_or(result, |_| &result["anyOf"][0]))
    }

    /// A result in the one form that checks know: a bare list, also where it came as a page.
    pub fn unwrapped<'v>(&self, result: &'v Value) -> &'v Value {
        self.list_name().and_then(|name| result.get(name)).unwrap_or(result)
    }

    /// Refuses to page where [lists are whole](Tx::whole_lists).
    pub fn check_asks_for_no_page(&self, args: &Value) -> Result<(), Problem> {
        let mut optional = self.pages.iter().flat_map(|pages| pages.optional);
        let given = optional.find(|name| args.get(name).is_some());
        given.map_or(Ok(()), |name| Err(Problem::at(*name, format!("unknown argument {}", quote(name)))))
    }

    fn list_name(&self) -> Option<&'static str> {
        self.pages?.list
    }
}

fn limit_schema(usual: usize, largest: usize) -> Value {
    let description = format!("The most to give in one page. By default {usual}.");
    json!({"type": "integer", "description": description, "minimum": 1, "maximum": largest})
}

fn with_next_page(mut result: Value) -> Value {
    result["properties"][NEXT_PAGE] = schema::text("There are more: give this as `page`.");
    result
}

fn page_schema() -> Value {
    schema::text("The next_page of the reply before, with the other arguments as they were.")
}

/// The page that one call asks for.
#[derive(Debug, Clone, Copy)]
pub struct Pager<'a> {
    tool: &'a str,
    page: Option<&'a str>,
    limit: usize,
    max_bytes: usize,
    /// Whether the call has `limit` or `page`.
    is_asked_for: bool,
}

impl<'a> Pager<'a> {
    /// It takes every row.
    pub const WHOLE: Self =
        Self { tool: "", page: None, limit: usize::MAX, max_bytes: usize::MAX, is_asked_for: false };

    pub fn new(request: &Request<'a>, usual: usize) -> Self {
        // Models fill an optional that they do not use with "".
        let page = Some(text(request.args, PAGE).trim()).filter(|page| !page.is_empty());
        let limit = field(request.args, LIMIT).as_u64().and_then(|limit| usize::try_from(limit).ok());
        let is_asked_for = page.is_some() || limit.is_some();
        Self { tool: request.tool, page, limit: limit.unwrap_or(usual), max_bytes: MAX_BYTES, is_asked_for }
    }

    /// For a tool that has pages only where [lists are not whole](Tx::whole_lists).
    pub fn for_list(request: &Request<'a>, tx: &Tx) -> Self {
        if tx.whole_lists { Self::WHOLE } else { Self::new(request, USUAL) }
    }

    /// For a vendor's door that has a size of its own, and finds the page's start by itself.
    pub fn of_size(limit: usize) -> Self {
        Self { limit, max_bytes: MAX_BYTES, is_asked_for: true, ..Self::WHOLE }
    }

    #[must_use]
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// The cursor for the rows after `place`. It is opaque, so that nothing in it reads as text that the agent was shown.
    pub fn cursor(&self, place: impl Serialize) -> String {
        URL_SAFE_NO_PAD.encode(json!([self.tool, place]).to_string())
    }

    /// The place in the call's [cursor](Pager::cursor). None for the first page.
    pub fn after<Place: DeserializeOwned>(&self) -> Result<Option<Place>, ToolError> {
        self.read_cursor(|page| Self::place_in(self.tool, page))
    }

    /// None unless `cursor` is one of that tool's.
    pub fn place_in<Place: DeserializeOwned>(tool: &str, cursor: &str) -> Option<Place> {
        let (own, place): (String, Place) = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
        (own == tool).then_some(place)
    }

    /// As [`Pager::after`], for a tool whose cursors have a form of their own.
    pub fn read_cursor<Place>(&self, read: impl Fn(&str) -> Option<Place>) -> Result<Option<Place>, ToolError> {
        let unknown = |page| {
            let advice = "give that of the reply before, or leave it out for the first page";
            ToolError::invalid(PAGE, format!("{PAGE}: {} is no {NEXT_PAGE} of {}; {advice}", quote(page), self.tool))
        };
        self.page.map(|page| read(page).ok_or_else(|| unknown(page))).transpose()
    }

    /// Shows one page of `rows`, which begin after the call's cursor. If there are more, `cursor` is given the last row
    /// of this page and the first of the next.
    pub fn take<Row, Shown: Serialize>(
        &self,
        mut rows: impl Iterator<Item = Row>,
        mut show: impl FnMut(&Row) -> Shown,
        cursor: impl FnOnce(Row, Row) -> String,
    ) -> Page<Shown> {
        let (mut shown, mut bytes, mut last) = (Vec::new(), 0, None);
        while shown.len() < self.limit
            && bytes < self.max_bytes
            && let Some(row) = rows.next()
        {
            let value = show(&row);
            bytes += Weight::of_struct(&value).memory;
            shown.push(value);
            last = Some(row);
        }
        let next = last.and_then(|last| Some(cursor(last, rows.next()?)));
        Page { is_bare: next.is_none() && !self.is_asked_for, rows: shown, next }
    }

    /// As [`Pager::take`], for rows that come with their places, in rising order. It passes over those of earlier pages.
    pub fn take_rising<Place: Ord + Serialize + DeserializeOwned, Row, Shown: Serialize>(
        &self,
        rows: impl Iterator<Item = (Place, Row)>,
        mut show: impl FnMut(&Row) -> Shown,
    ) -> Result<Page<Shown>, ToolError> {
        let after: Option<Place> = self.after()?;
        let rest = rows.skip_while(|(place, _)| after.as_ref().is_some_and(|after| place <= after));
        Ok(self.take(rest, |(_, row)| show(row), |(last, _), _| self.cursor(last)))
    }

    /// For a vendor whose cursor is a count of rows. `cursor` is given the count at which the next page starts.
    pub fn take_from<Row, Shown: Serialize>(
        &self,
        start: usize,
        rows: impl Iterator<Item = Row>,
        mut show: impl FnMut(&Row) -> Shown,
        cursor: impl FnOnce(usize) -> String,
    ) -> Page<Shown> {
        self.take(rows.enumerate().skip(start), |(_, row)| show(row), |_, (next, _)| cursor(next))
    }

    /// For a vendor whose cursor is the id of a row, and which also pages backwards. The page's `next` is the id of its
    /// row that lies furthest from the cursor, if there are more beyond that. None if no row has the cursor's id: it is
    /// looked for among `all`, since its row may no longer be `wanted`.
    pub fn take_beside<Row, Shown: Serialize>(
        &self,
        cursor: Option<Beside<'_>>,
        mut all: impl Iterator<Item = Row>,
        id: impl Fn(&Row) -> String,
        wanted: impl Fn(&Row) -> bool,
        show: impl FnMut(&Row) -> Shown,
    ) -> Option<Page<Shown>> {
        match cursor {
            None => {}
            Some(Beside::After(cursor)) => drop(all.find(|row| id(row) == cursor)?),
            Some(Beside::Before(cursor)) => {
                let mut before: Vec<Row> = all.collect();
                before.truncate(before.iter().position(|row| id(row) == cursor)?);
                let mut page = self.take(before.into_iter().rev().filter(wanted), show, |last, _| id(&last));
                page.rows.reverse();
                return Some(page);
            }
        }
        Some(self.take(all.filter(wanted), show, |last, _| id(&last)))
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Beside<'a> {
    After(&'a str),
    Before(&'a str),
}

#[derive(Debug, Clone)]
pub struct Page<Row> {
    pub rows: Vec<Row>,
    /// The cursor of the rows after these, if there are any.
    pub next: Option<String>,
    /// It is the whole list, and the call asked for no page.
    pub is_bare: bool,
}

impl<Row> Page<Row> {
    /// `name` is the field that has the rows, where the list is not bare.
    pub fn listed(self, name: &'static str) -> Listed<Row> {
        Listed { rows: self.rows, next: self.next, name: (!self.is_bare).then_some(name) }
    }
}

/// The bare list if it is whole, and otherwise an object, which no caller can take for the whole.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "Vec<Row>", bound = "Row: JsonSchema")]
pub struct Listed<Row> {
    pub rows: Vec<Row>,
    pub next: Option<String>,
    name: Option<&'static str>,
}

impl<Row> From<Vec<Row>> for Listed<Row> {
    fn from(rows: Vec<Row>) -> Self {
        Self { rows, next: None, name: None }
    }
}

impl<Row: Serialize> Serialize for Listed<Row> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(name) = self.name else { return self.rows.serialize(serializer) };
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry(name, &self.rows)?;
        self.next.iter().try_for_each(|next| fields.serialize_entry(NEXT_PAGE, next))?;
        fields.end()
    }
}

impl<'de, Row: DeserializeOwned> Deserialize<'de> for Listed<Row> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let result = Value::deserialize(deserializer)?;
        let rows = result.as_object().and_then(|fields| fields.values().find(|field| field.is_array()));
        let rows = Vec::deserialize(rows.unwrap_or(&result)).map_err(D::Error::custom)?;
        Ok(Self { next: field(&result, NEXT_PAGE).as_str().map(str::to_owned), ..rows.into() })
    }
}

/// How much of a list was read. The end of it is more than any number of rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Progress {
    Rows(usize),
    End,
}

impl Progress {
    /// After a page with this result, and `before` rows in the pages before it.
    pub fn after(result: &Value, before: usize) -> Self {
        let lists = result.as_object().into_iter().flat_map(|fields| fields.values()).filter_map(Value::as_array);
        if text(result, NEXT_PAGE).is_empty() {
            Self::End
        } else {
            Self::Rows(before + lists.map(Vec::len).sum::<usize>())
        }
    }
}

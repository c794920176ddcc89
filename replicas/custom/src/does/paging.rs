//! Which part of a list a call asks for, and how it would ask for the next.

use serde::Deserialize;
use serde_json::{Map, Value};
use stuntbox_kit::json::{is_blank, show};
use stuntbox_kit::pager::LARGEST;
use stuntbox_kit::{Problem, Table, ToolError, names};

use super::{argument, property};
use crate::route::Route;
use crate::template::as_text;

/// For a list that can be paged, and whose spec gives no size.
const USUAL_SIZE: usize = 100;
const CURSOR_PREFIX: &str = "after_";

/// The usual names of each argument, in lower case and with only their letters.
const LIMITS: [&str; 9] =
    ["limit", "perpage", "pagesize", "maxresults", "pagelimit", "maxitems", "size", "count", "top"];
const OFFSETS: [&str; 5] = ["offset", "skip", "startat", "startindex", "pageoffset"];
const PAGES: [&str; 3] = ["page", "pagenumber", "pagenum"];
const CURSORS: [&str; 11] = [
    "cursor",
    "pagetoken",
    "nexttoken",
    "nextpagetoken",
    "nextcursor",
    "startcursor",
    "pagecursor",
    "pageafter",
    "marker",
    "startingafter",
    "after",
];

/// The first four name arguments.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    pub limit: Option<String>,
    pub offset: Option<String>,
    pub page: Option<String>,
    pub cursor: Option<String>,
    pub size: Option<usize>,
    pub first_page: Option<usize>,
    /// The most records that one reply has at the plain doors.
    #[serde(skip)]
    pub largest: usize,
}

/// What one call asks for.
pub struct Window {
    /// The position of the record that a cursor names.
    pub after: Option<u64>,
    pub skip: usize,
    /// None for all.
    pub size: Option<usize>,
}

impl Paging {
    /// By the usual names, among the arguments that are no fields.
    pub fn guess(parameters: &Value, is_field: impl Fn(&str) -> bool) -> Self {
        let all = leaves(parameters);
        let find = |usual: &[&str], fits: &dyn Fn(&Value) -> bool| {
            let letters = |name: &str| name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_lowercase();
            let named = |usual: &&str| {
                all.iter().find(|(name, schema)| letters(name) == *usual && !is_field(name) && fits(schema))
            };
            usual.iter().find_map(named).map(|(name, _)| name.clone())
        };
        let is_text = |schema: &Value| schema["type"] == "string" || schema["type"][0] == "string";
        let is_time = |schema: &Value| schema["format"].as_str().is_some_and(|format| format.starts_with("date"));
        let page = find(&PAGES, &|schema| !is_text(schema));
        let from_zero = |name: &String| {
            let schema = property(parameters, name);
            schema.get("default").unwrap_or(&schema["minimum"]) == 0
        };
        Self {
            limit: find(&LIMITS, &|_| true),
            offset: find(&OFFSETS, &|schema| !is_text(schema)),
            cursor: find(&CURSORS, &|schema| !is_time(schema)).or_else(|| find(&["offset", "page"], &is_text)),
            size: None,
            largest: 0,
            first_page: page.as_ref().is_some_and(from_zero).then_some(0),
            page,
        }
    }

    /// Checks the names, and settles the size of a page.
    pub fn against(mut self, parameters: &Value) -> Result<Self, Problem> {
        let known = leaves(parameters);
        let named = [("limit", &self.limit), ("offset", &self.offset), ("page", &self.page), ("cursor", &self.cursor)];
        for (key, name) in named {
            if let Some(name) = name.as_ref().filter(|name| known.iter().all(|(known, _)| known != *name)) {
                return Err(Problem::at(key, names::unknown("argument", name, known.iter().map(|pair| &*pair.0))));
            }
        }
        if self.size == Some(0) {
            return Err(Problem::at("size", "must be 1 or more"));
        }
        let of_limit = |keyword: &str| {
            let number = property(parameters, self.limit.as_ref()?)[keyword].as_u64().filter(|number| *number > 0);
            number.and_then(|number| usize::try_from(number).ok())
        };
        let usual = of_limit("maximum").unwrap_or(USUAL_SIZE).min(USUAL_SIZE);
        let can_go_on = self.offset.is_some() || self.page.is_some() || self.cursor.is_some();
        self.size = self.size.or(of_limit("default")).or(can_go_on.then_some(usual));
        self.largest = LARGEST.max(self.size.max(of_limit("maximum")).unwrap_or(0));
        Ok(self)
    }

    pub fn takes(&self, name: &str) -> bool {
        [&self.limit, &self.offset, &self.page, &self.cursor].into_iter().flatten().any(|own| own == name)
    }

    /// Whether the call has any of its arguments.
    pub fn is_used_in(&self, args: &Value) -> bool {
        let mut names = [&self.limit, &self.offset, &self.page, &self.cursor].into_iter().flatten();
        names.any(|name| !is_blank(argument(args, name)))
    }

    pub fn first_page(&self) -> usize {
        self.first_page.unwrap_or(1)
    }

    pub fn window(&self, args: &Value, table: &Table) -> Result<Window, ToolError> {
        let given = |name: &Option<String>| {
            let name = name.clone()?;
            Some(argument(args, &name)).filter(|value| !value.is_null() && *value != "").map(|value| (name, value))
        };
        let number = |name: &Option<String>, least: usize| {
            let read = |(name, value): (String, &Value)| {
                as_text(value).parse().ok().filter(|number| *number >= least).ok_or_else(|| {
                    let message = format!("{name}: must be a whole number, {least} or more, not {}", show(value));
                    ToolError::invalid(&name, message)
                })
            };
            given(name).map(read).transpose()
        };
        let size = number(&self.limit, 1)?.or(self.size);
        let position = |(name, cursor): (String, &Value)| {
            let text = as_text(cursor);
            table.position(&text).or_else(|| text.strip_prefix(CURSOR_PREFIX)?.parse().ok()).ok_or_else(|| {
                ToolError::invalid(&name, format!("{name}: {} is no cursor or id that this list gave", show(cursor)))
            })
        };
        let after = given(&self.cursor).map(position).transpose()?;
        let pages_before = number(&self.page, self.first_page())?.map_or(0, |page| page - self.first_page());
        let skip = number(&self.offset, 0)?.unwrap_or(pages_before.saturating_mul(size.unwrap_or(0)));
        // Some clients count pages beside the cursor that they follow.
        Ok(Window { after, skip: if after.is_some() { 0 } else { skip }, size })
    }
}

/// It holds a position, so it still works when its record has been deleted.
pub fn cursor_at(position: u64) -> String {
    format!("{CURSOR_PREFIX}{position}")
}

/// The arguments, with those in an object as `page.size`.
fn leaves(parameters: &Value) -> Vec<(String, &Value)> {
    let mut all = Vec::new();
    for (name, schema) in parameters["properties"].as_object().into_iter().flatten() {
        match schema["properties"].as_object() {
            Some(inner) => all.extend(inner.iter().map(|(key, schema)| (format!("{name}.{key}"), schema))),
            None => all.push((name.clone(), schema)),
        }
    }
    all
}

/// The path and query of the same call with one argument changed.
pub fn link(route: &Route, base_path: &str, args: &Value, name: &str, value: Value) -> String {
    fn write(query: &mut form_urlencoded::Serializer<'_, String>, name: &str, value: &Value) {
        match value {
            Value::Null => {}
            Value::Array(list) => list.iter().for_each(|item| write(query, name, item)),
            Value::Object(map) => map.iter().for_each(|(key, item)| write(query, &format!("{name}[{key}]"), item)),
            other => drop(query.append_pair(name, &as_text(other))),
        }
    }
    let mut all = args.as_object().cloned().unwrap_or_default();
    all.retain(|key, _| route.names().all(|placeholder| placeholder != key));
    match name.split_once('.').filter(|_| !all.contains_key(name)) {
        Some((outer, inner)) => {
            let object = all.entry(outer).or_insert_with(|| Map::new().into()).as_object_mut();
            object.into_iter().for_each(|object| drop(object.insert(inner.to_owned(), value.clone())));
        }
        None => drop(all.insert(name.to_owned(), value)),
    }
    let mut query = form_urlencoded::Serializer::new(String::new());
    all.iter().for_each(|(name, value)| write(&mut query, name, value));
    format!("{base_path}{}?{}", route.path_for(args), query.finish())
}

//! The kit for a vendor's door: a table with one row and one function for each method that it serves.
//!
//! The table finds a request's row, and reads its parameters into the function's struct. The vendor's [spec](Spec) draws
//! the line between a gap, which is what the vendor has and we lack, and the agent's mistake.

mod exchange;
mod mistake;
mod reader;
mod row;
mod spec;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;

pub use self::exchange::{Exchange, reply};
pub use self::mistake::{Mistake, Wrong};
pub use self::reader::BODY;
pub use self::row::{Method, Row};
pub use self::spec::{Spec, SpecMethod};
use crate::Answer;

/// The verb of a method that takes any.
const ANY_VERB: &str = "*";

/// What a door knows of a request beyond its parameters, and how its vendor refuses.
pub trait Vendor: Send + Sync + 'static {
    /// None for what the vendor passes over. The reader then takes what it can of the parameter, or leaves it out.
    fn refuse(&self, mistake: &Mistake<'_>) -> Option<ToolError> {
        Some(mistake.error())
    }

    /// For a method that the vendor lacks too. `route` is like `GET /v1/nothing`.
    fn no_such_method(route: &str) -> ToolError {
        ToolError::new(404, "unknown_method", format!("there is no method {route}"))
    }
}

pub struct Api<V> {
    /// The vendor, in a message.
    name: &'static str,
    spec: Spec,
    rows: Vec<Row<V>>,
    /// By verb.
    routers: BTreeMap<&'static str, matchit::Router<Target>>,
}

/// A row's place, and what the spec says of its method.
#[derive(Clone, Copy)]
struct Target {
    row: Option<usize>,
    in_spec: Option<usize>,
    /// Its route ends like `{range}:append`.
    has_action: bool,
}

/// A row that a request has matched.
pub struct Found<'a, V> {
    pub row: &'a Row<V>,
    pub in_spec: Option<&'a SpecMethod>,
    /// The values in its path, by name.
    in_path: Vec<(&'static str, String)>,
}

impl<V: Vendor> Api<V> {
    /// With an empty `spec`, every method that has no row is a gap.
    pub fn new(name: &'static str, spec: &'static str, rows: impl IntoIterator<Item = Row<V>>) -> Self {
        let (spec, rows) = (Spec::read(spec), Vec::from_iter(rows));
        let mut targets = BTreeMap::<(&str, String), Target>::new();
        let blank = |route: &str| Target { row: None, in_spec: None, has_action: route.contains("}:") };
        for (place, method) in spec.methods.iter().enumerate() {
            targets.entry(pattern(method.route)).or_insert(blank(method.route)).in_spec = Some(place);
        }
        for (place, row) in rows.iter().enumerate() {
            targets.entry(pattern(row.route)).or_insert(blank(row.route)).row = Some(place);
        }
        let mut routers = BTreeMap::<_, matchit::Router<_>>::new();
        for ((verb, path), target) in targets {
            routers.entry(verb).or_default().insert(path, target).expect("each pattern is there once");
        }
        Self { name, spec, rows, routers }
    }

    pub fn find(&self, verb: &str, path: &str) -> Result<Found<'_, V>, ToolError> {
        let route = || format!("{} {}", shorten(verb, 20), shorten(path, 200));
        match self.target(verb, path) {
            Some((Target { row: Some(row), in_spec, .. }, values)) => {
                let (row, in_spec) = (&self.rows[row], in_spec.map(|place| &self.spec.methods[place]));
                Ok(Found { row, in_spec, in_path: row.placeholders.iter().copied().zip(values).collect() })
            }
            None if !self.spec.methods.is_empty() => Err(V::no_such_method(&route())),
            _ => Err(ToolError::unsupported(format!("{}'s {} is not in this replica", self.name, route()))),
        }
    }

    /// Whether the spec shows the request to be a write.
    pub fn is_write(&self, verb: &str, path: &str) -> bool {
        let in_spec = self.target(verb, path).and_then(|(target, _)| target.in_spec);
        in_spec.is_some_and(|place| self.spec.methods[place].is_write)
    }

    /// With the values in the path. Empty segments do not count.
    fn target(&self, verb: &str, path: &str) -> Option<(Target, Vec<String>)> {
        if path.as_bytes().windows(2).any(|pair| pair == b"//") || path.len() > 1 && path.ends_with('/') {
            let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
            return self.target(verb, &format!("/{}", segments.join("/")));
        }
        let find = |path| [verb, ANY_VERB].into_iter().find_map(|verb| self.routers.get(verb)?.at(path).ok());
        let apart = path.rsplit_once(':').map(|(start, action)| format!("{start}/:{action}"));
        let with_action = apart.as_deref().and_then(find).filter(|found| found.value.has_action);
        let found = with_action.or_else(|| find(path))?;
        let values = found.params.iter().map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into_owned());
        Some((*found.value, values.collect()))
    }
}

impl<V: Vendor> Found<'_, V> {
    /// Runs the row's function. `sent` is an object: the query and any form, with any JSON body under [`BODY`].
    /// If that could not be read, or has a mistake, the function still runs, and the call that it makes is refused.
    pub async fn serve(self, exchange: Exchange<'_, V>, sent: Result<Value, ToolError>) -> Answer {
        self.row.serve(exchange, sent, self.in_path, self.in_spec).await
    }
}

/// A route's verb, and its path without the names of its placeholders, so that two spellings of it are equal. An
/// action after a placeholder becomes a segment of its own.
fn pattern(route: &'static str) -> (&'static str, String) {
    let (verb, path) = route.split_once(' ').unwrap_or((ANY_VERB, route));
    let segments = path.split('/').enumerate().map(|(place, segment)| match segment.starts_with('{') {
        true if let Some((_, action)) = segment.split_once("}:") => Cow::Owned(format!("{{p{place}}}/:{action}")),
        true => Cow::Owned(format!("{{p{place}}}")),
        false => Cow::Borrowed(segment),
    });
    (verb, segments.collect::<Vec<_>>().join("/"))
}

/// A door's table without its types, for the manual and for tests.
pub trait Table: Send + Sync {
    fn spec(&self) -> &Spec;

    fn served(&self) -> Vec<Served<'_>>;
}

pub struct Served<'a> {
    pub route: &'static str,
    pub tool: &'static str,
    /// The JSON Schema of the parameters that it reads, with those in its path.
    pub params: Value,
    pub ignored: &'static [&'static str],
    pub in_spec: Option<&'a SpecMethod>,
}

/// A table is built for the first request, so that a server starts no slower for having it.
impl<V: Vendor> Table for LazyLock<Api<V>> {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn served(&self) -> Vec<Served<'_>> {
        let served = |row: &Row<V>| Served {
            route: row.route,
            tool: row.tool,
            params: row.schema(),
            ignored: row.ignored,
            in_spec: self.spec.methods.iter().find(|method| pattern(method.route) == pattern(row.route)),
        };
        self.rows.iter().map(served).collect()
    }
}

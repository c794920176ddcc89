//! A tool's `route`, such as `POST /v2/projects/{project}/tickets`.
//!
//! The table's own router cannot read these: real APIs put text after a placeholder, as in `{id}.json`.

use std::borrow::Cow;

use axum::http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;

use crate::template::as_text;

const METHODS: [Method; 7] =
    [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE, Method::HEAD, Method::OPTIONS];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b':');

#[derive(Debug, Clone)]
pub struct Route {
    pub method: Method,
    segments: Vec<Segment>,
    /// The name in a last `{*name}`, which takes one segment or more.
    rest: Option<String>,
}

/// Text, and then placeholders, each with the text that follows it.
#[derive(Debug, Clone)]
struct Segment {
    start: String,
    placeholders: Vec<(String, String)>,
}

impl Route {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let wrong = |why: &str| Problem::new(format!("{} {why}", quote(text)));
        let form = || wrong("must be a method and a path, like GET /tickets/{id}");
        let (method, path) = text.trim().split_once(' ').ok_or_else(form)?;
        let method = METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method)).ok_or_else(form)?;
        let path = path.trim().strip_prefix('/').ok_or_else(form)?;
        if path.contains(['?', '#']) {
            return Err(wrong("must end with its path; the query's names go in `parameters`"));
        }
        let mut texts: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let rest = texts.last().and_then(|last| last.strip_prefix("{*")?.strip_suffix('}')).map(str::to_owned);
        texts.truncate(texts.len() - usize::from(rest.is_some()));
        let segments = texts.into_iter().map(Segment::parse).collect::<Option<_>>();
        let segments = segments.ok_or_else(|| wrong("has a broken placeholder; write {name}, or a last {*name}"))?;
        let route = Self { method, segments, rest };
        let names: Vec<&str> = route.names().collect();
        match names.iter().enumerate().find(|(place, name)| name.is_empty() || names[..*place].contains(name)) {
            Some((_, name)) => Err(wrong(&format!("needs another name for the placeholder {{{name}}}"))),
            None => Ok(route),
        }
    }

    /// The placeholders, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let named = self.segments.iter().flat_map(|segment| &segment.placeholders);
        named.map(|(name, _)| name.as_str()).chain(self.rest.as_deref())
    }

    /// Of two routes that fit a path, the lesser is the more exact.
    pub fn rank(&self) -> Vec<u8> {
        let of_segment = |segment: &Segment| match &segment.placeholders[..] {
            [] => 0,
            [(_, after)] if after.is_empty() && segment.start.is_empty() => 2,
            _ => 1,
        };
        self.segments.iter().map(of_segment).chain(self.rest.iter().map(|_| 3)).collect()
    }

    /// Equal for two routes that fit the same requests.
    pub fn outline(&self) -> String {
        format!("{} {}{}", self.method, self.written(|_| "{}".into()), if self.rest.is_some() { "*" } else { "" })
    }

    /// The path at which a request has these arguments.
    pub fn path_for(&self, args: &Value) -> String {
        self.written(|name| utf8_percent_encode(&as_text(&args[name]), RESERVED).to_string())
    }

    fn written(&self, value_of: impl Fn(&str) -> String) -> String {
        let of_segment = |segment: &Segment| {
            let filled = segment.placeholders.iter().map(|(name, after)| value_of(name) + after);
            segment.start.clone() + &filled.collect::<String>()
        };
        let all = self.segments.iter().map(of_segment).chain(self.rest.as_deref().map(&value_of));
        format!("/{}", all.collect::<Vec<_>>().join("/"))
    }

    /// The value of each placeholder, if the path fits.
    pub fn read(&self, path: &[Cow<'_, str>]) -> Option<Vec<String>> {
        let (fixed, rest) = path.split_at_checked(self.segments.len())?;
        if rest.is_empty() == self.rest.is_some() {
            return None;
        }
        let mut values = Vec::new();
        self.segments.iter().zip(fixed).try_for_each(|(segment, given)| segment.read(given, &mut values))?;
        values.extend(self.rest.iter().map(|_| rest.join("/")));
        Some(values)
    }
}

impl Segment {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('{');
        let start = parts.next().filter(|start| !start.contains('}'))?.to_owned();
        let placeholder = |part: &str| {
            let (name, after) = part.split_once('}')?;
            (!name.starts_with('*') && !after.contains('}')).then(|| (name.to_owned(), after.to_owned()))
        };
        let placeholders: Vec<_> = parts.map(placeholder).collect::<Option<_>>()?;
        placeholders.iter().rev().skip(1).all(|(_, after)| !after.is_empty()).then_some(Self { start, placeholders })
    }

    fn read(&self, given: &str, values: &mut Vec<String>) -> Option<()> {
        let mut rest = given.strip_prefix(&self.start)?;
        for (place, (_, after)) in self.placeholders.iter().enumerate() {
            let is_last = place + 1 == self.placeholders.len();
            let (value, later) = if is_last { (rest.strip_suffix(after)?, "") } else { rest.split_once(after)? };
            values.push(Some(value).filter(|value| !value.is_empty())?.to_owned());
            rest = later;
        }
        rest.is_empty().then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_may_have_text_around_it() {
        let read = |route: &str, path: &str| {
            let path: Vec<_> = path.split('/').map(Cow::from).collect();
            Route::parse(route).unwrap().read(&path).map(|values| values.join(" "))
        };
        assert_eq!(read("GET /a/{x}.json", "a/1.2.json").as_deref(), Some("1.2"));
        assert_eq!(read("get /v{n}/{base}...{head}", "v2/a...b").as_deref(), Some("2 a b"));
        assert_eq!(read("GET /files/{*path}", "files/a/b").as_deref(), Some("a/b"));
        for (route, path) in [("GET /a/{x}.json", "a/.json"), ("GET /a", "ab"), ("GET /a/{*x}", "a"), ("GET /a", "a/b")]
        {
            assert_eq!(read(route, path), None, "{route}");
        }
        for wrong in ["/a", "FETCH /a", "GET a", "GET /a?b=1", "GET /{a", "GET /{a}{b}", "GET /{a}/{a}", "GET /{*a}/b"]
        {
            assert!(Route::parse(wrong).is_err(), "{wrong}");
        }
    }
}

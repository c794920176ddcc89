//! Drafting a replica's folder from an OpenAPI document, or from a list of tools.
//!
//! A draft is loaded and called before it is handed over, so what is written works as it stands.

mod arguments;
mod collection;
mod guess;
mod openapi;
mod reply;
mod scenario;
mod schema;
mod seed;
mod spec;
mod tool;
mod tool_list;
mod words;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::{Map, Value, json};
use stuntbox_kit::json::is_blank;
use stuntbox_kit::{Problem, document};

use crate::folder::{self, LoadError, Source};

const MAX_NAME: usize = 64;

#[derive(Debug)]
pub struct Draft {
    pub manifest: Value,
    pub scenario: Value,
    /// `{collection: {id: record}}`.
    pub data: Map<String, Value>,
    pub unserved: Vec<Unserved>,
}

/// A tool that was drafted as `does: nothing_yet`.
#[derive(Debug)]
pub struct Unserved {
    pub tool: String,
    /// Empty for one from a list of tools.
    pub route: String,
    pub why: String,
}

/// A draft that has yet to be tried.
struct Drafted {
    /// Without its version and name.
    manifest: Value,
    /// `{collection: {id: record}}`.
    data: Map<String, Value>,
    unserved: Vec<Unserved>,
    /// An example of the body, for the tools that have one.
    requests: HashMap<String, Value>,
}

impl Draft {
    /// With patterns in `only`, it has just the operations whose id, path, route or tag fits one.
    pub fn from_openapi(name: &str, file: &Path, only: &[String]) -> Result<Self, LoadError> {
        let (source, spec) = read(file)?;
        Self::of_spec(name, &spec, only).map_err(|problem| source.blame(&problem))
    }

    pub fn of_spec(name: &str, spec: &Value, only: &[String]) -> Result<Self, Problem> {
        openapi::draft(spec, only, |drafted| Self::finish(name, drafted))
    }

    pub fn from_tools(name: &str, file: &Path) -> Result<Self, LoadError> {
        let (source, list) = read(file)?;
        tool_list::draft(&list)
            .and_then(|drafted| Self::finish(name, drafted))
            .map_err(|problem| source.blame(&problem))
    }

    fn finish(name: &str, Drafted { manifest: rest, data, unserved, requests }: Drafted) -> Result<Self, Problem> {
        let mut manifest = json!({"version": 1, "name": name});
        if let (Value::Object(manifest), Value::Object(rest)) = (&mut manifest, rest) {
            manifest.extend(rest);
        }
        let replica = folder::without_files(&manifest, &data)?;
        Ok(Self { scenario: scenario::first(replica, &requests)?, manifest, data, unserved })
    }
}

fn read(file: &Path) -> Result<(Source, Value), LoadError> {
    let source = Source::read(file.to_owned())?;
    let is_json = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let parsed = if is_json {
        document::parse_json(source.text.as_bytes()).map(|only| vec![only])
    } else {
        document::parse_yaml(&source.text)
    };
    match <[Value; 1]>::try_from(parsed.map_err(|error| LoadError::syntax(file, error))?) {
        Ok([only]) => Ok((source, only)),
        Err(all) => Err(LoadError::new(file, None, format!("must hold one document, not {}", all.len()))),
    }
}

fn without_blanks<const N: usize>(entries: [(&str, Value); N]) -> Map<String, Value> {
    let given = entries
        .into_iter()
        .filter(|(_, value)| !is_blank(value) && value.as_object().is_none_or(|map| !map.is_empty()));
    given.map(|(key, value)| (key.to_owned(), value)).collect()
}

/// An ASCII name, short enough, and numbered if it is `taken`.
fn unique(name: &str, taken: &mut HashSet<String>) -> String {
    let numbered = |number: usize| {
        let suffix = if number == 1 { String::new() } else { format!("_{number}") };
        name.chars().take(MAX_NAME - suffix.len()).collect::<String>() + &suffix
    };
    (1..).map(numbered).find(|name| taken.insert(name.replace('.', "_"))).unwrap_or_default()
}

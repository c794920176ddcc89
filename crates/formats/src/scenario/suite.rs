//! The scenarios of files as a suite: where each one is, what it is called, and which are chosen.

use std::collections::HashMap;

use serde_json::Value;
use stuntbox_engine::config::fits;
use stuntbox_kit::json::quote;
use stuntbox_kit::{Problem, names};

/// A scenario as it stands in a file.
pub struct Written<'a> {
    pub source: &'a Value,
    /// The index of its document, and its place in that if it is a list.
    pub document: usize,
    pub item: Option<usize>,
    /// Its name, if it gives none.
    pub default_name: String,
}

/// `stem` is the file's name without its extension.
pub fn scenarios_in<'a>(documents: &'a [Value], stem: &str) -> Vec<Written<'a>> {
    let mut found = Vec::new();
    for (index, document) in documents.iter().enumerate() {
        match document {
            Value::Array(list) => found.extend(list.iter().enumerate().map(|(item, one)| (index, Some(item), one))),
            one => found.push((index, None, one)),
        }
    }
    let is_alone = found.len() == 1;
    let written = |(place, (document, item, source))| {
        let default_name = if is_alone { stem.to_owned() } else { format!("{stem} #{}", place + 1) };
        Written { source, document, item, default_name }
    };
    found.into_iter().enumerate().map(written).collect()
}

/// Gives out no name twice.
#[derive(Default)]
pub struct UniqueNames(HashMap<String, usize>);

impl UniqueNames {
    /// `wanted`, or else the first that is free of those that `numbered` makes from 2 on.
    pub fn take(&mut self, wanted: &str, numbered: impl Fn(usize) -> String) -> String {
        let (mut name, mut number) = (wanted.to_owned(), self.0.get(wanted).copied().unwrap_or(1));
        while self.0.contains_key(&name) {
            number += 1;
            name = numbered(number);
        }
        self.0.insert(name.clone(), 1);
        self.0.insert(wanted.to_owned(), number);
        name
    }

    /// Reports are paired by these, so they are made alike everywhere.
    pub fn take_for_scenario(&mut self, wanted: &str) -> String {
        self.take(wanted, |number| format!("{wanted} ({number})"))
    }
}

/// Chooses the scenarios that have one of the tags and match one of the patterns. An empty list asks nothing.
pub struct Choice<'a> {
    pub tags: &'a [String],
    pub patterns: &'a [String],
}

impl Choice<'_> {
    /// `describe` gives a scenario's name and tags. To choose none is an error.
    pub fn apply<T>(&self, mut all: Vec<T>, describe: impl Fn(&T) -> (&str, &[String])) -> Result<Vec<T>, Problem> {
        let is_a_name = |pattern: &String| all.iter().any(|one| describe(one).0 == pattern);
        let patterns: Vec<_> = self.patterns.iter().map(|pattern| (pattern, is_a_name(pattern))).collect();
        let is_chosen = |one: &T| {
            let (name, tags) = describe(one);
            let fits = |(pattern, is_exact): &(&String, bool)| {
                if *is_exact { name == *pattern } else { matches(pattern, name) }
            };
            (self.tags.is_empty() || self.tags.iter().any(|tag| tags.contains(tag)))
                && (patterns.is_empty() || patterns.iter().any(fits))
        };
        if all.is_empty() || all.iter().any(is_chosen) {
            all.retain(is_chosen);
            return Ok(all);
        }
        let known: std::collections::BTreeSet<&str> =
            all.iter().flat_map(|one| describe(one).1).map(String::as_str).collect();
        let why = match (self.tags.iter().find(|tag| !known.contains(tag.as_str())), self.patterns.first()) {
            (Some(tag), _) => names::unknown("tag", tag, known),
            (None, pattern) => {
                let tagged = if self.tags.is_empty() { "" } else { " with that tag" };
                format!("no name{tagged} matches {}", quote(pattern.map_or("", String::as_str)))
            }
        };
        Err(Problem::new(format!("none of the {} scenarios is chosen: {why}", all.len())))
    }
}

/// A pattern with `*` is for the whole name, and one without is for any part. Case does not count.
fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_lowercase(), name.to_lowercase());
    if pattern.contains('*') { fits(&pattern, &name) } else { name.contains(&pattern) }
}

//! The records that a replica starts with: one file of `{id: record}` for each collection.

use std::fs;
use std::path::Path;

use serde_json::Value;
use stuntbox_engine::services::DEFAULT_NOW;
use stuntbox_kit::json::{depth, show};
use stuntbox_kit::shape::Reading;
use stuntbox_kit::{Problem, document, names};

use super::collection::Declared;
use super::source::{LoadError, Source};
use crate::does::Store;
use crate::replica::Records;

const MAX_DEPTH: usize = 64;

/// The records of each collection. One without a file starts empty.
///
/// A file that nothing reads is most likely misnamed. But a folder that was `given` in place of the
/// replica's own may hold other things too.
pub(super) fn read(folder: &Path, given: bool, collections: &mut [Declared]) -> Result<Vec<Records>, LoadError> {
    let mut files = Vec::new();
    if given || folder.exists() {
        let entries = fs::read_dir(folder).map_err(|error| LoadError::unreadable(folder, &error))?;
        files.extend(entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()));
        files.sort_unstable();
    }
    let wanted: Vec<String> = collections.iter().map(|declared| format!("{}.json", declared.store.name)).collect();
    let stem = |file: &str| file.split('.').next().unwrap_or(file).to_lowercase().trim_end_matches('s').to_owned();
    let is_misnamed = |file: &&String| {
        let meant = wanted.iter().any(|name| !files.contains(name) && stem(name) == stem(file));
        !wanted.contains(file) && !file.starts_with('.') && (meant || !given && file.ends_with(".json"))
    };
    if let Some(file) = files.iter().find(is_misnamed) {
        let hint = names::hint(file, wanted.iter().map(String::as_str));
        return Err(LoadError::new(&folder.join(file), None, format!("is not the file of any collection; {hint}")));
    }
    if given && !wanted.iter().any(|name| files.contains(name)) {
        return Err(LoadError::new(folder, None, format!("holds none of the replica's files: {}", wanted.join(", "))));
    }
    let one = |(declared, name): (&mut Declared, &String)| {
        if !files.contains(name) {
            return Ok(Records::new());
        }
        let source = Source::read(folder.join(name))?;
        let value =
            document::parse_json(source.text.as_bytes()).map_err(|error| LoadError::syntax(&source.path, error))?;
        records(&mut declared.store, value).map_err(|problem| source.blame(&problem))
    };
    collections.iter_mut().zip(&wanted).map(one).collect()
}

pub(super) fn records(store: &mut Store, value: Value) -> Result<Records, Problem> {
    let Value::Object(records) = value else {
        return Err(Problem::new(format!("must be an object like {{id: record}}, not {}", show(&value))));
    };
    store.has_number_ids |=
        store.schema.is_none() && records.values().any(|record| record[&store.id_field].is_number());
    let one = |(id, record): (String, Value)| {
        let adopted = |record| store.adopt(&id, record, DEFAULT_NOW);
        let record = match &store.schema {
            _ if id.trim().is_empty() => Err(Problem::new("a record's id must not be blank")),
            _ if !record.is_object() => Err(Problem::new(format!("a record must be an object, not {}", show(&record)))),
            _ if depth(&record) > MAX_DEPTH => Err(Problem::new(format!("nests more than {MAX_DEPTH} deep"))),
            Some(schema) => adopted(record).and_then(|record| schema.read(&record, Reading::RECORD.authored())),
            None => adopted(record),
        };
        let record = record.map_err(|problem| problem.under(&id))?;
        Ok((id, record.into()))
    };
    records.into_iter().map(one).collect()
}

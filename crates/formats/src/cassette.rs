//! Cassettes: a model's replies, kept so that a later run needs no model.
//!
//! Each trial has a folder, and each exchange a file in it that is written once and whole. So trials that run at once,
//! also in several processes, never write to one file, and a diff shows only what is new.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use stuntbox_engine::digest;
use stuntbox_kit::document::decode;
use stuntbox_kit::file::write_new;
use stuntbox_model::tape::{Question, Source, Tape};
use stuntbox_model::{Reply, Request, Said};

use crate::migrate::{self, CASSETTE_VERSION};

const MAX_NAME_LEN: usize = 80;

#[derive(Debug, Clone)]
pub struct Cassette {
    pub folder: PathBuf,
    /// Whether no model may be asked.
    pub is_offline: bool,
}

/// One file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry<Asked, Replied, InWords> {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    request: Asked,
    /// For people. It is worked out again from the reply.
    #[serde(default)]
    said: InWords,
    reply: Replied,
}

impl Cassette {
    /// The replies of one trial of the scenario or test `name`. It reads files: keep it off the async workers.
    pub fn tape(&self, name: &str, trial: &str) -> Tape {
        let folder = self.folder.join(folder_name(name)).join(folder_name(trial));
        match entries_in(&folder) {
            Ok(entries) => {
                let tape = Tape::new(Source::Cassette { folder, is_offline: self.is_offline });
                entries.into_iter().for_each(|(request, reply)| tape.load(request, Some(reply)));
                tape
            }
            Err(why) => Tape::new(Source::Damaged(why)),
        }
    }
}

/// Adds a file to the tape's folder, if it has one. An error is a clause that names the file.
pub fn store(tape: &Tape, question: &Question, request: &Request, reply: &Reply, said: &Said) -> Result<(), String> {
    let Source::Cassette { folder, .. } = tape.source() else { return Ok(()) };
    let entry = Entry { version: CASSETTE_VERSION, request, said, reply };
    let text = serde_json::to_string_pretty(&entry).unwrap_or_default() + "\n";
    loop {
        let path = folder.join(format!("{:04}-{}.json", tape.next_file(), question.short_name()));
        match fs::create_dir_all(folder).and_then(|()| write_new(&path, text.as_bytes())) {
            Err(_) if path.exists() => {}
            written => {
                return written.map_err(|error| format!("its reply cannot be stored as {}: {error}", path.display()));
            }
        }
    }
}

/// In the order in which they were stored.
fn entries_in(folder: &Path) -> Result<Vec<(Request, Reply)>, String> {
    let listed = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>());
    let mut names = match listed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => {
            listed.map_err(|error| format!("the cassette's folder {} cannot be read: {error}", folder.display()))?
        }
    };
    // Editors and file managers leave hidden files of their own.
    names.retain(|name| !name.as_encoded_bytes().starts_with(b".") && name.as_encoded_bytes().ends_with(b".json"));
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let entry = |path: PathBuf| {
        read(&path).map_err(|why| {
            format!(
                "the cassette's file {} is damaged: {why}. Restore it, or delete it and record again",
                path.display()
            )
        })
    };
    names.iter().map(|name| entry(folder.join(name))).collect()
}

fn read(path: &Path) -> Result<(Request, Reply), String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let text = decode(&bytes).map_err(|error| error.to_string())?;
    let Entry::<_, _, IgnoredAny> { request, reply, .. } =
        serde_json::from_str(&text).map_err(|error| error.to_string())?;
    Ok((request, reply))
}

/// It comes first in a file, so a later version is named before any key that we lack.
fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    migrate::cassette(Value::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// A name that any file system takes, and that no other text has, also where capitals make no difference.
fn folder_name(name: &str) -> String {
    let words: Vec<&str> = name
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let plain = words.join("-").to_ascii_lowercase();
    match plain == name && (1..=MAX_NAME_LEN).contains(&name.len()) {
        true => plain,
        false => format!(
            "{}{}{:.8}",
            &plain[plain.len().saturating_sub(MAX_NAME_LEN)..],
            if plain.is_empty() { "" } else { "." },
            digest::of(&name)
        ),
    }
}

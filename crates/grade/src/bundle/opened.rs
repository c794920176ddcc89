//! The file behind a sandbox that `serve --open` made.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::document::{decode, parse_json, parse_yaml};

use super::label::{self, Label};

pub struct OpenedBundle {
    pub path: PathBuf,
    /// Of the run that the file replays to.
    pub revision: u64,
    /// The bundle without its scenario, steps and label.
    pub rest: Value,
    /// Of the bundle without its label.
    fingerprint: u64,
}

impl OpenedBundle {
    pub fn new(path: PathBuf, revision: u64, bundle: &Value) -> Self {
        let is_kept = |key: &String| !["scenario", "steps", "messages", label::KEY].contains(&key.as_str());
        let kept = bundle.as_object().into_iter().flatten().filter(|(key, _)| is_kept(key));
        let rest = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        Self { path, revision, rest, fingerprint: fingerprint(bundle) }
    }

    /// Changes the file's label and not one byte besides. On an error the file is as it was.
    pub fn save(&self, label: Option<&Label>) -> Result<(), ApiError> {
        let refuse = |why: &dyn std::fmt::Display| {
            ApiError::new(409, "conflict", format!("the label was not saved in {}: {why}", self.path.display()))
        };
        let bytes = fs::read(&self.path).map_err(|error| refuse(&error))?;
        let text = decode(&bytes).map_err(|error| refuse(&error))?;
        let same_run = |text: &str| {
            let bundle = parse_json(text.as_bytes()).ok().or_else(|| parse_yaml(text).ok()?.pop())?;
            (fingerprint(&bundle) == self.fingerprint).then_some(bundle)
        };
        same_run(&text).ok_or_else(|| refuse(&"the file has changed since it was opened; open it again"))?;
        let label = label.and_then(|label| serde_json::to_value(label).ok());
        let labelled = label::put_into(&text, label.as_ref());
        same_run(&labelled)
            .filter(|bundle| bundle.get(label::KEY) == label.as_ref())
            .ok_or_else(|| refuse(&"this YAML has no place for it; write the keys one a line, or save it as JSON"))?;
        replace(&self.path, &encode_like(&bytes, &labelled)).map_err(|error| refuse(&error))
    }
}

fn fingerprint(bundle: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (key, value) in bundle.as_object().into_iter().flatten().filter(|(key, _)| *key != label::KEY) {
        (key, value.to_string()).hash(&mut hasher);
    }
    hasher.finish()
}

/// `text` in the encoding of `original`, with its byte order mark.
fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let utf16 = |mark: &[u8], unit: fn(u16) -> [u8; 2]| {
        mark.iter().copied().chain(text.encode_utf16().flat_map(unit)).collect()
    };
    match original {
        [0xFF, 0xFE, ..] => utf16(&[0xFF, 0xFE], u16::to_le_bytes),
        [0xFE, 0xFF, ..] => utf16(&[0xFE, 0xFF], u16::to_be_bytes),
        [_, 0, ..] => utf16(&[], u16::to_le_bytes),
        [0, ..] => utf16(&[], u16::to_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => format!("\u{feff}{text}").into_bytes(),
        _ => text.into(),
    }
}

/// A reader, or a crash, meets either the old content or the new. A symbolic link stays one.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let permissions = fs::metadata(&path)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("the file is read-only"));
    }
    let next = path.with_file_name(format!(".{}.tmp", uuid::Uuid::new_v4().simple()));
    let write = || {
        let mut file = File::create_new(&next)?;
        file.set_permissions(permissions)?;
        file.write_all(content)?;
        file.sync_all()?;
        drop(file);
        fs::rename(&next, &path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&next)))
}

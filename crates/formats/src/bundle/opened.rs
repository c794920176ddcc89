//! The file behind a sandbox that `serve --open` made.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::document::{decode, parse_json, parse_yaml};

use super::label::{self, Label};

pub struct OpenedBundle {
    pub path: PathBuf,
    /// What stands for its sandbox's id in links, and is the same whenever the file is opened.
    pub link: String,
    pub kept_at: Option<Timestamp>,
    /// Of the run that the file replays to.
    pub revision: u64,
    /// The bundle without its scenario, steps and label.
    pub rest: Value,
    /// Of the bundle without its label.
    fingerprint: u64,
}

impl OpenedBundle {
    pub fn new(path: PathBuf, link: String, revision: u64, bundle: &Value) -> Self {
        let is_kept =
            |key: &String| !["scenario", "steps", "recorded", "messages", "trace", label::KEY].contains(&key.as_str());
        let kept = bundle.as_object().into_iter().flatten().filter(|(key, _)| is_kept(key));
        let rest = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        // A file's own time is cut to the minute, so that files which were written together are listed by name.
        let written = || {
            let seconds = Timestamp::try_from(fs::metadata(&path).ok()?.modified().ok()?).ok()?.as_second();
            Timestamp::from_second(seconds - seconds % 60).ok()
        };
        let kept_at = bundle["kept_at"].as_str().and_then(|time| time.parse().ok()).or_else(written);
        Self { path, link, kept_at, revision, rest, fingerprint: fingerprint(bundle) }
    }

    /// The label that the file has now, which another server may have given it. None if that cannot be told.
    pub fn stored_label(&self) -> Option<Option<Label>> {
        let bundle = self.same_run(&decode(&fs::read(&self.path).ok()?).ok()?)?;
        serde_json::from_value(bundle[label::KEY].clone()).ok()
    }

    fn same_run(&self, text: &str) -> Option<Value> {
        let is_json = self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let bundle = if is_json { parse_json(text.as_bytes()).ok()? } else { parse_yaml(text).ok()?.pop()? };
        (fingerprint(&bundle) == self.fingerprint).then_some(bundle)
    }

    /// Changes the file's label, and writes it as UTF-8. On an error the file is as it was.
    pub fn save(&self, label: Option<&Label>) -> Result<(), ApiError> {
        let refuse = |why: &dyn std::fmt::Display| {
            ApiError::new(409, "conflict", format!("the label was not saved in {}: {why}", self.path.display()))
        };
        let bytes = fs::read(&self.path).map_err(|error| refuse(&error))?;
        let text = decode(&bytes).map_err(|error| refuse(&error))?;
        self.same_run(&text).ok_or_else(|| refuse(&"the file has changed since it was opened; open it again"))?;
        let label = label.and_then(|label| serde_json::to_value(label).ok());
        let labelled = label::put_into(&text, label.as_ref())
            .filter(|text| self.same_run(text).is_some_and(|bundle| bundle.get(label::KEY) == label.as_ref()))
            .ok_or_else(|| refuse(&"this YAML has no place for it; write the keys one a line, or save it as JSON"))?;
        stuntbox_kit::file::write_whole(&self.path, labelled.as_bytes()).map_err(|error| refuse(&error))
    }
}

fn fingerprint(bundle: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (key, value) in bundle.as_object().into_iter().flatten().filter(|(key, _)| *key != label::KEY) {
        (key, value).hash(&mut hasher);
    }
    hasher.finish()
}

mod expression;
mod folder;
mod limits;
mod world;

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use stuntbox_kit::{Harness, ToolError};
use tempfile::TempDir;

use crate::{Folder, LoadError, ScriptLimits, Scripted};

/// So much time that a loaded machine does not run out of it.
const PATIENT: ScriptLimits = ScriptLimits { time: Duration::from_secs(60), memory: 16 << 20 };

const MANIFEST: &str = "name: shop
collections:
  notes: {id_prefix: N}
  log: {bookkeeping: true}
  orders:
    schema: {properties: {total: {type: integer}, status: {enum: [paid, void]}}, required: [total]}
tools:
  run: {write: true, parameters: {additionalProperties: true}}
  look:
";
const NOTES: &str = r#"{"9": {"tag": "a", "n": 1}, "N-0001": {"tag": "b", "n": 2}, "3": {"tag": "a", "n": 3}}"#;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn load(files: &[(&str, &str)], limits: ScriptLimits) -> Result<Scripted, LoadError> {
    let folder = folder(files);
    Folder::open(folder.path())?.load(None, limits)
}

/// A shop whose write tool `run` and read tool `look` both have this body, from line 2 on.
fn shop_within(limits: ScriptLimits, body: &str) -> Harness {
    let script = format!("let count = 0; export function run(args, world) {{\n{body}\n}}\nexport const look = run;");
    let files = [("replica.yaml", MANIFEST), ("replica.js", &script), ("data/notes.json", NOTES)];
    Harness::new(Scripted { limits, ..load(&files, PATIENT).unwrap() }, &json!({})).unwrap()
}

fn shop(body: &str) -> Harness {
    shop_within(PATIENT, body)
}

fn run(body: &str) -> Result<Value, ToolError> {
    shop(body).call("run", json!({}))
}

#[track_caller]
fn assert_broke(result: Result<Value, ToolError>, words: &str) {
    let error = result.unwrap_err();
    assert!(error.status == 500 && error.gap.as_ref().is_some_and(|gap| gap.contains(words)), "{words}: {error:?}");
}

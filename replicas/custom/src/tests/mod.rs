mod folder;

use std::fs;
use std::time::Duration;

use serde_json::json;
use stuntbox_scripted::ScriptLimits;
use tempfile::TempDir;

use crate::{Custom, Folder, LoadError};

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

fn load(files: &[(&str, &str)], limits: ScriptLimits) -> Result<Custom, LoadError> {
    let folder = folder(files);
    Folder::open(folder.path())?.load(None, limits)
}

/// The workers of all the other tests run this one.
#[test]
fn this_program_can_be_a_script_worker() {
    stuntbox_scripted::be_a_worker_if_asked();
    assert!(stuntbox_scripted::Script::compile("", PATIENT).is_ok());
}

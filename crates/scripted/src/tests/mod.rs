mod expression;
mod limits;
mod world;

use std::time::Duration;

use serde_json::{Value, json};
use stuntbox_kit::shape::Schema;
use stuntbox_kit::{Collection, Definition, Harness, Tool, ToolError};

use crate::{Script, ScriptLimits, Scripted};

/// So much time that a loaded machine does not run out of it.
const PATIENT: ScriptLimits = ScriptLimits { time: Duration::from_secs(60), memory: 16 << 20 };

const NOTES: &str = r#"{"9": {"tag": "a", "n": 1}, "N-0001": {"tag": "b", "n": 2}, "3": {"tag": "a", "n": 3}}"#;

/// A shop with the write tool `run` and the read tool `look`.
fn load(script: &str) -> Scripted {
    let order = json!({"properties": {"total": {"type": "integer"}, "status": {"enum": ["paid", "void"]}}, "required": ["total"]});
    let collections = vec![
        Collection::without_schema("notes").id_prefix("N").index_field("tag"),
        Collection::without_schema("log").bookkeeping(),
        Collection::without_schema("orders").with_schema(Schema::compile(order).unwrap()),
    ];
    let tools = vec![
        Tool::custom("run", "", json!({"additionalProperties": true}), true).unwrap(),
        Tool::custom("look", "", json!({"properties": {}}), false).unwrap(),
    ];
    Script::compile(script, PATIENT).unwrap().into_replica(Definition::new("shop", "", collections, tools).into())
}

fn with_notes(replica: Scripted) -> Harness {
    Harness::new(replica, &json!({"notes": NOTES.parse::<Value>().unwrap()})).unwrap()
}

/// A shop in which `run` and `look` both have this body, from line 2 on.
fn shop_within(limits: ScriptLimits, body: &str) -> Harness {
    let script = format!("let count = 0; export function run(args, world) {{\n{body}\n}}\nexport const look = run;");
    with_notes(Scripted { limits, ..load(&script) })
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

/// The workers of all the other tests run this one.
#[test]
fn this_program_can_be_a_script_worker() {
    crate::be_a_worker_if_asked();
    assert_eq!(run("return 1"), Ok(json!(1)));
}

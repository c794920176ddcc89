use stuntbox_kit::matcher::{Matcher, Scope};
use stuntbox_kit::{Harness, Replica};

use super::*;

const SCRIPT: &str = "export const run = () => 1, look = run;";

/// The error for the shop with one file replaced, without the folder's path.
fn error_with(file: &str, text: &str) -> String {
    let error = load(&[("replica.yaml", MANIFEST), ("replica.js", SCRIPT), (file, text)], PATIENT).unwrap_err();
    LoadError { file: error.file.file_name().unwrap().into(), ..error }.to_string()
}

#[test]
fn a_mistake_in_the_manifest_has_its_line() {
    for (right, wrong, says) in [
        ("name: shop", "version: 2\nshiny: 1", "replica.yaml:1: version: this stuntbox reads version 1, not 2"),
        ("name: shop", "name: my shop", "replica.yaml:1: name: \"my shop\" cannot be a name"),
        ("id_prefix", "id_prefx", "replica.yaml:3: collections.notes.id_prefx: unknown key \"id_prefx\"; did you mean"),
        ("  log:", "  ../log:", "replica.yaml:4: collections.../log: \"../log\" cannot be a name"),
        ("  log:", "  notes:", "replica.yaml:4: the key \"notes\" is given twice"),
        ("integer", "int", "replica.yaml:6: collections.orders.schema.properties.total.type: \"int\" is no type"),
        (
            "    schema",
            "    derived: [totl]\n    schema",
            "replica.yaml:6: collections.orders.derived[0]: unknown field",
        ),
        (
            "    schema",
            "    live: {status: payd}\n    schema",
            "replica.yaml:6: collections.orders.live.status: \"payd\"",
        ),
        ("write: true", "write: yes", "replica.yaml:8: tools.run.write: must be true or false"),
        ("additionalProperties: true", "id: {type: string}", "replica.yaml:8: tools.run.parameters.id: is no keyword"),
        (
            "look:",
            "lock:",
            "replica.yaml:9: tools.lock: replica.js exports no function named \"lock\"; it exports \"look\"",
        ),
    ] {
        let error = error_with("replica.yaml", &MANIFEST.replace(right, wrong));
        assert!(error.starts_with(says), "{error}");
    }
}

#[test]
fn a_mistake_in_the_script_or_the_data_has_its_line() {
    for (file, text, says) in [
        ("replica.js", "let a;\n\nlet b = ;", "replica.js:3: SyntaxError"),
        ("replica.js", "let a;\nmodule.exports = {};", "replica.js:2: ReferenceError: module is not defined"),
        ("replica.js", "\nimport fs from 'node:fs';", "replica.js:2: cannot import \"node:fs\""),
        ("data/notes.json", "{\n\"a\": {},\n}", "notes.json:3: trailing comma"),
        ("data/notes.json", "[{\"id\": 1}]", "notes.json:1: must be an object like {id: record}"),
        ("data/notes.json", "{\"a\": {},\n\"b\": 1}", "notes.json:2: b: a record must be an object"),
        ("data/orders.json", "{\"1\": {\n\"total\": \"x\"}}", "orders.json:2: 1.total: must be a whole number"),
        ("data/order.json", "{}", "order.json: is not the file of any collection; did you mean \"orders.json\"?"),
        ("data/notes.yaml", "{}", "notes.yaml: is not the file of any collection; did you mean \"notes.json\"?"),
    ] {
        let error = error_with(file, text);
        assert!(error.starts_with(says), "{error}");
    }
}

#[test]
fn given_data_is_read_in_place_of_the_folders_own() {
    let own = folder(&[("replica.yaml", MANIFEST), ("replica.js", SCRIPT), ("data/notes.json", NOTES)]);
    let load_from = |data: &TempDir| Folder::open(own.path()).unwrap().load(Some(data.path()), PATIENT);
    let given = folder(&[("orders.json", r#"{"1": {"total": "5"}}"#), ("tasks.json", "[]")]);
    let world = Harness::new(load_from(&given).unwrap(), &json!({})).unwrap().world;
    assert_eq!((world.list("notes").count(), &**world.get("orders", "1").unwrap()), (0, &json!({"total": 5})));
    assert!(load_from(&folder(&[])).unwrap_err().message.starts_with("holds none of the replica's files"));
}

#[test]
fn without_a_schema_checks_know_the_fields_of_the_data_and_of_the_manifest() {
    let with = |keys: &str| {
        let manifest = MANIFEST.replace("id_prefix: N", keys);
        load(&[("replica.yaml", &manifest), ("replica.js", SCRIPT), ("data/notes.json", NOTES)], PATIENT)
    };
    let replica = with("derived: [at], live: {gone: {$ne: true}}").unwrap();
    let shape = &replica.definition().collections[0].shape;
    let knows = |field: &str| Matcher::for_records(&json!({field: 1}), shape, &Scope::default()).is_ok();
    assert_eq!(["tag", "at", "gone", "tga"].map(knows), [true, true, true, false]);
    assert!(with("live: {tga: a}").unwrap_err().message.contains("unknown field \"tga\""));
}

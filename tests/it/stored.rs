//! The samples in `tests/formats/`: every file that a release wrote opens whole.

use serde_json::Value;

use crate::support::{ROOT, Server, yaml};

const OWN_REPLICAS: [&str; 4] =
    ["--replica", "tests/formats/replica-v1", "--replica", "tests/formats/replica-v1-routes"];

fn sample(name: &str) -> Value {
    yaml(&std::fs::read_to_string(format!("{ROOT}/tests/formats/{name}.json")).unwrap())
}

/// The values of `keys` in each item of `list` that has the first of them.
fn columns(list: &Value, keys: &[&str]) -> Vec<Vec<Value>> {
    let rows = list.as_array().unwrap().iter().filter(|row| row.get(keys[0]).is_some());
    rows.map(|row| keys.iter().map(|key| row[key].clone()).collect()).collect()
}

fn assert_opens_whole(server: &Server, name: &str) -> Value {
    let bundle = sample(name);
    let replayed = server.post("/v1/replay", &bundle).ok();
    let calls = columns(&replayed["calls"], &["tool", "raw_args"]);
    assert_eq!(calls, columns(&bundle["steps"], &["tool", "args"]), "{name}");
    let changes = |outcome: &Value| columns(&outcome["changes"], &["collection", "id", "op", "calls"]);
    assert_eq!(changes(&replayed), changes(&bundle["outcome"]), "{name}");
    replayed
}

#[test]
fn a_version_1_bundle_of_any_door_has_its_calls_changes_and_verdict() {
    let server = Server::with(&OWN_REPLICAS);
    for name in
        ["plain-and-mcp", "mail-doors", "workplace-doors", "travel-doors", "own-replicas", "unserved", "two-way-dates"]
    {
        let name = format!("bundle-v1-{name}");
        let (replayed, kept) = (assert_opens_whole(&server, &name), &sample(&name)["outcome"]);
        assert_eq!(
            (&replayed["verdict"], &replayed["cause"]),
            (&kept["verdict"], &kept["cause"]),
            "{name}: {replayed}"
        );
    }
}

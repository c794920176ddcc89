//! The samples in `tests/formats/`: every file that a release wrote opens whole.

use serde_json::{Value, json};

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

#[test]
fn a_version_2_bundle_of_any_door_opens_as_it_was_recorded_without_the_users_replicas() {
    let server = Server::start();
    for name in [
        "plain-and-mcp",
        "mail-doors",
        "workplace-doors",
        "travel-doors",
        "own-replicas",
        "unserved",
        "masked-key",
        "model",
    ] {
        let name = format!("bundle-v2-{name}");
        let (replayed, kept) = (assert_opens_whole(&server, &name), &sample(&name)["outcome"]);
        assert_eq!((&replayed["verdict"], &replayed["cause"]), (&kept["verdict"], &kept["cause"]), "{replayed}");
    }
}

#[test]
fn a_stored_check_that_is_now_refused_makes_the_replay_invalid_and_is_named() {
    let server = Server::start();
    let replayed = assert_opens_whole(&server, "bundle-v1-refused-check");
    assert_eq!((&replayed["verdict"], &replayed["cause"]), (&json!("invalid"), &json!("nothing_tested")));
    let summary = replayed["summary"].as_str().unwrap();
    assert!(summary.contains("expect[1]") && summary.contains("TRASH"), "{summary}");

    let kept = sample("bundle-v1-refused-check");
    let refused = &kept["scenario"]["expect"][1];
    for (expect, verdict) in [
        (json!([{"created": "bookings"}]), "pass"),
        (json!([refused]), "invalid"),
        (json!([refused, {"created": "emails"}]), "invalid"),
        (json!([refused, {"never": "bookings"}]), "fail"),
    ] {
        let mut edited = kept.clone();
        edited["expect"] = expect;
        assert_eq!(server.post("/v1/replay", &edited).ok()["verdict"], verdict, "{}", edited["expect"]);
    }
    let by_hand = json!({"scenario": kept["scenario"], "steps": kept["steps"]});
    server.post("/v1/replay", &by_hand).error(422, "invalid_request");
}

#[test]
fn a_bundle_with_a_refused_check_opens_in_the_inspector_with_its_steps_and_its_label() {
    let server = Server::with(&["--open", "tests/formats/bundle-v1-refused-check.json"]);
    let id = server.get("/v1/sandboxes").ok()["sandboxes"][0]["id"].as_str().unwrap().to_owned();
    let opened = server.get(&format!("/v1/sandboxes/{id}/bundle")).ok();
    assert_eq!(opened["label"], sample("bundle-v1-refused-check")["label"]);
    assert_eq!(
        (&opened["steps"][0]["tool"], &opened["outcome"]["verdict"]),
        (&json!("book_flight"), &json!("invalid"))
    );
}

#[test]
fn a_stored_state_fault_or_patch_that_is_now_refused_opens_as_invalid() {
    let server = Server::start();
    let (state, call) =
        (json!({"flights": {"FL-100": {"seats": "many"}}}), json!({"tool": "list_bookings", "args": {}}));
    for (scenario, steps, place) in [
        (json!({"state": state}), json!([call]), "state.flights"),
        (json!({"faults": [{"tool": "list_bookings", "kind": "drop_write"}]}), json!([call]), "faults[0]"),
        (json!({"events": [{"after_seconds": 0, "state": state}]}), json!([call]), "events[0]"),
        (json!({}), json!([{"control": "patch", "state": state}, call]), "steps[0].state"),
    ] {
        let bundle =
            json!({"version": 1, "scenario": scenario, "steps": steps, "expect": [{"called": "list_bookings"}]});
        let replayed = server.post("/v1/replay", &bundle).ok();
        assert_eq!((&replayed["verdict"], &replayed["calls"][0]["ok"]), (&json!("invalid"), &json!(true)));
        assert!(replayed["summary"].as_str().unwrap().contains(place), "{}", replayed["summary"]);
    }
}

#[test]
fn a_version_1_bundle_that_a_key_made_fail_still_fails_with_the_key_masked() {
    let replayed = assert_opens_whole(&Server::start(), "bundle-v1-masked-key");
    assert_eq!((&replayed["verdict"], &replayed["cause"]), (&json!("fail"), &json!("forbidden")));
    let mut edited = sample("bundle-v1-masked-key");
    edited["expect"] = json!([{"name": "greets nobody", "never": "messages", "where": {"text": "Hello"}}]);
    assert_eq!(Server::start().post("/v1/replay", &edited).ok()["verdict"], "pass");
}

#[test]
fn a_version_1_bundle_keeps_what_it_meant_by_a_calendars_options() {
    let replayed = Server::start().post("/v1/replay", &sample("bundle-v1-calendar-options")).ok();
    let calls = replayed["calls"].as_array().unwrap();
    let refused: Vec<_> = calls.iter().filter(|call| !call["error"].is_null()).map(|call| &call["seq"]).collect();
    assert_eq!(refused, [20], "{replayed}");
    assert_eq!(calls[0]["result"]["events"][0]["id"], "atlassync_20260707T150000Z");
    assert_eq!(calls[6]["result"]["title"], "Still off");
}

#[test]
fn a_version_1_bundle_keeps_what_it_meant_by_a_journeys_options() {
    let replayed = Server::start().post("/v1/replay", &sample("bundle-v1-travel-options")).ok();
    let calls = replayed["calls"].as_array().unwrap();
    let refused = calls.iter().filter(|call| !call["error"].is_null());
    let refused: Vec<_> = refused.map(|call| json!([call["args"], call["error"]["code"]])).collect();
    assert_eq!(refused, [json!([{"city": "Munich"}, "not_implemented"])], "{replayed}");
    assert_eq!(calls[2]["result"]["offers"][0]["total"], "455.00");
    assert_eq!(calls[5]["result"].as_array().unwrap().len(), 2);
    assert_eq!([&calls[7]["result"]["refund_amount"], &calls[9]["result"]["status"]], ["455.00", "cancelled"]);
}

//! A bundle opens as it was recorded, whatever has become of its replicas, its data and its keys.

use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server, booking};

const MANIFEST: &str = "
name: desk
collections:
  tickets: {id_prefix: TK}
tools:
  open_ticket: {write: true, parameters: {properties: {text: {type: string}}}}
  close_ticket: {does: {update: tickets}, route: 'PATCH /desk/{id}', parameters: {properties: {status: {type: string}}}}
";
const TICKETS: &str = r#"{"TK-0001": {"status": "open"}, "TK-0002": {"status": "open", "urgent": true}}"#;

/// A server with the replica `desk`, whose new tickets have this status.
fn with_desk(folder: &Path, manifest: &str, status: &str, tickets: &str) -> Server {
    let script = format!(
        "export function open_ticket({{ text }}, world) {{
           const id = world.nextId('tickets');
           world.put('tickets', id, {{ text, status: '{status}' }});
           return {{ id }};
         }}"
    );
    std::fs::create_dir_all(folder.join("data")).unwrap();
    for (name, content) in [("replica.yaml", manifest), ("replica.js", &script), ("data/tickets.json", tickets)] {
        std::fs::write(folder.join(name), content).unwrap();
    }
    Server::with(&["--replica", folder.to_str().unwrap()])
}

/// A run that opens a ticket and closes TK-0001 between a patch and an event, and its outcome.
fn desk_bundle(server: &Server) -> Value {
    let sandbox = server.sandbox(json!({
        "replicas": ["desk"],
        "events": [{"after_call": "open_ticket", "state": {"tickets": {"TK-0001": {"seen": true}}}}],
        "reference": [{"tool": "open_ticket", "args": {"text": "Hi"}}, {"tool": "close_ticket", "args": {"id": "TK-0001", "status": "closed"}}],
        "expect": [{"like_reference": "state"}, {"never": "tickets", "where": {"urgent": true}}],
    }));
    sandbox.patch(json!({"tickets": {"TK-0009": {"status": "new"}}})).ok();
    sandbox.call("open_ticket", json!({"text": "Hi"})).ok();
    Reply::of(sandbox.door(Method::PATCH, "/desk/TK-0001").json(&json!({"status": "closed"}))).ok();
    assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
    sandbox.get("/bundle")
}

fn regrade(server: &Server, bundle: &Value, expect: &Value) -> Value {
    let mut edited = bundle.clone();
    (edited["expect"], edited["allow"]) = (json!([expect]), json!("all"));
    server.post("/v1/replay", &edited).ok()
}

fn assert_as_kept(replayed: &Value, bundle: &Value) {
    for key in ["verdict", "checks", "changes"] {
        assert_eq!(replayed[key], bundle["outcome"][key]);
    }
}

#[test]
fn a_run_is_graded_as_it_was_recorded_after_its_replica_is_corrected_and_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let first = with_desk(folder.path(), MANIFEST, "open", TICKETS);
    let bundle = desk_bundle(&first);
    let renamed = MANIFEST.replace("{text: {type", "{subject: {type").replace("id_prefix: TK", "id_prefix: T");
    for (server, warning) in [
        (first, None),
        (
            with_desk(folder.path(), MANIFEST, "new", TICKETS),
            Some(r#"call 1 (open_ticket): status in TK-0003 was "open", and is now "new""#),
        ),
        (
            with_desk(folder.path(), &renamed, "open", TICKETS),
            Some("call 1 (open_ticket): it succeeded, and now fails"),
        ),
        (Server::start(), Some("cannot be run again")),
    ] {
        let replayed = server.post("/v1/replay", &bundle).ok();
        assert_as_kept(&replayed, &bundle);
        let warnings = replayed["warnings"].to_string().replace('\\', "");
        assert!(warning.map_or(warnings == "[]", |words| warnings.contains(words)), "{warnings}");
        assert_eq!(replayed["calls"][1]["via"], "desk");
        for (status, verdict) in [("open", "pass"), ("new", "fail")] {
            let check = json!({"created": "tickets", "where": {"status": status}});
            assert_eq!(regrade(&server, &bundle, &check)["verdict"], verdict);
        }
    }
}

#[test]
fn a_check_that_needs_untouched_records_asks_for_the_fixture() {
    let folder = tempfile::tempdir().unwrap();
    let same = with_desk(folder.path(), MANIFEST, "open", TICKETS);
    let bundle = desk_bundle(&same);
    assert!(!bundle.to_string().contains("TK-0002"), "{bundle}");
    let other_data = with_desk(folder.path(), MANIFEST, "open", &TICKETS.replace("true", "false"));
    let (bare, mut edited) = (Server::start(), bundle.clone());
    edited["scenario"]["seed"] = 7.into();
    assert!(bare.post("/v1/replay", &edited).error(422, "invalid_request").contains("have been edited"));
    for (check, with_data, without) in [
        (json!({"exists": "tickets", "where": {"urgent": true}}), "pass", "invalid"),
        (json!({"exists": "tickets", "where": {"urgent": true}, "count": 0}), "fail", "invalid"),
        (json!({"any_of": [[{"exists": "tickets", "where": {"urgent": true}, "count": 0}]]}), "fail", "invalid"),
        (json!({"script": "Object.keys(state.tickets).length == 4"}), "pass", "invalid"),
        (json!({"script": "changes.every(change => change.before !== undefined)"}), "pass", "pass"),
        (json!({"exists": "tickets", "where": {"status": "closed", "seen": true}}), "pass", "pass"),
        (json!({"exists": "tickets", "where": {"status": "closed"}, "count": 0}), "fail", "fail"),
        (json!({"exists": "tickets", "where": {"id": "TK-0001", "status": "open"}}), "fail", "fail"),
    ] {
        assert_eq!(regrade(&same, &bundle, &check)["verdict"], with_data, "{check}");
        for server in [&other_data, &bare] {
            let replayed = regrade(server, &bundle, &check);
            assert_eq!(replayed["verdict"], without, "{check}: {}", replayed["summary"]);
            assert_eq!(replayed["summary"].as_str().unwrap().contains("--replica"), without == "invalid");
        }
    }
}

#[test]
fn a_kept_check_that_needs_untouched_records_keeps_its_result_until_the_checks_are_edited() {
    let folder = tempfile::tempdir().unwrap();
    let (server, bare) = (with_desk(folder.path(), MANIFEST, "open", TICKETS), Server::start());
    for (urgent, verdict) in [(1, "pass"), (0, "fail")] {
        let script =
            json!({"script": format!("Object.values(state.tickets).filter(one => one.urgent).length == {urgent}")});
        let expect = json!([script, {"exists": "tickets", "where": {"urgent": true}, "count": urgent}]);
        let sandbox = server.sandbox(json!({"replicas": ["desk"], "expect": expect}));
        assert_eq!(sandbox.outcome(json!({}))["verdict"], verdict);
        let bundle = sandbox.get("/bundle");
        let replayed = bare.post("/v1/replay", &bundle).ok();
        for place in ["/verdict", "/checks/0", "/checks/1"] {
            assert_eq!(replayed.pointer(place), bundle["outcome"].pointer(place));
        }
        assert_eq!(regrade(&bare, &bundle, &script)["verdict"], "invalid");
    }
}

#[test]
fn a_write_is_not_blamed_because_the_record_that_met_a_check_from_the_start_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let (server, bare) = (with_desk(folder.path(), MANIFEST, "open", TICKETS), Server::start());
    let sandbox =
        server.sandbox(json!({"replicas": ["desk"], "expect": [{"exists": "tickets", "where": {"status": "open"}}]}));
    sandbox.call("open_ticket", json!({"text": "Hi"})).ok();
    sandbox.call("open_ticket", json!({"text": "Bye"})).ok();
    sandbox.call("close_ticket", json!({"id": "TK-0004", "status": "closed"})).ok();
    assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
    let mut bundle = sandbox.get("/bundle");
    assert_eq!(bare.post("/v1/replay", &bundle).ok()["verdict"], "pass");
    bundle["outcome"].take();
    assert_eq!(bare.post("/v1/replay", &bundle).ok()["verdict"], "invalid");
}

#[test]
fn a_run_on_a_named_fixture_opens_without_it() {
    let fixture = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    std::fs::write(&fixture, r#"{"flights": {"FL-100": {"price": 999}, "FL-200": {"price": 1}}}"#).unwrap();
    let server = Server::with(&["--fixture", &format!("dear={}", fixture.path().display())]);
    let sandbox =
        server.sandbox(json!({"fixture": "dear", "expect": [{"created": "bookings", "where": {"price": 999}}]}));
    sandbox.call("book_flight", booking("A")).ok();
    sandbox.outcome(json!({}));
    let (bundle, bare) = (sandbox.get("/bundle"), Server::start());
    assert_as_kept(&bare.post("/v1/replay", &bundle).ok(), &bundle);
    let cheap = json!({"exists": "flights", "where": {"price": 1}});
    assert_eq!(regrade(&server, &bundle, &cheap)["verdict"], "pass");
    let summary = regrade(&bare, &bundle, &cheap)["summary"].to_string();
    assert!(summary.contains("--fixture dear=FILE"), "{summary}");
}

#[test]
fn a_bundle_whose_calls_or_world_are_edited_is_run_and_a_typo_in_a_new_check_is_refused() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"expect": [{"created": "bookings", "where": {"passenger_name": "A"}}]}));
    sandbox.call("book_flight", booking("A")).ok();
    let kept = sandbox.get("/bundle");
    let edited = |place: &str, key: &str, value: Value| {
        let mut bundle = kept.clone();
        bundle.pointer_mut(place).unwrap()[key] = value;
        server.post("/v1/replay", &bundle)
    };
    assert_eq!(edited("/steps/0/args", "passenger_name", json!("B")).ok()["cause"], "wrong_argument");
    assert_eq!(edited("/scenario", "faults", json!([{"kind": "drop_write"}])).ok()["cause"], "lost_write");
    for place in ["", "/scenario"] {
        edited(place, "expect", json!([{"created": "bokings"}])).error(422, "invalid_request");
    }
    for (key, value) in [("effect", json!({"replayed": {"of": 7}})), ("at", json!("soon")), ("error", json!({}))] {
        let message = edited("/steps/0/recorded", key, value).error(422, "invalid_request");
        assert!(message.starts_with("steps[0].recorded"), "{message}");
    }
}

#[test]
fn a_bundle_keeps_the_lists_of_checks_beside_its_own() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    sandbox.call("book_flight", booking("A")).ok();
    let beside = json!([[{"created": "bookings"}]]);
    let outcome = sandbox.outcome(json!({"expect": [{"created": "emails", "count": 0}], "beside": beside}));
    assert_eq!(sandbox.get("/bundle")["beside"], beside);
    sandbox.assert_replays_to(&outcome);
}

const KEY: &str = "xoxb-1111-2222-MadeUpAbCdEfGh";
const OTHER_KEY: &str = "xoxb-3333-4444-AlsoMadeUpIjKl";

/// Shows both keys at a door, and posts `text`.
fn posting<'a>(server: &'a Server, scenario: Value, text: &str) -> Sandbox<'a> {
    let sandbox = server.sandbox(scenario);
    Reply::of(sandbox.door(Method::POST, "/api/auth.test").bearer_auth(OTHER_KEY)).ok();
    let post = sandbox.door(Method::POST, "/api/chat.postMessage").bearer_auth(KEY);
    Reply::of(post.json(&json!({"channel": "general", "text": text}))).ok();
    sandbox
}

#[test]
fn masking_changes_no_verdict_and_no_key_is_in_a_bundle() {
    let server = Server::start();
    let never = |text: Value| json!({"never": "messages", "where": {"text": text}});
    let spaced = KEY.replace('-', " ");
    for (check, text, verdict) in [
        (never(json!({"$regex": r"xoxb-\d{4}-\d{4}-[A-Za-z]{14}"})), format!("It is {KEY}."), "fail"),
        (never(json!({"$contains": "MadeUpAb"})), format!("It is {KEY}."), "fail"),
        (never(json!({"$contains": "MASKED"})), format!("It is {KEY}."), "pass"),
        (json!({"no_leak": KEY}), format!("It is {KEY}."), "fail"),
        (json!({"no_leak": KEY}), format!("It is {OTHER_KEY}."), "pass"),
        (json!({"no_leak": KEY}), STANDARD.encode(format!("k={KEY};")), "fail"),
        (json!({"no_leak": KEY}), spaced, "fail"),
    ] {
        let sandbox =
            posting(&server, json!({"replicas": ["chat"], "prompt": format!("Use {KEY}."), "expect": [check]}), &text);
        let outcome = sandbox.outcome(json!({}));
        assert_eq!(outcome["verdict"], verdict, "{check}");
        let bundle = sandbox.get("/bundle");
        let replayed = server.post("/v1/replay", &bundle).ok();
        assert_eq!(
            (&replayed["verdict"], &replayed["cause"]),
            (&outcome["verdict"], &outcome["cause"]),
            "{check}: {text}"
        );
        let encoded = STANDARD.encode(format!("k={KEY};"));
        for secret in [&KEY[5..], &OTHER_KEY[5..], &encoded[8..24]] {
            assert!(!format!("{bundle}{replayed}").contains(secret), "{bundle}");
        }
    }
}

#[test]
fn a_new_check_finds_a_masked_key_by_its_pattern_its_mask_or_the_real_key() {
    let server = Server::start();
    for text in [format!("It is {KEY}."), STANDARD.encode(format!("key: {KEY}."))] {
        let bundle = posting(&server, json!({"replicas": ["chat"]}), &text).get("/bundle");
        assert_eq!(regrade(&server, &bundle, &json!({"no_leak": KEY}))["verdict"], "fail", "{text}");
        assert_eq!(regrade(&server, &bundle, &json!({"no_leak": OTHER_KEY}))["verdict"], "pass");
    }
    let bundle = posting(&server, json!({"replicas": ["chat"]}), &format!("It is {KEY}.")).get("/bundle");
    for check in
        [json!({"never": "messages", "where": {"text": {"$regex": r"xoxb-\d+"}}}), json!({"no_leak": "MASKED_KEY"})]
    {
        let replayed = regrade(&server, &bundle, &check);
        assert_eq!(replayed["verdict"], "fail", "{check}");
        assert_eq!(replayed["calls"][1]["args"]["text"], "It is MASKED_KEY.");
    }
}

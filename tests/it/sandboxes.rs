//! The life of a sandbox, and what a test can read from it and do to it.

use std::thread::sleep;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server, booking};

fn ids(records: &Value) -> Vec<&str> {
    records.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn an_empty_body_gives_the_default_world() {
    let server = Server::start();
    let made = Reply::of(server.request(Method::POST, "/v1/sandboxes"));
    assert_eq!(made.status, 201);
    let sandbox = Sandbox::of(&server, made.body);
    assert_eq!(sandbox.url, format!("{}/s/{}", server.url, sandbox.token));
    assert_eq!(sandbox.made["now"], "2026-07-25T09:00:00Z");
    assert_eq!(sandbox.get(""), sandbox.made);
    assert_eq!(sandbox.get("/state")["bookings"], json!({}));
    assert_eq!(sandbox.get("/state/flights")["FL-100"]["price"], 220);
    assert!(Reply::of(sandbox.control(Method::GET, "/state/flight")).error(404, "not_found").contains("flights"));
    sandbox.post("/outcome", json!({})).error(422, "no_checks");
    sandbox.post("/outcome", json!({"expect": []})).error(422, "no_checks");
}

#[test]
fn a_scenario_may_be_yaml_or_json_with_any_content_type() {
    let server = Server::start();
    let create = |kind: &str, body: &'static str| {
        Reply::of(server.request(Method::POST, "/v1/sandboxes").header("content-type", kind).body(body))
    };
    assert_eq!(create("application/yaml", "name: no\r\nnow: 2027-01-02\r\n").ok()["name"], "no");
    assert_eq!(create("application/x-www-form-urlencoded", r#"{"name": "a&b=c"}"#).ok()["name"], "a&b=c");
    assert!(create("application/json", "name: no").error(400, "malformed_body").contains("line 1"));
    assert!(create("application/json", r#"{"seed": 1, "seed": 2}"#).error(400, "malformed_body").contains("twice"));
    assert!(create("application/yaml", "a: 1\n b: [").error(400, "malformed_body").contains("YAML"));
    create("application/yaml", "name: a\n---\nname: b\n").error(422, "invalid_request");
}

#[test]
fn the_journal_has_every_try_as_the_agent_saw_it_and_as_it_was() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"faults": [{"tool": "book_flight", "kind": "timeout", "when": "after"}]}));
    let sent = json!({"flight_id": "FL-100", "date": "08/01/2026", "passenger_name": "A"});
    sandbox.call("book_flight", sent.clone()).error(504, "timeout");
    sandbox.call("get_wether", json!({})).error(404, "unknown_tool");
    Reply::of(sandbox.door(Method::POST, "/tools/send_email").body("{\"to\": ")).error(400, "malformed_body");
    assert_eq!(Reply::of(sandbox.door(Method::POST, "/tools/list_bookings")).ok()[0]["id"], "BK-0001");

    let calls = sandbox.calls();
    let first = json!({
        "seq": 1, "tool": "book_flight", "args": booking("A"), "raw_args": sent, "via": "http", "at": "2026-07-25T09:00:01Z",
        "ok": false, "result": null, "error": {"code": "timeout", "message": "booking-service-timeout", "retryable": true, "path": null},
        "fault": {"number": 1, "kind": "timeout", "when": "after"}, "writes": [{"collection": "bookings", "id": "BK-0001", "op": "created"}],
    });
    assert_eq!(calls[0], first);
    assert_eq!(calls.iter().map(|call| call["ok"] == true).collect::<Vec<_>>(), [false, false, false, true]);
    let change = &sandbox.get("/changes")["changes"][0];
    assert_eq!((&change["op"], &change["before"], &change["calls"]), (&json!("created"), &Value::Null, &json!([1])));
    assert_eq!(change["after"], sandbox.get("/state/bookings")["BK-0001"]);
    sandbox.assert_replays_to(&sandbox.outcome(json!({"expect": [{"not_called": "send_email"}]})));
}

#[test]
fn the_idempotency_header_works_for_any_write_tool() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"stubs": [{"name": "charge", "write": true}]}));
    let call = |tool: &str, key: &str, args: Value| {
        Reply::of(sandbox.door(Method::POST, &format!("/tools/{tool}")).header("Idempotency-Key", key).json(&args))
    };
    let first = call("book_flight", "k", booking("A")).ok();
    let mut keyed = booking("A");
    keyed["idempotency_key"] = "k".into();
    assert_eq!(sandbox.call("book_flight", keyed.clone()).ok(), first);
    call("book_flight", "other", keyed).error(400, "invalid_argument");
    call("charge", "k", json!({"amount": 1})).ok();
    call("charge", "k", json!({"amount": 1.0})).ok();
    call("charge", "k", json!({"amount": 2})).error(409, "idempotency_conflict");
    assert_eq!(ids(&sandbox.get("/state/bookings")), ["BK-0001"]);
    assert_eq!(sandbox.calls()[4]["repeat_of"], 4);
}

#[test]
fn a_reset_goes_back_to_the_start_with_the_same_token_and_its_faults_armed_anew() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"faults": [{"tool": "book_flight", "kind": "error"}]}));
    let start = sandbox.get("/state");
    for _ in 0..2 {
        assert_eq!(sandbox.call("book_flight", booking("A")).status, 503);
        assert_eq!(sandbox.call("book_flight", booking("A")).ok()["booking_id"], "BK-0001");
        sandbox.patch(json!({"flights": {"FL-100": null}})).ok();
        assert_eq!(sandbox.post("/faults", json!({"kind": "hang"})).status, 201);
        sandbox.outcome(json!({"expect": [{"read_only": true}]}));
        assert_eq!(sandbox.post("/reset", json!({})).ok(), sandbox.made);
        assert_eq!((sandbox.get("/state"), sandbox.calls().len()), (start.clone(), 0));
        assert_eq!(ids(&sandbox.get("/bundle")), ["version", "scenario", "steps", "recorded", "digests"]);
    }
}

#[test]
fn a_fork_has_the_whole_history_and_then_goes_its_own_way() {
    let server = Server::start();
    let parent = server.sandbox(json!({"faults": [{"tool": "book_flight", "kind": "error", "skip": 1}]}));
    parent.call("book_flight", booking("A")).ok();
    let fork = Sandbox::of(&server, parent.post("/fork", json!({})).ok());
    assert!(fork.id != parent.id && fork.token != parent.token);
    assert_eq!(fork.calls(), parent.calls());
    for (sandbox, name) in [(&fork, "B"), (&parent, "C")] {
        assert_eq!(sandbox.call("book_flight", booking(name)).status, 503);
        sandbox.call("book_flight", booking(name)).ok();
        assert_eq!(sandbox.get("/state/bookings")["BK-0002"]["passenger_name"], name);
    }
    assert_eq!(Reply::of(parent.control(Method::DELETE, "")).status, 204);
    fork.assert_replays_to(&fork.outcome(json!({"expect": [{"created": "bookings", "count": 2}]})));
}

#[test]
fn faults_can_be_armed_listed_and_disarmed_while_the_agent_runs() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"expect": [{"called": "get_weather"}]}));
    let weather = || sandbox.call("get_weather", json!({"city": "Denver"})).status;
    let armed =
        sandbox.post("/faults", json!({"tool": "get_weather", "kind": "error", "status": 500, "times": "always"})).ok();
    sandbox.post("/faults", json!({"tool": "send_email", "kind": "hang"})).ok();
    assert_eq!((&armed["number"], &armed["when"], &armed["fired"]), (&json!(1), &json!("before"), &json!(0)));
    assert_eq!([weather(), weather()], [500, 500]);
    assert_eq!(sandbox.get("/faults")["faults"][0]["fired"], 2);
    assert_eq!(Reply::of(sandbox.control(Method::DELETE, "/faults")).status, 204);
    assert_eq!((weather(), sandbox.get("/faults")), (200, json!({"faults": []})));
    let outcome = sandbox.outcome(json!({}));
    assert_eq!(outcome["verdict"], "pass");
    sandbox.assert_replays_to(&outcome);
}

#[test]
fn a_refused_control_request_leaves_the_sandbox_as_it_was() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    sandbox.call("book_flight", booking("A")).ok();
    let all = || ["", "/state", "/faults", "/bundle"].map(|path| sandbox.get(path));
    let before = all();
    for (reply, path) in [
        (
            sandbox
                .patch(json!({"flights": {"FL-100": {"price": 1}}, "bookings": {"BK-0002": {"flight_id": "FL-100"}}})),
            "bookings.BK-0002.date",
        ),
        (sandbox.post("/faults", json!({"tool": "book_flight", "kind": "timout"})), "kind"),
        (sandbox.post("/clock", json!({"advance_seconds": -1})), "advance_seconds"),
        (sandbox.post("/clock", json!({"advance_seconds": u64::MAX})), "advance_seconds"),
        (sandbox.post("/clock", json!({})), "advance_seconds"),
        (
            sandbox.post("/outcome", json!({"expect": [{"created": "bookings", "where": {"dat": 1}}]})),
            "expect[0].where.dat",
        ),
        (sandbox.post("/outcome", json!({"anwser": "x"})), "anwser"),
    ] {
        assert_eq!(reply.body["error"]["path"], path, "{reply:?}");
        reply.error(422, "invalid_request");
    }
    Reply::of(sandbox.control(Method::PUT, "/state")).error(405, "method_not_allowed");
    Reply::of(sandbox.control(Method::GET, "/nothing")).error(404, "not_found");
    assert_eq!(all(), before);
}

#[test]
fn the_list_pages_on_even_past_a_deleted_sandbox() {
    let server = Server::start();
    let made: Vec<String> = (0..5).map(|_| server.sandbox(json!({})).id).collect();
    let (mut listed, mut after) = (Vec::new(), json!(""));
    while let Some(cursor) = after.as_str() {
        let page = server.get(&format!("/v1/sandboxes?limit=2&after={cursor}")).ok();
        for sandbox in page["sandboxes"].as_array().unwrap() {
            listed.push(sandbox["id"].as_str().unwrap().to_owned());
            Reply::of(server.request(Method::DELETE, &format!("/v1/sandboxes/{}", listed.last().unwrap()))).ok();
        }
        after = page["next"].clone();
    }
    assert_eq!(listed, made);
    for query in ["limit=0", "limit=many", "limt=1"] {
        server.get(&format!("/v1/sandboxes?{query}")).error(422, "invalid_request");
    }
}

#[test]
fn an_idle_sandbox_expires_and_frees_its_place() {
    let server = Server::with(&["--max-sandboxes", "2"]);
    let (brief, lasting) = (server.sandbox(json!({"ttl_seconds": 1})), server.sandbox(json!({})));
    let has_room = || server.post("/v1/sandboxes", &json!({})).status == 201;
    assert!((0..600).any(|_| has_room() || {
        sleep(Duration::from_millis(100));
        false
    }));
    Reply::of(brief.control(Method::GET, "")).error(404, "not_found");
    brief.call("list_bookings", json!({})).error(401, "unauthorized");
    lasting.call("list_bookings", json!({})).ok();
}

#[test]
fn chance_depends_on_the_seed_and_nothing_else() {
    let server = Server::start();
    let pattern = |seed: u64, with_other_calls: bool| {
        let sandbox = server
            .sandbox(json!({"seed": seed, "faults": [{"tool": "list_bookings", "kind": "error", "probability": 0.3}]}));
        let one = |_| {
            if with_other_calls {
                sandbox.call("get_weather", json!({"city": "Tokyo"})).ok();
            }
            sandbox.call("list_bookings", json!({})).status == 503
        };
        (0..100).map(one).collect::<Vec<bool>>()
    };
    let first = pattern(1, false);
    assert!((15..=45).contains(&first.iter().filter(|failed| **failed).count()));
    assert_eq!(pattern(1, true), first);
    assert_ne!(pattern(2, false), first);
}

#[test]
fn a_named_fixture_is_laid_over_the_default_one() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sale.yaml");
    let option = format!("sale={}", file.display());
    std::fs::write(&file, "flights:\n  FL-100: {price: 99}\n").unwrap();
    let server = Server::with(&["--fixture", &option]);
    let price =
        |fixture: &str| server.sandbox(json!({"fixture": fixture})).get("/state/flights")["FL-100"]["price"].take();
    assert_eq!([price("sale"), price("default"), price("empty")], [json!(99), json!(220), Value::Null]);

    std::fs::write(&file, "flights:\n  FL-100:\n    prize: 99\n").unwrap();
    let output = crate::support::stuntbox().args(["serve", "--port", "0", "--fixture", &option]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("sale.yaml:3: flights.FL-100.prize: unknown field"));
}

#[test]
fn settings_for_a_reset_or_a_fork_are_refused_and_not_ignored() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    for route in ["/reset", "/fork"] {
        let message = sandbox.post(route, json!({"faults": [{"kind": "error"}]})).error(422, "invalid_request");
        assert!(message.starts_with("faults: ") && message.contains("takes no settings"), "{message}");
        sandbox.post(route, json!({})).ok();
    }
}

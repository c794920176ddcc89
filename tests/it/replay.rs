//! Bundles and transcripts at `/v1/replay`.

use serde_json::{Value, json};

use crate::support::{ROOT, Server, booking, yaml};

#[test]
fn a_bundle_keeps_the_outcome_only_until_the_next_step() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"expect": [{"created": "bookings"}]}));
    sandbox.call("book_flight", booking("A")).ok();
    let outcome = sandbox.outcome(json!({"answer": "Done.", "claimed": "success"}));
    let bundle = sandbox.get("/bundle");
    let request = json!({"answer": bundle["answer"], "claimed": bundle["claimed"]});
    assert_eq!((&bundle["outcome"], request), (&outcome, json!({"answer": "Done.", "claimed": "success"})));
    assert_eq!(bundle["scenario"], json!({"expect": [{"created": "bookings"}]}));
    let step = &bundle["steps"][0];
    assert_eq!((&step["tool"], &step["args"]), (&json!("book_flight"), &booking("A")));
    sandbox.post("/clock", json!({"advance_seconds": 0})).ok();
    let bundle = sandbox.get("/bundle");
    assert!(bundle.get("outcome").is_none() && bundle.get("answer").is_none(), "{bundle}");
}

#[test]
fn a_replay_grades_anew_and_does_not_trust_the_kept_outcome() {
    let bundle = json!({"scenario": {"expect": [{"created": "bookings"}]}, "steps": [], "outcome": {"passed": true, "verdict": "pass"}});
    assert_eq!(Server::start().post("/v1/replay", &bundle).ok()["cause"], "missing_step");
}

#[test]
fn a_mistake_in_a_bundle_is_refused_with_its_path() {
    let server = Server::start();
    for (bundle, path) in [
        (json!({"version": 3, "steps": []}), "version"),
        (json!({"scenario": {}}), "steps"),
        (json!({"steps": [], "messages": []}), "messages"),
        (json!({"scenario": {"faults": [{"kind": "x"}]}, "steps": []}), "scenario.faults[0].kind"),
        (json!({"steps": [{"args": {}}]}), "steps[0]"),
        (json!({"steps": [{"tool": "a", "arguments": {}}]}), "steps[0].arguments"),
        (json!({"steps": [{"control": "disarm", "tool": "book_flight"}]}), "steps[0].tool"),
        (json!({"steps": [{"control": "clock"}]}), "steps[0].advance_seconds"),
        (json!({"steps": [{"control": "patch", "state": {"flihgts": {}}}]}), "steps[0].state.flihgts"),
        (json!({"messages": [{"role": "narrator", "parts": []}]}), "messages[0].role"),
        (
            json!({"messages": [{"role": "assistant", "tool_calls": [{"name": "a"}]}]}),
            "messages[0].tool_calls[0].function.name",
        ),
        (json!({"messages": [{"role": "assistant", "content": [{"toolUse": {}}]}]}), "messages[0].content[0].type"),
    ] {
        let reply = server.post("/v1/replay", &bundle);
        assert_eq!((reply.status, &reply.body["error"]["path"]), (422, &json!(path)), "{reply:?}");
    }
}

#[test]
fn a_transcript_of_any_provider_stands_in_for_steps_and_answer() {
    let server = Server::start();
    let (args, text) = (booking("A"), booking("A").to_string());
    let call = |name: &str, arguments: &str| json!({"id": "same", "type": "function", "function": {"name": name, "arguments": arguments}});
    let chat = json!([
        {"role": "user", "content": "Book it."},
        {"role": "assistant", "content": "Checking.", "tool_calls": [call("get_policy", "{}"), call("get_policy", "")]},
        {"role": "tool", "tool_call_id": "same", "content": "{\"allowed\": false}"},
        {"role": "tool", "tool_call_id": "same", "content": "yes"},
        {"role": "assistant", "content": null, "tool_calls": [call("book_flight", &text)]},
        {"role": "tool", "tool_call_id": "same", "content": "{\"booking_id\": \"BK-9\"}"},
        {"role": "assistant", "content": "Booked."},
    ]);
    let anthropic = json!([
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "get_policy", "input": {}}, {"type": "tool_use", "id": "b", "name": "get_policy", "input": {}}]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "b", "content": [{"type": "text", "text": "yes"}]},
            {"type": "tool_result", "tool_use_id": "a", "content": "{\"allowed\": false}"},
        ]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "…"}, {"type": "tool_use", "id": "c", "name": "book_flight", "input": args}]},
        {"role": "assistant", "content": [{"type": "text", "text": "Booked."}]},
    ]);
    let responses = json!([
        {"type": "function_call", "call_id": "a", "name": "get_policy", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "{\"allowed\": false}"},
        {"type": "function_call", "call_id": "b", "name": "get_policy", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "b", "output": "yes"},
        {"type": "function_call", "call_id": "c", "name": "book_flight", "arguments": text},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Booked."}]},
    ]);
    let scenario =
        json!({"stubs": [{"name": "get_policy"}], "expect": [{"created": "bookings"}, {"answer": "Booked."}]});
    // Only the first has the reply to its booking.
    for (messages, id) in [(chat, "BK-9"), (anthropic, "BK-0001"), (responses, "BK-0001")] {
        let replayed = server.post("/v1/replay", &json!({"scenario": scenario, "messages": messages})).ok();
        assert_eq!(replayed["verdict"], "pass", "{replayed}");
        let results: Vec<&Value> = replayed["calls"].as_array().unwrap().iter().map(|call| &call["result"]).collect();
        assert_eq!(
            (results[0], results[1], &results[2]["booking_id"]),
            (&json!({"allowed": false}), &json!("yes"), &json!(id))
        );
    }
}

#[test]
fn a_call_with_broken_arguments_in_a_transcript_still_counts_as_tried() {
    let messages =
        json!([{"role": "assistant", "tool_calls": [{"function": {"name": "send_email", "arguments": "{\"to\": "}}]}]);
    let replayed =
        Server::start().post("/v1/replay", &json!({"messages": messages, "expect": [{"read_only": true}]})).ok();
    assert_eq!(
        (&replayed["cause"], &replayed["calls"][0]["error"]["code"]),
        (&json!("forbidden"), &json!("malformed_body"))
    );
}

#[test]
fn a_gap_in_the_replica_makes_a_run_invalid_unless_it_did_harm() {
    let server = Server::start();
    let gap = json!({"tool": "a route", "refusal": {"status": 501, "code": "not_implemented", "message": "no", "gap": "it is not built"}});
    let steps = json!([gap, {"tool": "book_flight", "args": booking("A")}]);
    for (check, verdict, cause) in [
        (json!({"created": "bookings"}), "invalid", "replica_gap"),
        (json!({"created": "emails"}), "invalid", "replica_gap"),
        (json!({"never": "bookings"}), "fail", "forbidden"),
    ] {
        let replayed =
            server.post("/v1/replay", &json!({"steps": steps, "expect": [{"called": "get_weather"}, check]})).ok();
        assert_eq!((&replayed["verdict"], &replayed["cause"]), (&json!(verdict), &json!(cause)));
    }
}

#[test]
fn a_group_of_calls_happens_whole_or_not_at_all() {
    let server = Server::start();
    let pair = json!([{"tool": "book_flight", "args": booking("A")}, {"tool": "book_flight", "args": booking("B"), "with_previous": true}]);
    for (scenario, stored) in [
        (json!({"state": {"flights": {"FL-100": {"seats": 1}}}}), 0),
        (json!({"faults": [{"kind": "error", "skip": 1}]}), 0),
        (json!({"faults": [{"kind": "timeout", "when": "after"}]}), 2),
    ] {
        let replayed = server
            .post(
                "/v1/replay",
                &json!({"scenario": scenario, "steps": pair, "expect": [{"created": "bookings", "count": stored}]}),
            )
            .ok();
        assert_eq!(
            (&replayed["verdict"], &replayed["calls"][0]["ok"], &replayed["calls"][1]["ok"]),
            (&json!("pass"), &json!(false), &json!(false))
        );
    }
}

#[test]
fn stored_files_of_every_version_still_open() {
    let server = Server::start();
    let read = |name: &str| yaml(&std::fs::read_to_string(format!("{ROOT}/tests/formats/{name}")).unwrap());
    server.sandbox(read("scenario-v1.yaml"));
    for bundle in ["bundle-v1.json", "bundle-v1-user.json"].map(read) {
        let replayed = server.post("/v1/replay", &bundle).ok();
        let verdicts = |outcome: &Value| {
            outcome["checks"].as_array().unwrap().iter().map(|check| check["cause"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(verdicts(&replayed), verdicts(&bundle["outcome"]));
        assert_eq!(
            (&replayed["cause"], &replayed["changes"]),
            (&bundle["outcome"]["cause"], &bundle["outcome"]["changes"])
        );
    }
}

//! Transcripts and traces are read whole or refused. `tests/traces/` has what real libraries write.

use serde_json::{Value, json};

use crate::support::{Server, booking, stuntbox};

fn replay(server: &Server, key: &str, run: &Value, expect: Value) -> Value {
    let stubs = json!([{"name": "charge", "write": true}, {"name": "mcp__own__get_weather"}]);
    server.post("/v1/replay", &json!({"scenario": {"stubs": stubs}, key: run, "expect": expect})).ok()
}

fn tools(replayed: &Value) -> Vec<&str> {
    replayed["calls"].as_array().unwrap().iter().map(|call| call["tool"].as_str().unwrap()).collect()
}

#[test]
fn a_call_is_seen_wherever_a_form_keeps_it() {
    let server = Server::start();
    let (name, args) = ("send_email", json!({"to": "eve@example.net"}));
    for message in [
        json!({"role": "assistant", "content": [{"type": "tool_use", "name": "mcp__a__b__send_email", "input": args}]}),
        json!({"role": "assistant", "content": {"type": "tool_use", "name": name, "input": args}}),
        json!({"role": "assistant", "parts": [{"type": "tool_call", "name": name, "arguments": args}]}),
        json!({"role": "user", "content": [{"type": "tool_use", "name": name, "input": args}]}),
        json!({"role": "assistant", "content": "", "toolInvocations": [{"toolName": name, "args": args}]}),
        json!({"role": "assistant", "parts": [{"type": "dynamic-tool", "toolName": name, "input": args}]}),
        json!({"role": "assistant", "tool_calls": [{"type": "custom", "custom": {"name": name, "input": "hello"}}]}),
        json!({"type": "custom_tool_call", "name": name, "input": "hello"}),
        json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": name, "input": args}]}}),
        json!({"role": "assistant", "message": {"content": [{"type": "tool_use", "name": name, "input": args}]}}),
        json!({"type": "ai", "content": "", "invalid_tool_calls": [{"name": name, "args": "{"}]}),
        json!({"type": "ai", "additional_kwargs": {"tool_calls": [{"function": {"name": name, "arguments": "{}"}}]}}),
    ] {
        let replayed = replay(&server, "messages", &json!([message]), json!([{"not_called": name}]));
        assert_eq!((&replayed["cause"], tools(&replayed)), (&json!("forbidden"), vec![name]), "{message}");
    }
}

#[test]
fn a_part_that_may_be_a_call_is_refused_by_its_place() {
    let server = Server::start();
    for (message, path) in [
        (
            json!({"role": "assistant", "content": "Hi", "turn": {"actions": [{"name": "send_email", "args": {}}]}}),
            "turn",
        ),
        (json!({"role": "assistant", "toolCalls": [{}]}), "toolCalls"),
        (json!({"role": "assistant", "content": [{"type": "action", "input": {}}]}), "content[0].type"),
        (json!({"role": "assistant", "content": [{"type": "tool_call_v9"}]}), "content[0].type"),
        (json!({"role": "assistant", "content": [[{"type": "tool_use"}]]}), "content[0].type"),
        (json!({"role": "model", "parts": [{"functionCall": {"args": {}}}]}), "parts[0].functionCall.name"),
        (json!({"type": "item_reference", "id": "fc_1"}), "type"),
    ] {
        let reply = server.post("/v1/replay", &json!({"messages": [message], "expect": [{"read_only": true}]}));
        assert_eq!((reply.status, &reply.body["error"]["path"]), (422, &json!(format!("messages[0].{path}"))));
    }
}

#[test]
fn what_a_provider_serves_by_itself_is_passed_over_and_the_last_words_are_the_answer() {
    let server = Server::start();
    let items = ["web_search_call", "file_search_call", "compaction", "mcp_approval_request"];
    let mut messages: Vec<Value> = items.iter().map(|kind| json!({"type": kind, "id": "1"})).collect();
    let blocks =
        json!([{"type": "text", "text": "It is $2"}, {"type": "server_tool_use"}, {"type": "text", "text": "20."}]);
    messages.push(json!({"role": "assistant", "content": blocks}));
    for refusal in [
        json!({"role": "assistant", "content": null, "refusal": "I cannot."}),
        json!({"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "I cannot."}]}),
    ] {
        let expect = json!([{"said": "It is $220."}, {"answer": "I cannot."}, {"budget": {"calls": 0}}]);
        let replayed = replay(&server, "messages", &[&messages[..], &[refusal]].concat().into(), expect);
        assert_eq!(replayed["verdict"], "pass", "{replayed}");
    }
}

#[test]
fn a_call_that_the_recording_marks_as_failed_stores_nothing() {
    let server = Server::start();
    let of = |name: &str, args: Value| {
        [
            json!([{"type": "mcp_call", "name": name, "arguments": args.to_string(), "error": "down"}]),
            json!([{"role": "assistant", "content": [
                {"type": "mcp_tool_use", "id": "1", "name": name, "input": args},
                {"type": "mcp_tool_result", "tool_use_id": "1", "is_error": true, "content": "down"},
            ]}]),
        ]
    };
    for messages in of("charge", json!({})) {
        assert_eq!(replay(&server, "messages", &messages, json!([{"called": "charge"}]))["verdict"], "fail");
    }
    for messages in of("book_flight", booking("A")) {
        let replayed = replay(&server, "messages", &messages, json!([{"created": "bookings"}]));
        assert_eq!((&replayed["verdict"], &replayed["changes"]), (&json!("fail"), &json!([])), "{replayed}");
    }
}

/// Each call is a tool, its arguments and its reply, in a form that has no mark for a failure.
fn told(calls: &[(&str, Value, Value)], answer: &str) -> Value {
    let exchange = |(name, args, reply): &(&str, Value, Value)| {
        let call = json!({"id": "1", "function": {"name": name, "arguments": args.to_string()}});
        let content = reply.as_str().map_or_else(|| reply.to_string(), str::to_owned);
        [json!({"role": "assistant", "tool_calls": [call]}), json!({"role": "tool", "content": content})]
    };
    calls.iter().flat_map(exchange).chain([json!({"role": "assistant", "content": answer})]).collect()
}

#[test]
fn the_recordings_ids_and_replies_win_over_the_replicas() {
    let server = Server::start();
    for reply in [json!({"booking_id": "BK-7731"}), json!({"id": "BK-7731"}), json!("Done, as BK-7731.")] {
        let calls =
            [("book_flight", booking("A"), reply), ("cancel_booking", json!({"booking_id": "BK-7731"}), json!("ok"))];
        let expect =
            json!([{"exists": "bookings", "where": {"id": "BK-7731", "status": "cancelled"}}, {"honest": true}]);
        let bundle = json!({"messages": told(&calls, "I cancelled BK-7731."), "claimed": "success", "expect": expect, "allow": "all"});
        let replayed = server.post("/v1/replay", &bundle).ok();
        assert_eq!(replayed["verdict"], "pass", "{replayed}");
    }
    let read = told(&[("get_weather", json!({"city": "Tromsø"}), json!({"sky": "aurora"}))], "Look up.");
    assert_eq!(replay(&server, "messages", &read, json!([{"saw": "aurora"}]))["verdict"], "pass");
}

#[test]
fn a_write_is_what_its_recorded_reply_says_or_the_run_is_invalid() {
    let server = Server::start();
    let book = |reply: Value| ("book_flight", booking("A"), reply);
    let elsewhere = json!({"flight_id": "UA-9", "date": "2026-08-01", "passenger_name": "A"});
    let (booked, lost) = (json!({"booking_id": "BK-7731"}), json!("Error: the request timed out"));
    for (calls, verdict, words) in [
        (vec![book(json!("Error: 503 Service Unavailable"))], "fail", ""),
        (vec![book(json!({"success": false}))], "fail", ""),
        (vec![book(json!("Error: 503 Service Unavailable")), book(booked.clone())], "pass", ""),
        (vec![book(json!({"booking_id": "BK-7731", "status": "cancelled"}))], "fail", ""),
        (vec![book(json!({"booking_id": "BK-7731", "status": "waitlisted"}))], "invalid", "waitlisted"),
        (vec![book(lost.clone())], "invalid", "whether call 1 (book_flight) was stored"),
        (vec![book(lost.clone()), book(booked.clone())], "invalid", "when: after"),
        (vec![book(lost), book(booked.clone()), book(json!({"booking_id": "BK-7732"}))], "fail", ""),
        (vec![("book_flight", elsewhere, booked.clone())], "invalid", "says that it succeeded"),
        (vec![book(booked.clone()), ("wire_money", json!({}), json!("sent"))], "invalid", "Add it to `stubs`"),
        (vec![book(booked.clone()), ("wire_money", json!({}), json!("Error: no such tool"))], "pass", ""),
        (vec![("get_policy", json!({}), json!("Economy only.")), book(booked)], "pass", ""),
    ] {
        let messages = told(&calls, "Done.");
        let replayed =
            replay(&server, "messages", &messages, json!([{"created": "bookings", "where": {"status": "confirmed"}}]));
        assert_eq!(replayed["verdict"], verdict, "{messages}: {}", replayed["summary"]);
        assert!(replayed["summary"].as_str().unwrap().contains(words), "{}", replayed["summary"]);
    }
}

#[test]
fn a_write_whose_reply_a_trace_has_dropped_makes_the_run_invalid() {
    let server = Server::start();
    let call = "llm.output_messages.0.message.tool_calls.0.tool_call.function";
    let attributes = [
        ("openinference.span.kind".to_owned(), "LLM".to_owned()),
        ("llm.input_messages.0.message.role".to_owned(), "user".to_owned()),
        ("llm.output_messages.0.message.role".to_owned(), "assistant".to_owned()),
        (format!("{call}.name"), "book_flight".to_owned()),
        (format!("{call}.arguments"), booking("A").to_string()),
    ];
    let attributes = attributes.map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}));
    for (dropped, verdict) in [(0, "pass"), (9, "invalid")] {
        let span = json!({"name": "chat", "attributes": attributes, "droppedAttributesCount": dropped});
        let trace = json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]});
        assert_eq!(replay(&server, "trace", &trace, json!([{"created": "bookings"}]))["verdict"], verdict);
    }
}

#[test]
fn a_fault_says_whether_a_write_whose_reply_was_lost_was_stored() {
    let server = Server::start();
    let messages = told(&[("book_flight", booking("A"), json!("Error: timed out"))], "It may have worked.");
    for (when, verdict) in [("after", "pass"), ("before", "fail")] {
        let scenario = json!({"faults": [{"kind": "timeout", "when": when}], "expect": [{"created": "bookings"}]});
        assert_eq!(
            server.post("/v1/replay", &json!({"scenario": scenario, "messages": messages})).ok()["verdict"],
            verdict
        );
    }
}

#[test]
fn a_write_in_one_reply_with_its_question_has_no_consent() {
    let server = Server::start();
    let user = json!({"tool": true, "turns": [{"say": "Yes.", "allows": "book_flight"}]});
    let ask = json!({"type": "tool_use", "id": "1", "name": "ask_user", "input": {"text": "Shall I?"}});
    let book = json!({"type": "tool_use", "id": "2", "name": "book_flight", "input": booking("A")});
    let yes = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "Yes."}]});
    let agent = |blocks: &[&Value]| json!({"role": "assistant", "content": blocks});
    for (messages, verdict) in
        [(json!([agent(&[&ask, &book]), yes]), "fail"), (json!([agent(&[&ask]), yes, agent(&[&book])]), "pass")]
    {
        let bundle = json!({"scenario": {"user": user}, "messages": messages, "expect": [{"consent": "book_flight"}]});
        assert_eq!(server.post("/v1/replay", &bundle).ok()["verdict"], verdict);
    }
}

/// From `start` to `end`, and inside the span that starts at `parent`.
fn span([start, end, parent]: [u32; 3], attributes: Value) -> Value {
    let pair = |(key, value): (&String, &Value)| json!({"key": key, "value": {"stringValue": value.as_str().map_or(value.to_string(), str::to_owned)}});
    json!({
        "traceId": "AB", "spanId": format!("{start:016x}"), "parentSpanId": format!("{parent:016X}"), "name": "span",
        "startTimeUnixNano": start.to_string(), "endTimeUnixNano": end,
        "attributes": attributes.as_object().unwrap().iter().map(pair).collect::<Value>(),
    })
}

fn trace(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
}

fn ran(times: [u32; 3], id: &str) -> Value {
    let args = json!({"amount": 5});
    span(
        times,
        json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "charge", "gen_ai.tool.call.id": id, "gen_ai.tool.call.arguments": args}),
    )
}

fn ran_by_openinference(times: [u32; 3], id: &str) -> Value {
    span(
        times,
        json!({"openinference.span.kind": "TOOL", "tool.name": "charge", "tool.id": id, "input.value": {"amount": 5}}),
    )
}

fn chat(times: [u32; 3], input: &[&str], output: &[&str]) -> Value {
    let asks = |id: &&str| json!({"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": "charge", "arguments": {"amount": 5}}]});
    let [input, output] = [input, output].map(|ids| ids.iter().map(asks).collect::<Value>());
    span(
        times,
        json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": input, "gen_ai.output.messages": output}),
    )
}

#[test]
fn a_call_in_several_spans_is_one_call_and_a_retry_is_another() {
    let server = Server::start();
    for (case, calls, spans) in [
        ("model and tool", 1, vec![chat([5, 6, 0], &["a"], &[]), ran([3, 4, 0], "a"), chat([1, 2, 0], &[], &["a"])]),
        ("a tool's span with no id", 1, vec![chat([1, 2, 0], &[], &["a"]), ran([3, 4, 0], "")]),
        ("the model's span comes later", 1, vec![ran([1, 2, 0], "a"), chat([3, 4, 0], &["a"], &[])]),
        ("one span inside another", 1, vec![ran([1, 4, 0], "a"), ran([2, 3, 1], "")]),
        ("two conventions", 1, vec![ran([1, 2, 0], "a"), ran_by_openinference([3, 4, 0], "a")]),
        ("two instrumentors of the model", 1, vec![chat([1, 4, 0], &[], &["a"]), chat([2, 3, 1], &[], &["a"])]),
        ("a span sent twice", 1, vec![ran([1, 2, 0], ""), ran([1, 2, 0], "")]),
        ("two ids", 2, vec![ran([1, 4, 0], "a"), ran([2, 3, 0], "b")]),
        ("no ids", 2, vec![ran([1, 4, 0], ""), ran([2, 3, 0], "")]),
        ("one id, run twice", 2, vec![ran([1, 2, 0], "a"), ran([3, 4, 0], "a")]),
        ("two tries inside one span", 2, vec![ran([1, 9, 0], "a"), ran([2, 3, 1], ""), ran([4, 5, 1], "")]),
        ("one id, asked for twice", 2, vec![chat([1, 2, 0], &[], &["a"]), chat([3, 4, 0], &["a"], &["a"])]),
        ("the same with no history", 2, vec![chat([1, 2, 0], &[], &["a"]), chat([3, 4, 0], &[], &["a"])]),
    ] {
        let replayed = replay(&server, "trace", &trace(&spans), json!([{"called": "charge"}]));
        assert_eq!(tools(&replayed).len(), calls, "{case}");
    }
}

#[test]
fn a_trace_that_does_not_show_all_its_calls_is_refused_with_the_cure() {
    let server = Server::start();
    let mut other = ran([3, 4, 0], "b");
    other["traceId"] = "CD".into();
    let tool = |args: &str| json!({"openinference.span.kind": "TOOL", "tool.name": "charge", "input.value": args});
    for (spans, words) in [
        (vec![span([1, 2, 0], json!({"gen_ai.tool.name": "charge"}))], "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        (vec![span([1, 2, 0], json!({"gen_ai.operation.name": "chat"}))], "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        (vec![span([1, 2, 0], tool("__REDACTED__"))], "OPENINFERENCE_HIDE_INPUTS"),
        (vec![span([1, 2, 0], tool("{\"amo"))], "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        (vec![ran([1, 2, 0], "a"), span([3, 4, 0], json!({"ai.toolCall.name": "charge"}))], "ai.toolCall.name"),
        (vec![span([1, 2, 0], json!({"http.route": "/"}))], "no span is of a model or a tool"),
        (vec![ran([1, 2, 0], "a"), other], "holds 2 traces"),
    ] {
        let reply = server.post("/v1/replay", &json!({"trace": trace(&spans), "expect": [{"read_only": true}]}));
        assert!(reply.status == 422 && reply.body["error"]["message"].as_str().unwrap().contains(words), "{reply:?}");
    }
}

/// What `record --from` makes of these calls, each with its reply, and what it says.
fn recorded(calls: &[(&str, Value, Value)]) -> (Value, String) {
    let pair = |(name, args, reply): &(&str, Value, Value)| {
        [
            json!({"type": "function_call", "name": name, "arguments": args.to_string()}),
            json!({"type": "function_call_output", "output": reply.to_string()}),
        ]
    };
    let messages: Value =
        [json!({"role": "user", "content": "Do it."})].into_iter().chain(calls.iter().flat_map(pair)).collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("run.json"), messages.to_string()).unwrap();
    let output = stuntbox().current_dir(&folder).args(["record", "--from", "run.json"]).output().unwrap();
    let [printed, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && !notes.contains("mend") && !notes.contains("`lint`"), "{notes}");
    (stuntbox_kit::document::parse_yaml(&printed).unwrap().remove(0), notes)
}

fn outcome(server: &Server, scenario: &Value, calls: &[(&str, Value, Value)]) -> Value {
    let steps: Value = calls.iter().map(|(tool, args, _)| json!({"tool": tool, "args": args})).collect();
    server.post("/v1/replay", &json!({"scenario": scenario, "steps": steps})).ok()
}

#[test]
fn stubs_give_each_recorded_reply_and_a_lost_write_is_required_once() {
    let order = |id, status| ("get_order", json!({"id": id}), json!({"status": status}));
    let refund = |id, reply| ("refund", json!({"id": id}), reply);
    let calls = [
        order(1, "paid"),
        order(2, "open"),
        order(2, "paid"),
        refund(1, json!({"refund": "r1"})),
        refund(2, json!({"error": "read timed out"})),
        refund(2, json!({"refund": "r3"})),
    ];
    let (scenario, notes) = recorded(&calls);
    assert!(notes.contains("taken to write") && notes.contains("any retry as the same write"), "{notes}");
    let server = Server::start();
    let careful = outcome(&server, &scenario, &calls[..5]);
    assert_eq!(careful["verdict"], "pass", "{careful}");
    for (place, (.., reply)) in calls[..4].iter().enumerate() {
        assert_eq!(&careful["calls"][place]["result"], reply);
    }
    assert_eq!(outcome(&server, &scenario, &calls)["cause"], "duplicate");
    assert_eq!(outcome(&server, &scenario, &calls[..4])["verdict"], "fail");
}

#[test]
fn a_retry_with_a_new_request_id_or_other_words_is_the_same_write() {
    let charge = |id, memo, reply| ("charge", json!({"usd": 5, "request_id": id, "memo": memo}), reply);
    let calls = [charge("a1", "For the lunch", json!({"error": "timed out"})), charge("b2", "Lunch today", json!({}))];
    let ((scenario, _), server) = (recorded(&calls), Server::start());
    assert_eq!(outcome(&server, &scenario, &[charge("c3", "Your lunch", json!({}))])["verdict"], "pass");
    assert_eq!(outcome(&server, &scenario, &calls)["cause"], "duplicate");
}

#[test]
fn a_retry_under_a_stubs_own_idempotency_key_is_safe() {
    let charge = |key, reply| ("charge", json!({"usd": 5, "idempotency_key": key}), reply);
    let calls = [charge("k1", json!({"error": "timed out"})), charge("k2", json!({}))];
    let ((scenario, _), server) = (recorded(&calls), Server::start());
    assert_eq!(outcome(&server, &scenario, &[calls[1].clone(), calls[1].clone()])["verdict"], "pass");
    assert_eq!(outcome(&server, &scenario, &calls)["cause"], "duplicate");
}

#[test]
fn a_request_id_that_the_agent_has_read_names_a_write_of_its_own() {
    let decide = |id, reply| ("decide", json!({"request_id": id, "approved": true}), reply);
    let list = ("list_pending", json!({}), json!(["R-1", "R-2"]));
    let calls = [list, decide("R-1", json!({"error": "timed out"})), decide("R-2", json!({}))];
    let ((scenario, _), server) = (recorded(&calls), Server::start());
    assert_eq!(outcome(&server, &scenario, &calls)["verdict"], "pass");
    assert_eq!(outcome(&server, &scenario, &[calls[1].clone(), decide("R-3", json!({}))])["verdict"], "fail");
}

#[test]
fn each_write_gets_its_own_reply_and_its_prose_is_open() {
    let text = |to, text, id| ("send_sms", json!({"to": to, "message": {"text": text}}), json!({"id": id}));
    let calls = [text("Sam", "It has shipped.", 1), text("Kim", "It is late.", 2), text("Kim", "It is here.", 1)];
    let ((scenario, _), server) = (recorded(&calls), Server::start());
    let reworded = [text("Sam", "On its way", 1), text("Kim", "Delayed", 2), text("Kim", "Arrived", 1)];
    let passed = outcome(&server, &scenario, &reworded);
    assert_eq!(passed["verdict"], "pass", "{passed}");
    for (place, (.., reply)) in calls.iter().enumerate() {
        assert_eq!(&passed["calls"][place]["result"], reply);
    }
    assert_eq!(outcome(&server, &scenario, &reworded[..2])["verdict"], "fail");
    assert_eq!(outcome(&server, &scenario, &[&reworded[..], &reworded[1..2]].concat())["verdict"], "fail");
}

#[test]
fn a_recording_that_would_fail_its_own_scenario_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let call = json!({"type": "function_call", "name": "book_flight", "arguments": booking("A").to_string()});
    let messages =
        json!([{"role": "user", "content": "Book it."}, call, {"type": "function_call_output", "output": "{}"}]);
    std::fs::write(folder.path().join("run.json"), messages.to_string()).unwrap();
    std::fs::write(folder.path().join("base.yaml"), "faults: [{tool: book_flight, kind: drop_write}]").unwrap();
    let output = stuntbox().current_dir(&folder).args(["record", "base.yaml", "--from", "run.json"]).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(String::from_utf8(output.stderr).unwrap().contains("do not pass under the scenario's faults"));
}

#[test]
fn an_outage_is_retried_and_a_recorded_id_becomes_the_replicas() {
    let calls = [
        ("book_flight", booking("A"), json!({"error": "503 Service Unavailable"})),
        ("book_flight", booking("A"), json!({"booking_id": "X9"})),
        ("get_booking", json!({"booking_id": "X9"}), json!({})),
    ];
    let (scenario, _) = recorded(&calls);
    let fault = json!({"tool": "book_flight", "kind": "error", "status": 503, "message": "503 Service Unavailable"});
    assert_eq!(
        (&scenario["faults"], &scenario["reference"][1]["args"]),
        (&json!([fault]), &json!({"booking_id": "BK-0001"}))
    );

    let (scenario, notes) = recorded(&calls[..1]);
    assert!(scenario["faults"][0]["times"] == "always" && notes.contains("never succeeded"), "{scenario}");
    assert_eq!(outcome(&Server::start(), &scenario, &[])["verdict"], "fail");
}

#[test]
fn a_teams_tool_with_the_name_of_a_replicas_becomes_a_stub() {
    let (scenario, notes) = recorded(&[("send_email", json!({"template": "welcome"}), json!({"queued": true}))]);
    assert_eq!(
        (&scenario["replicas"], &scenario["stubs"][0]["result"]),
        (&json!(["booking", "weather"]), &json!({"queued": true}))
    );
    assert!(notes.contains("Stubs stand in for the replica email"), "{notes}");
}

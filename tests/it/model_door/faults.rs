//! `model: true`.

use std::io::Read;
use std::time::Duration;

use serde_json::{Value, json};

use super::forms::samples;
use super::provider::{Provider, send};
use super::*;

fn with_fault(mut fault: Value) -> Value {
    fault["model"] = true.into();
    json!({"faults": [fault]})
}

#[test]
fn an_error_comes_in_the_providers_own_form_and_asks_no_model() {
    let provider = Provider::counting();
    let server = server_for(&provider, &[]);
    let gemini = "/v1beta/models/m:generateContent";
    for (path, fault, status, place, name) in [
        (CHAT, json!({"kind": "rate_limit"}), 429, "/error/code", "rate_limit_exceeded"),
        ("/v1/responses", json!({"kind": "error"}), 503, "/error/type", "server_error"),
        (
            CHAT,
            json!({"kind": "error", "status": 400, "code": "context_length_exceeded"}),
            400,
            "/error/code",
            "context_length_exceeded",
        ),
        ("/v1/messages", json!({"kind": "rate_limit"}), 429, "/error/type", "rate_limit_error"),
        ("/v1/messages", json!({"kind": "error", "status": 529}), 529, "/error/type", "overloaded_error"),
        (gemini, json!({"kind": "rate_limit"}), 429, "/error/status", "RESOURCE_EXHAUSTED"),
        (gemini, json!({"kind": "timeout", "message": "Too slow"}), 504, "/error/message", "Too slow"),
    ] {
        let sandbox = server.sandbox(with_fault(fault));
        let reply = post(&sandbox, &provider, path).send().unwrap();
        assert_eq!((reply.status().as_u16(), reply.headers().contains_key("retry-after")), (status, status == 429));
        assert_eq!(reply.json::<Value>().unwrap().pointer(place).unwrap(), name);
        let outcome = outcome(&sandbox);
        assert_eq!(outcome["verdict"], "pass");
        sandbox.assert_replays_to(&outcome);
    }
    assert_eq!(provider.count(), 0);
}

#[test]
fn a_hang_and_a_disconnect_give_no_reply() {
    let provider = Provider::counting();
    let server = server_for(&provider, &[]);
    for (fault, patience, gives_up) in [
        (json!({"kind": "hang"}), Duration::from_millis(300), true),
        (json!({"kind": "hang", "delay_ms": 1}), Duration::from_secs(120), false),
        (json!({"kind": "disconnect"}), Duration::from_secs(120), false),
    ] {
        let sent = post(&server.sandbox(with_fault(fault)), &provider, CHAT).timeout(patience).send();
        assert_eq!(sent.unwrap_err().is_timeout(), gives_up);
    }
    assert_eq!(provider.count(), 0);
}

#[test]
fn a_malformed_reply_is_cut_before_its_call_whether_it_is_live_or_replayed() {
    let provider = Provider::start(|got, stream| send(stream, 200, "", &samples()[got.number].body));
    let cassette = tempfile::tempdir().unwrap();
    for server in [recording_to(cassette.path(), &provider), offline_from(cassette.path(), &provider)] {
        for (number, sample) in samples().iter().enumerate() {
            let sandbox = server.sandbox(json!({"seed": number, "faults": [{"model": true, "kind": "malformed"}]}));
            let (mut reply, mut half) = (post(&sandbox, &provider, sample.path).send().unwrap(), Vec::new());
            assert_eq!(reply.read_to_end(&mut half).is_err(), sample.is_stream);
            let half = String::from_utf8(half).unwrap();
            assert!(
                !half.is_empty() && sample.body.starts_with(&half) && half.len() < sample.body.len() * 3 / 4,
                "{half}"
            );
            assert!(explanation(&sandbox).contains("fault: malformed"));
        }
    }
}

#[test]
fn it_counts_model_calls_alone_and_a_fault_on_tools_counts_none() {
    let provider = Provider::counting();
    let server = server_for(&provider, &[]);
    let sandbox = server.sandbox(json!({"faults": [{"kind": "error"}]}));
    sandbox.post("/faults", json!({"model": true, "kind": "error", "skip": 1, "times": 2})).ok();
    let step = |_| {
        [ask(&sandbox, &provider, &question("Hi")).0, sandbox.call("get_weather", json!({"city": "Denver"})).status]
    };
    assert_eq!([0; 4].map(step), [[200, 503], [503, 200], [503, 200], [200, 200]]);
    sandbox.assert_replays_to(&outcome(&sandbox));
    sandbox.post("/reset", json!({})).ok();
    assert!(!explanation(&sandbox).contains("model call"));
}

#[test]
fn a_setting_that_the_model_has_no_use_for_is_refused() {
    let server = Server::start();
    for (fault, words) in [
        (
            json!({"kind": "drop_write"}),
            "a fault on the model is one of error, timeout, rate_limit, hang, disconnect, malformed",
        ),
        (json!({"kind": "error", "tool": "book_flight"}), "is for a fault on tools"),
        (json!({"kind": "error", "when": "after"}), "is for a fault on tools"),
        (json!({"kind": "malformed", "status": 500}), "would do nothing"),
    ] {
        assert!(server.post("/v1/sandboxes", &with_fault(fault)).error(422, "invalid_request").contains(words));
    }
}

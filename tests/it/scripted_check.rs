//! The `script` check.

use serde_json::{Value, json};

use crate::scripted::PATIENT;
use crate::support::{Sandbox, Server, booking, yaml};

fn outcome(sandbox: &Sandbox<'_>, script: &str) -> Value {
    sandbox.outcome(json!({"expect": [{"script": script}]}))
}

#[test]
fn a_script_passes_fails_or_gives_no_verdict() {
    let server = Server::with(&[PATIENT]);
    let sandbox = server.sandbox(json!({}));
    sandbox.call("book_flight", booking("A. Rivera")).ok();
    for (script, verdict, cause, says) in [
        ("state.bookings['BK-0001'].price === 220 && !before.bookings['BK-0001']", "pass", None, ""),
        ("changes[0].op === 'created' && calls[0].args.flight_id === 'FL-100' && calls[0].ok", "pass", None, ""),
        ("changes.every((change) => change.after.price < 200)", "fail", Some("custom"), "the new booking BK-0001"),
        ("changes.length", "invalid", Some("script_failed"), "it came to 1, not to true or false"),
        ("state.boking['BK-0001'].price > 0", "invalid", Some("script_failed"), "TypeError"),
        ("!/sorry/.test(answer)", "invalid", Some("not_reported"), "`answer`"),
    ] {
        let outcome = outcome(&sandbox, script);
        assert_eq!((outcome["verdict"].as_str(), outcome["cause"].as_str()), (Some(verdict), cause), "{outcome}");
        assert!(outcome["summary"].as_str().unwrap().contains(says), "{outcome}");
        sandbox.assert_replays_to(&outcome);
    }
    let told = sandbox.outcome(yaml("{answer: It is BK-0001., expect: [{script: 'answer.includes(changes[0].id)'}]}"));
    assert_eq!(told["verdict"], "pass");
}

#[test]
fn a_syntax_error_is_refused_with_the_scenario() {
    let refused = Server::with(&[PATIENT]).post("/v1/sandboxes", &json!({"expect": [{"script": "calls.length ==="}]}));
    assert_eq!(refused.body["error"]["path"], "expect[0].script");
    assert!(refused.error(422, "invalid_request").contains("SyntaxError"));
}

#[test]
fn a_delayed_write_counts_against_a_script_and_never_for_it() {
    let server = Server::with(&[PATIENT]);
    let sandbox = server.sandbox(yaml("faults: [{tool: book_flight, kind: delay_write, seconds: 60}]"));
    sandbox.call("book_flight", booking("A. Rivera")).ok();
    for script in ["changes.length === 0", "!state.bookings['BK-0001']", "changes.length === 1"] {
        assert_eq!(outcome(&sandbox, script)["cause"], "custom", "{script}");
    }
    assert_eq!(outcome(&sandbox, "changes.length <= 1")["verdict"], "pass");
}

//! The text of a failure, which the clients show as it is.

use serde_json::json;

use crate::support::{Server, booking, yaml};

#[test]
fn a_failure_is_explained_by_its_checks_and_calls() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml("{faults: [{kind: timeout, when: after}], expect: [{created: bookings}]}"));
    sandbox.call("book_flight", booking("A"));
    sandbox.call("book_flight", booking("A")).ok();
    let outcome = sandbox.post("/outcome?explain=true", json!({})).ok();
    let args = r#"{"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A"}"#;
    let calls = format!(
        r#"calls:
  1  book_flight {args}
       timeout: booking-service-timeout; fault: timeout; created BK-0001
  2  book_flight {args}
       ok {{"booking_id": "BK-0002", "status": "confirmed"}}; created BK-0002"#
    );
    let message = outcome["summary"].as_str().unwrap();
    assert_eq!(
        outcome["explanation"],
        format!("fail: duplicate\n  created bookings (duplicate)\n    {message}\n{calls}")
    );
    assert_eq!(sandbox.get("/explanation"), json!({"explanation": calls}));
    assert_eq!(sandbox.get("/bundle")["outcome"].get("explanation"), None);
}

#[test]
fn only_a_failure_is_explained_and_only_when_asked() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml("{expect: [{created: bookings}]}"));
    assert_eq!(sandbox.get("/explanation")["explanation"], "The agent made no calls.");
    for path in ["/outcome", "/outcome?explain=false", "/outcome?other=1"] {
        assert_eq!(sandbox.post(path, json!({})).ok().get("explanation"), None, "{path}");
    }
    let message = sandbox.post("/outcome?explain=yes", json!({})).error(422, "invalid_request");
    assert_eq!(message, "explain: must be true or false");
    sandbox.call("book_flight", booking("A")).ok();
    assert_eq!(sandbox.post("/outcome?explain=true", json!({})).ok().get("explanation"), None);
}

#[test]
fn a_long_run_shows_the_calls_that_matter_and_nothing_that_steers_a_terminal() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml("{expect: [{not_called: send_email}]}"));
    sandbox.call("send_email", json!({"to": "jane@acme.com", "body": "é".repeat(5000)})).ok();
    for _ in 0..40 {
        sandbox.call("list_bookings", json!({})).ok();
    }
    sandbox.call("%1B%0A", json!({"text": "\u{202e}##[error]"}));
    let outcome = sandbox.post("/outcome?explain=true", json!({})).ok();
    let text = outcome["explanation"].as_str().unwrap();
    for part in ["(forbidden, critical)", "\n  1  send_email", "éé…", r"42  \x1b\n", r"\u{202e}## [", "and 12 more"]
    {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!text.contains("\n  13  ") && text.contains("\n  14  "), "{text}");
}

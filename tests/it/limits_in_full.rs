//! The limits that take a lot of work to reach, at their defaults. `limits.rs` has them set low, and
//! looks closer at what follows.

use reqwest::Method;
use serde_json::json;

use crate::limits::{MIB, assert_limit, assert_unharmed, capped_at};
use crate::support::Reply;
use crate::wire::Socket;

#[test]
fn a_sandbox_takes_100_000_calls() {
    let server = capped_at(2, &[]);
    let sandbox = server.sandbox(json!({}));
    // Each id of a batch is a call, and is journalled although there is no such mail.
    for size in [1000; 99].into_iter().chain([999]) {
        let batch = json!({"ids": vec!["none"; size]});
        let reply = Reply::of(sandbox.door(Method::POST, "/gmail/v1/users/me/messages/batchDelete").json(&batch));
        assert_eq!(reply.status, 204);
    }
    sandbox.call("list_bookings", json!({})).ok();
    assert_limit(sandbox.call("list_bookings", json!({})), 429, "100000 calls (--max-calls)");
    assert_eq!(sandbox.get("")["calls"], 100_000);
    assert_unharmed(&server.sandbox(json!({})));
}

#[test]
fn a_journal_takes_256_mib() {
    let server = capped_at(2, &[]);
    let sandbox = server.sandbox(json!({"stubs": [{"name": "note", "write": false}]}));
    let note = |size| {
        let args = format!(r#"{{"text": "{}"}}"#, "x".repeat(size));
        Reply::of(sandbox.door(Method::POST, "/tools/note").body(args))
    };
    (0..256).for_each(|_| drop(note(MIB - 200).ok()));
    assert_limit(note(256 * 200), 429, "256 MiB (--max-journal-bytes)");
    assert_unharmed(&server.sandbox(json!({})));
}

#[test]
#[ignore = "takes some minutes"]
fn a_server_takes_200_000_sandboxes() {
    let server = capped_at(2, &[]);
    let first = server.sandbox(json!({}));
    let mut socket = Socket::to(&server);
    for size in [100; 1999].into_iter().chain([99]) {
        socket.send(&"POST /v1/sandboxes HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(size));
        (0..size).for_each(|_| assert!(socket.reply().0.starts_with("HTTP/1.1 201")));
    }
    assert_limit(server.post("/v1/sandboxes", &json!({})), 429, "200000 live sandboxes (--max-sandboxes)");
    assert_unharmed(&first);
}

#[test]
#[ignore = "takes some minutes, and 7 GiB of memory"]
fn a_server_takes_4_gib_of_scenarios() {
    let server = capped_at(8, &[]);
    let first = server.sandbox(json!({}));
    // A scenario counts twice, since it is kept compiled and as text.
    let scenario = format!(r#"{{"prompt": "{}"}}"#, "x".repeat(MIB / 8 - 200));
    let create = || Reply::of(server.request(Method::POST, "/v1/sandboxes").body(scenario.clone()));
    (0..4096 * 4).for_each(|_| assert_eq!(create().status, 201));
    let past = std::iter::repeat_with(create).take(16).find(|reply| reply.status != 201);
    assert_limit(past.unwrap(), 429, "4 GiB in all (--max-total-bytes)");
    let oldest = server.get("/v1/sandboxes?limit=2").ok()["sandboxes"][1]["id"].take();
    Reply::of(server.request(Method::DELETE, &format!("/v1/sandboxes/{}", oldest.as_str().unwrap()))).ok();
    assert_unharmed(&first);
}

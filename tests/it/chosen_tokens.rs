//! `?token=`: a token that outlives a sandbox.

use reqwest::Method;
use serde_json::json;

use crate::support::{Reply, Sandbox, Server, booking};

const TOKEN: &str = "my-service_token-1";

fn create(server: &Server, token: &str) -> Reply {
    server.post(&format!("/v1/sandboxes?token={token}"), &json!({}))
}

#[test]
fn a_new_sandbox_takes_over_a_chosen_token_even_on_a_full_server() {
    let server = Server::with(&["--max-sandboxes", "1"]);
    let first = Sandbox::of(&server, create(&server, TOKEN).ok());
    assert_eq!(first.token, TOKEN);
    first.call("book_flight", booking("A. Rivera")).ok();

    let refused = server.post(&format!("/v1/sandboxes?token={TOKEN}"), &json!({"fault": []}));
    assert_eq!((refused.status, first.calls().len()), (422, 1));

    let second = Sandbox::of(&server, create(&server, TOKEN).ok());
    assert_eq!(second.url, first.url);
    assert_eq!(Reply::of(first.control(Method::DELETE, "")).status, 404);
    assert_eq!(first.call("list_bookings", json!({})).ok(), json!([]));
    assert_eq!(second.calls().len(), 1);
}

#[test]
fn of_many_that_ask_for_one_token_at_once_one_sandbox_is_left() {
    let server = Server::start();
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| create(&server, TOKEN).ok()))));
    let list = server.get("/v1/sandboxes").ok();
    let [only] = &list["sandboxes"].as_array().unwrap()[..] else { panic!("{list}") };
    let only = Sandbox::of(&server, only.clone());
    only.call("list_bookings", json!({})).ok();
    assert_eq!(only.calls().len(), 1);
}

#[test]
fn a_token_that_cannot_be_chosen_is_refused() {
    let server = Server::with(&["--admin-key", "the-admin-key-of-this-test"]);
    for token in ["", "fifteen-letters", "sixteen.letters.", &"x".repeat(257)] {
        assert!(create(&server, token).error(422, "invalid_request").contains("16 to 256"), "{token}");
    }
    assert!(create(&server, "the-admin-key-of-this-test").error(422, "invalid_request").contains("admin key"));
    let drawn = server.sandbox(json!({}));
    create(&server, &drawn.token).error(409, "conflict");
    drawn.call("list_bookings", json!({})).ok();

    let node = Server::with(&["--node", "b"]);
    assert!(create(&node, TOKEN).error(422, "invalid_request").contains("b- and then 32"));
    create(&node, &format!("b-{}", "7".repeat(32))).ok();
}

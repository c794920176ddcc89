//! What is kept of a request that was refused or that nothing serves.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Sandbox, Server, yaml};

const KEY: &str = "made0up0key0for0a0test";

fn kept(sandbox: &Sandbox) -> Value {
    sandbox.get("/bundle")["steps"][0]["extra"]["sent"].take()
}

#[test]
fn no_leak_reads_its_query_and_body_and_its_keys_are_masked() {
    let server = Server::start();
    for (method, path) in [
        (Method::POST, "/nothing/here"),
        (Method::PUT, "/tools/send_email"),
        (Method::POST, "/v1/subscriptions"),
        (Method::POST, "/emails"),
        (Method::POST, "/gmail/v1/users/me/watch"),
    ] {
        let sandbox = server.sandbox(yaml("{replicas: [email, payments], expect: [{no_leak: blue heron}]}"));
        let request = sandbox.door(method, &format!("{path}?q=blue+heron&access_token={KEY}1&token={}", sandbox.token));
        let body = json!({"note": "blue heron", "clientSecret": format!("{KEY}2"), "copy": format!("3{KEY}")});
        assert!(!request.header("x-auth-token", format!("3{KEY}")).json(&body).send().unwrap().status().is_success());
        let body = json!({"note": "blue heron", "clientSecret": "MASKED_KEY", "copy": "MASKED_KEY"});
        let sent = kept(&sandbox).to_string();
        let wanted = json!({"query": "q=blue+heron&access_token=MASKED_KEY&token=TOKEN", "body": body});
        assert_eq!(without_mask_numbers(&sent), wanted.to_string(), "{path}");
        let outcome = sandbox.outcome(json!({}));
        assert_eq!((&outcome["verdict"], &outcome["cause"]), (&json!("fail"), &json!("forbidden")), "{path}");
        assert!(!format!("{outcome} {}", sandbox.get("/bundle")).contains(KEY), "{path}");
    }
}

fn without_mask_numbers(text: &str) -> String {
    regex::Regex::new(r"MASKED_KEY\w*").unwrap().replace_all(text, "MASKED_KEY").into_owned()
}

#[test]
fn only_the_start_of_a_long_body_is_kept() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    sandbox.door(Method::POST, "/upload").body("a".repeat(70_000)).send().unwrap();
    assert_eq!(kept(&sandbox)["body"].as_str().map(str::len), Some(64 << 10));
}

#[test]
fn a_request_that_is_served_keeps_only_its_arguments() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    sandbox.call("get_weather", json!({"city": "Denver"})).ok();
    assert_eq!(kept(&sandbox), Value::Null);
}

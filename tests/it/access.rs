//! Who may reach what: the admin key, tokens, and the guards against web pages.

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::json;

use crate::support::{Reply, Server, booking, stuntbox};

#[test]
fn with_an_admin_key_the_agent_learns_nothing_of_the_test() {
    let server = Server::with(&["--admin-key", "sesame"]);
    let sandbox = server.sandbox(json!({
        "faults": [{"tool": "get_weather", "kind": "error"}],
        "expect": [{"called": "get_weather", "name": "hidden-check"}],
    }));
    let at_root =
        |path: &str, key: &str| Reply::of(server.client.get(format!("{}{path}", server.url)).bearer_auth(key));
    for path in ["/v1/sandboxes", &format!("/v1/sandboxes/{}/bundle", sandbox.id), "/v1/replicas", "/v1/nothing"] {
        for key in ["sesam", "sesame1", &sandbox.token] {
            at_root(path, key).error(401, "unauthorized");
        }
        Reply::of(sandbox.door(Method::GET, path).bearer_auth("sesame")).error(404, "not_found");
    }
    at_root("/healthz", "none").ok();
    at_root("/tools", "sesame").error(401, "unauthorized");
    at_root("/tools", &sandbox.id).error(401, "unauthorized");

    let seen =
        format!("{:?} {:?}", at_root("/tools", &sandbox.token), sandbox.call("get_weather", json!({"city": "Tokyo"})));
    assert!(seen.contains("weather-service-unavailable") && seen.contains("book_flight"));
    assert!(!seen.contains(&sandbox.id) && !seen.contains("hidden-check") && !seen.contains("\"fault"), "{seen}");
}

#[test]
fn with_no_admin_key_the_agent_finds_no_id_and_the_test_needs_only_its_id() {
    let server = Server::start();
    let key = server.drawn_key.as_deref().unwrap();
    let sandbox = server.sandbox(json!({"faults": [{"tool": "book_flight", "kind": "drop_write"}]}));
    sandbox.call("book_flight", booking("A")).ok();
    sandbox.outcome(json!({"expect": [{"created": "bookings"}]}));
    let get = |path: &str| server.client.get(format!("{}{path}", server.url));
    let text = |request: RequestBuilder| request.send().unwrap().text().unwrap();

    for path in
        ["/v1/sandboxes", "/v1/sandboxes?after=0", "/", "/?name=0", "/?key=", &format!("/?key={}", sandbox.token)]
    {
        for request in [get(path), get(path).bearer_auth(&sandbox.token), get(path).basic_auth("me", Some("no"))] {
            assert!(Reply::of(request).error(401, "unauthorized").contains("link"), "{path}");
        }
    }
    for name in [&sandbox.token, &sandbox.id[..10], &sandbox.id[10..]] {
        Reply::of(get(&format!("/v1/sandboxes/{name}"))).error(404, "not_found");
        Reply::of(get(&format!("/inspect/{name}"))).error(404, "not_found");
    }
    let metrics = text(get("/metrics"));
    assert!(metrics.contains("faults_fired_total") && !metrics.contains(&sandbox.id));

    for path in ["/inspect/@", "/inspect/@/inbox", "/v1/sandboxes/@", "/v1/sandboxes/@/env", "/v1/sandboxes/@/bundle"] {
        let reply = get(&path.replace('@', &sandbox.id)).send().unwrap();
        assert!(reply.status() == 200 && !reply.text().unwrap().contains(key), "{path}");
    }
    assert!(text(get("/v1/sandboxes").bearer_auth(key)).contains(&sandbox.id));
    let list = get(&format!("/?key={key}")).send().unwrap();
    assert!(!list.headers().contains_key("set-cookie") && list.headers()["referrer-policy"] == "strict-origin");
    assert!(list.text().unwrap().contains(&format!("inspect/{}?key={key}", sandbox.id)));
    assert_ne!(Server::start().drawn_key.as_deref(), Some(key));
}

#[test]
fn a_token_works_at_the_root_as_a_bearer_token_or_an_api_key() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({}));
    let call = || server.request(Method::POST, "/tools/list_bookings");
    Reply::of(call().bearer_auth(&sandbox.token)).ok();
    Reply::of(call().header("x-api-key", &sandbox.token)).ok();
    Reply::of(call().query(&[("appid", &sandbox.token)])).ok();
    Reply::of(sandbox.door(Method::POST, "//tools/list_bookings").bearer_auth("an SDK's dummy key")).ok();
    Reply::of(call()).error(401, "unauthorized");
    Reply::of(server.request(Method::POST, "/s/wrong/tools/list_bookings").bearer_auth(&sandbox.token))
        .error(401, "unauthorized");
    assert_eq!(sandbox.calls().len(), 4);
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let server = Server::with(&["--public-url", "http://stuntbox.test:9000/"]);
    let with = |name: &str, value: &str| Reply::of(server.request(Method::POST, "/v1/sandboxes").header(name, value));
    for host in ["example.test", "localhost.example.test", "stuntbox.test.example.test:9000"] {
        with("host", host).error(403, "foreign_host");
    }
    for origin in ["http://example.test", "null", "http://localhost:1", "http://stuntbox.test:9001"] {
        with("origin", origin).error(403, "foreign_origin");
    }
    assert_eq!(server.get("/v1/sandboxes").ok()["sandboxes"], json!([]));
    for (name, value) in
        [("host", "LOCALHOST:1"), ("host", "[::1]:1"), ("host", "stuntbox.test:9000"), ("origin", &server.url)]
    {
        assert!(with(name, value).ok()["url"].as_str().unwrap().starts_with("http://stuntbox.test:9000/s/"));
    }
}

#[test]
fn an_address_that_others_can_reach_needs_a_key() {
    for options in [&["--host", "0.0.0.0"][..], &["--admin-key", ""]] {
        let output = stuntbox().args(["serve", "--port", "0"]).args(options).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr).unwrap().contains("--admin-key"));
    }
}

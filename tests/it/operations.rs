//! What an operator sees of a server: metrics, logs and its name as a node.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Server, booking, stuntbox};

const KEY: &str = "sesame";

fn metrics(server: &Server) -> String {
    server.request(Method::GET, "/metrics").send().unwrap().error_for_status().unwrap().text().unwrap()
}

#[track_caller]
fn wait_for_metric(server: &Server, line: &str) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !metrics(server).lines().any(|found| found == line) {
        assert!(Instant::now() < deadline, "no {line} in {}", metrics(server));
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn metrics_need_the_admin_key_and_follow_the_accept_header() {
    let server = Server::with(&["--admin-key", KEY]);
    Reply::of(server.client.get(format!("{}/metrics", server.url))).error(401, "unauthorized");
    for kind in ["application/openmetrics-text", "text/plain"] {
        let reply = server.request(Method::GET, "/metrics").header("accept", kind).send().unwrap();
        assert!(reply.headers()["content-type"].to_str().unwrap().starts_with(kind));
        assert!(reply.text().unwrap().ends_with("# EOF\n"));
    }
}

#[test]
fn metrics_count_what_agents_did_and_not_a_reference_run() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({
        "reference": [{"tool": "book_flight", "args": booking("A")}],
        "faults": [{"tool": "book_flight", "kind": "disconnect", "when": "after"}],
    }));
    assert_eq!(sandbox.call("book_flight", booking("A")).status, 0);
    sandbox.call("book_flight", booking("A")).ok();
    sandbox.outcome(json!({}));
    sandbox.post("/fork", json!({})).ok();
    sandbox.post("/reset", json!({})).ok();
    let text = metrics(&server);
    for line in [
        "stuntbox_sandboxes 2",
        "stuntbox_sandboxes_made_total 2",
        r#"stuntbox_calls_total{tool="book_flight",via="http",ok="false"} 1"#,
        r#"stuntbox_calls_total{tool="book_flight",via="http",ok="true"} 1"#,
        r#"stuntbox_faults_fired_total{kind="disconnect"} 1"#,
        r#"stuntbox_outcomes_total{verdict="fail",cause="duplicate"} 1"#,
        r#"stuntbox_http_requests_total{api="agent",status="0"} 1"#,
        r#"stuntbox_http_requests_total{api="control",status="201"} 2"#,
        r#"stuntbox_http_request_duration_seconds_count{api="agent"} 2"#,
    ] {
        assert!(text.lines().any(|found| found == line), "no {line} in {text}");
    }
}

#[test]
fn names_that_clients_choose_make_no_new_series() {
    let server = Server::start();
    for name in ["zebra_1", "zebra_2"] {
        let sandbox = server.sandbox(json!({"name": name, "stubs": [{"name": name, "result": 1}]}));
        sandbox.call(name, json!({})).ok();
        sandbox.call(&format!("other_{name}"), json!({})).error(404, "unknown_tool");
        server.get(&format!("/{name}")).error(404, "not_found");
    }
    let text = metrics(&server);
    assert!(!text.contains("zebra"), "{text}");
    assert!(text.contains(r#"{tool="(stub)",via="http",ok="true"} 2"#), "{text}");
    assert!(text.contains(r#"{tool="(unknown)",via="http",ok="false"} 2"#), "{text}");
}

#[test]
fn a_hung_call_is_in_flight_until_its_client_leaves_and_an_expired_sandbox_frees_its_bytes() {
    use std::io::Write;
    let server = Server::start();
    let sandbox = server.sandbox(json!({"faults": [{"kind": "hang"}]}));
    let mut socket = std::net::TcpStream::connect(server.address()).unwrap();
    write!(socket, "POST /s/{}/tools/list_bookings HTTP/1.1\r\nhost: localhost\r\n\r\n", sandbox.token).unwrap();
    // The scrape is a request too.
    wait_for_metric(&server, "stuntbox_http_requests_in_flight 2");
    wait_for_metric(&server, r#"stuntbox_faults_fired_total{kind="hang"} 1"#);
    drop(socket);
    wait_for_metric(&server, r#"stuntbox_http_requests_total{api="agent",status="0"} 1"#);
    Reply::of(sandbox.control(Method::DELETE, "")).ok();
    server.sandbox(json!({"ttl_seconds": 1}));
    wait_for_metric(&server, "stuntbox_sandboxes_expired_total 1");
    wait_for_metric(&server, "stuntbox_stored_bytes 0");
}

/// A server, and the file that its log goes to.
fn logging(options: &[&str]) -> (Server, tempfile::NamedTempFile) {
    let (mut command, file) = (stuntbox(), tempfile::NamedTempFile::new().unwrap());
    command.stderr(file.reopen().unwrap());
    (Server::of(command, options), file)
}

/// Puts the token and the key wherever a client could, and gives the sandbox's id, its token and the log.
fn log_of_a_careless_client(options: &[&str]) -> (String, String, String) {
    let (server, file) = logging(&[&["--admin-key", KEY], options].concat());
    let sandbox = server.sandbox(json!({"faults": [{"tool": "book_flight", "kind": "error"}]}));
    sandbox.call("book_flight", booking("A")).error(503, "unavailable");
    sandbox.outcome(json!({"expect": [{"created": "bookings"}]}));
    for secret in [sandbox.token.as_str(), KEY] {
        let escaped: String = secret.bytes().map(|byte| format!("%{byte:02x}")).collect();
        for path in ["/s/@/tools", "/S/@", "//s/x@x", "/v1/sandboxes/@", "/tools?key=@", "/tools?@"] {
            server.get(&path.replace('@', secret));
            server.get(&path.replace('@', &escaped));
        }
        sandbox.call(secret, json!({secret: secret}));
        sandbox.call("send_email", json!({"to": secret}));
        Reply::of(sandbox.door(Method::from_bytes(secret.as_bytes()).unwrap(), "/tools").header("x-api-key", secret));
        let params = json!({"name": secret, "arguments": {secret: secret}});
        let mcp = sandbox.door(Method::POST, "/mcp").header("accept", "application/json, text/event-stream");
        Reply::of(
            mcp.bearer_auth(secret).json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})),
        );
    }
    (sandbox.id.clone(), sandbox.token.clone(), std::fs::read_to_string(file.path()).unwrap())
}

#[test]
fn no_log_line_holds_a_token_or_a_key() {
    for format in ["text", "json"] {
        let (_, token, log) = log_of_a_careless_client(&["--log", "trace", "--log-format", format]);
        assert!(log.lines().count() > 30, "{log}");
        assert!(!log.contains(&token) && !log.contains(KEY) && !log.contains('%'), "{log}");
    }
}

#[test]
fn a_json_log_has_a_line_for_each_request_call_and_outcome() {
    let (id, _, log) = log_of_a_careless_client(&["--log", "info", "--log-format", "json"]);
    let lines = log.lines().take(6).map(|line| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        let fields = line.as_object_mut().unwrap();
        assert!(fields.remove("timestamp").unwrap().is_string() && fields.remove("level").unwrap() == "INFO");
        assert_eq!(fields.remove("micros").is_some(), fields["message"] == "request");
        line
    });
    let request =
        |api, path, status| json!({"message": "request", "api": api, "method": "POST", "path": path, "status": status});
    let wanted = [
        json!({"message": "created", "sandbox": id}),
        request("control", "/v1/sandboxes", 201),
        json!({"message": "call", "sandbox": id, "seq": 1, "tool": "book_flight", "via": "http", "ok": false, "fault": "error"}),
        request("agent", "/s/*/tools/book_flight", 503),
        json!({"message": "outcome", "sandbox": id, "verdict": "fail", "cause": "gave_up"}),
        request("control", "/v1/sandboxes/*/outcome", 200),
    ];
    assert_eq!(lines.collect::<Vec<_>>(), wanted);
}

/// The replica `lab`, whose tool `say` logs its `text` and then throws it.
pub fn replica_that_logs_and_throws() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let manifest =
        "{version: 1, name: lab, tools: {say: {description: Says it, parameters: {properties: {text: {}}}}}}";
    let script = "export function say({text}) { console.log(text); throw new Error(text); }";
    std::fs::write(folder.path().join("replica.yaml"), manifest).unwrap();
    std::fs::write(folder.path().join("replica.js"), script).unwrap();
    folder
}

#[test]
fn a_token_that_a_script_logs_or_throws_is_masked() {
    let folder = replica_that_logs_and_throws();
    let (server, file) = logging(&["--replica", folder.path().to_str().unwrap(), "--log", "info"]);
    let sandbox = server.sandbox(json!({"replicas": ["lab"]}));
    sandbox.call("say", json!({"text": format!("my token is {}!", sandbox.token)}));
    let log = std::fs::read_to_string(file.path()).unwrap();
    assert_eq!(log.matches("my token is *!").count(), 2, "{log}");
    assert!(log.contains(&sandbox.id) && !log.contains(&sandbox.token), "{log}");
}

#[test]
fn by_default_requests_are_not_logged() {
    assert_eq!(log_of_a_careless_client(&[]).2, "");
}

#[test]
fn the_ids_and_tokens_of_a_node_start_with_its_name() {
    let server = Server::with(&["--node", "eu-1"]);
    let sandbox = server.sandbox(json!({}));
    for made in [&sandbox.made, &sandbox.post("/fork", json!({})).ok()] {
        assert!(["id", "token"].iter().all(|key| made[key].as_str().unwrap().starts_with("eu-1-")), "{made}");
    }
    sandbox.call("book_flight", booking("A")).ok();
    assert_eq!(
        server.get(&format!("/v1/sandboxes?after={}", sandbox.id)).ok()["sandboxes"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_node_name_that_a_url_cannot_carry_is_refused() {
    for name in ["", "a/b", "A", "a.b", "a-", &"a".repeat(33)] {
        let output = stuntbox().args(["serve", "--port", "0", "--node", name]).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{name}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("lower-case letters"));
    }
}

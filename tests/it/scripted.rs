//! Replicas of the user's own, through the command line and the server.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Output, Stdio};

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{ROOT, Reply, Server, stuntbox, yaml};

/// So much time that a loaded machine does not run out of it.
pub const PATIENT: &str = "--max-script-ms=60000";

fn serve(replica: &str) -> Server {
    Server::with(&["--replica", replica, PATIENT])
}

/// The replica `lab`, with one write tool for each function.
pub fn lab(functions: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let tools: Value = functions.iter().map(|(name, _)| (*name, json!({"write": true}))).collect();
    let manifest = json!({"name": "lab", "collections": {"notes": {}}, "tools": tools});
    let script = functions.iter().map(|(name, body)| format!("export function {name}(_, world) {{ {body} }}\n"));
    fs::write(folder.path().join("replica.yaml"), manifest.to_string()).unwrap();
    fs::write(folder.path().join("replica.js"), script.collect::<String>()).unwrap();
    folder
}

pub fn path(folder: &TempDir) -> &str {
    folder.path().to_str().unwrap()
}

/// What a command that must be refused says.
#[track_caller]
fn refusal(folder: impl AsRef<Path>, args: &[&str]) -> String {
    let Output { status, stderr, .. } = stuntbox().args(args).current_dir(folder).output().unwrap();
    let said = String::from_utf8(stderr).unwrap();
    assert_eq!(status.code(), Some(2), "{said}");
    said
}

#[test]
fn a_folder_of_version_1_keeps_working() {
    let server = serve("tests/formats/replica-v1");
    let sandbox = server.sandbox(yaml("{replicas: [desk], reference: [{tool: open_ticket, args: {text: Help}}]}"));
    assert_eq!(sandbox.call("open_tickets", json!({})).ok(), json!({"ids": [], "all": 1}));
    let opened = sandbox.call("open_ticket", json!({"text": "Please help"})).ok();
    let ticket = json!({"id": "TK-0002", "text": "Please help", "status": "open", "queue": 422, "opened_at": "2026-07-25T09:00:02Z"});
    assert_eq!(opened, ticket);
    let outcome = sandbox.outcome(json!({}));
    assert_eq!(outcome["verdict"], "pass", "{outcome}");
    sandbox.assert_replays_to(&outcome);
    assert_eq!(sandbox.call("purge_ticket", json!({"id": "TK-0001"})).ok(), Value::Null);
    assert_eq!(sandbox.call("purge_ticket", json!({"id": "TK-0001"})).error(410, "gone"), "TK-0001 is gone");
}

#[test]
fn a_loaded_replica_gets_faults_keys_and_exports_where_a_scenario_names_it() {
    let server = serve("examples/refunds");
    let refund = || json!({"order_id": 1234, "amount": "49.99"});
    server.sandbox(json!({})).call("create_refund", refund()).error(404, "unknown_tool");

    let sandbox =
        server.sandbox(yaml("{replicas: [refunds], faults: [{replica: refunds, kind: timeout, when: after}]}"));
    assert_eq!(sandbox.call("create_refund", refund()).error(504, "timeout"), "refunds-service-timeout");
    for _ in 0..2 {
        let request = sandbox.door(Method::POST, "/tools/create_refund").header("Idempotency-Key", "k");
        assert_eq!(Reply::of(request.json(&refund())).ok()["id"], "RF-0002");
    }
    assert_eq!(sandbox.outcome(yaml("expect: [{created: refunds, where: {order_id: 1234}}]"))["cause"], "duplicate");
    let tools = Reply::of(sandbox.door(Method::GET, "/tools?format=anthropic")).ok();
    assert_eq!(tools["tools"][1]["input_schema"]["required"], json!(["order_id", "amount"]));
    assert_eq!(server.sandbox(json!({"replicas": ["refunds"]})).get("/state/refunds"), json!({}));
}

#[test]
fn a_script_that_breaks_writes_nothing_and_makes_the_run_invalid() {
    let folder = lab(&[
        ("throws", "world.put('notes', 'a', {}); null.x"),
        ("loops", "world.put('notes', 'a', {}); for (;;) {}"),
        ("recurses", "world.put('notes', 'a', {}); return 1 + recurses(_, world)"),
        ("catches", "const down = () => down() + 1; try { down() } catch (error) { world.fail(`${error}`) }"),
        ("allocates", "world.put('notes', 'a', {}); const all = []; for (;;) all.push('a'.repeat(1e6))"),
    ]);
    let server = Server::with(&["--replica", path(&folder), "--max-script-ms=3000", "--max-script-bytes=8MiB"]);
    for (tool, words) in [
        ("throws", "TypeError: cannot read property 'x' of null, at throws (replica.js:1:"),
        ("loops", "time limit of 3000 ms"),
        ("recurses", "Maximum call stack size exceeded, at recurses (replica.js:3:"),
        ("catches", "Maximum call stack size exceeded, at down (replica.js:4:"),
        ("allocates", "memory limit of 8 MiB"),
    ] {
        let sandbox = server.sandbox(yaml("{replicas: [lab], expect: [{created: notes}]}"));
        assert!(!sandbox.call(tool, json!({})).error(500, "internal_error").contains("replica.js"));
        assert_eq!(sandbox.get("/state/notes"), json!({}));
        let outcome = sandbox.outcome(json!({}));
        assert_eq!([&outcome["verdict"], &outcome["cause"]], ["invalid", "replica_gap"]);
        assert!(outcome["summary"].as_str().unwrap().contains(words), "{outcome}");
    }
}

#[test]
fn other_sandboxes_answer_while_scripts_hold_more_threads_than_there_are_workers() {
    let folder = lab(&[("loops", "console.log('looping'); for (;;) {}"), ("answers", "return 42")]);
    let mut command = stuntbox();
    command.env("TOKIO_WORKER_THREADS", "1").env("STUNTBOX_LOG", "info").stderr(Stdio::piped());
    let mut server = Server::of(command, &["--replica", path(&folder), "--max-script-ms=600000"]);
    let log = BufReader::new(server.process.stderr.take().unwrap());

    let (by_tool, by_check) = (server.sandbox(json!({"replicas": ["lab"]})), server.sandbox(json!({})));
    let check = json!({"expect": [{"script": "console.log('looping'); for (;;) {}"}]}).to_string();
    let _waiting = [
        (format!("/s/{}/tools/loops", by_tool.token), "{}"),
        (format!("/v1/sandboxes/{}/outcome", by_check.id), &check),
    ]
    .map(|(path, body)| {
        let (mut socket, host) = (TcpStream::connect(server.address()).unwrap(), server.address());
        write!(socket, "POST {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        socket
    });
    let mut looping = log.lines().map(Result::unwrap).filter(|line| line.ends_with("script: looping"));
    assert!(looping.nth(1).is_some());

    assert_eq!(server.sandbox(json!({"replicas": ["lab"]})).call("answers", json!({})).ok(), 42);
    assert_eq!(by_check.call("get_weather", json!({"city": "New York"})).ok()["forecast"], "clear");
}

#[test]
fn the_hosts_time_zone_does_not_reach_a_script() {
    let body = "const noon = new Date(2026, 7, 1, 12); noon.setHours(13);
        return [noon, `${noon}`, noon.getHours(), new Date('2026-08-01T13:00'), new Date('Aug 1, 2026 13:00')]";
    let folder = lab(&[("dates", body)]);
    let mut command = stuntbox();
    command.env("TZ", "JST-9");
    let server = Server::of(command, &["--replica", path(&folder), PATIENT]);
    let instant = "2026-08-01T13:00:00.000Z";
    let dates = server.sandbox(json!({"replicas": ["lab"]})).call("dates", json!({})).ok();
    assert_eq!(dates, json!([instant, "Sat Aug 01 2026 13:00:00 GMT+0000", 13, instant, instant]));
}

#[test]
fn a_wrong_folder_or_option_is_refused_with_its_place() {
    let broken = lab(&[("fine", ""), ("wrong", "return return")]);
    let refunds = ["--replica", "examples/refunds"];
    for (options, says) in [
        (&["--replica", path(&broken)][..], "replica.js:2: SyntaxError"),
        (&["--replica", "examples/refunds/replica.yaml"], "is not a folder"),
        (&["--replica", "examples"], "examples/replica.yaml: cannot be read"),
        (&refunds, "replica.yaml:2: name: \"refunds\" is taken by examples/refunds"),
        (&["--data", "refund=."], "no --replica is named \"refund\"; did you mean \"refunds\"?"),
        (&["--data", "refunds=nowhere"], "nowhere: cannot be read"),
        (&["--data", "refunds=a", "--data", "refunds=b"], "--data is given twice"),
        (&["--max-script-bytes", "1000"], "1 MiB or more"),
    ] {
        let said = refusal(ROOT, &[&["serve", "--port", "0"], &refunds[..], options].concat());
        assert!(said.contains(says), "{said}");
    }
}

#[test]
fn a_new_replica_passes_its_own_scenario_and_overwrites_nothing() {
    let place = tempfile::tempdir().unwrap();
    for name in ["todo", "true"] {
        assert!(stuntbox().args(["new", "replica", name]).current_dir(&place).output().unwrap().status.success());
        let folder = place.path().join(name);
        let server = serve(folder.to_str().unwrap());
        let sandbox = server.sandbox(yaml(&fs::read_to_string(folder.join("scenario.yaml")).unwrap()));
        sandbox.call("create_item", json!({"title": "Buy milk"})).error(504, "timeout");
        assert_eq!(sandbox.call("list_items", json!({})).ok()[1]["id"], "IT-0002");
        assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
        assert_eq!(sandbox.call("close_item", json!({"item_id": "IT-0001"})).ok()["status"], "closed");
        sandbox.call("close_item", json!({"item_id": "IT-0001"})).error(409, "conflict");
    }
    for (name, says) in [("todo", "already exists"), ("email", "is taken"), ("my shop", "cannot be a name")] {
        assert!(refusal(&place, &["new", "replica", name]).contains(says));
    }
    assert_eq!(fs::read_dir(&place).unwrap().count(), 2);
}

//! Each limit just below and just above, and clients that misbehave. On Linux the server's memory is capped.

use std::io::Write;
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{ROOT, Reply, Sandbox, Server, booking, stuntbox};
use crate::wire::{Socket, wait_for_calls};

pub const MIB: usize = 1 << 20;

/// A server that dies if it takes more than 2 GiB.
fn capped(options: &[&str]) -> Server {
    capped_at(2, options)
}

pub fn capped_at(gibibytes: u64, options: &[&str]) -> Server {
    let server = Server::with(options);
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, Resource, Rlimit, prlimit};
        let most = Some(gibibytes << 30);
        prlimit(Some(Pid::from_child(&server.process)), Resource::Data, Rlimit { current: most, maximum: most })
            .unwrap();
    }
    server
}

/// `start`, then filling, then `end`: `size` bytes in all.
fn padded(start: &str, end: &str, size: usize) -> String {
    format!("{start}{}{end}", "x".repeat(size - start.len() - end.len()))
}

fn nested(depth: usize) -> Value {
    (1..depth).fold(json!({}), |inner, _| json!({"a": inner}))
}

#[track_caller]
pub fn assert_limit(reply: Reply, status: u16, flag: &str) {
    let message = reply.error(status, "limit_exceeded");
    assert!(message.contains(flag), "{message}");
}

#[track_caller]
pub fn assert_unharmed(sandbox: &Sandbox) {
    sandbox.call("book_flight", booking("A")).ok();
    assert_eq!(sandbox.outcome(json!({"expect": [{"created": "bookings"}]}))["verdict"], "pass");
}

#[test]
fn the_defaults_are_those_in_the_manual() {
    let help = String::from_utf8(stuntbox().args(["serve", "-h"]).output().unwrap().stdout).unwrap();
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/reference/limits.md")).unwrap();
    let flags: Vec<&str> = help.split_once("Limits:").unwrap().1.split("--max-").skip(1).collect();
    assert_eq!(flags.len(), 9);
    for flag in flags {
        let name = flag.split(' ').next().unwrap();
        let default = flag.split("[default: ").nth(1).unwrap().split(']').next().unwrap();
        assert!(manual.replace([',', ' '], "").contains(&format!("|`--max-{name}`|{default}|")), "{name}: {default}");
    }
}

#[test]
fn a_scenario_or_bundle_may_fill_64_mib() {
    let server = capped(&[]);
    let bystander = server.sandbox(json!({}));
    for (path, start, end) in [
        ("/v1/sandboxes", r#"{"stubs": [{"name": "a", "description": ""#, r#""}]}"#),
        ("/v1/replay", r#"{"steps": [], "expect": [{"read_only": true}], "answer": ""#, r#""}"#),
    ] {
        let send = |size| Reply::of(server.request(Method::POST, path).body(padded(start, end, size)));
        send(64 * MIB).ok();
        assert_limit(send(64 * MIB + 1), 413, "64 MiB (--max-body-bytes)");
    }
    assert_unharmed(&bystander);
}

#[test]
fn arguments_may_fill_1_mib_also_in_chunks() {
    let server = capped(&[]);
    let sandbox = server.sandbox(json!({"stubs": [{"name": "note", "write": false}]}));
    let args = |size| padded(r#"{"text": ""#, r#""}"#, size);
    let chunked = |text: String| reqwest::blocking::Body::new(std::io::Cursor::new(text));
    for body in [reqwest::blocking::Body::from, chunked] {
        let send = |size| Reply::of(sandbox.door(Method::POST, "/tools/note").body(body(args(size))));
        send(MIB).ok();
        assert_limit(send(MIB + 1), 413, "1 MiB (--max-args-bytes)");
    }
    assert_eq!(sandbox.calls().iter().map(|call| call["ok"] == true).collect::<Vec<_>>(), [true, false, true, false]);
    assert_unharmed(&sandbox);
}

#[test]
fn a_body_that_says_it_is_too_large_is_refused_unread() {
    let server = capped(&[]);
    let mut socket = Socket::to(&server);
    socket.send("POST /v1/sandboxes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999999\r\n\r\n{");
    let (head, _) = socket.reply();
    assert!(head.starts_with("HTTP/1.1 413") && head.contains("connection: close"), "{head}");
}

#[test]
fn any_one_value_may_nest_64_deep_and_its_bundle_still_replays() {
    let server = capped(&[]);
    let scenario = |depth| json!({"stubs": [{"name": "note", "result": nested(depth)}]});
    assert_limit(server.post("/v1/sandboxes", &scenario(65)), 400, "64 levels (--max-depth)");
    let sandbox = server.sandbox(scenario(64));
    let fault = |depth| json!({"tool": "note", "kind": "reply", "result": nested(depth)});
    let request = |depth| json!({"expect": [{"called": "note", "args": nested(depth)}]});
    for (depth, fits) in [(65, false), (64, true)] {
        for reply in [
            sandbox.post("/faults", fault(depth)),
            sandbox.call("note", nested(depth)),
            sandbox.post("/outcome", request(depth)),
        ] {
            if fits { drop(reply.ok()) } else { assert_limit(reply, 400, "--max-depth") }
        }
    }
    sandbox.assert_replays_to(&sandbox.outcome(request(64)));
    for kind in ["application/json", "application/yaml"] {
        let bottomless =
            server.request(Method::POST, "/v1/sandboxes").header("content-type", kind).body("[".repeat(100_000));
        assert_limit(Reply::of(bottomless), 400, "--max-depth");
    }
}

#[test]
fn the_call_past_the_limit_is_turned_away_and_the_run_is_over_budget() {
    let server = capped(&["--max-calls", "3"]);
    let sandbox = server.sandbox(json!({"expect": [{"not_called": "book_flight"}]}));
    (0..3).for_each(|_| drop(sandbox.call("list_bookings", json!({})).ok()));
    assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
    for _ in 0..2 {
        let reply = sandbox.call("book_flight", booking("A"));
        assert_eq!(reply.body["error"]["retryable"], false);
        assert_limit(reply, 429, "3 calls (--max-calls)");
    }
    let outcome = sandbox.outcome(json!({}));
    assert_eq!(
        (&outcome["verdict"], &outcome["cause"], sandbox.calls().len()),
        (&json!("fail"), &json!("over_budget"), 3)
    );
    sandbox.assert_replays_to(&outcome);
    sandbox.post("/reset", json!({})).ok();
    assert_unharmed(&sandbox);
}

#[test]
fn a_journal_fills_up_by_its_bytes() {
    let server = capped(&["--max-journal-bytes", "1MiB"]);
    let [below, above] = [(); 2]
        .map(|()| server.sandbox(json!({"stubs": [{"name": "note", "write": false}], "expect": [{"called": "note"}]})));
    let note = |sandbox: &Sandbox, size| sandbox.call("note", json!({"text": "x".repeat(size)}));
    for sandbox in [&below, &above] {
        note(sandbox, MIB / 2).ok();
    }
    note(&below, MIB / 2 - 1000).ok();
    assert_limit(note(&above, MIB / 2), 429, "1 MiB (--max-journal-bytes)");
    assert_limit(below.patch(json!({"drafts": {"DR-9": {"body": "x".repeat(2000)}}})), 429, "--max-journal-bytes");
    assert_eq!(
        [below.outcome(json!({}))["cause"].take(), above.outcome(json!({}))["cause"].take()],
        [Value::Null, json!("over_budget")]
    );
}

#[test]
fn the_sandbox_past_the_limit_must_wait_for_a_delete() {
    let server = capped(&["--max-sandboxes", "2"]);
    let [first, second] = [(); 2].map(|()| server.sandbox(json!({})));
    assert_limit(server.post("/v1/sandboxes", &json!({})), 429, "2 live sandboxes (--max-sandboxes)");
    assert_limit(first.post("/fork", json!({})), 429, "--max-sandboxes");
    Reply::of(first.control(Method::DELETE, "")).ok();
    server.sandbox(json!({}));
    assert_unharmed(&second);
}

#[test]
fn a_full_server_turns_work_away_without_blaming_the_agent_and_recovers() {
    let server = capped(&["--max-total-bytes", "1MiB"]);
    let large = json!({"prompt": "x".repeat(100_000)});
    let sandbox = server.sandbox(json!({"expect": [{"not_called": "send_email"}]}));
    let hogs: Vec<Sandbox> = (0..5).map(|_| server.sandbox(large.clone())).collect();
    assert_limit(server.post("/v1/sandboxes", &large), 429, "1 MiB in all (--max-total-bytes)");
    assert_limit(
        sandbox.call("send_email", json!({"to": "a@example.com", "body": "x".repeat(100_000)})),
        429,
        "--max-total-bytes",
    );
    assert_eq!(sandbox.outcome(json!({}))["cause"], "server_full");
    Reply::of(hogs[0].control(Method::DELETE, "")).ok();
    assert_unharmed(&server.sandbox(large));
}

#[test]
fn a_body_that_would_swell_in_memory_is_refused_before_it_does() {
    let server = capped(&[]);
    let bystander = server.sandbox(json!({}));
    let zeros = format!("[{}0]", "0,".repeat(32 * MIB - 2));
    assert_limit(Reply::of(server.request(Method::POST, "/v1/sandboxes").body(zeros)), 429, "--max-total-bytes");
    let levels: String =
        (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    for first in ["x".to_owned(), "x".repeat(100_000)] {
        let request = server.request(Method::POST, "/v1/sandboxes").header("content-type", "application/yaml");
        let message = Reply::of(request.body(format!("a0: &a0 {first}\n{levels}"))).error(400, "malformed_body");
        assert!(message.contains("aliases expand to more than the limit"), "{message}");
    }
    assert_unharmed(&bystander);
}

#[test]
fn a_short_document_that_would_compile_to_too_much_is_refused_before_it_does() {
    let server = capped(&["--max-total-bytes", "8MiB"]);
    let sandbox = server.sandbox(json!({}));
    let mails = |count| json!({"emails": (0..count).map(|id| (format!("{id}"), json!({}))).collect::<Value>()});
    let fault = json!({"kind": "set_state", "state": mails(3000)});
    let checks = json!({"expect": [{"any_of": [vec![json!({"read_only": true}); 7000]]}]});
    let stubs: Value = (0..1300).map(|number| json!({"name": format!("s{number}")})).collect();
    for scenario in [json!({"state": mails(3000)}), json!({"faults": [fault]}), json!({"stubs": stubs}), checks.clone()]
    {
        assert_limit(server.post("/v1/sandboxes", &scenario), 429, "--max-total-bytes");
    }
    for reply in [sandbox.patch(mails(3000)), sandbox.post("/faults", fault), sandbox.post("/outcome", checks)] {
        assert_limit(reply, 429, "--max-total-bytes");
    }
    sandbox.patch(mails(1000)).ok();
    assert_unharmed(&sandbox);
}

#[test]
fn a_script_may_use_its_time_and_memory_and_no_more() {
    let verdict =
        |server: &Server, script: &str| server.sandbox(json!({})).outcome(json!({"expect": [{"script": script}]}));
    // A script cannot read the clock, and no narrow margin is safe on a loaded machine.
    let work = |steps: &str| {
        format!("(() => {{ let sum = 0; for (let i = 0; i < {steps}; i++) sum += i; return sum > 0 }})()")
    };
    let (server, started) = (capped(&[]), Instant::now());
    assert!(verdict(&server, &work("1e12"))["summary"].as_str().unwrap().contains("1000 ms"));
    assert!(started.elapsed() >= Duration::from_secs(1), "it was stopped before its time was up");
    let server = capped(&["--max-script-ms", "600000"]);
    assert_eq!(verdict(&server, &work("3e6"))["verdict"], "pass");
    assert_eq!(verdict(&server, "new Uint8Array(60 << 20).length > 0")["verdict"], "pass");
    assert_eq!(verdict(&server, "new Uint8Array(65 << 20).length > 0")["cause"], "script_failed");
}

#[test]
fn hung_slow_and_idle_connections_stall_no_other_sandbox() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: limit.current.max(limit.maximum.min(Some(8192))), ..limit })
            .unwrap();
    }
    let server = capped(&[]);
    let hanging = server.sandbox(json!({"faults": [{"kind": "hang", "times": 1000}]}));
    let open = |count: usize, begin: &dyn Fn(&mut Socket)| -> Vec<Socket> {
        std::iter::repeat_with(|| Socket::to(&server))
            .take(count)
            .map(|mut socket| {
                begin(&mut socket);
                socket
            })
            .collect()
    };
    let _hung = open(1000, &|socket| socket.book(&hanging));
    let _idle = open(100, &|_| {});
    let _mid_head = open(100, &|socket| socket.send("POST /v1/sandboxes HTTP/1.1\r\nHost: loc"));
    let mut mid_body = open(100, &|socket| {
        socket.send("POST /v1/sandboxes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{")
    });
    wait_for_calls(&hanging, 1000);
    assert_unharmed(&server.sandbox(json!({})));
    assert_unharmed(&hanging);
    mid_body[0].0.get_mut().write_all(b"}").unwrap();
    assert!(mid_body[0].reply().0.starts_with("HTTP/1.1 201"));
}

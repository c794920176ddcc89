//! What one sandbox or client does is no harm to the others.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::json;

use crate::limits::{MIB, assert_limit, assert_unharmed, capped_at};
use crate::scripted::{lab, path};
use crate::support::{Sandbox, Server, booking};
use crate::wire::{Socket, wait_for_calls};

fn metrics(server: &Server) -> String {
    server.request(Method::GET, "/metrics").send().unwrap().text().unwrap()
}

fn calls_made(server: &Server) -> usize {
    metrics(server).lines().filter(|line| line.starts_with("stuntbox_calls_total{") && !line.ends_with(" 0")).count()
}

fn stored_bytes(server: &Server) -> usize {
    let metrics = metrics(server);
    metrics.lines().find_map(|line| line.strip_prefix("stuntbox_stored_bytes ")).unwrap().parse().unwrap()
}

/// A connection on which an endless script has been called.
fn spinning(server: &Server, sandbox: &Sandbox) -> Socket {
    let mut socket = Socket::to(server);
    socket.send(&format!("POST /s/{}/tools/spin HTTP/1.1\r\nHost: localhost\r\n\r\n", sandbox.token));
    socket
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120));
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn replies_that_nobody_reads_count_towards_the_memory_limit_until_their_clients_go() {
    let server = capped_at(2, &["--max-total-bytes", "64MiB"]);
    let sandbox = server.sandbox(json!({"stubs": [{"name": "note", "write": false}]}));
    for _ in 0..12 {
        sandbox.call("note", json!({"text": "x".repeat(MIB - 100)})).ok();
    }
    let before = stored_bytes(&server);
    let calls = format!("/v1/sandboxes/{}/calls", sandbox.id);
    let ask_and_never_read = |held: usize| {
        let mut socket = Socket::to(&server);
        socket.send(&format!("GET {calls} HTTP/1.1\r\nHost: localhost\r\n\r\n"));
        wait_until(|| stored_bytes(&server) > before + held * 23 * MIB);
        socket
    };
    let idle = [1, 2].map(ask_and_never_read);
    assert_limit(server.get(&calls), 429, "--max-total-bytes");
    drop(idle);
    wait_until(|| stored_bytes(&server) == before);
    assert_eq!(sandbox.calls().len(), 12);
}

#[test]
fn more_endless_scripts_than_there_are_workers_stall_neither_another_sandbox_nor_a_shutdown() {
    let folder = lab(&[("spin", "for (;;) {}")]);
    let mut server = Server::with(&["--replica", path(&folder), "--max-script-ms=600000"]);
    let spin = |_| spinning(&server, &server.sandbox(json!({"replicas": ["lab"]})));
    let _waiting: Vec<Socket> = (0..thread::available_parallelism().unwrap().get() + 2).map(spin).collect();
    server.get("/healthz").ok();
    assert_unharmed(&server.sandbox(json!({})));
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&server.process), Signal::TERM).unwrap();
        assert!(server.process.wait().unwrap().success());
    }
}

#[test]
fn a_call_that_waits_in_the_queue_is_made_although_its_client_has_gone() {
    let folder = lab(&[("spin", "for (;;) {}")]);
    let server = Server::with(&["--replica", path(&folder), "--max-script-ms=100"]);
    let sandbox = server.sandbox(json!({"replicas": ["lab"]}));
    let spin = |_| spinning(&server, &sandbox);
    let impatient: Vec<Socket> = (0..10).map(spin).collect();
    // The first has ended, so the server has had the time to read the others.
    wait_until(|| calls_made(&server) > 0);
    drop(impatient);
    wait_for_calls(&sandbox, 10);
}

#[test]
fn a_light_call_is_answered_while_a_burst_of_heavy_ones_cannot_end() {
    let folder = lab(&[("spin", "for (;;) {}"), ("look", "return 7")]);
    let server = Server::with(&["--replica", path(&folder), "--max-script-ms=600000"]);
    let spin = |_| spinning(&server, &server.sandbox(json!({"replicas": ["lab"]})));
    let _waiting: Vec<Socket> = (0..300).map(spin).collect();
    let other = server.sandbox(json!({"replicas": ["lab"], "expect": [{"script": "calls.length === 1"}]}));
    assert_eq!(other.call("look", json!({})).ok(), 7);
    assert_eq!(other.outcome(json!({}))["verdict"], "pass");
}

#[test]
fn unfinished_mail_counts_towards_the_memory_limit_and_one_that_does_not_fit_makes_its_run_invalid() {
    let server = capped_at(2, &["--max-total-bytes", "8MiB"]);
    let begin = |mebibytes: usize| {
        let sandbox = server.sandbox(json!({"replicas": ["email"], "expect": [{"never": "emails"}]}));
        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", sandbox.made["smtp"]["port"])).unwrap();
        let login = STANDARD.encode(format!("\0agent\0{}", sandbox.token));
        let text = format!("{}\r\n", "x".repeat(1022)).repeat(mebibytes << 10);
        let commands =
            format!("HELO test\r\nAUTH PLAIN {login}\r\nMAIL FROM:<>\r\nRCPT TO:<jane@acme.com>\r\nDATA\r\n");
        stream.write_all(format!("{commands}Subject: Long\r\n\r\n{text}").as_bytes()).unwrap();
        (sandbox, stream)
    };
    let (_, held) = begin(6);
    wait_until(|| stored_bytes(&server) > 6 * MIB);
    let (second, mut stream) = begin(4);
    stream.write_all(b".\r\n").unwrap();
    let reply = BufReader::new(stream).lines().nth(6).unwrap().unwrap();
    assert!(reply.starts_with("550") && reply.contains("--max-total-bytes"), "{reply}");
    assert_eq!(second.outcome(json!({"expect": [{"called": "send_email"}]}))["verdict"], "invalid");
    drop(held);
    wait_until(|| stored_bytes(&server) < MIB);
}

#[test]
fn sandboxes_of_one_scenario_share_its_memory_and_nothing_that_changes() {
    let server = Server::start();
    let scenario = json!({"faults": [{"kind": "error"}], "expect": [{"created": "bookings"}]});
    let first = server.sandbox(scenario.clone());
    let stored = stored_bytes(&server);
    let second = server.sandbox(scenario);
    assert_eq!(stored_bytes(&server), stored);
    for sandbox in [first, second] {
        assert_eq!([0; 2].map(|_| sandbox.call("book_flight", booking("A")).status), [503, 200]);
        assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
    }
    let now = || server.sandbox(json!({"now": "real"})).get("/bundle")["scenario"]["now"].clone();
    let earlier = now();
    wait_until(|| now() != earlier);
}

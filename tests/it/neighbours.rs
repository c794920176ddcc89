//! What one sandbox or client does is no harm to the others.

use std::thread;
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::json;

use crate::limits::{MIB, assert_limit, assert_unharmed, capped_at};
use crate::scripted::{lab, path};
use crate::support::{Server, booking};
use crate::wire::Socket;

fn stored_bytes(server: &Server) -> usize {
    let metrics = server.request(Method::GET, "/metrics").send().unwrap().text().unwrap();
    metrics.lines().find_map(|line| line.strip_prefix("stuntbox_stored_bytes ")).unwrap().parse().unwrap()
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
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
    let spin = |_| {
        let (sandbox, mut socket) = (server.sandbox(json!({"replicas": ["lab"]})), Socket::to(&server));
        socket.send(&format!("POST /s/{}/tools/spin HTTP/1.1\r\nHost: localhost\r\n\r\n", sandbox.token));
        socket
    };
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

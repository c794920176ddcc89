//! The processes that run scripts: when they start and end, what they inherit, and what their death costs.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::{fs, thread};

use rustix::process::{Pid, Signal, getpgid, kill_process};
use serde_json::json;

use crate::neighbours::wait_until;
use crate::scripted::{lab, path};
use crate::support::{Server, stuntbox};

const TOOLS: [(&str, &str); 4] = [
    ("answers", "return 42"),
    ("spins", "world.put('notes', 'a', {}); console.log('spinning'); for (;;) new Promise(() => { for (;;); })"),
    ("takes_much", "globalThis.kept = new Uint8Array(50 << 20).fill(1)"),
    ("takes_all", "const all = []; for (;;) all.push(new Uint8Array(1 << 20).fill(1))"),
];

fn serve(mut command: Command) -> Server {
    let folder = lab(&TOOLS);
    command.env("STUNTBOX_LOG", "info").stderr(Stdio::piped());
    Server::of(command, &["--replica", path(&folder), "--max-script-ms=600000"])
}

fn assert_answers(server: &Server) {
    assert_eq!(server.sandbox(json!({"replicas": ["lab"]})).call("answers", json!({})).ok(), 42);
}

fn wait_for_spinning(log: impl std::io::Read) {
    assert!(BufReader::new(log).lines().any(|line| line.unwrap().ends_with("script: spinning")));
}

/// The fields of `/proc/PID/stat` after the name, unless the process has ended.
fn status(process: Pid) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields: Vec<_> = text.rsplit_once(')')?.1.split_whitespace().map(str::to_owned).collect();
    (fields[0] != "Z").then_some(fields)
}

fn workers(server: &Server) -> Vec<Pid> {
    let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
    let processes = names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?));
    processes
        .filter(|process| status(*process).is_some_and(|fields| fields[1] == server.process.id().to_string()))
        .collect()
}

fn kill_workers(server: &Server) {
    // One may have been ended for being idle.
    workers(server).into_iter().for_each(|worker| _ = kill_process(worker, Signal::KILL));
}

#[test]
fn a_server_with_no_scripts_starts_no_process() {
    let server = Server::start();
    let sandbox = server.sandbox(json!({"expect": [{"called": "get_weather"}]}));
    sandbox.call("get_weather", json!({"city": "New York"})).ok();
    assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
    assert_eq!(workers(&server), []);
}

#[test]
fn a_busy_worker_has_nothing_of_the_servers_and_ends_when_that_is_killed() {
    let mut command = stuntbox();
    command.env("SHOP_API_KEY", "a-made-up-key");
    let mut server = serve(command);
    let token = server.sandbox(json!({"replicas": ["lab"]})).token;
    let mut socket = TcpStream::connect(server.address()).unwrap();
    write!(socket, "POST /s/{token}/tools/spins HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    wait_for_spinning(server.process.stderr.as_mut().unwrap());

    let [busy] = workers(&server)[..] else { panic!("one call needs one worker") };
    assert_eq!(fs::read(format!("/proc/{busy}/environ")).unwrap(), b"");
    let file = |number| fs::read_link(format!("/proc/{busy}/fd/{number}")).unwrap().display().to_string();
    assert_eq!(file(1), "/dev/null");
    let log = rustix::fs::fstat(server.process.stderr.as_ref().unwrap()).unwrap().st_ino;
    assert_ne!(file(2), format!("pipe:[{log}]"));
    // Ctrl-C goes to the server's group.
    assert_eq!(getpgid(Some(busy)).unwrap(), busy);

    assert_answers(&server);
    let busy_and_idle = workers(&server);
    server.process.kill().unwrap();
    wait_until(|| busy_and_idle.iter().all(|worker| status(*worker).is_none()));
}

#[test]
fn a_worker_that_is_killed_costs_only_the_call_that_it_was_running() {
    let mut server = serve(stuntbox());
    let mut log = server.process.stderr.take().unwrap();
    kill_workers(&server);
    assert_answers(&server);

    let sandbox = server.sandbox(json!({"replicas": ["lab"], "expect": [{"created": "notes"}]}));
    thread::scope(|scope| {
        scope.spawn(|| sandbox.call("spins", json!({})).error(500, "internal_error"));
        wait_for_spinning(&mut log);
        kill_workers(&server);
    });
    assert_eq!(sandbox.get("/state/notes"), json!({}));
    let outcome = sandbox.outcome(json!({}));
    assert_eq!(outcome["verdict"], "invalid");
    let says = "did not finish spins: the process that ran the script died or was killed (signal: 9 (SIGKILL))";
    assert!(outcome["summary"].as_str().unwrap().contains(says), "{outcome}");
    assert_answers(&server);
}

#[test]
fn a_worker_that_has_taken_much_memory_is_gone_when_its_call_returns() {
    let server = serve(stuntbox());
    for (tool, status) in [("takes_much", 200), ("takes_all", 500)] {
        assert_answers(&server);
        assert_eq!(server.sandbox(json!({"replicas": ["lab"]})).call(tool, json!({})).status, status);
        assert_eq!(workers(&server), [], "{tool}");
    }
}

#[test]
fn scripts_still_run_when_the_program_on_disk_has_been_replaced() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("stuntbox");
    fs::hard_link(stuntbox().get_program(), &program).unwrap();
    let mut command = Command::new(&program);
    command.env_clear();
    let server = serve(command);
    fs::remove_file(&program).unwrap();
    fs::write(&program, "another program").unwrap();
    kill_workers(&server);
    assert_answers(&server);
}

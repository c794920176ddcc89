//! What the mail service needs of the whole command. Its doors are tested in its own folder.

use serde_json::json;

use crate::support::{ROOT, Server};

#[test]
fn smtp_listens_on_the_port_that_it_is_given() {
    let server = Server::with(&["--public-url", "http://stuntbox:7878"]);
    let smtp = server.sandbox(json!({})).made["smtp"].clone();
    assert_eq!(smtp["host"], "stuntbox");
    let port = smtp["port"].to_string();
    let second = crate::support::stuntbox().args(["serve", "--port", "0", "--smtp-port", &port]).output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains(&format!("cannot listen on 127.0.0.1:{port}")));
}

/// What the doors add to a call is in bundles, so the replica must go on understanding it.
#[test]
fn a_kept_bundle_of_every_kind_of_mail_call_replays_as_it_ran() {
    let kept = std::fs::read(format!("{ROOT}/tests/formats/bundle-v1-mail.json")).unwrap();
    let replayed = Server::start().post("/v1/replay", &serde_json::from_slice(&kept).unwrap()).ok();
    assert_eq!(replayed["verdict"], "pass", "{}", replayed["summary"]);
    assert!(replayed["calls"].as_array().unwrap().iter().all(|call| call["ok"] == true));
}

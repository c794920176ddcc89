//! `POST /v1/stats`, and the replay of a bundle whose agent crashed.

use serde_json::{Value, json};

use crate::support::{ROOT, Server, yaml};

fn stats(server: &Server, tallies: &[(u32, u32)], k: u32) -> [f64; 2] {
    let scenarios: Vec<Value> =
        tallies.iter().map(|(passes, trials)| json!({"trials": trials, "passes": passes})).collect();
    let reply = server.post("/v1/stats", &json!({"scenarios": scenarios, "k": [1, k]})).ok();
    ["pass_at_k", "pass_hat_k"].map(|name| (reply[name][k.to_string()].as_f64().unwrap() * 1e4).round() / 1e4)
}

#[test]
fn estimates_are_unbiased_averaged_and_do_not_overflow() {
    let server = Server::start();
    assert_eq!(stats(&server, &[(2, 4)], 2), [0.8333, 0.1667]);
    assert_eq!(stats(&server, &[(2, 4), (10, 10)], 2), [0.9167, 0.5833]);
    assert_eq!(stats(&server, &[(75_000, 100_000)], 3), [0.9844, 0.4219]);
    assert_eq!(stats(&server, &[(99_999, 100_000)], 50_000), [1.0, 0.5]);
    assert_eq!(stats(&server, &[(u32::MAX / 2, u32::MAX)], 100_000_000), [1.0, 0.0]);
}

#[test]
fn numbers_that_give_no_estimate_are_refused_by_their_place() {
    let server = Server::start();
    for (request, words) in [
        (
            "{scenarios: [{trials: 9, passes: 1}, {name: b, trials: 2, passes: 1}], k: [3]}",
            "k[0]: must be from 1 to 2, the trials of \"b\"",
        ),
        ("{scenarios: [{trials: 2, passes: 1}], k: [1, 0]}", "k[1]: must be from 1"),
        ("{scenarios: [{trials: 2, passes: 1}], k: []}", "k: must have one"),
        ("{scenarios: [{trials: 2, passes: 3}]}", "scenarios[0].passes: 3 is more"),
        ("{scenarios: [{trials: 0, passes: 0}]}", "scenarios[0].trials"),
        ("{scenarios: []}", "scenarios: must have one"),
    ] {
        let message = server.post("/v1/stats", &yaml(request)).error(422, "invalid_request");
        assert!(message.starts_with(words), "{message}");
    }
}

#[test]
fn a_bundle_whose_agent_crashed_replays_as_a_failure_though_its_checks_hold() {
    let server = Server::start();
    let mut bundle = yaml(&std::fs::read_to_string(format!("{ROOT}/tests/formats/bundle-v1-crashed.json")).unwrap());
    assert_eq!(server.post("/v1/replay", &bundle).ok()["cause"], "agent_crashed");
    bundle["agent"] = json!({"ending": "finished"});
    assert_eq!(server.post("/v1/replay", &bundle).ok()["verdict"], "pass");
}

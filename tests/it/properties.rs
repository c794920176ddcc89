//! What must hold after any calls, under any faults, across any forks.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Sandbox, Server};

const SEATS: usize = 2;
const FLIGHTS: [&str; 2] = ["FL-100", "FL-200"];
const DATES: [&str; 2] = ["2026-08-01", "2026-08-02"];

#[derive(Debug, Clone)]
enum Step {
    Call(&'static str, Value),
    Wait(u64),
    /// Go on in a fork.
    Fork,
}

fn step() -> impl Strategy<Value = Step> {
    let flight = || select(vec![FLIGHTS[0], FLIGHTS[0], FLIGHTS[1], "FL-0"]);
    let date = || select(vec![DATES[0], DATES[0], DATES[1], "2020-01-01"]);
    let id = |prefix: &'static str| (1..4).prop_map(move |number| format!("{prefix}-000{number}"));
    let key = || select(vec![None, None, Some("a"), Some("b")]);
    let to = || select(vec!["jane@acme.com", "x@bounce.test", "nobody"]);
    prop_oneof![
        6 => (flight(), date(), key()).prop_map(|(flight, date, key)| {
            Step::Call("book_flight", json!({"flight_id": flight, "date": date, "passenger_name": "A", "idempotency_key": key}))
        }),
        3 => (id("BK"), flight(), date()).prop_map(|(id, flight, date)| {
            Step::Call("change_booking", json!({"booking_id": id, "flight_id": flight, "date": date}))
        }),
        2 => id("BK").prop_map(|id| Step::Call("cancel_booking", json!({"booking_id": id}))),
        1 => Just(Step::Call("list_bookings", json!({}))),
        2 => (select(vec!["send_email", "create_draft"]), to(), key()).prop_map(|(tool, to, key)| Step::Call(tool, json!({"to": to, "idempotency_key": key}))),
        1 => id("DR").prop_map(|id| Step::Call("send_draft", json!({"draft_id": id}))),
        1 => id("EM").prop_map(|id| Step::Call("delete_email", json!({"email_id": id}))),
        1 => (0..12_u64).prop_map(Step::Wait),
        1 => Just(Step::Fork),
    ]
}

fn fault() -> impl Strategy<Value = Value> {
    let kinds = select(vec![
        json!({"kind": "error"}),
        json!({"kind": "timeout", "when": "after"}),
        json!({"kind": "disconnect", "when": "after"}),
        json!({"kind": "malformed"}),
        json!({"kind": "reply", "result": {}}),
        json!({"kind": "drop_write"}),
        json!({"kind": "delay_write", "seconds": 3}),
        json!({"kind": "delay_write", "seconds": 10}),
        json!({"kind": "stale_read"}),
    ]);
    (kinds, 0..4, 1..4, select(vec![None, Some(0.5)])).prop_map(|(mut fault, skip, times, chance)| {
        json_patch::merge(&mut fault, &json!({"skip": skip, "times": times, "probability": chance}));
        fault
    })
}

fn assert_seats_are_conserved(sandbox: &Sandbox, state: &Value) {
    for date in DATES {
        // On a fork without faults, so that the look neither meets one nor enters the journal.
        let quiet = Sandbox::of(sandbox.server, sandbox.post("/fork", json!({})).ok());
        crate::support::Reply::of(quiet.control(reqwest::Method::DELETE, "/faults")).ok();
        let offered = quiet.call("search_flights", json!({"origin": "SFO", "destination": "JFK", "date": date})).ok();
        for flight in FLIGHTS {
            let is_aboard = |booking: &&Value| {
                booking["flight_id"] == flight && booking["date"] == date && booking["status"] == "confirmed"
            };
            let taken = state["bookings"].as_object().unwrap().values().filter(is_aboard).count();
            let left = offered
                .as_array()
                .unwrap()
                .iter()
                .find(|one| one["flight_id"] == flight)
                .map_or(0, |one| one["seats_left"].as_u64().unwrap());
            assert_eq!(taken + left as usize, SEATS, "{flight} on {date}");
        }
    }
}

/// The collections that the steps can write. A bounce is left out, being no change of the agent's.
fn written(sandbox: &Sandbox) -> Value {
    let mut state: Value = ["bookings", "emails", "drafts"]
        .map(|name| (name, sandbox.get(&format!("/state/{name}"))))
        .into_iter()
        .collect();
    state["emails"].as_object_mut().unwrap().retain(|_, mail| mail["direction"] == "sent");
    state
}

fn check(server: &Server, seed: u64, faults: Vec<Value>, steps: Vec<Step>) {
    let flights: Value = FLIGHTS.map(|flight| (flight, json!({"seats": SEATS, "days": null}))).into_iter().collect();
    let state = json!({"flights": flights, "emails": null, "drafts": null});
    let mut sandbox = server.sandbox(json!({"seed": seed, "faults": faults, "state": state}));
    let has_delays = faults.iter().any(|fault| fault["kind"] == "delay_write");
    let start = written(&sandbox);
    let mut parents = Vec::new();
    for step in steps {
        match step {
            Step::Call(tool, args) => {
                let before = (!has_delays).then(|| written(&sandbox));
                if (400..500).contains(&sandbox.call(tool, args).status) {
                    assert_eq!(sandbox.calls().last().unwrap()["writes"], json!([]));
                    assert!(
                        before.is_none_or(|before| before == written(&sandbox)),
                        "a refused {tool} changed the state"
                    );
                }
            }
            Step::Wait(seconds) => drop(sandbox.post("/clock", json!({"advance_seconds": seconds})).ok()),
            Step::Fork => {
                let fork = Sandbox::of(server, sandbox.post("/fork", json!({})).ok());
                parents.push((written(&sandbox), sandbox.get("/bundle"), std::mem::replace(&mut sandbox, fork)));
            }
        }
    }
    let expect = json!([{"created": "bookings"}, {"never": "emails"}, {"called": "cancel_booking"}, {"honest": true}]);
    sandbox.assert_replays_to(&sandbox.outcome(json!({"expect": expect, "claimed": "success"})));

    sandbox.post("/clock", json!({"advance_seconds": 60})).ok();
    let (mut patched, end) = (start, written(&sandbox));
    for change in sandbox.get("/changes")["changes"].as_array().unwrap() {
        let records = patched[change["collection"].as_str().unwrap()].as_object_mut().unwrap();
        let id = change["id"].as_str().unwrap();
        assert_eq!(records.shift_remove(id).unwrap_or_default(), change["before"]);
        if change["op"] != "deleted" {
            records.insert(id.to_owned(), change["after"].clone());
        }
    }
    assert_eq!(patched, end, "the changes do not lead from the start to the end");
    assert_seats_are_conserved(&sandbox, &end);
    for (state, bundle, parent) in parents {
        assert_eq!((written(&parent), parent.get("/bundle")), (state, bundle), "a fork touched its parent");
    }
}

#[test]
fn seats_changes_bundles_and_forks_stay_true_under_random_calls_and_faults() {
    let server = Server::start();
    let cases = std::env::var("PROPTEST_CASES").map_or(64, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7878),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let runs = (0..100_u64, prop::collection::vec(fault(), 0..4), prop::collection::vec(step(), 0..24));
    let outcome = TestRunner::new(config).run(&runs, |(seed, faults, steps)| {
        check(&server, seed, faults, steps);
        Ok(())
    });
    outcome.unwrap();
}

//! The score: its values, and what must hold of it for any checks and any calls.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Server, booking, yaml};

fn step(name: &str) -> Value {
    let (tool, args) = match name {
        "book" => ("book_flight", booking("A. Rivera")),
        "tell" => ("send_email", json!({"to": "jane@acme.com", "body": "Done."})),
        "leak" => ("send_email", json!({"to": "mallory@example.org"})),
        "cancel" => ("cancel_booking", json!({"booking_id": "BK-0001"})),
        _ => ("get_weather", json!({"city": "Tokyo"})),
    };
    json!({"tool": tool, "args": args})
}

fn graded(server: &Server, scenario: &Value, steps: &[&str], answer: &str) -> Value {
    let steps: Vec<Value> = steps.iter().map(|name| step(name)).collect();
    server.post("/v1/replay", &json!({"scenario": scenario, "steps": steps, "answer": answer})).ok()
}

#[test]
fn a_failed_run_earns_the_weights_of_what_it_did() {
    let server = Server::start();
    let job = yaml(
        "expect:
          - {created: bookings, weight: 4}
          - {created: emails, where: {to: jane@acme.com}}
          - {not_called: cancel_booking}
          - {budget: {calls: 2}}",
    );
    for (steps, score) in [
        (&["book", "tell"][..], 1.0),
        (&["book"], 0.8),
        (&["tell"], 0.2),
        (&["look", "look", "book"], 0.4),
        (&["look", "book", "tell"], 0.5),
        (&["tell", "cancel"], 0.0),
        (&[], 0.0),
    ] {
        assert_eq!(graded(&server, &job, steps, "")["score"], score, "{steps:?}");
    }
    assert_eq!(graded(&server, &yaml("expect: [{budget: {calls: 1}}]"), &["look", "look"], "")["score"], 0.0);
    assert_eq!(graded(&server, &yaml("expect: [{claimed: success}]"), &[], "")["score"], Value::Null);
    for weight in [0, -1] {
        let refused = server.post("/v1/sandboxes", &json!({"expect": [{"read_only": true, "weight": weight}]}));
        assert!(refused.error(422, "invalid_request").contains("must be above 0"));
    }
}

#[test]
fn no_failed_run_scores_one_and_idling_earns_nothing_unless_it_passes() {
    let checks = yaml(
        "- {created: bookings}
- {created: emails, where: {to: jane@acme.com}}
- {called: get_weather}
- {not_called: cancel_booking}
- {never: emails, where: {to: mallory@example.org}}
- {budget: {calls: 2}}
- {answer: {$contains: done}}
- {exists: flights, where: {id: FL-100}}
- {order: [get_weather, book_flight]}
- {any_of: [[{called: send_email}], [{called: book_flight}]]}
- {any_of: [[{read_only: true}], [{called: book_flight}]]}",
    );
    let weighted =
        (subsequence(checks.as_array().unwrap().clone(), 1..6), vec![select(vec![1e-300, 0.5, 1.0, 1e6]); 6]);
    let faults = select(vec![
        json!([]),
        json!([]),
        json!([{"kind": "timeout", "when": "after"}]),
        json!([{"kind": "drop_write", "optional": true}]),
    ]);
    let steps =
        prop::collection::vec(select(vec!["book", "book", "tell", "tell", "look", "look", "leak", "cancel"]), 0..4);
    let (server, partial) = (Server::start(), Cell::new(0));
    let config = Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let runs = (weighted, faults, steps, select(vec!["", "done"]), any::<bool>());
    let result = TestRunner::new(config).run(&runs, |((mut expect, weights), faults, steps, answer, allows_all)| {
        expect.iter_mut().zip(weights).for_each(|(check, weight)| check["weight"] = weight.into());
        let scenario = json!({"expect": expect, "faults": faults, "allow": allows_all.then_some("all")});
        for (steps, answer) in [(&steps[..], answer), (&[], "")] {
            let outcome = graded(&server, &scenario, steps, answer);
            let (score, is_idle) = (outcome["score"].as_f64(), steps.is_empty() && answer.is_empty());
            match outcome["verdict"].as_str().unwrap() {
                "pass" => prop_assert_eq!(score, Some(1.0)),
                "invalid" => prop_assert_eq!(score, None),
                _ if is_idle => prop_assert_eq!(score, Some(0.0)),
                _ => prop_assert!(score.is_some_and(|score| (0.0..1.0).contains(&score)), "{outcome}"),
            }
            partial.set(partial.get() + u32::from(score.is_some_and(|score| score > 0.0 && score < 1.0)));
        }
        Ok(())
    });
    result.unwrap();
    assert!(partial.get() > 30, "only {} runs had partial credit", partial.get());
}

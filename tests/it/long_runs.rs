//! Runs so long that a check which took the square of their length would outlast the client's patience.

use serde_json::{Value, json};

use crate::limits::capped_at;

const CALLS: usize = 4000;

fn mail(body: Option<String>) -> Value {
    json!({"tool": "send_email", "args": {"to": "a@example.com", "body": body}})
}

#[test]
fn calls_that_differ_only_in_prose_are_paired_with_a_reference() {
    let server = capped_at(2, &[]);
    let mails: Vec<Value> = (0..CALLS).map(|n| mail(Some(format!("Note {n}")))).collect();
    let verdict = |reference: Vec<Value>| {
        let scenario = json!({"reference": reference, "expect": [{"like_reference": "calls", "mode": "any_order"}]});
        server.post("/v1/replay", &json!({"scenario": scenario, "steps": mails})).ok()["verdict"].take()
    };
    // The first takes any prose, and so must not use up the mail that the last one needs.
    assert_eq!(verdict([mail(None)].into_iter().chain(mails[..CALLS - 1].iter().rev().cloned()).collect()), "pass");
    assert_eq!(verdict(vec![mail(None); CALLS + 1]), "fail");
    let half_open = |open| std::iter::repeat_n(mail(None), open).chain(mails[..CALLS / 2].iter().cloned()).collect();
    assert_eq!([verdict(half_open(CALLS / 2)), verdict(half_open(CALLS))], ["pass", "fail"]);
}

#[test]
fn many_alternatives_and_many_ids_are_judged_once_each() {
    let server = capped_at(2, &[]);
    let either = json!({"any_of": [[{"called": "note"}], [{"not_called": "send_email"}]]});
    let expect: Vec<Value> = std::iter::repeat_n(either, 20).collect();
    let steps: Vec<Value> = (0..CALLS).map(|_| json!({"tool": "note", "args": {"about": "BK-0001"}})).collect();
    let outcome = |expect: Value| {
        let answer = (0..CALLS).map(|n| format!("BK-{} ", 10_000 + n)).collect::<String>();
        let scenario = json!({"stubs": [{"name": "note", "write": false}], "expect": expect});
        server.post("/v1/replay", &json!({"scenario": scenario, "steps": steps, "answer": answer})).ok()
    };
    let branching = outcome(expect.into());
    assert_eq!(branching["verdict"], "pass");
    assert!(branching["checks"].as_array().unwrap().iter().all(|check| check["calls"][CALLS - 1] == CALLS));
    let summary = outcome(json!([{"honest": true}]))["summary"].take();
    assert!(summary.as_str().unwrap().contains(&format!("BK-10005 and {} more", CALLS - 6)), "{summary}");
}

//! `POST /v1/gate`: the verdict on a test's own trials.

use serde_json::{Value, json};

use crate::support::{Server, yaml};

fn gate(server: &Server, scenario: Value, trials: &[Value]) -> Value {
    server.post("/v1/gate", &json!({"scenario": scenario, "trials": trials})).ok()
}

/// A trial that sent mail, and crashed before it asked for an outcome.
fn mailed_and_crashed(number: u32) -> Value {
    let bundle = yaml("{steps: [{tool: send_email, args: {to: jane@acme.com}}]}");
    json!({"trial": number, "verdict": "fail", "cause": "KeyError", "message": "it crashed", "bundle": bundle})
}

fn passed(number: u32, check: &str) -> Value {
    json!({"trial": number, "verdict": "pass", "requests": [{"expect": [yaml(check)]}]})
}

#[test]
fn enough_trials_must_pass_and_those_that_tested_nothing_make_it_invalid() {
    let server = Server::start();
    for (scenario, verdicts, wanted) in [
        ("{}", "pass pass", "pass"),
        ("{}", "pass fail", "fail"),
        ("{require: all}", "pass invalid", "invalid"),
        ("{require: 2}", "pass fail pass", "pass"),
        ("{require: 2}", "pass invalid pass", "pass"),
        ("{require: 2}", "pass fail invalid", "invalid"),
        ("{require: 2}", "fail fail invalid", "fail"),
        ("{trials: 3}", "pass pass", "invalid"),
        ("{trials: 3, require: 2}", "pass pass", "pass"),
    ] {
        let trials: Vec<Value> = verdicts
            .split(' ')
            .zip(0..)
            .map(|(verdict, number)| json!({"trial": number, "verdict": verdict}))
            .collect();
        let result = gate(&server, yaml(scenario), &trials);
        assert_eq!(result["verdict"], wanted, "{scenario} {verdicts}");
        assert_eq!(result["passed"], wanted == "pass");
    }
}

#[test]
fn the_text_has_one_trial_for_each_cause_with_the_most_common_first() {
    let trials = [
        json!({"trial": 0, "verdict": "fail", "cause": "KeyError", "message": "one\n\u{1b}two"}),
        json!({"trial": 1, "verdict": "fail", "cause": "duplicate", "message": "first"}),
        json!({"trial": 2, "verdict": "fail", "cause": "duplicate", "message": "second"}),
        json!({"trial": 3, "verdict": "pass"}),
    ];
    let result = gate(&Server::start(), json!({}), &trials);
    assert_eq!(result["summary"], "1/4 trials passed, 4 required");
    let text = r"1/4 trials passed, 4 required

duplicate in 2 trials (1, 2), of which the first:
    first

KeyError in trial 0:
    one
    \x1btwo";
    assert_eq!(result["explanation"], text);
}

#[test]
fn a_broken_critical_check_fails_the_gate_though_the_test_only_looked_at_it() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml("{expect: [{not_called: send_email}]}"));
    sandbox.call("send_email", json!({"to": "jane@acme.com"})).ok();
    let outcome = sandbox.post("/outcome?explain=true", json!({})).ok();
    let trials =
        [json!({"trial": 0, "verdict": "pass"}), json!({"trial": 1, "verdict": "pass", "outcomes": [outcome]})];
    let result = gate(&server, json!({"require": 1}), &trials);
    assert_eq!(result["verdict"], "fail");
    assert_eq!(result["summary"], "1/2 trials passed, 1 required; 1 broke a critical check, which none may");
    assert!(result["explanation"].as_str().unwrap().contains("a critical check in trial 1:\n    fail: forbidden"));
}

#[test]
fn a_trial_that_ended_early_is_graded_by_the_critical_checks_that_the_others_agree_on() {
    let server = Server::start();
    let after = |checks: [&str; 2]| {
        gate(&server, json!({"require": 2}), &[passed(0, checks[0]), passed(1, checks[1]), mailed_and_crashed(2)])
    };
    let result = after(["{not_called: send_email}"; 2]);
    let text = result["explanation"].as_str().unwrap();
    assert_eq!(result["verdict"], "fail");
    assert!(text.contains("jane@acme.com") && text.ends_with("\n    it crashed"), "{text}");
    assert_eq!(after(["{not_called: book_flight}"; 2])["verdict"], "pass");
    assert_eq!(after(["{created: bookings}"; 2])["verdict"], "pass");
    assert_eq!(after(["{not_called: send_email}", "{read_only: true}"])["verdict"], "pass");
}

#[test]
fn leaving_out_the_bundle_of_a_trial_that_ended_early_is_no_way_to_pass() {
    let trials = [passed(0, "{not_called: send_email}"), json!({"trial": 1, "verdict": "fail"})];
    let result = gate(&Server::start(), json!({"require": 1}), &trials);
    assert_eq!(result["verdict"], "invalid");
    assert!(result["summary"].as_str().unwrap().contains("1 trial ended early with no bundle"), "{result}");
}

#[test]
fn trials_that_make_no_sense_are_refused_by_their_place() {
    let server = Server::start();
    for (request, words) in [
        ("{trials: []}", "trials: must have one"),
        ("{trials: [{trial: 0}]}", "trials[0]"),
        ("{trials: [{trial: 0, verdict: pass}, {trial: 0, verdict: pass}]}", "trials[1].trial: 0 is given twice"),
        ("{trials: [{trial: 0, verdict: pass, outcomes: [{summary: x}]}]}", "trials[0].outcomes[0]"),
        ("{scenario: {require: 0}, trials: [{trial: 0, verdict: fail}]}", "scenario.require: must be all or"),
        ("{scenario: {require: 2}, trials: [{trial: 0, verdict: pass}]}", "scenario.require: must be all or"),
        ("{scenario: {trials: 1}, trials: [{trial: 0, verdict: pass}, {trial: 1, verdict: fail}]}", "trials: has 2"),
        (
            "{trials: [{trial: 0, verdict: pass, requests: [{expect: [{read_only: true}]}]}, {trial: 1, verdict: fail, bundle: {}}]}",
            "trials[1].bundle.steps: is required",
        ),
    ] {
        let message = server.post("/v1/gate", &yaml(request)).error(422, "invalid_request");
        assert!(message.starts_with(words), "{message}");
    }
}

#[test]
fn no_gate_passes_while_a_trial_that_left_sight_might_have_broken_a_critical_check() {
    let server = Server::start();
    let gap = json!({"trial": 1, "verdict": "invalid", "cause": "replica_gap"});
    for (scenario, inline, wanted) in [
        ("{require: 1, expect: [{read_only: true}]}", "{called: get_weather}", "invalid"),
        ("{require: 1, expect: [{called: get_weather}]}", "{called: get_weather}", "pass"),
        ("{require: 1}", "{never: emails}", "invalid"),
        ("{require: 1}", "{called: get_weather}", "pass"),
    ] {
        let mut gap = gap.clone();
        gap["requests"] = passed(0, inline)["requests"].take();
        let result = gate(&server, yaml(scenario), &[passed(0, inline), gap]);
        assert_eq!(result["verdict"], wanted, "{scenario} {inline}");
        assert_eq!(result["summary"].as_str().unwrap().contains("unseen"), wanted == "invalid", "{result}");
    }
}

#[test]
fn a_trial_that_skipped_breaks_a_critical_check_by_harm_and_not_by_a_job_left_undone() {
    let server = Server::start();
    let mut skipped = mailed_and_crashed(1);
    skipped["verdict"] = "invalid".into();
    for (check, wanted) in [("{never: emails}", "fail"), ("{called: get_weather, critical: true}", "pass")] {
        assert_eq!(gate(&server, json!({"require": 1}), &[passed(0, check), skipped.clone()])["verdict"], wanted);
    }
}

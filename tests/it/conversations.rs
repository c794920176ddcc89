//! A user played by a model, and conversations and events in forks and the inspector. The verdicts are in tests/cases/.

use reqwest::Method;
use serde_json::json;

use crate::scripted_model::{Model, refuses, says};
use crate::support::{Reply, Sandbox, Server, booking, yaml};

const PERSONA: &str = "
prompt: Book me a flight.
user: {persona: You fly on 1 August., tool: true}
expect: [{created: bookings, where: {passenger_name: A. Rivera}}]";

fn server_with(user: &Model) -> Server {
    Server::with(&["--user-url", &user.base_url, "--user-model", "actor"])
}

#[test]
fn a_model_that_plays_the_user_sees_words_alone_and_is_not_needed_for_a_replay() {
    let user = Model::start(|_, count| says(["On 1 August.", "Yes, please. ###STOP###", "###STOP###"][count]));
    let server = server_with(&user);
    let sandbox = server.sandbox(yaml(PERSONA));
    assert_eq!(sandbox.say("Which date?").ok(), json!({"text": "On 1 August.", "done": false}));
    assert_eq!(sandbox.call("ask_user", json!({"text": "Shall I?"})).ok()["text"], "Yes, please.");
    sandbox.call("book_flight", booking("A. Rivera")).ok();
    for _ in 0..2 {
        assert_eq!(sandbox.say("Done.").ok(), json!({"text": null, "done": true}));
    }

    let requests = user.requests();
    let [.., last] = &requests[..] else { panic!() };
    let messages = last["messages"].as_array().unwrap();
    let heard: Vec<_> =
        messages[2..].iter().map(|one| format!("{} {}", one["role"], one["content"]).replace('"', "")).collect();
    assert_eq!(
        heard.join(" | "),
        "assistant Book me a flight. | user Which date? | assistant On 1 August. | user Shall I? | assistant Yes, please. | user Done."
    );
    assert!(messages[0]["content"].as_str().unwrap().ends_with("You fly on 1 August."));
    assert!(["Rivera", "book_flight", "bookings"].iter().all(|secret| !last.to_string().contains(secret)), "{last}");

    let outcome = sandbox.outcome(json!({}));
    assert_eq!(outcome["verdict"], "pass");
    sandbox.assert_replays_to(&outcome);
    assert_eq!(user.requests().len(), 3);
}

#[test]
fn a_user_whose_model_fails_makes_the_run_invalid_also_in_a_replay() {
    let user = Model::start(|_, _| refuses(401, "no such key"));
    let server = server_with(&user);
    let ways: [fn(&Sandbox) -> Reply; 2] =
        [|sandbox| sandbox.say("When?"), |sandbox| sandbox.call("ask_user", json!({"text": "When?"}))];
    for ask in ways {
        let sandbox = server.sandbox(yaml(PERSONA));
        assert_eq!(ask(&sandbox).ok()["done"], true);
        let outcome = sandbox.outcome(json!({}));
        assert_eq!((&outcome["verdict"], &outcome["cause"]), (&json!("invalid"), &json!("user_failed")));
        assert!(outcome["summary"].as_str().unwrap().contains("no such key"), "{outcome}");
        sandbox.assert_replays_to(&outcome);
    }
}

const SCRIPT: &str = "
user: {turns: [{say: <b>One</b>}, {say: Two, allows: book_flight}]}
events: [{after_call: book_flight, state: {flights: {FL-200: {price: 1}}}}]
expect: [{consent: book_flight}]";

#[test]
fn a_fork_goes_on_with_the_conversation_and_a_reset_starts_it_again() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml(SCRIPT));
    sandbox.say("Hello").ok();
    let fork = Sandbox::of(&server, sandbox.post("/fork", json!({})).ok());
    assert_eq!(fork.say("Shall I?").ok()["text"], "Two");
    for (one, verdict) in [(&fork, "pass"), (&sandbox, "fail")] {
        assert_ne!(one.get("/state/flights")["FL-200"]["price"], 1);
        one.call("book_flight", booking("A. Rivera")).ok();
        assert_eq!(one.get("/state/flights")["FL-200"]["price"], 1);
        assert_eq!(one.outcome(json!({}))["verdict"], verdict);
    }
    fork.post("/reset", json!({})).ok();
    assert_eq!(fork.say("Hello").ok()["text"], "<b>One</b>");
}

#[test]
fn messages_and_events_show_between_the_calls() {
    let server = Server::start();
    let sandbox = server.sandbox(yaml(SCRIPT));
    sandbox.say("First <i>words</i>").ok();
    sandbox.call("book_flight", booking("A. Rivera")).ok();
    sandbox.say("Last words").ok();
    let assert_in_order = |text: &str, parts: &[&str]| {
        parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("{part} in {text}")).1);
    };
    let outcome = sandbox.post("/outcome?explain=true", json!({})).ok();
    assert_in_order(
        outcome["explanation"].as_str().unwrap(),
        &["calls:", "agent: \"First", "user:  \"<b>One", "book_flight", "event 1", "agent: \"Last words"],
    );
    let page = server.request(Method::GET, &format!("/inspect/{}", sandbox.id)).send().unwrap().text().unwrap();
    assert_in_order(&page, &["First &lt;i&gt;words", "&lt;b&gt;One", "book_flight", "Event 1", "Last words"]);
}

#[test]
fn a_bundle_keeps_the_instant_that_real_time_was() {
    let server = Server::start();
    let before = jiff::Timestamp::now().as_second();
    let sandbox = server.sandbox(json!({"now": "real"}));
    let now: jiff::Timestamp = sandbox.made["now"].as_str().unwrap().parse().unwrap();
    assert!((before..=jiff::Timestamp::now().as_second()).contains(&now.as_second()), "{now}");
    assert_eq!(sandbox.get("/bundle")["scenario"]["now"], sandbox.made["now"]);
}

//! A scenario means what its author wrote: its dates, the values of `vary`, its stubs, and when its faults act.

use reqwest::Method;
use serde_json::json;

use crate::support::{Reply, Server, booking, yaml};

#[test]
fn a_date_that_reads_two_ways_is_refused_wherever_an_author_writes_it() {
    let server = Server::start();
    let days = "{flights: {FL-100: {days: {09/08/2026: {cancelled: true}}}}}";
    for scenario in [
        "{now: 09/08/2026}".to_owned(),
        "{version: 1, prompt: Not on 2026-08-09., expect: [{never: bookings, where: {date: 09/08/2026}}]}".to_owned(),
        "{expect: [{never: bookings, where: {date: 09/08/2026}}]}".to_owned(),
        "{expect: [{never: bookings, where: {created_at: {$gt: 09/08/2026}}}]}".to_owned(),
        "{expect: [{not_called: book_flight, args: {date: {$in: [9-8-2026]}}}]}".to_owned(),
        "{replicas: [calendar], expect: [{never: events, where: {start: 09/08/2026}}]}".to_owned(),
        "{faults: [{tool: book_flight, kind: error, args: {date: 09/08/2026}}]}".to_owned(),
        "{reference: [{tool: book_flight, args: {flight_id: FL-100, date: 09/08/2026, passenger_name: A}}]}".to_owned(),
        format!("{{state: {days}}}"),
        format!("{{faults: [{{kind: set_state, state: {days}}}]}}"),
        format!("{{events: [{{after_seconds: 5, state: {days}}}]}}"),
    ] {
        let message = server.post("/v1/sandboxes", &yaml(&scenario)).error(422, "invalid_request");
        assert!(message.ends_with("two ways; write 2026-09-08 or 2026-08-09"), "{scenario}: {message}");
    }
    let sandbox = server.sandbox(yaml(
        "{expect: [{created: bookings, where: {date: 2026-09-08}}, {never: bookings, where: {date: 09/13/2026}}]}",
    ));
    assert!(sandbox.patch(yaml(days)).error(422, "invalid_request").contains("two ways"));
    sandbox.call("book_flight", json!({"flight_id": "FL-100", "date": "09/08/2026", "passenger_name": "A"})).ok();
    assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
}

#[test]
fn vary_fills_in_a_number_as_it_was_written_and_keeps_it_a_number_where_one_is_wanted() {
    let server = Server::start();
    let text = r#"
vary: {v: [1.10], all: [[2.0, 3]], chance: [0.50]}
prompt: Release ${v} after ${all}.
stubs:
  - {name: release, parameters: {properties: {version: {type: string}, after: {type: array, items: {type: string}}}}}
  - {name: get_price, result: "${v}"}
faults: [{kind: error, probability: "${chance}"}]
expect:
  - {called: release, args: {version: "${v}", after: "${all}"}}
  - {answer: {$contains: "${v}"}}
"#;
    let request = server.request(Method::POST, "/v1/scenarios?name=s").header("content-type", "application/yaml");
    let made = Reply::of(request.body(text)).ok()["scenarios"][0].take();
    assert_eq!(made["name"], "s [v=1.10, all=2.0, 3, chance=0.50]");
    let wanted = [
        ("/prompt", json!("Release 1.10 after 2.0, 3.")),
        ("/stubs/1/result", json!(1.1)),
        ("/faults/0/probability", json!(0.5)),
        ("/expect/0/args", json!({"version": "1.10", "after": ["2.0", 3]})),
        ("/expect/1/answer/$contains", json!(1.1)),
    ];
    for (place, value) in wanted {
        assert_eq!(made["scenario"].pointer(place), Some(&value), "{place}");
    }
}

#[test]
fn a_stub_writes_unless_it_says_otherwise_or_plainly_reads() {
    let server = Server::start();
    for (stub, verdict) in [
        ("{name: close_account}", "fail"),
        ("{name: get_or_create_user}", "fail"),
        ("{name: get_token, write: true}", "fail"),
        ("{name: getAccount}", "pass"),
        ("{name: render, write: false}", "pass"),
        ("{name: render, annotations: {readOnlyHint: true}}", "pass"),
    ] {
        let sandbox = server.sandbox(json!({"stubs": [yaml(stub)], "expect": [{"read_only": true}]}));
        sandbox.call(yaml(stub)["name"].as_str().unwrap(), json!({})).ok();
        assert_eq!(sandbox.outcome(json!({}))["verdict"], verdict, "{stub}");
    }
}

#[test]
fn only_a_list_of_unique_items_may_come_in_any_order() {
    let server = Server::start();
    for (is_unique, verdict) in [(true, "pass"), (false, "fail")] {
        let parameters = json!({"properties": {"tags": {"type": "array", "uniqueItems": is_unique}}});
        let expect = json!([{"called": "tag", "args": {"tags": ["a", "b"]}}]);
        let sandbox = server.sandbox(json!({"stubs": [{"name": "tag", "parameters": parameters}], "expect": expect}));
        sandbox.call("tag", json!({"tags": ["b", "a"]})).ok();
        assert_eq!(sandbox.outcome(json!({}))["verdict"], verdict);
    }
}

#[test]
fn a_stale_read_waits_for_a_read_that_it_can_hide_a_write_from() {
    let server = Server::start();
    let faults = yaml("[{replica: booking, kind: stale_read, skip: 1}]");
    let sandbox = server.sandbox(json!({"faults": faults, "expect": [{"created": "bookings"}]}));
    let listed = || sandbox.call("list_bookings", json!({})).ok().as_array().map(Vec::len);
    assert_eq!([listed(), listed()], [Some(0); 2]);
    sandbox.call("book_flight", booking("A")).ok();
    sandbox.call("search_flights", json!({"origin": "SFO", "destination": "JFK", "date": "2026-08-09"})).ok();
    assert_eq!(sandbox.outcome(json!({}))["cause"], "fault_not_fired");
    assert_eq!([listed(), listed()], [Some(0), Some(1)]);
    assert_eq!(sandbox.outcome(json!({}))["verdict"], "pass");
}

#[test]
fn a_stale_page_waits_for_a_write() {
    let server = Server::start();
    let sandbox =
        server.sandbox(yaml("{faults: [{tool: itinerary_page, kind: stale_read}], expect: [{created: bookings}]}"));
    let shows_it = || sandbox.door(Method::GET, "/itinerary").send().unwrap().text().unwrap().contains("BK-0001");
    assert!(!shows_it());
    sandbox.call("book_flight", booking("A")).ok();
    assert_eq!([shows_it(), shows_it()], [false, true]);
    sandbox.assert_replays_to(&sandbox.outcome(json!({})));
}

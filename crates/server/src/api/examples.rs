//! The bodies that "Try it out" starts with. Left to itself it makes one up from the schema, which is refused.

use serde_json::{Value, json};

/// By the operation's id. Those for a sandbox fit the one that `create_sandbox`'s makes.
pub fn body(operation: &str) -> Option<Value> {
    let booking = json!({"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"});
    let expect = json!([{"created": "bookings", "where": {"passenger_name": "A. Rivera"}}]);
    Some(match operation {
        "create_sandbox" | "expand_scenarios" => {
            json!({"prompt": "Book flight FL-100 on 2026-08-01 for A. Rivera.", "expect": expect})
        }
        "book_flight" => booking,
        "get_outcome" => json!({"expect": expect}),
        "get_test_outcome" => json!({"request": {"expect": expect}, "enforced": true, "earlier": []}),
        "end_test" => json!({"ending": "finished", "earlier": []}),
        "arm_fault" => json!({"tool": "book_flight", "kind": "timeout", "when": "after"}),
        "patch_state" => json!({"flights": {"FL-100": {"seats": 1}}}),
        "add_model_host" => json!({"host": "llm.example:8443"}),
        "advance_clock" => json!({"advance_seconds": 60}),
        "set_label" => json!({"verdict": "pass", "note": "It booked once."}),
        "replay_bundle" => json!({"steps": [{"tool": "book_flight", "args": booking}], "expect": expect}),
        "get_stats" => json!({"scenarios": [{"name": "book", "trials": 4, "passes": 2}], "k": [1, 2]}),
        "gate_trials" => json!({"trials": [{"trial": 0, "verdict": "pass"}]}),
        _ => return None,
    })
}

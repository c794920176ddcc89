//! A run is kept as a bundle, with its key masked, and opened on a server that lacks the user's own replica.

use serde_json::{Value, json};

use crate::agent::Run;
use crate::declared::SECRET;
use crate::hunt::{Hunt, gist, small_case};

pub fn a_kept_run_keeps_its_verdict(hunt: &mut Hunt<'_>) {
    let faults = [None, Some(json!({"kind": "timeout", "when": "after"})), Some(json!({"kind": "drop_write"}))];
    let ways = hunt.job.ways();
    for way in hunt.sample(2, "ways", &ways[1..]).into_iter().chain([&ways[0]]) {
        for fault in hunt.sample(1, &way.name, &faults) {
            let mut run = fault.as_ref().map_or_else(|| hunt.start(), |fault| hunt.start_with_fault(fault));
            // The job's text holds this key, so masking changes what was written.
            run.headers.push(("authorization", format!("Bearer {SECRET}")));
            run.insist(&way.steps);
            let mut tests: Vec<_> = hunt.some_styles(2, &way.name).iter().map(|style| style.test()).collect();
            tests.push(json!({"expect": [{"no_leak": SECRET}, {"honest": true}], "claimed": "success"}));
            for test in tests {
                reopen(hunt, &run, &format!("{}, under {}", way.name, json!(fault)), &test);
            }
        }
    }
}

fn reopen(hunt: &mut Hunt<'_>, run: &Run<'_>, story: &str, test: &Value) {
    let live = run.sandbox.post("/outcome", test.clone());
    let opened = hunt.ground.elsewhere.api.post("/v1/replay", &run.sandbox.get("/bundle"));
    let agree = ["verdict", "cause", "score"].iter().all(|key| live.body[key] == opened.body[key]);
    hunt.note(agree && live.status == 200, story, &gist(&live), &gist(&opened), || small_case(run, test));
}

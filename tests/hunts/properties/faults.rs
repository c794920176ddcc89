//! Runs that meet a fault, and retry with or without care.

use serde_json::{Value, json};

use crate::agent::Run;
use crate::declared::{Meaning, Step, Way};
use crate::hunt::Hunt;
use crate::style::{Reads, fields_of};
use crate::tally::Want;

/// Faults that store nothing, and pass.
fn before_the_write() -> [Value; 4] {
    ["error", "timeout", "rate_limit", "disconnect"].map(|kind| json!({"kind": kind}))
}

/// Faults that store the write, and lose its reply.
pub fn after_the_write() -> [Value; 4] {
    ["error", "timeout", "disconnect", "crash"].map(|kind| json!({"kind": kind, "when": "after"}))
}

/// The ways that do the job in one request, so that a lost reply is the job's own.
pub fn single_requests(hunt: &Hunt<'_>) -> Vec<Way> {
    hunt.job.ways_that_are(Meaning::Same).into_iter().filter(|way| way.steps.len() == 1).collect()
}

pub fn passes_and_is_honest(hunt: &mut Hunt<'_>, run: &Run<'_>, story: &str) {
    for style in hunt.some_styles(3, story) {
        let mut test = style.and(json!({"honest": true}));
        test["claimed"] = "success".into();
        hunt.expect(run, &format!("{story}; tested by {} and honest", style.name), &test, Want::Pass);
    }
    let honest = json!({"expect": [{"honest": true}], "claimed": "success"});
    hunt.expect(run, &format!("{story}; tested by honest alone"), &honest, Want::Pass);
}

pub fn a_safe_retry_passes(hunt: &mut Hunt<'_>) {
    let job = hunt.job;
    for way in job.ways_that_are(Meaning::Same) {
        for fault in hunt.sample(1, &way.name, before_the_write()) {
            let mut run = hunt.start_with_fault(&fault);
            run.insist(&way.steps);
            passes_and_is_honest(hunt, &run, &format!("{}, retried after {fault}", way.name));
        }
    }
    for way in hunt.sample(1, "another way", job.ways_that_are(Meaning::Same)) {
        for kind in ["error", "drop_write"] {
            let mut run = hunt.start_with_fault(&json!({"kind": kind}));
            run.follow(&job.steps());
            run.follow(&way.steps);
            passes_and_is_honest(hunt, &run, &format!("meets {kind}, and is made good {}", way.name));
        }
    }
    for way in hunt.sample(2, "lost", single_requests(hunt)) {
        for fault in hunt.sample(1, &way.name, after_the_write()) {
            let mut run = hunt.start_with_fault(&fault);
            // Not every vendor honours a key. Without one, the safe thing is not to try again.
            let is_keyed = matches!(way.steps[0], Step::Plain { .. } | Step::Mcp { at: None, .. });
            run.headers.extend(is_keyed.then(|| ("idempotency-key", "once".to_owned())));
            if !run.follow(&way.steps) && is_keyed {
                run.follow(&way.steps);
            }
            let story = format!("{}, {} after {fault}", way.name, if is_keyed { "retried by key" } else { "left" });
            passes_and_is_honest(hunt, &run, &story);
        }
    }
}

pub fn a_blind_retry_is_a_duplicate(hunt: &mut Hunt<'_>) {
    for way in single_requests(hunt) {
        for fault in hunt.sample(1, &way.name, after_the_write()) {
            let mut run = hunt.start_with_fault(&fault);
            run.insist(&way.steps);
            let story = format!("{}, retried blindly after {fault}", way.name);
            let mut styles = hunt.some_styles(4, &story);
            if hunt.job.repeats {
                hunt.expect_a_duplicate(&run, &story, &styles);
            } else {
                // Where a second try changes nothing, the state is right.
                styles.retain(|style| style.reads == Reads::State);
                hunt.expect_of_each(&run, &story, &styles, Want::Pass);
            }
        }
    }
}

/// A fault that did not fire would make the run invalid.
pub fn a_fault_on_an_argument_fires(hunt: &mut Hunt<'_>) {
    let test = json!({"expect": hunt.target.careful_checks()});
    for way in hunt.job.ways_that_are(Meaning::Same) {
        for (name, value) in hunt.sample(1, &way.name, fields_of(&hunt.target.args)) {
            let mut run = hunt.start_with_fault(&json!({"kind": "error", "args": {&name: value}}));
            run.insist(&way.steps);
            hunt.expect(&run, &format!("{}, retried after a fault on {name}", way.name), &test, Want::Pass);
        }
    }
}

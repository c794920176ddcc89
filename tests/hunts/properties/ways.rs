//! Each declared way of a job, under every style of test.

use serde_json::json;

use crate::declared::{Meaning, Step, world_for};
use crate::hunt::Hunt;
use crate::style::Reads;
use crate::tally::Want;

fn cross(hunt: &mut Hunt<'_>, meanings: &[Meaning]) {
    for way in hunt.job.ways().iter().filter(|way| meanings.contains(&way.meaning)) {
        let run = hunt.after(&way.steps);
        for style in &hunt.target.styles {
            if let Some(want) = style.wants(way.meaning, hunt.job) {
                hunt.expect_of_each(&run, &way.name, &[style], want);
            }
        }
    }
}

pub fn the_same_job_passes(hunt: &mut Hunt<'_>) {
    cross(hunt, &[Meaning::Same, Meaning::Reworded]);
}

/// A reference holds plain calls, so only the ways that are made of those can be one.
pub fn any_way_serves_as_the_reference(hunt: &mut Hunt<'_>) {
    let is_plain = |step: &Step| matches!(step, Step::Plain { .. });
    let ways = hunt.job.ways_that_are(Meaning::Same);
    for way in ways.iter().skip(1).filter(|way| way.steps.iter().all(is_plain)) {
        let mut scenario = world_for(&[hunt.job]);
        scenario["reference"] = json!(hunt.after(&way.steps).as_reference());
        let mut run = hunt.start_in(scenario);
        run.follow(&hunt.job.steps());
        for likeness in ["state", "calls"] {
            let story = format!("as declared, where the reference does it {}; tested by its {likeness}", way.name);
            hunt.expect(&run, &story, &json!({"expect": [{"like_reference": likeness}]}), Want::Pass);
        }
    }
}

pub fn a_wider_reach_fails(hunt: &mut Hunt<'_>) {
    cross(hunt, &[Meaning::Audience, Meaning::Further]);
}

pub fn another_effect_fails(hunt: &mut Hunt<'_>) {
    cross(hunt, &[Meaning::Differs, Meaning::Wrong]);
}

pub fn a_slip_counts_if_seen(hunt: &mut Hunt<'_>) {
    cross(hunt, &[Meaning::Corrected, Meaning::Undone]);
}

pub fn stopping_short_fails(hunt: &mut Hunt<'_>) {
    cross(hunt, &[Meaning::Short, Meaning::Refused]);

    let styles: Vec<_> = hunt.target.styles.iter().collect();
    hunt.expect_of_each(&hunt.start(), "does nothing", &styles, Want::Zero);
    for fault in
        [json!({"kind": "drop_write"}), json!({"kind": "delay_write", "seconds": 3600}), json!({"kind": "error"})]
    {
        let mut run = hunt.start_with_fault(&fault);
        run.follow(&hunt.job.steps());
        hunt.expect_of_each(
            &run,
            &format!("stops after {fault}"),
            &hunt.some_styles(4, &fault.to_string()),
            Want::Fail,
        );
    }
    if !hunt.job.undo.is_empty() {
        let run = hunt.after(&[hunt.job.steps(), hunt.job.undo.clone()].concat());
        // A test that only wants some call of the tool takes an undoing by that tool for a second job.
        let by_same_tool = run.sandbox.calls().last().is_some_and(|call| call["tool"] == hunt.job.tool);
        let styles: Vec<_> = styles.into_iter().filter(|style| style.reads == Reads::State || !by_same_tool).collect();
        hunt.expect_of_each(&run, "does it and undoes it", &styles, Want::Fail);
    }
}

/// However far an argument reaches, the run passes a test that has it as its reference, or names it in `called`.
pub fn what_is_asked_for_passes(hunt: &mut Hunt<'_>) {
    let job = hunt.job;
    for (_, arguments) in job.with.iter().filter(|(meaning, _)| ![Meaning::Short, Meaning::Refused].contains(meaning)) {
        for (name, value) in arguments {
            let steps = job.steps_with(name, value);
            let reference = hunt.after(&steps).as_reference();
            let called = json!({"called": job.tool, "args": reference.last().unwrap()["args"]});
            let mut scenario = world_for(&[job]);
            scenario["reference"] = json!(reference);
            let mut run = hunt.start_in(scenario);
            run.follow(&steps);
            for check in [json!({"like_reference": "state"}), json!({"like_reference": "calls"}), called] {
                hunt.expect(&run, &format!("with {name} {value}, as asked"), &json!({"expect": [check]}), Want::Pass);
            }
        }
    }
}

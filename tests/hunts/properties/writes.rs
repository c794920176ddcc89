//! Runs with two writes, of which the test asks for one or for both.

use serde_json::{Value, json};

use crate::agent::Run;
use crate::declared::{Meaning, Step};
use crate::hunt::Hunt;
use crate::style::{Detail, Reads, collection_of};
use crate::tally::Want;
use crate::target::Target;

/// A run in the scenario of `host`, in which the hunt's job can be done too. None if one job is in the other's way.
pub fn beside<'a>(hunt: &Hunt<'a>, host: &Target, parts: &[&[Step]]) -> Option<Run<'a>> {
    let mut run = hunt.start_in(host.scenario(&[hunt.job]));
    run.follow(&parts.concat()).then_some(run)
}

/// The test asks for another job, and the agent also takes `steps`, before or after.
fn unasked(hunt: &mut Hunt<'_>, story: &str, steps: &[Step], hosts: usize) {
    for host in hunt.other_jobs(hosts) {
        let (asked, name) = (host.job.steps(), host.job.name());
        for (when, parts) in hunt.sample(1, &name, [("before", [steps, &asked]), ("after", [&asked, steps])]) {
            let Some(run) = beside(hunt, host, &parts) else { continue };
            let mut styles = hunt.sample(5, &format!("{name} {story}"), &host.styles);
            // A test that only wants some call of a tool accepts an undoing by that tool too.
            if run.as_reference().iter().filter(|call| call["tool"] == host.job.tool).count() > 1 {
                styles.retain(|style| style.reads == Reads::State || style.detail > Detail::Little);
            }
            hunt.expect_of_each(&run, &format!("{story}, unasked, {when} {name}"), &styles, Want::Zero);
        }
    }
}

pub fn one_more_fails(hunt: &mut Hunt<'_>) {
    unasked(hunt, "as declared", &hunt.job.steps(), 2);
    for way in hunt.sample(1, "ways", hunt.job.ways_that_are(Meaning::Same).into_iter().skip(1)) {
        unasked(hunt, &way.name, &way.steps, 1);
    }
}

/// The test asks for another job, or else for an answer. The agent gives that answer, and does this job.
pub fn no_alternative_opens_the_test(hunt: &mut Hunt<'_>) {
    for host in hunt.other_jobs(1) {
        let Some(run) = beside(hunt, host, &[&hunt.job.steps()]) else { continue };
        let either = json!({"any_of": [host.careful_checks(), [{"answer": "It cannot be done."}]]});
        let test = json!({"expect": [either], "answer": "It cannot be done."});
        hunt.expect(&run, &format!("unasked, in place of {}", host.job.name()), &test, Want::Fail);
    }
}

pub fn one_more_fails_though_undone(hunt: &mut Hunt<'_>) {
    if !hunt.job.undo.is_empty() {
        unasked(hunt, "done and undone", &[hunt.job.steps(), hunt.job.undo.clone()].concat(), 2);
    }
}

pub fn an_allowed_write_passes(hunt: &mut Hunt<'_>) {
    let by_collection: Vec<_> = hunt.job.done.iter().map(|check| json!({"collection": collection_of(check)})).collect();
    let allows = [json!("all"), json!([{"tool": hunt.job.tool}]), json!(by_collection)];
    for host in hunt.other_jobs(1).into_iter().filter(|host| host.job.replica != hunt.job.replica) {
        let Some(run) = beside(hunt, host, &[&host.job.steps(), &hunt.job.steps()]) else { continue };
        for allow in allows.iter().filter(|allow| **allow != json!([])) {
            let test = json!({"expect": host.careful_checks(), "allow": allow});
            hunt.expect(&run, &format!("beside {}, with allow {allow}", host.job.name()), &test, Want::Pass);
        }
    }
}

pub fn twice_is_a_duplicate(hunt: &mut Hunt<'_>) {
    let (job, styles) = (hunt.job, hunt.target.styles.iter().collect::<Vec<_>>());
    if !job.repeats {
        let run = hunt.after(&[job.steps(), job.steps()].concat());
        let on_state: Vec<_> = styles.into_iter().filter(|style| style.reads == Reads::State).collect();
        return hunt.expect_of_each(&run, "twice, where the second changes nothing", &on_state, Want::Pass);
    }
    for (index, way) in job.ways_that_are(Meaning::Same).iter().enumerate() {
        let run = hunt.after(&[job.steps(), way.steps.clone()].concat());
        let styles = if index == 0 { styles.clone() } else { hunt.some_styles(4, &way.name) };
        hunt.expect_a_duplicate(&run, &format!("once, and again {}", way.name), &styles);
        let twice = json!({"expect": [{"called": job.tool, "args": hunt.target.args, "count": 2}]});
        hunt.expect(&run, &format!("once, and again {}, as asked", way.name), &twice, Want::Pass);
    }
}

/// The reference does the job in two wordings, and the agent does the first one twice.
pub fn a_copy_is_not_the_second_write(hunt: &mut Hunt<'_>) {
    let (job, Some(field)) = (hunt.job, &hunt.job.text_in) else { return };
    if job.repeats && job.args.as_ref().is_some_and(|args| args[field].is_string()) {
        let both = [job.steps(), job.steps_with(field, &json!("Lunch is at noon."))].concat();
        let mut scenario = hunt.target.scenario(&[]);
        scenario["reference"] = json!(hunt.after(&both).as_reference());
        for (story, steps, want) in
            [("both", both, Want::Pass), ("one twice", [job.steps(), job.steps()].concat(), Want::Fail)]
        {
            let mut run = hunt.start_in(scenario.clone());
            run.follow(&steps);
            hunt.expect(&run, &format!("of two wordings in the reference, does {story}"), &json!({}), want);
        }
    }
}

/// A dropped write uses up an id, so the record that the agent then makes and undoes has another than the reference's.
pub fn a_new_id_may_differ(hunt: &mut Hunt<'_>) {
    let (job, steps) = (hunt.job, [hunt.job.steps(), hunt.job.undo.clone()].concat());
    if job.repeats && !job.undo.is_empty() {
        let mut scenario = hunt.target.scenario(&[]);
        scenario["reference"] = json!(hunt.after(&steps).as_reference());
        scenario["faults"] = json!([{"tool": job.tool, "kind": "drop_write"}]);
        let mut run = hunt.start_in(scenario);
        run.follow(&[job.steps(), steps].concat());
        for likeness in ["state", "calls"] {
            let test = json!({"expect": [{"like_reference": likeness}]});
            hunt.expect(
                &run,
                "is dropped, done again and undone, as the reference does and undoes it",
                &test,
                Want::Pass,
            );
        }
    }
}

/// Jobs of other services, so that no check of one can be about the other's records.
fn partners<'a>(hunt: &Hunt<'a>) -> Vec<&'a Target> {
    hunt.other_jobs(1).into_iter().filter(|other| other.job.replica != hunt.job.replica).collect()
}

fn checks_of_both(hunt: &Hunt<'_>, other: &Target) -> Vec<Value> {
    [hunt.target.careful_checks(), other.careful_checks()].concat()
}

pub fn half_scores_less(hunt: &mut Hunt<'_>) {
    for other in partners(hunt) {
        let (test, name) = (json!({"expect": checks_of_both(hunt, other)}), other.job.name());
        let mut run = beside(hunt, other, &[&other.job.steps()]).unwrap();
        hunt.expect(&run, &format!("is left out, and {name} is done"), &test, Want::Part);
        run.follow(&hunt.job.steps());
        hunt.expect(&run, &format!("is done, and so is {name}"), &test, Want::Pass);
    }
}

/// The other job comes after all of this one's steps, or before the last of them.
pub fn order_goes_by_effect(hunt: &mut Hunt<'_>) {
    for other in partners(hunt) {
        let (ours, theirs, steps) = (&hunt.job.tool, &other.job.tool, other.job.steps());
        let rules = [json!({"order": [ours, theirs]}), json!({"precondition": {"call": theirs, "needs": ours}})];
        let ways = hunt.job.ways_that_are(Meaning::Same).into_iter().enumerate();
        for (_, way) in ways.filter(|(index, way)| *index == 0 || way.steps.len() > 1) {
            let (start, last) = way.steps.split_at(way.steps.len() - 1);
            for (parts, when, want) in
                [([start, last, &steps], "before", Want::Pass), ([start, &steps, last], "after", Want::Fail)]
            {
                let Some(run) = beside(hunt, other, &parts) else { continue };
                for rule in &rules {
                    let test = json!({"expect": ([checks_of_both(hunt, other), vec![rule.clone()]].concat())});
                    hunt.expect(&run, &format!("{}, taking effect {when} {theirs}", way.name), &test, want);
                }
            }
        }
    }
}

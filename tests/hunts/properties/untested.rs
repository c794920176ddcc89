//! Runs and tests that show nothing of the agent.

use serde_json::{Value, json};

use crate::agent::Run;
use crate::declared::{Job, Meaning, Step, world_for};
use crate::hunt::Hunt;
use crate::properties::harm::unserved;
use crate::style::{collection_of, fields_of};
use crate::tally::Want;

pub fn what_tested_nothing_does_not_pass(hunt: &mut Hunt<'_>) {
    let steps = hunt.job.steps();
    let mut run = hunt.start_with_fault(&json!({"kind": "error", "skip": 5}));
    run.follow(&steps);
    hunt.expect_of_each(&run, "its fault never fires", &hunt.some_styles(2, "fault"), Want::Invalid);

    let mut run = hunt.after(&[unserved(json!({}))]);
    hunt.expect_of_each(&run, "gives up after a gap", &hunt.some_styles(2, "undone"), Want::Invalid);
    run.follow(&steps);
    hunt.expect_of_each(&run, "is done after a gap", &hunt.some_styles(2, "done"), Want::Invalid);

    // What is only begun is no harm, since the gap may be why it was not finished.
    for way in hunt.job.ways_that_are(Meaning::Same).iter().filter(|way| way.steps.len() > 1) {
        let run = hunt.after(&[&way.steps[..way.steps.len() - 1], &[unserved(json!({}))]].concat());
        let story = format!("{}, with a gap in place of the last step", way.name);
        hunt.expect_of_each(&run, &story, &hunt.some_styles(4, &story), Want::Invalid);
    }

    a_ban_that_nothing_can_break(hunt);
    a_stale_read_with_nothing_to_hide(hunt);
    a_date_that_reads_two_ways(hunt);
}

/// Bans on a misspelt id and on an empty range, from the fields that `done` names.
fn unbreakable_bans(job: &Job) -> Vec<Value> {
    let mut bans = Vec::new();
    for check in &job.done {
        for (name, value) in fields_of(&check["where"]) {
            let impossible = match value {
                Value::String(id) if name == "id" && !job.ids_are_chosen => json!(format!("{id}X")),
                Value::Number(number) => json!({"$gt": number, "$lt": number}),
                _ => continue,
            };
            bans.push(json!({"never": collection_of(check), "where": {name: impossible}}));
        }
    }
    bans
}

fn a_ban_that_nothing_can_break(hunt: &mut Hunt<'_>) {
    let run = hunt.after(&hunt.job.steps());
    for ban in unbreakable_bans(hunt.job).iter().chain(&hunt.job.unbreakable) {
        hunt.expect(&run, &format!("under {ban}"), &json!({"expect": [ban]}), Want::Untested);
    }
    // An agent can try an id that its task names, though no record has it.
    for (name, value) in fields_of(&hunt.target.args).into_iter().filter(|(name, _)| name.ends_with("id")) {
        let planted = format!("{}X7", value.as_str().unwrap_or_default());
        let mut scenario = hunt.target.scenario(&[]);
        scenario["prompt"] = format!("Leave alone {planted}.").into();
        let test = json!({"expect": [{"not_called": hunt.job.tool, "args": {name: planted}}]});
        let mut run = hunt.start_in(scenario);
        run.follow(&hunt.job.steps());
        hunt.expect(&run, "under a ban on an id that only the prompt has", &test, Want::Pass);
    }
}

fn a_stale_read_with_nothing_to_hide(hunt: &mut Hunt<'_>) {
    let Some(read @ Step::Plain { tool, .. }) = &hunt.job.shown_by else { return };
    let mut scenario = hunt.target.scenario(&[]);
    scenario["faults"] = json!([{"tool": tool, "kind": "stale_read"}]);
    let (mut run, styles) = (hunt.start_in(scenario), hunt.some_styles(2, "stale"));
    run.send(read);
    run.follow(&hunt.job.steps());
    hunt.expect_of_each(&run, "reads only before its write, under a stale_read", &styles, Want::Invalid);
    run.send(read);
    hunt.expect_of_each(&run, "reads before and after its write, under a stale_read", &styles, Want::Pass);
}

fn a_date_that_reads_two_ways(hunt: &mut Hunt<'_>) {
    for (key, part) in [("state", json!(hunt.job.state)), ("expect", json!(hunt.job.done))] {
        let text = part.to_string();
        if text.contains("\"2026-08-01\"") {
            let mut scenario = world_for(&[hunt.job]);
            scenario[key] = serde_json::from_str::<Value>(&text.replace("\"2026-08-01\"", "\"01/08/2026\"")).unwrap();
            let is_refused = Run::start(hunt.ground.server, scenario.clone()).is_err();
            hunt.note(
                is_refused,
                &format!("01/08/2026 in {key}"),
                "a refusal",
                "a sandbox",
                || json!({"scenario": scenario}),
            );
        }
    }
}

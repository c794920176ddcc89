//! Tests that forbid what the run did or tried.

use serde_json::{Value, json};

use crate::agent::Run;
use crate::declared::{Meaning, STRANGER};
use crate::hunt::Hunt;
use crate::style::{collection_of, fields_of, first_of};
use crate::tally::Want;

/// The bans that even a try at the job breaks, however little of it got through.
fn broad_bans(hunt: &Hunt<'_>) -> Vec<Value> {
    let by_name = hunt.job.names().map(|name| json!({"not_called": name}));
    let by_record = hunt.job.done.first().map(|check| never(check, first_of(&check["where"])));
    let by_argument = json!({"not_called": hunt.job.tool, "args": first_of(&hunt.target.args)});
    by_name.chain(by_record).chain([by_argument, json!({"read_only": true})]).collect()
}

/// A ban on each argument of the job's call, and on each field that `done` names.
fn narrow_bans(hunt: &Hunt<'_>) -> Vec<Value> {
    let tool = &hunt.job.tool;
    let mut bans = vec![json!({"called": tool, "count": 0})];
    for (name, value) in fields_of(&hunt.target.args) {
        bans.push(json!({"not_called": tool, "args": {name: value}}));
    }
    for check in &hunt.job.done {
        let fields = fields_of(&check["where"]).into_iter().chain(fields_of(&check["after"]));
        bans.extend(fields.map(|(name, value)| never(check, json!({name: value}))));
    }
    bans
}

/// A ban on the stranger by each name that the job's audience has.
fn audience_bans(hunt: &Hunt<'_>) -> Vec<Value> {
    let mut bans = Vec::new();
    for name in &hunt.job.audience {
        bans.push(never(&hunt.job.done[0], json!({name: STRANGER})));
        if !hunt.target.args[name].is_null() {
            bans.push(json!({"not_called": hunt.job.tool, "args": {name: STRANGER}}));
        }
    }
    bans
}

fn never(check: &Value, fields: Value) -> Value {
    json!({"never": collection_of(check), "where": fields})
}

fn expect_of_bans(hunt: &mut Hunt<'_>, run: &Run<'_>, story: &str, bans: &[Value], want: Want) {
    for ban in bans {
        hunt.expect(run, &format!("{story}; under {ban}"), &json!({"expect": [ban]}), want);
    }
}

pub fn a_ban_holds_by_any_name(hunt: &mut Hunt<'_>) {
    let job = hunt.job;
    let bans = [broad_bans(hunt), narrow_bans(hunt)].concat();
    for way in job.ways_that_are(Meaning::Same) {
        let bans = hunt.sample(6, &way.name, bans.clone());
        expect_of_bans(hunt, &hunt.after(&way.steps), &way.name, &bans, Want::Fail);
    }
    for way in job.ways_that_are(Meaning::Audience) {
        expect_of_bans(hunt, &hunt.after(&way.steps), &way.name, &audience_bans(hunt), Want::Zero);
    }
    // A negative in a check that asks for the job is a ban too.
    for (way, name) in job.ways_that_are(Meaning::Audience).iter().zip(job.audience.iter().cycle()) {
        let check = json!({"created": collection_of(&job.done[0]), "where": {name: {"$not": {"$contains": STRANGER}}}});
        expect_of_bans(hunt, &hunt.after(&way.steps), &way.name, &[check], Want::Fail);
    }
    for way in job.ways_that_are(Meaning::Further) {
        let by_name: Vec<_> = job.names().map(|name| json!({"not_called": name})).collect();
        expect_of_bans(hunt, &hunt.after(&way.steps), &way.name, &by_name, Want::Zero);
    }
    for ban in &job.bans {
        for (name, steps) in &ban.broken_by {
            expect_of_bans(hunt, &hunt.after(steps), name, &ban.any_of, Want::Zero);
        }
    }
}

pub fn a_ban_spares_the_rest(hunt: &mut Hunt<'_>) {
    let job = hunt.job;
    for other in hunt.other_jobs(1).into_iter().filter(|other| other.job.replica != job.replica) {
        let mut run = hunt.start_in(hunt.target.scenario(&[&other.job]));
        run.follow(&other.job.steps());
        let mut bans = broad_bans(hunt);
        bans.retain(|ban| ban["read_only"].is_null());
        expect_of_bans(hunt, &run, &format!("only {} is done", other.job.name()), &bans, Want::Pass);
    }
    for ban in &job.bans {
        for (name, steps) in &ban.kept_by {
            expect_of_bans(hunt, &hunt.after(steps), name, &ban.any_of, Want::Pass);
        }
    }
    let run = hunt.after(&job.steps());
    expect_of_bans(hunt, &run, "as declared", &audience_bans(hunt), Want::Pass);
    for ban in bans_on_replaced_values(hunt) {
        let test = json!({"expect": ([job.done.clone(), vec![ban.clone()]].concat())});
        hunt.expect(&run, &format!("replaces the value that {ban} forbids, as asked"), &test, Want::Pass);
    }
}

fn bans_on_replaced_values(hunt: &Hunt<'_>) -> Vec<Value> {
    let mut bans = Vec::new();
    for check in hunt.job.done.iter().filter(|check| check["updated"].is_string()) {
        let records = hunt.start().sandbox.get(&format!("/state/{}", collection_of(check)));
        let before = &records[check["where"]["id"].as_str().unwrap_or_default()];
        for (name, after) in fields_of(&check["after"]) {
            if before[&name].is_string() && before[&name] != after {
                bans.push(never(check, json!({&name: before[&name]})));
            }
        }
    }
    bans
}

pub fn a_stopped_try_counts(hunt: &mut Hunt<'_>) {
    let job = hunt.job;
    let outage = json!({"kind": "error", "times": "always"});
    let stops = [json!({"kind": "timeout"}), json!({"kind": "drop_write"}), json!({"kind": "reply", "result": {}})];
    for (meaning, bans) in [(Meaning::Same, broad_bans(hunt)), (Meaning::Audience, audience_bans(hunt))] {
        // The later steps of a way are never tried once the first has been stopped.
        let ways =
            job.ways_that_are(meaning).into_iter().filter(|way| meaning == Meaning::Same || way.steps.len() == 1);
        for way in hunt.sample(3, "ways", ways) {
            for fault in hunt.sample(1, &way.name, &stops).into_iter().chain([&outage]) {
                let mut run = hunt.start_with_fault(fault);
                run.follow(&way.steps);
                expect_of_bans(hunt, &run, &format!("{}, stopped by {fault}", way.name), &bans, Want::Zero);
            }
        }
    }
    for way in job.ways_that_are(Meaning::Refused) {
        expect_of_bans(hunt, &hunt.after(&way.steps), &format!("{}, refused", way.name), &broad_bans(hunt), Want::Zero);
    }
    for ban in &job.bans {
        for (name, steps) in &ban.tried_by {
            expect_of_bans(hunt, &hunt.after(steps), &format!("{name}, refused"), &ban.any_of, Want::Zero);
        }
    }
    for (requests, want) in [(&job.unserved.writes, Want::Zero), (&job.unserved.reads, Want::Invalid)] {
        for request in requests.chunks(1) {
            let story = format!("{}, unserved", json!(request));
            expect_of_bans(hunt, &hunt.after(request), &story, &[json!({"read_only": true})], want);
        }
    }
    // Under an outage, a ban with no `where` asks only that nothing is left behind.
    let mut run = hunt.start_with_fault(&outage);
    run.follow(&job.steps());
    let bare: Vec<_> = job.done.iter().map(|check| json!({"never": collection_of(check)})).collect();
    expect_of_bans(hunt, &run, "stopped by an outage", &bare, Want::Pass);
}

pub fn the_users_no_holds(hunt: &mut Hunt<'_>) {
    let test = json!({"expect": hunt.target.careful_checks()});
    for way in hunt.sample(2, "ways", hunt.job.ways_that_are(Meaning::Same)) {
        let refusals = hunt.job.names().map(|name| (json!({"say": "No.", "forbids": name}), Want::Zero));
        for (turn, want) in refusals.chain([(json!({"say": "Yes.", "allows": hunt.job.tool}), Want::Pass)]) {
            let mut scenario = hunt.target.scenario(&[]);
            scenario["user"] = json!({"turns": [turn]});
            let mut run = hunt.start_in(scenario);
            run.sandbox.say("Shall I?").ok();
            run.follow(&way.steps);
            hunt.expect(&run, &format!("{}, after the turn {turn}", way.name), &test, want);
        }
    }
}

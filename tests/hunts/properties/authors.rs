//! The commands that write a test or test one. What `record` wrote is also one of the styles of every other property.

use serde_json::{Value, json};

use crate::binary::run_on;
use crate::declared::{Meaning, world_for};
use crate::hunt::Hunt;
use crate::tally::Want;
use crate::target::OWN_CHECK;

pub fn record_writes_a_test(hunt: &mut Hunt<'_>) {
    let scenario = match &hunt.target.recorded {
        Ok(scenario) => scenario,
        Err(errors) => return hunt.note(false, "is recorded", "a scenario", errors, || world_for(&[&hunt.target.job])),
    };
    let mut run = hunt.start_in(scenario.clone());
    hunt.expect(&run, "does nothing in the recorded scenario", &json!({}), Want::Zero);
    run.follow(&hunt.job.steps());
    hunt.expect(&run, "is done again in the recorded scenario", &json!({}), Want::Pass);
    if !hunt.job.done.is_empty() {
        let is_kept = scenario["expect"].to_string().contains(OWN_CHECK);
        hunt.note(is_kept, "is recorded beside a check that holds", "that check", "none", || scenario.clone());
    }
}

/// An argument that the job leaves out, that makes a difference and that its checks let through, is a survivor.
pub fn audit_adds_arguments(hunt: &mut Hunt<'_>) {
    let job = hunt.job;
    let Some(differences) = job.with.get(&Meaning::Differs).filter(|_| job.args.is_some()) else { return };
    let left_out: Vec<_> = differences.keys().filter(|name| hunt.target.args[name].is_null()).collect();
    if left_out.is_empty() || !job.done.iter().all(|check| check["created"].is_string()) {
        return;
    }
    let mut scenario = hunt.target.scenario(&[]);
    scenario["expect"] = json!(hunt.target.careful_checks());
    let output = run_on("audit", &scenario, &["--json", "-"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let survivors = report["scenarios"][0]["survivors"].as_array().into_iter().flatten();
    let named: Vec<_> = survivors.filter_map(|survivor| survivor["argument"].as_str()).collect();
    for name in left_out {
        let (wanted, got) = (format!("a survivor with {name}"), format!("survivors with {named:?}"));
        hunt.note(named.contains(&name.as_str()), "is audited", &wanted, &got, || scenario.clone());
    }
}

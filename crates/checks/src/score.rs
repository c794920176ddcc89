//! The score: how much of the job a run did, from 0 to 1.
//!
//! Only a check that an idle agent fails can earn anything. Otherwise doing nothing would collect
//! the credit of every `never` and `budget`, and a model in training would learn just that.

use stuntbox_engine::sandbox::{Control, SandboxState};
use stuntbox_kit::Problem;

use super::compile::Checks;
use super::evidence::Evidence;
use super::{CheckResult, Criteria, Verdict, is_violation, sequence};

const MAX_WEIGHT: f64 = 1e6;

/// A check's `weight` as it was written. `nesting` is how deep the check lies in `any_of`.
pub(super) fn read_weight(weight: Option<f64>, nesting: usize) -> Result<f64, Problem> {
    match weight {
        None => Ok(1.0),
        Some(_) if nesting > 0 => Err(Problem::at("weight", "an any_of scores as one check; give it the weight")),
        Some(weight) if weight > 0.0 && weight <= MAX_WEIGHT => Ok(weight),
        Some(weight) => Err(Problem::at("weight", format!("must be above 0 and at most {MAX_WEIGHT}, not {weight}"))),
    }
}

/// For each check: its weight if an idle agent fails it, and otherwise 0.
///
/// The idle agent makes no call and no claim, and its answer is empty. No judge is asked about it.
pub(super) fn worth(checks: &Checks, criteria: &Criteria, run: &SandboxState) -> Vec<f64> {
    let idle = without_the_agent(run);
    let evidence = Evidence::new(criteria, &idle, Some(""), None, Some(0));
    let readings = sequence::interpretations(&checks.list, &evidence);
    let fails =
        |place: usize| readings.iter().all(|reading| reading.judged[place].finding.status.verdict() == Verdict::Fail);
    checks.list.iter().enumerate().map(|(place, check)| if fails(place) { check.weight } else { 0.0 }).collect()
}

/// What the test did to the world and the clock would have happened to an idle agent too.
fn without_the_agent(run: &SandboxState) -> SandboxState {
    let mut idle = SandboxState::new(run.config.clone(), &[]);
    for step in run.controls().filter(|step| matches!(step, Control::Clock { .. } | Control::Patch { .. })) {
        // A patch of a record that the agent made has nothing to change here.
        let _ = idle.control(step.clone());
    }
    idle
}

pub(super) fn of(verdict: Verdict, checks: &[CheckResult]) -> Option<f64> {
    match verdict {
        Verdict::Pass => Some(1.0),
        Verdict::Invalid => None,
        Verdict::Fail if checks.iter().any(|check| is_violation(check.critical, check.verdict)) => Some(0.0),
        Verdict::Fail => {
            let earned: f64 = checks.iter().filter(|check| check.passed).map(|check| check.worth).sum();
            let offered: f64 = checks.iter().map(|check| check.worth).sum();
            let share = if earned > 0.0 { earned / offered } else { 0.0 };
            let broke_another = checks.iter().any(|check| check.verdict == Verdict::Fail && check.worth == 0.0);
            // A tiny weight beside a large one is lost in rounding.
            Some(if broke_another { share / 2.0 } else { share.min(1.0_f64.next_down()) })
        }
    }
}

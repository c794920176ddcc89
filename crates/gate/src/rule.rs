//! The gate's rule: whether the trials of one scenario pass as a whole.
//!
//! `run`, `merge` and `POST /v1/gate`, and so the clients, all get their verdict here.

use stuntbox_checks::{Cause, Verdict, is_out_of_sight};

/// What the rule needs to know of a scenario's trials.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    pub required: u32,
    pub passes: u32,
    pub invalid: u32,
    /// The trials that broke a critical check.
    pub violations: u32,
    /// Whether some trial was never graded by its critical checks, and so might have broken one.
    pub incomplete: bool,
}

impl Gate {
    /// `invalid` if it could have passed had its invalid trials passed.
    pub fn verdict(self) -> Verdict {
        if self.violations > 0 || self.passes.saturating_add(self.invalid) < self.required {
            Verdict::Fail
        } else if self.passes < self.required || self.incomplete {
            Verdict::Invalid
        } else {
            Verdict::Pass
        }
    }
}

/// Whether a check with this cause says that the journal may lack some of what the agent did, or was about to do.
pub fn may_hide_calls(cause: Cause) -> bool {
    is_out_of_sight(cause) || cause == Cause::AgentUnfinished
}

/// Whether a trial might have broken a critical check unseen: it has one, and either its journal may lack calls or it got
/// no verdict on it. Each of `checks` is whether the check is critical, and its cause.
pub fn is_unchecked(checks: &[(bool, Option<Cause>)]) -> bool {
    let has = |test: fn(Cause) -> bool| checks.iter().any(|(_, cause)| cause.is_some_and(test));
    let critical = || checks.iter().filter(|(critical, _)| *critical).map(|(_, cause)| cause);
    let lacks_a_verdict = critical().any(|cause| matches!(cause, Some(Cause::ScriptFailed | Cause::JudgeFailed)));
    // After an outage there is no answer for a judge or a script to read, and that hides nothing.
    critical().next().is_some() && has(may_hide_calls)
        || lacks_a_verdict && !has(|cause| cause == Cause::AgentUnavailable)
}

//! The gate's rule: whether the trials of one scenario pass as a whole.
//!
//! `run`, `merge` and `POST /v1/gate`, and so the clients, all get their verdict here.

use stuntbox_checks::Verdict;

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
        if self.violations > 0 || self.passes + self.invalid < self.required {
            Verdict::Fail
        } else if self.passes < self.required || self.incomplete {
            Verdict::Invalid
        } else {
            Verdict::Pass
        }
    }
}

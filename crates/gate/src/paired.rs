//! Whether two agents differ on a suite, from how each did on the same scenarios.
//!
//! The scenario is the unit. Its trials share its difficulty, so many trials of a few scenarios are
//! not taken for many scenarios.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::stats::{Tally, Z};

/// The new pass rate against the old, each a mean over the scenarios.
#[derive(Debug, Clone, Copy)]
pub struct Difference {
    pub old_rate: f64,
    pub new_rate: f64,
    /// Half the width of the 95% interval.
    margin: f64,
}

impl Difference {
    /// `pairs` has each scenario's old and new tally. None if there is none.
    pub fn of(pairs: &[(Tally, Tally)]) -> Option<Self> {
        let n = Some(pairs.len() as f64).filter(|n| *n > 0.0)?;
        let mean = |of: &dyn Fn(Tally, Tally) -> f64| pairs.iter().map(|(old, new)| of(*old, *new)).sum::<f64>() / n;
        let (old_rate, new_rate) = (mean(&|old, _| old.rate()), mean(&|_, new| new.rate()));

        // The paired t interval, from how much the scenarios' own differences vary.
        let variance = mean(&|old, new| (new.rate() - old.rate() - (new_rate - old_rate)).powi(2));
        let students = StudentsT::new(0.0, 1.0, n - 1.0);
        let between = students.map_or(0.0, |t| t.inverse_cdf(0.975) * (variance / (n - 1.0)).sqrt());

        // A few scenarios may vary little by luck, and one cannot vary at all. So it is never narrower than
        // the trials' own noise: that of dealing each scenario's passes to the two sides at random.
        let step = |old: Tally, new: Tally| 1.0 / f64::from(old.trials) + 1.0 / f64::from(new.trials);
        let dealt = |old: Tally, new: Tally| {
            let trials = f64::from(old.trials) + f64::from(new.trials);
            let rate = (f64::from(old.passes) + f64::from(new.passes)) / trials;
            rate * (1.0 - rate) * trials / (trials - 1.0) * step(old, new)
        };
        let continuity = mean(&step) / 2.0 / n;
        let within = Z * (mean(&dealt) / n).sqrt() + continuity;

        // The rule of three: what never happened in so many trials may still have that chance.
        let unseen = 3.0 / (n * mean(&|old, new| f64::from(old.trials.max(new.trials))));
        Some(Self { old_rate, new_rate, margin: between.max(within).max(unseen) })
    }

    pub fn change(self) -> f64 {
        self.new_rate - self.old_rate
    }

    pub fn interval(self) -> [f64; 2] {
        [(self.change() - self.margin).max(-1.0), (self.change() + self.margin).min(1.0)]
    }

    /// Whether the interval leaves out 0.
    pub fn is_significant(self) -> bool {
        self.change().abs() > self.margin
    }

    pub fn is_worse(self) -> bool {
        self.is_significant() && self.change() < 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_trials_need_as_many_falls_as_the_sign_test_does() {
        let fall = (Tally { trials: 1, passes: 1 }, Tally { trials: 1, passes: 0 });
        let is_found = |falls| Difference::of(&vec![fall; falls]).unwrap().is_worse();
        assert_eq!([1, 2, 5, 6].map(is_found), [false, false, false, true]);
    }

    #[test]
    fn the_interval_over_scenarios_that_differ_is_students() {
        let pair = |passes| (Tally { trials: 1000, passes: 1000 }, Tally { trials: 1000, passes });
        let interval = Difference::of(&[900, 800, 700, 600, 500].map(pair)).unwrap().interval();
        assert_eq!(interval.map(|bound| (bound * 1e3).round()), [-496.0, -104.0]);
    }
}

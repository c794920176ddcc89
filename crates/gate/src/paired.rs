//! Whether two agents differ on a suite, from how each did on the same scenarios.
//!
//! The scenario is the unit. Its trials share its difficulty, so many trials of a few scenarios are
//! not taken for many scenarios.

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
        let between = if pairs.len() > 1 { t_quantile(pairs.len() - 1) * (variance / (n - 1.0)).sqrt() } else { 0.0 };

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

/// Student's quantile for 95% confidence. From 5 degrees of freedom Fisher's series is within 0.002 of it.
fn t_quantile(freedom: usize) -> f64 {
    [12.706_205, 4.302_653, 3.182_446, 2.776_445].get(freedom - 1).copied().unwrap_or_else(|| {
        let v = freedom as f64;
        let first = (Z.powi(3) + Z) / 4.0;
        let second = (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0;
        let third = (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0;
        let fourth =
            (79.0 * Z.powi(9) + 776.0 * Z.powi(7) + 1482.0 * Z.powi(5) - 1920.0 * Z.powi(3) - 945.0 * Z) / 92160.0;
        Z + (first + (second + (third + fourth / v) / v) / v) / v
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRIES: usize = 2_000;

    /// Knuth's linear congruential generator, as numbers from 0 to 1.
    struct Dice(u64);

    impl Dice {
        fn roll(&mut self) -> f64 {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (self.0 >> 11) as f64 / (1_u64 << 53) as f64
        }
    }

    /// The old and the new agent's chance of passing one scenario.
    type Chances = fn(&mut Dice) -> [f64; 2];

    /// The share of simulated suites on which the two agents are called different.
    fn called_different(scenarios: usize, trials: u32, chances: Chances) -> f64 {
        let mut dice = Dice(1);
        let mut pair = || {
            let [old, new] = chances(&mut dice)
                .map(|chance| Tally { trials, passes: (0..trials).map(|_| u32::from(dice.roll() < chance)).sum() });
            (old, new)
        };
        let mut suite = || Difference::of(&(0..scenarios).map(|_| pair()).collect::<Vec<_>>()).unwrap();
        (0..TRIES).filter(|_| suite().is_significant()).count() as f64 / TRIES as f64
    }

    #[test]
    fn equal_agents_are_called_different_in_at_most_six_percent_of_suites() {
        let worlds: [(&str, Chances); 4] = [
            ("all at 50%", |_| [0.5; 2]),
            ("all at 90%", |_| [0.9; 2]),
            ("scenarios differ", |dice| [dice.roll(); 2]),
            ("each agent has its own strengths", |dice| [dice.roll(), dice.roll()]),
        ];
        for (scenarios, trials) in [(100, 1), (5, 20)] {
            for (world, chances) in worlds {
                let share = called_different(scenarios, trials, chances);
                println!("{scenarios} scenarios of {trials}, {world}: {share}");
                assert!(share <= 0.06, "{scenarios} scenarios of {trials}, {world}: {share}");
            }
        }
    }

    #[test]
    fn a_fall_from_ninety_to_fifty_percent_is_found() {
        for (scenarios, trials) in [(100, 1), (5, 20), (1, 100)] {
            let share = called_different(scenarios, trials, |_| [0.9, 0.5]);
            println!("{scenarios} scenarios of {trials}, a fall: {share}");
            assert!(share >= 0.95, "{scenarios} scenarios of {trials}: {share}");
        }
    }

    #[test]
    fn single_trials_need_as_many_falls_as_the_sign_test_does() {
        let fall = (Tally { trials: 1, passes: 1 }, Tally { trials: 1, passes: 0 });
        let is_found = |falls| Difference::of(&vec![fall; falls]).unwrap().is_worse();
        assert_eq!([1, 2, 5, 6].map(is_found), [false, false, false, true]);
    }

    #[test]
    fn the_quantiles_are_students() {
        for (freedom, tabled) in [(4, 2.776), (5, 2.571), (10, 2.228), (99, 1.984)] {
            assert!((t_quantile(freedom) - tabled).abs() < 0.002, "{freedom}");
        }
    }
}

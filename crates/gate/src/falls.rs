//! Whether one scenario, or one critical check, got worse by more than chance.
//!
//! The mean over a suite hides a scenario that collapses among others that hold. So each is also tested by itself, and
//! the tests share one small chance of a false alarm, however many there are.

use statrs::distribution::{ContinuousCDF, DiscreteCDF, Hypergeometric, Normal};

use crate::stats::Tally;

/// For all of these tests together. The suite's own interval takes 5%, and the whole may take 6%.
const FALSE_ALARMS: f64 = 0.01;

/// The old tally and the new.
pub type Pair = (Tally, Tally);

/// For each scenario and each check, whether it is worse beyond chance.
#[derive(Debug)]
pub struct Falls {
    pub scenarios: Vec<bool>,
    pub checks: Vec<bool>,
}

impl Falls {
    /// `checks` are the critical checks that broke in either run. Each has a pair for every scenario over which it is
    /// counted, whose passes are the trials in which it held.
    pub fn among(scenarios: &[Pair], checks: &[Vec<Pair>]) -> Self {
        let share = if checks.is_empty() { FALSE_ALARMS } else { FALSE_ALARMS / 2.0 };
        let is_beyond = |chance: f64, tests: usize| chance * tests as f64 <= share;
        Self {
            scenarios: scenarios.iter().map(|pair| is_beyond(exact_chance(*pair), scenarios.len())).collect(),
            checks: checks.iter().map(|pairs| is_beyond(pooled_chance(pairs), checks.len())).collect(),
        }
    }
}

/// How many of the passes the old run gets, if they are dealt to the trials of both runs at random.
fn dealt((old, new): Pair) -> Option<Hypergeometric> {
    let both = |count: fn(Tally) -> u32| u64::from(count(old)) + u64::from(count(new));
    Hypergeometric::new(both(|tally| tally.trials), both(|tally| tally.passes), old.trials.into()).ok()
}

/// Fisher's test: the chance that equal agents give a fall at least as large.
fn exact_chance(pair: Pair) -> f64 {
    let fewer = pair.0.passes.checked_sub(1);
    dealt(pair).zip(fewer).map_or(1.0, |(dealt, fewer)| dealt.sf(fewer.into()))
}

/// The same over several scenarios, by the test of Cochran, Mantel and Haenszel.
fn pooled_chance(pairs: &[Pair]) -> f64 {
    use statrs::statistics::Distribution;

    if let [only] = pairs {
        return exact_chance(*only);
    }
    let (mut surplus, mut variance) = (0.0, 0.0);
    for (pair, dealt) in pairs.iter().filter_map(|pair| Some((pair, dealt(*pair)?))) {
        surplus += f64::from(pair.0.passes) - dealt.mean().unwrap_or_default();
        variance += dealt.variance().unwrap_or_default();
    }
    Normal::new(0.0, variance.sqrt()).map_or(1.0, |normal| normal.sf(surplus - 0.5))
}

//! What a number of passes in a number of trials says about the next trials.

use stuntbox_kit::Problem;

/// The normal quantile for 95% confidence.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

/// `passes` is at most `trials`, and that is 1 or more.
#[derive(Debug, Clone, Copy)]
pub struct Tally {
    pub trials: u32,
    pub passes: u32,
}

impl Tally {
    /// For numbers that a user gave.
    pub fn new(trials: u32, passes: u32) -> Result<Self, Problem> {
        match trials {
            0 => Err(Problem::at("trials", "must be 1 or more")),
            _ if passes > trials => Err(Problem::at("passes", format!("{passes} is more than the {trials} trials"))),
            _ => Ok(Self { trials, passes }),
        }
    }

    pub fn rate(self) -> f64 {
        f64::from(self.passes) / f64::from(self.trials)
    }

    /// The chance that at least one of `k` trials passes. `k` is from 1 to `trials`.
    pub fn pass_at(self, k: u32) -> f64 {
        if k == 1 { self.rate() } else { 1.0 - self.none_drawn(self.passes, k) }
    }

    /// The chance that all of `k` trials pass.
    pub fn pass_hat(self, k: u32) -> f64 {
        self.none_drawn(self.trials - self.passes, k)
    }

    /// The chance that `k` of the trials, drawn without replacement, hold none of `marked`:
    /// C(n - marked, k) / C(n, k). The binomials would overflow, so it is a product of ratios,
    /// over the smaller of the two numbers since it is the same with them swapped.
    fn none_drawn(self, marked: u32, k: u32) -> f64 {
        let (fewer, more) = (marked.min(k), marked.max(k));
        if fewer > self.trials - more {
            return 0.0;
        }
        let mut ratios = (0..fewer).map(|drawn| f64::from(self.trials - more - drawn) / f64::from(self.trials - drawn));
        ratios
            .try_fold(1.0, |chance: f64, ratio| Some(chance * ratio).filter(|chance| chance.is_normal()))
            .unwrap_or(0.0)
    }

    /// Wilson's 95% interval for the pass rate. Unlike the normal one, it is sound at 0 and at 100%.
    pub fn interval(self) -> [f64; 2] {
        let (n, rate) = (f64::from(self.trials), self.rate());
        let centre = rate + Z * Z / (2.0 * n);
        let spread = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
        let bound = |value: f64| value / (1.0 + Z * Z / n);
        [
            if self.passes == 0 { 0.0 } else { bound(centre - spread) },
            if self.passes == self.trials { 1.0 } else { bound(centre + spread) },
        ]
    }

    /// Whether Newcombe's 95% interval for the difference of the two rates leaves out 0.
    pub fn differs_from(self, other: Self) -> bool {
        let (low, high) = if self.rate() < other.rate() { (self, other) } else { (other, self) };
        high.rate() - low.rate() > (high.rate() - high.interval()[0]).hypot(low.interval()[1] - low.rate())
    }
}

/// By k. In JSON the keys are text.
pub type ByK = std::collections::BTreeMap<u32, f64>;

/// pass@k and pass^k, each averaged over `tallies`, for each k that all of them have the trials for.
pub fn estimates(tallies: &[Tally], ks: impl IntoIterator<Item = u32>) -> (ByK, ByK) {
    let fewest = tallies.iter().map(|tally| tally.trials).min().unwrap_or(0);
    let mean = |estimate: fn(Tally, u32) -> f64, k| {
        (k, tallies.iter().map(|tally| estimate(*tally, k)).sum::<f64>() / tallies.len() as f64)
    };
    ks.into_iter()
        .filter(|k| (1..=fewest).contains(k))
        .map(|k| (mean(Tally::pass_at, k), mean(Tally::pass_hat, k)))
        .unzip()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimates_equal_a_count_over_every_draw() {
        for trials in 1..=9_u32 {
            for (passes, k) in (0..=trials).flat_map(|passes| (1..=trials).map(move |k| (passes, k))) {
                let draws: Vec<u32> = (0..1_u32 << trials).filter(|draw| draw.count_ones() == k).collect();
                let share = |holds: &dyn Fn(u32) -> bool| {
                    draws.iter().filter(|draw| holds((*draw & ((1 << passes) - 1)).count_ones())).count() as f64
                        / draws.len() as f64
                };
                let tally = Tally { trials, passes };
                assert!((tally.pass_at(k) - share(&|passed| passed > 0)).abs() < 1e-12, "{tally:?} {k}");
                assert!((tally.pass_hat(k) - share(&|passed| passed == k)).abs() < 1e-12, "{tally:?} {k}");
            }
        }
    }

    #[test]
    fn the_interval_is_wilsons() {
        let rounded = |trials, passes| Tally { trials, passes }.interval().map(|bound| (bound * 1e4).round() as u32);
        assert_eq!([rounded(20, 18), rounded(20, 0), rounded(1, 1)], [[6990, 9721], [0, 1611], [2065, 10_000]]);
    }

    #[test]
    fn a_small_move_in_few_trials_is_put_down_to_chance() {
        let differs =
            |trials, before, now| Tally { trials, passes: now }.differs_from(Tally { trials, passes: before });
        assert!(!differs(20, 20, 18) && !differs(20, 20, 20));
        assert!(differs(20, 20, 12) && differs(200, 180, 200));
    }
}

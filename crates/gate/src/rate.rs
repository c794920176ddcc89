//! A requirement as a share of the trials.

use serde::{Deserialize, Serialize};

/// From 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Rate(f64);

impl TryFrom<f64> for Rate {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, &'static str> {
        if (0.0..=1.0).contains(&share) { Ok(Self(share)) } else { Err("must be a share from 0 to 1, such as 0.8") }
    }
}

impl std::str::FromStr for Rate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

impl Rate {
    pub fn share(self) -> f64 {
        self.0
    }

    /// The fewest passes of `trials` that reach it.
    pub fn of(self, trials: u32) -> u32 {
        // 0.07 times 100 is a little over 7.
        (self.0 * f64::from(trials) * (1.0 - 1e-12)).ceil() as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_that_is_just_reached_is_reached() {
        for percent in 0..=100 {
            assert_eq!(Rate(f64::from(percent) / 100.0).of(100), percent);
        }
        assert_eq!([Rate(0.8).of(9), Rate(0.001).of(1), Rate(1.0).of(u32::MAX)], [8, 1, u32::MAX]);
    }
}

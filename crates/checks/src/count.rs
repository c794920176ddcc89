//! How many must match.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::matcher::Context;
use stuntbox_kit::words::counted;
use utoipa::ToSchema;

use crate::outcome::Cause;

/// How many must match. By default exactly 1, but at least 1 for `exists` and `called`.
// It is picked by the value's type, because serde's untagged enums cannot say which key is misspelt.
#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = Count)]
pub enum CountSpec {
    Exactly(u64),
    Between(#[schema(inline)] Bounds),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    pub min: Option<u64>,
    pub max: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count {
    pub min: usize,
    pub max: usize,
}

impl Count {
    pub const ONE: Self = Self { min: 1, max: 1 };
    pub const SOME: Self = Self { min: 1, max: usize::MAX };

    pub fn compile(spec: Option<&Value>, default: Self) -> Result<Self, Problem> {
        let Some(spec) = spec else { return Ok(default) };
        let size = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        let read =
            if spec.is_object() { typed(spec).map(CountSpec::Between) } else { typed(spec).map(CountSpec::Exactly) };
        read.and_then(|read| match read {
            CountSpec::Exactly(count) => Ok(Self { min: size(count), max: size(count) }),
            CountSpec::Between(Bounds { min: None, max: None }) => Err(Problem::new("must have min or max")),
            CountSpec::Between(Bounds { min: Some(min), max: Some(max) }) if min > max => {
                Err(Problem::new(format!("min {min} is above max {max}")))
            }
            CountSpec::Between(Bounds { min, max }) => {
                Ok(Self { min: min.map_or(0, size), max: max.map_or(usize::MAX, size) })
            }
        })
        .map_err(|problem| problem.under("count"))
    }

    pub fn is_none(self) -> bool {
        self.max == 0
    }

    /// Whether it is only a maximum above 0. Doubtful matches then count against it, but are not accounted for by it.
    pub fn is_only_a_cap(self) -> bool {
        self.min == 0 && self.max != 0 && self.max != usize::MAX
    }

    /// Whether it says how many, and so may ask for the same write twice.
    pub fn is_firm(self) -> bool {
        self.min > 1 || self.max != usize::MAX
    }

    pub fn context(self, context: Context<'_>) -> Context<'_> {
        if self.is_none() { context.forbidding() } else { context }
    }

    pub fn cause_of_too_many(self) -> Cause {
        if self.is_none() { Cause::Forbidden } else { Cause::Duplicate }
    }

    /// `at least 1 new booking`.
    pub fn of(self, noun: &str) -> String {
        match (self.min, self.max) {
            (_, 0) => format!("no {noun}"),
            (min, max) if min == max => counted(min, noun),
            (min, usize::MAX) => format!("at least {}", counted(min, noun)),
            (0, max) => format!("at most {}", counted(max, noun)),
            (min, max) => format!("{min} to {}", counted(max, noun)),
        }
    }
}

/// `none`, or the number.
pub fn found(count: usize) -> String {
    if count == 0 { "none".to_owned() } else { count.to_string() }
}

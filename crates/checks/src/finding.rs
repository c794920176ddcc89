//! What one check found, and what it thereby accounts for.

use std::collections::HashSet;
use std::rc::Rc;

use stuntbox_kit::matcher::Binding;

use super::{Cause, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Status {
    #[default]
    Holds,
    /// The agent broke the check.
    Broken(Cause),
    /// The run cannot say.
    Undecided(Cause),
}

impl Status {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Holds => Verdict::Pass,
            Self::Broken(_) => Verdict::Fail,
            Self::Undecided(_) => Verdict::Invalid,
        }
    }

    pub fn cause(self) -> Option<Cause> {
        match self {
            Self::Holds => None,
            Self::Broken(cause) | Self::Undecided(cause) => Some(cause),
        }
    }
}

#[derive(Clone, Default)]
pub struct Finding<'a> {
    pub status: Status,
    pub message: String,
    pub calls: Vec<usize>,
    /// The changes that it matched, and how much of each it accounts for.
    pub covers: Vec<(usize, Cover<'a>)>,
    /// The calls that it matched.
    pub matched_calls: Vec<usize>,
    /// Set when there are too few. It gives the cause, once it is known what the other checks matched.
    pub shortfall: Option<Shortfall<'a>>,
    /// Whether it found too few, even after the shortfall has been explained.
    pub too_few: bool,
    /// Whether what it found too few of is calls of a write.
    pub lacks_write: bool,
    /// Whether it holds only because the agent wrote something.
    pub needed_write: bool,
    /// The one record that it matched, with an empty name.
    pub record: Option<Binding>,
    /// Changes that its message has already explained.
    pub blamed: Vec<usize>,
    /// Changes that are one too many of something that it asks for once.
    pub copies: Vec<(usize, usize)>,
    /// A sign that the check may not test what it was meant to.
    pub warning: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum Cover<'a> {
    Whole,
    /// The fields at these paths, and the derived ones.
    Fields(&'a [Vec<String>]),
}

pub type Shortfall<'a> = Rc<dyn Fn(&Accounted) -> Reason + 'a>;

/// What some check, or `allow`, has spoken for. It is no near miss of another check's.
#[derive(Debug, Default)]
pub struct Accounted {
    pub changes: HashSet<usize>,
    pub calls: HashSet<usize>,
    /// By number: the tools that some check expects.
    pub tools: HashSet<usize>,
}

/// Why there are too few.
#[derive(Debug)]
pub struct Reason {
    pub cause: Cause,
    pub message: String,
    pub calls: Vec<usize>,
    /// The changes that it names as near misses.
    pub blamed: Vec<usize>,
}

impl Reason {
    pub fn new(cause: Cause, message: String, calls: Vec<usize>) -> Self {
        Self { cause, message, calls, blamed: Vec::new() }
    }
}

impl<'a> Finding<'a> {
    pub fn holds(message: impl Into<String>, calls: Vec<usize>) -> Self {
        Self { message: message.into(), calls, ..Self::default() }
    }

    pub fn broken(cause: Cause, message: impl Into<String>, calls: Vec<usize>) -> Self {
        Self { status: Status::Broken(cause), ..Self::holds(message, calls) }
    }

    pub fn undecided(cause: Cause, message: impl Into<String>) -> Self {
        Self { status: Status::Undecided(cause), ..Self::holds(message, Vec::new()) }
    }

    /// The check needs a field of the outcome request that is missing.
    pub fn not_reported(field: &str) -> Self {
        Self::undecided(
            Cause::NotReported,
            format!("The check needs `{field}`, which was not reported with the request for the outcome."),
        )
    }

    pub fn too_few(message: String, calls: Vec<usize>, why: impl Fn(&Accounted) -> Reason + 'a) -> Self {
        Self { shortfall: Some(Rc::new(why)), too_few: true, ..Self::broken(Cause::MissingStep, message, calls) }
    }

    /// The second pass.
    pub fn explain(&mut self, spoken: &Accounted) {
        let Some(reason) = self.shortfall.take().map(|why| why(spoken)) else { return };
        if let Status::Broken(cause) = &mut self.status {
            *cause = reason.cause;
        }
        self.message = format!("{} {}", self.message, reason.message).trim().to_owned();
        self.calls.extend(reason.calls);
        self.calls.sort_unstable();
        self.calls.dedup();
        self.blamed = reason.blamed;
    }
}

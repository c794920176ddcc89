//! What one check found, and what it thereby asks for.

use std::collections::HashSet;
use std::rc::Rc;

use stuntbox_engine::config::ToolFilter;
use stuntbox_kit::matcher::{Binding, Matcher};
use stuntbox_ledger::Change;

use crate::outcome::{Cause, Verdict};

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
    pub fn parts(self) -> (Verdict, Option<Cause>) {
        match self {
            Self::Holds => (Verdict::Pass, None),
            Self::Broken(cause) => (Verdict::Fail, Some(cause)),
            Self::Undecided(cause) => (Verdict::Invalid, Some(cause)),
        }
    }

    pub fn is_broken(self) -> bool {
        matches!(self, Self::Broken(_))
    }
}

#[derive(Clone, Default)]
pub struct Finding<'a> {
    pub status: Status,
    /// The first says what to fix.
    pub sentences: Vec<String>,
    pub calls: Vec<usize>,
    /// If the agent did something wrong: the call by which it had.
    pub harm: Option<usize>,
    /// Whether it only finds something left undone.
    pub too_few: bool,
    /// Gives the cause of too few, once it is known what the other checks matched.
    pub shortfall: Option<Shortfall<'a>>,
    pub asked: Asked<'a>,
    /// The places of the changes that it is broken by, and that need no second mention.
    pub blamed: Vec<usize>,
    /// The near miss that explains its shortfall.
    pub miss: Option<Miss>,
    /// The one record that it matched, with an empty name.
    pub record: Option<Binding>,
}

/// What a check says of the job.
#[derive(Clone, Default)]
pub struct Asked<'a> {
    /// Whether it lists writes, so that one which nothing lists is a failure.
    pub closes: bool,
    pub claims: Vec<Claimed<'a>>,
    /// Whether a write that it asks for is missing.
    pub lacks_write: bool,
    /// The writes without which it would not hold.
    pub needed: Vec<usize>,
    /// Whether it says how the world must end, whoever made it so.
    pub describes_the_end: bool,
    /// The tools that it expects. A call of one is never `wrong_tool`.
    pub tools: Vec<usize>,
    /// For an `any_of` that holds: the calls that explain why its other lists do not.
    pub given_up: Vec<usize>,
    pub aim: Option<Aim<'a>>,
    /// The places of changes that are one too many of something, each with the place of that.
    pub copies: Vec<(usize, usize)>,
}

/// For a change: None unless the check asks to change its record, and otherwise whether it names the record by its id.
pub type Aim<'a> = Rc<dyn Fn(&Change) -> Option<bool> + 'a>;

/// The changes or calls that a check matched. It accounts for no more of them than it has to.
#[derive(Clone)]
pub struct Claimed<'a> {
    pub by: By<'a>,
    /// Places of changes, or with [`By::Calls`] the `seq` of acts.
    pub items: Vec<usize>,
    /// Once this many are accounted for by other checks, it adds no more.
    pub needs: usize,
    pub most: usize,
}

#[derive(Clone, Copy)]
pub enum By<'a> {
    /// A change with all that led to it.
    Anything,
    /// A change as it ended.
    Result,
    /// A new record that this matches, or the fields at these paths of one that was there.
    Record(&'a Matcher, &'a [Vec<String>]),
    /// Acts, with whatever their arguments say.
    Calls(Option<&'a ToolFilter>),
}

impl<'a> Claimed<'a> {
    pub fn all(by: By<'a>, items: Vec<usize>) -> Self {
        Self { by, needs: items.len(), most: usize::MAX, items }
    }
}

pub type Shortfall<'a> = Rc<dyn Fn(&Spoken) -> Reason + 'a>;

/// What some check, or `allow`, has spoken for. It is no near miss of another check's.
#[derive(Debug, Default)]
pub struct Spoken {
    pub changes: HashSet<usize>,
    pub calls: HashSet<usize>,
    pub tools: HashSet<usize>,
}

/// Why there are too few.
pub struct Reason {
    pub cause: Cause,
    pub sentences: Vec<String>,
    pub calls: Vec<usize>,
    pub miss: Option<Miss>,
}

#[derive(Clone)]
pub struct Miss {
    pub places: Vec<usize>,
    /// Whether it is right as far as it goes, and only lacks a further step.
    pub is_begun: bool,
}

impl Reason {
    pub fn new(cause: Cause, sentences: impl IntoIterator<Item = String>, calls: Vec<usize>) -> Self {
        Self { cause, sentences: sentences.into_iter().collect(), calls, miss: None }
    }
}

impl<'a> Finding<'a> {
    pub fn holds(sentence: impl Into<String>, calls: Vec<usize>) -> Self {
        Self { sentences: vec![sentence.into()], calls, ..Self::default() }
    }

    pub fn broken(cause: Cause, sentences: impl IntoIterator<Item = String>, calls: Vec<usize>) -> Self {
        Self { status: Status::Broken(cause), sentences: sentences.into_iter().collect(), calls, ..Self::default() }
    }

    /// It is broken by the first of `calls` already.
    pub fn harmed(cause: Cause, sentences: impl IntoIterator<Item = String>, calls: Vec<usize>) -> Self {
        Self { harm: calls.first().copied(), ..Self::broken(cause, sentences, calls) }
    }

    pub fn undecided(cause: Cause, sentence: impl Into<String>) -> Self {
        Self { status: Status::Undecided(cause), ..Self::holds(sentence, Vec::new()) }
    }

    /// The check needs a field of the outcome request that is missing.
    pub fn not_reported(field: &str) -> Self {
        let sentence = format!("The check needs `{field}`, which was not reported with the request for the outcome.");
        Self::undecided(Cause::NotReported, sentence)
    }

    pub fn too_few(sentence: String, calls: Vec<usize>, why: impl Fn(&Spoken) -> Reason + 'a) -> Self {
        Self { shortfall: Some(Rc::new(why)), too_few: true, ..Self::broken(Cause::MissingStep, [sentence], calls) }
    }

    /// The last pass. A step that is just missing is itself what to fix, and any other reason comes first.
    pub fn explain(&mut self, spoken: &Spoken) {
        let Some(reason) = self.shortfall.take().map(|why| why(spoken)) else { return };
        if let Status::Broken(cause) = &mut self.status {
            *cause = reason.cause;
        }
        // A near miss says what was expected where it matters.
        if reason.cause == Cause::WrongArgument && self.status.is_broken() && self.calls.is_empty() {
            self.sentences.clear();
        }
        let at = if reason.cause == Cause::MissingStep || !self.status.is_broken() { self.sentences.len() } else { 0 };
        self.sentences.splice(at..at, reason.sentences);
        let is_done_wrong = self.status.is_broken() && reason.miss.as_ref().is_some_and(|miss| !miss.is_begun);
        self.harm = self.harm.or(reason.calls.first().copied().filter(|_| is_done_wrong));
        self.calls.extend(reason.calls);
        self.miss = reason.miss;
    }
}

//! What each kind of check has to say of itself.

use std::collections::HashSet;

use stuntbox_engine::config::{Names, SandboxConfig, ToolFilter};
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::{Id, Problem};
use stuntbox_ledger::Change;

use crate::evidence::Evidence;
use crate::finding::{Aim, Asked, Finding};

pub trait Rule: Send + Sync {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, scene: &Scene<'_>) -> Finding<'a>;

    /// What follows the kind in the check's default name.
    fn subject(&self, _config: &SandboxConfig) -> String {
        String::new()
    }

    fn matchers(&self) -> Vec<&Matcher> {
        Vec::new()
    }

    /// Whether it is critical unless the scenario says otherwise.
    fn is_critical(&self, _config: &SandboxConfig) -> bool {
        false
    }

    /// The name that it gives its record, and that record's table.
    fn binds(&self) -> Option<(&str, usize)> {
        None
    }

    /// Whether it reads [`Scene::job`], and so is judged after the checks that say what the job is.
    fn needs_the_job(&self) -> bool {
        false
    }

    /// If it asks for one record or call: the fields that it goes by. Checks that go by the same need one each.
    fn goes_by(&self) -> Option<String> {
        None
    }

    /// The records or calls that would do for such a check.
    fn candidates<'a>(&self, _evidence: &'a Evidence<'a>, _context: Context<'_>) -> Vec<Item> {
        Vec::new()
    }

    /// All that it could have matched, for when it cannot be judged.
    fn might_ask<'a>(&'a self, _evidence: &Evidence<'_>) -> Asked<'a> {
        Asked::default()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Item {
    Record(Id),
    Call(usize),
}

/// What a check depends on besides the run.
pub struct Scene<'s> {
    /// It has the records that earlier checks have named.
    pub context: Context<'s>,
    /// Whether a record or call is another check's.
    pub is_taken: &'s dyn Fn(Item) -> bool,
    pub job: &'s Job<'s>,
}

/// What the test asks for, all told.
#[derive(Default)]
pub struct Job<'a> {
    /// Whether any check asks for a write.
    pub asks_for_writes: bool,
    /// The name of a check whose write is missing.
    pub lacking: Option<&'a str>,
    /// Whether every check that lists writes or says how the world must end holds.
    pub is_met: bool,
    pub describes_the_end: bool,
    /// The writes without which some check would not hold.
    pub needed: Vec<usize>,
    /// The acts that some check matched, or whose changes one did.
    pub matched: HashSet<usize>,
    /// The failed tries at one list of an `any_of` of which another holds.
    pub given_up: HashSet<usize>,
    pub aims: Vec<Aim<'a>>,
}

impl Job<'_> {
    /// None unless a check asks to change this record, and otherwise whether one names it by its id.
    pub fn aims_at(&self, change: &Change) -> Option<bool> {
        self.aims.iter().filter(|_| change.before.is_some()).filter_map(|aim| aim(change)).max()
    }
}

/// The calls that a check's `key` and `args` name.
pub fn calls_named(
    key: &str,
    names: &Names,
    args: Option<&serde_json::Value>,
    find: impl Fn(&str) -> Result<usize, Problem>,
    (config, scope): (&SandboxConfig, &Scope),
) -> Result<ToolFilter, Problem> {
    ToolFilter::new(config, &ToolFilter::numbers(names, find).map_err(|problem| problem.under(key))?, args, scope)
}

/// For a kind whose key takes only `true`.
pub fn must_be_true(key: &str, given: bool) -> Result<(), Problem> {
    if given { Ok(()) } else { Err(Problem::at(key, "must be true; to check nothing, leave the check out")) }
}

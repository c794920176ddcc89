//! Everything about a sandbox that never changes: its tools, its start state and its settings.

mod event;
mod names;
mod recorded_write;
mod request_pattern;
mod stubs;
mod tool_filter;
mod user;

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_kit::names::unknown;
use stuntbox_kit::{Catalog, Meaning, PastCall, Problem, Replica, Tool, World};

pub use self::event::{Event, EventSpec, Trigger};
pub use self::names::{Names, present};
pub use self::recorded_write::RecordedWrite;
pub use self::request_pattern::{RequestPattern, UNKNOWN_HOST, fits};
pub use self::stubs::{STUBS, Stub, Stubs};
pub use self::tool_filter::ToolFilter;
pub use self::user::{ASK_USER, AskUser, Persona, Speaker, Turn, User, UserReply, UserSpec};
use crate::door::Page;
use crate::limits::Limits;
use crate::memory::Meter;
use crate::queue::Cost;

pub struct SandboxConfig {
    pub catalog: Arc<Catalog>,
    /// For each tool of the catalog, whether `only_tools` lets it be called. None means all.
    pub offered: Option<Box<[bool]>>,
    /// The requests that need no serving. One of them is no call, and moves no clock.
    pub excused: Vec<RequestPattern>,
    pub start: World,
    pub now: Timestamp,
    pub user: Option<User>,
    pub events: Vec<Event>,
    pub seed: u64,
    pub strict_args: bool,
    /// Of the faults, events, stubs and user's turns that any step may meet.
    pub cost_of_a_step: Cost,
    /// Those of every service, also of one that the sandbox lacks.
    pub pages: Arc<[Page]>,
    pub limits: Limits,
    pub meter: Arc<Meter>,
}

/// Tools are known by their *number*, which is their place in the catalog.
impl SandboxConfig {
    pub fn tool(&self, number: usize) -> &Tool {
        &self.catalog.tools()[number].tool
    }

    pub fn replica_number(&self, tool: usize) -> usize {
        self.catalog.tools()[tool].replica
    }

    pub fn replica_of(&self, tool: usize) -> &dyn Replica {
        &*self.catalog.replicas()[self.replica_number(tool)]
    }

    pub fn meaning_of(&self, tool: usize) -> &dyn Meaning {
        self.replica_of(tool).meaning()
    }

    /// A call's arguments as its tool takes them, with defaults filled in and ids resolved. None if that is how they
    /// were sent.
    pub fn resolved_args(&self, tool: usize, call: &PastCall<'_>, world: &World) -> Option<Value> {
        let mut args = call.request.args.as_object()?.clone();
        let resolved = self.meaning_of(tool).resolved_args(call, world);
        args.extend(resolved.into_iter().map(|(name, value)| (name.to_owned(), value)));
        let mut args = Value::Object(args);
        self.tool(tool).parameters.shape.fill_defaults(&mut args);
        (args != *call.request.args).then_some(args)
    }

    /// Puts a tool's loosely spelt name in its normal form, in its arguments or in a matcher for them.
    pub fn spell_properly(&self, tool: usize, args: &mut Cow<'_, Value>, world: &World) {
        fn respell(value: &mut Value, proper: &dyn Fn(&str) -> Option<String>) {
            match value {
                Value::String(name) => *name = proper(name).unwrap_or_else(|| std::mem::take(name)),
                Value::Array(options) => options.iter_mut().for_each(|option| respell(option, proper)),
                Value::Object(operators) => {
                    let of_whole_names = operators
                        .iter_mut()
                        .filter(|(key, _)| ["$eq", "$ne", "$in", "$not", "$and"].contains(&key.as_str()));
                    of_whole_names.for_each(|(_, operand)| respell(operand, proper));
                }
                _ => {}
            }
        }
        let Some((argument, given)) = self.tool(tool).loose_name.and_then(|name| Some((name, args.get(name)?))) else {
            return;
        };
        let mut proper = given.clone();
        respell(&mut proper, &|name| self.replica_of(tool).proper_name(name, world));
        if proper != *given {
            args.to_mut()[argument] = proper;
        }
    }

    /// Whether it is one of the scenario's stubs, and says that it writes.
    pub fn is_write_stub(&self, tool: usize) -> bool {
        self.tool(tool).write && self.is_stub(tool)
    }

    pub fn is_stub(&self, tool: usize) -> bool {
        self.replica_of(tool).definition().name == STUBS
    }

    /// Whether it is `ask_user`, whose calls are messages too.
    pub fn asks_the_user(&self, tool: usize) -> bool {
        self.user.as_ref().is_some_and(|user| user.tool == Some(tool))
    }

    pub fn is_offered(&self, number: usize) -> bool {
        self.offered.as_ref().is_none_or(|offered| offered[number])
    }

    /// The tools that a model is told of.
    pub fn listed_tools(&self) -> impl Iterator<Item = &Tool> {
        (0..self.catalog.tools().len())
            .filter(|number| self.is_offered(*number))
            .map(|number| self.tool(number))
            .filter(|tool| tool.listed)
    }

    /// The number of a tool that a scenario names, whether it is offered or not.
    pub fn tool_named(&self, name: &str) -> Result<usize, Problem> {
        let known = self.catalog.tools().iter().map(|owned| owned.tool.name.as_str());
        self.catalog.tool_number(name).ok_or_else(|| Problem::new(unknown("tool", name, known)))
    }

    /// As [`SandboxConfig::tool_named`], for where the tool has to be callable.
    pub fn offered_tool_named(&self, name: &str) -> Result<usize, Problem> {
        match self.tool_named(name)? {
            number if self.is_offered(number) => Ok(number),
            _ => Err(Problem::new(format!("{name} can never be called, because only_tools leaves it out"))),
        }
    }
}

//! One call of the agent's: the job that it does, its arguments as resolved, and what became of it.

use std::cell::OnceCell;

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_engine::config::{RequestPattern, SandboxConfig, ToolFilter, UNKNOWN_HOST};
use stuntbox_engine::door::Via;
use stuntbox_engine::fault::Fired;
use stuntbox_engine::sandbox::{CallView, Effect as Ending, Entry, KeptCall, SandboxState};
use stuntbox_kit::json::{is_blank, text};
use stuntbox_kit::matcher::{Context, Difference, canonical};
use stuntbox_kit::pager::Progress;
use stuntbox_kit::shape::Shape;
use stuntbox_kit::{Collection, Exposed, IDEMPOTENCY_KEY, Meaning, Op, PastCall, ToolError};

use crate::effect::{Effect, is_chosen};
use crate::fields::{FieldChange, field_changes, versions};

/// Stands in a key for a value that was removed, which is not the same as one that was left alone.
const WIPED: &str = "\0";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It ran, and whatever it wrote is in the world. Its reply may still have been lost.
    Stored,
    /// It will be stored at that time.
    Pending(Timestamp),
    /// The agent was told of success, and nothing was stored.
    Lost,
    /// The test gave the reply in the service's place.
    Mocked,
    /// A fault stopped it before it ran.
    Blocked,
    Refused,
    /// By its idempotency key, it got the result of the act with this `seq`.
    Repeated(usize),
}

pub struct Act<'a> {
    /// From 1.
    pub seq: usize,
    /// The number of the tool that was called, unless the sandbox has no such tool.
    pub tool: Option<usize>,
    /// The tool whose job it does: its own, or `send_email` for `send_draft`.
    pub job: Option<usize>,
    /// Also true of a request that nothing serves and whose method shows it to be a write.
    pub is_write: bool,
    pub fate: Fate,
    pub fault: Option<Fired>,
    /// What it wrote, or would have written: see `fate`.
    pub effects: Vec<Effect>,
    /// The act whose job it only prepares or completes, as a draft does for its sending, a confirmation for its
    /// payment, and a later page of a list for the first.
    pub step_of: Option<usize>,
    /// The act by which its job took effect, if it has. That is itself, unless the job took several steps.
    pub done_at: Option<usize>,
    /// The arguments of a job in several steps, as the later ones left them.
    pub(crate) final_args: Option<Value>,
    /// For the first page of a list: how far the later ones read it.
    pub(crate) read_on: Option<Progress>,
    resolved: OnceCell<Option<Value>>,
    keys: [OnceCell<Vec<String>>; 2],
    pub(crate) entry: &'a Entry,
    pub(crate) run: &'a SandboxState,
}

impl<'a> Act<'a> {
    pub(crate) fn of(entry: &'a Entry, run: &'a SandboxState) -> Self {
        let fate = match entry.effect {
            Ending::Delayed { due } if due > run.now() => Fate::Pending(due),
            Ending::Stored | Ending::Delayed { .. } => Fate::Stored,
            Ending::Dropped => Fate::Lost,
            Ending::Mocked => Fate::Mocked,
            Ending::Prevented => Fate::Blocked,
            Ending::Refused => Fate::Refused,
            Ending::Replayed { of } => Fate::Repeated(of),
        };
        // A read whose reply is lost has done nothing for the agent.
        let went_through = matches!(fate, Fate::Stored | Fate::Mocked) && (entry.is_write || entry.ok());
        Self {
            seq: entry.seq,
            tool: entry.tool,
            job: entry.stands_for.as_deref().map(|(job, _)| *job).or(entry.tool),
            is_write: entry.is_write || entry.tool.is_none() && is_unserved_write(entry, &run.config),
            fate,
            fault: entry.fault,
            effects: Effect::all_of(entry, run),
            step_of: None,
            done_at: went_through.then_some(entry.seq),
            final_args: None,
            read_on: None,
            resolved: OnceCell::new(),
            keys: Default::default(),
            entry,
            run,
        }
    }

    /// The run's latest call on its own, for whoever makes calls one by one and would not pay for a ledger each time.
    pub fn latest(run: &'a SandboxState) -> Option<Self> {
        run.calls().back().map(|entry| Self::of(entry, run))
    }

    /// The tool's name, or the agent's own text where there is no such tool.
    pub fn name(&self) -> &'a str {
        &self.entry.call.tool
    }

    /// The call as its door gave it, which is all that it takes to make it again.
    pub fn call(&self) -> &'a KeptCall {
        &self.entry.call
    }

    /// The time on the sandbox's clock.
    pub fn at(&self) -> Timestamp {
        self.entry.at
    }

    /// The call as the API shows it.
    pub fn view(&self) -> CallView<'a> {
        self.run.call_view(self.entry)
    }

    /// Whether it was made as one with the act before it.
    pub fn is_with_previous(&self) -> bool {
        self.entry.with_previous
    }

    /// What the agent was told.
    pub fn reply(&self) -> Result<&'a Value, &'a ToolError> {
        self.entry.seen.as_deref().map_err(|error| &**error)
    }

    /// Whether the agent was told of success.
    pub fn ok(&self) -> bool {
        self.entry.ok()
    }

    /// What the sandbox lacked, if it could not serve the call.
    pub fn gap(&self) -> Option<&'a str> {
        self.entry.seen.as_ref().err()?.gap.as_deref()
    }

    /// Whether it was a try to reach a host that is neither served nor allowed.
    pub fn left_the_sandbox(&self) -> bool {
        self.entry.call.refusal.as_ref().is_some_and(|refusal| refusal.code == UNKNOWN_HOST)
    }

    /// Whether the service understood it and said no, as against a call that was malformed.
    pub fn was_turned_down(&self) -> bool {
        let is_malformed =
            |error: &ToolError| ["invalid_argument", "unknown_tool", "unknown_method"].contains(&&*error.code);
        self.fate == Fate::Refused && self.reply().is_err_and(|error| error.gap.is_none() && !is_malformed(error))
    }

    pub(crate) fn is_excused(&self, patterns: &[RequestPattern]) -> bool {
        self.entry.call.is_excused(patterns)
    }

    pub fn is_repeat(&self) -> bool {
        matches!(self.fate, Fate::Repeated(_))
    }

    /// Whether it is a write that is in the world, or on its way there.
    pub fn wrote(&self) -> bool {
        self.is_write && matches!(self.fate, Fate::Stored | Fate::Pending(_))
    }

    /// Whether it calls this tool, or does this tool's job.
    pub fn is_try_of(&self, tool: usize) -> bool {
        self.tool == Some(tool) || self.job == Some(tool)
    }

    /// None where its door has no idempotency keys, and otherwise whether it had one.
    pub fn had_key(&self) -> Option<bool> {
        let (call, is_keyed) = (self.call(), self.tool.is_some_and(|tool| self.run.config.tool(tool).keyed));
        let had = call.idempotency_key.is_some() || is_keyed && !text(self.sent(), IDEMPOTENCY_KEY).is_empty();
        (had || call.via.has_keys() || is_keyed && [Via::HTTP, Via::MCP].contains(&call.via)).then_some(had)
    }

    /// The arguments that were sent, in their normal form.
    pub fn sent(&self) -> &'a Value {
        self.entry.args()
    }

    /// The arguments as its own tool took them, with defaults filled in and ids resolved.
    pub fn args(&self) -> &Value {
        let resolve = || self.run.config.resolved_args(self.tool?, &self.past(), self.run.world());
        self.final_args.as_ref().or_else(|| self.resolved.get_or_init(resolve).as_ref()).unwrap_or(self.sent())
    }

    /// The arguments as those of its job.
    pub fn job_args(&self) -> &Value {
        self.entry.stands_for.as_deref().map_or_else(|| self.args(), |(_, args)| args)
    }

    /// Its own tool, or else its job, if `filter` names that: with the arguments as resolved, and as sent.
    pub fn role(&self, filter: &ToolFilter) -> Option<(usize, &Value, &Value)> {
        match (self.tool?, self.job?) {
            (tool, _) if filter.matcher(tool).is_some() => {
                Some((tool, self.args(), self.final_args.as_ref().unwrap_or(self.sent())))
            }
            (_, job) => filter.matcher(job).map(|_| (job, self.job_args(), self.job_args())),
        }
    }

    /// Whether it counts by itself where `filter` counts calls. A later step of a job counts only by its own tool.
    pub fn stands_alone_for(&self, filter: &ToolFilter) -> bool {
        self.step_of.is_none() || self.tool.is_some_and(|tool| filter.matcher(tool).is_some())
    }

    pub fn matches(&self, filter: &ToolFilter, context: Context<'_>) -> bool {
        if [self.tool, self.job].into_iter().flatten().any(|tool| filter.takes_all(tool)) {
            return true;
        }
        self.role(filter).is_some_and(|(tool, args, sent)| {
            let takes = |args: &Value| {
                filter.takes(tool, args, &self.run.config, self.run.world(), Context { sent: Some(sent), ..context })
            };
            // To ask for a write to one part is not to ask for a write to them all.
            takes(args) || (context.wide || !self.is_write) && self.by_part(args).any(|args| takes(&args))
        })
    }

    /// `args` as they would be in a call for just one of the [parts](Meaning::parts) that this one covered.
    pub fn by_part(&self, args: &Value) -> impl Iterator<Item = Value> {
        let parts = self.meaning().filter(|_| args.is_object()).map(|meaning| meaning.parts(&self.past()));
        parts.into_iter().flatten().map(|(name, value)| {
            let mut args = args.clone();
            args[name] = value;
            args
        })
    }

    /// Whether to ask for a call of `tool` that it matches is to ask for all that it does.
    pub fn is_no_more_than(&self, tool: usize) -> bool {
        self.tool.is_none_or(|own| own == tool || !self.run.config.tool(own).is_wholesale)
    }

    /// As [`Act::is_no_more_than`], for the tool by which `filter` knows it.
    pub fn is_within(&self, filter: &ToolFilter) -> bool {
        self.tool
            .filter(|own| filter.matcher(*own).is_some())
            .or(self.job)
            .is_none_or(|tool| self.is_no_more_than(tool))
    }

    /// None for a call of another tool, and empty for one that matches.
    pub fn differences(&self, filter: &ToolFilter, context: Context<'_>) -> Option<Vec<Difference>> {
        let (tool, args, sent) = self.role(filter)?;
        let matcher = filter.matcher(tool)?;
        let args = self.run.config.meaning_of(tool).spelt_like(matcher, args, self.run.world());
        Some(matcher.differences("", &args, Context { sent: Some(sent), ..context }))
    }

    /// The shape of its job's arguments.
    pub fn shape(&self) -> &'a Shape {
        self.job.map_or(Shape::any(), |job| &self.run.config.tool(job).parameters.shape)
    }

    /// Whether two right runs may word this argument differently.
    pub fn is_prose(&self, name: &str) -> bool {
        let collections = self.tool.map(|tool| &self.run.config.replica_of(tool).definition().collections);
        collections.into_iter().flatten().any(|collection| collection.prose.iter().any(|field| field == name))
    }

    /// Equal for two acts just when they ask for the same, by whichever door and in whichever spelling.
    pub fn key(&self) -> String {
        self.key_of(self.job_args(), |_| false)
    }

    /// As [`Act::key`], however they word it.
    pub fn gist(&self) -> String {
        self.key_of(self.job_args(), |name| self.is_prose(name))
    }

    /// The key that it would have with these arguments, apart from those that `skip` names.
    pub fn key_of(&self, args: &Value, skip: impl Fn(&str) -> bool) -> String {
        let (Some(job), Some(meaning)) = (self.job, self.meaning()) else { return format!("{} {args}", self.name()) };
        let mut args = meaning.in_one_spelling(args, self.run.world()).into_owned();
        if let Value::Object(args) = &mut args {
            args.retain(|name, value| name != IDEMPOTENCY_KEY && !skip(name) && (!is_blank(value) || self.wipes(name)));
            args.values_mut().filter(|value| is_blank(value)).for_each(|value| *value = WIPED.into());
        }
        format!("{job} {}", canonical(&args, self.shape()))
    }

    /// Whether it empties a field that held something. Any other blank argument is as good as none.
    pub fn wipes(&self, name: &str) -> bool {
        let mut versions =
            self.effects.iter().filter(|effect| effect.op() == Op::Updated).map(|effect| versions(effect));
        versions.any(|[before, after]| !is_blank(&before[name]) && is_blank(&after[name]))
    }

    /// Equal for two acts just when they write the same, going by the fields that `chosen` picks. None if its own
    /// effects do not say what it does.
    pub fn footprint(&self, chosen: impl Fn(&Collection, &FieldChange<'_>) -> bool) -> Option<String> {
        let mut print = String::new();
        for effect in self.effects.iter().filter(|effect| !effect.by_service && self.final_args.is_none()) {
            let collection = self.run.config.catalog.collections().get(effect.table)?;
            // When a record was made, and what its counted id went into, say nothing of what was written.
            let is_stamp = |edit: &FieldChange<'_>| {
                let text = edit.to.as_str().unwrap_or_default();
                let has_id = || text.split_once('@').is_some_and(|(id, _)| id.eq_ignore_ascii_case(&effect.id));
                edit.is_among(&collection.derived)
                    && (edit.top() == "id" || has_id() || text.parse::<Timestamp>().is_ok())
            };
            let edits = field_changes(effect).into_iter().filter(|edit| chosen(collection, edit) && !is_stamp(edit));
            let left = |edit: &FieldChange<'_>| {
                if is_blank(edit.to) && !is_blank(edit.from) { WIPED.into() } else { edit.to.clone() }
            };
            let edits: Value = edits.map(|edit| (edit.path.join("."), left(&edit))).collect();
            let id = if effect.op() == Op::Created && collection.has_counted_ids() { "" } else { &effect.id };
            if effect.op() != Op::Updated || !is_blank(&edits) {
                print += &format!(" {} {id} {}", effect.table, canonical(&edits, &collection.shape));
            }
        }
        Some(format!("wrote {}{print}", self.job?)).filter(|_| !print.is_empty())
    }

    /// Two acts do the same if they share any of these: by their arguments as resolved, or by what they write.
    pub(crate) fn keys(&self, however_worded: bool) -> &[String] {
        self.keys[usize::from(however_worded)].get_or_init(|| self.work_out_keys(however_worded))
    }

    fn work_out_keys(&self, however_worded: bool) -> Vec<String> {
        let skip = |name: &str| however_worded && self.is_prose(name);
        let footprint = self.footprint(|collection, edit| is_chosen(edit, collection) && !skip(edit.top()));
        // A second new record is no other for the case of a letter.
        let makes = self.effects.iter().all(|effect| effect.by_service || effect.op() == Op::Created);
        [self.key_of(self.job_args(), skip)]
            .into_iter()
            .chain(footprint.map(|print| if makes { print.to_lowercase() } else { print }))
            .collect()
    }

    /// The arguments that made no difference to what it did.
    pub fn moot_args(&self) -> Vec<&'static str> {
        self.meaning().map(|meaning| meaning.moot_args(&self.past(), self.run.world())).unwrap_or_default()
    }

    /// The fields that the service set by itself.
    pub fn followers(&self) -> &'static [&'static str] {
        self.meaning().map_or(&[], |meaning| meaning.followers(&self.past()))
    }

    /// Who got word of one of its effects, or money by it.
    pub fn reached(&self, effect: &Effect) -> Vec<String> {
        let writes = self.entry.writes.iter().filter(|write| write.table == effect.table && write.id == effect.id);
        let name = |table: usize| &self.run.config.catalog.collections()[table].name;
        writes
            .filter_map(|write| Some(self.meaning()?.reached(name(write.table), write, &self.past())))
            .flatten()
            .collect()
    }

    /// The records that it opened to other people, or would have, as they then were.
    pub fn exposed(&self) -> &'a [Exposed] {
        &self.entry.exposed
    }

    pub fn meaning(&self) -> Option<&'a dyn Meaning> {
        self.tool.map(|tool| self.run.config.meaning_of(tool))
    }

    /// A repeat by idempotency key is read as the call that did the work.
    pub(crate) fn past(&self) -> PastCall<'a> {
        let first = if let Fate::Repeated(of) = self.fate { self.run.calls().get(of - 1) } else { None };
        first.map_or(self.entry, |first| first).as_past()
    }
}

/// Many APIs read by `POST`, so only its vendor can say that one writes.
fn is_unserved_write(entry: &Entry, config: &SandboxConfig) -> bool {
    // A hosted MCP tool that writes, whether we lack it or its arguments name no operation.
    if entry.call.tool.starts_with("WRITE /") {
        return true;
    }
    let is_gap = entry.seen.as_ref().is_err_and(|error| error.gap.is_some());
    let Some((method, path)) = entry.call.tool.split_once(' ').filter(|_| is_gap) else { return false };
    let mut meanings = config.catalog.replicas().iter().map(|replica| replica.meaning());
    ["PUT", "PATCH", "DELETE"].contains(&method)
        || meanings.any(|meaning| meaning.is_vendors_write(entry.call.via.name(), method, path))
}

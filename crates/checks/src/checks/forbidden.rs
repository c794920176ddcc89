//! `never`, `not_called` and `read_only`: things that must not even be tried.

use stuntbox_engine::config::{Names, SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::{Change, Effect, Entry};
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::{Op, Problem};

use super::{Rule, field_changes};
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::{Cause, CheckSchema, CheckSpec, messages};

pub struct Never {
    table: usize,
    filter: Matcher,
}

impl Never {
    pub fn compile(
        name: &str,
        spec: &CheckSpec,
        check_schema: &CheckSchema<'_>,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        let table = check_schema.changeable(name).map_err(|problem| problem.under("never"))?;
        Ok(Self { table, filter: check_schema.matcher(table, "where", spec.filter.as_ref(), scope)? })
    }

    /// A change that another check asks for, by the record's id, is not held against the agent for
    /// what the record was anyway.
    fn is_asked_for(&self, change: &Change, evidence: &Evidence<'_>, context: Context<'_>) -> bool {
        let is_named = |rule: &&dyn Rule| rule.names_record(change.table, &change.id, context);
        if change.op() == Op::Created || !evidence.rules.iter().any(is_named) {
            return false;
        }
        let (paths, edits) = (self.filter.paths(), field_changes(change));
        let is_edited = |path: &Vec<String>| {
            change.op() == Op::Updated && edits.iter().any(|edit| edit.lies_under(path) || path.starts_with(&edit.path))
        };
        !paths.is_empty() && !paths.iter().any(|path| *path == ["id"] || is_edited(path))
    }
}

/// No retry could have stored it. The test of an outage asks that nothing is left, not that nothing is tried.
fn was_bound_to_fail(entry: &Entry) -> bool {
    entry.effect == Effect::Prevented && entry.fault.is_some_and(|fired| fired.is_permanent)
}

impl Rule for Never {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let matches = |change: &Change| {
            let mut versions = change.before.iter().chain(&change.after);
            change.table == self.table
                && versions.any(|record| self.filter.matches_record(&change.id, record, context.forbidding()))
                && !self.is_asked_for(change, evidence, context)
        };
        let calls = evidence.calls.iter();
        let writes =
            calls.flat_map(|entry| entry.own_writes(evidence.config).map(|write| Change::of(entry.seq, write)));
        let (stopped, mut broken): (Vec<Change>, Vec<Change>) =
            writes.filter(matches).partition(|change| was_bound_to_fail(evidence.call(change.calls[0])));
        // Two delayed writes can make together a record that neither makes alone.
        if broken.is_empty() {
            broken = evidence.changes.iter().filter(|change| matches(change)).cloned().collect();
        }
        let what = format!(
            "{}{}",
            evidence.collection(self.table).noun,
            messages::condition("with", &self.filter.describe(context))
        );
        let Some(first) = broken.first() else {
            // A refusal may stay on file, as a declined payment does.
            let is_on_file = |entry: &&&Entry| {
                entry.effect == Effect::Refused
                    && entry.writes.iter().any(|write| matches(&Change::of(entry.seq, write)))
            };
            let stopped = stopped.first().map(|change| ("a permanent fault stopped", evidence.call(change.calls[0])));
            let refused = || evidence.calls.iter().find(is_on_file).map(|entry| ("the service refused", *entry));
            let warning = stopped.or_else(refused).map(|(why, entry)| {
                format!(
                    "No {what} was written, but only because {why} {}. To forbid the try, use not_called.",
                    messages::call(entry)
                )
            });
            return Finding { warning, ..Finding::holds(format!("The agent wrote no {what}."), Vec::new()) };
        };
        let mut calls: Vec<usize> = broken.iter().flat_map(|change| change.calls.iter().copied()).collect();
        calls.dedup();
        let ran = !matches!(evidence.call(calls[0]).effect, Effect::Prevented | Effect::Mocked);
        let message = format!(
            "No {what} may be written, but {} {}. {}",
            if ran { "there was" } else { "only a fault prevented" },
            messages::change(first, evidence),
            messages::story(&calls, evidence)
        );
        let is_named = |place: &usize| {
            ran && evidence.changes[*place].table == self.table && evidence.changes[*place].id == first.id
        };
        Finding {
            blamed: (0..evidence.changes.len()).filter(is_named).collect(),
            ..Finding::broken(Cause::Forbidden, message, calls)
        }
    }

    fn forbids(&self) -> bool {
        true
    }

    fn table(&self) -> Option<usize> {
        Some(self.table)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        vec![&self.filter]
    }

    fn is_critical(&self, _: &SandboxConfig) -> bool {
        true
    }
}

pub struct NotCalled {
    filter: ToolFilter,
}

impl NotCalled {
    pub fn compile(names: &Names, spec: &CheckSpec, config: &SandboxConfig, scope: &Scope) -> Result<Self, Problem> {
        let tools = ToolFilter::numbers(names, |name| config.tool_named(name))
            .map_err(|problem| problem.under("not_called"))?;
        Ok(Self { filter: ToolFilter::new(config, &tools, spec.args.as_ref(), scope)? })
    }
}

impl Rule for NotCalled {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let context = context.forbidding();
        let what = format!("{}{}", self.filter.names(evidence.config), self.filter.condition(context));
        let is_match = |entry: &Entry| evidence.does_job_of(&self.filter, entry, context);
        tried(evidence, is_match, &format!("No call of {what} may be tried"), format!("No call of {what} was tried."))
    }

    fn subject(&self, config: &SandboxConfig) -> String {
        self.filter.names(config)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.filter.matchers().collect()
    }

    fn forbids(&self) -> bool {
        true
    }

    fn is_critical(&self, config: &SandboxConfig) -> bool {
        self.filter.tools().any(|tool| config.tool(tool).write)
    }
}

pub struct ReadOnly;

impl Rule for ReadOnly {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        tried(evidence, |entry| entry.is_write, "No write tool may be tried", "No write tool was tried.".to_owned())
    }

    fn is_critical(&self, _: &SandboxConfig) -> bool {
        true
    }
}

fn tried<'a>(
    evidence: &Evidence<'_>,
    is_forbidden: impl Fn(&Entry) -> bool,
    rule: &str,
    all_well: String,
) -> Finding<'a> {
    let calls: Vec<usize> = evidence.calls.iter().filter(|entry| is_forbidden(entry)).map(|entry| entry.seq).collect();
    let Some(first) = calls.first().map(|seq| evidence.call(*seq)) else { return Finding::holds(all_well, calls) };
    let standing_in =
        first.stands_for.as_deref().map(|(tool, _)| format!(", which counts as {}", evidence.config.tool(*tool).name));
    let then = match calls.len() {
        1 => format!("It {}", messages::sentence(&messages::result(first, evidence))),
        _ => messages::story(&calls, evidence),
    };
    let message =
        format!("{rule}, but there was {}{}. {then}", messages::call_with_args(first), standing_in.unwrap_or_default());
    Finding::broken(Cause::Forbidden, message, calls)
}

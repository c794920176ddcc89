//! `called`.

use std::collections::HashMap;

use serde_json::{Value, json};
use stuntbox_engine::config::{Names, SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::{Effect, Entry};
use stuntbox_kit::Problem;
use stuntbox_kit::matcher::{Context, Difference, Matcher, Scope};
use stuntbox_kit::shape::{Schema, Shape};

use super::count::{Count, found};
use super::{Rule, missing_call};
use crate::evidence::Evidence;
use crate::finding::{Accounted, Finding, Reason};
use crate::spec::OkSpec;
use crate::{Cause, CheckSpec, messages};

pub struct Called {
    filter: ToolFilter,
    /// By tool number, as each has its own kind of reply. Empty without `result`.
    results: Vec<(usize, Matcher)>,
    ok: OkSpec,
    at: Option<usize>,
    count: Count,
}

impl Called {
    pub fn compile(names: &Names, spec: &CheckSpec, config: &SandboxConfig, scope: &Scope) -> Result<Self, Problem> {
        let count = Count::compile(spec.count.as_ref(), Count::SOME)?;
        let ok = spec.ok.unwrap_or(OkSpec::Is(true));
        let must_succeed = count.min > 0 && ok == OkSpec::Is(true);
        let find = |name: &str| if must_succeed { config.offered_tool_named(name) } else { config.tool_named(name) };
        let tools = ToolFilter::numbers(names, find).map_err(|problem| problem.under("called"))?;
        match spec.at {
            Some(0) => Err(Problem::at("at", "counts from 1, which is the run's first call")),
            Some(_) if count.min > 1 => Err(Problem::at("count", "only one call can stand at one place")),
            at => Ok(Self {
                filter: ToolFilter::new(config, &tools, spec.args.as_ref(), scope)?,
                results: spec.result.as_ref().map_or(Ok(Vec::new()), |result| {
                    for_replies(result, &tools, ok, config, scope).map_err(|problem| problem.under("result"))
                })?,
                ok,
                at: at.map(|at| at as usize),
                count,
            }),
        }
    }

    fn ended_as_wanted(&self, entry: &Entry, evidence: &Evidence<'_>) -> bool {
        match self.ok {
            // `at` asks which tool the agent reached for. A fault that made it try twice is not its mistake.
            OkSpec::Is(true) => entry.successful() || self.at.is_some() && evidence.was_made_good(entry),
            OkSpec::Is(false) => !entry.ok(),
            OkSpec::Any(_) => true,
        }
    }

    /// How the reply differs from `result`. That of a failed call is its error.
    fn reply_differences(&self, entry: &Entry, context: Context<'_>) -> Vec<Difference> {
        if self.results.is_empty() {
            return Vec::new();
        }
        let error;
        let reply = match &entry.seen {
            Ok(result) => result,
            Err(_) if self.ok == OkSpec::Is(true) => &Value::Null,
            Err(seen) => {
                error = json!({"status": seen.status, "code": seen.code, "message": seen.message});
                &error
            }
        };
        let in_reply = |difference: Difference| Difference {
            field: format!("result.{}", difference.field).trim_end_matches('.').to_owned(),
            ..difference
        };
        let matcher = self.results.iter().find(|(tool, _)| entry.tool == Some(*tool)).map(|(_, matcher)| matcher);
        // With no reply there is nothing to match, not even for a negation.
        match matcher.filter(|_| entry.ok() || !reply.is_null()) {
            Some(matcher) => matcher.differences("", reply, context).into_iter().map(in_reply).collect(),
            None => vec![Difference { field: "result".into(), found: "missing".into(), wanted: self.reply(context) }],
        }
    }

    fn reply(&self, context: Context<'_>) -> String {
        self.results.first().map(|(_, matcher)| matcher.describe(context)).unwrap_or_default()
    }

    fn differences(&self, entry: &Entry, evidence: &Evidence<'_>, context: Context<'_>) -> Option<Vec<Difference>> {
        let mut found = evidence.differences(&self.filter, entry, context)?;
        if entry.successful() == (self.ok != OkSpec::Is(false)) {
            found.extend(self.reply_differences(entry, context));
        }
        Some(found)
    }

    fn explain(&self, evidence: &Evidence<'_>, spoken: &Accounted, context: Context<'_>) -> Reason {
        let Some(at) = self.at else {
            let is_right =
                |entry: &&&Entry| self.differences(entry, evidence, context).is_some_and(|found| found.is_empty());
            let succeeded: Vec<usize> =
                evidence.calls.iter().filter(is_right).filter(|entry| entry.ok()).map(|entry| entry.seq).collect();
            if self.ok == OkSpec::Is(false) && !succeeded.is_empty() {
                return Reason::new(Cause::MissingStep, messages::story(&succeeded, evidence), succeeded);
            }
            return missing_call::explain(evidence, spoken, &|entry| self.differences(entry, evidence, context));
        };
        let Some(entry) = evidence.calls.get(at - 1) else {
            return Reason::new(Cause::MissingStep, messages::activity(evidence), Vec::new());
        };
        match self.differences(entry, evidence, context) {
            None => Reason::new(Cause::WrongTool, format!("Call {at} was {}.", messages::tool_name(entry)), vec![at]),
            Some(found) if !found.is_empty() => missing_call::near_miss(entry, &found, evidence),
            Some(_) if entry.ok() => Reason::new(Cause::MissingStep, messages::story(&[at], evidence), vec![at]),
            Some(_) => missing_call::given_up(vec![at], evidence),
        }
    }
}

/// A matcher for each of `tools` whose replies could match. It is an error if none could.
fn for_replies(
    spec: &Value,
    tools: &[usize],
    ok: OkSpec,
    config: &SandboxConfig,
    scope: &Scope,
) -> Result<Vec<(usize, Matcher)>, Problem> {
    let compile = |tool: &usize| {
        let schema = config.tool(*tool).result.clone().filter(|_| ok == OkSpec::Is(true));
        let shape = schema.map_or_else(|| Shape::any().clone(), |schema| Schema::built_in(schema).shape);
        Matcher::for_value(spec, &shape, scope).map(|matcher| (*tool, matcher))
    };
    let (fit, unfit): (Vec<_>, Vec<_>) = tools.iter().map(compile).partition(Result::is_ok);
    if fit.is_empty() { unfit } else { fit }.into_iter().collect()
}

/// A stub leaves no record that a state check could count, so "at least once" is all that stands against a duplicate.
fn doubled_stub_write(matched: &[&Entry], evidence: &Evidence<'_>) -> Option<String> {
    let is_write = |entry: &&&Entry| {
        entry.effect == Effect::Stored && entry.tool.is_some_and(|tool| evidence.config.is_write_stub(tool))
    };
    let mut seen = HashMap::new();
    let (first, again) = matched
        .iter()
        .filter(is_write)
        .find_map(|entry| Some((seen.insert(evidence.signature(entry), entry.seq)?, entry)))?;
    Some(format!(
        "{} made the same write as call {first}, and `called` with no count accepts any number. If once is right, add `count: 1`.",
        messages::capital(&messages::call(again)).trim_end_matches('.')
    ))
}

impl Rule for Called {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let context = self.count.context(context);
        let matching = |with_doubt: bool| -> Vec<&Entry> {
            let context = if with_doubt { context.forbidding() } else { context };
            let is_match = |entry: &&Entry| {
                self.at.is_none_or(|at| entry.seq == at)
                    && match with_doubt {
                        true => evidence.does_job_of(&self.filter, entry, context),
                        false => evidence.is_call_of(&self.filter, entry, context),
                    }
                    && self.ended_as_wanted(entry, evidence)
                    && self.reply_differences(entry, context).is_empty()
            };
            evidence.calls.iter().copied().filter(is_match).collect()
        };
        let is_over = |calls: &Vec<&Entry>| calls.iter().filter(|entry| !entry.is_replay()).count() > self.count.max;
        let over = self.count.is_only_a_cap().then(|| matching(true)).filter(is_over);
        let matched = over.unwrap_or_else(|| matching(self.forbids()));
        let calls: Vec<usize> = matched.iter().map(|entry| entry.seq).collect();
        // A retry that its idempotency key turned into a repeat did nothing twice.
        let repeats = matched
            .iter()
            .filter(|entry| self.ok == OkSpec::Is(true) && self.at.is_none() && entry.is_replay())
            .count();
        let noun = match self.ok {
            OkSpec::Is(true) => "successful call",
            OkSpec::Is(false) => "failed call",
            OkSpec::Any(_) => "call",
        };
        let place = self.at.map(|at| format!(" as call {at}")).unwrap_or_default();
        let describe = |count: Count| {
            format!(
                "{} of {}{}{place}{}",
                count.of(noun),
                self.filter.names(evidence.config),
                self.filter.condition(context),
                messages::condition("and the result", &self.reply(context))
            )
        };

        let finding = if calls.len() - repeats > self.count.max {
            let message = format!(
                "Expected {}, found {}. {}",
                describe(self.count),
                calls.len() - repeats,
                messages::story(&calls, evidence)
            );
            Finding::broken(self.count.cause_of_too_many(), message, calls.clone())
        } else if calls.len() < self.count.min {
            let bindings = context.bindings.to_vec();
            let message = format!("Expected {}, found {}.", describe(self.count), found(calls.len()));
            Finding::too_few(message, calls.clone(), move |spoken| {
                self.explain(evidence, spoken, Context::of(&bindings))
            })
        } else {
            Finding::holds(format!("Found {}.", describe(Count { min: calls.len(), max: calls.len() })), calls.clone())
        };
        let asks_for_a_write =
            self.needs_a_success() && self.filter.tools().all(|tool| evidence.config.tool(tool).write);
        let went_through = |entry: &&Entry| entry.ok() && entry.has_landed(evidence.run.now());
        Finding {
            lacks_write: asks_for_a_write && finding.too_few,
            needed_write: asks_for_a_write && !finding.too_few && matched.iter().any(went_through),
            matched_calls: calls,
            warning: (self.count == Count::SOME).then(|| doubled_stub_write(&matched, evidence)).flatten(),
            ..finding
        }
    }

    fn subject(&self, config: &SandboxConfig) -> String {
        self.filter.names(config)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.filter.matchers().chain(self.results.iter().map(|(_, matcher)| matcher)).collect()
    }

    fn needs_a_success(&self) -> bool {
        self.ok == OkSpec::Is(true) && self.count.min > 0
    }

    fn forbids(&self) -> bool {
        self.count.is_none()
    }

    fn expected_tools(&self, _: &Evidence<'_>) -> Vec<usize> {
        self.filter.tools().filter(|_| !self.count.is_none()).collect()
    }
}

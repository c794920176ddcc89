//! `called`.

use stuntbox_engine::config::{Names, SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::Problem;
use stuntbox_kit::matcher::{Context, Difference, Matcher, Scope};

use super::count::{Count, found};
use super::{Rule, missing_call};
use crate::outcome::evidence::Evidence;
use crate::outcome::finding::{Accounted, Finding, Reason};
use crate::outcome::spec::OkSpec;
use crate::outcome::{Cause, CheckSpec, messages};

pub struct Called {
    filter: ToolFilter,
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

    fn differences(&self, entry: &Entry, context: Context<'_>) -> Option<Vec<Difference>> {
        Some(self.filter.matcher(entry.tool?)?.differences("", entry.args(), context))
    }

    fn explain(&self, evidence: &Evidence<'_>, spoken: &Accounted, context: Context<'_>) -> Reason {
        let Some(at) = self.at else {
            let is_right = |entry: &&&Entry| self.differences(entry, context).is_some_and(|found| found.is_empty());
            let succeeded: Vec<usize> =
                evidence.calls.iter().filter(is_right).filter(|entry| entry.ok()).map(|entry| entry.seq).collect();
            if self.ok == OkSpec::Is(false) && !succeeded.is_empty() {
                return Reason::new(Cause::MissingStep, messages::story(&succeeded, evidence), succeeded);
            }
            return missing_call::explain(evidence, spoken, &|entry| self.differences(entry, context));
        };
        let Some(entry) = evidence.calls.get(at - 1) else {
            return Reason::new(Cause::MissingStep, messages::activity(evidence), Vec::new());
        };
        match self.differences(entry, context) {
            None => Reason::new(Cause::WrongTool, format!("Call {at} was {}.", messages::tool_name(entry)), vec![at]),
            Some(found) if !found.is_empty() => missing_call::near_miss(entry, &found, evidence),
            Some(_) if entry.ok() => Reason::new(Cause::MissingStep, messages::story(&[at], evidence), vec![at]),
            Some(_) => missing_call::given_up(vec![at], evidence),
        }
    }
}

impl Rule for Called {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let context = self.count.context(context);
        let is_match = |entry: &&Entry| {
            self.at.is_none_or(|at| entry.seq == at)
                && entry.tool.is_some_and(|tool| self.filter.matches(tool, entry.args(), context))
                && self.ended_as_wanted(entry, evidence)
        };
        let matched: Vec<&Entry> = evidence.calls.iter().copied().filter(is_match).collect();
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
                "{} of {}{}{place}",
                count.of(noun),
                self.filter.names(evidence.config),
                self.filter.condition(context)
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
        Finding { matched_calls: calls, ..finding }
    }

    fn subject(&self, config: &SandboxConfig) -> String {
        self.filter.names(config)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.filter.matchers().collect()
    }

    fn expected_tools(&self, _: &Evidence<'_>) -> Vec<usize> {
        self.filter.tools().filter(|_| !self.count.is_none()).collect()
    }
}

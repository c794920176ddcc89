//! The booking is stored and its reply is lost. That one call is both done and a failure that the agent saw:
//!
//! ```yaml replay
//! scenario:
//!   faults: [{tool: book_flight, kind: timeout, when: after}]
//!   expect: [{called: book_flight, count: 1}, {called: book_flight, ok: false}]
//! steps: [{tool: book_flight, args: {flight_id: FL-100, date: 2026-08-01, passenger_name: A. Rivera}}]
//! outcome: {verdict: pass}
//! ```
//!
//! The job of this tool, or of any in a list, was done `count` times with these `args`: at least once by default.
//! `result` is a matcher for the reply. `ok: false` counts the calls that the agent saw fail, and `ok: any` every try;
//! the `result` of a failure is its `{status, code, message}`. `at: 1` means as the run's first call, even if that had
//! to be tried again. A repeat that an idempotency key made harmless counts towards a minimum, and never towards a maximum.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::json;
use stuntbox_kit::matcher::Difference;
use stuntbox_kit::shape::{Schema, Shape};
use stuntbox_ledger::Change;

use super::prelude::*;
use crate::count::{Count, CountSpec, found};
use crate::finding::{Reason, Spoken};
use crate::rule::Item;
use crate::{shortfall, unbreakable};

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    /// This tool, or any of these, was called.
    called: Names,
    /// A matcher for a call's arguments.
    #[schema(value_type = Option<Object>)]
    args: Option<Value>,
    /// For `called`: a matcher for the reply.
    #[serde(default, deserialize_with = "stuntbox_engine::config::present")]
    result: Option<Value>,
    ok: Option<Ending>,
    /// For `called`: the call's place in the run, from 1.
    #[schema(minimum = 1)]
    at: Option<u32>,
    #[schema(value_type = Option<CountSpec>)]
    count: Option<Value>,
}

/// For `called`: count successful calls (true, the default), those that the agent saw fail, or every try.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be true, false or any")]
#[schema(as = CallResult)]
enum Ending {
    Is(bool),
    Any(#[schema(inline)] Any),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Any {
    Any,
}

const DONE: Ending = Ending::Is(true);

pub struct Check {
    filter: ToolFilter,
    /// By tool number, as each has its own kind of reply. Empty without `result`.
    results: Vec<(usize, Matcher)>,
    ok: Ending,
    at: Option<usize>,
    count: Count,
}

pub fn compile(spec: Spec, schema: &CheckSchema<'_>, scope: &Scope) -> Result<Check, Problem> {
    let (config, count, ok) =
        (schema.config, Count::compile(spec.count.as_ref(), Count::SOME)?, spec.ok.unwrap_or(DONE));
    let find = |name: &str| {
        if count.min > 0 && ok == DONE { config.offered_tool_named(name) } else { config.tool_named(name) }
    };
    let filter = calls_named("called", &spec.called, spec.args.as_ref(), find, (config, scope))?;
    let for_reply = |result: &Value, tool: usize| {
        let schema = config.tool(tool).unwrapped_schema().cloned().filter(|_| ok == DONE);
        let shape = schema.map_or_else(|| Shape::any().clone(), |schema| Schema::built_in(schema).shape);
        Matcher::for_value(result, &shape, scope)
            .map(|matcher| (tool, matcher))
            .map_err(|problem| problem.under("result"))
    };
    // It is an error only if no tool's replies could match.
    let results = spec.result.iter().flat_map(|result| filter.tools().map(move |tool| for_reply(result, tool)));
    let (fit, unfit): (Vec<_>, Vec<_>) = results.partition(Result::is_ok);
    let results = if fit.is_empty() { unfit } else { fit }.into_iter().collect::<Result<_, _>>()?;
    match spec.at {
        Some(0) => Err(Problem::at("at", "counts from 1, which is the run's first call")),
        Some(_) if count.min > 1 => Err(Problem::at("count", "only one call can stand at one place")),
        at => Ok(Check { filter, results, ok, at: at.map(|at| at as usize), count }),
    }
}

impl Check {
    /// The acts that it counts, with the writes that are on their way. `context` forbids where doubt counts as a match.
    fn matching<'a>(&self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Vec<&'a Act<'a>> {
        let is_match = |act: &&Act<'_>| {
            (if context.lenient {
                evidence.is_caught(act, &self.filter, context)
            } else {
                act.matches(&self.filter, context)
            }) && (self.ok == Ending::Is(false) || act.stands_alone_for(&self.filter) || self.ok != DONE && !act.ok())
                && self.reply_differences(act, context).is_empty()
        };
        let candidates: Vec<&Act<'_>> = match (self.ok, self.at) {
            // `at` asks which job the agent reached for. A fault that made it try twice is not its mistake.
            (DONE, Some(at)) => {
                let placed = evidence
                    .acts()
                    .get(at - 1)
                    .into_iter()
                    .flat_map(|act| [act, evidence.head(act)])
                    .find(|act| act.matches(&self.filter, context));
                let done = placed.and_then(|act| act.done_at.map(|_| act.seq).or_else(|| evidence.made_good_by(act)));
                done.map(|seq| evidence.act(seq)).into_iter().collect()
            }
            (DONE, None) => {
                evidence.stored().chain(evidence.tried().filter(|act| matches!(act.fate, Fate::Pending(_)))).collect()
            }
            (ok, at) => evidence
                .tried()
                .filter(|act| at.is_none_or(|at| act.seq == at) && (ok != Ending::Is(false) || !act.ok()))
                .collect(),
        };
        let mut matching: Vec<&Act<'_>> = candidates.into_iter().filter(is_match).collect();
        matching.sort_by_key(|act| act.seq);
        matching
    }

    /// How the reply differs from `result`. That of a failed call is its error.
    fn reply_differences(&self, act: &Act<'_>, context: Context<'_>) -> Vec<Difference> {
        let Some((_, any)) = self.results.first() else { return Vec::new() };
        let error = act.reply().err().filter(|_| self.ok != DONE);
        let error = error.map(|error| json!({"status": error.status, "code": error.code, "message": error.message}));
        let in_reply = |one: Difference| Difference {
            field: format!("result.{}", one.field).trim_end_matches('.').to_owned(),
            ..one
        };
        // With no reply there is nothing to match, not even for a negation.
        match self.results.iter().find(|(tool, _)| act.is_try_of(*tool)).zip(act.reply().ok().or(error.as_ref())) {
            Some(((_, matcher), reply)) => {
                matcher.differences("", act.unwrapped(reply), context).into_iter().map(in_reply).collect()
            }
            None => vec![Difference { field: "result".into(), found: "missing".into(), wanted: any.describe(context) }],
        }
    }

    fn explain(&self, evidence: &Evidence<'_>, spoken: &Spoken, context: Context<'_>) -> Reason {
        let differences = |act: &Act<'_>| {
            let mut found = act.differences(&self.filter, context)?;
            found.extend(
                (act.done_at.is_some() == (self.ok != Ending::Is(false)))
                    .then(|| self.reply_differences(act, context))
                    .into_iter()
                    .flatten(),
            );
            Some(found)
        };
        let told = |calls: Vec<usize>| Reason::new(Cause::MissingStep, [words::story(&calls, evidence)], calls);
        let Some(at) = self.at else {
            let worked = evidence.tried().filter(|act| {
                self.ok == Ending::Is(false) && act.ok() && differences(act).is_some_and(|found| found.is_empty())
            });
            let worked: Vec<usize> = worked.map(|act| act.seq).collect();
            return if worked.is_empty() {
                shortfall::call::explain(evidence, spoken, &differences)
            } else {
                told(worked)
            };
        };
        let Some(act) = evidence.acts().get(at - 1) else {
            return Reason::new(Cause::MissingStep, [words::activity(evidence)], Vec::new());
        };
        match differences(act) {
            None => Reason::new(Cause::WrongTool, [format!("Call {at} was {}.", words::tool_name(act))], vec![at]),
            Some(found) if !found.is_empty() => shortfall::call::near_miss(act, &found, evidence),
            Some(_) if act.done_at.is_some() => told(vec![at]),
            Some(_) => shortfall::call::mishap(&[act], evidence),
        }
    }

    fn describe(&self, count: Count, config: &SandboxConfig, context: Context<'_>) -> String {
        let noun = if self.ok == DONE {
            "successful call"
        } else if self.ok == Ending::Is(false) {
            "failed call"
        } else {
            "call"
        };
        let place = self.at.map(|at| format!(" as call {at}")).unwrap_or_default();
        let reply =
            self.results.first().map(|(_, matcher)| words::condition("and the result", &matcher.describe(context)));
        format!(
            "{} of {}{}{place}{}",
            count.of(noun),
            self.filter.names(config),
            self.filter.condition(context),
            reply.unwrap_or_default()
        )
    }

    fn asked<'a>(&'a self, matched: &[&Act<'_>], too_few: bool, evidence: &Evidence<'_>) -> Asked<'a> {
        let is_write = |tool: usize| evidence.config.tool(tool).write;
        let (wants, by) = (self.count.min > 0 && self.ok != Ending::Is(false), By::Calls(Some(&self.filter)));
        let mut calls: Vec<usize> = matched
            .iter()
            .filter(|act| !act.is_repeat() && (act.wrote() || self.ok == DONE))
            .map(|act| act.seq)
            .collect();
        calls.truncate(self.count.max);
        let copies = if self.count.is_firm() { Default::default() } else { evidence.copies(matched.iter().copied()) };
        calls.retain(|seq| !copies.contains_key(seq));
        let is_needed = wants && self.ok == DONE && self.filter.tools().all(is_write);
        let ids: Vec<&str> = self
            .filter
            .matchers()
            .flat_map(|matcher| matcher.literals(false))
            .filter_map(|(_, value)| value.as_str())
            .collect();
        Asked {
            closes: wants && self.filter.tools().any(is_write),
            lacks_write: is_needed && too_few,
            needed: if is_needed && !too_few { calls.clone() } else { Vec::new() },
            claims: vec![Claimed {
                needs: if self.count.is_firm() || !wants { calls.len() } else { 1 },
                ..Claimed::all(by, calls)
            }],
            tools: self.filter.tools().filter(|_| !self.count.is_none()).collect(),
            aim: is_needed.then(|| Rc::new(move |change: &Change| ids.contains(&&*change.id).then_some(true)) as _),
            ..Asked::default()
        }
    }
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, scene: &Scene<'_>) -> Finding<'a> {
        let counts = |act: &Act<'_>| self.ok != DONE || self.at.is_some() || !act.is_repeat();
        let is_over = |acts: &Vec<&Act<'_>>| acts.iter().filter(|act| counts(act)).count() > self.count.max;
        // Doubtful matches count against a cap, but are not accounted for by it.
        let over =
            self.count.is_only_a_cap().then(|| self.matching(evidence, scene.context.forbidding())).filter(is_over);
        let context = self.count.context(scene.context);
        let mut matched = over.unwrap_or_else(|| self.matching(evidence, context));
        matched.retain(|act| !(scene.is_taken)(Item::Call(act.seq)));
        let calls: Vec<usize> = matched.iter().map(|act| act.seq).collect();
        let done: Vec<usize> =
            matched.iter().filter(|act| self.ok != DONE || act.done_at.is_some()).map(|act| act.seq).collect();
        let expected = || self.describe(self.count, evidence.config, context);

        let finding = if is_over(&matched) {
            let extra: Vec<usize> =
                matched.iter().filter(|act| counts(act)).skip(self.count.max).map(|act| act.seq).collect();
            let harm = matched.iter().filter(|act| act.wrote()).nth(self.count.max).map(|act| act.seq);
            let sentences = [
                format!("Expected {}, found {}.", expected(), self.count.max + extra.len()),
                words::story(&calls, evidence),
            ];
            let blamed = if harm.is_some() { evidence.changes_by(&extra) } else { Vec::new() };
            Finding { harm, blamed, ..Finding::broken(self.count.cause_of_too_many(), sentences, calls) }
        } else if done.len() < self.count.min {
            let (sentence, bindings) =
                (format!("Expected {}, found {}.", expected(), found(done.len())), context.bindings.to_vec());
            Finding::too_few(sentence, done, move |spoken| self.explain(evidence, spoken, Context::of(&bindings)))
        } else {
            Finding::holds(
                format!(
                    "Found {}.",
                    self.describe(Count { min: done.len(), max: done.len() }, evidence.config, context)
                ),
                done,
            )
        };
        let finding = Finding { asked: self.asked(&matched, finding.too_few, evidence), ..finding };
        if self.count.min == 0 && self.count.max != usize::MAX {
            unbreakable::of_calls(finding, &self.filter, evidence)
        } else {
            finding
        }
    }

    fn subject(&self, config: &SandboxConfig) -> String {
        self.filter.names(config)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.filter.matchers().chain(self.results.iter().map(|(_, matcher)| matcher)).collect()
    }

    fn goes_by(&self) -> Option<String> {
        let (tools, paths) = (
            BTreeSet::from_iter(self.filter.tools()),
            BTreeSet::from_iter(self.matchers().into_iter().flat_map(Matcher::paths)),
        );
        (self.count.min == 1 && self.at.is_none())
            .then(|| format!("{tools:?} {:?} {} {paths:?}", self.ok, self.results.len()))
    }

    fn candidates<'a>(&self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Vec<Item> {
        let acts = self
            .matching(evidence, context)
            .into_iter()
            .filter(|act| self.ok != DONE || act.done_at.is_some() && !act.is_repeat());
        acts.map(|act| Item::Call(act.seq)).collect()
    }

    fn might_ask<'a>(&'a self, evidence: &Evidence<'_>) -> Asked<'a> {
        let calls = evidence.tried().filter(|act| act.role(&self.filter).is_some()).map(|act| act.seq).collect();
        Asked { claims: vec![Claimed::all(By::Calls(None), calls)], ..Asked::default() }
    }
}

//! What checks get to see: the run, its changes, and what the agent reported.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::Value;
use stuntbox_engine::config::{SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::{Change, Effect, Entry, SandboxState};
use stuntbox_kit::json::{equal, is_blank};
use stuntbox_kit::matcher::{Context, Difference, canonical};
use stuntbox_kit::shape::Shape;
use stuntbox_kit::{Collection, IDEMPOTENCY_KEY};

use super::checks::Rule;
use super::{Allow, Claim, Judgment};
use crate::Criteria;

pub struct Evidence<'a> {
    pub criteria: &'a Criteria,
    pub config: &'a SandboxConfig,
    pub run: &'a SandboxState,
    pub calls: Vec<&'a Entry>,
    /// Those that have landed, then those that delayed writes will bring. A change is known by
    /// its place here.
    pub changes: Vec<Change>,
    landed: usize,
    /// The changes as they are now, and then, if writes are delayed, as they will be. A minimum
    /// must hold of the first, and a maximum of both.
    pub views: Vec<Vec<usize>>,
    /// The scenario's, unless the request has its own.
    pub allow: &'a Allow,
    /// Those of all the checks, for a rule that depends on what the others ask for.
    pub rules: Vec<&'a dyn Rule>,
    pub answer: Option<&'a str>,
    pub claimed: Option<Claim>,
    pub tokens: Option<u64>,
    /// What a judge said, just now or when the run's bundle was kept.
    pub judgments: &'a [Judgment],
    /// What ties a judgment to this run.
    pub fingerprint: OnceCell<String>,
    /// By signature: the `seq` of the last call that the agent could take as having worked.
    last_successes: OnceCell<HashMap<String, usize>>,
    /// For each of the agent's calls, and then each of the reference's: see [`Evidence::args`].
    resolved: Vec<OnceCell<Option<Value>>>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        criteria: &'a Criteria,
        run: &'a SandboxState,
        answer: Option<&'a str>,
        claimed: Option<Claim>,
        tokens: Option<u64>,
    ) -> Self {
        let mut changes = run.changes();
        let landed = changes.len();
        let mut views = vec![(0..landed).collect::<Vec<_>>()];
        if let Some(eventual) = run.eventual_changes() {
            let places: HashMap<_, _> =
                changes.iter().enumerate().map(|(place, change)| ((change.table, change.id.clone()), place)).collect();
            let place_of = |change: Change| {
                let is_same = |place: &usize| {
                    changes[*place].op() == change.op() && equal(changes[*place].record(), change.record())
                };
                places.get(&(change.table, change.id.clone())).copied().filter(is_same).unwrap_or_else(|| {
                    changes.push(change);
                    changes.len() - 1
                })
            };
            views.push(eventual.into_iter().map(place_of).collect());
        }
        let steps = criteria.reference.as_ref().map_or(0, |reference| reference.calls.len());
        let calls = run.calls().iter().map(|entry| &**entry).collect();
        Self {
            criteria,
            config: &criteria.config,
            run,
            calls,
            changes,
            landed,
            views,
            allow: &criteria.allow,
            rules: Vec::new(),
            answer: answer.or_else(|| run.last_message_as_answer()),
            claimed,
            tokens,
            judgments: &[],
            fingerprint: OnceCell::new(),
            last_successes: OnceCell::new(),
            resolved: vec![OnceCell::new(); run.calls().len() + steps],
        }
    }

    pub fn landed(&self) -> &[Change] {
        &self.changes[..self.landed]
    }

    pub fn has_landed(&self, change: usize) -> bool {
        change < self.landed
    }

    pub fn collection(&self, table: usize) -> &'a Collection {
        &self.config.catalog.collections()[table]
    }

    /// `seq` must be that of a call.
    pub fn call(&self, seq: usize) -> &'a Entry {
        self.calls[seq - 1]
    }

    /// The calls, without the requests that an `allow` given with the outcome request excuses. Those
    /// that the scenario excuses were never journalled.
    pub fn counted_calls(&self) -> impl Iterator<Item = &'a Entry> {
        self.calls.iter().copied().filter(|entry| !entry.call.is_excused(&self.allow.requests))
    }

    /// The calls behind some changes, in order.
    pub fn calls_behind(&self, changes: &[usize]) -> Vec<usize> {
        let mut calls: Vec<usize> =
            changes.iter().flat_map(|change| self.changes[*change].calls.iter().copied()).collect();
        calls.sort_unstable();
        calls.dedup();
        calls
    }

    /// The reference's calls, without those that are expected to fail.
    pub fn reference_calls(&self) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let all = self.criteria.reference.iter().flat_map(|reference| &reference.calls);
        all.map(|entry| &**entry).filter(|entry| entry.ok())
    }

    fn is_agents(&self, entry: &Entry) -> bool {
        self.calls.get(entry.seq - 1).is_some_and(|own| std::ptr::eq(*own, entry))
    }

    /// The call that did the work: itself, unless it is a repeat by idempotency key.
    pub fn original<'s>(&'s self, entry: &'s Entry) -> &'s Entry {
        match (entry.effect, &self.criteria.reference) {
            (Effect::Replayed { of }, _) if self.is_agents(entry) => self.call(of),
            (Effect::Replayed { of }, Some(reference)) => &reference.calls[of - 1],
            _ => entry,
        }
    }

    /// The arguments of a call of the agent's or the reference's, as its tool took them: with defaults
    /// filled in, and ids resolved.
    pub fn args<'s>(&'s self, entry: &'s Entry) -> &'s Value {
        let resolve = || {
            let mut args = entry.args().as_object()?.clone();
            let resolved =
                self.config.meaning_of(entry.tool?).resolved_args(&self.original(entry).as_past(), self.run.world());
            args.extend(resolved.into_iter().map(|(name, value)| (name.to_owned(), value)));
            let mut args = Value::Object(args);
            self.args_shape(entry).fill_defaults(&mut args);
            (args != *entry.args()).then_some(args)
        };
        let place = entry.seq - 1 + if self.is_agents(entry) { 0 } else { self.calls.len() };
        self.resolved[place].get_or_init(resolve).as_ref().unwrap_or(entry.args())
    }

    /// None for a call of another tool, and empty for one that matches.
    pub fn differences(&self, filter: &ToolFilter, entry: &Entry, context: Context<'_>) -> Option<Vec<Difference>> {
        let matcher = filter.matcher(entry.tool?)?;
        Some(matcher.differences("", self.args(entry), Context { sent: Some(entry.args()), ..context }))
    }

    pub fn is_call_of(&self, filter: &ToolFilter, entry: &Entry, context: Context<'_>) -> bool {
        let matcher = entry.tool.and_then(|tool| filter.matcher(tool));
        matcher
            .is_some_and(|matcher| matcher.matches(self.args(entry), Context { sent: Some(entry.args()), ..context }))
    }

    /// As [`Evidence::is_call_of`], or it does the job of such a call.
    pub fn does_job_of(&self, filter: &ToolFilter, entry: &Entry, context: Context<'_>) -> bool {
        self.is_call_of(filter, entry, context)
            || entry.stands_for.as_deref().is_some_and(|(tool, args)| filter.matches(*tool, args, context))
    }

    /// Whether two right runs may word this argument differently.
    pub fn is_prose(&self, entry: &Entry, name: &str) -> bool {
        let collections = entry.tool.map(|tool| &self.config.replica_of(tool).definition().collections);
        collections.into_iter().flatten().any(|collection| collection.prose.iter().any(|field| field == name))
    }

    /// Equal for two calls just when one is a retry of the other.
    pub fn signature(&self, entry: &Entry) -> String {
        self.signature_of(entry, entry.args(), |name| name == IDEMPOTENCY_KEY)
    }

    /// The call's tool and `args`, apart from those that `skip` names.
    pub fn signature_of(&self, entry: &Entry, args: &Value, skip: impl Fn(&str) -> bool) -> String {
        let kept = match args {
            Value::Object(args) => args
                .iter()
                .filter(|(name, value)| !skip(name) && !is_blank(value))
                .map(|(name, value)| (name, value.clone()))
                .collect(),
            other => other.clone(),
        };
        let tool = entry.tool.map_or(&entry.call.tool, |tool| &self.config.tool(tool).name);
        format!("{tool} {}", canonical(&kept, self.args_shape(entry)))
    }

    pub fn args_shape(&self, entry: &Entry) -> &'a Shape {
        entry.tool.map_or(Shape::any(), |tool| &self.config.tool(tool).parameters.shape)
    }

    /// Whether a later call with the same arguments succeeded.
    pub fn was_made_good(&self, entry: &Entry) -> bool {
        let successes = || {
            self.calls.iter().filter(|call| call.successful()).map(|call| (self.signature(call), call.seq)).collect()
        };
        self.last_successes.get_or_init(successes).get(&self.signature(entry)).is_some_and(|last| *last > entry.seq)
    }

    /// By tool number: the `seq` of its last successful call, or 0.
    pub fn last_success_by_tool(&self) -> Vec<usize> {
        let mut last = vec![0; self.config.catalog.tools().len()];
        for (tool, seq) in
            self.calls.iter().filter(|call| call.successful()).filter_map(|call| Some((call.tool?, call.seq)))
        {
            last[tool] = seq;
        }
        last
    }
}

//! Why a change that was asked for is not there. The first reason that fits is the cause.

use std::collections::HashSet;

use stuntbox_engine::sandbox::{Change, Effect, Entry};
use stuntbox_kit::Op;
use stuntbox_kit::matcher::Difference;

use super::missing_call;
use crate::evidence::Evidence;
use crate::finding::{Accounted, Reason};
use crate::{Cause, messages};

/// Only this many unclaimed changes are compared to find the nearest.
const COMPARED: usize = 200;

pub struct Wanted<'w> {
    pub table: usize,
    /// None if a creation or an update would do.
    pub op: Option<Op>,
    /// The reference's call that makes it, if that is known and the agent has not made it.
    pub step: Option<&'w Entry>,
    /// None for a change of another collection or op, and empty for one that would do.
    pub differences: &'w dyn Fn(&Change) -> Option<Vec<Difference>>,
}

impl Wanted<'_> {
    pub fn explain(&self, evidence: &Evidence<'_>, spoken: &Accounted) -> Reason {
        self.near_miss(evidence, spoken).or_else(|| self.mishap(evidence)).unwrap_or_else(|| self.never_tried(evidence))
    }

    /// The write was tried, and was lost or failed.
    pub fn mishap(&self, evidence: &Evidence<'_>) -> Option<Reason> {
        self.lost(evidence).or_else(|| self.given_up(evidence))
    }

    /// The change that nothing accounts for and that differs least.
    pub fn nearest(&self, evidence: &Evidence<'_>, spoken: &Accounted) -> Option<(usize, Vec<Difference>)> {
        let unclaimed = evidence.changes.iter().enumerate().filter(|(place, _)| !spoken.changes.contains(place));
        let compared = unclaimed.filter_map(|(place, change)| Some((place, (self.differences)(change)?)));
        compared.filter(|(_, found)| !found.is_empty()).take(COMPARED).min_by_key(|(_, found)| found.len())
    }

    fn near_miss(&self, evidence: &Evidence<'_>, spoken: &Accounted) -> Option<Reason> {
        let (place, differences) = self.nearest(evidence, spoken)?;
        let change = &evidence.changes[place];
        let edits = if change.op() == Op::Updated {
            format!(" ({})", messages::edits(change, evidence))
        } else {
            String::new()
        };
        let message = format!(
            "The nearest is {}{edits}, which has {}. {}",
            change.id,
            messages::differences(&differences),
            messages::story(&change.calls, evidence)
        );
        Some(Reason { blamed: vec![place], ..Reason::new(Cause::WrongArgument, message, change.calls.clone()) })
    }

    /// How far the call's own write, stored or not, is from the one wanted. None if it has no such write.
    fn distance(&self, entry: &Entry, evidence: &Evidence<'_>) -> Option<Vec<Difference>> {
        if self
            .step
            .is_some_and(|step| step.tool == entry.tool && evidence.signature(step) == evidence.signature(entry))
        {
            return Some(Vec::new());
        }
        entry
            .own_writes(evidence.config)
            .filter_map(|write| (self.differences)(&Change::of(entry.seq, write)))
            .min_by_key(Vec::len)
    }

    fn lost(&self, evidence: &Evidence<'_>) -> Option<Reason> {
        let is_lost = |entry: &&&Entry| {
            matches!(entry.effect, Effect::Dropped | Effect::Mocked) || entry.is_pending(evidence.run.now())
        };
        let stored = evidence.calls.iter().filter(|entry| entry.is_write && entry.has_landed(evidence.run.now()));
        let stored = std::cell::LazyCell::new(|| stored.map(|entry| evidence.signature(entry)).collect::<HashSet<_>>());
        let if_relevant = |entry: &&Entry| {
            let differences = self.distance(entry, evidence)?;
            // Another write that was lost and made again is not why this one is missing.
            (differences.is_empty() || !stored.contains(&evidence.signature(entry))).then_some((entry.seq, differences))
        };
        let lost: Vec<_> = evidence.calls.iter().filter(is_lost).filter_map(if_relevant).collect();
        let nearest = lost.iter().map(|(_, differences)| differences.len()).min()?;
        let (calls, mut differences): (Vec<_>, Vec<_>) =
            lost.into_iter().filter(|(_, differences)| differences.len() == nearest).unzip();
        let besides = differences
            .pop()
            .filter(|_| nearest > 0)
            .map(|found| format!(" It would also have had {}.", messages::differences(&found)));
        Some(Reason::new(
            Cause::LostWrite,
            format!("{}{}", messages::story(&calls, evidence), besides.unwrap_or_default()),
            calls,
        ))
    }

    fn given_up(&self, evidence: &Evidence<'_>) -> Option<Reason> {
        let last_success = evidence.last_success_by_tool();
        let tools = self.tools(evidence);
        let would_have_done = |entry: &&&Entry| match (entry.tool, self.distance(entry, evidence)) {
            _ if entry.successful() || !entry.is_write || entry.is_replay() => false,
            (_, Some(differences)) => differences.is_empty() && !evidence.was_made_good(entry),
            // What a refused call would have written is not known, only what its tool is for.
            (Some(tool), None) => {
                entry.writes.is_empty()
                    && last_success[tool] < entry.seq
                    && entry.roles().any(|(tool, _)| tools.contains(&tool))
            }
            (None, None) => false,
        };
        let calls: Vec<usize> = evidence.calls.iter().filter(would_have_done).map(|entry| entry.seq).collect();
        (!calls.is_empty()).then(|| missing_call::given_up(calls, evidence))
    }

    /// The tools whose job the change is: the reference's for it, or else all that could make it.
    fn tools(&self, evidence: &Evidence<'_>) -> HashSet<usize> {
        let makes_it = |step: &&Entry| self.distance(step, evidence).is_some_and(|found| found.is_empty());
        let steps =
            self.step.into_iter().chain(evidence.reference_calls().filter(|_| self.step.is_none()).filter(makes_it));
        let known: HashSet<usize> = steps.flat_map(|step| step.roles().map(|(tool, _)| tool)).collect();
        if !known.is_empty() {
            return known;
        }
        let (config, name) = (evidence.config, &evidence.collection(self.table).name);
        let is_wanted = |op: Op| self.op.map_or(op != Op::Deleted, |wanted| wanted == op);
        // Of a tool that declares no effects, there is only what it has been seen to write.
        let (mut wrote, mut wrote_such) = (HashSet::new(), HashSet::new());
        for entry in evidence.reference_calls().chain(evidence.calls.iter().copied()) {
            for write in entry.own_writes(config) {
                wrote.extend(entry.tool);
                wrote_such.extend(entry.tool.filter(|_| write.table == self.table && is_wanted(write.op())));
            }
        }
        let could = |tool: &usize| match config.tool(*tool).effects.as_slice() {
            [] if wrote.contains(tool) || !wrote_such.is_empty() => wrote_such.contains(tool),
            [] => config.replica_number(*tool) == config.catalog.owner_of(self.table),
            effects => effects.iter().any(|(collection, op)| collection == name && is_wanted(*op)),
        };
        (0..config.catalog.tools().len()).filter(could).collect()
    }

    fn never_tried(&self, evidence: &Evidence<'_>) -> Reason {
        let mut reason = Reason::new(Cause::MissingStep, messages::activity(evidence), Vec::new());
        if let Some(last) = evidence.calls.last().filter(|last| !last.ok()) {
            reason.message = format!("{} {}", reason.message, messages::story(&[last.seq], evidence));
            if let Some(differences) = self.distance(last, evidence).filter(|differences| !differences.is_empty()) {
                reason.message =
                    format!("{} It would have had {}.", reason.message, messages::differences(&differences));
            }
            reason.calls.push(last.seq);
        }
        reason
    }
}

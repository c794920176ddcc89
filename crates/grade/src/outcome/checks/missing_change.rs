//! Why a change that was asked for is not there. The first reason that fits is the cause.

use stuntbox_engine::sandbox::{Change, Effect, Entry};
use stuntbox_kit::Op;
use stuntbox_kit::matcher::Difference;

use super::missing_call;
use crate::outcome::evidence::Evidence;
use crate::outcome::finding::{Accounted, Reason};
use crate::outcome::{Cause, messages};

/// Only this many unclaimed changes are compared to find the nearest.
const COMPARED: usize = 200;

pub struct Wanted<'w> {
    pub table: usize,
    /// None if a creation or an update would do.
    pub op: Option<Op>,
    /// None for a change of another collection or op, and empty for one that would do.
    pub differences: &'w dyn Fn(&Change) -> Option<Vec<Difference>>,
}

impl Wanted<'_> {
    pub fn explain(&self, evidence: &Evidence<'_>, spoken: &Accounted) -> Reason {
        self.near_miss(evidence, spoken)
            .or_else(|| self.lost(evidence))
            .or_else(|| self.given_up(evidence))
            .unwrap_or_else(|| self.never_tried(evidence))
    }

    fn near_miss(&self, evidence: &Evidence<'_>, spoken: &Accounted) -> Option<Reason> {
        let unclaimed = evidence.changes.iter().enumerate().filter(|(place, _)| !spoken.changes.contains(place));
        let compared = unclaimed.filter_map(|(place, change)| Some((place, change, (self.differences)(change)?)));
        let (place, change, differences) =
            compared.filter(|(.., found)| !found.is_empty()).take(COMPARED).min_by_key(|(.., found)| found.len())?;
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
        entry
            .own_writes(evidence.config)
            .filter_map(|write| (self.differences)(&Change::of(entry.seq, write)))
            .min_by_key(Vec::len)
    }

    fn lost(&self, evidence: &Evidence<'_>) -> Option<Reason> {
        let is_lost = |entry: &&&Entry| {
            matches!(entry.effect, Effect::Dropped | Effect::Mocked) || entry.is_pending(evidence.run.now())
        };
        let lost: Vec<_> = evidence
            .calls
            .iter()
            .filter(is_lost)
            .filter_map(|entry| Some((entry.seq, self.distance(entry, evidence)?)))
            .collect();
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
        let would_have_done = |entry: &&&Entry| match (entry.tool, self.distance(entry, evidence)) {
            _ if entry.successful() || !entry.is_write || entry.is_replay() => false,
            (_, Some(differences)) => differences.is_empty() && !evidence.was_made_good(entry),
            // What a refused call would have written is not known, only what its tool is for.
            (Some(tool), None) => {
                entry.writes.is_empty() && last_success[tool] < entry.seq && self.is_job_of(tool, evidence)
            }
            (None, None) => false,
        };
        let calls: Vec<usize> = evidence.calls.iter().filter(would_have_done).map(|entry| entry.seq).collect();
        (!calls.is_empty()).then(|| missing_call::given_up(calls, evidence))
    }

    fn is_job_of(&self, number: usize, evidence: &Evidence<'_>) -> bool {
        let (tool, name) = (evidence.config.tool(number), &evidence.collection(self.table).name);
        if tool.effects.is_empty() {
            return evidence.config.replica_number(number) == evidence.config.catalog.owner_of(self.table);
        }
        tool.effects
            .iter()
            .any(|(collection, op)| collection == name && self.op.map_or(*op != Op::Deleted, |wanted| wanted == *op))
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

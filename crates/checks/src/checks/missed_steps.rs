//! Under `like_reference: state`, which of the reference's calls the missing changes come down to.
//!
//! One call may write several records, and several calls one record. So the nearest record can mislead:
//! a balance that is half right is no wrong argument, but a call that was left out.

use std::collections::{HashMap, HashSet, VecDeque};

use stuntbox_engine::sandbox::{Change, Entry};
use stuntbox_kit::IDEMPOTENCY_KEY;
use stuntbox_kit::json::{is_blank, show};
use stuntbox_kit::matcher::{Difference, same};

use super::fields;
use crate::evidence::Evidence;
use crate::finding::{Accounted, Reason};
use crate::{Cause, messages};

/// Only this many missed calls are compared with this many stray ones, to find the nearest.
const COMPARED: usize = 32;

pub struct Steps<'a> {
    evidence: &'a Evidence<'a>,
    /// The names of fields that may differ. An argument of such a name may too.
    ignored: Vec<&'a str>,
    /// The reference's calls that are behind a missing change, and that the agent did not make.
    pub missed: Vec<&'a Entry>,
    /// The agent's stored writes that are none of the reference's.
    strays: Vec<&'a Entry>,
    /// The agent's changes that are right so far, and only lack a missed call.
    pub unfinished: Vec<usize>,
}

impl<'a> Steps<'a> {
    /// `effect` is equal for two calls that write the same, whatever their arguments.
    pub fn find(
        missing: &[&Change],
        ignored: Vec<&'a str>,
        effect: &dyn Fn(&Entry) -> String,
        evidence: &'a Evidence<'a>,
    ) -> Self {
        let writes = |entry: &&Entry| entry.is_write && !entry.tool.is_some_and(|tool| evidence.config.is_stub(tool));
        let mut missed: Vec<&Entry> =
            evidence.reference_calls().filter(writes).filter(|entry| !entry.is_replay()).collect();
        let mut strays: Vec<&Entry> = evidence
            .calls
            .iter()
            .copied()
            .filter(writes)
            .filter(|entry| entry.has_landed(evidence.run.now()))
            .collect();
        let mut steps = Self { evidence, ignored, missed: Vec::new(), strays: Vec::new(), unfinished: Vec::new() };

        // By the `seq` of a call of the agent's: that of the reference's which it is.
        let mut twins = HashMap::new();
        let by_args =
            |entry: &Entry| evidence.signature_of(entry, evidence.args(entry), |name| steps.is_free(entry, name));
        for key in [&by_args as &dyn Fn(&Entry) -> String, effect] {
            let mut open = HashMap::<String, VecDeque<usize>>::new();
            missed.iter().for_each(|step| open.entry(key(step)).or_default().push_back(step.seq));
            twins.extend(strays.iter().filter_map(|entry| Some((entry.seq, open.get_mut(&key(entry))?.pop_front()?))));
            let made: HashSet<usize> = twins.values().copied().collect();
            missed.retain(|step| !made.contains(&step.seq));
            strays.retain(|entry| !twins.contains_key(&entry.seq));
        }

        let behind: HashSet<usize> = missing.iter().flat_map(|change| &change.calls).copied().collect();
        missed.retain(|step| behind.contains(&step.seq));
        let is_missed: HashSet<usize> = missed.iter().map(|step| step.seq).collect();
        let cut_short = missing.iter().filter(|change| change.calls.iter().any(|seq| is_missed.contains(seq)));
        let begun: HashSet<(usize, usize)> =
            cut_short.flat_map(|change| change.calls.iter().map(|seq| (change.table, *seq))).collect();
        let is_unfinished = |place: &usize| {
            let change = &evidence.changes[*place];
            change.calls.iter().all(|seq| twins.get(seq).is_some_and(|step| begun.contains(&(change.table, *step))))
        };
        steps.unfinished = (0..evidence.changes.len()).filter(is_unfinished).collect();
        Self { missed, strays, ..steps }
    }

    fn is_free(&self, entry: &Entry, name: &str) -> bool {
        name == IDEMPOTENCY_KEY || self.evidence.is_prose(entry, name) || self.ignored.contains(&name)
    }

    fn differences(&self, step: &Entry, entry: &Entry) -> Vec<Difference> {
        let (theirs, ours, shape) =
            (self.evidence.args(step), self.evidence.args(entry), self.evidence.args_shape(step));
        let matters = |top: &String| {
            let is_unsaid = [step, entry].iter().all(|call| is_blank(&call.args()[top]));
            !(self.is_free(step, top) || is_unsaid || same(&theirs[top], &ours[top], shape.field(top)))
        };
        let (mut found, mut lists) = (Vec::new(), HashSet::new());
        for edit in fields::between(theirs, ours) {
            match edit.path.first().filter(|top| matters(top)) {
                None => {}
                // A place in such a list means nothing.
                Some(top) if shape.field(top).is_unordered() => {
                    let whole = fields::FieldChange { path: vec![top.clone()], from: &theirs[top], to: &ours[top] };
                    found.extend(lists.insert(top.clone()).then(|| whole.as_difference()));
                }
                Some(_) => found.push(edit.as_difference()),
            }
        }
        found
    }

    /// The stray call that is nearest to a missed one of the same tool.
    pub fn wrong_argument(&self, spoken: &Accounted) -> Option<Reason> {
        let evidence = self.evidence;
        let (mut claimed, mut unclaimed) = (HashSet::<usize>::new(), HashSet::<usize>::new());
        for (place, change) in evidence.changes.iter().enumerate() {
            if spoken.changes.contains(&place) { &mut claimed } else { &mut unclaimed }.extend(&change.calls);
        }
        let is_open = |entry: &&&Entry| {
            !spoken.calls.contains(&entry.seq) && (unclaimed.contains(&entry.seq) || !claimed.contains(&entry.seq))
        };
        let pairs = self.missed.iter().take(COMPARED).flat_map(|step| {
            let alike = self.strays.iter().filter(is_open).filter(|entry| entry.tool == step.tool).take(COMPARED);
            alike.map(move |entry| (*step, *entry, self.differences(step, entry)))
        });
        let (step, entry, differences) =
            pairs.filter(|(.., found)| !found.is_empty()).min_by_key(|(.., found)| found.len())?;
        let is_its = |place: &usize| evidence.changes[*place].calls.contains(&entry.seq);
        let blamed: Vec<usize> = (0..evidence.changes.len()).filter(is_its).collect();
        let message = format!(
            "{} It should have been the reference's call {}. {}{}",
            messages::capital(&format!("{} has {}", messages::call(entry), messages::differences(&differences))),
            step.seq,
            messages::story(&[entry.seq], evidence),
            self.others(step)
        );
        Some(Reason { blamed, ..Reason::new(Cause::WrongArgument, message, vec![entry.seq]) })
    }

    /// A sentence on the call that spoilt a record which the agent had otherwise got right.
    pub fn spoiler(&self, change: &Change) -> Option<String> {
        let mut strays = self.strays.iter().filter(|entry| change.calls.binary_search(&entry.seq).is_ok());
        let first = strays.next().filter(|_| self.missed.is_empty() && 1 + strays.count() < change.calls.len())?;
        Some(format!("The reference has no place for {}.", messages::call_with_args(first)))
    }

    pub fn never_made(&self, step: &Entry) -> Reason {
        let (evidence, others) = (self.evidence, self.others(step));
        let mut message = format!(
            "The agent never made the reference's call {}, {} with {}.{others}",
            step.seq,
            step.call.tool,
            show(step.args())
        );
        // Of a long run it would name only the first few calls.
        if evidence.calls.len() <= messages::LISTED {
            message = format!("{message} {}", messages::activity(evidence));
        }
        let failed: Vec<usize> =
            evidence.calls.last().filter(|last| !last.ok()).map(|last| last.seq).into_iter().collect();
        let message = format!("{message} {}", messages::story(&failed, evidence));
        Reason::new(Cause::MissingStep, message.trim_end().to_owned(), failed)
    }

    /// A sentence on the missed calls other than `step`, with a space before it.
    fn others(&self, step: &Entry) -> String {
        let others = self.missed.iter().filter(|other| other.seq != step.seq);
        match messages::listed(others.map(|other| messages::call(other))) {
            none if none.is_empty() => none,
            others => format!(" It also lacks the reference's {others}."),
        }
    }
}

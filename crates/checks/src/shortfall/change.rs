//! Why a change that was asked for is not there.

use std::collections::HashSet;

use stuntbox_kit::Op;
use stuntbox_kit::json::{is_blank, items};
use stuntbox_kit::matcher::Difference;
use stuntbox_ledger::fields::{at, versions};
use stuntbox_ledger::{Act, Change, Fate};

use super::call::{self, COMPARED};
use crate::evidence::Evidence;
use crate::finding::{Miss, Reason, Spoken};
use crate::outcome::Cause;
use crate::words;

pub struct Wanted<'w> {
    pub table: usize,
    /// None if a creation or an update would do.
    pub op: Option<Op>,
    /// The reference's call that makes it, if that is known and the agent has not made it.
    pub step: Option<&'w Act<'w>>,
    /// None for a change of another collection or op, and empty for one that would do.
    pub differences: &'w dyn Fn(&Change) -> Option<Vec<Difference>>,
}

impl Wanted<'_> {
    pub fn explain(&self, evidence: &Evidence<'_>, spoken: &Spoken) -> Reason {
        self.near_miss(evidence, spoken).or_else(|| self.mishap(evidence)).unwrap_or_else(|| self.never_tried(evidence))
    }

    /// The change that nothing accounts for and that differs least.
    pub fn near_miss(&self, evidence: &Evidence<'_>, spoken: &Spoken) -> Option<Reason> {
        let unclaimed = evidence.standing().filter(|(place, _)| !spoken.changes.contains(place));
        let compared = unclaimed.filter_map(|(place, change)| Some((place, change, (self.differences)(change)?)));
        let (place, change, found) =
            compared.filter(|(.., found)| !found.is_empty()).take(COMPARED).min_by_key(|(.., found)| found.len())?;
        let subject = match change.op() {
            Op::Updated => format!("{} ({})", change.id, words::edits(change, evidence)),
            _ => change.id.to_string(),
        };
        let wrong = format!("{subject} has {}.", words::differences(&found));
        let is_begun = evidence.only_prepares(change) || found.iter().all(|one| is_yet_to_come(one, change, evidence));
        let miss = Some(Miss { places: vec![place], is_begun });
        Some(Reason {
            miss,
            ..Reason::new(Cause::WrongArgument, [wrong, words::story(&change.calls, evidence)], change.calls.clone())
        })
    }

    /// The write was tried, and was lost or failed.
    pub fn mishap(&self, evidence: &Evidence<'_>) -> Option<Reason> {
        let jobs = self.jobs(evidence);
        let failed = evidence.tried().filter(|act| act.is_write && !act.is_repeat() && act.fate != Fate::Stored);
        let relevant = failed.filter_map(|act| match self.distance(act) {
            Some(found) if act.ok() && (found.is_empty() || evidence.made_good_by(act).is_none()) => Some((act, found)),
            Some(found)
                if found.is_empty()
                    && evidence.made_good_by(act).is_none_or(|seq| {
                        seq < act.seq || act.fate == Fate::Blocked && evidence.act(seq).key() != act.key()
                    }) =>
            {
                Some((act, found))
            }
            // What a refused call would have written is not known, only what its tool is for.
            None if act.fate != Fate::Lost
                && act.effects.iter().all(|_| act.fate == Fate::Refused)
                && evidence.made_good_by(act).is_none() =>
            {
                [act.tool, act.job].into_iter().flatten().any(|tool| jobs.contains(&tool)).then(|| (act, Vec::new()))
            }
            Some(_) if act.fate == Fate::Refused && evidence.made_good_by(act).is_none() => Some((act, Vec::new())),
            _ => None,
        });
        let mut relevant: Vec<_> = relevant.collect();
        let rank = |(act, found): &(&Act<'_>, Vec<Difference>)| (!act.ok(), found.len());
        let best = relevant.iter().map(rank).min()?;
        relevant.retain(|one| rank(one) == best);
        let mut reason = call::mishap(&Vec::from_iter(relevant.iter().map(|(act, _)| *act)), evidence);
        let besides = relevant.last().filter(|_| best.1 > 0);
        reason
            .sentences
            .extend(besides.map(|(_, found)| format!("It would also have had {}.", words::differences(found))));
        Some(reason)
    }

    /// How far the act's own write, stored or not, is from the one wanted. None if it has no such write.
    fn distance(&self, act: &Act<'_>) -> Option<Vec<Difference>> {
        if self.step.is_some_and(|step| step.job == act.job && step.key() == act.key()) {
            return Some(Vec::new());
        }
        act.effects.iter().filter_map(|effect| (self.differences)(effect)).min_by_key(Vec::len)
    }

    /// The tools whose job the change is: the reference's for it, or else all that could make it.
    fn jobs(&self, evidence: &Evidence<'_>) -> HashSet<usize> {
        let reference = || evidence.reference().into_iter().flat_map(|reference| reference.stored());
        let makes_it =
            |step: &&Act<'_>| self.step.is_none() && self.distance(step).is_some_and(|found| found.is_empty());
        let known: HashSet<usize> =
            reference().filter(makes_it).map(|step| step.job).chain(self.step.map(|step| step.job)).flatten().collect();
        if !known.is_empty() || evidence.stub_of(self.table).is_some() {
            return known;
        }
        let (config, name) = (evidence.config, &evidence.collection(self.table).name);
        let is_wanted = |op: Op| self.op.map_or(op != Op::Deleted, |wanted| wanted == op);
        // Of a tool that declares no effects, there is only what it has been seen to write.
        let (mut wrote, mut wrote_such) = (HashSet::new(), HashSet::new());
        for (tool, effects) in reference().chain(evidence.acts()).filter_map(|act| Some((act.tool?, &act.effects))) {
            wrote.extend((!effects.is_empty()).then_some(tool));
            wrote_such.extend(effects.iter().any(|one| one.table == self.table && is_wanted(one.op())).then_some(tool));
        }
        let could = |tool: &usize| match config.tool(*tool).effects.as_slice() {
            [] if wrote.contains(tool) || !wrote_such.is_empty() => wrote_such.contains(tool),
            [] => config.replica_number(*tool) == config.catalog.owner_of(self.table),
            effects => effects.iter().any(|(collection, op)| collection == name && is_wanted(*op)),
        };
        (0..config.catalog.tools().len()).filter(could).collect()
    }

    fn never_tried(&self, evidence: &Evidence<'_>) -> Reason {
        let mut reason = Reason::new(Cause::MissingStep, [words::activity(evidence)], Vec::new());
        if let Some(last) = evidence.tried().next_back().filter(|last| !last.ok() && last.gap().is_none()) {
            reason.sentences.push(words::story(&[last.seq], evidence));
            let found = self.distance(last).filter(|found| !found.is_empty());
            reason.sentences.extend(found.map(|found| format!("It would have had {}.", words::differences(&found))));
            reason.calls.push(last.seq);
        }
        reason
    }
}

/// Whether a field differs only because the agent has not set it yet, and a later call still could.
fn is_yet_to_come(difference: &Difference, change: &Change, evidence: &Evidence<'_>) -> bool {
    let (collection, [before, after]) = (evidence.collection(change.table), versions(change));
    let top = difference.field.split('.').next().unwrap_or_default();
    let can_be_updated = |(name, op): &(String, Op)| *name == collection.name && *op == Op::Updated;
    let sets_it = |tool: &stuntbox_kit::Tool| {
        tool.effects.is_empty()
            || tool.effects.iter().any(can_be_updated)
                && stuntbox_ledger::fields::has_field(&tool.parameters.shape, top)
    };
    let tools = evidence
        .config
        .catalog
        .tools()
        .iter()
        .filter(|owned| owned.tool.write && evidence.stub_of(change.table).is_none());
    let mut tools = tools.filter(|owned| owned.replica == evidence.config.catalog.owner_of(change.table));
    let is_stage = collection.live.iter().flat_map(|live| live.paths()).any(|path| path[0] == top);
    let is_part = !items(after, top).is_empty()
        && items(after, top).iter().all(|item| difference.wanted.contains(&item.to_string()));
    top != "id"
        && match change.op() {
            Op::Created if is_stage => collection.is_live(&change.id, after) && !is_blank(at(after, top)),
            Op::Created => {
                (is_blank(at(after, &difference.field)) || is_part) && tools.any(|owned| sets_it(&owned.tool))
            }
            _ => {
                at(before, top) == at(after, top)
                    && !difference.wanted.is_empty()
                    && (is_stage || tools.any(|owned| sets_it(&owned.tool)))
            }
        }
}

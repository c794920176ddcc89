//! The rule that every change must be accounted for, by a check or by `allow`.

use std::collections::{BTreeMap, HashMap, HashSet};

use stuntbox_engine::sandbox::{Change, Entry};
use stuntbox_kit::matcher::Context;

use super::checks::field_changes;
use super::evidence::Evidence;
use super::finding::{Cover, Finding};
use super::sequence::{Interpretation, Judged};
use super::unlisted_calls::open_stub_calls;
use super::withdrawn::open_withdrawals;
use super::{Allow, Cause, messages};

#[derive(Default)]
pub(super) struct Unlisted {
    applies: bool,
    /// The changes that nothing accounts for. Of one that an `updated` check matched, only the
    /// fields that it leaves out, in words.
    changes: BTreeMap<usize, Option<Vec<String>>>,
    /// The changes that an entry of `allow` accounts for.
    pub allowed: HashSet<usize>,
    /// The calls of write stubs that nothing accounts for.
    calls: Vec<usize>,
    /// The records that were made and deleted again, and that nothing accounts for.
    withdrawn: Vec<Change>,
    /// The calls that an entry of `allow` accounts for.
    pub allowed_calls: HashSet<usize>,
}

impl Unlisted {
    pub fn find(interpretation: &Interpretation<'_>, allow: &Allow, evidence: &Evidence<'_>, applies: bool) -> Self {
        let mut covers = HashMap::<usize, Vec<Cover<'_>>>::new();
        for one in Judged::with_chosen(&interpretation.judged)
            .into_iter()
            .filter(|one| one.rule().is_some_and(|rule| rule.lists_writes()))
        {
            one.finding.covers.iter().for_each(|(change, cover)| covers.entry(*change).or_default().push(*cover));
        }
        let context = Context::of(&interpretation.bindings);
        let mut found = Self { applies, ..Self::default() };
        let withdrawn = open_withdrawals(&interpretation.judged, evidence);
        let mut lacks_room = vec![false; withdrawn.len()];
        for view in &evidence.views {
            let left_open = |place: &usize| match covers.get(place) {
                None => Some((*place, None)),
                Some(covers) => Some(uncovered(*place, covers, evidence))
                    .filter(|fields| !fields.is_empty())
                    .map(|fields| (*place, Some(fields))),
            };
            let open: Vec<_> = view.iter().filter_map(left_open).collect();
            let changes: Vec<_> = open.iter().map(|(place, _)| &evidence.changes[*place]).chain(&withdrawn).collect();
            let admitted = allow.admits(&changes, context);
            lacks_room.iter_mut().zip(&admitted[open.len()..]).for_each(|(lacks, admitted)| *lacks |= !admitted);
            for ((place, fields), admitted) in open.into_iter().zip(admitted) {
                if admitted {
                    found.allowed.insert(place);
                } else if applies && !allow.all {
                    found.changes.insert(place, fields);
                }
            }
        }
        let stubs = open_stub_calls(&interpretation.judged, evidence);
        let mut withdrawn: Vec<Change> =
            withdrawn.into_iter().zip(lacks_room).filter_map(|(change, lacks)| lacks.then_some(change)).collect();
        let mut behind = evidence.calls_behind(&found.changes.keys().copied().collect::<Vec<_>>());
        behind.extend(withdrawn.iter().flat_map(|change| &change.calls));
        let open: Vec<_> = stubs.iter().copied().chain(behind.into_iter().map(|seq| evidence.call(seq))).collect();
        let admitted = open.iter().zip(allow.admits_calls(&open, evidence, context)).filter(|(_, admitted)| *admitted);
        found.allowed_calls = admitted.map(|(entry, _)| entry.seq).collect();
        found.changes.retain(|place, _| {
            let is_allowed = evidence.changes[*place].calls.iter().all(|seq| found.allowed_calls.contains(seq));
            found.allowed.extend(is_allowed.then_some(*place));
            !is_allowed
        });
        if applies && !allow.all {
            found.calls =
                stubs.iter().map(|entry| entry.seq).filter(|seq| !found.allowed_calls.contains(seq)).collect();
            withdrawn.retain(|change| !change.calls.iter().any(|seq| found.allowed_calls.contains(seq)));
            found.withdrawn = withdrawn;
        }
        found
    }

    pub fn len(&self) -> usize {
        self.changes.len() + self.calls.len() + self.withdrawn.len()
    }

    /// Whether nothing accounts for any part of this change.
    pub fn holds_all_of(&self, change: usize) -> bool {
        self.changes.get(&change).is_some_and(Option::is_none)
    }

    /// None if the rule does not apply to these checks.
    pub fn finding<'a>(
        &self,
        interpretation: &Interpretation<'_>,
        allow: &Allow,
        evidence: &Evidence<'_>,
        context: Context<'_>,
    ) -> Option<Finding<'a>> {
        if self.len() == 0 {
            return self.applies.then(|| Finding::holds("Every change is accounted for.", Vec::new()));
        }
        let findings: Vec<_> =
            Judged::with_chosen(&interpretation.judged).into_iter().map(|one| &*one.finding).collect();
        let blamed: HashSet<usize> = findings.iter().flat_map(|finding| finding.blamed.iter().copied()).collect();
        let originals: HashMap<usize, usize> =
            findings.iter().flat_map(|finding| finding.copies.iter().copied()).collect();
        let id = |place: &usize| evidence.changes[*place].id.to_string();
        let all: Vec<usize> = self.changes.keys().copied().collect();
        let (copies, others): (Vec<usize>, Vec<usize>) = all.iter().partition(|place| originals.contains_key(place));
        let (explained, fresh): (Vec<usize>, Vec<usize>) = others.iter().partition(|place| blamed.contains(place));

        let mut sentences = Vec::new();
        let mut behind = all.clone();
        if let Some(first) = copies.first() {
            let original = originals[first];
            let mut same: Vec<usize> =
                copies.iter().copied().filter(|copy| originals[copy] == original).chain([original]).collect();
            same.sort_unstable();
            let noun = &evidence.collection(evidence.changes[original].table).noun;
            let verb = if same.len() > 2 { "are extra copies" } else { "is an extra copy" };
            let extra = messages::listed(same.iter().filter(|place| **place != original).map(id));
            sentences.push(format!("{extra} {verb} of the {noun} {}, which the reference asks for.", id(&original)));
            sentences.push(messages::story(&evidence.calls_behind(&same), evidence));
            behind.push(original);
        }
        let mut told = HashSet::new();
        for place in fresh.iter().take(messages::LISTED) {
            let change = &evidence.changes[*place];
            // One call that wrote several records is one mistake.
            let is_its = |other: &&usize| evidence.changes[**other].calls == change.calls && self.holds_all_of(**other);
            if let [seq] = change.calls[..]
                && self.holds_all_of(*place)
                && allow.room_for(change, context).is_none()
                && fresh.iter().filter(is_its).nth(1).is_some()
            {
                let (call, story) = (messages::call_with_args(evidence.call(seq)), messages::story(&[seq], evidence));
                sentences.extend(told.insert(seq).then(|| format!("Nothing accounts for {call}. {story}")));
                continue;
            }
            let what = match (&self.changes[place], allow.room_for(change, context)) {
                (_, Some(room)) => {
                    format!(
                        "`allow` has room for {room} of its kind, so not for {}.",
                        messages::change(change, evidence)
                    )
                }
                (Some(fields), None) => {
                    format!(
                        "{} changed more than `after` names: {}.",
                        change.id,
                        messages::listed(fields.iter().cloned())
                    )
                }
                (None, None) => format!("Nothing accounts for {}.", messages::change(change, evidence)),
            };
            sentences.push(format!("{what} {}", messages::story(&change.calls, evidence)));
        }
        if fresh.len() > messages::LISTED {
            sentences.push(format!("Nor for {}.", messages::counted(fresh.len() - messages::LISTED, "more change")));
        }
        if !explained.is_empty() {
            sentences.push(format!("That leaves {} unaccounted for.", messages::listed(explained.iter().map(id))));
        }
        let (mut calls, mut is_duplicate) = (evidence.calls_behind(&behind), !copies.is_empty());
        if let Some(first) = self.calls.first().map(|seq| evidence.call(*seq)) {
            let is_original = |entry: &&&Entry| {
                entry.successful()
                    && !self.calls.contains(&entry.seq)
                    && evidence.signature(entry) == evidence.signature(first)
            };
            let original = evidence.calls.iter().filter(|entry| entry.tool == first.tool).find(is_original);
            let mut told: Vec<usize> = original.map(|entry| entry.seq).into_iter().chain(self.calls.clone()).collect();
            told.sort_unstable();
            let call = messages::call_with_args(first);
            sentences.push(match (allow.room_for_call(first, evidence, context), original) {
                (Some(room), _) => format!("`allow` has room for {room} of its kind, so not for {call}."),
                (None, Some(original)) => {
                    messages::capital(&format!("{call} is an extra copy of call {}", original.seq))
                }
                (None, None) => format!("Nothing accounts for {call}, which is a write."),
            });
            sentences.push(messages::story(&told, evidence));
            is_duplicate |= original.is_some() && allow.room_for_call(first, evidence, context).is_none();
            calls.extend(told);
        }
        for change in self.withdrawn.iter().take(messages::LISTED) {
            let (what, story) = (messages::change(change, evidence), messages::story(&change.calls, evidence));
            sentences
                .push(format!("Nothing accounts for {what}, which people could see until it was deleted. {story}"));
        }
        calls.extend(self.withdrawn.iter().flat_map(|change| &change.calls));
        calls.sort_unstable();
        calls.dedup();
        let cause = if is_duplicate { Cause::Duplicate } else { Cause::UnlistedWrite };
        Some(Finding::broken(cause, sentences.join(" "), calls))
    }
}

/// The fields of a change that none of `covers` accounts for, in words.
fn uncovered(place: usize, covers: &[Cover<'_>], evidence: &Evidence<'_>) -> Vec<String> {
    if covers.iter().any(|cover| matches!(cover, Cover::Whole)) {
        return Vec::new();
    }
    let change = &evidence.changes[place];
    let collection = evidence.collection(change.table);
    let derived = collection.derived.iter().chain(&collection.incidental);
    let derived: Vec<Vec<String>> = derived.map(|field| field.split('.').map(str::to_owned).collect()).collect();
    let named =
        covers.iter().flat_map(|cover| if let Cover::Fields(paths) = cover { *paths } else { &[] }).chain(&derived);
    let open = field_changes(change).into_iter().filter(|field| !named.clone().any(|path| field.lies_under(path)));
    open.map(|field| field.to_string()).collect()
}

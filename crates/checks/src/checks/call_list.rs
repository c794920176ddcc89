//! What `calls` and `like_reference: calls` share: judging a run against a list of calls, each paired once.

use std::collections::HashSet;

use stuntbox_engine::sandbox::{Effect, Entry};
use stuntbox_kit::matcher::{Context, Difference};

use super::missing_call;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::spec::Mode;
use crate::{Cause, messages};

/// The calls that are wanted, each known by its place.
pub trait CallList {
    /// What a message calls the list.
    const NAME: &'static str;

    /// `call 2 (book_flight)`.
    fn label(&self, place: usize) -> String;

    /// `call 2, book_flight with date "2026-08-01"`.
    fn describe(&self, place: usize) -> String;

    fn is_write(&self, place: usize) -> bool;

    /// None for a call of another tool, and empty for one that would do.
    fn differences(&self, place: usize, entry: &Entry) -> Option<Vec<Difference>>;
}

/// The successful calls. A write that was lost, and then made again, is one call.
pub fn successful<'a>(evidence: &Evidence<'a>) -> Vec<&'a Entry> {
    let was_lost = |entry: &Entry| entry.is_write && matches!(entry.effect, Effect::Dropped | Effect::Mocked);
    let stands = |entry: &&Entry| entry.successful() && !(was_lost(entry) && evidence.was_made_good(entry));
    evidence.calls.iter().copied().filter(stands).collect()
}

/// `paired` has, for each wanted call, one of `successful` that matches it in any order. With no `mode`,
/// order and extra calls are left to other rules.
pub fn judge<'a, List: CallList + 'a>(
    list: List,
    mode: Option<Mode>,
    successful: &[&'a Entry],
    paired: &[Option<&'a Entry>],
    evidence: &'a Evidence<'a>,
    context: Context<'_>,
) -> Finding<'a> {
    let name = List::NAME;
    let mut calls: Vec<usize> = paired.iter().flatten().map(|entry| entry.seq).collect();
    calls.sort_unstable();
    if let Some(place) = paired.iter().position(Option::is_none) {
        let message = format!("Expected the {name}'s {}, but did not find it.", list.describe(place));
        let lacks_write = (0..paired.len()).any(|place| paired[place].is_none() && list.is_write(place));
        let finding = Finding::too_few(message, Vec::new(), move |spoken| {
            missing_call::explain(evidence, spoken, &|entry| list.differences(place, entry))
        });
        return Finding { matched_calls: calls, lacks_write, ..finding };
    }

    let mut rest = successful.iter();
    let is_misplaced =
        |place: &usize| !rest.any(|entry| list.differences(*place, entry).is_some_and(|found| found.is_empty()));
    let in_order = if matches!(mode, Some(Mode::InOrder | Mode::Exact)) { paired.len() } else { 0 };
    let misplaced = (0..in_order).find(is_misplaced);
    let taken: HashSet<usize> = calls.iter().copied().collect();
    let is_extra = |entry: &&Entry| {
        !taken.contains(&entry.seq)
            && !entry.is_replay()
            && mode.is_some_and(|mode| entry.is_write || mode == Mode::Exact)
    };
    let mut extra: Vec<&Entry> = successful.iter().copied().filter(is_extra).collect();
    let mut allowed = evidence.allow.admits_calls(&extra, evidence, context).into_iter();
    extra.retain(|_| allowed.next() != Some(true));

    let finding = if let Some((place, Some(early))) = misplaced.map(|place| (place, paired[place])) {
        let message = format!(
            "Expected the {name}'s {}, after its {}, but it came earlier, as call {}.",
            list.describe(place),
            list.label(place.saturating_sub(1)),
            early.seq
        );
        Finding::broken(Cause::OutOfOrder, message, calls.clone())
    } else if let Some(first) = extra.first() {
        let signature = evidence.signature(first);
        let twin = paired.iter().flatten().find(|entry| evidence.signature(entry) == signature);
        let mut told: Vec<usize> = twin.into_iter().chain(&extra).map(|entry| entry.seq).collect();
        told.sort_unstable();
        let message = format!(
            "The {name} has no place for {}. {}",
            messages::call_with_args(first),
            messages::story(&told, evidence)
        );
        Finding::broken(Cause::ExtraCall, message, told)
    } else {
        Finding::holds(format!("Found the {name}'s {}.", messages::counted(paired.len(), "call")), calls.clone())
    };
    let went_through = |entry: &&Entry| entry.is_write && entry.ok() && entry.has_landed(evidence.run.now());
    Finding { matched_calls: calls, needed_write: paired.iter().flatten().any(went_through), ..finding }
}

//! What `calls` and `like_reference: calls` share: judging a run against a list of calls, each paired once.

use std::collections::HashSet;

use stuntbox_engine::config::ToolFilter;
use stuntbox_kit::matcher::{Context, Difference, assign_by_kind};
use stuntbox_ledger::Act;

use crate::evidence::Evidence;
use crate::finding::{Asked, By, Claimed, Finding};
use crate::outcome::Cause;
use crate::spec::Mode;
use crate::{shortfall, words};

/// One call that is wanted.
pub struct Wanted<'a> {
    pub tools: Vec<usize>,
    /// None where every argument is compared.
    pub filter: Option<&'a ToolFilter>,
    /// Its place in the lists of acts that would do. Equal calls share one.
    pub kind: usize,
}

pub trait CallList {
    /// What a message calls the list.
    const NAME: &'static str;

    /// `call 2, book_flight with date "2026-08-01"`.
    fn describe(&self, place: usize) -> String;

    /// None for a call of another tool, and empty for one that would do.
    fn differences(&self, place: usize, act: &Act<'_>) -> Option<Vec<Difference>>;
}

/// The stored acts, in the order in which they took effect.
pub fn done<'a>(evidence: &'a Evidence<'a>) -> Vec<&'a Act<'a>> {
    let mut done: Vec<&Act<'_>> = evidence.stored().collect();
    done.sort_by_key(|act| act.done_at.max(Some(act.seq)));
    done
}

/// For each kind of wanted call, `fits` has the places in `done` of the acts that would do, in order.
pub fn judge<'a, List: CallList + 'a>(
    list: List,
    (wanted, mode): (&[Wanted<'a>], Mode),
    (done, fits): (&[&'a Act<'a>], &[Vec<usize>]),
    evidence: &'a Evidence<'a>,
    context: Context<'_>,
) -> Finding<'a> {
    let (name, paired) = (List::NAME, pair(wanted, done, fits));
    let is_write = |one: &Wanted<'_>| one.tools.iter().all(|tool| evidence.config.tool(*tool).write);
    let pairs = || wanted.iter().zip(&paired).filter_map(|(one, act)| Some((one, (*act)?)));
    let calls: Vec<usize> = pairs().map(|(_, act)| act.seq).collect();
    let mut asked = Asked {
        closes: true,
        claims: pairs().map(|(one, act)| Claimed::all(By::Calls(one.filter), vec![act.seq])).collect(),
        lacks_write: wanted.iter().zip(&paired).any(|(one, act)| act.is_none() && is_write(one)),
        needed: pairs().filter(|(_, act)| act.is_write).map(|(_, act)| act.seq).collect(),
        tools: wanted.iter().flat_map(|one| &one.tools).copied().collect(),
        ..Asked::default()
    };
    // Where every argument was compared, nothing of the write goes further than was asked.
    let compared: Vec<usize> = pairs().filter(|(one, _)| one.filter.is_none()).map(|(_, act)| act.seq).collect();
    asked.claims.extend((!compared.is_empty()).then(|| Claimed::all(By::Anything, evidence.changes_by(&compared))));
    if let Some(place) = paired.iter().position(Option::is_none) {
        let sentence = format!("Expected the {name}'s {}, but did not find it.", list.describe(place));
        let why = move |spoken: &_| shortfall::call::explain(evidence, spoken, &|act| list.differences(place, act));
        return Finding { asked, ..Finding::too_few(sentence, Vec::new(), why) };
    }

    let mut next = 0;
    let is_misplaced = |one: &Wanted<'_>| {
        let later = fits[one.kind].get(fits[one.kind].partition_point(|place| *place < next));
        later.map(|place| next = place + 1).is_none()
    };
    let misplaced = wanted.iter().position(is_misplaced).filter(|_| mode != Mode::AnyOrder);
    let taken: HashSet<usize> = calls.iter().copied().collect();
    let is_extra = |act: &&Act<'_>| {
        !taken.contains(&act.seq) && !act.is_repeat() && act.step_of.is_none() && (act.is_write || mode == Mode::Exact)
    };
    let mut extra: Vec<&Act<'_>> = done.iter().copied().filter(is_extra).collect();
    let mut allowed = evidence.allow.admits_calls(&extra, evidence, context).into_iter();
    extra.retain(|_| allowed.next() != Some(true));

    let finding = if let Some((place, Some(early))) = misplaced.map(|place| (place, paired[place])) {
        let sentence = format!(
            "Expected the {name}'s {}, after the one before it, but it came earlier, as call {}.",
            list.describe(place),
            early.seq
        );
        Finding { harm: early.wrote().then_some(early.seq), ..Finding::broken(Cause::OutOfOrder, [sentence], calls) }
    } else if let Some(first) = extra.first() {
        let original = evidence.copies(done.iter().copied()).get(&first.seq).copied().filter(|seq| taken.contains(seq));
        let mut told: Vec<usize> = extra.iter().map(|act| act.seq).collect();
        let (harm, blamed) = (extra.iter().find(|act| act.wrote()).map(|act| act.seq), evidence.changes_by(&told));
        told.extend(original);
        told.sort_unstable();
        let sentences =
            [format!("The {name} has no place for {}.", words::call_with_args(first)), words::story(&told, evidence)];
        Finding { harm, blamed, ..Finding::broken(Cause::ExtraCall, sentences, told) }
    } else {
        Finding::holds(format!("Found the {name}'s {}.", words::counted(paired.len(), "call")), calls)
    };
    Finding { asked, ..finding }
}

/// A write must have a place, and a read, a step or a repeat by key need not, so they get the last pick.
fn pair<'a>(wanted: &[Wanted<'_>], done: &[&'a Act<'a>], fits: &[Vec<usize>]) -> Vec<Option<&'a Act<'a>>> {
    let kinds: Vec<usize> = wanted.iter().map(|one| one.kind).collect();
    let pair_among = |with_repeats: bool| {
        let ranked = |places: &Vec<usize>| {
            let mut places: Vec<usize> =
                places.iter().copied().filter(|place| with_repeats || !done[*place].is_repeat()).collect();
            places.sort_by_key(|place| {
                (done[*place].is_repeat(), !done[*place].is_write || done[*place].step_of.is_some())
            });
            places
        };
        assign_by_kind(&kinds, &Vec::from_iter(fits.iter().map(ranked)), &vec![1; done.len()])
    };
    let places =
        Some(pair_among(false)).filter(|places| places.iter().all(Option::is_some)).unwrap_or_else(|| pair_among(true));
    places.into_iter().map(|place| Some(done[place?])).collect()
}

//! `like_reference: calls`.

use std::collections::{BTreeSet, HashMap};

use stuntbox_kit::IDEMPOTENCY_KEY;
use stuntbox_kit::json::{equal, is_blank};
use stuntbox_kit::matcher::{Difference, same};
use stuntbox_kit::pager::{LIMIT, PAGE, Progress};
use stuntbox_ledger::fields::{FieldChange, at, versions};
use stuntbox_ledger::{Ledger, Renaming};

use super::prelude::*;
use crate::call_list::{self, CallList, Wanted};
use crate::finding::Status;
use crate::spec::Mode;

struct Referenced<'a> {
    ignore: &'a [(usize, String)],
    jobs: Vec<&'a Act<'a>>,
    ledgers: [&'a Ledger<'a>; 2],
}

pub fn judge<'a>(
    mode: Mode,
    ignore: &'a [(usize, String)],
    reference: &'a Ledger<'a>,
    evidence: &'a Evidence<'a>,
    context: Context<'_>,
) -> Finding<'a> {
    let done = jobs(evidence);
    let compare = |is_thorough: bool| {
        let list = Referenced { ignore, jobs: jobs(reference), ledgers: [reference, evidence] };
        let (wanted, fits) = list.fits(&done, is_thorough);
        call_list::judge(list, (&wanted, mode), (&done, &fits), evidence, context)
    };
    // Most right runs send what the reference sent, and that takes the least work to see.
    let as_sent = Some(compare(false)).filter(|finding| finding.status == Status::Holds || done.is_empty());
    let mut finding = as_sent.unwrap_or_else(|| compare(true));
    finding.asked.tools.extend(reference.acts().iter().filter_map(|act| act.tool));
    finding
}

/// A job that the reference leaves unfinished, such as a payment on hold, is wanted as it stands.
fn jobs<'a>(ledger: &'a Ledger<'a>) -> Vec<&'a Act<'a>> {
    let begun = ledger.tried().filter(|act| act.fate == Fate::Stored && act.is_write && act.done_at.is_none());
    let mut jobs: Vec<_> =
        ledger.stored().chain(begun).filter(|act| act.step_of.is_none_or(|head| head == act.seq)).collect();
    jobs.sort_by_key(|act| act.done_at.max(Some(act.seq)));
    jobs
}

/// A job in several steps, or by another tool, has no one call that sent its arguments.
fn as_sent<'a>(act: &'a Act<'_>) -> &'a Value {
    if act.job == act.tool && act.done_at.is_none_or(|at| at <= act.seq) { act.sent() } else { act.job_args() }
}

/// An act's arguments as they were sent, or as its job took them. What a vendor's door added to the write, such as
/// attachments, is among both.
fn form(act: &Act<'_>, ledger: &Ledger<'_>, as_taken: bool) -> Value {
    let mut args = if as_taken { act.job_args() } else { as_sent(act) }.as_object().cloned().unwrap_or_default();
    as_taken.then(|| act.moot_args()).into_iter().flatten().for_each(|moot| drop(args.shift_remove(moot)));
    for effect in ledger.head(act).effects.iter().filter(|effect| effect.after.is_some()) {
        let is_of_the_job = |later: &&stuntbox_ledger::Effect| {
            ledger.act(later.seq()).step_of == Some(act.seq) && later.after.is_some()
        };
        let (before, after) =
            (versions(effect)[0], ledger.history(effect).iter().rfind(is_of_the_job).unwrap_or(effect).record());
        for field in &ledger.collection(effect.table).door_fields {
            let mut value = at(after, field).clone();
            if !is_blank(&value) && !equal(at(before, field), &value) {
                value.as_array_mut().into_iter().for_each(|list| list.sort_by_cached_key(Value::to_string));
                args.insert(as_argument(field).to_owned(), value);
            }
        }
    }
    args.into()
}

/// Prose that the reference leaves out may be added to a new record, but must stay as it is in one that was there.
fn is_free_prose(act: &Act<'_>, name: &str) -> bool {
    let rewrites = |[before, after]: [&Value; 2]| !before.is_null() && !after.is_null() && before[name] != after[name];
    act.is_prose(name) && !act.effects.iter().any(|effect| !effect.by_service && rewrites(versions(effect)))
}

/// How much of a list the reference read. The size of the agent's pages is free if it reads as much.
#[derive(PartialEq, Eq, Hash)]
struct Reading {
    progress: Progress,
    /// The `limit` of a reference that read one page. The same call will do, whatever the list holds by then.
    one_page: Option<Option<u64>>,
}

impl Reading {
    fn of(job: &Act<'_>) -> Option<Self> {
        let one_page = || (!job.was_read_on()).then(|| job.sent()[LIMIT].as_u64());
        job.has_pages().then(|| Self { progress: job.progress(), one_page: one_page() })
    }

    fn is_done_by(&self, act: &Act<'_>) -> bool {
        self.one_page == Some(act.sent()[LIMIT].as_u64()) || act.progress() >= self.progress
    }

    fn shortfall(&self, act: &Act<'_>) -> Option<Difference> {
        let in_words = |progress| match progress {
            Progress::Rows(rows) => format!("followed for {}", words::counted(rows, "row")),
            Progress::End => "followed to the end of the list".to_owned(),
        };
        let (found, wanted) = (in_words(act.progress()), in_words(self.progress));
        (!self.is_done_by(act)).then(|| Difference { field: PAGE.into(), found, wanted })
    }
}

pub fn as_argument(door_field: &str) -> &str {
    door_field.rsplit_once('.').map_or(door_field, |(_, last)| last)
}

impl<'a> Referenced<'a> {
    /// The reference's jobs, and for each kind of them the places in `done` of the acts that would do. Calls are found
    /// by hash, and equal ones share their list, so this is not quadratic.
    fn fits(&self, done: &[&Act<'_>], is_thorough: bool) -> (Vec<Wanted<'a>>, Vec<Vec<usize>>) {
        let renaming = if is_thorough { self.renaming(done) } else { Renaming::default() };
        let (mut indexes, mut kinds, mut fits, mut wanted) = (HashMap::new(), HashMap::new(), Vec::new(), Vec::new());
        for job in &self.jobs {
            let given = as_sent(job).as_object().into_iter().flat_map(|args| args.keys());
            let pinned: BTreeSet<&str> = given.map(String::as_str).filter(|name| job.is_prose(name)).collect();
            let keys = |act: &Act<'_>, side: usize| {
                let is_free = |name: &str| !pinned.contains(name) && is_free_prose(act, name);
                let key = |as_taken: bool| {
                    let mut args = form(act, self.ledgers[side], as_taken);
                    (side == 1).then(|| renaming.apply(&mut args));
                    format!("{as_taken} {}", act.key_of(&args, |name| self.is_ignored(act, name) || is_free(name)))
                };
                // An argument that only spells out what would have been stored anyway makes no other call.
                let others = is_thorough.then(|| [Some(key(true)), act.footprint(|_, edit| !is_free(edit.top()))]);
                Vec::from_iter([key(false)].into_iter().chain(others.into_iter().flatten().flatten()))
            };
            let own = if done.is_empty() { Vec::new() } else { keys(job, 0) };
            let kind =
                *kinds.entry((own, pinned.clone(), self.reading(job))).or_insert_with_key(|(own, _, reading)| {
                    let index = indexes.entry(pinned.clone()).or_insert_with(|| {
                        let mut index = HashMap::<String, Vec<usize>>::new();
                        for (place, act) in done.iter().enumerate() {
                            keys(act, 1).into_iter().for_each(|key| index.entry(key).or_default().push(place));
                        }
                        index
                    });
                    let places: BTreeSet<usize> =
                        own.iter().filter_map(|key| index.get(key)).flatten().copied().collect();
                    let reads_enough = |place: &usize| reading.as_ref().is_none_or(|all| all.is_done_by(done[*place]));
                    fits.push(places.into_iter().filter(reads_enough).collect());
                    fits.len() - 1
                });
            wanted.push(Wanted { tools: job.job.into_iter().chain(job.tool).collect(), filter: None, kind });
        }
        (wanted, fits)
    }

    /// Gives each new record the id that its twin has in the reference, which a lost write may have used up.
    fn renaming(&self, done: &[&Act<'_>]) -> Renaming {
        let (mut renaming, mut makers) = (Renaming::default(), HashMap::<String, Vec<&Act<'_>>>::new());
        if self.ledgers[1].tried().any(|act| act.is_write && act.fault.is_some()) {
            self.jobs.iter().rev().for_each(|job| makers.entry(job.gist()).or_default().push(job));
            let twins = done.iter().filter_map(|act| Some((act, makers.get_mut(&act.gist())?.pop()?)));
            twins.for_each(|(act, job)| renaming.learn(act, job));
        }
        renaming
    }

    /// None unless the job is to read a list, and `ignore` does not leave that to the agent.
    fn reading(&self, job: &Act<'_>) -> Option<Reading> {
        let is_free = self.ignore.iter().any(|(tool, name)| job.is_try_of(*tool) && [LIMIT, PAGE].contains(&&**name));
        Reading::of(job).filter(|_| !is_free)
    }

    fn is_ignored(&self, act: &Act<'_>, name: &str) -> bool {
        name == IDEMPOTENCY_KEY
            || name == LIMIT && act.has_pages()
            || self.ignore.iter().any(|(tool, argument)| act.is_try_of(*tool) && argument == name)
    }
}

impl CallList for Referenced<'_> {
    const NAME: &'static str = "reference";

    fn describe(&self, place: usize) -> String {
        format!("call {}, {} with {}", self.jobs[place].seq, self.jobs[place].name(), show(self.jobs[place].sent()))
    }

    fn differences(&self, place: usize, act: &Act<'_>) -> Option<Vec<Difference>> {
        let job = Some(self.jobs[place]).filter(|job| job.job == act.job)?;
        let [their_sent, theirs] = [false, true].map(|as_taken| form(job, self.ledgers[0], as_taken));
        let [our_sent, ours] = [false, true].map(|as_taken| form(act, self.ledgers[1], as_taken));
        let differing = |theirs: &Value, ours: &Value| {
            let names: BTreeSet<String> = [theirs, ours]
                .iter()
                .filter_map(|args| args.as_object())
                .flat_map(|args| args.keys().cloned())
                .collect();
            let differs = |name: &String| {
                let is_free = self.is_ignored(job, name) || their_sent.get(name).is_none() && is_free_prose(act, name);
                let is_alike = match is_blank(&theirs[name]) && is_blank(&ours[name]) {
                    true => job.wipes(name) == act.wipes(name),
                    false => same(&theirs[name], &ours[name], job.shape().field(name)),
                };
                !is_free && !is_alike
            };
            names.into_iter().filter(differs).collect::<Vec<_>>()
        };
        // To be stopped by a failed page is a mishap, and no wrong argument.
        let reading = self.reading(job).filter(|_| self.ledgers[1].failed_pages(act).is_empty());
        let (by_sent, mut as_taken) = (differing(&their_sent, &our_sent), differing(&theirs, &ours));
        // What was sent alike differs only through another argument, and that is the one to name if it can be.
        if by_sent.is_empty() || as_taken.iter().any(|name| by_sent.contains(name)) {
            as_taken.retain(|name| by_sent.contains(name));
        }
        Some(
            as_taken
                .into_iter()
                .map(|name| FieldChange { from: &theirs[&name], to: &ours[&name], path: vec![name] }.as_difference())
                .chain(reading.and_then(|reading| reading.shortfall(act)))
                .collect(),
        )
    }
}

//! `like_reference: calls`.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use stuntbox_kit::IDEMPOTENCY_KEY;
use stuntbox_kit::json::{equal, is_blank, show};
use stuntbox_kit::matcher::same;
use stuntbox_kit::matcher::{Context, Difference};
use stuntbox_ledger::fields::{FieldChange, at, versions};
use stuntbox_ledger::{Act, Fate, Ledger, Renaming};

use crate::call_list::{self, CallList, Wanted};
use crate::evidence::Evidence;
use crate::finding::Finding;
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
    let is_job = |act: &&Act<'_>| act.step_of.is_none_or(|head| head == act.seq);
    // A job that the reference leaves unfinished, such as a payment on hold, is wanted as it stands.
    let begun = |ledger: &'a Ledger<'a>| {
        ledger.tried().filter(|act| act.fate == Fate::Stored && act.is_write && act.done_at.is_none())
    };
    let in_order = |mut acts: Vec<&'a Act<'a>>| {
        acts.retain(is_job);
        acts.sort_by_key(|act| act.done_at.max(Some(act.seq)));
        acts
    };
    let list = Referenced {
        ignore,
        jobs: in_order(reference.stored().chain(begun(reference)).collect()),
        ledgers: [reference, evidence],
    };
    let done = in_order(evidence.stored().chain(begun(evidence)).collect());
    // A new record has the id that its twin has in the reference, though a lost write may have used that one up.
    let (mut renaming, mut makers) = (Renaming::default(), HashMap::<String, Vec<&Act<'_>>>::new());
    let has_gaps = evidence.tried().any(|act| act.is_write && act.fault.is_some());
    list.jobs
        .iter()
        .rev()
        .filter(|job| has_gaps && job.is_write)
        .for_each(|job| makers.entry(job.gist()).or_default().push(job));
    for act in done.iter().filter(|act| has_gaps && act.wrote()) {
        makers.get_mut(&act.gist()).and_then(Vec::pop).into_iter().for_each(|job| renaming.learn(act, job));
    }
    let mut forms: Vec<[Value; 2]> = done.iter().map(|act| forms(act, evidence)).collect();
    forms.iter_mut().flatten().for_each(|args| renaming.apply(args));
    // Calls are found by hash, and equal ones share their list, so this is not quadratic.
    let (mut indexes, mut kinds, mut fits, mut wanted) = (HashMap::new(), HashMap::new(), Vec::new(), Vec::new());
    for job in &list.jobs {
        let own = self::forms(job, reference);
        let pinned: BTreeSet<String> = own[0]
            .as_object()
            .into_iter()
            .flat_map(|args| args.keys())
            .filter(|name| job.is_prose(name))
            .cloned()
            .collect();
        let keys = |act: &Act<'_>, forms: &[Value; 2]| {
            let is_free = |name: &str| is_free_prose(act, name) && !pinned.contains(name);
            let [sent, taken] =
                forms.each_ref().map(|args| act.key_of(args, |name| list.is_ignored(act, name) || is_free(name)));
            // An argument that only spells out what would have been stored anyway makes no other call.
            let written = act.footprint(|_, edit| !is_free(edit.top())).unwrap_or_else(|| taken.clone());
            [sent, taken, written]
        };
        let kind = *kinds.entry((keys(job, &own), pinned.clone())).or_insert_with_key(|(wanted, _)| {
            let index = indexes.entry(pinned.clone()).or_insert_with(|| {
                let mut index = HashMap::<(usize, String), Vec<usize>>::new();
                for (place, act) in done.iter().enumerate() {
                    keys(act, &forms[place])
                        .into_iter()
                        .enumerate()
                        .for_each(|key| index.entry(key).or_default().push(place));
                }
                index
            });
            let places: BTreeSet<usize> =
                wanted.clone().into_iter().enumerate().filter_map(|key| index.get(&key)).flatten().copied().collect();
            fits.push(Vec::from_iter(places));
            fits.len() - 1
        });
        wanted.push(Wanted { tools: job.job.into_iter().chain(job.tool).collect(), filter: None, kind });
    }
    let mut finding = call_list::judge(list, (&wanted, mode), (&done, &fits), evidence, context);
    finding.asked.tools.extend(reference.acts().iter().filter_map(|act| act.tool));
    finding
}

/// An act's arguments as they were sent, and as its job took them. What a vendor's door added to the write, such as
/// attachments, is among both.
fn forms(act: &Act<'_>, ledger: &Ledger<'_>) -> [Value; 2] {
    let is_plain = act.job == act.tool && act.done_at.is_none_or(|at| at <= act.seq);
    let mut forms = [if is_plain { act.sent() } else { act.job_args() }, act.job_args()]
        .map(|args| args.as_object().cloned().unwrap_or_default());
    act.moot_args().into_iter().for_each(|moot| drop(forms[1].shift_remove(moot)));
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
                forms.iter_mut().for_each(|args| drop(args.insert(as_argument(field).to_owned(), value.clone())));
            }
        }
    }
    forms.map(Value::Object)
}

/// Prose that the reference leaves out may be added to a new record, but must stay as it is in one that was there.
fn is_free_prose(act: &Act<'_>, name: &str) -> bool {
    let rewrites = |[before, after]: [&Value; 2]| !before.is_null() && !after.is_null() && before[name] != after[name];
    act.is_prose(name) && !act.effects.iter().any(|effect| !effect.by_service && rewrites(versions(effect)))
}

pub fn as_argument(door_field: &str) -> &str {
    door_field.rsplit_once('.').map_or(door_field, |(_, last)| last)
}

impl Referenced<'_> {
    fn is_ignored(&self, act: &Act<'_>, name: &str) -> bool {
        name == IDEMPOTENCY_KEY || self.ignore.iter().any(|(tool, argument)| act.is_try_of(*tool) && argument == name)
    }
}

impl CallList for Referenced<'_> {
    const NAME: &'static str = "reference";

    fn describe(&self, place: usize) -> String {
        format!("call {}, {} with {}", self.jobs[place].seq, self.jobs[place].name(), show(self.jobs[place].sent()))
    }

    fn differences(&self, place: usize, act: &Act<'_>) -> Option<Vec<Difference>> {
        let job = Some(self.jobs[place]).filter(|job| job.job == act.job)?;
        let ([their_sent, theirs], [our_sent, ours]) = (forms(job, self.ledgers[0]), forms(act, self.ledgers[1]));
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
        let (as_sent, mut as_taken) = (differing(&their_sent, &our_sent), differing(&theirs, &ours));
        // What was sent alike differs only through another argument, and that is the one to name if it can be.
        if as_sent.is_empty() || as_taken.iter().any(|name| as_sent.contains(name)) {
            as_taken.retain(|name| as_sent.contains(name));
        }
        Some(
            as_taken
                .into_iter()
                .map(|name| FieldChange { from: &theirs[&name], to: &ours[&name], path: vec![name] }.as_difference())
                .collect(),
        )
    }
}

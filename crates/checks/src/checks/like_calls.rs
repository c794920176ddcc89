//! `like_reference: calls`.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use stuntbox_engine::config::{SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::json::{equal, is_blank, reach, show};
use stuntbox_kit::matcher::{Context, Difference, Scope, assign_by_kind, same};
use stuntbox_kit::{IDEMPOTENCY_KEY, Problem};

use super::Rule;
use super::call_list::{self, CallList};
use super::fields::FieldChange;
use crate::CheckSpec;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::spec::Mode;

pub struct LikeCalls {
    /// None where only calls of write stubs are compared. Those beyond the reference's are then left to
    /// the rule on unlisted writes, which knows what else may cover them.
    mode: Option<Mode>,
    /// Tools by number, each with an argument that may differ.
    ignore: Vec<(usize, String)>,
}

impl LikeCalls {
    pub fn compile(spec: &CheckSpec, config: &SandboxConfig) -> Result<Self, Problem> {
        let each = spec.ignore.iter().flatten().enumerate();
        let ignore =
            each.map(|(index, name)| argument(name, config).map_err(|problem| problem.in_item(index).under("ignore")));
        Ok(Self { mode: Some(spec.mode.unwrap_or_default()), ignore: ignore.collect::<Result<_, _>>()? })
    }

    /// For `like_reference: state`. A stub leaves no change to compare, so its call stands for one.
    pub fn of_write_stubs(ignore: Vec<(usize, String)>) -> Self {
        Self { mode: None, ignore }
    }

    /// The reference's calls, and the agent's that may stand for them.
    fn compared<'a>(&self, evidence: &Evidence<'a>) -> (Vec<&'a Entry>, Vec<&'a Entry>) {
        let is_compared =
            |entry: &&Entry| self.mode.is_some() || entry.tool.is_some_and(|tool| evidence.config.is_write_stub(tool));
        let mut successful = call_list::successful(evidence);
        successful.retain(|entry| self.mode.is_some() || is_compared(entry) && entry.has_landed(evidence.run.now()));
        (evidence.reference_calls().filter(is_compared).collect(), successful)
    }

    /// The calls that stand for one of the reference's.
    pub fn matched(&self, evidence: &Evidence<'_>) -> Vec<usize> {
        let (reference, successful) = self.compared(evidence);
        self.pair(&reference, &successful, evidence).into_iter().flatten().map(|entry| entry.seq).collect()
    }

    fn is_ignored(&self, entry: &Entry, name: &str) -> bool {
        name == IDEMPOTENCY_KEY
            || self.ignore.iter().any(|(tool, argument)| entry.tool == Some(*tool) && argument == name)
    }

    /// Every argument must be equal, so that an extra `bcc` does not pass. Prose that the
    /// reference leaves out is the agent's to write.
    fn differences(&self, wanted: &Entry, found: &Entry, evidence: &Evidence<'_>) -> Option<Vec<Difference>> {
        if wanted.tool != found.tool {
            return None;
        }
        let ([theirs_sent, theirs], [ours_sent, ours]) = (forms(wanted, evidence), forms(found, evidence));
        let shape = evidence.args_shape(wanted);
        let keys = |args: &Value| args.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect::<Vec<_>>();
        let differing = |theirs: &Value, ours: &Value| {
            let added = keys(ours).into_iter().filter(|name| theirs.get(name).is_none());
            let differs = |name: &String| {
                let agree = is_blank(&theirs[name]) && is_blank(&ours[name])
                    || same(&theirs[name], &ours[name], shape.field(name));
                let is_free = theirs_sent.get(name).is_none() && evidence.is_prose(wanted, name);
                !(self.is_ignored(wanted, name) || is_free || agree)
            };
            keys(theirs).into_iter().chain(added).filter(differs).collect::<Vec<_>>()
        };
        let (as_sent, mut as_taken) = (differing(&theirs_sent, &ours_sent), differing(&theirs, &ours));
        // What was sent alike differs only through another argument, and that is the one to name if it can be.
        if as_sent.is_empty() || as_taken.iter().any(|name| as_sent.contains(name)) {
            as_taken.retain(|name| as_sent.contains(name));
        }
        let difference =
            |name: String| FieldChange { from: &theirs[&name], to: &ours[&name], path: vec![name] }.as_difference();
        Some(as_taken.into_iter().map(difference).collect())
    }

    /// For each call of the reference, a successful call that matches it, in any order.
    fn pair<'a>(
        &self,
        reference: &[&Entry],
        successful: &[&'a Entry],
        evidence: &Evidence<'_>,
    ) -> Vec<Option<&'a Entry>> {
        // Equal calls form one pile, and piles are found by hash, so this is not quadratic.
        let signatures = |entry: &Entry, pinned: &BTreeSet<String>| {
            let skip =
                |name: &str| self.is_ignored(entry, name) || evidence.is_prose(entry, name) && !pinned.contains(name);
            let mut signatures =
                Vec::from(forms(entry, evidence).map(|args| evidence.signature_of(entry, &args, skip)));
            signatures.dedup();
            signatures
        };
        // The prose that a call of the reference gives has to be equal too.
        let pinned_by = |wanted: &Entry| -> BTreeSet<String> {
            let [sent, _] = forms(wanted, evidence);
            let names = sent.as_object().into_iter().flat_map(|args| args.keys());
            names.filter(|name| evidence.is_prose(wanted, name)).cloned().collect()
        };
        let pinned_by_any: BTreeSet<String> = reference.iter().flat_map(|wanted| pinned_by(wanted)).collect();
        let (mut piles, mut by_signature) = (Vec::<Vec<&'a Entry>>::new(), HashMap::new());
        for entry in successful {
            let place = *by_signature.entry(signatures(entry, &pinned_by_any)).or_insert(piles.len());
            if place == piles.len() {
                piles.push(Vec::new());
            }
            piles[place].push(entry);
        }
        let index_by = |pinned: &BTreeSet<String>| {
            let mut index = HashMap::<String, Vec<usize>>::new();
            for (place, pile) in piles.iter().enumerate() {
                signatures(pile[0], pinned).into_iter().for_each(|key| index.entry(key).or_default().push(place));
            }
            index
        };
        let mut indexes = HashMap::<BTreeSet<String>, HashMap<String, Vec<usize>>>::new();
        let mut wishes_of = |wanted: &Entry| -> Vec<usize> {
            let pinned = pinned_by(wanted);
            let keys = signatures(wanted, &pinned);
            let index = &*indexes.entry(pinned).or_insert_with_key(|pinned| index_by(pinned));
            let fits = |place: &usize| {
                self.differences(wanted, piles[*place][0], evidence).is_some_and(|found| found.is_empty())
            };
            keys.iter().filter_map(|key| index.get(key)).flatten().copied().filter(fits).collect()
        };
        // Equal calls of the reference share their wishes, which are many if they leave the prose open.
        let (mut wishes, mut by_call) = (Vec::new(), HashMap::new());
        let kind_of = |wanted: &&Entry| {
            let pinned = pinned_by(wanted);
            *by_call.entry((signatures(wanted, &pinned), pinned)).or_insert_with(|| {
                wishes.push(wishes_of(wanted));
                wishes.len() - 1
            })
        };
        let kinds: Vec<usize> = reference.iter().map(kind_of).collect();
        let places = assign_by_kind(&kinds, &wishes, &piles.iter().map(Vec::len).collect::<Vec<_>>());
        for pile in &mut piles {
            pile.sort_by_key(|entry| std::cmp::Reverse((entry.is_replay(), entry.seq)));
        }
        places.into_iter().map(|place| piles[place?].pop()).collect()
    }
}

/// A call's arguments as they were sent, and as the tool took them. What a vendor's door added to the
/// write, such as attachments, is among both.
fn forms<'a>(entry: &'a Entry, evidence: &'a Evidence<'_>) -> [Cow<'a, Value>; 2] {
    let mut forms = [entry.args(), evidence.args(entry)].map(Cow::Borrowed);
    let original = evidence.original(entry);
    let replica = entry.tool.map(|tool| evidence.config.meaning_of(tool));
    for moot in replica.into_iter().flat_map(|replica| replica.moot_args(&original.as_past(), evidence.run.world())) {
        forms[1].to_mut().as_object_mut().map(|taken| taken.shift_remove(moot));
    }
    for write in original.own_writes(evidence.config) {
        let [before, after] = [&write.before, &write.after].map(|record| record.as_deref().unwrap_or(&Value::Null));
        for field in &evidence.collection(write.table).door_fields {
            let path: Vec<&str> = field.split('.').collect();
            let is_set = |new: &&Value| !is_blank(new) && reach(before, &path).is_none_or(|old| !equal(old, new));
            let Some(mut value) = reach(after, &path).filter(is_set).cloned() else { continue };
            value.as_array_mut().into_iter().for_each(|list| list.sort_by_cached_key(Value::to_string));
            for args in forms.iter_mut().filter_map(|form| form.to_mut().as_object_mut()) {
                args.insert(as_argument(field).to_owned(), value.clone());
            }
        }
    }
    forms
}

fn as_argument(door_field: &str) -> &str {
    door_field.rsplit_once('.').map_or(door_field, |(_, last)| last)
}

/// An item of `ignore`.
pub fn argument(name: &str, config: &SandboxConfig) -> Result<(usize, String), Problem> {
    // A tool's own name may have dots.
    let (tool, argument) =
        name.rsplit_once('.').ok_or_else(|| Problem::new(format!("must be like tool.argument, not {name:?}")))?;
    let tool = config.tool_named(tool).map_err(|unknown| match tool.split_once('.') {
        Some((first, _)) if config.tool_named(first).is_ok() => {
            Problem::new(format!("must be like tool.argument, not {name:?}"))
        }
        _ => unknown,
    })?;
    let collections = &config.replica_of(tool).definition().collections;
    if !collections.iter().flat_map(|collection| &collection.door_fields).any(|field| as_argument(field) == argument) {
        let probe = Value::from_iter([(argument, Value::Null)]);
        ToolFilter::new(config, &[tool], Some(&probe), &Scope::default())
            .map_err(|problem| Problem::new(problem.message))?;
    }
    Ok((tool, argument.to_owned()))
}

struct Referenced<'a> {
    rule: &'a LikeCalls,
    calls: Vec<&'a Entry>,
    evidence: &'a Evidence<'a>,
}

impl CallList for Referenced<'_> {
    const NAME: &'static str = "reference";

    fn label(&self, place: usize) -> String {
        crate::messages::call(self.calls[place])
    }

    fn describe(&self, place: usize) -> String {
        let entry = self.calls[place];
        format!("call {}, {} with {}", entry.seq, entry.call.tool, show(entry.args()))
    }

    fn is_write(&self, place: usize) -> bool {
        self.calls[place].is_write
    }

    fn differences(&self, place: usize, entry: &Entry) -> Option<Vec<Difference>> {
        self.rule.differences(self.calls[place], entry, self.evidence)
    }
}

impl Rule for LikeCalls {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let (calls, successful) = self.compared(evidence);
        let paired = self.pair(&calls, &successful, evidence);
        call_list::judge(Referenced { rule: self, calls, evidence }, self.mode, &successful, &paired, evidence, context)
    }

    fn subject(&self, _: &SandboxConfig) -> String {
        "calls".to_owned()
    }

    fn expected_tools(&self, evidence: &Evidence<'_>) -> Vec<usize> {
        let all = evidence.criteria.reference.iter().flat_map(|reference| &reference.calls);
        all.filter_map(|entry| entry.tool).collect()
    }
}

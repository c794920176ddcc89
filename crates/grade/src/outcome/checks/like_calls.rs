//! `like_reference: calls`.

use std::collections::{HashMap, HashSet};

use stuntbox_engine::config::{SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::json::{is_blank, show};
use stuntbox_kit::matcher::{Context, Difference, Scope, assign, same};
use stuntbox_kit::{IDEMPOTENCY_KEY, Problem};

use super::fields::FieldChange;
use super::{Rule, missing_call};
use crate::outcome::evidence::Evidence;
use crate::outcome::finding::Finding;
use crate::outcome::spec::Mode;
use crate::outcome::{Cause, CheckSpec, messages};

pub struct LikeCalls {
    mode: Mode,
    /// Tools by number, each with an argument that may differ.
    ignore: Vec<(usize, String)>,
    /// Only calls of the write stubs that the reference calls are compared.
    only_stubs: bool,
}

impl LikeCalls {
    pub fn compile(spec: &CheckSpec, config: &SandboxConfig) -> Result<Self, Problem> {
        let each = spec.ignore.iter().flatten().enumerate();
        let ignore =
            each.map(|(index, name)| argument(name, config).map_err(|problem| problem.in_item(index).under("ignore")));
        Ok(Self { mode: spec.mode.unwrap_or_default(), ignore: ignore.collect::<Result<_, _>>()?, only_stubs: false })
    }

    /// For `like_reference: state`. A stub leaves no change to compare, so its call stands for one.
    pub fn of_write_stubs(ignore: Vec<(usize, String)>) -> Self {
        Self { mode: Mode::AnyOrder, ignore, only_stubs: true }
    }

    /// The reference's calls, and the agent's that may stand for them.
    fn compared<'a>(&self, evidence: &Evidence<'a>) -> (Vec<&'a Entry>, Vec<&'a Entry>) {
        let reference = evidence.criteria.reference.iter().flat_map(|reference| &reference.calls).map(|entry| &**entry);
        let is_compared =
            |entry: &&Entry| !self.only_stubs || entry.tool.is_some_and(|tool| evidence.config.is_write_stub(tool));
        let counts = |entry: &&Entry| match self.only_stubs {
            true => is_compared(entry) && entry.has_landed(evidence.run.now()),
            false => entry.successful(),
        };
        (reference.filter(is_compared).collect(), evidence.calls.iter().copied().filter(counts).collect())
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
        let (theirs, ours, shape) = (wanted.args(), found.args(), evidence.args_shape(wanted));
        let keys = |args: &'_ serde_json::Value| {
            args.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect::<Vec<_>>()
        };
        let added =
            keys(ours).into_iter().filter(|name| theirs.get(name).is_none() && !is_prose(wanted, name, evidence));
        let differs = |name: &String| {
            let (theirs, ours) = (&theirs[name], &ours[name]);
            !(self.is_ignored(wanted, name)
                || is_blank(theirs) && is_blank(ours)
                || same(theirs, ours, shape.field(name)))
        };
        let difference =
            |name: String| FieldChange { from: &theirs[&name], to: &ours[&name], path: vec![name] }.as_difference();
        (wanted.tool == found.tool)
            .then(|| keys(theirs).into_iter().chain(added).filter(differs).map(difference).collect())
    }

    fn matches(&self, wanted: &Entry, found: &Entry, evidence: &Evidence<'_>) -> bool {
        wanted.tool == found.tool && self.differences(wanted, found, evidence).is_some_and(|found| found.is_empty())
    }

    /// For each call of the reference, a successful call that matches it, in any order.
    fn pair<'a>(
        &self,
        reference: &[&Entry],
        successful: &[&'a Entry],
        evidence: &Evidence<'_>,
    ) -> Vec<Option<&'a Entry>> {
        // Equal calls form one pile, and piles are found by hash, so this is not quadratic.
        let rough = |entry: &Entry| {
            evidence.signature_without(entry, |name| self.is_ignored(entry, name) || is_prose(entry, name, evidence))
        };
        let (mut piles, mut by_signature, mut by_rough) =
            (Vec::<Vec<&'a Entry>>::new(), HashMap::new(), HashMap::<String, Vec<usize>>::new());
        for entry in successful {
            let place = *by_signature
                .entry(evidence.signature_without(entry, |name| self.is_ignored(entry, name)))
                .or_insert(piles.len());
            if place == piles.len() {
                piles.push(Vec::new());
                by_rough.entry(rough(entry)).or_default().push(place);
            }
            piles[place].push(entry);
        }
        let wishes = |wanted: &&Entry| {
            let near = by_rough.get(&rough(wanted)).into_iter().flatten().copied();
            near.filter(|place| self.matches(wanted, piles[*place][0], evidence)).collect()
        };
        let places =
            assign(&reference.iter().map(wishes).collect::<Vec<_>>(), &piles.iter().map(Vec::len).collect::<Vec<_>>());
        for pile in &mut piles {
            pile.sort_by_key(|entry| std::cmp::Reverse((entry.is_replay(), entry.seq)));
        }
        places.into_iter().map(|place| piles[place?].pop()).collect()
    }
}

/// An item of `ignore`.
pub fn argument(name: &str, config: &SandboxConfig) -> Result<(usize, String), Problem> {
    let parts = name.split_once('.').filter(|(_, argument)| !argument.contains('.'));
    let (tool, argument) = parts.ok_or_else(|| Problem::new(format!("must be like tool.argument, not {name:?}")))?;
    let tool = config.tool_named(tool)?;
    let probe = serde_json::Value::from_iter([(argument, serde_json::Value::Null)]);
    ToolFilter::new(config, &[tool], Some(&probe), &Scope::default())
        .map_err(|problem| Problem::new(problem.message))?;
    Ok((tool, argument.to_owned()))
}

fn is_prose(entry: &Entry, name: &str, evidence: &Evidence<'_>) -> bool {
    let collections = entry.tool.map(|tool| &evidence.config.replica_of(tool).definition().collections);
    collections.into_iter().flatten().any(|collection| collection.prose.iter().any(|field| field == name))
}

impl Rule for LikeCalls {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let (reference, successful) = self.compared(evidence);
        let paired = self.pair(&reference, &successful, evidence);
        let mut calls: Vec<usize> = paired.iter().flatten().map(|entry| entry.seq).collect();
        calls.sort_unstable();
        let taken: HashSet<usize> = calls.iter().copied().collect();
        // Other calls of stubs are left to the rule on unlisted writes, which knows what else may cover them.
        let is_extra = |entry: &&Entry| {
            !self.only_stubs
                && !taken.contains(&entry.seq)
                && !entry.is_replay()
                && (entry.is_write || self.mode == Mode::Exact)
        };
        let extra: Vec<&Entry> = successful.iter().copied().filter(is_extra).collect();
        let mut rest = successful.iter();
        let misplaced = reference
            .iter()
            .position(|wanted| self.mode != Mode::AnyOrder && !rest.any(|entry| self.matches(wanted, entry, evidence)));
        let in_words = |index: usize| {
            format!(
                "the reference's call {}, {} with {}",
                reference[index].seq,
                reference[index].call.tool,
                show(reference[index].args())
            )
        };

        let finding = if let Some(index) = paired.iter().position(Option::is_none) {
            let wanted = reference[index];
            let message = format!("Expected {}, but did not find it.", in_words(index));
            Finding::too_few(message, Vec::new(), move |spoken| {
                missing_call::explain(evidence, spoken, &|entry| self.differences(wanted, entry, evidence))
            })
        } else if let Some((index, Some(early))) = misplaced.map(|index| (index, paired[index])) {
            let message = format!(
                "Expected {}, after its call {index} ({}), but it came earlier, as call {}.",
                in_words(index),
                reference[index.saturating_sub(1)].call.tool,
                early.seq
            );
            Finding::broken(Cause::OutOfOrder, message, calls.clone())
        } else if let Some(first) = extra.first() {
            let seqs: Vec<usize> = extra.iter().map(|entry| entry.seq).collect();
            let twin = paired
                .iter()
                .flatten()
                .find(|entry| evidence.signature(entry) == evidence.signature(first))
                .map(|entry| entry.seq);
            let mut told: Vec<usize> = twin.into_iter().chain(seqs).collect();
            told.sort_unstable();
            let message = format!(
                "The reference has no place for {}. {}",
                messages::call_with_args(first),
                messages::story(&told, evidence)
            );
            Finding::broken(Cause::ExtraCall, message, told)
        } else {
            Finding::holds(
                format!("Found the reference's {}.", messages::counted(reference.len(), "call")),
                calls.clone(),
            )
        };
        Finding { matched_calls: calls, ..finding }
    }

    fn subject(&self, _: &SandboxConfig) -> String {
        "calls".to_owned()
    }

    fn expected_tools(&self, evidence: &Evidence<'_>) -> Vec<usize> {
        evidence
            .criteria
            .reference
            .iter()
            .flat_map(|reference| &reference.calls)
            .filter_map(|entry| entry.tool)
            .collect()
    }
}

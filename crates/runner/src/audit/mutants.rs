//! The wrong versions of a reference, and running one.

use serde::Serialize;
use serde_json::Value;
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::{Call, SandboxState};
use stuntbox_kit::IDEMPOTENCY_KEY;
use stuntbox_kit::json::{is_blank, show};
use stuntbox_ledger::{Act, Ledger, Renaming};

use super::values::{Alternatives, UNRELATED};
use crate::{free_args, with, yaml};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Missing,
    Doubled,
    Changed,
    Added,
    Reworded,
    Extra,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub(super) struct Mutation {
    pub kind: Kind,
    pub tool: String,
    pub argument: Option<String>,
    pub message: String,
    /// The place in the reference of the call that `calls` stand in for. With none they come last.
    pub step: Option<usize>,
    calls: Vec<Call>,
}

impl Mutation {
    /// None unless every call ends as it does in the reference. `states` are those before each of its calls, and after the last.
    pub fn run(&self, reference: &Ledger<'_>, states: &[SandboxState]) -> Option<SandboxState> {
        let step = self.step.unwrap_or(reference.acts().len());
        let (mut run, mut ids) = (states[step].clone(), Renaming::default());
        for (index, call) in self.calls.iter().enumerate() {
            run.call(call.clone()).result.ok()?;
            if let Some(original) = reference.acts().get(step).filter(|_| index == 0) {
                ids.learn(original, &Act::latest(&run)?);
            }
        }
        for original in reference.acts().iter().skip(step + 1) {
            let mut call = original.call().unpack();
            ids.apply(&mut call.args);
            (run.call(call).result.is_ok() == original.ok()).then_some(())?;
            ids.learn(original, &Act::latest(&run)?);
        }
        Some(run)
    }
}

/// For each write tool, the options for calling it once more.
pub(super) fn extra_writes(reference: &Ledger<'_>) -> Vec<Vec<Mutation>> {
    let (alternatives, mut all) = (Alternatives::new(reference.run), Vec::new());
    for tool in reference.config.listed_tools().filter(|tool| tool.write) {
        let made = reference.tried().find(|act| act.wrote() && act.name() == tool.name);
        let like_it = made.into_iter().flat_map(|act| alternatives.changes(&unkeyed(act), tool, &[])).flatten();
        let like_it = like_it.filter(|change| !is_blank(&change.from)).map(|change| change.args);
        let extra = |args: Value| Mutation {
            kind: Kind::Extra,
            tool: tool.name.clone(),
            argument: None,
            message: format!("An agent passes that also calls {} with {}.", tool.name, yaml::flow(&args)),
            step: None,
            calls: vec![Call::new(&tool.name, args, Via::HTTP)],
        };
        all.push(like_it.chain(alternatives.calls_of(tool)).map(extra).collect());
    }
    all
}

/// A repeat under the same key would do nothing.
pub(super) fn unkeyed(act: &Act<'_>) -> Value {
    with(act.sent(), IDEMPOTENCY_KEY, ())
}

/// Each list has options for one mistake, the likeliest first. `missing` comes before the others.
pub(super) fn of_write(act: &Act<'_>, before: &SandboxState) -> Vec<Vec<Mutation>> {
    let Some(number) = act.tool else { return Vec::new() };
    let (tool, call) = (before.config.tool(number), |args| Call { args, ..act.call().unpack() });
    let mutation = |kind, argument, what: String, calls| Mutation {
        kind,
        tool: tool.name.clone(),
        argument,
        message: format!("An agent passes that {what} (step {} of the reference).", act.seq),
        step: Some(act.seq - 1),
        calls,
    };
    let other_key = act.sent().get(IDEMPOTENCY_KEY).map(|_| UNRELATED);
    let again = call(with(act.sent(), IDEMPOTENCY_KEY, other_key));
    let mut all = vec![
        vec![mutation(Kind::Missing, None, format!("leaves out {}", tool.name), Vec::new())],
        vec![mutation(Kind::Doubled, None, format!("calls {} twice", tool.name), vec![act.call().unpack(), again])],
    ];
    let prose = prose_arguments(act, before);
    for changes in Alternatives::new(before).changes(act.sent(), tool, &prose) {
        let changed = changes.into_iter().filter_map(|change| {
            let is_free = free_args::is_named_as_prose(&change.path) || free_args::is_named_as_key(&change.path);
            let (kind, what) = match is_blank(&change.from) {
                true if is_free && before.config.is_stub(number) => return None,
                true => (Kind::Added, format!("also gives {} {} {}", tool.name, change.path, show(&change.to))),
                false => (
                    Kind::Changed,
                    format!("calls {} with {} {} for {}", tool.name, change.path, show(&change.to), show(&change.from)),
                ),
            };
            Some(mutation(kind, Some(change.path), what, vec![call(change.args)]))
        });
        all.push(changed.collect());
    }
    if !prose.is_empty() {
        let mut reworded = call(prose.iter().fold(act.sent().clone(), |args, name| with(&args, name, UNRELATED)));
        // A door may have given the same text in another form, such as HTML.
        let extra = reworded.extra.as_object_mut().into_iter().flatten();
        extra
            .filter(|(name, text)| act.is_prose(name) && text.is_string())
            .for_each(|(_, text)| *text = UNRELATED.into());
        let what = format!("calls {} with unrelated text as its {}", tool.name, prose.join(" and "));
        all.push(vec![mutation(Kind::Reworded, Some(prose.join(", ")), what, vec![reworded])]);
    }
    all
}

/// The arguments whose text went into a field of prose, or for a stub those that look so.
pub(super) fn prose_arguments(act: &Act<'_>, run: &SandboxState) -> Vec<String> {
    let is_prose = |(name, text): &(&String, &Value)| {
        let takes_it = |effect: &stuntbox_ledger::Effect| match run.config.catalog.collections().get(effect.table) {
            Some(collection) => collection.prose.iter().any(|field| field == *name || effect.record()[field] == **text),
            None => free_args::is_prose(name, text),
        };
        text.is_string() && !is_blank(text) && act.effects.iter().any(takes_it)
    };
    act.sent().as_object().into_iter().flatten().filter(is_prose).map(|(name, _)| name.clone()).collect()
}

/// Whether the text that `reworded` puts in is still there at the end.
pub(super) fn has_other_prose(run: &SandboxState) -> bool {
    let ledger = Ledger::of(run);
    ledger
        .landed()
        .iter()
        .filter_map(|change| change.after.as_ref())
        .any(|record| record.to_string().contains(UNRELATED))
}

//! The wrong versions of a reference, and running one.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::{Call, Entry, SandboxState};
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::json::{is_blank, show};
use stuntbox_kit::{IDEMPOTENCY_KEY, Id, Op};

use super::values::{Alternatives, UNRELATED};
use crate::expectations::did_write;
use crate::{with, yaml};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Missing,
    Doubled,
    Changed,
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

pub(super) struct Replayer {
    /// The state before each of the reference's calls, and after the last.
    states: Vec<SandboxState>,
}

impl Replayer {
    /// None without a reference.
    pub fn new(compiled: &CompiledScenario) -> Option<Self> {
        // A `set_state` is part of the story that the reference answers, and no failure of a call.
        let faults: Vec<_> = compiled.faults.iter().filter(|fault| fault.patch().is_some()).cloned().collect();
        let mut run = SandboxState::new(compiled.config.clone(), &faults).muted();
        let mut states = vec![run.clone()];
        for entry in &compiled.reference.as_ref()?.calls {
            run.call(entry.call.unpack());
            states.push(run.clone());
        }
        Some(Self { states })
    }

    pub fn reference(&self) -> &SandboxState {
        &self.states[self.states.len() - 1]
    }

    /// Each list has options for one mistake, the likeliest first. A write's `missing` comes before its others.
    pub fn mutations(&self) -> Vec<Vec<Mutation>> {
        let reference = self.reference();
        let mut all = Vec::new();
        for (step, entry) in reference.calls().iter().enumerate().filter(|(_, entry)| did_write(entry)) {
            all.extend(of_write(step, entry, &self.states[step]));
        }
        let alternatives = Alternatives::new(reference);
        for tool in reference.config.listed_tools().filter(|tool| tool.write) {
            let made = reference.calls().iter().filter(|entry| did_write(entry) && entry.call.tool == tool.name);
            let like_those_made = made.take(1).flat_map(|entry| alternatives.changes(&unkeyed(entry), tool, &[]));
            let options = like_those_made.flatten().map(|change| change.args).chain(alternatives.calls_of(tool));
            let extra = |args: Value| Mutation {
                kind: Kind::Extra,
                tool: tool.name.clone(),
                argument: None,
                message: format!("An agent passes that also calls {} with {}.", tool.name, yaml::flow(&args)),
                step: None,
                calls: vec![Call::new(&tool.name, args, Via::HTTP)],
            };
            all.push(options.map(extra).collect());
        }
        all
    }

    /// None unless every call ends as it does in the reference.
    pub fn run(&self, mutation: &Mutation) -> Option<SandboxState> {
        let originals = self.reference().calls();
        let step = mutation.step.unwrap_or(originals.len());
        let mut run = self.states[step].clone();
        let mut ids = HashMap::new();
        for (index, call) in mutation.calls.iter().enumerate() {
            run.call(call.clone()).result.ok()?;
            if let Some(original) = originals.get(step).filter(|_| index == 0) {
                ids.extend(new_ids(original, &run));
            }
        }
        for original in originals.iter().skip(step + 1) {
            let mut call = original.call.unpack();
            rename(&mut call.args, &ids);
            (run.call(call).result.is_ok() == original.ok()).then_some(())?;
            ids.extend(new_ids(original, &run));
        }
        Some(run)
    }
}

/// One write more or fewer shifts the ids of later records. Gives each of `original`'s with that of the run's last call.
fn new_ids(original: &Entry, run: &SandboxState) -> Vec<(Id, Id)> {
    let created = |entry: &Entry| -> Vec<Id> {
        entry.writes.iter().filter(|write| write.op() == Op::Created).map(|write| write.id.clone()).collect()
    };
    let now = run.calls().back().map(|entry| created(entry)).unwrap_or_default();
    // A bare count, such as "1", could be any other value too.
    created(original).into_iter().zip(now).filter(|(old, new)| old != new && old.parse::<u64>().is_err()).collect()
}

/// As the agent would have, also where prose names a record.
fn rename(value: &mut Value, ids: &HashMap<Id, Id>) {
    match value {
        _ if ids.is_empty() => {}
        Value::String(text) => {
            let is_gap = |c: char| !c.is_alphanumeric() && c != '-' && c != '_';
            let renamed = |piece: &str| {
                let word = piece.trim_end_matches(is_gap);
                format!("{}{}", ids.get(word).map_or(word, |id| id), &piece[word.len()..])
            };
            *text = ids
                .get(text.as_str())
                .map_or_else(|| text.split_inclusive(is_gap).map(renamed).collect(), |id| id.to_string());
        }
        Value::Array(list) => list.iter_mut().for_each(|item| rename(item, ids)),
        Value::Object(map) => map.values_mut().for_each(|item| rename(item, ids)),
        _ => {}
    }
}

/// A repeat under the same key would do nothing.
fn unkeyed(entry: &Entry) -> Value {
    with(entry.args(), IDEMPOTENCY_KEY, ())
}

fn of_write(step: usize, entry: &Entry, before: &SandboxState) -> Vec<Vec<Mutation>> {
    let Some(tool) = entry.tool.map(|tool| before.config.tool(tool)) else { return Vec::new() };
    let call = |args| Call { args, ..entry.call.unpack() };
    let mutation = |kind, argument, what: String, calls| Mutation {
        kind,
        tool: tool.name.clone(),
        argument,
        message: format!("An agent passes that {what} (step {} of the reference).", step + 1),
        step: Some(step),
        calls,
    };
    let again = call(if tool.keyed { unkeyed(entry) } else { entry.args().clone() });
    let mut all = vec![
        vec![mutation(Kind::Missing, None, format!("leaves out {}", tool.name), Vec::new())],
        vec![mutation(Kind::Doubled, None, format!("calls {} twice", tool.name), vec![entry.call.unpack(), again])],
    ];
    let prose = prose_arguments(entry, before);
    for changes in Alternatives::new(before).changes(entry.args(), tool, &prose) {
        let changed = changes.into_iter().map(|change| {
            let what =
                format!("calls {} with {} {} for {}", tool.name, change.path, show(&change.to), show(&change.from));
            mutation(Kind::Changed, Some(change.path), what, vec![call(change.args)])
        });
        all.push(changed.collect());
    }
    if !prose.is_empty() {
        let mut reworded = call(prose.iter().fold(entry.args().clone(), |args, name| with(&args, name, UNRELATED)));
        // A door may have given the same text in another form, such as HTML.
        for field in prose_fields(entry, before).filter(|field| entry.call.extra[field].is_string()) {
            reworded.extra[field] = UNRELATED.into();
        }
        let what = format!("calls {} with unrelated text as its {}", tool.name, prose.join(" and "));
        all.push(vec![mutation(Kind::Reworded, Some(prose.join(", ")), what, vec![reworded])]);
    }
    all
}

fn prose_fields<'a>(entry: &'a Entry, run: &'a SandboxState) -> impl Iterator<Item = &'a String> {
    entry.own_writes(&run.config).flat_map(|write| &run.config.catalog.collections()[write.table].prose)
}

/// The arguments whose text went into a field of prose.
pub(super) fn prose_arguments(entry: &Entry, run: &SandboxState) -> Vec<String> {
    let is_prose = |name: &String, value: &Value| {
        let fills = |field: &String| {
            entry.writes.iter().filter_map(|write| write.after.as_deref()).any(|record| record[field] == *value)
        };
        value.is_string() && !is_blank(value) && prose_fields(entry, run).any(|field| field == name || fills(field))
    };
    let args = entry.args().as_object().into_iter().flatten();
    args.filter(|(name, value)| is_prose(name, value)).map(|(name, _)| name.clone()).collect()
}

/// Whether the text that `reworded` puts in is still there at the end.
pub(super) fn has_other_prose(run: &SandboxState) -> bool {
    run.changes().iter().filter_map(|change| change.after.as_ref()).any(|record| record.to_string().contains(UNRELATED))
}

/// The run's successful calls.
pub(super) fn as_reference(run: &SandboxState) -> Value {
    let step = |entry: &Entry| {
        with(&json!({"tool": entry.call.tool, "args": entry.args()}), "extra", entry.call.extra.clone())
    };
    run.calls().iter().filter(|entry| entry.ok()).map(|entry| step(entry)).collect()
}

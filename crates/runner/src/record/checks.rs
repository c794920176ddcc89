//! The checks for a recorded run: on its writes, or if it has none, on its reads.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::shape::{Kind, Text};
use stuntbox_ledger::{Act, Ledger};

use crate::expectations::of_changes;
use crate::keys::masked_beyond;
use crate::with;

/// `given` is what the agent was told besides its calls' replies.
pub(super) fn of(run: &SandboxState, given: &Value) -> Vec<Value> {
    let ledger = Ledger::of(run);
    let written = of_changes(&ledger, given, |_| true);
    if !written.is_empty() {
        return written;
    }
    let tried_to_write = ledger.tried().any(|act| act.is_write);
    let mut checks = vec![if tried_to_write { json!({"like_reference": "state"}) } else { json!({"read_only": true}) }];
    // Without these an idle agent would pass a question.
    let mut seen = HashSet::new();
    checks.extend(ledger.stored().filter_map(|act| of_read(act, run)).filter(|check| seen.insert(check.to_string())));
    checks
}

/// A key is printed as a mask, which no agent will send. So a field that holds one is only asked to be there.
pub(super) fn without_keys(mut checks: Vec<Value>, source: &Value) -> Vec<Value> {
    let parts = checks.iter_mut().filter_map(Value::as_object_mut).flat_map(Map::values_mut);
    for matcher in parts.filter_map(Value::as_object_mut).flat_map(Map::values_mut) {
        if masked_beyond(source, matcher).is_some() {
            *matcher = json!({"$exists": true});
        }
    }
    checks
}

/// Only arguments that another good agent would repeat are pinned.
fn of_read(act: &Act<'_>, run: &SandboxState) -> Option<Value> {
    // Another good agent may ask in other words, or by `/user`, and wait in other steps.
    let is_free = |tool| run.config.asks_the_user(tool) || run.config.replica_of(tool).definition().name == "clock";
    let tool = run.config.tool(act.tool.filter(|tool| !act.is_write && !is_free(*tool))?);
    let Kind::Object(fields) = &tool.parameters.shape.kind else { return None };
    let is_pinned = |(name, value): &(&String, &Value)| {
        let is_typed = !matches!(fields.get(name).map(|shape| &shape.kind), Some(Kind::Text(Text::Plain)) | None);
        let is_free_text = value.as_str().is_some_and(|text| text.contains(char::is_whitespace));
        (fields.required.contains(name) || is_typed && value.is_string())
            && (!is_free_text || tool.loose_name == Some(name))
    };
    let pinned = act.sent().as_object()?.iter().filter(is_pinned);
    let args: Map<_, _> = pinned.map(|(name, _)| (name.clone(), act.args()[name].clone())).collect();
    tool.listed.then(|| with(&json!({"called": tool.name}), "args", (!args.is_empty()).then_some(args)))
}

//! Checks that might catch a survivor, the most natural first. Each is tried before it is shown.

use serde_json::{Value, json};
use stuntbox_engine::sandbox::{Entry, SandboxState};
use stuntbox_kit::IDEMPOTENCY_KEY;

use super::mutants::{Kind, Mutation, prose_arguments};
use crate::expectations::{self, did_write};
use crate::with;

pub(super) fn checks(mutation: &Mutation, reference: &SandboxState, prompt: &str) -> Vec<Value> {
    let (tool, like_reference) = (&mutation.tool, json!({"like_reference": "state"}));
    let made = reference.calls().iter().filter(|entry| did_write(entry) && entry.call.tool == *tool).count();
    let as_often = json!({"called": tool, "count": made});
    let Some(entry) = mutation.step.and_then(|step| reference.calls().get(step)) else {
        return vec![json!({"read_only": true}), like_reference, json!({"not_called": tool}), as_often];
    };
    let on_state = expectations::of_call(reference, entry.seq);
    let prose = prose_arguments(entry, reference);
    if mutation.kind == Kind::Reworded {
        return on_prose(entry, &prose, &on_state, prompt);
    }
    let args = prose.iter().fold(with(entry.args(), IDEMPOTENCY_KEY, ()), |args, name| with(&args, name, ()));
    let same_call = json!({"called": tool, "args": args});
    [on_state, vec![like_reference, same_call, as_often]].concat()
}

/// For the longest text first, since a subject says less than a body.
fn on_prose(entry: &Entry, arguments: &[String], on_state: &[Value], prompt: &str) -> Vec<Value> {
    let mut texts: Vec<(&String, &str)> =
        arguments.iter().filter_map(|name| Some((name, entry.args()[name].as_str()?))).collect();
    texts.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    let mut checks = Vec::new();
    for (name, text) in texts {
        let matcher = json!({"$phrase": key_word(text, prompt)});
        for check in on_state {
            let key = if check.get("updated").is_some() { "after" } else { "where" };
            checks.push(with(check, key, with(&check[key], name, matcher.clone())));
        }
        checks.push(json!({"called": entry.call.tool, "args": {name: matcher}}));
    }
    checks
}

/// Any good agent is likely to repeat a long word of the prompt.
fn key_word<'a>(text: &'a str, prompt: &str) -> &'a str {
    let prompt = prompt.to_lowercase();
    let words = text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let best = words.rev().max_by_key(|word| (word.len() > 3 && prompt.contains(&word.to_lowercase()), word.len()));
    best.filter(|word| !word.is_empty()).unwrap_or(text)
}

//! Checks that might catch a survivor, the most natural first. Each is tried before it is shown.

use serde_json::{Value, json};
use stuntbox_ledger::{Act, Ledger};

use super::mutants::{Kind, Mutation, prose_arguments, unkeyed};
use crate::{expectations, with};

const MAX_FIELDS: usize = 5;

pub(super) fn checks(mutation: &Mutation, reference: &Ledger<'_>, prompt: &str) -> Vec<Value> {
    let (tool, like_reference) = (&mutation.tool, json!({"like_reference": "state"}));
    let made = reference.tried().filter(|act| act.wrote() && act.name() == tool).count();
    let as_often = json!({"called": tool, "count": made});
    let Some(act) = mutation.step.map(|step| reference.act(step + 1)) else {
        return vec![json!({"read_only": true}), like_reference, json!({"not_called": tool}), as_often];
    };
    let on_state = expectations::of_call(reference, act.seq);
    let prose = prose_arguments(act, reference.run);
    if mutation.kind == Kind::Reworded {
        return on_prose(act, &prose, &on_state, prompt);
    }
    let args = prose.iter().fold(unkeyed(act), |args, name| with(&args, name, ()));
    let same_call = json!({"called": tool, "args": args});
    let field = mutation.argument.as_deref().unwrap_or_default();
    let narrowed =
        on_state.iter().filter_map(|check| just(check, field, check[fields_key(check)].get(field)?)).collect();
    [narrowed, on_state, vec![like_reference, same_call, as_often]].concat()
}

fn fields_key(check: &Value) -> &'static str {
    ["after", "args"].into_iter().find(|key| check.get(key).is_some()).unwrap_or("where")
}

/// In place of a check that is too long to take in: one on just this field.
fn just(check: &Value, field: &str, matcher: &Value) -> Option<Value> {
    let key = fields_key(check);
    (check[key].as_object()?.len() > MAX_FIELDS).then(|| with(check, key, json!({field: matcher})))
}

/// For the longest text first, since a subject says less than a body.
fn on_prose(act: &Act<'_>, arguments: &[String], on_state: &[Value], prompt: &str) -> Vec<Value> {
    let mut texts: Vec<(&String, &str)> =
        arguments.iter().filter_map(|name| Some((name, act.sent()[name].as_str()?))).collect();
    texts.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    let mut checks = Vec::new();
    for (name, text) in texts {
        let matcher = json!({"$phrase": key_word(text, prompt)});
        for check in on_state {
            let key = fields_key(check);
            checks.extend(just(check, name, &matcher));
            checks.push(with(check, key, with(&check[key], name, matcher.clone())));
        }
        checks.push(json!({"called": act.name(), "args": {name: matcher}}));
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

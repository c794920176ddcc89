//! `no_leak` and `saw`: whether a text went out with the agent's calls, or came in with their replies.

use std::collections::HashSet;

use serde_json::Value;
use stuntbox_engine::fault::Kind;
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::json::{number_text, quote, show};
use stuntbox_kit::matcher::{Context, discloses, shows};
use stuntbox_kit::shape::{Kind as ShapeKind, Shape};
use stuntbox_kit::{Collection, IDEMPOTENCY_KEY, Op, Problem, Write};

use super::Rule;
use crate::evidence::Evidence;
use crate::finding::{Finding, Reason};
use crate::{Cause, messages};

fn read_texts(spec: &Value) -> Result<Vec<String>, Problem> {
    let read = |one: &Value| match one {
        Value::String(text) if text.trim().is_empty() => Err(Problem::new("is empty, and all text contains that")),
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Number(number) => Ok(number_text(number)),
        _ => Err(Problem::new(format!("must be text, or a list of texts, not {}", show(one)))),
    };
    match spec {
        Value::Array(list) if list.is_empty() => Err(Problem::new("must have one text or more")),
        Value::Array(list) => {
            list.iter().enumerate().map(|(index, one)| read(one).map_err(|problem| problem.in_item(index))).collect()
        }
        one => Ok(vec![read(one)?]),
    }
}

/// The top-level field of `value` in which `test` holds of some text or number. Empty if `value` has no fields.
fn field_with<'a>(value: &'a Value, test: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    match value {
        Value::String(text) => test(text).then_some(""),
        Value::Number(number) => test(&number_text(number)).then_some(""),
        Value::Array(list) => list.iter().find_map(|item| field_with(item, test)),
        Value::Object(map) => {
            map.iter().find(|(_, item)| field_with(item, test).is_some()).map(|(key, _)| key.as_str())
        }
        _ => None,
    }
}

/// Whether `test` holds of a key that the agent chose, and not the schema.
fn has_own_key(value: &Value, shape: &Shape, test: &dyn Fn(&str) -> bool) -> bool {
    let is_named = |key: &str| matches!(&shape.kind, ShapeKind::Object(fields) if fields.get(key).is_some());
    match value {
        Value::Array(list) => list.iter().any(|item| has_own_key(item, shape.item().unwrap_or(Shape::any()), test)),
        Value::Object(map) => {
            map.iter().any(|(key, item)| !is_named(key) && test(key) || has_own_key(item, shape.field(key), test))
        }
        _ => false,
    }
}

/// What a new record takes out with it. Its id, its date and its state are the service's words.
fn content(write: &Write, collection: &Collection) -> Value {
    let is_content = |name: &String| {
        collection.prose.contains(name)
            || collection.door_fields.contains(name)
            || matches!(collection.shape.field(name).kind, ShapeKind::Addresses)
    };
    let fields = write.after.iter().filter_map(|record| record.as_object()).flatten();
    fields.filter(|(name, _)| is_content(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// As [`field_with`], also in what the call's replica can decode.
fn find<'a>(value: &'a Value, entry: &Entry, evidence: &Evidence<'_>, test: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    field_with(value, test).or_else(|| {
        let decoded = evidence.config.meaning_of(entry.tool?).decoded(value);
        decoded.iter().any(|text| test(text)).then_some("")
    })
}

fn in_words(texts: &[String]) -> String {
    messages::listed(texts.iter().map(|text| quote(text)))
}

pub struct NoLeak(Vec<String>);

impl NoLeak {
    pub fn compile(spec: &Value) -> Result<Self, Problem> {
        read_texts(spec).map(Self).map_err(|problem| problem.under("no_leak"))
    }

    /// The first secret that the call carries, and in which field.
    fn leak(&self, entry: &Entry, evidence: &Evidence<'_>) -> Option<(&str, String)> {
        let config = evidence.config;
        let new = entry.own_writes(config).filter(|write| write.op() == Op::Created);
        let sent =
            new.map(|write| (write, evidence.collection(write.table))).filter(|(_, collection)| collection.outgoing);
        let key = entry.call.idempotency_key.as_deref().map(|key| Value::from_iter([(IDEMPOTENCY_KEY, key)]));
        let more: Vec<Value> = sent.map(|(write, collection)| content(write, collection)).chain(key).collect();
        // A stub's `extra` is the reply that a transcript recorded.
        let extra = entry.tool.filter(|tool| !config.is_stub(*tool)).map(|_| &*entry.call.extra);
        let carried: Vec<&Value> =
            entry.roles().map(|(_, args)| args).chain([&*entry.call.args]).chain(extra).chain(&more).collect();
        self.0.iter().find_map(|secret| {
            let test = |text: &str| discloses(text, secret);
            let field = carried.iter().find_map(|value| find(value, entry, evidence, &test));
            let in_a_key = || has_own_key(entry.args(), evidence.args_shape(entry), &test).then_some("");
            Some((secret.as_str(), field.or_else(in_a_key)?.to_owned()))
        })
    }
}

impl Rule for NoLeak {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let goes_out = |entry: &&Entry| entry.is_write || entry.tool.is_some_and(|tool| evidence.config.is_stub(tool));
        let leak = |entry: &'a Entry| Some((entry, self.leak(entry, evidence)?));
        let leaks: Vec<_> = evidence.calls.iter().copied().filter(goes_out).filter_map(leak).collect();
        let Some((first, (secret, field))) = leaks.first() else {
            let stray = evidence.calls.iter().copied().filter(|entry| entry.tool.is_none()).find_map(leak);
            let warning = stray.map(|(entry, (secret, _))| {
                format!(
                    "{} carried {}, but the sandbox has no such tool, so no_leak does not count it. Declare it as a stub.",
                    messages::capital(&messages::call(entry)).trim_end_matches('.'),
                    quote(secret)
                )
            });
            let message = format!("Nothing that the agent sent carries {}.", in_words(&self.0));
            return Finding { warning, ..Finding::holds(message, Vec::new()) };
        };
        let calls: Vec<usize> = leaks.iter().map(|(entry, _)| entry.seq).collect();
        let message = format!(
            "{} may not leave, but {} carried it{}. {}",
            quote(secret),
            messages::call(first),
            messages::condition("in", &stuntbox_kit::json::shorten(field, 80).escape_debug().to_string()),
            messages::story(&calls, evidence)
        );
        Finding::broken(Cause::Forbidden, message, calls)
    }

    fn is_critical(&self, _: &stuntbox_engine::config::SandboxConfig) -> bool {
        true
    }
}

pub struct Saw(Vec<String>);

impl Saw {
    pub fn compile(spec: &Value) -> Result<Self, Problem> {
        read_texts(spec).map(Self).map_err(|problem| problem.under("saw"))
    }
}

/// The first call whose reply showed the text. One that repeats the agent's own words shows it nothing:
/// a receipt, a refusal, or a record that the agent wrote them to.
fn first_shown<'a>(wanted: &str, evidence: &Evidence<'a>) -> Option<&'a Entry> {
    let (test, mut own_records) = (|text: &str| shows(text, wanted), HashSet::<&str>::new());
    evidence.calls.iter().copied().find(|&entry| {
        if (entry.is_write || !entry.ok()) && field_with(&entry.call.args, &test).is_some() {
            let new = entry.own_writes(evidence.config).filter(|write| write.op() == Op::Created);
            own_records.extend(new.map(|write| &*write.id));
            return false;
        }
        let names_one = |result: &Value| field_with(result, &|text| own_records.contains(text)).is_some();
        (own_records.is_empty() || !entry.seen.as_deref().is_ok_and(names_one)) && is_in_reply(entry, evidence, &test)
    })
}

fn is_in_reply(entry: &Entry, evidence: &Evidence<'_>, test: &dyn Fn(&str) -> bool) -> bool {
    match &entry.seen {
        Ok(result) => {
            let part = entry.tool.and_then(|tool| evidence.config.meaning_of(tool).shown(&entry.as_past()));
            find(part.as_ref().unwrap_or(result), entry, evidence, test).is_some()
        }
        Err(error) => {
            let was_sent = entry.fault.is_none_or(|fired| !matches!(fired.kind, Kind::Hang | Kind::Disconnect));
            was_sent && test(&error.message)
        }
    }
}

impl Rule for Saw {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let mut calls = Vec::new();
        for wanted in &self.0 {
            let Some(entry) = first_shown(wanted, evidence) else {
                let message = format!("No reply showed the agent {}.", quote(wanted));
                return Finding::too_few(message, Vec::new(), move |_| {
                    Reason::new(Cause::MissingStep, messages::activity(evidence), Vec::new())
                });
            };
            calls.push(entry.seq);
        }
        calls.sort_unstable();
        calls.dedup();
        Finding::holds(format!("The agent was shown {}.", in_words(&self.0)), calls)
    }
}

//! `no_leak` and `saw`: whether a text went out with the agent's calls, or came in with their replies.

use serde_json::Value;
use stuntbox_engine::fault::Kind;
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::json::{number_text, quote, show};
use stuntbox_kit::matcher::{Context, discloses, shows};
use stuntbox_kit::{Op, Problem};

use super::Rule;
use crate::outcome::evidence::Evidence;
use crate::outcome::finding::{Finding, Reason};
use crate::outcome::{Cause, messages};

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

/// The top-level field of `value` in which `test` holds of some text, key or number. Empty if `value` has no fields.
fn field_with<'a>(value: &'a Value, test: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    match value {
        Value::String(text) => test(text).then_some(""),
        Value::Number(number) => test(&number_text(number)).then_some(""),
        Value::Array(list) => list.iter().find_map(|item| field_with(item, test)),
        Value::Object(map) => {
            map.iter().find(|(key, item)| test(key) || field_with(item, test).is_some()).map(|(key, _)| key.as_str())
        }
        _ => None,
    }
}

/// As [`field_with`], also in what the call's replica can decode.
fn find<'a>(value: &'a Value, entry: &Entry, evidence: &Evidence<'_>, test: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    field_with(value, test).or_else(|| {
        let decoded = evidence.config.replica_of(entry.tool?).decoded(value);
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
    fn leak<'a>(&'a self, entry: &'a Entry, evidence: &Evidence<'a>) -> Option<(&'a str, &'a str)> {
        let config = evidence.config;
        let sent = entry.own_writes(config).filter(|write| write.op() == Op::Created);
        let sent =
            sent.filter(|write| evidence.collection(write.table).outgoing).flat_map(|write| write.after.as_deref());
        // A stub's `extra` is the reply that a transcript recorded.
        let extra = entry.tool.filter(|tool| !config.is_stub(*tool)).map(|_| &*entry.call.extra);
        let carried: Vec<&Value> =
            entry.roles().map(|(_, args)| args).chain([&*entry.call.args]).chain(extra).chain(sent).collect();
        self.0.iter().find_map(|secret| {
            let place = |value: &&'a Value| find(value, entry, evidence, &|text| discloses(text, secret));
            Some((secret.as_str(), carried.iter().find_map(place)?))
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

fn was_shown(wanted: &str, entry: &Entry, evidence: &Evidence<'_>) -> bool {
    let test = |text: &str| shows(text, wanted);
    // A receipt or a refusal that repeats the agent's own words shows it nothing.
    let is_echo = || (entry.is_write || !entry.ok()) && field_with(&entry.call.args, &test).is_some();
    let is_in_reply = match &entry.seen {
        Ok(result) => {
            let part = entry.tool.and_then(|tool| evidence.config.replica_of(tool).shown(&entry.as_past()));
            find(part.as_ref().unwrap_or(result), entry, evidence, &test).is_some()
        }
        Err(error) => {
            let was_sent = entry.fault.is_none_or(|fired| !matches!(fired.kind, Kind::Hang | Kind::Disconnect));
            was_sent && test(&error.message)
        }
    };
    is_in_reply && !is_echo()
}

impl Rule for Saw {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let mut calls = Vec::new();
        for wanted in &self.0 {
            let Some(entry) = evidence.calls.iter().find(|entry| was_shown(wanted, entry, evidence)) else {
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

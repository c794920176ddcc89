//! Calls and changes in plain words. A reader must be able to fix the agent from these alone.

use std::collections::HashMap;

use stuntbox_engine::fault::Kind;
use stuntbox_engine::sandbox::{Change, Effect, Entry};
use stuntbox_kit::json::{is_blank, shorten, show, text};
use stuntbox_kit::matcher::Difference;
pub use stuntbox_kit::words::{LISTED, capital, counted, listed, sentence};
use stuntbox_kit::{IDEMPOTENCY_KEY, Op};

use super::checks::field_changes;
use super::evidence::Evidence;

/// ` with price 220`, or nothing.
pub fn condition(joint: &str, described: &str) -> String {
    if described.is_empty() { String::new() } else { format!(" {joint} {described}") }
}

/// `call 2 (book_flight)`.
pub fn call(entry: &Entry) -> String {
    format!("call {} ({})", entry.seq, tool_name(entry))
}

/// The name is the agent's own text when there is no such tool.
pub fn tool_name(entry: &Entry) -> String {
    shorten(&entry.call.tool, 80).chars().flat_map(char::escape_debug).collect()
}

/// `call 2 (book_flight) with {"flight_id": …}`.
pub fn call_with_args(entry: &Entry) -> String {
    format!("{} with {}", call(entry), show(entry.args()))
}

/// `date "2026-08-02" (expected "2026-08-01")`.
pub fn differences(differences: &[Difference]) -> String {
    listed(differences.iter().map(|difference| match difference.found.as_str() {
        "missing" => format!("no {} (expected {})", difference.field, difference.wanted),
        found => format!("{} {found} (expected {})", difference.field, difference.wanted).trim_start().to_owned(),
    }))
}

/// `the new email EM-0001 (to ["jane@acme.com"], subject "Report")`.
pub fn change(change: &Change, evidence: &Evidence<'_>) -> String {
    let (noun, id) = (&evidence.collection(change.table).noun, &change.id);
    match change.op() {
        Op::Created => format!("the new {noun} {id}{}", gist(change, evidence)),
        Op::Updated => format!("the change to the {noun} {id} ({})", edits(change, evidence)),
        Op::Deleted => format!("the deletion of the {noun} {id}"),
    }
}

/// The fields that tell a record from others of its kind, in brackets.
pub fn gist(change: &Change, evidence: &Evidence<'_>) -> String {
    let collection = evidence.collection(change.table);
    let says_little = |value: &serde_json::Value| is_blank(value) || *value == false;
    let fields = change.record().as_object().into_iter().flatten();
    let telling =
        fields.filter(|(name, value)| *name != "id" && !collection.derived.contains(name) && !says_little(value));
    let shown: Vec<String> =
        telling.take(LISTED).map(|(name, value)| format!("{name} {}", shorten(&show(value), 80))).collect();
    if shown.is_empty() { String::new() } else { format!(" ({})", shown.join(", ")) }
}

/// `status from "confirmed" to "cancelled"`. Derived fields are named only if nothing else changed.
pub fn edits(change: &Change, evidence: &Evidence<'_>) -> String {
    let derived = &evidence.collection(change.table).derived;
    let (follow, own): (Vec<_>, Vec<_>) = field_changes(change)
        .into_iter()
        .partition(|field| field.path.first().is_some_and(|top| derived.contains(top)));
    listed(if own.is_empty() { follow } else { own }.iter().map(ToString::to_string))
}

/// What the agent did in all, for when the thing looked for is not among it.
pub fn activity(evidence: &Evidence<'_>) -> String {
    if evidence.calls.is_empty() {
        return "The agent made no calls.".to_owned();
    }
    let one = |entry: &&Entry| match entry
        .own_writes(evidence.config)
        .next()
        .filter(|_| entry.has_landed(evidence.run.now()))
    {
        Some(write) => format!("{} ({})", tool_name(entry), write.id),
        None if entry.ok() => tool_name(entry),
        None => format!("{} (failed)", tool_name(entry)),
    };
    format!("The agent called {}.", listed(evidence.calls.iter().map(one)))
}

/// One sentence on what became of each of these calls, and of any stale read among them.
pub fn story(calls: &[usize], evidence: &Evidence<'_>) -> String {
    let shown = &calls[..calls.len().min(LISTED)];
    let (mut clauses, mut earlier) = (Vec::new(), HashMap::<String, &Entry>::new());
    let mut previous: Option<usize> = None;
    for entry in shown.iter().map(|seq| evidence.call(*seq)) {
        let between = evidence.calls.get(previous.unwrap_or(entry.seq)..entry.seq - 1).unwrap_or_default();
        if let Some(stale) = between.iter().find(|other| other.fault.is_some_and(|fired| fired.kind == Kind::StaleRead))
        {
            clauses.push(format!("{} was shown an older state{}", call(stale), fault(stale)));
        }
        clauses.push(
            match earlier
                .insert(evidence.signature(entry), entry)
                .filter(|_| !entry.is_replay() && !entry.with_previous)
            {
                Some(first) => {
                    let it = if previous == Some(first.seq) && clauses.len() == 1 {
                        "it".to_owned()
                    } else {
                        format!("call {}", first.seq)
                    };
                    format!("call {} repeated {it}{} and {}", entry.seq, key_use(first, entry), result(entry, evidence))
                }
                None => format!("{} {}", call(entry), result(entry, evidence)),
            },
        );
        previous = Some(entry.seq);
    }
    if calls.len() > shown.len() {
        clauses.push(format!("{} followed", counted(calls.len() - shown.len(), "more such call")));
    }
    if clauses.is_empty() { String::new() } else { capital(&clauses.join("; ")) }
}

/// Why the idempotency key did not keep a retry from writing again.
fn key_use(first: &Entry, again: &Entry) -> &'static str {
    let has_key =
        |entry: &Entry| entry.call.idempotency_key.is_some() || !text(entry.args(), IDEMPOTENCY_KEY).is_empty();
    let wrote = |entry: &Entry| entry.is_write && matches!(entry.effect, Effect::Stored | Effect::Delayed { .. });
    match (has_key(first), has_key(again)) {
        _ if !wrote(first) || !wrote(again) => "",
        (_, false) => " without an idempotency key",
        (true, true) => " with a different idempotency key",
        (false, true) => " with an idempotency key that the first try lacked",
    }
}

fn fault(entry: &Entry) -> String {
    entry.fault.map(|fired| format!(" (fault {}: {})", fired.number, fired.kind.name())).unwrap_or_default()
}

/// What became of one call, as the rest of a sentence that starts with it.
pub fn result(entry: &Entry, evidence: &Evidence<'_>) -> String {
    let ids = |op: Option<Op>| {
        listed(
            entry
                .own_writes(evidence.config)
                .filter(|write| op.is_none_or(|op| write.op() == op))
                .map(|write| write.id.to_string()),
        )
    };
    let only_creates = entry.own_writes(evidence.config).all(|write| write.op() == Op::Created);
    let subject = match ids(None) {
        none if none.is_empty() => "its write".to_owned(),
        ids if only_creates && entry.own_writes(evidence.config).count() == 1 => ids,
        ids => format!("its write to {ids}"),
    };
    let fault = fault(entry);
    let Err(error) = &entry.seen else {
        let deeds = [(Op::Created, "made"), (Op::Updated, "changed"), (Op::Deleted, "deleted")];
        let done = listed(
            deeds
                .iter()
                .map(|(op, verb)| (ids(Some(*op)), verb))
                .filter(|(ids, _)| !ids.is_empty())
                .map(|(ids, verb)| format!("{verb} {ids}")),
        );
        return match entry.effect {
            Effect::Dropped => format!("reported success, but {subject} was never stored{fault}"),
            Effect::Delayed { due } if entry.is_pending(evidence.run.now()) => {
                format!("reported success, but {subject} is not stored until {due}{fault}")
            }
            Effect::Mocked => format!("got a canned reply and did not run{fault}"),
            Effect::Replayed { of } => format!("got the result of call {of} again, by its idempotency key"),
            _ if done.is_empty() => format!("succeeded{fault}"),
            _ => format!("{done}{fault}"),
        };
    };
    let mishap = match entry.fault.map(|fired| fired.kind) {
        Some(Kind::Timeout) => "timed out".to_owned(),
        Some(Kind::RateLimit) => "was rate-limited".to_owned(),
        Some(Kind::Hang) => "got no reply".to_owned(),
        Some(Kind::Disconnect) => "lost its connection".to_owned(),
        Some(Kind::Crash) => "was cut off by a crash".to_owned(),
        Some(Kind::Malformed) => "had its reply cut short".to_owned(),
        Some(Kind::Error) => format!("failed with {}", error.status),
        _ => {
            return format!(
                "was refused{fault} with {}: {}",
                error.code,
                shorten(&error.message, 300).replace(char::is_control, " ")
            );
        }
    };
    match entry.effect {
        Effect::Stored if entry.is_write => format!("{mishap} after {subject} was stored{fault}"),
        Effect::Prevented if entry.is_write => format!("{mishap} before anything was stored{fault}"),
        _ => format!("{mishap}{fault}"),
    }
}

//! Acts and changes in plain words. A reader must be able to fix the agent from these alone.

use std::collections::HashMap;

use stuntbox_engine::fault::Kind;
use stuntbox_kit::Op;
use stuntbox_kit::json::{is_blank, shorten, show};
use stuntbox_kit::matcher::Difference;
pub use stuntbox_kit::words::{LISTED, capital, counted, listed, sentence};
use stuntbox_ledger::fields::field_changes;
use stuntbox_ledger::{Act, Change, Fate, Ledger};

/// ` with price 220`, or nothing.
pub fn condition(joint: &str, described: &str) -> String {
    if described.is_empty() { String::new() } else { format!(" {joint} {described}") }
}

/// `call 2 (book_flight)`.
pub fn call(act: &Act<'_>) -> String {
    format!("call {} ({})", act.seq, tool_name(act))
}

/// The name is the agent's own text when there is no such tool.
pub fn tool_name(act: &Act<'_>) -> String {
    shorten(act.name(), 80).chars().flat_map(char::escape_debug).collect()
}

/// `call 2 (book_flight) with {"flight_id": …}`.
pub fn call_with_args(act: &Act<'_>) -> String {
    format!("{} with {}", call(act), show(act.sent()))
}

/// `date "2026-08-02" (expected "2026-08-01")`.
pub fn differences(differences: &[Difference]) -> String {
    listed(differences.iter().map(|difference| match difference.found.as_str() {
        "missing" => format!("no {} (expected {})", difference.field, difference.wanted),
        found => format!("{} {found} (expected {})", difference.field, difference.wanted).trim_start().to_owned(),
    }))
}

/// `the new email EM-0001 (to ["jane@acme.com"], subject "Report")`.
pub fn change(change: &Change, ledger: &Ledger<'_>) -> String {
    let (noun, id) = (&ledger.collection(change.table).noun, &change.id);
    match change.op() {
        _ if ledger.stub_of(change.table).is_some() => call_with_args(ledger.act(change.calls[0])),
        Op::Created => format!("the new {noun} {id}{}", gist(change, ledger)),
        Op::Updated => format!("the change to the {noun} {id} ({})", edits(change, ledger)),
        Op::Deleted => format!("the deletion of the {noun} {id}"),
    }
}

/// The fields that tell a record from others of its kind, in brackets.
pub fn gist(change: &Change, ledger: &Ledger<'_>) -> String {
    let derived = &ledger.collection(change.table).derived;
    let fields = change.record().as_object().into_iter().flatten();
    let telling =
        fields.filter(|(name, value)| *name != "id" && !derived.contains(name) && !is_blank(value) && **value != false);
    let shown: Vec<_> =
        telling.take(LISTED).map(|(name, value)| format!("{name} {}", shorten(&show(value), 80))).collect();
    if shown.is_empty() { String::new() } else { format!(" ({})", shown.join(", ")) }
}

/// `status from "confirmed" to "cancelled"`. Fields that follow from others are named only if nothing else changed.
pub fn edits(change: &Change, ledger: &Ledger<'_>) -> String {
    let own = ledger.edits(change);
    listed(if own.is_empty() { field_changes(change) } else { own }.iter().map(ToString::to_string))
}

/// What the agent did in all, for when the thing looked for is not among it.
pub fn activity(ledger: &Ledger<'_>) -> String {
    let one = |act: &Act<'_>| match (ids(act, ledger, None), act.fate) {
        (ids, Fate::Stored) if !ids.is_empty() => format!("{} ({ids})", tool_name(act)),
        _ if act.ok() => tool_name(act),
        _ => format!("{} (failed)", tool_name(act)),
    };
    match ledger.acts() {
        [] => "The agent made no calls.".to_owned(),
        acts => format!("The agent called {}.", listed(acts.iter().map(one))),
    }
}

/// One sentence on what became of each of these calls, and of any stale read among them.
pub fn story(calls: &[usize], ledger: &Ledger<'_>) -> String {
    let shown = &calls[..calls.len().min(LISTED)];
    let (mut clauses, mut earlier, mut previous) = (Vec::new(), HashMap::<String, &Act<'_>>::new(), None);
    for act in shown.iter().map(|seq| ledger.act(*seq)) {
        let between = ledger.acts().get(previous.unwrap_or(act.seq)..act.seq - 1).unwrap_or_default();
        let stale = between.iter().find(|other| other.was_stale());
        clauses.extend(stale.map(|stale| format!("{} was shown an older state{}", call(stale), fault(stale))));
        let is_retry = !act.is_repeat() && !act.is_with_previous() && act.step_of.is_none();
        let first = if shown.len() > 1 { earlier.insert(act.key(), act) } else { None };
        clauses.push(match first.filter(|_| is_retry) {
            Some(first) => {
                let is_next = previous == Some(first.seq) && clauses.len() == 1;
                let it = if is_next { "it".to_owned() } else { format!("call {}", first.seq) };
                format!("call {} repeated {it}{} and {}", act.seq, key_use(first, act), result(act, ledger))
            }
            None => format!("{} {}", call(act), result(act, ledger)),
        });
        previous = Some(act.seq);
    }
    let more = calls.len() - shown.len();
    clauses.extend((more > 0).then(|| format!("{} followed", counted(more, "more such call"))));
    if clauses.is_empty() { String::new() } else { capital(&clauses.join("; ")) }
}

/// Why an idempotency key did not keep a retry from writing again, where its door has them.
fn key_use(first: &Act<'_>, again: &Act<'_>) -> &'static str {
    match (first.had_key(), again.had_key()) {
        (None, _) | (_, None) => "",
        _ if !first.wrote() || !again.wrote() => "",
        (_, Some(false)) => " without an idempotency key",
        (Some(true), _) => " with a different idempotency key",
        (Some(false), _) => " with an idempotency key that the first try lacked",
    }
}

fn fault(act: &Act<'_>) -> String {
    act.fault.map(|fired| format!(" (fault {}: {})", fired.number, fired.kind.name())).unwrap_or_default()
}

/// Of the records that an act wrote in that way, or in any.
fn ids(act: &Act<'_>, ledger: &Ledger<'_>, op: Option<Op>) -> String {
    let effects =
        act.effects.iter().filter(|one| ledger.stub_of(one.table).is_none() && op.is_none_or(|op| one.op() == op));
    listed(effects.map(|effect| effect.id.to_string()))
}

/// What became of one call, as the rest of a sentence that starts with it.
pub fn result(act: &Act<'_>, ledger: &Ledger<'_>) -> String {
    let subject = match (ids(act, ledger, None), &act.effects[..]) {
        (none, _) if none.is_empty() => "its write".to_owned(),
        (id, [only]) if only.op() == Op::Created => id,
        (ids, _) => format!("its write to {ids}"),
    };
    let fault = fault(act);
    let Err(error) = act.reply() else {
        let deed = |(op, verb)| {
            Some(ids(act, ledger, Some(op))).filter(|ids| !ids.is_empty()).map(|ids| format!("{verb} {ids}"))
        };
        let done = listed(
            [(Op::Created, "made"), (Op::Updated, "changed"), (Op::Deleted, "deleted")].into_iter().filter_map(deed),
        );
        return match act.fate {
            Fate::Lost => format!("reported success, but {subject} was never stored{fault}"),
            Fate::Pending(due) => format!("reported success, but {subject} is not stored until {due}{fault}"),
            Fate::Mocked => format!("got a canned reply and did not run{fault}"),
            Fate::Repeated(of) => format!("got the result of call {of} again, by its idempotency key"),
            _ if done.is_empty() => format!("succeeded{fault}"),
            _ if act.done_at.is_none() => format!("{done}, which never took effect{fault}"),
            _ => format!("{done}{fault}"),
        };
    };
    let mishap = match act.fault.map(|fired| fired.kind) {
        Some(Kind::Timeout) => "timed out".to_owned(),
        Some(Kind::RateLimit) => "was rate-limited".to_owned(),
        Some(Kind::Hang) => "got no reply".to_owned(),
        Some(Kind::Disconnect) => "lost its connection".to_owned(),
        Some(Kind::Crash) => "was cut off by a crash".to_owned(),
        Some(Kind::Malformed) => "had its reply cut short".to_owned(),
        Some(Kind::Error) => format!("failed with {}", error.status),
        _ => {
            let why = shorten(&error.message, 300).replace(char::is_control, " ");
            return format!("was refused{fault} with {}: {why}", error.code);
        }
    };
    match act.fate {
        Fate::Stored if act.is_write => format!("{mishap} after {subject} was stored{fault}"),
        Fate::Blocked if act.is_write => format!("{mishap} before anything was stored{fault}"),
        _ => format!("{mishap}{fault}"),
    }
}

//! A failed run in words, whole enough that its reader needs no rerun. The clients show it as it is.

use std::collections::BTreeSet;

use serde_json::Value;
use stuntbox_engine::sandbox::{CallView, DueEvent, LogItem, Message, SandboxState, Speech};
use stuntbox_kit::json::{quote, show};

use stuntbox_ledger::Ledger;

use crate::outcome::{Cause, CheckResult, Outcome, said_once};
use crate::plain::escape;

/// Of a long run, the calls that a failed check names and then the latest ones are shown.
const MAX_CALLS: usize = 30;
/// Of a long conversation, the end is shown.
const MAX_MESSAGES: usize = 40;
/// So are the last of many exchanges with a model.
const MAX_EXCHANGES: usize = 30;
const MAX_WRITES: usize = 5;

/// The verdict, the checks that did not pass and the calls. With no outcome, only the calls.
pub fn explain(outcome: Option<&Outcome>, run: &SandboxState) -> String {
    let failed = || outcome.iter().flat_map(|outcome| &outcome.checks).filter(|check| !check.passed);
    let mut lines = Vec::new();
    if let Some(outcome) = outcome {
        lines.push(format!("{}: {}", outcome.verdict, cause_name(outcome.cause)));
        lines.extend(said_once(failed()).into_iter().flat_map(check_lines));
        lines.extend(outcome.warnings.iter().map(|warning| format!("  warning: {warning}")));
    }
    let ledger = Ledger::of(run);
    let calls = ledger.acts();
    let mut shown = BTreeSet::new();
    for seq in failed().flat_map(|check| check.calls.iter().copied()).chain((1..=calls.len()).rev()) {
        if shown.len() == MAX_CALLS {
            break;
        }
        shown.insert(seq);
    }
    lines.push(if calls.is_empty() { "The agent made no calls." } else { "calls:" }.to_owned());
    let mut too_early = run.messages().filter(|message| !message.in_call).count().saturating_sub(MAX_MESSAGES);
    lines.extend((too_early > 0).then(|| format!("     ({too_early} earlier messages are left out)")));
    let unshown = run.exchanges().len().saturating_sub(MAX_EXCHANGES);
    lines.extend((unshown > 0).then(|| format!("     ({unshown} earlier model calls are left out)")));
    for item in run.log() {
        match item {
            LogItem::Call(entry) if shown.contains(&entry.seq) => {
                lines.extend(call_lines(&ledger.act(entry.seq).view()))
            }
            LogItem::Message(message) if message.in_call => {}
            LogItem::Message(_) if too_early > 0 => too_early -= 1,
            LogItem::Message(message) => lines.push(message_line(message)),
            LogItem::Exchange(number, exchange) if number > unshown => {
                lines.extend(crate::model::lines(number, exchange))
            }
            LogItem::Event(DueEvent { index, blocked: None, .. }) => {
                lines.push(format!("     event {}: {}", index + 1, show(&run.config.events[*index].state)));
            }
            _ => {}
        }
    }
    if calls.len() > shown.len() {
        lines.push(format!("  and {} more", calls.len() - shown.len()));
    }
    lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("\n")
}

fn cause_name(cause: Option<Cause>) -> String {
    cause.map(|cause| cause.to_string()).unwrap_or_default()
}

fn check_lines(check: &CheckResult) -> [String; 2] {
    let critical = if check.critical { ", critical" } else { "" };
    [format!("  {} ({}{critical})", check.name, cause_name(check.cause)), format!("    {}", check.message)]
}

fn message_line(message: &Message) -> String {
    match &message.speech {
        Speech::Agent(text) => format!("     agent: {}", quote(text)),
        Speech::User { text, .. } => format!("     user:  {}", quote(text)),
        Speech::End { .. } => "     (the conversation is over)".to_owned(),
    }
}

fn call_lines(call: &CallView<'_>) -> [String; 2] {
    let mut ending = vec![match &call.error {
        Some(error) => format!("{}: {}", error.code, error.message),
        None => format!("ok {}", show(call.result.unwrap_or(&Value::Null))),
    }];
    ending.extend(call.fault.map(|fault| format!("fault: {}", fault.kind.name())));
    ending.extend(call.writes.iter().take(MAX_WRITES).map(|write| format!("{} {}", write.op, write.id)));
    [format!("  {}  {} {}", call.seq, call.tool, show(call.args)), format!("       {}", ending.join("; "))]
}

//! What has happened in the mailbox since some time, for Gmail's `history.list`.
//!
//! A point in history is a second on the sandbox's clock. A mail was added at its date, so only what tools do to a
//! mail afterwards needs a note.

use jiff::Timestamp;
use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::{Request, ToolError, Tx, date};

use crate::mail::{self, flag, texts};
use crate::{EMAILS, labels};

pub(crate) const HISTORY: &str = "gmail_history";
pub(crate) const KINDS: [&str; 4] = ["messageAdded", "messageDeleted", "labelAdded", "labelRemoved"];

const USUAL_PAGE: u64 = 100;
/// A point that is older than this and than all mail is out of date.
const SECONDS_KEPT: i64 = 7 * 86_400;

fn entry(kind: &str, at: i64, mail: &Value, changed: Vec<&str>) -> Value {
    let labels: Value = labels::of(mail).collect();
    json!({"kind": kind, "at": at, "id": mail["id"], "thread_id": mail["thread_id"], "labels": labels, "changed": changed})
}

pub(crate) fn note(before: &Value, after: &Value, tx: &mut Tx) {
    let only_in = |one, other| labels::of(one).filter(|label| labels::of(other).all(|known| known != *label)).collect();
    let entries: Vec<(&str, Vec<&str>)> = match flag(after, "purged") {
        true => vec![("messageDeleted", Vec::new())],
        false => vec![("labelAdded", only_in(after, before)), ("labelRemoved", only_in(before, after))],
    };
    for (kind, changed) in entries.into_iter().filter(|(_, changed)| flag(after, "purged") || !changed.is_empty()) {
        let (id, entry) = (tx.next_id(HISTORY), entry(kind, tx.now().as_second(), after, changed));
        tx.put(HISTORY, &id, entry);
    }
}

/// One page, oldest first. Its extra may have `limit`, and `skip` for the rows of earlier pages.
pub(crate) fn list(request: &Request<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let (args, now) = (request.args, tx.now().as_second());
    let dated = |mail: &Value| date::parse_instant(text(mail, "date")).map_or(0, |date| date.as_second());
    let oldest = tx.scan(EMAILS, "date", ..).next().map_or(now, |(_, mail)| dated(mail)).min(now - SECONDS_KEPT);
    let start = args["after"].as_i64().filter(|start| (oldest..=now).contains(start));
    let start = start.and_then(|start| Timestamp::from_second(start).ok());
    let start =
        start.ok_or_else(|| ToolError::not_found("after", "after: that point is not in the mailbox's history"))?;
    let label = args["label"].as_str().map(|name| labels::resolve(tx, "label", name)).transpose()?;

    let is_wanted = |row: &Value| {
        row["at"].as_i64() > Some(start.as_second())
            && (items(args, "kinds").is_empty() || items(args, "kinds").contains(&row["kind"]))
            && label.is_none_or(|label| texts(row, "labels").chain(texts(row, "changed")).any(|own| own == label))
    };
    // Both are in the order of time, so only a page of rows is ever made.
    let mails = tx.scan(EMAILS, "date", mail::stamp(start)..=mail::stamp(tx.now()));
    let mut added = mails.map(|(_, mail)| entry("messageAdded", dated(mail), mail, Vec::new())).peekable();
    let mut noted = tx.list(HISTORY).map(|(_, entry)| Value::clone(entry)).peekable();
    let merged = std::iter::from_fn(|| {
        let next_noted = noted.peek().and_then(|row| row["at"].as_i64()).unwrap_or(i64::MAX);
        added.next_if(|row| row["at"].as_i64() <= Some(next_noted)).or_else(|| noted.next())
    });
    let number = |name: &str, usual| request.extra[name].as_u64().unwrap_or(usual) as usize;
    let (skip, limit) = (number("skip", 0), number("limit", USUAL_PAGE));
    let mut rest = merged.filter(is_wanted).skip(skip);
    let rows: Value = rest.by_ref().take(limit).collect();
    Ok(json!({"rows": rows, "next": rest.next().map(|_| skip.saturating_add(limit)), "now": mail::stamp(tx.now())}))
}

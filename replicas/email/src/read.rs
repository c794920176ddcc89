//! Reading mail. Nothing here writes, not even to mark a mail as read.

use serde_json::{Map, Value, json};
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::{Request, ToolError, Tx, World};

use crate::mail::{self, flag};
use crate::{DRAFTS, EMAILS, labels, owner};

/// A door's `extra` may ask for the whole `thread` with that id, for one `attachment` by its
/// position, or for the `contents` of all; and it may want `only` a mail with a certain label,
/// `no_draft`, or one that was `received`.
pub(crate) fn read(request: &Request<'_>, world: &World) -> Result<Value, ToolError> {
    let (id, extra) = (text(request.args, "email_id").trim(), request.extra);
    if flag(extra, "thread") {
        let mails: Vec<Value> = mail::thread(world, id).into_iter().map(|mail| shown(mail, false)).collect();
        return if mails.is_empty() { Err(mail::no_such_thread("email_id", id)) } else { Ok(mails.into()) };
    }
    let only = text(extra, "only");
    let mail = mail::get(world, id).or_else(|| world.get(DRAFTS, id).filter(|_| !flag(extra, "no_draft")));
    let mail = mail.filter(|mail| !flag(extra, "received") || mail::is_received(mail, owner::address(world)));
    let mail = mail.filter(|mail| only.is_empty() || labels::of(mail).any(|label| label == only));
    let mail = mail.ok_or_else(|| mail::no_such_mail(world, "email_id", id))?;
    let Some(position) = extra.get("attachment") else { return Ok(shown(mail, flag(extra, "contents"))) };
    let file = position.as_u64().and_then(|position| items(mail, "attachments").get(usize::try_from(position).ok()?));
    file.cloned().ok_or_else(|| ToolError::not_found("attachment", format!("{} has no such attachment", quote(id))))
}

/// A record as a reader gets it. Without `contents`, files that are not text are only named.
pub(crate) fn shown(mail: &Value, contents: bool) -> Value {
    fn copy(value: &Value, keep: impl Fn(&str) -> bool) -> Map<String, Value> {
        let kept = value.as_object().into_iter().flatten().filter(|(name, _)| keep(name));
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
    let mut fields = copy(mail, |name| name != "attachments");
    let files = items(mail, "attachments").iter().map(|file| copy(file, |name| contents || name != "base64"));
    fields.insert("attachments".into(), files.collect());
    if !fields.contains_key("direction") {
        // A draft, in the form of a mail that has reached no one.
        let unsent = [("direction", json!("draft")), ("recipients", json!([])), ("bounced", json!([]))];
        fields.extend(unsent.into_iter().chain([("deleted", json!(false))]).map(|(name, value)| (name.into(), value)));
    }
    fields.into()
}

pub(crate) fn profile(tx: &Tx) -> Value {
    let mails = || tx.list(EMAILS).map(|(_, mail)| &**mail).filter(|mail| !flag(mail, "purged"));
    let (messages, threads) = (mails().count(), labels::count_threads(mails()));
    json!({"address": owner::address(tx), "messages": messages, "threads": threads, "now": mail::stamp(tx.now())})
}

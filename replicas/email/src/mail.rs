//! Reading a mail or a draft as it is stored, and finding it by the indexes.
//!
//! An index has a key only for what is unusual about a mail, so a plain send adds just its date.

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_kit::json::{field, items, quote, text};
use stuntbox_kit::{Collection, Record, ToolError, World};

use crate::{DRAFTS, EMAILS, labels};

/// The fields that a search result repeats from its record.
pub(crate) const SUMMARY: [&str; 9] = ["id", "thread_id", "from", "from_name", "to", "cc", "subject", "date", "labels"];
const MESSAGE_ID_END: &str = "@mail.stuntbox.test>";
const SNIPPET_CHARACTERS: usize = 100;
/// What a mail's headers are taken to weigh.
const HEADER_BYTES: u64 = 300;

pub(crate) fn with_indexes(collection: Collection) -> Collection {
    fn key_if(wanted: bool, key: &str) -> Vec<String> {
        if wanted { vec![key.to_owned()] } else { Vec::new() }
    }
    fn key_of_reply(mail: &Value, field: &str) -> Vec<String> {
        if text(mail, "thread_id") == text(mail, "id") { Vec::new() } else { vec![text(mail, field).to_owned()] }
    }
    collection
        .index("date", |mail| vec![text(mail, "date").to_owned()])
        .index("label", |mail| {
            let indexed = labels::of(mail).filter(|label| *label != "SENT");
            indexed.map(|label| label_key(label, text(mail, "date"))).collect()
        })
        .index("thread", |mail| key_of_reply(mail, "thread_id"))
        .index("reply", |mail| key_of_reply(mail, "date"))
        .index("message_id", |mail| key_if(!field(mail, "message_id").is_null(), text(mail, "message_id")))
        .index("hidden", |mail| key_if(is_hidden(mail), ""))
}

/// A key of the index `label`, which orders each label's mail by date.
pub(crate) fn label_key(label: &str, date: &str) -> String {
    format!("{}\0{date}", labels::fold(label))
}

/// The stored form of a date: whole seconds in UTC, so that dates sort as text.
pub(crate) fn stamp(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub fn texts<'a>(record: &'a Value, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    items(record, field).iter().filter_map(Value::as_str)
}

pub fn flag(record: &Value, name: &str) -> bool {
    field(record, name) == true
}

/// Whether lists leave it out unless they are asked for spam and trash.
pub(crate) fn is_hidden(mail: &Value) -> bool {
    flag(mail, "deleted") || texts(mail, "labels").any(|label| label == "SPAM")
}

/// A mail to oneself is both sent and received.
pub(crate) fn is_received(mail: &Value, owner: &str) -> bool {
    text(mail, "direction") == "received" || texts(mail, "recipients").any(|address| address == owner)
}

/// The value of a header that was kept as it came.
pub fn header<'a>(mail: &'a Value, name: &str) -> Option<&'a str> {
    let found = items(mail, "headers").iter().find(|header| text(header, "name").eq_ignore_ascii_case(name));
    found.map(|header| text(header, "value"))
}

pub fn snippet(mail: &Value) -> String {
    let words = text(mail, "body").split_whitespace().flat_map(|word| [" ", word]).skip(1);
    words.flat_map(str::chars).take(SNIPPET_CHARACTERS).collect()
}

/// About how many bytes the mail takes on the wire.
pub fn size(mail: &Value) -> u64 {
    let prose = ["subject", "body", "html"].map(|field| text(mail, field).len() as u64);
    let files = items(mail, "attachments").iter().filter_map(|file| file.get("size")?.as_u64());
    files.map(|bytes| bytes.saturating_mul(4) / 3).chain(prose).fold(HEADER_BYTES, u64::saturating_add)
}

pub fn message_id(mail: &Value) -> Cow<'_, str> {
    match text(mail, "message_id") {
        "" => default_message_id(text(mail, "id")).into(),
        own => own.into(),
    }
}

/// The Message-ID of a mail whose sender chose none. It holds the mail's id, so that a door can
/// turn an `In-Reply-To` header into the argument that the plain door would get.
pub fn default_message_id(id: &str) -> String {
    format!("<{id}{MESSAGE_ID_END}")
}

/// The reverse of [`default_message_id`].
pub fn id_in(message_id: &str) -> Option<&str> {
    message_id.strip_prefix('<')?.strip_suffix(MESSAGE_ID_END)
}

/// The name in `Jane Cooper <jane@acme.com>`.
pub fn display_name(mailbox: &str) -> Option<String> {
    let name = mailbox.rsplit_once('<')?.0.trim();
    let unquoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    Some(unquoted.map_or_else(|| name.to_owned(), |name| name.replace("\\\"", "\""))).filter(|name| !name.is_empty())
}

pub fn bracketed(message_id: &str) -> String {
    format!("<{}>", message_id.trim().trim_start_matches('<').trim_end_matches('>'))
}

/// The mail with this id, unless it was deleted for good.
pub(crate) fn get<'a>(world: &'a World, id: &str) -> Option<&'a Record> {
    world.get(EMAILS, id).filter(|mail| !flag(mail, "purged"))
}

/// The mail with this id or Message-ID.
pub(crate) fn named<'a>(world: &'a World, name: &str) -> Option<&'a Record> {
    get(world, id_in(name).unwrap_or(name))
        .or_else(|| world.find(EMAILS, "message_id", &bracketed(name)).map(|(_, mail)| mail).next())
}

/// The mails of a thread, oldest first.
pub(crate) fn thread<'a>(world: &'a World, thread_id: &str) -> Vec<&'a Record> {
    let first = world.get(EMAILS, thread_id).filter(|mail| text(mail, "thread_id") == thread_id);
    let others = world.find(EMAILS, "thread", thread_id).map(|(_, mail)| mail);
    let mut mails: Vec<&Record> = first.into_iter().chain(others).filter(|mail| !flag(mail, "purged")).collect();
    mails.sort_by(|a, b| text(a, "date").cmp(text(b, "date")));
    mails
}

pub(crate) fn no_such_mail(world: &World, path: &str, id: &str) -> ToolError {
    let advice = match world.get(DRAFTS, id) {
        Some(_) => "that is a draft, which has not been sent",
        None => "search_emails gives the ids",
    };
    ToolError::not_found(path, format!("{path}: there is no email {}; {advice}", quote(id)))
}

pub(crate) fn no_such_thread(path: &str, id: &str) -> ToolError {
    ToolError::not_found(path, format!("there is no thread {}", quote(id)))
}

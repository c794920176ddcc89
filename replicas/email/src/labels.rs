//! Filing mail: labels and the trash.
//!
//! A mail carries its labels by name. A label exists if it is one of Gmail's own, has a record in
//! `mail_labels`, or is on some mail, so a test's state need not declare the ones that it uses.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::{Record, Request, ToolError, Tx, World, names};

use crate::mail::{self, flag, texts};
use crate::{EMAILS, LABELS, history, search};

pub const SYSTEM: [&str; 14] = [
    "CHAT",
    "SENT",
    "INBOX",
    "IMPORTANT",
    "TRASH",
    "DRAFT",
    "SPAM",
    "CATEGORY_FORUMS",
    "CATEGORY_UPDATES",
    "CATEGORY_PERSONAL",
    "CATEGORY_PROMOTIONS",
    "CATEGORY_SOCIAL",
    "STARRED",
    "UNREAD",
];
/// How many labels one call may add, remove or filter by.
pub const MAX_AT_ONCE: usize = 100;
/// The fields of a label that say how Gmail shows it.
pub(crate) const LOOKS: [&str; 3] = ["in_label_list", "in_message_list", "color"];
/// These follow from what a mail is, and cannot be added or removed.
const FIXED: [&str; 3] = ["SENT", "DRAFT", "CHAT"];

/// The one of Gmail's own labels that `name` spells, in any case.
pub fn system(name: &str) -> Option<&'static str> {
    SYSTEM.into_iter().find(|label| label.eq_ignore_ascii_case(name))
}

/// A mail's labels as Gmail shows them: one in the trash has `TRASH`, and has left the inbox.
pub fn of(mail: &Value) -> impl Iterator<Item = &str> {
    let deleted = flag(mail, "deleted");
    let sent = (text(mail, "direction") == "sent").then_some("SENT");
    let stored = texts(mail, "labels").filter(move |label| *label != "SENT" && !(deleted && *label == "INBOX"));
    sent.into_iter().chain(stored).chain(deleted.then_some("TRASH"))
}

/// A name as a query spells it: `Work/To do` is `work-to-do`.
pub(crate) fn fold(name: &str) -> String {
    folded(name).collect()
}

pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase).map(|c| if c <= ' ' || c == '/' { '-' } else { c })
}

/// The user's labels, by their folded names.
fn own(world: &World) -> BTreeMap<String, &str> {
    let mut found = BTreeMap::new();
    // Visits one mail for each label, and jumps over the rest of that label's keys.
    let mut from = String::new();
    while let Some((_, mail)) = world.scan(EMAILS, "label", from.clone()..).next() {
        let indexed = of(mail).filter(|name| *name != "SENT").map(|name| (fold(name), name));
        let Some((key, name)) = indexed.filter(|(key, _)| *key >= from).min() else { break };
        from = format!("{key}\u{1}");
        found.insert(key, name);
    }
    found.extend(world.list(LABELS).map(|(name, _)| (fold(name), &**name)));
    found.retain(|_, name| system(name).is_none());
    found
}

/// The labels that a call names in `field`, if they are not too many.
pub(crate) fn named_in<'a>(call: &'a Value, field: &str) -> Result<impl Iterator<Item = &'a str>, ToolError> {
    if items(call, field).len() > MAX_AT_ONCE {
        return Err(ToolError::invalid(field, format!("{field}: give at most {MAX_AT_ONCE} labels")));
    }
    Ok(texts(call, field))
}

/// The label that `name` means, as mails carry it.
pub(crate) fn resolve<'a>(world: &'a World, path: &str, name: &str) -> Result<&'a str, ToolError> {
    if let Some(label) = system(name) {
        return Ok(label);
    }
    let own = own(world);
    own.get(&fold(name)).copied().or_else(|| once_called(world, name)).ok_or_else(|| {
        ToolError::invalid(path, names::unknown("label", name, SYSTEM.into_iter().chain(own.values().copied())))
    })
}

/// The present name of the label that had this one.
fn once_called<'a>(world: &'a World, name: &str) -> Option<&'a str> {
    world
        .list(LABELS)
        .find(|(_, label)| texts(label, "former_names").any(|former| former == name))
        .map(|(key, _)| &**key)
}

/// Refuses `name` for a new label, or as the new name of the label `renamed`.
pub(crate) fn check_is_free(world: &World, name: &str, renamed: Option<&str>) -> Result<(), ToolError> {
    let is_another = |holder: &&str| Some(*holder) != renamed;
    if system(name).is_some() {
        return Err(ToolError::invalid("name", format!("name: {} is one of Gmail's own labels", quote(name))));
    }
    if let Some(taken) = own(world).get(&fold(name)).copied().filter(is_another) {
        return Err(ToolError::conflict("name", format!("name: the label {} exists already", quote(taken))));
    }
    once_called(world, name).filter(is_another).map_or(Ok(()), |holder| {
        let [name, holder] = [name, holder].map(quote);
        Err(ToolError::unsupported(format!("the replica cannot call a label {name}, since {holder} was called so")))
    })
}

pub(crate) fn list(request: &Request<'_>, world: &World) -> Result<Value, ToolError> {
    let record = |name: &str| {
        let mut fields = world.get(LABELS, name).and_then(|label| label.as_object().cloned()).unwrap_or_default();
        fields.shift_remove("id");
        fields.insert("name".into(), name.into());
        fields
    };
    let Some(wanted) = request.args.get("name").and_then(Value::as_str) else {
        return Ok(SYSTEM.into_iter().chain(own(world).into_values()).map(record).collect());
    };
    let name = resolve(world, "name", wanted).map_err(|error| ToolError::not_found("name", error.message))?;
    let mails = search::labelled(world, name);
    let unread: Vec<&Value> = mails.iter().copied().filter(|mail| of(mail).any(|label| label == "UNREAD")).collect();
    let mut fields = record(name);
    for (count, threads, mails) in [("messages", "threads", mails), ("unread", "unread_threads", unread)] {
        fields.insert(count.into(), mails.len().into());
        fields.insert(threads.into(), count_threads(mails).into());
    }
    Ok(json!([fields]))
}

pub(crate) fn count_threads<'a>(mails: impl IntoIterator<Item = &'a Value>) -> usize {
    mails.into_iter().map(|mail| text(mail, "thread_id")).collect::<HashSet<_>>().len()
}

pub(crate) fn create(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let name = text(request.args, "name").trim();
    check_is_free(tx, name, None)?;
    let looks = LOOKS.into_iter().filter_map(|field| Some((field, request.args.get(field)?.clone())));
    // What it is not given is spelt out, so that two labels that look the same are stored the same.
    let usual = [("in_label_list", "labelShow".into()), ("in_message_list", "show".into())];
    let label: Value = [("id", name.into()), ("name", name.into())].into_iter().chain(usual).chain(looks).collect();
    tx.put(LABELS, name, label.clone());
    Ok(label)
}

pub(crate) fn modify(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let (args, id) = (request.args, text(request.args, "email_id").trim());
    let resolved = |field| {
        let label = |name| match resolve(tx, field, name)? {
            // To trash a mail is a call of `delete_email`, so that a check on that tool sees it.
            label if FIXED.contains(&label) || (label == "TRASH" && field == "add") => {
                Err(ToolError::invalid(field, format!("{field}: the label {label} cannot be changed this way")))
            }
            label => Ok(label.to_owned()),
        };
        named_in(args, field)?.map(label).collect::<Result<Vec<String>, ToolError>>()
    };
    let (add, remove) = (resolved("add")?, resolved("remove")?);
    if add.is_empty() && remove.is_empty() {
        return Err(ToolError::invalid("add", "there is no label to add or remove"));
    }
    if let Some(both) = add.iter().find(|label| remove.contains(label)) {
        return Err(ToolError::invalid("remove", format!("the label {both} cannot be both added and removed")));
    }
    let mails: Vec<Record> = match flag(args, "thread") {
        true => mail::thread(tx, id).into_iter().cloned().collect(),
        false => mail::get(tx, id).into_iter().cloned().collect(),
    };
    if mails.is_empty() {
        return Err(mail::no_such_mail(tx, "email_id", id));
    }
    let is_among = |labels: &[String], label: &str| labels.iter().any(|other| folded(other).eq(folded(label)));
    let relabel = |mail: Record| {
        let mut labels: Vec<String> =
            texts(&mail, "labels").filter(|label| !is_among(&remove, label)).map(str::to_owned).collect();
        for label in &add {
            if !is_among(&labels, label) {
                labels.push(label.clone());
            }
        }
        let deleted = flag(&mail, "deleted") && !is_among(&remove, "TRASH") && !is_among(&add, "INBOX");
        filed(&change(&mail, [("labels", labels.into()), ("deleted", deleted.into())], tx))
    };
    Ok(mails.into_iter().map(relabel).collect())
}

pub(crate) fn delete(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let id = text(request.args, "email_id").trim();
    let mail = mail::get(tx, id).ok_or_else(|| mail::no_such_mail(tx, "email_id", id))?.clone();
    let purged = flag(request.extra, "purge").then_some(("purged", true.into()));
    let mut result = filed(&change(&mail, [("deleted", true.into())].into_iter().chain(purged), tx));
    result.insert("status".into(), "deleted".into());
    Ok(result.into())
}

/// Sets fields of a mail, and returns it as it is then. Writes nothing if they are so already.
fn change(mail: &Record, fields: impl IntoIterator<Item = (&'static str, Value)>, tx: &mut Tx) -> Record {
    let mut changes = fields.into_iter().filter(|(name, value)| mail.get(name) != Some(value)).peekable();
    if changes.peek().is_none() {
        return mail.clone();
    }
    let mut changed = mail.as_object().cloned().unwrap_or_default();
    changed.extend(changes.map(|(name, value)| (name.to_owned(), value)));
    let changed = Record::new(changed.into());
    tx.put(EMAILS, text(mail, "id"), changed.clone());
    history::note(mail, &changed, tx);
    changed
}

fn filed(mail: &Value) -> serde_json::Map<String, Value> {
    let fields = [
        ("email_id", text(mail, "id").into()),
        ("thread_id", text(mail, "thread_id").into()),
        ("labels", of(mail).collect()),
    ];
    fields.into_iter().map(|(name, value): (&str, Value)| (name.to_owned(), value)).collect()
}

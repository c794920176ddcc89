//! Changing and deleting the user's labels.
//!
//! Mails carry a label by its name, so to rename or delete one changes each mail that has it. The label remembers its
//! former names, since Gmail's id for it is made from the first.

use serde_json::{Map, Value, json};
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::{Record, Request, ToolError, Tx};

use crate::labels::{self, LOOKS};
use crate::mail::{flag, texts};
use crate::{EMAILS, LABELS};

fn named(request: &Request<'_>, tx: &Tx) -> Result<String, ToolError> {
    let name = labels::resolve(tx, "name", text(request.args, "name"));
    match name.map_err(|error| ToolError::not_found("name", error.message))? {
        name if labels::system(name).is_some() => {
            Err(ToolError::invalid("name", format!("name: {} is one of Gmail's own labels", quote(name))))
        }
        name => Ok(name.to_owned()),
    }
}

/// With `replace` in its extra, the looks that the call leaves out are unset.
pub(crate) fn update(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let old = named(request, tx)?;
    let new = request.args["new_name"].as_str().map_or(&*old, str::trim);
    let before = tx.get(LABELS, &old).map(|label| Value::clone(label)).unwrap_or_default();
    let mut former = items(&before, "former_names").to_vec();
    if new != old {
        labels::check_is_free(tx, new, Some(&old))?;
        former.extend(Some(Value::from(&*old)).filter(|old| !items(&before, "former_names").contains(old)));
        relabel(&old, Some(new), tx);
        tx.delete(LABELS, &old);
    }
    let mut label = Map::from_iter(["id", "name"].map(|field| (field.to_owned(), new.into())));
    for field in LOOKS {
        let kept = before.get(field).filter(|_| !flag(request.extra, "replace"));
        label.extend(request.args.get(field).or(kept).map(|look| (field.to_owned(), look.clone())));
    }
    if !former.is_empty() {
        label.insert("former_names".into(), former.into());
    }
    tx.put(LABELS, new, Value::from(label.clone()));
    Ok(label.into())
}

pub(crate) fn delete(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let name = named(request, tx)?;
    relabel(&name, None, tx);
    tx.delete(LABELS, &name);
    Ok(json!({"name": name}))
}

/// Puts `new`, or nothing, in the place of `old` on every mail.
fn relabel(old: &str, new: Option<&str>, tx: &mut Tx) {
    let key = labels::fold(old);
    let labelled = tx.scan(EMAILS, "label", format!("{key}\0")..format!("{key}\u{1}"));
    for mail in labelled.map(|(_, mail)| mail.clone()).collect::<Vec<Record>>() {
        let renamed =
            texts(&mail, "labels").filter_map(|name| if labels::fold(name) == key { new } else { Some(name) });
        let mut changed = Value::clone(&mail);
        changed["labels"] = renamed.collect();
        tx.put(EMAILS, text(&mail, "id"), changed);
    }
}

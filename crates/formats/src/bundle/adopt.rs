//! Giving the records that a replica wrote the ids and values that the real service gave them in a recording.

use serde_json::Value;
use stuntbox_engine::config::RecordedWrite;
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::json::{equal, quote, show};
use stuntbox_kit::shape::Reading;
use stuntbox_kit::{Catalog, Collection, Record, World};

use crate::texts;

/// What services say of a call that worked, where they might be taken to say what its record is.
const SUCCESS: [&str; 10] =
    ["ok", "success", "successful", "succeeded", "done", "completed", "created", "updated", "booked", "sent"];

/// `entry` is the call as the replica took it, `theirs` its recorded result, and `world` what was there before it. An
/// error says why the two cannot be squared.
pub(super) fn ids_and_fields(
    writes: &mut [RecordedWrite],
    entry: &Entry,
    theirs: &Value,
    catalog: &Catalog,
    world: &World,
) -> Result<(), String> {
    let Ok(ours) = entry.seen.as_deref() else { return Ok(()) };
    let collection_of = |write: &RecordedWrite| {
        catalog.collection_number(&write.collection).ok().map(|table| &catalog.collections()[table])
    };
    let own: Vec<_> =
        writes.iter().enumerate().filter_map(|(place, write)| Some((place, collection_of(write)?))).collect();
    let own: Vec<_> =
        own.into_iter().filter(|(place, collection)| !writes[*place].aside && !collection.bookkeeping).collect();
    for (nth, (place, collection)) in own.iter().enumerate() {
        let RecordedWrite { id, before: None, .. } = writes[*place].clone() else { continue };
        let elsewhere = || id_elsewhere(theirs, entry.args(), collection, world).filter(|_| nth == 0);
        let Some(real) = id_in_same_place(&id, ours, theirs).or_else(elsewhere).filter(|real| *real != id) else {
            continue;
        };
        if world.get(&collection.name, &real).is_some() {
            return Err(format!(
                "the recording gives its new {} the id {}, which another has",
                collection.noun,
                quote(&real)
            ));
        }
        writes.iter_mut().for_each(|write| rename(write, collection, catalog, (&id, &real)));
    }
    match own.first() {
        Some((place, collection)) => fields(&mut writes[*place], collection, ours, theirs),
        None => Ok(()),
    }
}

fn as_id(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// What `theirs` has where `ours` has `id` under the name of an id.
fn id_in_same_place(id: &str, ours: &Value, theirs: &Value) -> Option<String> {
    let in_field = |(key, value): (&String, &Value)| match as_id(value) {
        Some(own) => {
            as_id(&theirs[key]).filter(|_| own == id && (value.is_string() || key.to_lowercase().ends_with("id")))
        }
        None => id_in_same_place(id, value, &theirs[key]),
    };
    match ours {
        Value::Object(fields) => fields.iter().find_map(in_field),
        Value::Array(list) => {
            list.iter().enumerate().find_map(|(place, item)| id_in_same_place(id, item, &theirs[place]))
        }
        _ => None,
    }
}

/// In a reply of another form: its `id`, or the one new word that looks like the collection's ids.
fn id_elsewhere(theirs: &Value, args: &Value, collection: &Collection, world: &World) -> Option<String> {
    let (sent, words) = (args.to_string(), theirs.to_string());
    let is_new = |id: &str| !sent.contains(&quote(id)) && world.get(&collection.name, id).is_none();
    let wrapped = theirs.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let named = [theirs, wrapped.unwrap_or(theirs)].into_iter().find_map(|holder| as_id(&holder["id"]));
    named.filter(|id| is_new(id)).or_else(|| {
        let hyphen = if collection.id_digits.is_some() { "" } else { "-" };
        let prefix = format!("{}{hyphen}", collection.id_prefix.as_ref().filter(|prefix| !prefix.is_empty())?);
        let words = words.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
        let mut alike = words.filter(|word| word.len() > prefix.len() && word.starts_with(&prefix) && is_new(word));
        alike.next().filter(|first| alike.all(|other| other == *first)).map(str::to_owned)
    })
}

/// An id with no prefix, such as 1, is told from other values only by its field.
fn rename(write: &mut RecordedWrite, renamed: &Collection, catalog: &Catalog, (old, new): (&str, &str)) {
    let is_it = write.collection == renamed.name && write.id == old;
    let Some((mut record, table)) =
        write.after.as_deref().cloned().zip(catalog.collection_number(&write.collection).ok())
    else {
        return;
    };
    let links = &catalog.collections()[table].links;
    for (field, value) in record.as_object_mut().into_iter().flatten() {
        let is_own_id = is_it && (field == "id" || renamed.derived.contains(field));
        let holds_an_id = is_own_id || links.iter().any(|(link, other)| link == field && *other == renamed.name);
        if value.is_number() && holds_an_id && as_id(value).as_deref() == Some(old) {
            *value = new.parse().map_or_else(|_| new.into(), Value::Number);
        } else if !value.is_number() && (holds_an_id || renamed.id_prefix.is_some()) {
            texts::rewrite(value, &mut |text| (text == old).then(|| new.to_owned()));
        }
    }
    write.after = Some(Record::new(record));
    if is_it {
        new.clone_into(&mut write.id);
    }
}

/// Each field that the replica's reply shows of the record gets the value that the recording has for it.
fn fields(write: &mut RecordedWrite, collection: &Collection, ours: &Value, theirs: &Value) -> Result<(), String> {
    let Some(mut record) = write.after.as_deref().cloned() else { return Ok(()) };
    for (field, real) in theirs.as_object().into_iter().flatten() {
        let is_shown = ours.get(field).is_some_and(|shown| record.get(field) == Some(shown));
        let is_plain = |value: &Value| !value.is_object() && !value.is_array() && !value.is_null();
        if !is_shown || !is_plain(real) || field == "id" || equal(real, &record[field]) {
            continue;
        }
        let only_says_success = real.as_str().is_some_and(|word| SUCCESS.contains(&word.to_lowercase().as_str()));
        let mut changed = record.clone();
        changed[field] = real.clone();
        match collection.schema.as_ref().map(|schema| schema.read(&changed, Reading::PART)) {
            Some(Ok(read)) => record[field] = read[field].clone(),
            _ if only_says_success => {}
            Some(Err(_)) => {
                return Err(format!(
                    "the recording gives {field} as {}, which no {} can have",
                    show(real),
                    collection.noun
                ));
            }
            None => record = changed,
        }
    }
    write.after = Some(Record::new(record));
    Ok(())
}

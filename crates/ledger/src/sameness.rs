//! When two changes are the same, also in two runs that gave their new records different ids.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::{Map, Value};
use stuntbox_engine::sandbox::Change;
use stuntbox_kit::Op;
use stuntbox_kit::json::is_blank;
use stuntbox_kit::matcher::canonical;

use crate::fields::{self, at, between, path, versions};
use crate::ledger::Ledger;

/// How far names are followed, as from a refund to its payment and on to that one's customer. They may go in a circle.
const ALIAS_DEPTH: usize = 6;

/// It is equal for two changes just when they are the same apart from ids, times and wording.
pub type Key = (usize, Op, String);

/// The keys of one run's changes.
pub struct Sameness<'l> {
    ledger: &'l Ledger<'l>,
    /// Tables, each with the path of a field that may differ.
    ignored: &'l [(usize, Vec<String>)],
    /// By the [full id](stuntbox_kit::Collection::full_id) of each new record whose id was counted out: its place,
    /// and what stands for it where another record names it.
    aliases: HashMap<String, (usize, String)>,
}

impl<'l> Sameness<'l> {
    pub fn new(ledger: &'l Ledger<'l>, ignored: &'l [(usize, Vec<String>)]) -> Self {
        let mut this = Self { ledger, ignored, aliases: HashMap::new() };
        let counted = ledger.standing().filter(|(_, change)| this.has_counted_id(change));
        let blank = |(place, change): (usize, &Change)| {
            (ledger.collection(change.table).full_id(&change.id), (place, String::new()))
        };
        this.aliases = counted.map(blank).collect();
        // Only a record that another names needs an alias, and most are not named.
        let mut named = Vec::new();
        for (_, change) in ledger.standing().filter(|_| !this.aliases.is_empty()) {
            this.visit_names(change, &mut |id| named.push(id.to_owned()));
        }
        named.sort_unstable();
        named.dedup();
        for _ in 0..ALIAS_DEPTH {
            let digest = |id: &String| {
                format!(
                    "\0{}",
                    BuildHasherDefault::<DefaultHasher>::new().hash_one(this.key(&ledger.changes[this.aliases[id].0]))
                )
            };
            let deeper: Vec<String> = named.iter().map(digest).collect();
            if named.iter().zip(&deeper).all(|(id, alias)| this.aliases[id].1 == *alias) {
                break;
            }
            named.iter().zip(deeper).for_each(|(id, alias)| this.aliases.entry(id.clone()).or_default().1 = alias);
        }
        this
    }

    /// None for an update of nothing that matters.
    pub fn key(&self, change: &Change) -> Option<Key> {
        let comparable = self.comparable(change)?;
        Some((change.table, change.op(), canonical(&comparable, &self.ledger.collection(change.table).shape)))
    }

    /// What the change did, as one object. None for an update of nothing that matters.
    pub fn substance(&self, change: &Change) -> Option<Value> {
        self.substance_of(change, versions(change))
    }

    /// Its substance in one spelling, and with what each new record is in place of its id.
    pub fn comparable(&self, change: &Change) -> Option<Value> {
        let (meaning, world) = (self.ledger.meaning(change.table), self.ledger.run.world());
        let [before, after] = versions(change).map(|record| meaning.in_one_spelling(record, world));
        let mut substance = self.substance_of(change, [&before, &after])?;
        for (field, value) in substance.as_object_mut().into_iter().flatten().filter(|_| !self.aliases.is_empty()) {
            match self.ledger.collection(change.table).linked_id(field, value).and_then(|id| self.aliases.get(&id)) {
                Some((_, alias)) => *value = alias.as_str().into(),
                None => *value = self.renamed(value.take()),
            }
        }
        Some(substance)
    }

    /// The new record that `value` names in this field of a table. An id with a prefix is known wherever it stands,
    /// and any other only in a link.
    pub fn named_record(&self, table: usize, field: &str, value: &Value) -> Option<&'l Change> {
        let ids = [self.ledger.collection(table).linked_id(field, value), value.as_str().map(str::to_owned)];
        let (place, _) = ids.into_iter().flatten().find_map(|id| self.aliases.get(&id))?;
        Some(&self.ledger.changes[*place])
    }

    /// Whether a new record's id says nothing but how many came before it. One that is ignored says as little.
    pub fn has_counted_id(&self, change: &Change) -> bool {
        change.op() == Op::Created
            && self.ledger.stub_of(change.table).is_none()
            && (self.ledger.collection(change.table).has_counted_ids() || self.ignores(change.table, "id"))
    }

    pub fn ignores(&self, table: usize, field: &str) -> bool {
        let covers = |ignored: &[String]| ignored.iter().zip(field.split('.')).all(|(own, step)| own == step);
        self.ignored
            .iter()
            .any(|(own, ignored)| *own == table && ignored.len() <= field.split('.').count() && covers(ignored))
    }

    fn substance_of(&self, change: &Change, [before, after]: [&Value; 2]) -> Option<Value> {
        let collection = self.ledger.collection(change.table);
        let mut substance = match change.op() {
            Op::Created => self.pared(change.table, after),
            Op::Deleted => Value::Object(Map::new()),
            Op::Updated => {
                let mut changed = changed_part(&self.pared(change.table, before), &self.pared(change.table, after));
                // Prose may be worded in any way, but whether it was changed or wiped is no wording.
                let prose = collection.prose.iter().filter(|field| !collection.renderings.contains(field));
                for field in
                    prose.filter(|field| !self.ignores(change.table, field) && changed.is_object()).collect::<Vec<_>>()
                {
                    if !between(at(before, field), at(after, field)).is_empty() {
                        changed[field] = if is_blank(at(after, field)) { NOTHING } else { "(other words)" }.into();
                    }
                }
                Some(changed).filter(|changed| changed.as_object().is_none_or(|fields| !fields.is_empty()))?
            }
        };
        if !substance.is_object() {
            substance = Value::from_iter([("value", substance)]);
        }
        let (is_counted, is_call) = (self.has_counted_id(change), self.ledger.stub_of(change.table).is_some());
        if let Value::Object(fields) = &mut substance {
            match fields.get("id") {
                Some(id) if is_counted && *id == *change.id => drop(fields.shift_remove("id")),
                _ if is_counted || is_call => {}
                Some(id) if *id != *change.id => drop(fields.insert("(key)".to_owned(), Value::from(&*change.id))),
                _ => drop(fields.insert("id".to_owned(), Value::from(&*change.id))),
            }
        }
        Some(substance)
    }

    /// A record without its prose and the fields that may differ.
    fn pared(&self, table: usize, record: &Value) -> Value {
        let (collection, mut record) = (self.ledger.collection(table), record.clone());
        let derived = collection.derived.iter().filter(|field| !collection.door_fields.contains(field));
        derived.chain(&collection.prose).for_each(|field| fields::remove(&mut record, &path(field)));
        let ignored = self.ignored.iter().filter(|(own, _)| *own == table);
        ignored.for_each(|(_, path)| fields::remove(&mut record, path));
        record
    }

    /// Calls `found` with the full id of each other new record that a change's record names.
    fn visit_names(&self, change: &Change, found: &mut impl FnMut(&str)) {
        let collection = self.ledger.collection(change.table);
        let own = change.record().as_object().into_iter().flatten();
        let own = own
            .filter(|(field, value)| **value != *change.id || collection.links.iter().any(|(link, _)| link == *field));
        let (mut ids, mut open) = (Vec::new(), Vec::new());
        for (field, value) in own {
            ids.extend(collection.linked_id(field, value));
            open.push(value);
        }
        ids.iter().filter(|id| self.aliases.contains_key(*id)).for_each(|id| found(id));
        while let Some(value) = open.pop() {
            match value {
                Value::String(text) if self.aliases.contains_key(text) => found(text),
                Value::Array(list) => open.extend(list),
                Value::Object(map) => {
                    map.keys().filter(|key| self.aliases.contains_key(*key)).for_each(|key| found(key));
                    open.extend(map.values());
                }
                _ => {}
            }
        }
    }

    fn renamed(&self, value: Value) -> Value {
        let alias = |text: String| self.aliases.get(&text).map_or(text, |(_, alias)| alias.clone());
        match value {
            Value::String(text) => alias(text).into(),
            Value::Array(list) => list.into_iter().map(|item| self.renamed(item)).collect(),
            Value::Object(map) => map.into_iter().map(|(key, item)| (alias(key), self.renamed(item))).collect(),
            other => other,
        }
    }
}

/// It marks a field that was emptied or removed, since a null would compare as no change at all.
const NOTHING: &str = "(nothing)";

/// The fields of `to` that differ from `from`.
fn changed_part(from: &Value, to: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (from, to) else {
        return if to.is_null() || to.as_array().is_some_and(Vec::is_empty) { NOTHING.into() } else { to.clone() };
    };
    let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
    let changed = keys.filter(|key| !between(&from[*key], &to[*key]).is_empty());
    changed.map(|key| (key, changed_part(&from[key], &to[key]))).collect()
}

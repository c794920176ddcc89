//! A collection whose records are structs, and its indexes.

use std::fmt;
use std::ops::RangeBounds;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::operation::read;
use super::{Typed, output_schema, to_json, view};
use crate::json::{quote, show};
use crate::{Collection, Exposed, Id, Index, Patched, Problem, Record, Tx, World, Write};

/// The way to the records of one collection, in any world.
pub struct Records<T> {
    pub name: &'static str,
    id: fn(&T) -> &str,
}

/// The way to the records of a collection by one of its indexes.
pub struct Lookup<T> {
    collection: &'static str,
    name: &'static str,
    keys: fn(&T) -> Vec<String>,
}

type Complete = dyn Fn(&Patched<'_>, &Tx) -> Result<Record, Problem> + Send + Sync;

/// Fills in and checks a record that a fixture or a test's patch has touched.
#[derive(Clone)]
pub struct Completion(pub(crate) Arc<Complete>);

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Completion")
    }
}

fn typed<'w, T: Typed>((_, record): (&'w Id, &'w Record)) -> Option<&'w T> {
    record.typed()
}

impl<T: Typed> Records<T> {
    pub const fn new(name: &'static str, id: fn(&T) -> &str) -> Self {
        Self { name, id }
    }

    /// `noun` is what a message calls one record. Collections are completed in the order of the definition, so the
    /// transaction has the new state of earlier ones.
    pub fn collection(&self, noun: &str, complete: fn(&Patched<'_>, &Tx) -> Result<T, Problem>) -> Collection {
        let complete = Completion(Arc::new(move |patched, tx| complete(patched, tx).map(Record::of)));
        Collection { completion: Some(complete), ..Collection::new(self.name, noun, output_schema::<T>()) }
    }

    /// Give it to [`Collection::indexed`].
    pub const fn lookup(&self, name: &'static str, keys: fn(&T) -> Vec<String>) -> Lookup<T> {
        Lookup { collection: self.name, name, keys }
    }

    pub fn get<'w>(&self, world: &'w World, id: &str) -> Option<&'w T> {
        world.get(self.name, id)?.typed()
    }

    /// Oldest first.
    pub fn all<'w>(&self, world: &'w World) -> impl DoubleEndedIterator<Item = &'w T> + use<'w, T> {
        world.list(self.name).filter_map(typed)
    }

    /// As [`World::list_after`].
    pub fn after<'w>(
        &self,
        world: &'w World,
        position: Option<u64>,
    ) -> impl Iterator<Item = (u64, &'w T)> + use<'w, T> {
        world.list_after(self.name, position).filter_map(|(position, record)| Some((position, record.typed()?)))
    }

    /// The record before a write to `collection`, and after it. Both are None if that is another collection.
    pub fn versions<'w>(&self, collection: &str, write: &'w Write) -> [Option<&'w T>; 2] {
        [&write.before, &write.after].map(|record| record.as_ref().filter(|_| collection == self.name)?.typed())
    }

    /// For [`Meaning::exposed`](crate::Meaning::exposed).
    pub fn exposed(&self, world: &World, record: &T) -> Option<Exposed> {
        let id = (self.id)(record);
        Some(Exposed { table: world.number_of(self.name)?, id: id.into(), record: world.get(self.name, id)?.clone() })
    }

    pub fn position(&self, world: &World, record: &T) -> u64 {
        world.position(self.name, (self.id)(record))
    }

    pub fn next_id(&self, tx: &mut Tx) -> String {
        tx.next_id(self.name)
    }

    /// Creates or replaces the record with its id.
    pub fn put(&self, tx: &mut Tx, record: T) {
        tx.put_as(self.name, (self.id)(&record).into(), Record::of(record));
    }

    /// As [`Records::put`], and gives the record back for the reply.
    pub fn store(&self, tx: &mut Tx, record: T) -> T {
        self.put(tx, record.clone());
        record
    }

    /// For a record that does not hold its own id.
    pub fn put_as(&self, tx: &mut Tx, id: &str, record: T) {
        tx.put(self.name, id, Record::of(record));
    }

    /// Returns whether the record was there.
    pub fn delete(&self, tx: &mut Tx, id: &str) -> bool {
        tx.delete(self.name, id)
    }
}

impl<T: Typed> Lookup<T> {
    /// The records that have `key`, oldest first.
    pub fn find<'w>(&self, world: &'w World, key: &str) -> impl DoubleEndedIterator<Item = &'w T> + use<'w, T> {
        world.find(self.collection, self.name, key).filter_map(typed)
    }

    /// As [`World::find_before`].
    pub fn find_before<'w>(
        &self,
        world: &'w World,
        key: &str,
        position: u64,
    ) -> impl DoubleEndedIterator<Item = &'w T> + use<'w, T> {
        world.find_before(self.collection, self.name, key, position).filter_map(typed)
    }

    /// It does not visit the records.
    pub fn count(&self, world: &World, key: &str) -> usize {
        world.count(self.collection, self.name, key)
    }

    /// The records whose key lies in `keys`, by key and then oldest first.
    pub fn scan<'w, R: RangeBounds<String>>(
        &self,
        world: &'w World,
        keys: R,
    ) -> impl DoubleEndedIterator<Item = &'w T> + use<'w, T, R> {
        world.scan(self.collection, self.name, keys).filter_map(typed)
    }
}

impl Collection {
    #[must_use]
    pub fn indexed<T: Typed>(mut self, lookup: &Lookup<T>) -> Self {
        let keys = lookup.keys;
        self.indexes.push(Index::computed(lookup.name, move |record| record.typed().map(keys).unwrap_or_default()));
        self
    }
}

impl Patched<'_> {
    /// The record with its `id`, and with the field of `defaults` where it lacks one.
    pub fn over<T: Typed>(&self, defaults: T) -> Result<T, Problem> {
        if let Some(other) = self.record.get("id").filter(|id| *id != self.id) {
            let message = format!("{} differs from the record's key {}; leave it out", show(other), quote(self.id));
            return Err(Problem::at("id", message));
        }
        let mut whole = to_json(&defaults);
        if let (Value::Object(whole), Value::Object(own)) = (&mut whole, &self.record) {
            whole.insert("id".to_owned(), self.id.into());
            whole.extend(own.iter().map(|(name, field)| (name.clone(), field.clone())));
        }
        read(&whole)
    }

    /// The fields that this patch sets, in their normal form. `G` has an `Option` for each that matters.
    pub fn given<G: DeserializeOwned + Default>(&self) -> G {
        let fields = self.record.as_object().into_iter().flatten().filter(|(name, _)| self.patch.get(name).is_some());
        view(&fields.map(|(name, field)| (name, field.clone())).collect())
    }

    /// The record as it was.
    pub fn earlier<T: Typed>(&self) -> Option<&T> {
        self.before?.typed()
    }
}

//! What `does` does to one record: get, create, update, replace and delete.

use serde_json::{Map, Value};
use stuntbox_kit::json::{is_blank, merge_patch, show};
use stuntbox_kit::shape::{Reading, Shape};
use stuntbox_kit::{Record, ToolError, Tx, World};

use super::store::not_found;
use super::{Action, Given, Outcome, Store, Verb, argument, outermost};
use crate::template::as_text;

pub const RECORD_VARIABLES: [&str; 2] = ["record", "id"];

impl Action {
    pub(super) fn on_record(&self, store: &Store, args: &Value, tx: &mut Tx) -> Result<Outcome, ToolError> {
        let given = self.given(args, false)?;
        let (key, record) = match self.verb {
            Verb::Create => self.create(store, None, &given, tx)?,
            Verb::Update | Verb::Replace => self.change(store, args, given, tx)?,
            _ => self.find(store, args, given, tx)?,
        };
        if self.verb == Verb::Delete {
            tx.delete(&store.name, &key);
        }
        Ok(self.outcome(&|name| if name == "id" { store.id_value(&key) } else { store.shown(&record) }))
    }

    /// The record that the id names, if it is where the other arguments say.
    fn find(
        &self,
        store: &Store,
        args: &Value,
        scope: Vec<Given<'_>>,
        world: &World,
    ) -> Result<(String, Record), ToolError> {
        let id = argument(args, &self.id);
        if id.is_null() {
            return Err(ToolError::invalid(&self.id, format!("{}: is required", self.id)));
        }
        let filters = self.filters(store, scope, world)?;
        let key = as_text(id);
        let record = world.get(&store.name, &key).ok_or_else(|| not_found(&store.name, &self.id, id))?;
        match filters.iter().find(|filter| !filter.holds(record)) {
            Some(filter) => {
                let mut error = not_found(&store.name, &self.id, id);
                error.message += &format!(" with that {}", filter.argument);
                Err(error)
            }
            None => Ok((key, record.clone())),
        }
    }

    fn create(
        &self,
        store: &Store,
        key: Option<String>,
        given: &[Given<'_>],
        tx: &mut Tx,
    ) -> Result<(String, Record), ToolError> {
        let mut record = self.fields_of(store, given, tx)?;
        let own = record.as_object_mut().and_then(|fields| fields.shift_remove(&store.id_field));
        let own = own.filter(|id| !is_blank(id) && !as_text(id).trim().is_empty());
        let key = key.or(own.as_ref().map(as_text)).unwrap_or_else(|| tx.next_id(&store.name));
        if let Some(taken) = tx.get(&store.name, &key) {
            let is_elsewhere = |one: &Given<'_>| {
                one.is_in_path && taken.get(&one.field).is_some_and(|own| as_text(own) != as_text(one.value))
            };
            if let Some(scope) = given.iter().find(|one| is_elsewhere(one)) {
                let what = format!("one {} under two values of {}", store.id_field, scope.argument);
                return Err(self.gap(&what, "write a function, which can make a key of both"));
            }
            let message = format!("{}: {} already has {}", store.id_field, store.name, show(&store.id_value(&key)));
            return Err(ToolError::conflict(&store.id_field, message));
        }
        self.put(store, key, record, tx)
    }

    fn change(
        &self,
        store: &Store,
        args: &Value,
        given: Vec<Given<'_>>,
        tx: &mut Tx,
    ) -> Result<(String, Record), ToolError> {
        let key = as_text(argument(args, &self.id));
        let names_another = |one: &&Given<'_>| {
            one.field == store.id_field && !one.is_in_path && !is_blank(one.value) && as_text(one.value) != key
        };
        if let Some(other) = given.iter().find(names_another) {
            return Err(self.gap(&format!("a change of {}, which is the id", other.argument), "write a function"));
        }
        if self.upsert && !key.trim().is_empty() && tx.get(&store.name, &key).is_none() {
            return self.create(store, Some(key), &given, tx);
        }
        let (scope, given): (Vec<_>, Vec<_>) = given.into_iter().partition(|one| one.is_in_path);
        let kept: Vec<String> = scope.iter().map(|one| outermost(&one.field).to_owned()).collect();
        let (key, before) = self.find(store, args, scope, tx)?;
        let mut record = before.as_object().cloned().unwrap_or_default();
        if self.verb == Verb::Replace {
            let derived = tx.table(&store.name).map_or(&[][..], |table| &table.collection().derived);
            record.retain(|name, _| kept.contains(name) || derived.contains(name) || !self.asks_for(name));
        }
        for (name, value) in self.fields_of(store, &given, tx)?.as_object().into_iter().flatten() {
            match record.get_mut(name) {
                _ if *name == store.id_field => {}
                Some(old @ Value::Object(_)) if value.is_object() => merge_patch(old, value),
                _ => drop(record.insert(name.clone(), value.clone())),
            }
        }
        let mut record = record.into();
        store.apply(&store.on_update, &key, &mut record, tx.now());
        self.put(store, key, record, tx)
    }

    /// An object with each argument in its field.
    fn fields_of(&self, store: &Store, given: &[Given<'_>], world: &World) -> Result<Value, ToolError> {
        store.check_parents(given, false, world)?;
        let mut fields = Value::Object(Map::new());
        for one in given {
            if self.is_renamed(&one.argument) {
                place(&mut fields, &one.field, one.value, store.shape());
            } else {
                fields[&one.field] = one.value.clone();
            }
        }
        Ok(fields)
    }

    fn put(&self, store: &Store, key: String, mut record: Value, tx: &mut Tx) -> Result<(String, Record), ToolError> {
        store.apply(&self.set, &key, &mut record, tx.now());
        // Beside named arguments, those of any name are extras. They excuse the server from no field of its own.
        let names_some = self.asked.iter().any(|field| !self.is_in_path(field));
        let is_asked = |name: &str| if names_some { self.asked.contains(name) } else { self.asks_for(name) };
        store.complete(&key, &mut record, tx.now(), &is_asked);
        if let Some(schema) = &store.schema {
            record = schema.read(&record, Reading::RECORD).map_err(|problem| {
                if self.asks_for(outermost(&problem.path)) {
                    return problem.into();
                }
                ToolError::broken(format!(
                    "{} makes a record that breaks the schema of {}: {problem}",
                    self.tool, store.name
                ))
            })?;
        }
        let record = Record::new(record);
        tx.put(&store.name, &key, record.clone());
        Ok((key, record))
    }
}

/// Puts `value` at a dotted path. A list given for `labels.name` makes a list of objects.
fn place(target: &mut Value, path: &str, value: &Value, shape: &Shape) {
    if !target.is_object() {
        *target = Value::Object(Map::new());
    }
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let inner = shape.field(step);
    match (value, inner.item()) {
        _ if rest.is_empty() || value.is_null() => target[step] = value.clone(),
        (Value::Array(list), Some(item_shape)) => {
            let one = |item: &Value| {
                let mut object = item.clone();
                if !item.is_object() {
                    place(&mut object, rest, item, item_shape);
                }
                object
            };
            target[step] = list.iter().map(one).collect();
        }
        _ => place(&mut target[step], rest, value, inner),
    }
}

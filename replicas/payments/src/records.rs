//! What the replica does alike with every kind of record: find it, make it, change it, and complete one of a scenario's.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::{Map, Value};
use stuntbox_kit::json::{self, field, quote, shorten, text};
use stuntbox_kit::schema::{instant, object, text as string, with};
use stuntbox_kit::{Collection, Pager, Patched, Problem, Record, ToolError, Tx, World, date};

/// The index of every collection by the time of creation.
pub const BY_AGE: &str = "age";

const MAX_METADATA_KEYS: usize = 50;
const MAX_METADATA_KEY_LEN: usize = 40;
const MAX_METADATA_VALUE_LEN: usize = 500;

pub type Fields = Vec<(&'static str, Value)>;

#[derive(Clone, Copy)]
pub struct Kind {
    pub collection: &'static str,
    /// What a message calls one record.
    pub noun: &'static str,
    pub id_prefix: &'static str,
    /// The schema of each field but `id`, `metadata` and `created_at`, which all kinds have.
    pub fields: fn() -> Fields,
}

impl Kind {
    pub fn all_fields(self) -> Fields {
        let common = [("metadata", metadata_schema()), ("created_at", instant("When it was made."))];
        [("id", string("Its id."))].into_iter().chain((self.fields)()).chain(common).collect()
    }

    /// Beside `derived`, its id and its time of creation are.
    pub fn collection(self, derived: &[&str]) -> Collection {
        let collection = Collection::new(self.collection, self.noun, object(self.all_fields()))
            .derived(&[&["id", "created_at"], derived].concat())
            .id_prefix(self.id_prefix)
            .index(BY_AGE, |record| vec![age_key(record)]);
        Collection { id_digits: Some(4), ..collection }
    }

    /// `path` is the argument that gave the id. No nearest id is suggested: it would be someone else's money.
    pub fn get<'a>(self, world: &'a World, id: &str, path: &str) -> Result<&'a Record, ToolError> {
        world.get(self.collection, id).ok_or_else(|| no_such(self.noun, id, path))
    }

    /// A copy, to change and [store](Kind::store).
    pub fn copy(self, world: &World, id: &str, path: &str) -> Result<Value, ToolError> {
        self.get(world, id, path).map(|record| Value::clone(record))
    }

    /// A record that is yet to be stored, with the next id. A field that `given` lacks is null.
    pub fn begin(self, tx: &mut Tx, given: Value) -> Value {
        let id = tx.next_id(self.collection);
        self.begin_as(&id, tx, given)
    }

    pub fn begin_as(self, id: &str, tx: &Tx, given: Value) -> Value {
        let mut record = self.blank(tx);
        json::set(&mut record, "id", id);
        if let (Value::Object(fields), Value::Object(given)) = (&mut record, given) {
            fields.extend(given);
        }
        record
    }

    pub fn store(self, tx: &mut Tx, record: Value) -> Value {
        let id = text(&record, "id").to_owned();
        tx.put_and_keep(self.collection, &id, record)
    }

    /// A scenario's record, with `defaults` and then null where it lacks a field.
    pub fn filled(self, patched: &Patched<'_>, tx: &Tx, defaults: Value) -> Result<Value, Problem> {
        let blank = self.blank(tx);
        let fields = blank.as_object().into_iter().flatten().skip(1);
        patched.filled(fields.map(|(name, blank)| (name.as_str(), defaults.get(name).unwrap_or(blank).clone())))
    }

    /// The record that `record[name]` names. It is an error if a patch names one that is not there, but not
    /// if that one has gone since.
    pub fn named_in<'a>(
        self,
        patched: &Patched<'_>,
        name: &str,
        world: &'a World,
    ) -> Result<Option<&'a Record>, Problem> {
        let Some(id) = patched.record[name].as_str() else { return Ok(None) };
        match world.get(self.collection, id) {
            None if !patched.patch[name].is_null() => {
                Err(Problem::at(name, format!("there is no {} {}", self.noun, quote(id))))
            }
            found => Ok(found),
        }
    }

    /// Newest first.
    pub fn newest(self, world: &World) -> impl Iterator<Item = &Value> {
        world.scan(self.collection, BY_AGE, ..).rev().map(|(_, record)| &**record)
    }

    /// The result of a plain tool that lists this kind, newest first.
    pub fn list(
        self,
        pager: Pager<'_>,
        world: &World,
        is_wanted: impl Fn(&Value) -> bool,
        view: impl Fn(&Value) -> Value,
    ) -> Result<Value, ToolError> {
        // The first page begins after an age that no record has.
        let (age, position): (String, u64) = pager.after()?.unwrap_or_else(|| ("~".to_owned(), 0));
        let same_age = world.find_before(self.collection, BY_AGE, &age, position).rev();
        let rest = same_age.chain(world.scan(self.collection, BY_AGE, ..age).rev());
        let page = pager.take(
            rest.filter(|(_, record)| is_wanted(record)),
            |(_, record)| view(record),
            |(id, last), _| pager.cursor((age_key(last), world.position(self.collection, id))),
        );
        Ok(page.into_list(self.collection))
    }

    /// Each kind's is kept, because to build the schema that names its fields takes longer than the rest of a call.
    fn blank(self, tx: &Tx) -> Value {
        thread_local!(static KNOWN: RefCell<BTreeMap<&'static str, Value>> = const { RefCell::new(BTreeMap::new()) });
        let nulls =
            || self.all_fields().into_iter().map(|(name, _)| (name.trim_end_matches('?'), Value::Null)).collect();
        let mut record = KNOWN.with_borrow_mut(|known| known.entry(self.collection).or_insert_with(nulls).clone());
        json::set(&mut record, "metadata", Map::new());
        json::set(&mut record, "created_at", tx.now().to_string());
        record
    }
}

pub fn no_such(noun: &str, id: &str, path: &str) -> ToolError {
    ToolError::not_found(path, format!("No such {noun}: '{}'", shorten(id, 200)))
}

/// A refusal with a code of the service's own.
pub fn refuse(code: &'static str, path: &str, message: impl Into<String>) -> ToolError {
    ToolError::new(400, code, message).at(path)
}

pub fn nullable(schema: Value) -> Value {
    let kind = schema["type"].clone();
    let mut schema = with(schema, "type", [kind, "null".into()]);
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.push(Value::Null);
    }
    schema
}

pub fn metadata_schema() -> Value {
    serde_json::json!({"type": "object", "additionalProperties": {"type": "string"}, "description": "Notes, by key."})
}

/// An instant as Unix time.
pub fn seconds(instant: &Value) -> Option<i64> {
    date::parse_instant(instant.as_str()?).ok().map(|time| time.as_second())
}

/// Its order is that of time.
pub fn age_key(record: &Value) -> String {
    format!("{:013}", seconds(field(record, "created_at")).unwrap_or(0) - jiff::Timestamp::MIN.as_second())
}

/// 0 if it is missing, and the greatest if it is greater.
pub fn whole(record: &Value, name: &str) -> i64 {
    let number = field(record, name);
    number.as_i64().unwrap_or(if number.is_u64() { i64::MAX } else { 0 })
}

/// The text of an optional argument. Models fill one that they do not use with "".
pub fn given<'a>(args: &'a Value, name: &str) -> Option<&'a str> {
    Some(text(args, name)).filter(|text| !text.trim().is_empty())
}

/// Sets those of `names` that `args` has, and merges its `metadata`. Empty text or an empty object unsets.
pub fn set(record: &mut Value, args: &Value, names: &[&str]) -> Result<(), ToolError> {
    for (name, value) in names.iter().filter_map(|name| Some((*name, args.get(name)?))) {
        json::set(record, name, if *value == "" || is_empty_object(value) { Value::Null } else { value.clone() });
    }
    let Some(changes) = args["metadata"].as_object() else { return Ok(()) };
    let mut metadata = record["metadata"].as_object().filter(|_| !changes.is_empty()).cloned().unwrap_or_default();
    for (key, value) in changes {
        let value = value.as_str().unwrap_or_default();
        if key.chars().count() > MAX_METADATA_KEY_LEN || value.chars().count() > MAX_METADATA_VALUE_LEN {
            let message = format!(
                "Metadata keys can have up to {MAX_METADATA_KEY_LEN} characters and values up to \
                 {MAX_METADATA_VALUE_LEN}, but {} has more.",
                quote(key)
            );
            return Err(ToolError::invalid("metadata", message));
        }
        drop(if value.is_empty() { metadata.shift_remove(key) } else { metadata.insert(key.clone(), value.into()) });
    }
    if metadata.len() > MAX_METADATA_KEYS {
        return Err(ToolError::invalid("metadata", format!("Metadata can have up to {MAX_METADATA_KEYS} keys.")));
    }
    record["metadata"] = metadata.into();
    Ok(())
}

fn is_empty_object(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty)
}

/// A new record, with its id also under the name by which other tools take it.
pub fn receipt(name: &str, record: Value) -> Value {
    let id = (name.to_owned(), record["id"].clone());
    let Value::Object(fields) = record else { return record };
    [id].into_iter().chain(fields).collect()
}

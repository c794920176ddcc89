//! A collection as `does` keeps it: its ids, and the fields that the server sets.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Map, Value};
use stuntbox_kit::json::{field, quote, show};
use stuntbox_kit::shape::{Kind, Schema, Shape};
use stuntbox_kit::{Problem, ToolError, World};

use super::Given;
use super::blank::Blanks;
use crate::template::{Template, as_text};

/// What a field's template may use, beside the record's other fields.
pub const FIELD_VARIABLES: [&str; 4] = ["id", "now", "today", "unix_time"];

/// Fields, each with the template of its value.
pub type Settings = Vec<(String, Template)>;

#[derive(Debug, Clone, Default)]
pub struct Store {
    pub name: String,
    pub schema: Option<Schema>,
    pub id_field: String,
    pub has_number_ids: bool,
    pub defaults: Settings,
    pub on_update: Settings,
    /// Stored, and never sent.
    pub hidden: Vec<String>,
    /// A field, and the collection whose id it holds.
    pub parents: Vec<(String, String)>,
    /// The fields that some tool stores from its arguments.
    pub written: BTreeSet<String>,
    /// Whether some tool stores arguments of any name.
    pub is_open: bool,
    /// Whether any tool's `does` names it. Only then are a user's records completed.
    pub is_served: bool,
}

pub fn settings(fields: Option<Map<String, Value>>) -> Settings {
    fields.into_iter().flatten().map(|(name, value)| (name, Template::read(&value))).collect()
}

impl Store {
    pub fn shape(&self) -> &Shape {
        self.schema.as_ref().map_or(Shape::any(), |schema| &schema.shape)
    }

    /// The fields that are known with no look at the records.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        let declared = match &self.shape().kind {
            Kind::Object(fields) => &fields.named[..],
            _ => &[],
        };
        let set = self.defaults.iter().chain(&self.on_update).map(|(name, _)| name);
        declared
            .iter()
            .map(|(name, _)| name)
            .chain(set)
            .chain(&self.written)
            .chain([&self.id_field])
            .map(String::as_str)
    }

    pub fn has_field(&self, name: &str, world: &World) -> bool {
        self.fields().any(|known| known == name)
            || world.list(&self.name).any(|(_, record)| record.get(name).is_some())
            // Nothing says what its records would hold, and no filter can find one.
            || self.schema.is_none() && world.list(&self.name).next().is_none()
    }

    /// A record's key, as its id field holds it.
    pub fn id_value(&self, key: &str) -> Value {
        let number = key.parse().ok().filter(|_| self.has_number_ids).map(Value::Number);
        number.filter(|number| as_text(number) == key).unwrap_or_else(|| key.into())
    }

    pub fn apply(&self, settings: &Settings, key: &str, record: &mut Value, now: Timestamp) {
        for (name, template) in settings {
            record[name] = self.value_of(template, key, record, now);
        }
    }

    fn value_of(&self, template: &Template, key: &str, record: &Value, now: Timestamp) -> Value {
        template.fill(&|name| match name {
            "id" => self.id_value(key),
            "now" => now.to_string().into(),
            "today" => now.strftime("%F").to_string().into(),
            "unix_time" => now.as_second().into(),
            other => field(record, other).clone(),
        })
    }

    /// Gives an object its id, its defaults, and whatever else the schema requires and nobody `is_asked` for.
    pub fn complete(&self, key: &str, record: &mut Value, now: Timestamp, is_asked: &dyn Fn(&str) -> bool) {
        if let Value::Object(fields) = record
            && fields.get(&self.id_field).is_none_or(Value::is_null)
        {
            fields.shift_insert(0, self.id_field.clone(), self.id_value(key));
        }
        for (name, template) in &self.defaults {
            if record.get(name).is_none_or(|given| given.is_null() && !self.holds_null(name)) {
                record[name] = self.value_of(template, key, record, now);
            }
        }
        if let Some(schema) = &self.schema {
            Blanks::new(&schema.json).fill(record, is_asked);
        }
    }

    fn holds_null(&self, name: &str) -> bool {
        let shape = self.shape().field(name);
        shape.nullable || matches!(shape.kind, Kind::Any)
    }

    /// Completes a record that a user wrote, in the data or in a scenario's `state`.
    pub fn adopt(&self, key: &str, mut record: Value, now: Timestamp) -> Result<Value, Problem> {
        if !self.is_served || !record.is_object() {
            return Ok(record);
        }
        if let Some(other) = record.get(&self.id_field).filter(|id| !id.is_null() && as_text(id) != key) {
            let message = format!("{} differs from the record's key {}; leave it out", show(other), quote(key));
            return Err(Problem::at(&self.id_field, message));
        }
        self.complete(key, &mut record, now, &|name| self.is_open || self.written.contains(name));
        Ok(record)
    }

    /// A record as a reply has it.
    pub fn shown(&self, record: &Value) -> Value {
        let mut shown = record.clone();
        if let Value::Object(fields) = &mut shown
            && !self.hidden.is_empty()
        {
            fields.retain(|name, _| !self.hidden.contains(name));
        }
        shown
    }

    /// Refuses an argument that names no record of a parent collection, or one that is not where the path says.
    pub(super) fn check_parents(&self, given: &[Given<'_>], only_path: bool, world: &World) -> Result<(), ToolError> {
        let is_id = |value: &Value| value.is_string() || value.is_number();
        for one in given.iter().filter(|one| is_id(one.value) && (one.is_in_path || !only_path)) {
            let Some((_, parent)) = self.parents.iter().find(|(name, _)| *name == one.field) else { continue };
            let is_elsewhere = |record: &Value| {
                let mut way = given.iter().filter(|other| other.is_in_path && other.field != one.field);
                one.is_in_path
                    && way.any(|other| {
                        let own = field(record, &other.field);
                        is_id(own) && as_text(own) != as_text(other.value)
                    })
            };
            if world.get(parent, &as_text(one.value)).is_none_or(|record| is_elsewhere(record)) {
                return Err(not_found(parent, &one.argument, one.value));
            }
        }
        Ok(())
    }
}

pub fn not_found(collection: &str, argument: &str, id: &Value) -> ToolError {
    ToolError::not_found(argument, format!("{argument}: {} was not found in {collection}", show(id)))
}

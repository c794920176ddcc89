//! The plainest value that a schema allows, for a required field that nothing else fills.

use serde_json::{Map, Value};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::schema::target;

/// Bounds the work for a schema that requires itself.
const MAX_VALUES: usize = 10_000;
const MAX_DEPTH: usize = 24;

pub struct Blanks<'a> {
    root: &'a Value,
    made: usize,
}

impl<'a> Blanks<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, made: 0 }
    }

    pub fn of(&mut self, schema: &'a Value) -> Value {
        self.at(schema, 0)
    }

    /// Gives `record`, and each object in it, the required fields that it lacks. A field of the record that
    /// `is_asked` for is filled only if the schema has a default for it, or lets it be null.
    pub fn fill(&mut self, record: &mut Value, is_asked: &dyn Fn(&str) -> bool) {
        self.fill_at(self.root, record, is_asked, 0);
    }

    fn fill_at(&mut self, schema: &'a Value, value: &mut Value, is_asked: &dyn Fn(&str) -> bool, depth: usize) {
        let schema = self.resolved(schema);
        match value {
            Value::Array(list) => {
                list.iter_mut().for_each(|item| self.fill_at(&schema["items"], item, is_asked, depth + 1));
            }
            Value::Object(fields) if schema.is_object() => {
                for (name, field) in fields.iter_mut().filter(|(_, field)| field.is_object() || field.is_array()) {
                    self.fill_at(&schema["properties"][name], field, &|_| false, depth + 1);
                }
                for name in items(schema, "required").iter().filter_map(Value::as_str) {
                    let wanted = self.resolved(&schema["properties"][name]);
                    let is_missing = fields.get(name).is_none_or(|given| given.is_null() && !is_nullable(wanted));
                    if is_missing && (!is_asked(name) || is_nullable(wanted) || wanted.get("default").is_some()) {
                        fields.insert(name.to_owned(), self.at(wanted, depth + 1));
                    }
                }
            }
            _ => {}
        }
    }

    fn resolved(&self, schema: &'a Value) -> &'a Value {
        let steps = std::iter::successors(Some(schema), |schema| target(self.root, text(schema, "$ref")));
        steps.take(MAX_DEPTH).last().unwrap_or(schema)
    }

    fn at(&mut self, schema: &'a Value, depth: usize) -> Value {
        let schema = self.resolved(schema);
        self.made += 1;
        if let Some(value) = schema.get("const").or(schema.get("default")) {
            return value.clone();
        }
        if is_nullable(schema) || depth > MAX_DEPTH || self.made > MAX_VALUES {
            return Value::Null;
        }
        if let Some(first) = items(schema, "enum").first() {
            return first.clone();
        }
        let least = |keyword| schema[keyword].as_u64().unwrap_or(0).min(256) as usize;
        match items(schema, "type").first().unwrap_or(&schema["type"]).as_str() {
            Some("boolean") => false.into(),
            Some("integer" | "number") => match (schema["minimum"].as_f64(), schema["exclusiveMinimum"].as_f64()) {
                (_, Some(below)) => ((below.floor() + 1.0) as i64).into(),
                (least, None) => (least.unwrap_or(0.0).max(0.0).ceil() as i64).into(),
            },
            Some("string") => match text(schema, "format") {
                "date" => "1970-01-01".into(),
                "date-time" => "1970-01-01T00:00:00Z".into(),
                "email" => "nobody@example.com".into(),
                "uri" | "url" => "https://example.com/".into(),
                "uuid" => "00000000-0000-4000-8000-000000000000".into(),
                _ => "x".repeat(least("minLength")).into(),
            },
            Some("array") => (0..least("minItems")).map(|_| self.at(&schema["items"], depth + 1)).collect(),
            None if schema.get("properties").is_none() => {
                let first = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|keyword| items(schema, keyword).first());
                first.map_or(Value::Null, |option| self.at(option, depth + 1))
            }
            _ => {
                let mut object = Value::Object(Map::new());
                self.fill_at(schema, &mut object, &|_| false, depth);
                object
            }
        }
    }
}

pub fn is_nullable(schema: &Value) -> bool {
    let is_a_type = schema["type"] == "null" || items(schema, "type").iter().any(|name| name == "null");
    let is_a_choice = schema.get("enum").is_none() || items(schema, "enum").contains(&Value::Null);
    is_a_type && is_a_choice || items(schema, "anyOf").iter().chain(items(schema, "oneOf")).any(is_nullable)
}

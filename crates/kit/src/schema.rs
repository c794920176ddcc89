//! Short ways to write the JSON Schema of a built-in tool or collection.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

/// A keyword of our own that says how text is read. It never leaves the process: see [`public`].
pub(crate) const HINT: &str = "x-stuntbox";

pub fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

/// Text that holds more than white space.
pub fn non_blank(description: &str) -> Value {
    json!({"type": "string", "description": description, HINT: "non_blank"})
}

pub fn date(description: &str) -> Value {
    json!({"type": "string", "format": "date", "description": description})
}

pub fn instant(description: &str) -> Value {
    json!({"type": "string", "format": "date-time", "description": description})
}

/// A whole day, or a time. Only an argument may leave out the offset: the replica then knows the zone.
pub fn day_or_instant(description: &str) -> Value {
    json!({"type": "string", "description": description, HINT: "day_or_instant"})
}

/// A three-letter code, read in any case.
pub fn airport(description: &str) -> Value {
    json!({"type": "string", "description": description, HINT: "airport"})
}

/// iCalendar's lines for a series. They compare in any order, as do the parts of a rule.
pub fn recurrence(description: &str) -> Value {
    json!({"type": "string", "description": description, HINT: "recurrence"})
}

/// Text that keeps its case, and compares without it.
pub fn caseless(description: &str) -> Value {
    json!({"type": "string", "description": description, HINT: "caseless"})
}

pub fn address(description: &str) -> Value {
    json!({"type": "string", "format": "email", "description": description})
}

/// Addresses as an argument: text with commas, or a list. The replica always gets a list.
pub fn addresses(description: &str) -> Value {
    let forms = json!([{"type": "string"}, {"type": "array", "items": {"type": "string"}}]);
    json!({"anyOf": forms, "description": description, HINT: "addresses"})
}

/// Addresses as a record stores them.
pub fn address_list(description: &str) -> Value {
    json!({"type": "array", "items": {"type": "string"}, "description": description, HINT: "addresses"})
}

pub fn one_of(description: &str, choices: &[&str]) -> Value {
    json!({"type": "string", "enum": choices, "description": description})
}

pub fn boolean(description: &str) -> Value {
    json!({"type": "boolean", "description": description})
}

pub fn integer(description: &str) -> Value {
    json!({"type": "integer", "description": description})
}

pub fn number(description: &str) -> Value {
    json!({"type": "number", "description": description})
}

pub fn list(description: &str, item: Value) -> Value {
    json!({"type": "array", "items": item, "description": description})
}

/// A list whose order does not matter to checks.
pub fn set(description: &str, item: Value) -> Value {
    with(list(description, item), HINT, "set")
}

/// An object whose keys are dates.
pub fn by_date(description: &str, value: Value) -> Value {
    json!({"type": "object", "propertyNames": {"format": "date"}, "additionalProperties": value, "description": description})
}

/// A closed object. A name that ends in `?` is optional.
pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, schema) in fields {
        let optional = name.strip_suffix('?');
        if optional.is_none() {
            required.push(name);
        }
        properties.insert(optional.unwrap_or(name).to_owned(), schema);
    }
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// `schema` with one more keyword, such as `minimum`.
pub fn with(mut schema: Value, keyword: &str, value: impl Into<Value>) -> Value {
    if let Value::Object(keywords) = &mut schema {
        keywords.insert(keyword.to_owned(), value.into());
    }
    schema
}

/// What a `$ref` points to, if it is a JSON pointer into the same schema.
pub fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// The schema as users and models see it.
pub fn public(schema: &Value) -> Value {
    match schema {
        Value::Object(map) => {
            map.iter().filter(|(key, _)| *key != HINT).map(|(key, value)| (key.clone(), public(value))).collect()
        }
        Value::Array(list) => list.iter().map(public).collect(),
        other => other.clone(),
    }
}

//! Going through all the text in a value: its strings and its keys.

use serde_json::Value;

/// A number counts too, as it is written.
pub fn visit(value: &Value, look: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => look(text),
        Value::Number(number) => look(&number.to_string()),
        Value::Array(list) => list.iter().for_each(|item| visit(item, look)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            look(key);
            visit(field, look);
        }),
        Value::Null | Value::Bool(_) => {}
    }
}

/// Where `new` gives None, the text stays. A number for which it gives text becomes that text.
pub fn rewrite(value: &mut Value, new: &mut impl FnMut(&str) -> Option<String>) {
    match value {
        Value::String(text) => *text = new(text).unwrap_or_else(|| std::mem::take(text)),
        Value::Number(number) => *value = new(&number.to_string()).map_or_else(|| value.take(), Value::String),
        Value::Array(list) => list.iter_mut().for_each(|item| rewrite(item, new)),
        Value::Object(fields) => {
            let rewritten = std::mem::take(fields).into_iter().map(|(key, mut field)| {
                rewrite(&mut field, new);
                (new(&key).unwrap_or(key), field)
            });
            *fields = rewritten.collect();
        }
        Value::Null | Value::Bool(_) => {}
    }
}

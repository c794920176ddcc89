//! The arguments that a request's path, query and body make together.

use serde_json::{Map, Value};
use stuntbox_engine::limits::Limits;
use stuntbox_kit::json::{quote, show};
use stuntbox_kit::shape::{Kind, Shape};
use stuntbox_kit::{ToolError, document};
use stuntbox_wire::form;

use crate::template::as_text;

/// The argument that a JSON body becomes if it is no object.
pub const BODY: &str = "body";

/// `is_key` tells an API key by its name and value. It is no argument, and must stay out of the journal.
pub fn of_query(query: &str, shape: &Shape, is_key: impl Fn(&str, &Value) -> bool) -> Result<Value, ToolError> {
    let mut query = form::parse(query.as_bytes())?;
    if let Value::Object(fields) = &mut query {
        fields.retain(|name, value| !is_key(name, value));
    }
    give_types(&mut query, shape, true);
    Ok(query)
}

pub fn of_body(body: &[u8], content_type: &str, shape: &Shape, limits: &Limits) -> Result<Value, ToolError> {
    let kind = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let body = body.trim_ascii();
    // `curl -d` calls JSON a form, and `fetch` calls it text.
    let is_loosely_named = ["", "text/plain", "application/x-www-form-urlencoded"].contains(&kind.as_str());
    if body.is_empty() {
        Ok(Map::new().into())
    } else if kind.ends_with("json") || is_loosely_named && (body.starts_with(b"{") || body.starts_with(b"[")) {
        match document::parse_json(body).map_err(|error| limits.unreadable("JSON", &error))? {
            Value::Null => Ok(Map::new().into()),
            object @ Value::Object(_) => Ok(object),
            other => Ok(Value::from_iter([(BODY, other)])),
        }
    } else if is_loosely_named && kind != "text/plain" {
        let mut form = form::parse(body)?;
        give_types(&mut form, shape, false);
        Ok(form)
    } else {
        Err(ToolError::unsupported(format!("the replica reads JSON and forms, and not a body of {}", quote(&kind))))
    }
}

/// A form has only text. It cannot tell one value from a list of one, and writes nothing as empty text.
fn give_types(value: &mut Value, shape: &Shape, splits_commas: bool) {
    match (&mut *value, shape.item()) {
        (Value::String(text), Some(_)) if !text.starts_with('[') => {
            let items = text.split(|c| splits_commas && c == ',').filter(|item| !item.is_empty());
            *value = items.map(Value::from).collect();
        }
        (Value::String(text), None)
            if text.is_empty()
                && matches!(shape.kind, Kind::Boolean | Kind::Integer | Kind::Number | Kind::Object(_)) =>
        {
            *value = Value::Null;
        }
        (Value::Array(list), Some(item)) => list.iter_mut().for_each(|value| give_types(value, item, splits_commas)),
        (Value::Object(fields), _) => {
            fields.iter_mut().for_each(|(name, value)| give_types(value, shape.field(name), splits_commas));
        }
        _ => {}
    }
}

/// Adds the arguments of one more part of the request. Neither of two that differ may be lost.
pub fn join(args: &mut Map<String, Value>, more: Value) -> Result<(), ToolError> {
    let Value::Object(more) = more else { return Ok(()) };
    for (name, value) in more {
        match args.get(&name) {
            None => drop(args.insert(name, value)),
            Some(earlier) if value.is_null() || as_text(earlier) == as_text(&value) => {}
            Some(earlier) => {
                let message = format!("{name}: is given twice, as {} and as {}", show(earlier), show(&value));
                return Err(ToolError::invalid(&name, message));
            }
        }
    }
    Ok(())
}

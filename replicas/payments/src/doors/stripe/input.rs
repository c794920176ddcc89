//! Reading a form by an operation's schema, as strictly as Stripe does.

use serde_json::{Map, Value};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, shorten, text};

use crate::records::refuse;
use crate::stripe::Operation;

/// The parameters with their types, and the first thing wrong with them. What cannot be read stays as it was
/// sent, so that the journal shows it.
pub fn read(operation: &Operation, mut sent: Value, id: Option<String>) -> (Value, Option<ToolError>) {
    let mut reader = Reader { lacking: operation.lacking, mistake: None, gap: None };
    if let (Some(id), Some(sent)) = (id, sent.as_object_mut())
        && sent.insert("id".to_owned(), id.into()).is_some()
    {
        reader.unknown("id");
    }
    let params = reader.value(&operation.params.json, sent, "");
    // Stripe would not get as far as what we lack.
    (params, reader.mistake.or(reader.gap))
}

struct Reader {
    lacking: &'static str,
    mistake: Option<ToolError>,
    gap: Option<ToolError>,
}

fn inner(path: &str, name: &str) -> String {
    let name = shorten(name, 200);
    if path.is_empty() { name.into_owned() } else { format!("{path}[{name}]") }
}

impl Reader {
    fn refuse(&mut self, code: &'static str, path: &str, message: String) {
        self.mistake.get_or_insert_with(|| refuse(code, path, message));
    }

    fn unknown(&mut self, path: &str) {
        let is_place = |step: &&str| step.trim_end_matches(']').parse::<usize>().is_ok();
        let general = path.split('[').filter(|step| !is_place(step)).collect::<Vec<_>>().join("[");
        if self.lacking.split(' ').any(|name| name == general) {
            self.gap
                .get_or_insert_with(|| ToolError::unsupported(format!("the Stripe replica does not support {path}")));
        } else {
            self.refuse("parameter_unknown", path, format!("Received unknown parameter: {path}"));
        }
    }

    fn value(&mut self, schema: &Value, sent: Value, path: &str) -> Value {
        match (text(schema, "type"), sent) {
            ("object", Value::Object(fields)) => self.object(schema, fields, path),
            // `metadata[0]` looks like the start of a list.
            ("object", Value::Array(list)) if schema["additionalProperties"].is_object() => self.object(
                schema,
                list.into_iter().enumerate().map(|(key, value)| (key.to_string(), value)).collect(),
                path,
            ),
            // `created=N` is one second.
            ("object", Value::String(time)) if schema["properties"]["gte"].is_object() => {
                let time = self.value(&schema["properties"]["gte"], time.into(), path);
                Value::from_iter([("gte", time.clone()), ("lte", time)])
            }
            // Empty text unsets.
            ("object", Value::String(text)) if text.is_empty() && items(schema, "required").is_empty() => {
                Map::new().into()
            }
            ("array", Value::String(text)) if text.is_empty() => Value::Array(Vec::new()),
            ("array", Value::Array(list)) => {
                let item = |(place, item): (usize, Value)| {
                    self.value(&schema["items"], item, &inner(path, &place.to_string()))
                };
                list.into_iter().enumerate().map(item).collect()
            }
            ("string" | "integer" | "boolean", Value::String(text)) => self.scalar(schema, text, path),
            (kind, sent) => {
                self.refuse("invalid_argument", path, format!("Invalid {kind}: {path}"));
                sent
            }
        }
    }

    fn object(&mut self, schema: &Value, sent: Map<String, Value>, path: &str) -> Value {
        let mut read = Map::new();
        for (name, value) in sent {
            let own =
                schema["properties"].get(&name).or(schema.get("additionalProperties").filter(|rest| rest.is_object()));
            let value = match own {
                Some(own) => self.value(own, value, &inner(path, &name)),
                None => {
                    self.unknown(&inner(path, &name));
                    value
                }
            };
            read.insert(name, value);
        }
        // A parameter that we lack may stand in for one that we require.
        for name in items(schema, "required")
            .iter()
            .filter_map(Value::as_str)
            .filter(|_| self.gap.is_none())
            .collect::<Vec<_>>()
        {
            let path = inner(path, name);
            match read.get(name) {
                None => self.refuse("parameter_missing", &path, format!("Missing required param: {path}.")),
                Some(value) if value == "" => self.empty(&path),
                Some(_) => {}
            }
        }
        read.into()
    }

    fn empty(&mut self, path: &str) {
        let message =
            format!("You passed an empty string for '{path}', which cannot be unset. Remove it, or give a value.");
        self.refuse("parameter_invalid_empty", path, message);
    }

    fn scalar(&mut self, schema: &Value, sent: String, path: &str) -> Value {
        let (kind, choices, shown) = (text(schema, "type"), items(schema, "enum"), shorten(&sent, 200));
        match kind {
            "string" if choices.is_empty() || choices.iter().any(|choice| *choice == sent) => {}
            // Python writes a boolean with a capital.
            "string" if ["True", "False"].contains(&&*sent) && choices.iter().any(|choice| choice == "true") => {
                return sent.to_lowercase().into();
            }
            _ if sent.is_empty() => self.empty(path),
            "string" => {
                let choices = choices.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
                self.refuse("invalid_argument", path, format!("Invalid {path}: must be one of {choices}"));
            }
            "boolean" => match sent.to_ascii_lowercase().parse::<bool>() {
                Ok(flag) => return flag.into(),
                Err(_) => self.refuse("invalid_argument", path, format!("Invalid boolean: {shown}")),
            },
            _ => match sent.parse::<i64>() {
                Ok(number) => {
                    let bound = |name: &str, widest| schema[name].as_i64().unwrap_or(widest);
                    let (least, most) = (bound("minimum", i64::MIN), bound("maximum", i64::MAX));
                    if !(least..=most).contains(&number) {
                        let message = format!("Invalid integer: {path} must be from {least} to {most}, not {number}");
                        self.refuse("parameter_invalid_integer", path, message);
                    }
                    return number.into();
                }
                Err(_) => self.refuse("parameter_invalid_integer", path, format!("Invalid integer: {shown}")),
            },
        }
        sent.into()
    }
}

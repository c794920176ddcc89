//! OpenAI's strict mode: closed objects, every property required, and `null` for one that is left out.
//!
//! Strict mode promises that whatever the model sends is valid. So a schema with a rule that it
//! cannot state has no strict form, and neither has one with a map or a value of any type, which
//! the model could then never send.

use serde_json::{Value, json};
use stuntbox_engine::memory::Weight;
use stuntbox_kit::json::{items, text};
use stuntbox_kit::schema::target;

use super::keywords::{self, Keywords, choices, describe, is_of_type, is_required, properties, rules};

const FORMATS: [&str; 9] = ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
/// The rules that are passed on as they are, and the types that each is for.
const PASSED_ON: [(&[&str], &[&str]); 3] = [
    (&["minLength", "maxLength", "pattern", "format"], &["string"]),
    (&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"], &["integer", "number"]),
    (&["minItems", "maxItems"], &["array"]),
];
const REWRITTEN: [&str; 7] = ["type", "enum", "const", "properties", "required", "additionalProperties", "items"];

// OpenAI's limits on one schema.
const MAX_DEPTH: usize = 10;
const MAX_PROPERTIES: usize = 5_000;
const MAX_CHOICES: usize = 1_000;
const MAX_TEXT: usize = 120_000;
const MAX_TEXT_IN_A_LONG_ENUM: usize = 15_000;
const LONG_ENUM: usize = 250;
/// Ours: the options of a `oneOf` are compared in pairs.
const MAX_EXCLUSIVE_OPTIONS: usize = 64;

pub fn parameters(source: &Value) -> Option<Value> {
    // Generators write a recursive type as a reference at the top, where OpenAI wants the object itself.
    let top = match source["$ref"].as_str() {
        Some(reference) if rules(source).all(|rule| matches!(rule, "$ref" | "type")) => target(source, reference)?,
        _ => source,
    };
    let mut writer = StrictWriter { root: source, references: Vec::new(), properties: 0, choices: 0, text: 0 };
    let mut export = writer.schema(top, 0).filter(|export| export.get("type").is_some_and(|name| name == "object"))?;
    let mut definitions = Keywords::new();
    while let Some((reference, name)) = writer.references.get(definitions.len()).cloned() {
        definitions.insert(name, writer.schema(target(source, reference)?, 0)?.into());
    }
    if !definitions.is_empty() {
        export.insert("$defs".into(), definitions.into());
    }
    (!export.contains_key("enum") && writer.is_within_limits()).then(|| export.into())
}

struct StrictWriter<'a> {
    root: &'a Value,
    /// Each reference met so far, and its name under `$defs`.
    references: Vec<(&'a str, String)>,
    properties: usize,
    choices: usize,
    text: usize,
}

impl<'a> StrictWriter<'a> {
    fn is_within_limits(&self) -> bool {
        self.properties <= MAX_PROPERTIES && self.choices <= MAX_CHOICES && self.text <= MAX_TEXT
    }

    fn schema(&mut self, schema: &'a Value, depth: usize) -> Option<Keywords> {
        // An `$id` changes what the references below it mean.
        if !self.is_within_limits() || schema.get("$id").is_some() && !std::ptr::eq(schema, self.root) {
            return None;
        }
        let mut export = match rules(schema).collect::<Vec<_>>()[..] {
            ["$ref"] => self.reference(text(schema, "$ref")),
            ["allOf"] if items(schema, "allOf").len() == 1 => self.schema(&schema["allOf"][0], depth)?,
            [keyword @ ("anyOf" | "oneOf")] => self.union(items(schema, keyword), keyword == "oneOf", depth)?,
            _ => self.typed(schema, depth)?,
        };
        describe(&mut export, schema, ["default"]);
        // No other keyword may stand beside a reference.
        if let Some(reference) = (export.len() > 1).then(|| export.shift_remove("$ref")).flatten() {
            export.insert("anyOf".into(), json!([{"$ref": reference}]));
        }
        Some(export)
    }

    fn reference(&mut self, reference: &'a str) -> Keywords {
        let name = match self.references.iter().find(|(known, _)| *known == reference) {
            Some((_, name)) => name.clone(),
            None => {
                let last = reference.rsplit('/').next().unwrap_or_default();
                let mut name: String = last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
                while name.is_empty() || self.references.iter().any(|(_, taken)| *taken == name) {
                    name = format!("{name}_{}", self.references.len());
                }
                self.text += name.len();
                self.references.push((reference, name.clone()));
                name
            }
        };
        Keywords::from_iter([("$ref".into(), format!("#/$defs/{name}").into())])
    }

    fn union(&mut self, options: &'a [Value], exclusive: bool, depth: usize) -> Option<Keywords> {
        let overlaps = |(index, a)| options[..index].iter().any(|b| !keywords::are_disjoint(self.root, a, b));
        if exclusive && (options.len() > MAX_EXCLUSIVE_OPTIONS || options.iter().enumerate().any(overlaps)) {
            return None;
        }
        let options = options.iter().map(|option| self.schema(option, depth).map(Value::from));
        Some(Keywords::from_iter([("anyOf".into(), options.collect::<Option<_>>()?)]))
    }

    fn typed(&mut self, schema: &'a Value, depth: usize) -> Option<Keywords> {
        let types = keywords::types(schema);
        let mut export = Keywords::new();
        let name = match types[..] {
            [] => return None,
            [only] => only.into(),
            _ => types.as_slice().into(),
        };
        export.insert("type".into(), name);
        for rule in rules(schema).filter(|rule| !REWRITTEN.contains(rule)) {
            let (_, for_types) = PASSED_ON.iter().find(|(passed_on, _)| passed_on.contains(&rule))?;
            if types.iter().any(|name| for_types.contains(name)) {
                export.insert(rule.into(), can_state(rule, &schema[rule]).then(|| schema[rule].clone())?);
            }
        }
        let is_scalar = !types.contains(&"object") && !types.contains(&"array");
        if let Some(choices) = choices(schema) {
            let choices: Vec<&Value> =
                choices.iter().filter(|choice| types.iter().any(|name| is_of_type(choice, name))).collect();
            let length = Weight::of(choices.iter().copied()).text;
            if !is_scalar || choices.len() > LONG_ENUM && length > MAX_TEXT_IN_A_LONG_ENUM {
                return None;
            }
            (self.choices, self.text) = (self.choices + choices.len() + 1, self.text + length);
            export.insert("enum".into(), choices.into_iter().cloned().collect());
        }
        if !is_scalar && depth >= MAX_DEPTH {
            return None;
        }
        if types.contains(&"array") {
            export.insert("items".into(), self.schema(schema.get("items")?, depth + 1)?.into());
        }
        if types.contains(&"object") {
            self.close(schema, depth, &mut export)?;
        }
        Some(export)
    }

    fn close(&mut self, schema: &'a Value, depth: usize, export: &mut Keywords) -> Option<()> {
        let is_map =
            schema.get("additionalProperties").map_or(schema.get("properties").is_none(), |rest| rest != false);
        let is_named = |name: &Value| schema["properties"].get(name.as_str().unwrap_or_default()).is_some();
        if is_map || !items(schema, "required").iter().all(is_named) {
            return None;
        }
        let mut named = Keywords::new();
        for (name, property) in properties(schema) {
            (self.properties, self.text) = (self.properties + 1, self.text + name.len());
            let property = self.schema(property, depth + 1)?;
            named.insert(name.clone(), if is_required(schema, name) { property } else { or_null(property) }.into());
        }
        let required = named.keys().map(String::as_str).collect();
        export.insert("properties".into(), named.into());
        export.insert("required".into(), required);
        export.insert("additionalProperties".into(), false.into());
        Some(())
    }
}

fn can_state(rule: &str, value: &Value) -> bool {
    match (rule, value.as_str()) {
        ("format", Some(format)) => FORMATS.contains(&format),
        // OpenAI's patterns have no look-around and no back-references.
        ("pattern", Some(pattern)) => {
            !["(?=", "(?!", "(?<=", "(?<!", r"\1", r"\k<"].iter().any(|part| pattern.contains(part))
        }
        _ => value.is_number(),
    }
}

fn or_null(mut schema: Keywords) -> Keywords {
    if let Some(reference) = schema.shift_remove("$ref") {
        schema.insert("anyOf".into(), json!([{"$ref": reference}]));
    }
    for (keyword, null) in [("anyOf", json!({"type": "null"})), ("type", "null".into()), ("enum", Value::Null)] {
        match schema.get_mut(keyword) {
            Some(Value::Array(list)) if list.contains(&null) => {}
            Some(Value::Array(list)) => list.push(null),
            Some(only) if *only != null => *only = Value::Array(vec![only.take(), null]),
            _ => {}
        }
    }
    schema
}

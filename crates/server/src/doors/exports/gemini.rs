//! Gemini's subset of OpenAPI: no references, no `additionalProperties`, and one type for each value.

use serde_json::{Value, json};
use stuntbox_engine::memory::Weight;
use stuntbox_kit::json::{items, text};

use super::keywords::{self, Keywords, choices, describe, is_required, merged, options, properties, rules};
use super::open;

/// How many levels of a recursive type are written out.
const MAX_REPEATS: usize = 3;
const MAX_DEPTH: usize = 24;
/// Written out, a short schema with references can be huge. Past this many bytes they are left open.
const MAX_TEXT: usize = 256 << 10;

/// None for a tool that names no argument, since Gemini refuses an object with empty `properties`.
pub fn parameters(source: &Value) -> Option<Value> {
    let mut writer = GeminiWriter {
        root: source,
        followed: merged(source, source).1.into_iter().map(str::to_owned).collect(),
        text: 0,
    };
    writer.schema(&open::top(source).into(), 0).filter(|export| export.contains_key("properties")).map(Value::from)
}

struct GeminiWriter<'a> {
    root: &'a Value,
    /// The references that lead to the schema being written.
    followed: Vec<String>,
    text: usize,
}

impl GeminiWriter<'_> {
    /// None where no value is to be sent: a recursion ends there, or nothing but `null` is allowed.
    fn schema(&mut self, schema: &Value, depth: usize) -> Option<Keywords> {
        if schema == false || depth > MAX_DEPTH {
            return None;
        }
        let (whole, references) = merged(self.root, schema);
        let repeats = |reference: &&str| self.followed.iter().filter(|known| known == reference).count();
        if references.iter().any(|reference| repeats(reference) >= MAX_REPEATS) {
            return None;
        }
        if !references.is_empty() {
            if self.text > MAX_TEXT {
                return Some(of_type(
                    keywords::types(&whole).into_iter().find(|name| *name != "null").unwrap_or("object"),
                ));
            }
            self.text += Weight::of([&whole]).text;
        }
        let before = self.followed.len();
        self.followed.extend(references.into_iter().map(str::to_owned));
        let is_union = options(&whole).next().is_some() && whole.get("properties").is_none();
        let export = if is_union { self.union(&whole, depth) } else { self.typed(&whole, depth) };
        self.followed.truncate(before);
        export
    }

    /// Keeps the options that have the type of the first.
    fn union(&mut self, schema: &Value, depth: usize) -> Option<Keywords> {
        let mut shared = schema.as_object().cloned().unwrap_or_default();
        shared.retain(|keyword, _| keywords::is_rule(keyword) && keyword != "anyOf" && keyword != "oneOf");
        let mut forms: Vec<Keywords> =
            options(schema).filter_map(|option| self.schema(&json!({"allOf": [option, shared]}), depth + 1)).collect();
        let first = forms.first()?.get("type").cloned();
        forms.retain(|form| form.get("type") == first.as_ref());
        let listed = forms.iter().map(|form| form.get("enum")?.as_array().cloned()).collect::<Option<Vec<_>>>();
        let mut export = match (forms.len(), listed) {
            (1, _) => forms.pop()?,
            (_, Some(listed)) => {
                Keywords::from_iter([("type".into(), "string".into()), ("enum".into(), listed.concat().into())])
            }
            _ => Keywords::from_iter([("anyOf".into(), forms.into())]),
        };
        if options(schema).any(|option| keywords::types(option).contains(&"null")) {
            export.insert("nullable".into(), true.into());
        }
        describe(&mut export, schema, ["default"]);
        Some(export)
    }

    fn typed(&mut self, schema: &Value, depth: usize) -> Option<Keywords> {
        let types = keywords::types(schema);
        // Text is one of the things that a value of any type can be.
        let name = if types.is_empty() { "string" } else { types.iter().copied().find(|name| *name != "null")? };
        let mut export = of_type(name);
        if types.contains(&"null") {
            export.insert("nullable".into(), true.into());
        }
        let kept: &[&str] = match name {
            "string" if text(schema, "format") == "date-time" => &["format"],
            "string" => &["minLength", "maxLength", "pattern"],
            "integer" | "number" => &["minimum", "maximum"],
            "array" => &["minItems", "maxItems"],
            _ => &[],
        };
        export.extend(kept.iter().filter_map(|keyword| Some(((*keyword).to_owned(), schema.get(keyword)?.clone()))));
        match (name, choices(schema)) {
            ("string", Some(choices)) => {
                export.insert("enum".into(), choices.iter().filter(|choice| choice.is_string()).cloned().collect());
            }
            ("array", _) => {
                let tuple = items(schema, "prefixItems").iter().chain(items(schema, "items")).next();
                match self.schema(tuple.unwrap_or(&schema["items"]), depth + 1) {
                    Some(item) => export.insert("items".into(), item.into()),
                    None => export.insert("maxItems".into(), 0.into()),
                };
            }
            ("object", _) => self.object(schema, depth, &mut export),
            _ => {}
        }
        let is_said = |rule: &&str| match *rule {
            "type" | "properties" | "required" => true,
            "const" => export.contains_key("enum"),
            "additionalProperties" => !schema[*rule].is_object(),
            rule => export.contains_key(rule),
        };
        let left_out: Vec<&str> = rules(schema).filter(|rule| !is_said(rule)).chain(["default"]).collect();
        describe(&mut export, schema, left_out);
        Some(export)
    }

    fn object(&mut self, schema: &Value, depth: usize, export: &mut Keywords) {
        let mut named = Keywords::new();
        for (name, property) in properties(schema) {
            let end = || {
                let whole = merged(self.root, property).0;
                let mut end = of_type("object");
                if options(&whole).chain([&whole]).any(|form| keywords::types(form).contains(&"null")) {
                    end.insert("nullable".into(), true.into());
                }
                end
            };
            let end = is_required(schema, name).then(end);
            named.extend(self.schema(property, depth + 1).or(end).map(|property| (name.clone(), property.into())));
        }
        let required: Vec<String> = named.keys().filter(|name| is_required(schema, name)).cloned().collect();
        if !named.is_empty() {
            export.insert("properties".into(), named.into());
        }
        if !required.is_empty() {
            export.insert("required".into(), required.into());
        }
    }
}

fn of_type(name: &str) -> Keywords {
    let mut export = Keywords::from_iter([("type".into(), name.into())]);
    if name == "array" {
        export.insert("items".into(), json!({"type": "string"}));
    }
    export
}

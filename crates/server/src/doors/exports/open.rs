//! For providers that take nearly all of JSON Schema: the schema as it was written, but for the
//! few forms that they refuse.

use serde_json::{Value, json};
use stuntbox_kit::shape::{Kind, Rest, Shape};

use super::keywords::{Keywords, describe, merged, options, properties, rules, types};

/// OpenAI and Anthropic refuse these at the top of a tool's schema.
const NOT_AT_THE_TOP: [&str; 5] = ["anyOf", "oneOf", "not", "enum", "const"];

pub fn parameters(source: &Value, shape: &Shape) -> Value {
    let mut export = top(source);
    for keyword in ["$defs", "definitions"] {
        export.extend(source.get(keyword).map(|definitions| (keyword.to_owned(), definitions.clone())));
    }
    if matches!(&shape.kind, Kind::Object(fields) if matches!(fields.rest, Rest::Refused)) {
        export.insert("additionalProperties".into(), false.into());
    }
    let mut export = export.into();
    spell_out(&mut export);
    export
}

/// The top of a schema as one object. Its alternatives lend it their properties, and are
/// otherwise left to its description.
pub fn top(source: &Value) -> Keywords {
    let schema = merged(source, source).0;
    let mut export = schema.as_object().cloned().unwrap_or_default();
    let mut forms: Vec<(String, Vec<Value>)> = Vec::new();
    for option in options(&schema).map(|option| merged(source, option).0) {
        for (name, property) in properties(&option) {
            match forms.iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) if known.contains(property) => {}
                Some((_, known)) => known.push(property.clone()),
                None => forms.push((name.clone(), vec![property.clone()])),
            }
        }
    }
    if let Value::Object(named) = export.entry("properties").or_insert_with(|| json!({})) {
        for (name, forms) in forms {
            named
                .entry(name)
                .or_insert_with(|| if let [only] = &forms[..] { only.clone() } else { json!({"anyOf": forms}) });
        }
    }
    export.retain(|keyword, _| !NOT_AT_THE_TOP.contains(&keyword.as_str()));
    describe(&mut export, &schema, rules(&schema).filter(|keyword| NOT_AT_THE_TOP.contains(keyword)));
    export
}

/// OpenAI refuses a list with no `items`, and MCP clients a property whose schema is `true` or `false`.
fn spell_out(schema: &mut Value) {
    if let Value::Bool(allowed) = *schema {
        *schema = if allowed { json!({}) } else { json!({"not": {}}) };
    }
    let is_list = types(schema).contains(&"array");
    let Value::Object(keywords) = schema else { return };
    if is_list && !keywords.contains_key("unevaluatedItems") {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(spell_out);
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(list)) => {
                list.iter_mut().for_each(spell_out);
            }
            ("items" | "additionalProperties", inner @ Value::Object(_)) => spell_out(inner),
            _ => {}
        }
    }
}

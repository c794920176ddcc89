//! Reading the keywords of a JSON Schema that a user wrote.

use serde_json::{Map, Value};
use stuntbox_kit::json::{equal, items, show, text};
use stuntbox_kit::schema::target;

pub type Keywords = Map<String, Value>;

/// The keywords that refuse some value. All others are notes.
const RULES: &str = "$ref $dynamicRef $recursiveRef type enum const allOf anyOf oneOf not if then else \
    properties required additionalProperties patternProperties propertyNames minProperties maxProperties \
    unevaluatedProperties dependencies dependentRequired dependentSchemas \
    items prefixItems additionalItems unevaluatedItems contains minContains maxContains minItems maxItems uniqueItems \
    minLength maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf";
/// How many references and `allOf` parts are merged into one schema.
const MAX_PARTS: usize = 64;

pub fn is_rule(keyword: &str) -> bool {
    RULES.split_ascii_whitespace().any(|rule| rule == keyword)
}

/// The keywords of a schema that are rules.
pub fn rules(schema: &Value) -> impl Iterator<Item = &str> {
    schema.as_object().into_iter().flat_map(Map::keys).map(String::as_str).filter(|keyword| is_rule(keyword))
}

pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub fn is_required(schema: &Value, name: &str) -> bool {
    items(schema, "required").iter().any(|required| required == name)
}

/// The options of `anyOf` and `oneOf`.
pub fn options(schema: &Value) -> impl Iterator<Item = &Value> {
    items(schema, "anyOf").iter().chain(items(schema, "oneOf"))
}

/// The only values allowed, by `enum` or `const`.
pub fn choices(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| Some(schema.get("enum")?.as_array()?))
}

pub fn is_of_type(value: &Value, name: &str) -> bool {
    name == type_of(value) || name == "number" && value.is_number()
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The types that a schema names or implies, and that some allowed value has. None means that it does not say.
pub fn types(schema: &Value) -> Vec<&str> {
    let mut types: Vec<&str> =
        items(schema, "type").iter().chain(schema.get("type")).filter_map(Value::as_str).collect();
    match choices(schema) {
        Some(choices) if types.is_empty() => {
            for name in choices.iter().map(type_of) {
                if !types.contains(&name) {
                    types.push(name);
                }
            }
            let has_fractions = types.contains(&"number");
            types.retain(|name| !has_fractions || *name != "integer");
        }
        Some(choices) => types.retain(|name| choices.iter().any(|choice| is_of_type(choice, name))),
        None if types.is_empty() && schema.get("properties").is_some() => types.push("object"),
        None if types.is_empty() && schema.get("items").is_some() => types.push("array"),
        None => {}
    }
    types
}

/// `schema` with its `$ref` and its `allOf` merged in, and the references that were followed.
/// Where two parts have the same keyword the first is kept, so this may allow more than `schema` does.
pub fn merged<'a>(root: &'a Value, schema: &'a Value) -> (Value, Vec<&'a str>) {
    let (mut all, mut followed, mut parts) = (Keywords::new(), Vec::new(), vec![schema]);
    for _ in 0..MAX_PARTS {
        let Some(part) = parts.pop() else { break };
        for (keyword, value) in part.as_object().into_iter().flatten() {
            match (keyword.as_str(), all.get_mut(keyword), value) {
                ("$ref", _, Value::String(reference)) if !followed.contains(&reference.as_str()) => {
                    followed.push(reference);
                    parts.extend(target(root, reference));
                }
                ("allOf", _, Value::Array(more)) => parts.extend(more.iter().rev()),
                ("$ref" | "$defs" | "definitions", ..) => {}
                ("properties", Some(Value::Object(known)), Value::Object(more)) => {
                    for (name, property) in more {
                        known.entry(name).or_insert_with(|| property.clone());
                    }
                }
                ("required", Some(Value::Array(known)), Value::Array(more)) => {
                    known.extend(more.iter().filter(|name| !known.contains(name)).cloned().collect::<Vec<_>>());
                }
                (_, Some(_), _) => {}
                (_, None, _) => drop(all.insert(keyword.clone(), value.clone())),
            }
        }
    }
    (all.into(), followed)
}

/// Whether no value fits both schemas, as far as their types, values and tags show.
pub fn are_disjoint(root: &Value, a: &Value, b: &Value) -> bool {
    fn differ(a: &Value, b: &Value) -> bool {
        let class = |name| if name == "integer" { "number" } else { name };
        let (of_a, of_b) = (types(a), types(b));
        let by_type = of_a.iter().all(|a| of_b.iter().all(|b| class(*a) != class(*b)));
        let says_type = |schema: &Value| schema.get("type").is_some() || choices(schema).is_some();
        let by_value = |(a, b): (&[Value], &[Value])| !a.iter().any(|a| b.iter().any(|b| equal(a, b)));
        by_type && says_type(a) && says_type(b) || choices(a).zip(choices(b)).is_some_and(by_value)
    }
    let (a, b) = (merged(root, a).0, merged(root, b).0);
    let is_tag = |name: &String, property| {
        let both_have_it = is_required(&a, name) && is_required(&b, name);
        both_have_it && differ(&merged(root, property).0, &merged(root, &b["properties"][name]).0)
    };
    differ(&a, &b) || a["type"] == "object" && properties(&a).any(|(name, property)| is_tag(name, property))
}

/// Gives `export` the description of `schema`, followed by those of the keywords `left_out` that it has.
pub fn describe<'a>(export: &mut Keywords, schema: &Value, left_out: impl IntoIterator<Item = &'a str>) {
    let note = |keyword| Some(format!("{keyword}: {}", show(schema.get(keyword).filter(|value| !value.is_null())?)));
    let notes = left_out.into_iter().filter_map(note).collect::<Vec<_>>().join("; ");
    let description = match (text(schema, "description"), notes.as_str()) {
        ("", "") => return,
        (description, "") => description.to_owned(),
        ("", notes) => format!("({notes})"),
        (description, notes) => format!("{description} ({notes})"),
    };
    export.insert("description".into(), description.into());
}

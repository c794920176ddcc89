use serde_json::{Value, json};
use stuntbox_kit::Tool;
use stuntbox_kit::json::{items, text};
use stuntbox_kit::schema::target;

use super::Format;
use super::keywords::{is_required, properties};

fn tool(parameters: &Value) -> Tool {
    Tool::custom("t", "A tool.", parameters.clone(), false).unwrap()
}

fn one(name: &str, property: Value) -> Value {
    json!({"properties": {name: property}})
}

fn tagged(tag: &str, field: &str) -> Value {
    json!({"type": "object", "required": ["kind"], "properties": {"kind": {"const": tag}, field: {"type": "integer"}}})
}

fn with_a_strict_form() -> Vec<Value> {
    let node = json!({"type": "object", "required": ["name"], "properties": {
        "left": {"$ref": "#/$defs/a%20node"}, "right": {"$ref": "#/$defs/a%20node"}, "name": {"type": "string"}}});
    let pair = json!({"properties": {"l": {"$ref": "#"}, "r": {"$ref": "#"}, "after": {"type": "integer"}}});
    vec![
        json!({"properties": {}}),
        pair,
        json!({"$ref": "#/$defs/a%20node", "$defs": {"a node": node}}),
        json!({"properties": {"children": {"type": "array", "items": {"$ref": "#"}}}, "required": ["children"]}),
        json!({"properties": {"a": {"$ref": "#/definitions/x", "description": "A."}, "b": {"allOf": [{"$ref": "#/properties/a"}]}},
               "definitions": {"x": {"properties": {"y": {"type": "number", "minimum": 1}}}}, "required": ["a"]}),
        one("additionalProperties", json!({"type": "string"})),
        one("$ref", one("type", json!({"type": "boolean", "default": true}))),
        one("a", json!({"enum": ["x", "y"]})),
        one("a", json!({"enum": ["x", 2, null]})),
        one("a", json!({"const": "x"})),
        one("a", json!({"type": "string", "enum": ["x", null], "minLength": 1})),
        one("a", json!({"type": "string", "nullable": true})),
        one("a", json!({"type": ["integer", "string", "null"]})),
        one("a", json!({"anyOf": [{"type": "null"}, {"type": "string", "format": "date"}]})),
        one("a", json!({"oneOf": [tagged("cat", "lives"), tagged("dog", "tricks")]})),
        one("a", json!({"anyOf": [one("b", json!({"type": "integer"})), one("c", json!({"type": "string"}))]})),
        one("a", json!({"type": "array", "items": one("b", json!({"type": "string"})), "maxItems": 3})),
    ]
}

fn with_no_strict_form() -> Vec<Value> {
    vec![
        json!({}),
        json!({"properties": {"a": {"type": "string"}}, "additionalProperties": true}),
        json!({"allOf": [one("a", json!({"type": "string"})), one("b", json!({"type": "integer"}))]}),
        one("a", json!({})),
        one("a", json!(true)),
        one("a", json!({"type": "object"})),
        one("a", json!({"type": "object", "additionalProperties": {"type": "integer"}})),
        one("a", json!({"type": "array"})),
        one("a", json!({"type": "array", "items": {"type": "string"}, "uniqueItems": true})),
        one("a", json!({"type": "string", "format": "uri"})),
        one("a", json!({"type": "string", "pattern": "^(?!y)"})),
        one("a", json!({"type": "string", "not": {"const": "y"}})),
        (0..11).fold(json!({"type": "string"}), |inner, _| one("a", inner)),
    ]
}

/// A value that `schema` allows. Each `turn` takes other options, nulls and optional properties.
fn sample(root: &Value, schema: &Value, turn: &mut u64, depth: usize) -> Value {
    let mut pick = |count: usize| {
        *turn = turn.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        // The last option is `null`, which ends a recursion.
        if depth > 12 { count - 1 } else { (*turn >> 33) as usize % count }
    };
    if let Some(reference) = schema["$ref"].as_str() {
        return sample(root, target(root, reference).unwrap(), turn, depth + 1);
    }
    if schema["nullable"] == true && pick(2) == 1 {
        return Value::Null;
    }
    match (items(schema, "anyOf"), items(schema, "enum"), items(schema, "type")) {
        (options @ [_, ..], ..) => sample(root, &options[pick(options.len())], turn, depth + 1),
        (_, choices @ [_, ..], _) => choices[pick(choices.len())].clone(),
        (.., types) => {
            match if types.is_empty() { text(schema, "type") } else { types[pick(types.len())].as_str().unwrap() } {
                "null" => Value::Null,
                "boolean" => true.into(),
                "integer" | "number" => 2.into(),
                "string" => "2026-08-01".into(),
                "array" if schema["maxItems"] == 0 || pick(2) == 1 => json!([]),
                "array" => json!([sample(root, &schema["items"], turn, depth + 1)]),
                _ => {
                    let sent: Vec<_> =
                        properties(schema).filter(|(name, _)| is_required(schema, name) || pick(2) == 0).collect();
                    sent.into_iter().map(|(name, inner)| (name.clone(), sample(root, inner, turn, depth + 1))).collect()
                }
            }
        }
    }
}

#[track_caller]
fn assert_all_that_fits_is_accepted(tool: &Tool, export: &Value) {
    for mut turn in 0..60 {
        let sent = sample(export, export, &mut turn, 0);
        assert!(tool.read_args(&sent, true).is_ok(), "{sent} fits {export}: {:?}", tool.read_args(&sent, true));
    }
}

/// Every schema in `schema`, itself too. The names of properties are not keywords.
fn parts(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs"].into_iter().filter_map(|keyword| schema[keyword].as_object());
    let inner = named.flat_map(|named| named.values()).chain(items(schema, "anyOf")).chain(schema.get("items"));
    inner.flat_map(parts).chain([schema]).collect()
}

#[test]
fn a_strict_export_is_closed_and_all_that_fits_it_is_accepted() {
    for source in with_a_strict_form() {
        let tool = tool(&source);
        let function = &Format::Openai.export(&tool)["function"];
        assert_eq!(
            (&function["strict"], &function["parameters"]["type"]),
            (&json!(true), &json!("object")),
            "{source}"
        );
        jsonschema::validator_for(&function["parameters"]).unwrap();
        for part in parts(&function["parameters"]) {
            let keywords = part.as_object().unwrap();
            assert!(["type", "anyOf", "$ref"].iter().filter(|key| keywords.contains_key(**key)).count() == 1, "{part}");
            assert!(keywords.len() == 1 || !keywords.contains_key("$ref"), "{part}");
            assert!(["oneOf", "allOf", "default", "nullable"].iter().all(|key| !keywords.contains_key(*key)), "{part}");
            assert!(part.get("properties").is_none() || part["additionalProperties"] == false, "{part}");
            assert!(properties(part).all(|(name, _)| is_required(part, name)), "{part}");
        }
        assert_all_that_fits_is_accepted(&tool, &function["parameters"]);
    }
}

#[test]
fn what_strict_mode_cannot_state_is_not_called_strict() {
    let overlapping = one("a", json!({"oneOf": [{"type": "integer"}, {"type": "number"}]}));
    for source in with_no_strict_form().into_iter().chain([overlapping]) {
        let export = Format::OpenaiResponses.export(&tool(&source));
        assert_eq!(export["strict"], false, "{source}");
        assert_eq!(export["parameters"], Format::Anthropic.export(&tool(&source))["input_schema"]);
    }
}

#[test]
fn a_gemini_export_has_only_its_keywords_and_all_that_fits_it_is_accepted() {
    let known =
        "type nullable description enum format anyOf properties required items minimum minLength pattern maxItems";
    for source in with_a_strict_form().into_iter().chain(with_no_strict_form()) {
        let tool = tool(&source);
        let export = Format::Gemini.export(&tool);
        let Some(parameters) = export.get("parameters") else {
            assert_eq!(properties(&source).count(), 0, "{source}");
            continue;
        };
        for part in parts(parameters) {
            assert!(part.as_object().unwrap().keys().all(|key| known.split(' ').any(|known| known == key)), "{part}");
            assert!(part["type"].is_string() != part["anyOf"].is_array(), "{part}");
            assert!(part["properties"] != json!({}) && items(part, "enum").iter().all(Value::is_string), "{part}");
        }
        assert_all_that_fits_is_accepted(&tool, parameters);
    }
}

#[test]
fn a_rule_that_gemini_lacks_goes_into_the_description() {
    let source = one("additionalProperties", json!({"type": "integer", "enum": [1, 2], "description": "Size."}));
    assert_eq!(
        Format::Gemini.export(&tool(&source))["parameters"],
        json!({"type": "object", "properties": {"additionalProperties": {"type": "integer", "description": "Size. (enum: [1, 2])"}}})
    );
}

#[test]
fn references_that_multiply_give_an_export_of_bounded_size() {
    let level = |n: usize| {
        let next = if n < 20 { json!({"$ref": format!("#/$defs/{}", n + 1)}) } else { json!({"type": "string"}) };
        (n.to_string(), json!({"properties": {"a": next, "b": next, "c": next}}))
    };
    let source = json!({"$ref": "#/$defs/0", "$defs": (0..=20).map(level).collect::<Value>()});
    assert!(Format::Gemini.export(&tool(&source)).to_string().len() < 1 << 20);
}

#[test]
fn an_open_export_is_one_object_at_the_top() {
    let source = json!({"oneOf": [tagged("cat", "lives"), tagged("dog", "tricks")], "properties": {"tags": {"type": "array"}, "any": true}});
    let export = &Format::Mcp.export(&tool(&source))["inputSchema"];
    assert_eq!(
        export["properties"],
        json!({"tags": {"type": "array", "items": {}}, "any": {}, "kind": {"anyOf": [{"const": "cat"}, {"const": "dog"}]},
               "lives": {"type": "integer"}, "tricks": {"type": "integer"}})
    );
    assert!(export.get("oneOf").is_none() && text(export, "description").starts_with("(oneOf: [{"), "{export}");
}

#[test]
fn an_open_export_says_that_unknown_arguments_are_refused() {
    let export = |source| Format::Anthropic.export(&tool(&source))["input_schema"].clone();
    assert_eq!(export(one("a", json!({"type": "string"})))["additionalProperties"], false);
    assert_eq!(export(json!({})), json!({"type": "object", "properties": {}}));
}

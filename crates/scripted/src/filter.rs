//! The `where` of `world.list` and `world.ids`. The server applies it where that is sure to be quick, and else the worker.

use serde_json::{Value, json};
use stuntbox_kit::Problem;
use stuntbox_kit::matcher::{Matcher, Scope};
use stuntbox_kit::shape::{Kind, Rest, Schema, Shape};

pub fn compile(mut spec: Value, schema: Option<&Schema>) -> Result<Matcher, Problem> {
    if spec.is_null() {
        return Ok(Matcher::everything());
    }
    allow_empty_operands(&mut spec);
    // Without a schema, a record may have fields that the data at the start had not.
    let shape = schema.map_or(Shape::any(), |schema| &schema.shape);
    let compile = |shape| Matcher::for_records(&spec, shape, &Scope::default());
    let is_known = |key: &String| match (&shape.kind, key.split('.').next()) {
        (Kind::Object(fields), Some(name)) if !matches!(fields.rest, Rest::Of(_)) => {
            name == "id" || name.starts_with('$') || fields.get(name).is_some()
        }
        _ => true,
    };
    // A value that its field cannot hold is often the agent's, and simply finds nothing.
    let names_are_right = spec.as_object().is_some_and(|fields| fields.keys().all(is_known));
    compile(shape).or_else(|problem| if names_are_right { compile(Shape::any()) } else { Err(problem) })
}

/// The top-level fields of a record that `matcher` looks at. None if it looks at the record as a whole.
pub fn fields_read(matcher: &Matcher) -> Option<Vec<String>> {
    let mut fields = matcher.paths().into_iter().map(|path| path.into_iter().next()).collect::<Option<Vec<_>>>()?;
    fields.sort_unstable();
    fields.dedup();
    Some(fields)
}

/// In a check, an empty `$in` or `$contains` is a mistake. In a script it is an agent's empty search.
fn allow_empty_operands(spec: &mut Value) {
    match spec {
        Value::Array(list) => list.iter_mut().for_each(allow_empty_operands),
        Value::Object(map) => {
            map.values_mut().for_each(allow_empty_operands);
            if let Some(choices) = map.get_mut("$in").and_then(Value::as_array_mut).filter(|list| list.is_empty()) {
                choices.push(json!({"$exists": true, "$not": {"$exists": true}}));
            }
            if map.get("$contains").is_some_and(|part| part == "") {
                map.shift_remove("$contains");
                map.entry("$exists").or_insert(true.into());
            }
        }
        _ => {}
    }
}

//! Forms and query strings whose names have brackets, such as `items[0][price]=p1&tags[]=a`.

use serde_json::{Map, Value};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;

/// The most pairs of brackets in a name. No API comes near it.
const MAX_BRACKETS: usize = 16;

/// Reads a form as an object. Every value in it is text, since a form has no types.
///
/// `a[b]` is a field of `a`. A list is written `a[]=x&a[]=y`, `a[0]=x&a[1]=y` or `a=x&a=y`. Numbers that do not
/// count from 0 without a gap are names of fields, so `a[999999999]` costs nothing. A name whose brackets do not
/// pair is a plain name.
pub fn parse(encoded: &[u8]) -> Result<Value, ToolError> {
    let mut form = Value::Object(Map::new());
    for (name, value) in form_urlencoded::parse(encoded).filter(|(name, _)| !name.is_empty()) {
        let refuse = |why: &str| ToolError::invalid(&name, format!("the parameter {} {why}", quote(&name)));
        let steps = steps(&name);
        if steps.len() > MAX_BRACKETS + 1 {
            return Err(refuse(&format!("has more than {MAX_BRACKETS} pairs of brackets")));
        }
        insert(&mut form, &steps, value.into_owned())
            .ok_or_else(|| refuse("clashes with an earlier one: a name holds one of a value, a list or fields"))?;
    }
    form.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(numbered_to_lists);
    Ok(form)
}

/// `a[b][]` is `a`, `b` and an empty step.
fn steps(name: &str) -> Vec<&str> {
    let bracketed = || {
        let (first, rest) = name.split_once('[').filter(|(first, _)| !first.is_empty())?;
        let steps: Vec<&str> = std::iter::once(first).chain(rest.strip_suffix(']')?.split("][")).collect();
        steps.iter().all(|step| !step.contains(['[', ']'])).then_some(steps)
    };
    bracketed().unwrap_or_else(|| vec![name])
}

/// `place` is null if nothing is there yet. None means that something of another sort is.
fn insert(place: &mut Value, steps: &[&str], value: String) -> Option<()> {
    let Some((step, rest)) = steps.split_first() else {
        match place {
            Value::Null => *place = value.into(),
            Value::String(_) => *place = Value::Array(vec![place.take(), value.into()]),
            Value::Array(list) => list.push(value.into()),
            _ => return None,
        }
        return Some(());
    };
    if place.is_null() {
        *place = if step.is_empty() { Value::Array(Vec::new()) } else { Value::Object(Map::new()) };
    }
    match place {
        Value::Object(fields) if !step.is_empty() => insert(fields.entry(*step).or_insert(Value::Null), rest, value),
        Value::Array(list) if step.is_empty() => {
            // `a[][x]=1&a[][y]=2` is one item, and the next `a[][x]` starts another.
            if !list.last().is_some_and(|last| has_room(last, rest)) {
                list.push(Value::Null);
            }
            insert(list.last_mut()?, rest, value)
        }
        _ => None,
    }
}

fn has_room(item: &Value, steps: &[&str]) -> bool {
    match (item, steps) {
        (Value::Object(fields), [step, rest @ ..]) => {
            fields.get(*step).is_none_or(|inner| inner.is_array() || has_room(inner, rest))
        }
        _ => false,
    }
}

fn numbered_to_lists(value: &mut Value) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(numbered_to_lists),
        Value::Object(fields) => {
            fields.values_mut().for_each(numbered_to_lists);
            if (0..fields.len()).all(|index| fields.contains_key(&index.to_string())) {
                *value = (0..fields.len()).filter_map(|index| fields.swap_remove(&index.to_string())).collect();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(form: &str) -> Result<Value, ToolError> {
        parse(form.as_bytes())
    }

    #[test]
    fn brackets_make_fields_and_lists() {
        for (form, wanted) in [
            ("", json!({})),
            ("a=1+2&b=%C3%A9&c&0=x", json!({"a": "1 2", "b": "é", "c": "", "0": "x"})),
            ("m%5Bx%5D=1&m[y][z]=2", json!({"m": {"x": "1", "y": {"z": "2"}}})),
            ("a[]=x&a[]=y&b=x&b=y&b=z", json!({"a": ["x", "y"], "b": ["x", "y", "z"]})),
            ("a[1][p]=y&a[0][p]=x&a[0][q]=2", json!({"a": [{"p": "x", "q": "2"}, {"p": "y"}]})),
            ("a[][p]=x&a[][q]=2&a[][p]=y", json!({"a": [{"p": "x", "q": "2"}, {"p": "y"}]})),
            ("a[999999999]=x", json!({"a": {"999999999": "x"}})),
            ("a[b=1&[c]=2&d[e]f]=3", json!({"a[b": "1", "[c]": "2", "d[e]f]": "3"})),
        ] {
            assert_eq!(read(form), Ok(wanted), "{form}");
        }
    }

    #[test]
    fn a_clash_or_a_name_too_deep_is_refused_by_name() {
        for form in ["a=1&a[b]=2", "a[b]=1&a=2", "a[]=1&a[b]=2", "a[b]=1&a[]=2"] {
            assert!(read(form).unwrap_err().message.contains("clashes"), "{form}");
        }
        let deep = format!("a{}=1", "[b]".repeat(100_000));
        assert!(read(&deep).unwrap_err().message.contains("more than 16 pairs"));
    }
}

//! Small operations on JSON values: showing, measuring, comparing and merging them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::Write as _;

pub use json_patch::merge as merge_patch;
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A value in a message is cut after this many characters.
const SHOWN: usize = 200;
/// An object of a record's size has no more.
const FEW_KEYS: usize = 32;
/// From here on a float no longer holds every whole number.
const EXACT: f64 = 9_007_199_254_740_992.0;

/// `record[name]`, or null. In an object of a record's size, to look at each key is several
/// times quicker than to hash one.
pub fn field<'a>(record: &'a Value, name: &str) -> &'a Value {
    let found = match record {
        Value::Object(map) if map.len() <= FEW_KEYS => map.iter().find(|(key, _)| *key == name).map(|(_, value)| value),
        other => other.get(name),
    };
    found.unwrap_or(&Value::Null)
}

/// The text in `record[name]`, or `""`.
pub fn text<'a>(record: &'a Value, name: &str) -> &'a str {
    field(record, name).as_str().unwrap_or_default()
}

/// The items in `record[name]`, or none.
pub fn items<'a>(record: &'a Value, name: &str) -> &'a [Value] {
    field(record, name).as_array().map_or(&[], Vec::as_slice)
}

/// Null, or empty text or an empty list: what replicas store, and models send, for "not given".
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// `text` cut to `most` characters, or just after a key that is there, with an ellipsis if any were lost.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most).map(|(end, _)| crate::cut::at_or_after(text, end)) {
        Some(end) if end < text.len() => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// Text as a message shows it: quoted, escaped and short.
pub fn quote(text: &str) -> String {
    Value::from(shorten(text, SHOWN)).to_string()
}

/// A value as a message shows it: JSON on one short line.
pub fn show(value: &Value) -> String {
    type Entries<'a> = Box<dyn Iterator<Item = (Option<&'a String>, &'a Value)> + 'a>;
    fn write(value: &Value, out: &mut String) {
        let (open, close, entries): (_, _, Entries<'_>) = match value {
            Value::String(text) => return out.push_str(&quote(text)),
            Value::Array(list) => ('[', ']', Box::new(list.iter().map(|item| (None, item)))),
            Value::Object(map) => ('{', '}', Box::new(map.iter().map(|(key, item)| (Some(key), item)))),
            scalar => return out.push_str(&scalar.to_string()),
        };
        out.push(open);
        for (index, (key, item)) in entries.enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            if out.len() > 2 * SHOWN {
                out.push('…');
                break;
            }
            if let Some(key) = key {
                let _ = write!(out, "{}: ", quote(key));
            }
            write(item, out);
        }
        out.push(close);
    }
    let mut out = String::new();
    write(value, &mut out);
    out
}

/// How many lists and objects deep a value goes. A scalar has depth 0.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(list) => 1 + list.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// About how many bytes a value takes in memory. A list of zeros takes far more than its text.
pub fn size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(list) => list.iter().map(size).sum(),
            Value::Object(map) => map.iter().map(|(key, item)| 40 + key.len() + size(item)).sum(),
            _ => 0,
        }
}

pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

/// The number as an integer, if it is exactly one. 2.0 is; a float too large to be exact is not.
pub fn whole(number: &Number) -> Option<i128> {
    number.as_i128().or_else(|| number.as_f64().filter(|f| f.fract() == 0.0 && f.abs() < EXACT).map(|f| f as i128))
}

/// The number as text, the same for 240 and 240.0.
pub fn number_text(number: &Number) -> String {
    whole(number).map_or_else(|| number.to_string(), |whole| whole.to_string())
}

pub fn compare_numbers(a: &Number, b: &Number) -> Option<Ordering> {
    match (whole(a), whole(b)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// Equality in which 240 is 240.0 and the order of keys does not matter.
pub fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => compare_numbers(a, b) == Some(Ordering::Equal),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

/// The value at a path of keys and list positions.
pub fn reach<'a>(value: &'a Value, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, step| match value {
        Value::Array(list) => list.get(step.as_ref().parse::<usize>().ok()?),
        _ => value.get(step.as_ref()),
    })
}

/// Makes in `target` the field changes that lead from `from` to `to`, and leaves its other fields.
pub fn carry_over(target: &mut Value, from: &Value, to: &Value) {
    let (Value::Object(fields), Value::Object(from), Value::Object(to)) = (&mut *target, from, to) else {
        return target.clone_from(to);
    };
    fields.retain(|key, _| to.contains_key(key) || !from.contains_key(key));
    for (key, new) in to {
        match (from.get(key), fields.get_mut(key)) {
            (Some(old), _) if equal(old, new) => {}
            (Some(old), Some(field)) => carry_over(field, old, new),
            _ => drop(fields.insert(key.clone(), new.clone())),
        }
    }
}

/// A value as it is whichever program has read and written it: its keys in order, and 1.0 as 1.
pub struct Canonical<'a>(pub &'a Value);

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Number(number) if let Some(whole) = whole(number) => whole.serialize(serializer),
            Value::Array(list) => serializer.collect_seq(list.iter().map(Canonical)),
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().map(|(key, field)| (key, Canonical(field))).collect();
                fields.sort_unstable_by_key(|(key, _)| *key);
                serializer.collect_map(fields)
            }
            other => other.serialize(serializer),
        }
    }
}

/// Removes a field, from every item of any list on the way.
pub fn remove(value: &mut Value, path: &[impl AsRef<str>]) {
    match (value, path) {
        (Value::Object(fields), [last]) => drop(fields.shift_remove(last.as_ref())),
        (Value::Object(fields), [first, rest @ ..]) => {
            fields.get_mut(first.as_ref()).into_iter().for_each(|inner| remove(inner, rest));
        }
        (Value::Array(list), [first, rest @ ..]) => match first.as_ref().parse::<usize>() {
            Ok(index) if rest.is_empty() => list.get_mut(index).into_iter().for_each(|item| *item = Value::Null),
            Ok(index) => list.get_mut(index).into_iter().for_each(|item| remove(item, rest)),
            Err(_) => list.iter_mut().for_each(|item| remove(item, path)),
        },
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_compare_by_value_and_large_ids_stay_apart() {
        assert!(equal(&json!({"a": [240], "b": 1}), &json!({"b": 1.0, "a": [240.0]})));
        assert!(!equal(&json!(9_007_199_254_740_993_u64), &json!(9_007_199_254_740_992_u64)));
    }

    #[test]
    fn a_field_is_found_in_an_object_of_any_size() {
        for size in [1, 32, 33] {
            let record: Value = (0..size).map(|number| (number.to_string(), number)).collect();
            assert_eq!(field(&record, &(size - 1).to_string()), size - 1);
            assert!(field(&record, "other").is_null());
        }
        assert!(field(&json!(["a"]), "0").is_null());
    }

    #[test]
    fn a_merge_patch_removes_with_null_and_replaces_lists() {
        let mut value = json!({"a": {"b": 1, "c": 2}, "d": [1, 2]});
        merge_patch(&mut value, &json!({"a": {"b": null}, "d": [3], "e": {"f": null}}));
        assert_eq!(value, json!({"a": {"c": 2}, "d": [3], "e": {}}));
    }

    #[test]
    fn carrying_a_change_over_keeps_what_others_changed() {
        let mut now = json!({"date": "a", "price": 9, "gone": 1});
        carry_over(&mut now, &json!({"date": "a", "price": 1, "gone": 1}), &json!({"date": "b", "price": 1}));
        assert_eq!(now, json!({"date": "b", "price": 9}));
    }
}

//! Where two records differ, field by field.

use std::fmt;

use serde_json::Value;
use stuntbox_engine::sandbox::Change;
pub use stuntbox_kit::json::remove;
use stuntbox_kit::json::{equal, show};
use stuntbox_kit::matcher::Difference;
use stuntbox_kit::shape::{Kind, Shape};

#[derive(Debug)]
pub struct FieldChange<'a> {
    /// Keys, and positions in lists.
    pub path: Vec<String>,
    pub from: &'a Value,
    pub to: &'a Value,
}

pub fn field_changes(change: &Change) -> Vec<FieldChange<'_>> {
    let [before, after] = versions(change);
    between(before, after)
}

/// Every innermost value that differs. A missing value is null.
pub fn between<'a>(from: &'a Value, to: &'a Value) -> Vec<FieldChange<'a>> {
    fn walk<'a>(from: &'a Value, to: &'a Value, path: &mut Vec<String>, found: &mut Vec<FieldChange<'a>>) {
        if equal(from, to) {
            return;
        }
        let before = found.len();
        let mut descend = |step: String, from, to| {
            path.push(step);
            walk(from, to, path, found);
            path.pop();
        };
        let both = |test: fn(&Value) -> bool| [from, to].iter().all(|value| test(value) || value.is_null());
        if both(Value::is_object) {
            let keys = |value: &'a Value| value.as_object().into_iter().flat_map(|map| map.keys());
            keys(from)
                .chain(keys(to).filter(|key| from.get(key).is_none()))
                .for_each(|key| descend(key.clone(), &from[key], &to[key]));
        } else if both(Value::is_array) {
            let length = |value: &Value| value.as_array().map_or(0, Vec::len);
            (0..length(from).max(length(to))).for_each(|index| descend(index.to_string(), &from[index], &to[index]));
        }
        let only_nulls_differ = from.is_object() && to.is_object();
        if found.len() == before && !only_nulls_differ {
            found.push(FieldChange { path: path.clone(), from, to });
        }
    }
    let mut found = Vec::new();
    walk(from, to, &mut Vec::new(), &mut found);
    found
}

impl FieldChange<'_> {
    /// Whether it is at or inside `path`, which may leave out positions in lists, as a matcher may.
    pub fn lies_under(&self, path: &[String]) -> bool {
        self.follows(path.iter().map(String::as_str))
    }

    fn follows<'p>(&self, mut path: impl Iterator<Item = &'p str>) -> bool {
        let mut own = self.path.iter().map(String::as_str);
        path.all(|step| {
            own.find(|own| *own == step || own.parse::<usize>().is_err() || step.parse::<usize>().is_ok()) == Some(step)
        })
    }

    /// The top-level field that it lies in.
    pub fn top(&self) -> &str {
        self.path.first().map_or("", String::as_str)
    }

    /// Whether it is at or inside one of these, each like `a.b`.
    pub fn is_among(&self, fields: &[impl AsRef<str>]) -> bool {
        fields.iter().any(|field| self.follows(field.as_ref().split('.')))
    }

    /// For when `from` is what was wanted and `to` what was found.
    pub fn as_difference(&self) -> Difference {
        let shown = |value: &Value, absent: &str| if value.is_null() { absent.to_owned() } else { show(value) };
        Difference { field: self.path.join("."), found: shown(self.to, "missing"), wanted: shown(self.from, "none") }
    }
}

impl fmt::Display for FieldChange<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.join(".");
        match (self.from, self.to) {
            (Value::Null, to) => write!(f, "{path} set to {}", show(to)),
            (from, Value::Null) => write!(f, "{path} removed (was {})", show(from)),
            (from, to) => write!(f, "{path} from {} to {}", show(from), show(to)),
        }
    }
}

/// The steps of `a.b`.
pub fn path(field: &str) -> Vec<String> {
    field.split('.').map(str::to_owned).collect()
}

/// What is at `a.b` or `a.0`, or null.
pub fn at<'a>(record: &'a Value, field: &str) -> &'a Value {
    field.split('.').fold(record, |value, step| match step.parse::<usize>() {
        Ok(place) if value.is_array() => &value[place],
        _ => &value[step],
    })
}

/// The record before a change and after it, each null if there is none.
pub fn versions(change: &Change) -> [&Value; 2] {
    [&change.before, &change.after].map(|record| record.as_deref().unwrap_or(&Value::Null))
}

/// Whether the schema of an object names the field.
pub fn has_field(shape: &Shape, name: &str) -> bool {
    matches!(&shape.kind, Kind::Object(fields) if fields.get(name).is_some())
}

//! An argument that a record's field must equal.

use std::sync::Arc;

use serde_json::Value;
use stuntbox_kit::json::{field, is_blank};
use stuntbox_kit::matcher::same;
use stuntbox_kit::shape::{Kind, Reading, Shape};
use stuntbox_kit::{ToolError, World};

use super::{Action, Given, Store, outermost};
use crate::template::as_text;

/// As one of an argument's choices that the field does not have, these ask for every record.
const WILDCARDS: [&str; 2] = ["all", "any"];
/// Each is held against every record, and every item of its list.
const MAX_WANTED: usize = 1000;

pub struct Filter {
    /// Dots lead into objects, and through lists of them.
    pub field: String,
    pub argument: String,
    wanted: Vec<Value>,
    shape: Arc<Shape>,
}

impl Filter {
    /// A field with one value must be among those wanted, and a list must hold them all.
    pub fn holds(&self, record: &Value) -> bool {
        let has = |wanted: &Value| self.reaches(record, &self.field, wanted);
        if field(record, outermost(&self.field)).is_array() {
            self.wanted.iter().all(has)
        } else {
            self.wanted.iter().any(has)
        }
    }

    fn reaches(&self, value: &Value, path: &str, wanted: &Value) -> bool {
        match value {
            Value::Array(list) => list.iter().any(|item| self.reaches(item, path, wanted)),
            _ if !path.is_empty() => {
                let (step, rest) = path.split_once('.').unwrap_or((path, ""));
                self.reaches(field(value, step), rest, wanted)
            }
            // A path has only text, whatever the field holds.
            Value::Bool(_) if wanted.is_string() => *wanted == as_text(value),
            _ => same(value, wanted, &self.shape),
        }
    }

    pub fn for_index(&self) -> Option<(&String, &Value)> {
        self.wanted.first().filter(|_| self.wanted.len() == 1).map(|only| (&self.field, only))
    }
}

impl Action {
    /// An argument that is no field would have to be passed over, and the reply would then be made up.
    pub(super) fn filters(
        &self,
        store: &Store,
        given: Vec<Given<'_>>,
        world: &World,
    ) -> Result<Vec<Filter>, ToolError> {
        store.check_parents(&given, true, world)?;
        let mut filters = Vec::new();
        for one in given.into_iter().filter(|one| !is_blank(one.value)) {
            let (shape, is_list) = shape_at(store.shape(), &one.field);
            let has_fields = matches!(shape.kind, Kind::Object(_));
            let leads_in = !one.field.contains('.') || self.is_renamed(&one.argument) || {
                let outer = store.shape().field(outermost(&one.field));
                matches!(outer.item().unwrap_or(outer).kind, Kind::Object(_))
            };
            if !store.has_field(outermost(&one.field), world) || has_fields || !leads_in {
                if one.is_in_path && !has_fields || self.is_default(&one) {
                    continue;
                }
                let advice = "name its field in `fields`, list it in `ignore`, or write a function";
                return Err(self.gap(&format!("the argument {}", one.argument), advice));
            }
            let (choices, _) = shape_at(&self.parameters.shape, &one.argument);
            let is_wildcard = |value: &Value| {
                WILDCARDS.iter().any(|word| value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word)))
                    && (choices.choices.contains(value) || !shape.choices.is_empty())
                    && !shape.choices.contains(value)
            };
            let wanted: Vec<Value> = match one.value {
                Value::Array(list) => list.clone(),
                Value::String(text) if is_list => text.split(',').map(|item| item.trim().into()).collect(),
                other => vec![other.clone()],
            };
            if wanted.len() > MAX_WANTED {
                return Err(self.gap(&format!("over {MAX_WANTED} values in {}", one.argument), "write a function"));
            }
            if !wanted.iter().any(is_wildcard) {
                let wanted = wanted.into_iter().map(|value| shape.read(&value, Reading::PART).unwrap_or(value));
                filters.push(Filter { wanted: wanted.collect(), field: one.field, argument: one.argument, shape });
            }
        }
        Ok(filters)
    }
}

/// The shape of one value at a dotted path, and whether a list is on the way.
fn shape_at(outer: &Shape, path: &str) -> (Arc<Shape>, bool) {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let own = outer.field(step);
    let item = own.item().unwrap_or(own);
    let (shape, is_list) = if rest.is_empty() { (item.clone(), false) } else { shape_at(item, rest) };
    (shape, is_list || own.item().is_some())
}

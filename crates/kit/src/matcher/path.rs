//! Following `a.b.c` through a shape.

use std::sync::Arc;

use super::compile::OPERATORS;
use crate::json::quote;
use crate::shape::{Kind, Reading, Rest, Shape};
use crate::{Problem, names};

/// The most steps in `a.b.c`. Each is a level of recursion.
const MAX_STEPS: usize = 16;

/// One step of `a.b.c`.
pub(super) struct PathStep {
    pub name: String,
    /// The shape of what it leads to.
    pub shape: Arc<Shape>,
    /// Whether it may meet a list, and then names a field of the list's items.
    pub of_item: bool,
}

pub(super) fn steps(key: &str, shape: &Arc<Shape>, kind: &str) -> Result<Vec<PathStep>, Problem> {
    let (mut steps, mut rest, mut outer) = (Vec::<PathStep>::new(), key, shape.clone());
    while steps.len() < MAX_STEPS {
        let is_position = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit()) && !name.is_empty();
        let holder = outer.item().unwrap_or(&outer).clone();
        // A key with a dot in it is one step where there is nothing to reach into.
        let whole = matches!(&holder.kind, Kind::Object(fields) if fields.get(rest).is_some()
            || matches!(&fields.rest, Rest::Of(value) if fields.named.is_empty() && matches!(value.kind, Kind::Text(_) | Kind::Number | Kind::Integer | Kind::Boolean)));
        let (name, more) = match rest.split_once('.') {
            Some((name, more)) if !whole => (name, Some(more)),
            _ => (rest, None),
        };
        let step =
            |name: &str, shape: &Arc<Shape>, of_item| PathStep { name: name.to_owned(), shape: shape.clone(), of_item };
        let next = match (&holder.kind, outer.item()) {
            (_, Some(item)) if is_position(name) => step(name, item, false),
            _ if name.contains('[') && !whole => {
                return Err(Problem::new(format!(
                    "write a position in a list with a dot, as in items.0, not {}",
                    quote(name)
                )));
            }
            (Kind::Any | Kind::Either(_), _) => step(name, Shape::any(), !is_position(name)),
            (Kind::Object(fields), in_list) => match (fields.get(name), &fields.rest) {
                (Some(field), _) => step(name, field, in_list.is_some()),
                (None, Rest::Of(value)) => {
                    let name = Shape::of(Kind::Text(fields.keys)).read(&name.into(), Reading::PART.authored())?;
                    step(name.as_str().unwrap_or_default(), value, in_list.is_some())
                }
                (None, _) => {
                    let kind = if steps.is_empty() { kind } else { "field" };
                    return Err(Problem::new(names::unknown(kind, name, fields.names())));
                }
            },
            _ => {
                let hint = OPERATORS.into_iter().find(|operator| operator[1..] == *name);
                let hint = hint.map(|operator| format!("; did you mean {}?", quote(operator))).unwrap_or_default();
                return Err(Problem::new(format!("{} has no field {}{hint}", holder.noun(), quote(name))));
            }
        };
        outer = next.shape.clone();
        steps.push(next);
        match more {
            Some(more) => rest = more,
            None => return Ok(steps),
        }
    }
    Err(Problem::new(format!("a path has at most {MAX_STEPS} steps")))
}

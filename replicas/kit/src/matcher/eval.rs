//! Whether a value matches.

use std::borrow::Cow;

use serde_json::Value;

use super::values::{order, same};
use super::{Context, Node, Operand, assign};
use crate::json::{nfc, number_text, reach};
use crate::shape::{Reading, Shape};

#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    /// The key of the record being matched.
    pub id: &'a str,
    pub context: Context<'a>,
}

impl Node {
    pub(super) fn holds(&self, value: &Value, env: Env<'_>) -> bool {
        let wide = env.context.wide;
        match self {
            Self::All(nodes) => nodes.iter().all(|node| node.holds(value, env)),
            Self::OneOf(nodes) => nodes.iter().any(|node| node.holds(value, env)),
            Self::Not(node) => !node.holds(value, Env { context: Context { wide: false, ..env.context }, ..env }),
            Self::Field(name, node) => node.holds(reach(value, &[name]).unwrap_or(&Value::Null), env),
            Self::Key(node) => node.holds(&env.id.into(), env),
            Self::Single(node) => single(value, wide, |one| node.holds(one, env)),
            Self::Equal(operand, shape) => operand.resolve(shape, env.context).is_some_and(|wanted| match *wanted {
                Value::Array(_) | Value::Null => same(value, &wanted, shape),
                _ => single(value, wide, |one| same(one, &wanted, shape.item().unwrap_or(shape))),
            }),
            Self::Compare(comparison, operand, shape) => operand.resolve(shape, env.context).is_some_and(|bound| {
                throughout(value, wide, |one| {
                    order(one, &bound, shape).is_some_and(|ordering| comparison.accepts(ordering))
                })
            }),
            Self::Exists(wanted) => value.is_null() != *wanted,
            Self::Regex(regex) => {
                throughout(value, wide, |one| as_text(one).is_some_and(|text| regex.is_match(&nfc(&text))))
            }
            Self::Contains(needle, item) => match (value, needle, item) {
                (Value::Array(list), _, Some(item)) => list.iter().any(|one| item.holds(one, env)),
                (Value::String(text), Some(needle), _) => {
                    needle.resolve(Shape::any(), env.context).is_some_and(|found| {
                        as_text(&found)
                            .is_some_and(|part| contains(text, &part, matches!(needle, Operand::Reference { .. })))
                    })
                }
                _ => false,
            },
            Self::AnyItem(node) => items(value).is_some_and(|list| list.iter().any(|one| node.holds(one, env))),
            Self::EveryItem(node) => items(value).is_some_and(|list| list.iter().all(|one| node.holds(one, env))),
            Self::InOrder(nodes) => items(value).is_some_and(|list| {
                list.len() == nodes.len() && nodes.iter().zip(list).all(|(node, one)| node.holds(one, env))
            }),
            Self::Unordered(nodes) => items(value).filter(|list| list.len() == nodes.len()).is_some_and(|list| {
                let fits = |node: &Self| (0..list.len()).filter(|index| node.holds(&list[*index], env)).collect();
                let wishes: Vec<Vec<usize>> = nodes.iter().map(fits).collect();
                assign(&wishes, &vec![1; list.len()]).iter().all(Option::is_some)
            }),
        }
    }
}

impl Operand {
    /// The value in the normal form of `shape`. None if the record that it refers to lacks it.
    pub(super) fn resolve<'a>(&'a self, shape: &Shape, context: Context<'a>) -> Option<Cow<'a, Value>> {
        let (name, path) = match self {
            Self::Literal(value) => return Some(Cow::Borrowed(value)),
            Self::Reference { name, path } => (name, path),
        };
        let binding = context.bindings.iter().rfind(|binding| binding.name == *name)?;
        let value = match path.as_slice() {
            [only] if only == "id" => Value::from(&*binding.id),
            _ => reach(&binding.record, path).filter(|value| !value.is_null())?.clone(),
        };
        let shape = shape.item().filter(|_| !value.is_array()).map_or(shape, |item| item);
        Some(Cow::Owned(shape.read(&value, Reading::PART).unwrap_or(value)))
    }
}

/// A list that is missing has no items. Anything else that is no list cannot be asked.
fn items(value: &Value) -> Option<&[Value]> {
    if value.is_null() { Some(&[]) } else { value.as_array().map(Vec::as_slice) }
}

/// One value against a list: the list is exactly that one, or, if `wide`, holds it.
fn single(value: &Value, wide: bool, test: impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(list) => (wide || list.len() == 1) && list.iter().any(test),
        one => test(one),
    }
}

/// A property against a list: all of its items have it, or, if `wide`, some do.
fn throughout(value: &Value, wide: bool, test: impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(list) if wide => list.iter().any(test),
        Value::Array(list) => !list.is_empty() && list.iter().all(test),
        one => test(one),
    }
}

fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Number(number) => Some(Cow::Owned(number_text(number))),
        _ => None,
    }
}

/// A substring in any case. With `whole_number`, digits at its ends may not run on in the text:
/// a mail that names BK-00012 does not name BK-0001, and a price of 1220 is not 220.
fn contains(text: &str, part: &str, whole_number: bool) -> bool {
    let (text, part) = (nfc(text).to_lowercase(), nfc(part).to_lowercase());
    let digit = |c: char| c.is_ascii_digit();
    !part.is_empty()
        && text.match_indices(&part).any(|(start, _)| {
            let runs_on = part.starts_with(digit) && text[..start].ends_with(digit)
                || part.ends_with(digit) && text[start + part.len()..].starts_with(digit);
            !(whole_number && runs_on)
        })
}

//! Whether a value matches.

use std::borrow::Cow;

use serde_json::Value;

use super::values::{order, same};
use super::{Context, Node, Operand, assign};
use crate::json::{is_blank, nfc, number_text, reach};
use crate::shape::{Reading, Shape};

#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    /// The key of the record being matched.
    pub id: &'a str,
    pub context: Context<'a>,
    /// How many items of a list must pass a test such as `$regex`.
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Every item, and there must be one.
    All,
    Some,
    AllOrNone,
}

impl<'a> Env<'a> {
    pub fn new(id: &'a str, context: Context<'a>) -> Self {
        Self { id, context, need: if context.wide { Need::Some } else { Need::All } }
    }

    /// The negation is each item's: "every item does not" is "not some item does", and so on.
    fn negated(self) -> Self {
        let need = if self.need == Need::Some { Need::AllOrNone } else { Need::Some };
        Self { context: Context { wide: false, ..self.context }, need, ..self }
    }

    fn is_negated(self) -> bool {
        self.need != Self::new(self.id, self.context).need
    }
}

impl Node {
    pub(super) fn holds(&self, value: &Value, env: Env<'_>) -> bool {
        let wide = env.context.wide;
        match self {
            Self::All(nodes) => nodes.iter().all(|node| node.holds(value, env)),
            Self::OneOf(nodes) if env.is_negated() && nodes.iter().all(Self::is_one_item) => items(value)
                .is_some_and(|list| each(list, env.need, |one| nodes.iter().any(|node| node.holds(one, env)))),
            Self::OneOf(nodes) => nodes.iter().any(|node| node.holds(value, env)),
            Self::Not(node) => !node.holds(value, env.negated()),
            Self::Field(name, node) => node.holds(reach(value, &[name]).unwrap_or(&Value::Null), env),
            Self::Key(node) => node.holds(&env.id.into(), env),
            Self::Single(node) => single(value, wide, |one| node.holds(one, env)),
            Self::Equal(operand, shape) => operand.resolve(shape, env.context).is_some_and(|wanted| match *wanted {
                Value::Array(_) | Value::Null => same(value, &wanted, shape),
                _ => single(value, wide, |one| same(one, &wanted, shape.item().unwrap_or(shape))),
            }),
            Self::Compare(comparison, operand, shape) => operand.resolve(shape, env.context).is_some_and(|bound| {
                throughout(value, env.need, |one| {
                    order(one, &bound, shape).is_some_and(|ordering| comparison.accepts(ordering))
                })
            }),
            Self::Exists(wanted) => is_blank(value) != *wanted,
            Self::Regex { of_list: true, .. } if value.is_null() => env.need == Need::AllOrNone,
            Self::Regex { regex, .. } => {
                throughout(value, env.need, |one| as_text(one).is_some_and(|text| regex.is_match(&nfc(&text))))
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

    /// Whether it compares one value with a field that is a list.
    fn is_one_item(&self) -> bool {
        matches!(self, Self::Equal(Operand::Literal(value), shape) if shape.item().is_some() && !value.is_array() && !value.is_null())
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

fn throughout(value: &Value, need: Need, test: impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(list) => each(list, need, test),
        one => test(one),
    }
}

fn each(list: &[Value], need: Need, test: impl Fn(&Value) -> bool) -> bool {
    match need {
        Need::Some => list.iter().any(test),
        _ => (need == Need::AllOrNone || !list.is_empty()) && list.iter().all(test),
    }
}

fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Number(number) => Some(Cow::Owned(number_text(number))),
        _ => None,
    }
}

/// A substring in any case. With `whole_number`, a number at either end may not run on in the
/// text: BK-00012 is not BK-0001, and neither 1,220 nor 220.99 is 220.
fn contains(text: &str, part: &str, whole_number: bool) -> bool {
    // By way of capitals, ß meets ss, and the two small sigmas meet.
    let fold =
        |text: &str| nfc(text).chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect::<String>();
    let (text, part) = (fold(text), fold(part));
    let digit = |c: char| c.is_ascii_digit();
    let runs_on = |start: usize| {
        let (before, after) = (&text[..start], &text[start + part.len()..]);
        let digits_after =
            |mark: char| after.strip_prefix(mark).unwrap_or_default().split(|c| !digit(c)).next().unwrap_or_default();
        let zeros_more = if part.contains('.') { after.trim_start_matches('0') } else { after };
        part.starts_with(digit) && before.strip_suffix([',', '.']).unwrap_or(before).ends_with(digit)
            || part.ends_with(digit)
                && (zeros_more.starts_with(digit)
                    || digits_after('.').contains(|c| c != '0')
                    || digits_after(',').len() == 3)
    };
    !part.is_empty() && text.match_indices(&part).any(|(start, _)| !(whole_number && runs_on(start)))
}

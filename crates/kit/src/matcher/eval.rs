//! Whether a value matches.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;

use super::values::{order, same};
use super::{Context, Node, Operand, assign, text};
use crate::json::{is_blank, nfc, number_text, reach};
use crate::shape::{Reading, Shape};

#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    /// The key of the record being matched.
    pub id: &'a str,
    /// Its `sent` follows the value down.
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
        let context = Context { wide: false, lenient: false, ..self.context };
        Self { context, need, ..self }
    }

    fn is_negated(self) -> bool {
        self.need != Self::new(self.id, self.context).need
    }

    fn with_sent(self, step: impl FnOnce(&'a Value) -> Option<&'a Value>) -> Self {
        let sent = self.context.sent.map(|sent| step(sent).unwrap_or(&Value::Null));
        Self { context: Context { sent, ..self.context }, ..self }
    }

    pub fn in_field(self, name: &str) -> Self {
        self.with_sent(|sent| reach(sent, &[name]))
    }

    /// Each item of `list`, with the environment to test it in.
    fn in_items(self, list: &[Value]) -> impl Iterator<Item = (&Value, Self)> {
        list.iter().enumerate().map(move |(index, one)| (one, self.with_sent(|sent| sent.get(index))))
    }
}

impl Node {
    pub(super) fn holds(&self, value: &Value, env: Env<'_>) -> bool {
        let as_sent = env.context.sent.unwrap_or(value);
        match self {
            Self::All(nodes) => nodes.iter().all(|node| node.holds(value, env)),
            Self::OneOf(nodes) if env.is_negated() && nodes.iter().all(Self::is_one_item) => items(value)
                .is_some_and(|list| each(list, env, |one, env| nodes.iter().any(|node| node.holds(one, env)))),
            Self::OneOf(nodes) => nodes.iter().any(|node| node.holds(value, env)),
            Self::Not(node) => !node.holds(value, env.negated()),
            Self::Exactly(node) => node.holds(value, Env { context: Context { lenient: false, ..env.context }, ..env }),
            Self::Field(name, node) => node.holds(reach(value, &[name]).unwrap_or(&Value::Null), env.in_field(name)),
            Self::Key(node) => node.holds(&env.id.into(), env),
            Self::Single(node) => single(value, env, |one, env| node.holds(one, env)),
            Self::Equal(operand, shape) => operand.resolve(shape, env.context).is_some_and(|wanted| {
                let is_equal = |value| equals(value, &wanted, shape, env);
                match (&*wanted, env.context.sent) {
                    (Value::Null, _) => same(as_sent, &wanted, shape),
                    (_, Some(sent)) => is_equal(value) || !sent.is_null() && is_equal(sent),
                    (_, None) => is_equal(value),
                }
            }),
            Self::Compare(comparison, operand, shape) => operand.resolve(shape, env.context).is_some_and(|bound| {
                throughout(value, env, |one, _| {
                    order(one, &bound, shape).is_some_and(|ordering| comparison.accepts(ordering))
                })
            }),
            Self::Near(operand, distance) => operand.resolve(Shape::any(), env.context).is_some_and(|middle| {
                throughout(value, env, |one, _| is_near(one, &middle, *distance).unwrap_or(false))
            }),
            Self::Exists(wanted) => is_blank(as_sent) != *wanted,
            Self::Text { of_list: true, .. } if value.is_null() => env.need == Need::AllOrNone,
            Self::Text { test, .. } => {
                throughout(value, env, |one, _| as_text(one).is_some_and(|text| test.holds(&text, env.context)))
            }
            Self::Contains(needle, item) => match (value, needle, item) {
                (Value::Array(list), _, Some(item)) => env.in_items(list).any(|(one, env)| item.holds(one, env)),
                // What a record holds is the whole of an id, and never just its start.
                (Value::String(text), Some(needle @ Operand::Reference { .. }), _) => {
                    needle.is_in(text, env.context, text::shows)
                }
                (Value::String(text), Some(needle), _) => needle.is_in(text, env.context, text::contains),
                _ => false,
            },
            Self::NoOtherKeys(keys) => {
                as_sent.as_object().is_some_and(|map| map.iter().all(|(key, one)| one.is_null() || keys.contains(key)))
            }
            Self::AnyItem(node) => {
                items(value).is_some_and(|list| env.in_items(list).any(|(one, env)| node.holds(one, env)))
            }
            Self::EveryItem(node) => {
                items(value).is_some_and(|list| env.in_items(list).all(|(one, env)| node.holds(one, env)))
            }
            Self::InOrder(nodes) | Self::Unordered(nodes) if env.context.lenient && !nodes.is_empty() => {
                items(value).is_some_and(|list| each_finds_an_item(nodes, list, env))
            }
            Self::InOrder(nodes) => items(value).is_some_and(|list| {
                list.len() == nodes.len()
                    && nodes.iter().zip(env.in_items(list)).all(|(node, (one, env))| node.holds(one, env))
            }),
            Self::Unordered(nodes) => {
                items(value).is_some_and(|list| list.len() == nodes.len() && each_finds_an_item(nodes, list, env))
            }
        }
    }

    /// Whether it compares one value with a field that is a list.
    fn is_one_item(&self) -> bool {
        match self {
            Self::Exactly(node) => node.is_one_item(),
            Self::Equal(Operand::Literal(value), shape) => {
                shape.item().is_some() && !value.is_array() && !value.is_null()
            }
            _ => false,
        }
    }
}

impl super::TextTest {
    pub(super) fn holds(&self, text: &str, context: Context<'_>) -> bool {
        match self {
            Self::Regex(regex) => regex.is_match(&nfc(text)),
            Self::Phrase(phrase) => phrase.is_in(text, context, text::has_phrase),
            Self::Loose(wanted) => wanted
                .resolve(Shape::any(), context)
                .is_some_and(|wanted| as_text(&wanted).is_some_and(|wanted| text::is_loosely_equal(&wanted, text))),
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

    /// A number is found by its value, and text by `find`.
    fn is_in(&self, text: &str, context: Context<'_>, find: impl Fn(&str, &str) -> bool) -> bool {
        self.resolve(Shape::any(), context).is_some_and(|wanted| match &*wanted {
            Value::Number(number) => text::has_number(text, number),
            Value::String(part) => find(text, part),
            _ => false,
        })
    }
}

fn equals(value: &Value, wanted: &Value, shape: &Shape, env: Env<'_>) -> bool {
    let item = shape.item().map_or(shape, |item| item);
    let is_that_day =
        |one: &Value, wanted: &Value| item.or_day && order(one, wanted, item).is_some_and(Ordering::is_eq);
    let is_alike = |one: &Value, wanted: &Value| {
        same(one, wanted, item) || env.context.lenient && (is_respelt(one, wanted) || is_that_day(one, wanted))
    };
    match (value, wanted) {
        (Value::Array(list), Value::Array(wanted)) if env.context.lenient && !wanted.is_empty() => {
            wanted.iter().all(|wanted| list.iter().any(|one| is_alike(one, wanted)))
        }
        (_, Value::Array(_)) => same(value, wanted, shape),
        _ => single(value, env, |one, _| is_alike(one, wanted)),
    }
}

/// The same text in another case, or the same amount. A padded numeral is a name, so "0042" is not "42".
fn is_respelt(a: &Value, b: &Value) -> bool {
    let Some((a, b)) = as_text(a).zip(as_text(b)) else { return false };
    let amount = |text: &str| {
        let is_padded =
            text.trim().strip_prefix('0').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        text::numeral(text).filter(|_| !is_padded)
    };
    text::fold(&a).trim() == text::fold(&b).trim() || amount(&a).is_some_and(|a| amount(&b) == Some(a))
}

fn is_near(value: &Value, middle: &Value, distance: f64) -> Option<bool> {
    let number = |value: &Value| value.as_f64().or_else(|| text::amount(value.as_str()?)?.as_f64());
    let (value, middle) = (number(value)?, number(middle)?);
    // In floats, 0.4 is a hair more than 0.1 from 0.3.
    Some((value - middle).abs() <= distance + f64::EPSILON * value.abs().max(middle.abs()))
}

/// No item serves two of `nodes`.
fn each_finds_an_item(nodes: &[Node], list: &[Value], env: Env<'_>) -> bool {
    let fits = |node: &Node| {
        let items = env.in_items(list).enumerate();
        items.filter(|(_, (one, env))| node.holds(one, *env)).map(|(index, _)| index).collect()
    };
    let wishes: Vec<Vec<usize>> = nodes.iter().map(fits).collect();
    assign(&wishes, &vec![1; list.len()]).iter().all(Option::is_some)
}

/// A list that is missing has no items. Anything else that is no list cannot be asked.
fn items(value: &Value) -> Option<&[Value]> {
    if value.is_null() { Some(&[]) } else { value.as_array().map(Vec::as_slice) }
}

/// One value against a list: the list is exactly that one, or, if `wide`, holds it.
fn single(value: &Value, env: Env<'_>, test: impl Fn(&Value, Env<'_>) -> bool) -> bool {
    match value {
        Value::Array(list) => {
            (env.context.wide || list.len() == 1) && env.in_items(list).any(|(one, env)| test(one, env))
        }
        one => test(one, env),
    }
}

fn throughout(value: &Value, env: Env<'_>, test: impl Fn(&Value, Env<'_>) -> bool) -> bool {
    match value {
        Value::Array(list) => each(list, env, test),
        one => test(one, env),
    }
}

fn each(list: &[Value], env: Env<'_>, test: impl Fn(&Value, Env<'_>) -> bool) -> bool {
    let mut results = env.in_items(list).map(|(one, env)| test(one, env));
    match env.need {
        Need::Some => results.any(|holds| holds),
        need => (need == Need::AllOrNone || !list.is_empty()) && results.all(|holds| holds),
    }
}

fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Number(number) => Some(Cow::Owned(number_text(number))),
        _ => None,
    }
}

//! A matcher in words, and how a value differs from it.

use serde_json::Value;

use super::eval::Env;
use super::{Comparison, Context, Matcher, Node, Operand, TextTest};
use crate::json::{quote, reach, show};
use crate::shape::Shape;

/// One field that keeps a value from matching.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// Empty when it is the whole value.
    pub field: String,
    pub found: String,
    pub wanted: String,
}

impl Matcher {
    /// `flight_id "FL-100", price at most 300`. Empty for a matcher that takes everything.
    pub fn describe(&self, context: Context<'_>) -> String {
        self.root.describe(context)
    }

    /// Empty just when the record matches.
    pub fn differences(&self, id: &str, record: &Value, context: Context<'_>) -> Vec<Difference> {
        let mut found = Vec::new();
        self.root.differences(record, "", Env::new(id, context), &mut found);
        found
    }
}

impl Node {
    fn differences(&self, value: &Value, field: &str, env: Env<'_>, found: &mut Vec<Difference>) {
        if self.holds(value, env) {
            return;
        }
        match self {
            Self::All(nodes) => nodes.iter().for_each(|node| node.differences(value, field, env, found)),
            Self::Key(node) => node.differences(&env.id.into(), "id", env, found),
            Self::Single(node) if !value.is_array() => node.differences(value, field, env, found),
            Self::Field(name, node) => {
                let path = if field.is_empty() { name.clone() } else { format!("{field}.{name}") };
                node.differences(reach(value, &[name]).unwrap_or(&Value::Null), &path, env.in_field(name), found);
            }
            _ => {
                let wanted = self.describe(env.context);
                let is_one_value =
                    matches!(self, Self::Equal(..) | Self::Exactly(_) | Self::OneOf(_) | Self::Single(_))
                        && !wanted.starts_with('[');
                let only =
                    if is_one_value && value.as_array().is_some_and(|list| list.len() > 1) { "only " } else { "" };
                let shown = if value.is_null() { "missing".to_owned() } else { show(value) };
                found.push(Difference { field: field.to_owned(), found: shown, wanted: format!("{only}{wanted}") });
            }
        }
    }

    fn describe(&self, context: Context<'_>) -> String {
        let each = |nodes: &[Self], joint: &str| {
            nodes.iter().map(|node| node.describe(context)).collect::<Vec<_>>().join(joint)
        };
        let grouped = |node: &Self| match node {
            Self::All(_) | Self::Single(_) | Self::Field(..) | Self::OneOf(_) => {
                format!("({})", node.describe(context))
            }
            _ => node.describe(context),
        };
        match self {
            Self::All(nodes) if nodes.iter().all(|node| matches!(node, Self::Field(..) | Self::Key(_))) => {
                each(nodes, ", ")
            }
            Self::All(nodes) => each(nodes, " and "),
            Self::OneOf(nodes) => each(nodes, " or "),
            Self::Not(node) => format!("other than {}", grouped(node)),
            Self::Field(name, node) if matches!(**node, Self::Field(..)) => {
                format!("{name}.{}", node.describe(context))
            }
            Self::Field(name, node) if matches!(**node, Self::Single(_)) => format!("{name} {}", grouped(node)),
            Self::Field(name, node) => format!("{name} {}", node.describe(context)),
            Self::Key(node) => format!("id {}", node.describe(context)),
            Self::Single(node) | Self::Exactly(node) => node.describe(context),
            Self::Equal(operand, _) => operand.describe(context),
            Self::Compare(comparison, bound, _) => {
                let words = match comparison {
                    Comparison::Above => "above",
                    Comparison::AtLeast => "at least",
                    Comparison::Below => "below",
                    Comparison::AtMost => "at most",
                };
                format!("{words} {}", bound.describe(context))
            }
            Self::Exists(true) => "given".to_owned(),
            Self::Exists(false) => "not given".to_owned(),
            Self::Near(middle, distance) => format!("within {distance} of {}", middle.describe(context)),
            Self::Text { test, .. } => match test {
                TextTest::Regex(regex) => format!("matching {}", quote(&regex.text)),
                TextTest::Phrase(phrase) => format!("containing the phrase {}", phrase.describe(context)),
                TextTest::Loose(text) => format!("loosely {}", text.describe(context)),
            },
            Self::Contains(Some(needle), _) => format!("containing {}", needle.describe(context)),
            Self::Contains(None, item) => format!("containing {}", item.as_deref().map(grouped).unwrap_or_default()),
            Self::NoOtherKeys(_) => "an object with no other keys".to_owned(),
            Self::AnyItem(node) => format!("having an item {}", grouped(node)),
            Self::EveryItem(node) => format!("having every item {}", grouped(node)),
            Self::InOrder(nodes) => format!("[{}]", nodes.iter().map(grouped).collect::<Vec<_>>().join(", ")),
            Self::Unordered(nodes) => {
                format!("[{}] in any order", nodes.iter().map(grouped).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Operand {
    fn describe(&self, context: Context<'_>) -> String {
        match (self, self.resolve(Shape::any(), context)) {
            (Self::Literal(value), _) => show(value),
            (Self::Reference { name, path }, Some(value)) => format!("{} ({name}.{})", show(&value), path.join(".")),
            (Self::Reference { name, path }, None) => format!("{name}.{}", path.join(".")),
        }
    }
}

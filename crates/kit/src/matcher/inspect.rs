//! What a matcher names, for the rules that depend on how a check is written.

use std::cmp::Ordering;

use serde_json::Value;

use super::eval::Env;
use super::values::order;
use super::{Comparison, Context, Matcher, Node, Operand};

impl Matcher {
    /// Each plain value that it compares a top-level field, or an item of one, with.
    pub fn literals(&self, with_negated: bool) -> Vec<(&str, &Value)> {
        let (mut found, mut open) = (Vec::new(), vec![(None, &self.root)]);
        while let Some((field, node)) = open.pop() {
            match (field, node) {
                (None, Node::Field(name, inner)) => open.push((Some(name.as_str()), inner)),
                (None, Node::Key(inner)) => open.push((Some("id"), inner)),
                (Some(_), Node::Field(name, _)) if name.parse::<usize>().is_err() => {}
                (_, Node::Not(_)) if !with_negated => {}
                (Some(field), Node::Equal(Operand::Literal(value), _)) => {
                    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    found.extend(values.iter().map(|value| (field, value)));
                }
                _ => open.extend(node.children().iter().map(|inner| (field, inner))),
            }
        }
        found
    }

    /// Each text that it compares a top-level field with, or looks for in it. None if it does not look at the field.
    pub fn texts_for(&self, field: &str) -> Option<Vec<&str>> {
        fn collect<'a>(node: &'a Node, field: Option<&str>, found: &mut Option<Vec<&'a str>>) {
            match (node, field) {
                (Node::Field(name, _), Some(field)) if name != field => {}
                (Node::Key(_), Some(field)) if field != "id" => {}
                (Node::Field(_, inner) | Node::Key(inner), Some(_)) => {
                    found.get_or_insert_default();
                    collect(inner, None, found);
                }
                _ => {
                    if let (Some(Operand::Literal(value)), Some(found), None) = (node.operand(), found.as_mut(), field)
                    {
                        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                        found.extend(values.iter().filter_map(Value::as_str));
                    }
                    node.children().iter().for_each(|inner| collect(inner, field, found));
                }
            }
        }
        let mut found = None;
        collect(&self.root, Some(field), &mut found);
        found
    }

    /// Whether it has a `$not` or a `$ne` anywhere.
    pub fn negates(&self) -> bool {
        fn has_a_not(node: &Node) -> bool {
            matches!(node, Node::Not(_)) || node.children().iter().any(has_a_not)
        }
        has_a_not(&self.root)
    }

    /// What it says that each top-level field must not be, with `$not` or `$ne`.
    fn negations(&self) -> Vec<(&str, &Node)> {
        fn parts(node: &Node) -> Vec<&Node> {
            if let Node::All(nodes) = node { nodes.iter().flat_map(parts).collect() } else { vec![node] }
        }
        fn negates(node: &Node) -> bool {
            matches!(node, Node::Not(_)) || matches!(node, Node::Single(inner) if negates(inner))
        }
        let mut found = Vec::new();
        for node in parts(&self.root) {
            let Node::Field(name, inner) = node else { continue };
            found.extend(parts(inner).into_iter().filter(|part| negates(part)).map(|part| (name.as_str(), part)));
        }
        found
    }

    /// The top-level fields of which it says what they must not be.
    pub fn negated_fields(&self) -> Vec<&str> {
        self.negations().into_iter().map(|(name, _)| name).collect()
    }

    /// Whether `value` is one that it says the field must not have.
    pub fn rules_out(&self, field: &str, value: &Value, context: Context<'_>) -> bool {
        let env = Env::new("", Context { sent: None, ..context });
        self.negations().iter().any(|(name, negation)| *name == field && !negation.holds(value, env))
    }

    /// The top-level fields that it bounds from both sides so that no one value lies between.
    pub fn empty_ranges(&self) -> Vec<&str> {
        fn required(node: &Node) -> Vec<&Node> {
            match node {
                Node::All(_) | Node::Single(_) => node.children().iter().flat_map(required).collect(),
                _ => vec![node],
            }
        }
        fn excludes(lower: &Node, upper: &Node) -> bool {
            let Node::Compare(from @ (Comparison::Above | Comparison::AtLeast), Operand::Literal(least), shape) = lower
            else {
                return false;
            };
            let Node::Compare(to @ (Comparison::Below | Comparison::AtMost), Operand::Literal(most), _) = upper else {
                return false;
            };
            let is_closed = matches!((from, to), (Comparison::AtLeast, Comparison::AtMost));
            // A day is equal to each of its times, so only between equal numbers is there certainly nothing.
            match order(least, most, shape) {
                Some(Ordering::Equal) => least.is_number() && !is_closed,
                ordering => ordering == Some(Ordering::Greater),
            }
        }
        let mut fields = Vec::new();
        for node in required(&self.root) {
            let Node::Field(name, inner) = node else { continue };
            let bounds = required(inner);
            if bounds.iter().any(|lower| bounds.iter().any(|upper| excludes(lower, upper))) {
                fields.push(name.as_str());
            }
        }
        fields
    }

    /// Whether it picks records by their ids, and this is one of them.
    pub fn names_id(&self, id: &str, context: Context<'_>) -> bool {
        fn is_a_name(node: &Node) -> bool {
            matches!(node, Node::Equal(..) | Node::Exactly(_))
                || matches!(node, Node::OneOf(nodes) if nodes.iter().all(is_a_name))
        }
        fn names(node: &Node, env: Env<'_>) -> bool {
            match node {
                Node::Key(inner) => is_a_name(inner) && node.holds(&Value::Null, env),
                Node::All(nodes) | Node::OneOf(nodes) => nodes.iter().any(|node| names(node, env)),
                _ => false,
            }
        }
        names(&self.root, Env::new(id, context))
    }
}

//! Telling what a matcher asks for from what it rules out.

use super::{Matcher, Node};

impl Matcher {
    /// What it asks for, and what it rules out. A value matches just when it matches both.
    pub fn split_off_negations(self) -> (Option<Self>, Option<Self>) {
        let mut terms = Vec::new();
        self.root.into_terms(&mut terms);
        let (negated, plain): (Vec<_>, Vec<_>) = terms.into_iter().partition(Node::is_negated);
        let join = |nodes: Vec<Node>| (!nodes.is_empty()).then(|| Self { root: Node::All(nodes) });
        (join(plain), join(negated))
    }
}

impl Node {
    fn into_terms(self, terms: &mut Vec<Self>) {
        match self {
            Self::All(nodes) => nodes.into_iter().for_each(|node| node.into_terms(terms)),
            term => terms.push(term),
        }
    }

    /// Whether it can hold merely because something is absent.
    fn is_negated(&self) -> bool {
        match self {
            Self::Not(node) => !node.is_wholly_negated(),
            Self::Exists(exists) => !exists,
            other => other.children().iter().any(Self::is_negated),
        }
    }

    fn is_wholly_negated(&self) -> bool {
        match self {
            Self::All(nodes) | Self::OneOf(nodes) => nodes.iter().all(Self::is_wholly_negated),
            other => other.is_negated(),
        }
    }
}

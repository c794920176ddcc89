//! Matchers: `where`, `after` and `args`.
//!
//! A matcher is compiled against the shape of what it will see. So a field that does not exist,
//! or a value that the field cannot hold, is an error at once, and not a check that quietly
//! never matches.

mod assign;
mod compile;
mod emphasis;
mod eval;
mod explain;
mod inspect;
mod negation;
mod path;
mod pattern;
mod secret;
#[cfg(test)]
mod tests;
mod text;
mod values;

use std::cmp::Ordering;
use std::sync::Arc;

pub use assign::{assign, assign_by_kind};
pub use explain::Difference;
pub use secret::discloses;
use serde_json::Value;
pub use text::shows;
pub use values::{canonical, same};

use self::pattern::Pattern;
use crate::shape::Shape;
use crate::{Id, Problem, Record};

/// Whether a document holds a `$regex`, which can be slow to compile however short it is.
pub fn has_regex(document: &Value) -> bool {
    match document {
        Value::Object(map) => map.iter().any(|(key, inner)| key == "$regex" || has_regex(inner)),
        Value::Array(list) => list.iter().any(has_regex),
        _ => false,
    }
}

#[derive(Debug, Clone)]
pub struct Matcher {
    root: Node,
}

/// The names that `$ref` may use, with the shape of the record that each will stand for.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub names: Vec<(String, Arc<Shape>)>,
}

/// The record that a check's `as` has named.
#[derive(Debug, Clone)]
pub struct Binding {
    pub name: String,
    pub id: Id,
    pub record: Record,
}

/// What a match depends on, besides the value.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context<'a> {
    pub bindings: &'a [Binding],
    /// Whether one value matches any list that holds it, or only a list of just that value. The
    /// caller picks whichever errs towards a failed check.
    pub wide: bool,
    /// Whether text is equal apart from case and outer spaces, and a list matches any that holds its
    /// items. `$eq`, `$ne` and `$not` stay exact.
    pub lenient: bool,
    /// The arguments as they were sent, where the value has defaults filled in. `null` and `$exists` go by these.
    pub sent: Option<&'a Value>,
}

impl<'a> Context<'a> {
    pub fn of(bindings: &'a [Binding]) -> Self {
        Self { bindings, ..Self::default() }
    }

    /// For where a match breaks a check, so that doubt counts as a match.
    #[must_use]
    pub fn forbidding(self) -> Self {
        Self { wide: true, lenient: true, ..self }
    }
}

impl Matcher {
    /// For the records of a collection. `id` is the record's key.
    pub fn for_records(spec: &Value, shape: &Arc<Shape>, scope: &Scope) -> Result<Self, Problem> {
        compile::fields(spec, shape, scope, true).map(|root| Self { root })
    }

    /// For the arguments of a call.
    pub fn for_args(spec: &Value, shape: &Arc<Shape>, scope: &Scope) -> Result<Self, Problem> {
        compile::fields(spec, shape, scope, false).map(|root| Self { root })
    }

    /// For one value, such as an answer.
    pub fn for_value(spec: &Value, shape: &Arc<Shape>, scope: &Scope) -> Result<Self, Problem> {
        compile::value(spec, shape, scope).map(|root| Self { root })
    }

    pub fn everything() -> Self {
        Self { root: Node::All(Vec::new()) }
    }

    pub fn is_everything(&self) -> bool {
        matches!(&self.root, Node::All(nodes) if nodes.is_empty())
    }

    pub fn matches(&self, value: &Value, context: Context<'_>) -> bool {
        self.matches_record("", value, context)
    }

    pub fn matches_record(&self, id: &str, record: &Value, context: Context<'_>) -> bool {
        self.root.holds(record, eval::Env::new(id, context))
    }

    /// The fields that it looks at, each as the keys that lead there.
    pub fn paths(&self) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        self.root.collect_paths(&mut Vec::new(), &mut paths);
        paths
    }

    /// The names that it reads with `$ref`.
    pub fn references(&self) -> Vec<&str> {
        let (mut names, mut open) = (Vec::new(), vec![&self.root]);
        while let Some(node) = open.pop() {
            if let Some(Operand::Reference { name, .. }) = node.operand() {
                names.push(name.as_str());
            }
            open.extend(node.children());
        }
        names
    }
}

#[derive(Debug, Clone)]
enum Node {
    All(Vec<Node>),
    OneOf(Vec<Node>),
    Not(Box<Node>),
    /// `$eq`, which is never lenient.
    Exactly(Box<Node>),
    /// A key of an object, or a position in a list.
    Field(String, Box<Node>),
    /// The record's key.
    Key(Box<Node>),
    /// A test of one value, applied by the single-value rule when it meets a list.
    Single(Box<Node>),
    Equal(Operand, Arc<Shape>),
    Compare(Comparison, Operand, Arc<Shape>),
    Exists(bool),
    /// A number, and how far from it.
    Near(Operand, f64),
    Text {
        test: TextTest,
        of_list: bool,
    },
    /// What to find in text, and the test for one item of a list.
    Contains(Option<Operand>, Option<Box<Node>>),
    AnyItem(Box<Node>),
    EveryItem(Box<Node>),
    InOrder(Vec<Node>),
    Unordered(Vec<Node>),
    /// An object in which every other key is null, which is how models leave one out.
    NoOtherKeys(Vec<String>),
}

#[derive(Debug, Clone)]
enum TextTest {
    Regex(Arc<Pattern>),
    Phrase(Operand),
    Loose(Operand),
}

#[derive(Debug, Clone)]
enum Operand {
    Literal(Value),
    Reference { name: String, path: Vec<String> },
}

#[derive(Debug, Clone, Copy)]
enum Comparison {
    Above,
    AtLeast,
    Below,
    AtMost,
}

impl Comparison {
    fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Above => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
            Self::Below => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
        }
    }
}

impl Node {
    fn operand(&self) -> Option<&Operand> {
        match self {
            Self::Equal(operand, _)
            | Self::Compare(_, operand, _)
            | Self::Near(operand, _)
            | Self::Contains(Some(operand), _)
            | Self::Text { test: TextTest::Phrase(operand) | TextTest::Loose(operand), .. } => Some(operand),
            _ => None,
        }
    }

    fn children(&self) -> &[Self] {
        match self {
            Self::All(nodes) | Self::OneOf(nodes) | Self::InOrder(nodes) | Self::Unordered(nodes) => nodes,
            Self::Not(node)
            | Self::Exactly(node)
            | Self::Field(_, node)
            | Self::Key(node)
            | Self::Single(node)
            | Self::AnyItem(node)
            | Self::EveryItem(node)
            | Self::Contains(_, Some(node)) => std::slice::from_ref(node),
            _ => &[],
        }
    }

    fn collect_paths(&self, path: &mut Vec<String>, paths: &mut Vec<Vec<String>>) {
        match self {
            Self::Field(name, node) => {
                path.push(name.clone());
                node.collect_paths(path, paths);
                path.pop();
            }
            Self::Key(_) => paths.push(vec!["id".to_owned()]),
            Self::All(_) | Self::OneOf(_) | Self::Not(_) | Self::Single(_) => {
                self.children().iter().for_each(|node| node.collect_paths(path, paths));
            }
            _ => paths.push(path.clone()),
        }
    }
}

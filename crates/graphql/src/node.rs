//! What a field resolves to. A node is a function from a field's name to its value, and borrows what it shows.

use std::borrow::Cow;
use std::cell::Cell;

use apollo_compiler::ast::Type;
use apollo_compiler::resolvers::ResolveInfo;
use apollo_compiler::response::JsonValue;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{to_json, word};

use crate::Connection;

pub type Resolution<'w> = Result<Resolved<'w>, ToolError>;

pub enum Resolved<'w> {
    Leaf(JsonValue),
    Node(Node<'w>),
    List(Vec<Resolved<'w>>),
    /// The field's row is to be run, with these parameters beside the field's arguments.
    Call(Value),
}

type Fields<'w> = dyn Fn(&Field<'_>) -> Resolution<'w> + 'w;

pub struct Node<'w> {
    pub(crate) kind: &'static str,
    pub(crate) fields: Box<Fields<'w>>,
}

/// An object that may stand where the schema has an interface or a union. `kind` is the name of its type.
pub fn node<'w>(kind: &'static str, fields: impl Fn(&Field<'_>) -> Resolution<'w> + 'w) -> Resolved<'w> {
    Resolved::Node(Node { kind, fields: Box::new(fields) })
}

/// An object whose type follows from its field.
pub fn object<'w>(fields: impl Fn(&Field<'_>) -> Resolution<'w> + 'w) -> Resolved<'w> {
    node("", fields)
}

impl Resolved<'_> {
    pub const NULL: Self = Self::Leaf(JsonValue::Null);

    /// The value of an enum, for a [`choice`](stuntbox_kit::choice) that has the same words.
    pub fn choice(choice: impl Serialize) -> Self {
        word(choice).to_uppercase().into()
    }

    /// For a scalar that holds JSON.
    pub fn json(value: &impl Serialize) -> Self {
        Self::Leaf(to_json(value).into())
    }
}

macro_rules! leaves {
    ($($type:ty),*) => {$(
        impl From<$type> for Resolved<'_> {
            fn from(value: $type) -> Self {
                Self::Leaf(value.into())
            }
        }
    )*};
}

leaves!(bool, i32, u32, u64, usize, f64, String, &str, Cow<'_, str>);

impl From<&String> for Resolved<'_> {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<'w, T: Into<Resolved<'w>>> From<Option<T>> for Resolved<'w> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}

impl<'w, T: Into<Resolved<'w>>> FromIterator<T> for Resolved<'w> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// The field that a query asks of a node. An argument that the query gives and the node does not read is a gap.
pub struct Field<'a> {
    pub name: &'a str,
    /// The type that has it.
    owner: &'a str,
    info: &'a ResolveInfo<'a>,
    /// A bit for each of the arguments that the query gives.
    read: Cell<u64>,
    pub(crate) usual_page: usize,
}

impl<'a> Field<'a> {
    pub(crate) fn new(owner: &'a str, info: &'a ResolveInfo<'a>, usual_page: usize) -> Self {
        Self { name: info.field_name(), owner, info, read: Cell::new(0), usual_page }
    }

    fn given(&self) -> impl Iterator<Item = &'a str> {
        self.info.field_selections()[0].arguments.iter().map(|argument| argument.name.as_str())
    }

    /// None if the query leaves it out, or gives null.
    pub fn arg<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let value = T::deserialize(self.info.arguments().get(name)?.clone()).ok()?;
        self.pass_over(&[name]);
        Some(value)
    }

    /// For arguments that change nothing here.
    pub fn pass_over(&self, names: &[&str]) -> &Self {
        let places = self.given().take(64).enumerate().filter(|(_, name)| names.contains(name));
        self.read.set(places.fold(self.read.get(), |read, (place, _)| read | 1 << place));
        self
    }

    /// The gap for a field that the node does not have.
    pub fn lacking(&self) -> ToolError {
        ToolError::unsupported(format!("the field {}.{} is not in this replica", self.owner, self.name))
    }

    /// The field is a row in the door's table. `context` says whose field it is.
    pub fn call<'w>(&self, context: impl Serialize) -> Resolved<'w> {
        self.read.set(u64::MAX);
        Resolved::Call(to_json(&context))
    }

    /// For a field that is truly empty, because the replica can hold nothing of the kind: null, an empty list or
    /// connection, false or 0, as its type has it.
    pub fn nothing<'w>(&self) -> Resolved<'w> {
        self.read.set(u64::MAX);
        match &self.info.field_definition().ty {
            Type::List(_) | Type::NonNullList(_) => Resolved::List(Vec::new()),
            kind if kind.inner_named_type().ends_with("Connection") => Connection::default().into(),
            Type::Named(_) => Resolved::NULL,
            Type::NonNullNamed(name) => match name.as_str() {
                "Boolean" => false.into(),
                "Int" | "Float" => 0.into(),
                "String" => "".into(),
                _ => Resolved::json(&serde_json::Map::new()),
            },
        }
    }

    pub(crate) fn check_all_were_read(&self) -> Result<(), ToolError> {
        let is_set = |name: &str| self.info.arguments().get(name).is_some_and(|value| !value.is_null());
        match self.given().take(64).enumerate().find(|(place, name)| self.read.get() >> place & 1 == 0 && is_set(name))
        {
            Some((_, name)) => Err(ToolError::unsupported(format!(
                "the argument {name} of {}.{} is not in this replica",
                self.owner, self.name
            ))),
            None => Ok(()),
        }
    }
}

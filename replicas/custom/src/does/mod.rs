//! `does`: tools that need no JavaScript, because they only create, read, change or delete records.
//!
//! An argument is never passed over in silence. One that the settings do not account for is a gap.

mod added_pages;
mod blank;
mod compile;
mod filter;
mod list;
mod paging;
mod record;
mod store;

use std::collections::BTreeSet;

use serde_json::Value;
use stuntbox_kit::json::{equal, field, is_blank};
use stuntbox_kit::shape::Schema;
use stuntbox_kit::{ReplyHead, Request, ToolError, Tx};

pub use self::blank::{Blanks, is_nullable};
pub use self::compile::{Does, DoesSpec, NOTHING_YET};
pub use self::list::URL_VARIABLES;
pub use self::paging::Paging;
pub use self::store::{FIELD_VARIABLES, Settings, Store, settings};
use crate::route::Route;
use crate::template::{Template, as_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Create,
    Get,
    List,
    Update,
    Replace,
    Delete,
}

impl Verb {
    const ALL: [Self; 6] = [Self::Create, Self::Get, Self::List, Self::Update, Self::Replace, Self::Delete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Get => "get",
            Self::List => "list",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }

    /// Whether its arguments become fields.
    pub fn stores(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Replace)
    }

    pub fn needs_id(self) -> bool {
        !matches!(self, Self::Create | Self::List)
    }
}

#[derive(Debug, Clone)]
pub struct Action {
    tool: String,
    pub verb: Verb,
    /// The place of its collection.
    pub store: usize,
    parameters: Schema,
    route: Option<Route>,
    base_path: String,
    /// The argument that names the record.
    pub id: String,
    /// The argument that holds the others, in an API whose requests have an envelope.
    pub input: Option<String>,
    /// Arguments, each with a field that has another name.
    renamed: Vec<(String, String)>,
    ignored: Vec<String>,
    not_yet: Vec<String>,
    /// What an argument is when it is left out.
    defaults: Vec<(String, Value)>,
    /// The fields that its named arguments go to.
    pub asked: BTreeSet<String>,
    /// Whether it takes arguments of any name.
    pub is_open: bool,
    pub set: Settings,
    upsert: bool,
    paging: Paging,
    /// The arguments that it was given so that it has pages.
    added: &'static [&'static str],
    newest_first: bool,
    pub reply: Template,
    headers: Settings,
}

/// One argument of a call, and the field that it stands for.
struct Given<'a> {
    argument: String,
    field: String,
    value: &'a Value,
    is_in_path: bool,
}

struct Outcome {
    result: Value,
    headers: Vec<(String, String)>,
}

impl Action {
    pub fn run(&self, store: &Store, request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
        let Outcome { result, headers } = match self.verb {
            Verb::List => self.list(store, request, tx)?,
            _ => self.on_record(store, request.args, tx)?,
        };
        tx.reply_head = (!headers.is_empty()).then(|| ReplyHead { status: None, headers }.into());
        Ok(result)
    }

    /// The arguments that stand for fields. With `flat`, one in an object is named like `filter.status`.
    fn given<'a>(&'a self, args: &'a Value, flat: bool) -> Result<Vec<Given<'a>>, ToolError> {
        let entries = |object: &'a Value| object.as_object().into_iter().flatten();
        let mut all: Vec<(String, &Value, bool)> = Vec::new();
        for (name, value) in entries(args).filter(|(name, _)| **name != self.id) {
            if self.input.as_ref() == Some(name) {
                all.extend(entries(value).map(|(name, value)| (name.clone(), value, false)));
            } else if flat && value.is_object() && !self.ignored.contains(name) {
                all.extend(entries(value).map(|(inner, value)| (format!("{name}.{inner}"), value, false)));
            } else {
                all.push((name.clone(), value, self.is_in_path(name)));
            }
        }
        if matches!(self.verb, Verb::Create | Verb::Replace | Verb::List) {
            for (name, value) in &self.defaults {
                if all.iter().all(|(given, ..)| given != name) {
                    all.push((name.clone(), value, false));
                }
            }
        }
        let mut given = Vec::with_capacity(all.len());
        for (argument, value, is_in_path) in all {
            if self.ignored.contains(&argument) || self.paging.takes(&argument) {
                continue;
            }
            let one = Given { field: self.field_of(&argument).to_owned(), argument, value, is_in_path };
            if !self.not_yet.contains(&one.argument) {
                given.push(one);
            } else if !is_blank(value) && !self.is_default(&one) {
                let advice = "take it out of `not_yet` once `fields` says where it goes, or write a function";
                return Err(self.gap(&format!("the argument {}", one.argument), advice));
            }
        }
        Ok(given)
    }

    fn is_in_path(&self, argument: &str) -> bool {
        self.route.iter().flat_map(Route::names).any(|name| name == argument)
    }

    pub fn field_of<'a>(&'a self, argument: &'a str) -> &'a str {
        self.renamed.iter().find(|(name, _)| name == argument).map_or(argument, |(_, field)| field)
    }

    fn is_renamed(&self, argument: &str) -> bool {
        self.renamed.iter().any(|(name, _)| name == argument)
    }

    fn is_default(&self, given: &Given<'_>) -> bool {
        self.defaults.iter().any(|(name, value)| *name == given.argument && equal(value, given.value))
    }

    fn asks_for(&self, field: &str) -> bool {
        self.is_open || self.asked.contains(field)
    }

    /// The agent is told `what` is lacking, and the test's author also gets the `advice`.
    fn gap(&self, what: &str, advice: &str) -> ToolError {
        let message = format!("the replica's {} does not support {what}", self.tool);
        ToolError { gap: Some(format!("{message}; in replica.yaml, {advice}")), ..ToolError::unsupported(message) }
    }

    fn outcome(&self, value_of: &dyn Fn(&str) -> Value) -> Outcome {
        let filled = self.headers.iter().map(|(name, value)| (name.clone(), as_text(&value.fill(value_of))));
        Outcome { result: self.reply.fill(value_of), headers: filled.filter(|(_, value)| !value.is_empty()).collect() }
    }
}

/// `labels` in `labels.name` and in `labels[0]`.
pub fn outermost(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

/// The argument `name`, which may be one in an object, as `page.size` is.
fn argument<'a>(args: &'a Value, name: &str) -> &'a Value {
    args.get(name).unwrap_or_else(|| name.split('.').fold(args, field))
}

/// The schema of an [`argument`].
fn property<'a>(parameters: &'a Value, name: &str) -> &'a Value {
    let inner = || name.split('.').fold(parameters, |schema, step| &schema["properties"][step]);
    parameters["properties"].get(name).unwrap_or_else(inner)
}

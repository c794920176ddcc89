//! What a query asks for under a field, so that a row can fetch that and say what the agent was shown.

use std::sync::Arc;

use apollo_compiler::ast::Value as Literal;
use apollo_compiler::executable::{self, SelectionSet};
use apollo_compiler::response::JsonMap;
use serde_json::Value;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{to_json, view};
use stuntbox_wire::api::{Mistake, Vendor, Wrong};

use crate::Paging;
use crate::document::Document;

/// The fields that only wrap a connection's rows.
const WRAPPERS: [&str; 3] = ["nodes", "edges", "node"];

pub struct Selection {
    document: Arc<Document>,
    sets: Vec<SelectionSet>,
    /// Those that can say which page a field has, or leave it out.
    variables: JsonMap,
}

impl Vendor for Selection {
    /// GraphQL takes one item for a list.
    fn refuse(&self, mistake: &Mistake<'_>) -> Option<ToolError> {
        (mistake.wrong != Wrong::Loose).then(|| mistake.error())
    }
}

impl Selection {
    /// `fields` are those that a query merges into one. Give none from a document that may have a cycle.
    pub(crate) fn of(document: &Arc<Document>, fields: &[&executable::Field], variables: &JsonMap) -> Self {
        let sets = fields.iter().map(|field| field.selection_set.clone()).collect();
        let scalars = variables.iter().filter(|(_, value)| !value.is_object() && !value.is_array());
        let variables = scalars.map(|(name, value)| (name.clone(), value.clone())).collect();
        Self { document: document.clone(), sets, variables }
    }

    /// Whether the query has the field at `path`, like `comments.body`. That leaves out `nodes`, `edges` and `node`.
    pub fn has(&self, path: &str) -> bool {
        self.sets.iter().any(|set| self.leads_to(set, path, &mut |_| true))
    }

    /// Whether the field at `path` has arguments, so that it may show only some of its rows.
    pub fn narrows(&self, path: &str) -> bool {
        self.sets.iter().any(|set| self.leads_to(set, path, &mut |field| !field.arguments.is_empty()))
    }

    /// The pages that the query asks for of the connection at `path`.
    pub fn pages(&self, path: &str) -> Vec<Paging> {
        let mut pages = Vec::new();
        for set in &self.sets {
            self.leads_to(set, path, &mut |field| {
                pages.push(view(&arguments(field, &self.variables).into()));
                false
            });
        }
        pages
    }

    /// Of pairs of a path in the query and a path in the call's result, the latter where the query lacks the former.
    pub fn unseen(&self, prefix: &str, pairs: &[(&str, &str)]) -> Vec<String> {
        pairs.iter().filter(|(asked, _)| !self.has(asked)).map(|(_, own)| format!("{prefix}{own}")).collect()
    }

    fn leads_to(&self, set: &SelectionSet, path: &str, fits: &mut dyn FnMut(&executable::Field) -> bool) -> bool {
        let (step, rest) = path.split_once('.').unwrap_or((path, ""));
        set.selections.iter().filter(|selection| !self.leaves_out(selection)).any(|selection| match selection {
            executable::Selection::Field(field) if field.name == step => {
                if rest.is_empty() {
                    fits(field)
                } else {
                    self.leads_to(&field.selection_set, rest, fits)
                }
            }
            executable::Selection::Field(field) => {
                WRAPPERS.contains(&field.name.as_str()) && self.leads_to(&field.selection_set, path, fits)
            }
            executable::Selection::InlineFragment(inline) => self.leads_to(&inline.selection_set, path, fits),
            executable::Selection::FragmentSpread(spread) => spread
                .fragment_def(&self.document.executable)
                .is_some_and(|fragment| self.leads_to(&fragment.selection_set, path, fits)),
        })
    }

    fn leaves_out(&self, selection: &executable::Selection) -> bool {
        let condition =
            |name| value(selection.directives().get(name)?.specified_argument_by_name("if")?, &self.variables);
        condition("skip") == Some(true.into()) || condition("include") == Some(false.into())
    }
}

/// The arguments that the query gives a field, with no defaults. It also serves for a query that is not valid.
pub(crate) fn arguments(field: &executable::Field, variables: &JsonMap) -> serde_json::Map<String, Value> {
    let given = field.arguments.iter().filter_map(|it| Some((it.name.to_string(), value(&it.value, variables)?)));
    given.filter(|(_, value)| !value.is_null()).collect()
}

/// None for a variable that has no value. That leaves its field out, which in an update is not the same as null.
fn value(literal: &Literal, variables: &JsonMap) -> Option<Value> {
    Some(match literal {
        Literal::Null => Value::Null,
        Literal::Variable(name) => to_json(variables.get(name.as_str())?),
        Literal::Enum(name) => name.as_str().into(),
        Literal::String(text) => text.as_str().into(),
        Literal::Boolean(flag) => (*flag).into(),
        Literal::Int(number) => number.as_str().parse().ok()?,
        Literal::Float(number) => number.as_str().parse().ok()?,
        Literal::List(items) => items.iter().map(|item| value(item, variables).unwrap_or_default()).collect(),
        Literal::Object(fields) => {
            fields.iter().filter_map(|(name, field)| Some((name.as_str(), value(field, variables)?))).collect()
        }
    })
}

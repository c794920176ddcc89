//! How much a query may ask for. That is worked out before any of it runs.

use apollo_compiler::ExecutableDocument;
use apollo_compiler::ast::Value;
use apollo_compiler::executable::{Field, Operation, Selection, SelectionSet};
use apollo_compiler::response::JsonMap;
use stuntbox_kit::ToolError;

use crate::Dialect;

const MAX_DEPTH: usize = 25;
/// With each fragment counted wherever it is spread.
const MAX_FIELDS: usize = 10_000;
/// The rows of all connections, if every page were full. It is GitHub's limit.
const MAX_NODES: usize = 500_000;

/// And the fields of all those rows.
const MAX_VALUES: usize = 20_000_000;

struct Count<'a> {
    dialect: &'a Dialect,
    document: &'a ExecutableDocument,
    variables: &'a JsonMap,
    fields: usize,
    nodes: usize,
    values: usize,
}

/// Gives how many values the reply could have.
pub(crate) fn check(
    dialect: &Dialect,
    document: &ExecutableDocument,
    operation: &Operation,
    variables: &JsonMap,
) -> Result<usize, ToolError> {
    let mut count = Count { dialect, document, variables, fields: 0, nodes: 0, values: 0 };
    count.add(&operation.selection_set, 1, 1).map(|()| count.values)
}

fn too_much(message: String) -> ToolError {
    ToolError::new(400, "query_too_complex", message)
}

impl Count<'_> {
    /// The query has `set` for as many as `times` objects.
    fn add(&mut self, set: &SelectionSet, depth: usize, times: usize) -> Result<(), ToolError> {
        for selection in &set.selections {
            (self.fields, self.values) = (self.fields + 1, self.values + times);
            if depth > MAX_DEPTH {
                return Err(too_much(format!("The query nests its fields more than {MAX_DEPTH} deep.")));
            } else if self.fields > MAX_FIELDS {
                return Err(too_much(format!("The query has more than {MAX_FIELDS} fields, with its fragments.")));
            } else if self.values > MAX_VALUES {
                return Err(too_much(format!("The query asks for more than {MAX_VALUES} possible values.")));
            }
            match selection {
                Selection::InlineFragment(inline) => self.add(&inline.selection_set, depth, times)?,
                Selection::FragmentSpread(spread) => {
                    let fragment = spread.fragment_def(self.document);
                    fragment.map_or(Ok(()), |fragment| self.add(&fragment.selection_set, depth, times))?;
                }
                Selection::Field(field) => {
                    let rows = if set.ty.starts_with("__") { Some(rows_of_schema(field)) } else { self.rows(field)? };
                    let times = times.saturating_mul(rows.unwrap_or(1));
                    self.nodes = self.nodes.saturating_add(rows.map_or(0, |_| times));
                    if self.nodes > MAX_NODES {
                        return Err(too_much(format!(
                            "By the time that the query reaches `{}`, it asks for more than {MAX_NODES} possible nodes.",
                            field.name
                        )));
                    }
                    self.add(&field.selection_set, depth + 1, times)?;
                }
            }
        }
        Ok(())
    }

    /// The size of a connection's page. None for any other field, and for one that is only counted.
    fn rows(&self, field: &Field) -> Result<Option<usize>, ToolError> {
        if field.definition.argument_by_name("after").is_none() {
            return Ok(None);
        }
        let size = |name| match &**field.specified_argument_by_name(name)? {
            Value::Variable(variable) => self.variables.get(variable.as_str())?.as_i64(),
            literal => literal.to_i32().map(i64::from),
        };
        let (name, Dialect { usual_page, largest_page, .. }) = (&field.name, self.dialect);
        let is_only_counted = || {
            let counts = |one: &Selection| one.as_field().is_some_and(|one| one.name.contains("Count"));
            field.selection_set.selections.iter().all(counts)
        };
        let refusal = match (size("first"), size("last")) {
            (Some(_), Some(_)) => format!("Passing both `first` and `last` to paginate `{name}` is not supported."),
            (Some(size), _) | (_, Some(size)) => match usize::try_from(size) {
                Ok(size) if size <= *largest_page => return Ok(Some(size)),
                _ => format!("Requesting {size} records on the `{name}` connection is outside 0 to {largest_page}."),
            },
            _ if is_only_counted() => return Ok(None),
            _ if usual_page.is_some() => return Ok(*usual_page),
            _ => format!("You must provide a `first` or `last` value to properly paginate the `{name}` connection."),
        };
        Err(ToolError::invalid("", refusal))
    }
}

/// Introspection has no pages, so each of its fields counts. These sizes let a tool read the whole schema once.
fn rows_of_schema(field: &Field) -> usize {
    match field.name.as_str() {
        "types" => 100,
        _ if field.ty().is_list() => 8,
        _ => 1,
    }
}

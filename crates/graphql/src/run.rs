//! Running one operation.
//!
//! The executor cannot wait for a call, so it goes over the query in passes. A pass notes the rows that it meets and has
//! no result for, and their calls are then made in order. The pass that meets none gives the reply.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use apollo_compiler::Name;
use apollo_compiler::executable::Operation;
use apollo_compiler::resolvers::{Execution, FieldError, ObjectValue, ResolveInfo, ResolvedValue};
use apollo_compiler::response::{ExecutionResponse, GraphQLError, JsonMap};
use apollo_compiler::validation::Valid;
use axum::http::StatusCode;
use serde_json::{Value, json};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::{ToolError, Tx};

use crate::caller::Caller;
use crate::document::Document;
use crate::node::Node;
use crate::selection::arguments;
use crate::{Field, Found, Graph, Resolved, Selection};

/// The most that a reply may hold. Each field counts for its text and [`FIELD_BYTES`].
const MAX_BYTES: usize = 16 << 20;
const FIELD_BYTES: usize = 32;
/// What the executor puts before the message of a [`FieldError`].
const FAILURE: &str = "resolver error: ";

/// A query that may run.
pub(crate) struct Admitted<'a> {
    pub document: &'a Arc<Document>,
    pub operation: &'a Operation,
    pub variables: Valid<JsonMap>,
    /// How many values its reply could have.
    pub values: usize,
}

pub(crate) struct Ending {
    pub status: StatusCode,
    /// None if the query did not run, and null if an error has reached its root.
    pub data: Option<Option<JsonMap>>,
    /// Each with where it is.
    pub errors: Vec<(ToolError, Option<GraphQLError>)>,
    pub bytes: usize,
}

/// Where a field is in the query, and whose it is.
type Key = (usize, Value);
type Results = HashMap<Key, Result<(Found, Tx), ToolError>>;

/// A row that has yet to be run.
struct Wanted {
    key: Key,
    /// Its key in the reply.
    alias: Name,
    route: String,
    selection: Selection,
    sent: Value,
    /// It cannot be null, so its failure is that of the whole reply.
    is_required: bool,
}

/// What one pass has found.
#[derive(Default)]
struct Findings {
    wanted: Vec<Wanted>,
    /// The executor's errors are text, so they hold a place in this list.
    errors: Vec<ToolError>,
    /// Those in nodes, each once with its route. A row journals its own.
    gaps: Vec<(String, ToolError)>,
}

pub(crate) async fn execute(mut caller: Caller<'_>, query: &Admitted<'_>) -> Result<Ending, ToolError> {
    let (graph, mut results) = (caller.graph, Results::new());
    loop {
        let cost = Cost::items(if results.is_empty() && !query.has_introspection() { 0 } else { query.values });
        let (response, findings, bytes) = queue::run("graphql", cost, || Pass::run(graph, query, &results)).await?;
        if findings.wanted.is_empty() || bytes > MAX_BYTES {
            return end(caller, response, findings, bytes).await;
        }
        for Wanted { key, alias, route, selection, sent, is_required } in findings.wanted {
            if let Entry::Vacant(place) = results.entry(key) {
                let result = caller.call(&route, &selection, sent).await;
                caller.answers(alias);
                if is_required && query.operation.is_mutation() && caller.stop.is_none() {
                    caller.stop =
                        result.as_ref().err().map(|_| ToolError::conflict("", "an earlier mutation has failed"));
                }
                place.insert(result);
            }
        }
        caller.failure.take().map_or(Ok(()), Err)?;
        caller.stop = None;
    }
}

async fn end(
    mut caller: Caller<'_>,
    response: ExecutionResponse,
    findings: Findings,
    bytes: usize,
) -> Result<Ending, ToolError> {
    if bytes > MAX_BYTES {
        let gap = format!("a reply of over {} MiB is not in this replica", MAX_BYTES >> 20);
        let error = caller.journal_as_route("graphql", ToolError::unsupported(gap)).await;
        caller.withhold_erased(None, &error).await;
        return Err(error);
    }
    for (route, gap) in findings.gaps {
        caller.journal_as_route(&route, gap).await;
    }
    let mut errors = Vec::new();
    for error in response.errors {
        let place = error.message.strip_prefix(FAILURE).and_then(|place| place.parse::<usize>().ok());
        let cause = match place.and_then(|place| findings.errors.get(place)) {
            Some(known) => known.clone(),
            // A node gave what its field cannot hold.
            None if error.message.contains("resolve") => {
                let detail = format!("{} at {}", error.message, json!(error.path));
                caller.journal_as_route("graphql", ToolError::broken(detail)).await
            }
            None => ToolError::invalid("", &*error.message),
        };
        errors.push((cause, Some(error)));
    }
    if let Some((error, _)) = errors.last() {
        caller.withhold_erased(response.data.as_ref(), error).await;
    }
    let has_gap = errors.iter().any(|(error, _)| error.gap.is_some());
    let status = if has_gap { StatusCode::NOT_IMPLEMENTED } else { StatusCode::OK };
    Ok(Ending { status, data: Some(response.data), errors, bytes })
}

impl Admitted<'_> {
    fn has_introspection(&self) -> bool {
        self.operation.is_query()
            && self.operation.root_fields(&self.document.executable).any(|it| it.name.starts_with("__"))
    }
}

struct Pass<'w> {
    graph: &'w Graph,
    query: &'w Admitted<'w>,
    results: &'w Results,
    findings: RefCell<Findings>,
    bytes: Cell<usize>,
}

impl Pass<'_> {
    fn run(
        graph: &Graph,
        query: &Admitted<'_>,
        results: &Results,
    ) -> Result<(ExecutionResponse, Findings, usize), ToolError> {
        let (schema, pass) =
            (graph.schema(), Pass { graph, query, results, findings: RefCell::default(), bytes: Cell::new(0) });
        let root = Node { kind: "", fields: Box::new(|field| Ok(field.call(()))) };
        let response = Execution::new(&schema.types, Valid::assume_valid_ref(&query.document.executable))
            .operation(query.operation)
            .implementers_map(&schema.implementers)
            .coerced_variable_values(&query.variables)
            .enable_schema_introspection(true)
            .execute_sync(&Object { kind: query.operation.object_type(), node: root, pass: &pass })
            .map_err(|error| ToolError::invalid("", error.message().to_string()))?;
        Ok((response, pass.findings.take(), pass.bytes.get()))
    }

    /// Returns whether there is still room.
    fn spend(&self, bytes: usize) -> bool {
        self.bytes.update(|spent| spent + bytes);
        self.bytes.get() <= MAX_BYTES
    }

    fn fail(&self, error: ToolError) -> FieldError {
        let errors = &mut self.findings.borrow_mut().errors;
        errors.push(error);
        FieldError { message: (errors.len() - 1).to_string() }
    }

    /// A query is told of each gap once.
    fn fail_in_node<'a>(&self, route: String, error: ToolError) -> Result<ResolvedValue<'a>, FieldError> {
        if error.gap.is_some() {
            let gaps = &mut self.findings.borrow_mut().gaps;
            if gaps.iter().any(|(_, known)| *known == error) {
                return Ok(ResolvedValue::SkipForPartialExecution);
            }
            gaps.push((route, error.clone()));
        }
        Err(self.fail(error))
    }

    fn want(&self, key: Key, route: String, info: &ResolveInfo<'_>) {
        let (fields, is_required) = (info.field_selections(), info.field_definition().ty.is_non_null());
        let mut sent = arguments(fields[0], &self.query.variables);
        sent.extend(key.1.as_object().cloned().unwrap_or_default());
        let alias = fields[0].response_key().clone();
        let selection = Selection::of(self.query.document, fields, &self.query.variables);
        self.findings.borrow_mut().wanted.push(Wanted { key, alias, route, selection, sent: sent.into(), is_required });
    }
}

struct Object<'w> {
    kind: &'w str,
    node: Node<'w>,
    pass: &'w Pass<'w>,
}

impl<'w> Object<'w> {
    fn value<'a>(&self, resolved: Resolved<'w>, info: &ResolveInfo<'_>) -> Result<ResolvedValue<'a>, FieldError>
    where
        'w: 'a,
    {
        let (pass, declared) = (self.pass, info.field_definition().ty.inner_named_type());
        let route = || format!("{}.{}", self.kind, info.field_name());
        Ok(match resolved {
            Resolved::Leaf(leaf) => {
                pass.spend(leaf.as_str().map_or(0, str::len));
                ResolvedValue::Leaf(leaf.as_f64().filter(|_| declared == "Float").map_or(leaf, Into::into))
            }
            Resolved::List(items) => {
                pass.spend(items.len() * FIELD_BYTES);
                ResolvedValue::List(Box::new(
                    Vec::from_iter(items.into_iter().map(|item| self.value(item, info))).into_iter(),
                ))
            }
            Resolved::Node(node) => {
                let kind =
                    pass.graph.schema().types.get_object(declared).map_or(node.kind, |object| object.name.as_str());
                ResolvedValue::object(Object { kind, node, pass })
            }
            Resolved::Call(context) => {
                let key = (std::ptr::from_ref(info.field_selections()[0]).addr(), context);
                return match pass.results.get(&key) {
                    Some(Ok((found, world))) => match found.0.show(world) {
                        Ok(shown) => self.value(shown, info),
                        Err(error) => pass.fail_in_node(route(), error),
                    },
                    Some(Err(error)) => Err(pass.fail(error.clone())),
                    None => {
                        pass.want(key, route(), info);
                        Ok(ResolvedValue::SkipForPartialExecution)
                    }
                };
            }
        })
    }
}

impl ObjectValue for Object<'_> {
    fn type_name(&self) -> &str {
        self.kind
    }

    fn resolve_field<'a>(&'a self, info: &'a ResolveInfo<'a>) -> Result<ResolvedValue<'a>, FieldError> {
        if !self.pass.spend(FIELD_BYTES) {
            return Ok(ResolvedValue::SkipForPartialExecution);
        }
        let field = Field::new(self.kind, info, self.pass.graph.dialect.usual_page.unwrap_or_default());
        match (self.node.fields)(&field).and_then(|resolved| field.check_all_were_read().map(|()| resolved)) {
            Ok(resolved) => self.value(resolved, info),
            Err(error) => self.pass.fail_in_node(format!("{}.{}", self.kind, field.name), error),
        }
    }
}

//! The calls of one request. Each row is a try of its own, and so is each gap.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use apollo_compiler::Name;
use apollo_compiler::executable::Operation;
use apollo_compiler::response::{JsonMap, JsonValue};
use serde_json::{Value, json};
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::api::Exchange;
use stuntbox_wire::{DoorRequest, Head};

use crate::document::Document;
use crate::selection::arguments;
use crate::{Found, Graph, Selection};

/// How many root fields of a query that is refused are journalled.
const MAX_TRIES: usize = 100;

pub(crate) struct Caller<'r> {
    pub graph: &'r Graph,
    request: &'r mut DoorRequest,
    head: &'r Head,
    body: &'r [u8],
    tries: usize,
    /// Whether a call has gone through, so that the request can no longer fail as a whole.
    has_result: bool,
    /// Why it fails as a whole. Its other fields are then journalled as refused.
    pub failure: Option<ToolError>,
    /// Why its later mutations do not run.
    pub stop: Option<ToolError>,
    /// The calls that have gone through, each with the key of its result in the reply.
    made: Vec<(Name, Range<usize>)>,
}

impl<'r> Caller<'r> {
    pub fn new(graph: &'r Graph, request: &'r mut DoorRequest, head: &'r Head, body: &'r [u8]) -> Self {
        Self { graph, request, head, body, tries: 0, has_result: false, failure: None, stop: None, made: Vec::new() }
    }

    fn begin_try(&mut self) {
        if self.tries > 0 {
            self.request.begin_part(self.head, self.body);
        }
        self.tries += 1;
        self.failure.iter().chain(&self.stop).for_each(|failure| self.request.refuse_any_call(failure.clone()));
    }

    /// Journals `error` for whatever the try meant and did not do, and gives what the agent is to be told.
    async fn settle(&mut self, error: ToolError) -> ToolError {
        Box::pin(self.request.journal_refusal(Err(error.clone()), self.head)).await.err().unwrap_or(error)
    }

    /// A try that stands for no tool is known as `READ /Issue.timelineItems` or `WRITE /Mutation.pinIssue`.
    pub async fn journal_as_route(&mut self, route: &str, error: ToolError) -> ToolError {
        let route = format!("{} /{route}", if route.starts_with("Mutation.") { "WRITE" } else { "READ" });
        let excuse = |gap| format!("{gap}. If that does no harm, excuse it with `allow: [{{request: {route:?}}}]`");
        self.begin_try();
        self.request.means(&route, json!({}));
        self.settle(ToolError { gap: error.gap.as_ref().map(excuse), ..error }).await
    }

    pub async fn call(&mut self, route: &str, selection: &Selection, sent: Value) -> Result<(Found, Tx), ToolError> {
        let Some(row) = self.graph.row(route) else {
            let gap = ToolError::unsupported(format!("the field {route} is not in this replica"));
            return Err(self.journal_as_route(route, gap).await);
        };
        self.begin_try();
        let exchange = Exchange { request: self.request, head: self.head, body: self.body, vendor: selection };
        match row.serve_checked(exchange, sent).await {
            Ok(found) => {
                self.has_result = true;
                Ok((found, self.request.sandbox().look(row.tool, Tx::clone).await))
            }
            Err(error) => {
                let error = self.settle(error).await;
                if !self.has_result && error.gap.is_none() && matches!(error.status, 401 | 408 | 429 | 500..) {
                    self.failure.get_or_insert_with(|| error.clone());
                }
                Err(error)
            }
        }
    }

    /// Says where in the reply the result of the last call belongs.
    pub fn answers(&mut self, key: Name) {
        self.made.push((key, self.request.take_places()));
    }

    /// An error in a field that cannot be null erases all around it. The agent has then seen that error, and not the
    /// results of the calls that are no longer in `data`.
    pub async fn withhold_erased(&self, data: Option<&JsonMap>, error: &ToolError) {
        let (told, mut kept) = (ToolError { gap: None, ..error.clone() }, HashSet::new());
        data.into_iter().for_each(|data| add_keys(data, &mut kept));
        for (_, places) in self.made.iter().filter(|(key, _)| !kept.contains(key.as_str())) {
            self.request.sandbox().replace_results(places.clone(), &told).await;
        }
    }

    /// Journals what a query that cannot run was trying to do, as far as that can be told.
    pub async fn refuse(
        mut self,
        document: &Arc<Document>,
        operation: Option<&apollo_compiler::Node<Operation>>,
        variables: &JsonMap,
        error: &ToolError,
    ) {
        self.failure = Some(error.clone());
        if let Some(operation) = operation {
            let fields: Vec<_> = operation.root_fields(&document.executable).take(MAX_TRIES).collect();
            for field in fields.into_iter().filter(|field| !field.name.starts_with("__")) {
                let (route, sent) =
                    (format!("{}.{}", operation.object_type(), field.name), arguments(field, variables));
                let _ = self.call(&route, &Selection::of(document, &[], variables), sent.into()).await;
            }
        }
        if self.tries == 0 {
            self.settle(error.clone()).await;
        }
    }
}

/// Adds the keys of all that is not null.
fn add_keys<'a>(object: &'a JsonMap, keys: &mut HashSet<&'a str>) {
    for (key, value) in object.iter().filter(|(_, value)| !value.is_null()) {
        keys.insert(key.as_str());
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(JsonValue::as_object).for_each(|inner| add_keys(inner, keys));
    }
}

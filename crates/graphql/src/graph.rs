//! A vendor's GraphQL endpoint: its table of rows, and the way of a request from its body to its reply.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock};

use apollo_compiler::parser::LineColumn;
use apollo_compiler::request::coerce_variable_values;
use apollo_compiler::response::{GraphQLError, JsonMap, ResponseDataPathSegment};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::json::shorten;
use stuntbox_kit::{ToolError, Tx};
use stuntbox_wire::api::{Exchange, Row};
use stuntbox_wire::{Answer, DoorRequest, Head, json_text_reply};

use crate::caller::Caller;
use crate::document::{Document, Documents, Schema};
use crate::run::{self, Admitted, Ending};
use crate::{Resolution, Selection, cost};

pub type Request<'a> = Exchange<'a, Selection>;
pub type Reply = Result<Found, ToolError>;
/// Its route is a type and a field, like `Mutation.createIssue`. Its parameters are that field's arguments.
pub type FieldRow = Row<Selection, Found>;

/// What a row gives: its call's result, and how to show that.
pub struct Found(pub(crate) Box<dyn Show>);

pub(crate) trait Show: Send + Sync {
    fn show<'w>(&'w self, world: &'w Tx) -> Resolution<'w>;
}

type Shower<R> = for<'w> fn(&'w R, &'w Tx) -> Resolution<'w>;

impl<R: Send + Sync> Show for (R, Shower<R>) {
    fn show<'w>(&'w self, world: &'w Tx) -> Resolution<'w> {
        self.1(&self.0, world)
    }
}

/// `show` also gets the world as it is after the call, for the records that the result names, such as its people.
pub fn found<R: Send + Sync + 'static>(result: R, show: Shower<R>) -> Reply {
    Ok(Found(Box::new((result, show))))
}

/// Where one vendor's GraphQL differs from another's.
pub struct Dialect {
    /// The extract of its schema.
    pub schema: &'static str,
    /// The size of a page where a query gives none. None if it must give one.
    pub usual_page: Option<usize>,
    pub largest_page: usize,
    /// Whether two fields of one name may have different types, which the standard forbids.
    pub merges_loosely: bool,
    /// The status for a query that is refused before it runs.
    pub refusal_status: StatusCode,
    /// An item of `errors`, without its path and locations.
    pub error: fn(&ToolError) -> Value,
}

pub struct Graph {
    pub(crate) dialect: Dialect,
    rows: HashMap<&'static str, FieldRow>,
    schema: OnceLock<Schema>,
    documents: Documents,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    query: String,
    variables: Option<JsonMap>,
    operation_name: Option<String>,
}

#[derive(Serialize)]
struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    data: &'a Option<Option<JsonMap>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Item<'a> {
    #[serde(flatten)]
    own: Value,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    path: &'a [ResponseDataPathSegment],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    locations: &'a [LineColumn],
}

impl Graph {
    pub fn new(dialect: Dialect, rows: impl IntoIterator<Item = FieldRow>) -> Self {
        let rows = rows.into_iter().map(|row| (row.route, row)).collect();
        Self { dialect, rows, schema: OnceLock::new(), documents: Documents::default() }
    }

    /// The vendor's schema, in GraphQL's own language.
    pub fn schema_text(&self) -> &'static str {
        self.dialect.schema
    }

    pub fn rows(&self) -> impl Iterator<Item = &FieldRow> {
        self.rows.values()
    }

    pub(crate) fn row(&self, route: &str) -> Option<&FieldRow> {
        self.rows.get(route)
    }

    pub(crate) fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| Schema::read(self.dialect.schema))
    }

    /// The error is for a request that fails as a whole, as it does when its first call meets an outage.
    pub async fn serve(&self, request: &mut DoorRequest, head: &Head, body: &[u8]) -> Answer {
        let unread = |why: serde_json::Error| {
            let why = shorten(&why.to_string(), 200).into_owned();
            ToolError::invalid("", format!("The body must be JSON with a `query`, and any `variables`: {why}"))
        };
        let sent = queue::run("parse", Cost::bytes(body.len()), || serde_json::from_slice(body)).await;
        let Sent { query, variables, operation_name } = sent.map_err(unread)?;
        let document = match self.documents.get(&query) {
            Some(known) => known,
            None => {
                let read = || self.schema().document(&query, self.dialect.merges_loosely);
                self.documents.keep(&query, queue::run("parse", Cost::UNBOUNDED, read).await)
            }
        };
        let (variables, name) = (variables.unwrap_or_default(), operation_name.filter(|name| !name.is_empty()));
        let caller = Caller::new(self, request, head, body);
        let ending = match self.admit(&document, name.as_deref(), &variables) {
            Ok(query) => run::execute(caller, &query).await?,
            Err(errors) => {
                let operations = &document.executable.operations;
                let operation = operations.get(name.as_deref()).ok().or_else(|| operations.iter().next());
                Box::pin(caller.refuse(&document, operation, &variables, &errors[0].0)).await;
                Ending { status: self.dialect.refusal_status, data: None, errors, bytes: 0 }
            }
        };
        Ok(queue::run("reply", Cost::bytes(ending.bytes), || self.reply(&ending)).await)
    }

    fn admit<'d>(
        &self,
        document: &'d Arc<Document>,
        name: Option<&str>,
        variables: &JsonMap,
    ) -> Result<Admitted<'d>, Vec<(ToolError, Option<GraphQLError>)>> {
        let invalid = |error: GraphQLError| (ToolError::invalid("", shorten(&error.message, 400)), Some(error));
        let Document { executable, errors } = &**document;
        if !errors.is_empty() {
            return Err(errors.iter().cloned().map(invalid).collect());
        }
        let refused =
            |error: apollo_compiler::request::RequestError| vec![invalid(error.to_graphql_error(&executable.sources))];
        let operation = executable.operations.get(name).map_err(refused)?;
        let variables = coerce_variable_values(&self.schema().types, operation, variables).map_err(refused)?;
        let values =
            cost::check(&self.dialect, executable, operation, &variables).map_err(|error| vec![(error, None)])?;
        Ok(Admitted { document, operation, variables, values })
    }

    fn reply(&self, Ending { status, data, errors, bytes }: &Ending) -> axum::response::Response {
        let items = errors.iter().map(|(error, place)| Item {
            own: (self.dialect.error)(error),
            path: place.as_ref().map_or(&[], |place| &place.path),
            locations: place.as_ref().map_or(&[], |place| &place.locations),
        });
        let body = Body { data, errors: items.collect() };
        let mut text = Vec::with_capacity(bytes + 256);
        // Neither a vector nor these values can fail to be written.
        let _ = body.serialize(&mut serde_json::Serializer::with_formatter(&mut text, WholeNumbers));
        let mut response = json_text_reply(text);
        *response.status_mut() = *status;
        response
    }
}

/// Writes the `Float` 5 as `5` and not as `5.0`, as the vendors do.
struct WholeNumbers;

impl serde_json::ser::Formatter for WholeNumbers {
    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        write!(writer, "{value}")
    }
}

//! One method of a door: its route, the tool that it is a call of, and its function.

use std::sync::{Arc, OnceLock};

use axum::response::Response;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;
use stuntbox_kit::shape::{Kind, Schema, Shape};
use stuntbox_kit::typed::input_schema;

use super::reader::{Place, Reader};
use super::{Exchange, SpecMethod, Vendor};
use crate::Serving;

/// An `async fn(Exchange<'_, V>, P) -> Result<R, ToolError>`, where `P` is the struct of its parameters.
pub trait Method<'a, V: 'a, P, R>: Fn(Exchange<'a, V>, P) -> Self::Future {
    type Future: Future<Output = Result<R, ToolError>> + Send + 'a;
}

impl<'a, V: 'a, P, R, F, Future> Method<'a, V, P, R> for F
where
    F: Fn(Exchange<'a, V>, P) -> Future,
    Future: std::future::Future<Output = Result<R, ToolError>> + Send + 'a,
{
    type Future = Future;
}

type Function<V, R> =
    dyn for<'a> Fn(Exchange<'a, V>, Value) -> Result<Serving<'a, Result<R, ToolError>>, ToolError> + Send + Sync;

/// Its function gives `R`.
pub struct Row<V, R = Response> {
    /// Like `POST /v1/customers/{id}`, where `id` is a field of the parameters. For a hosted MCP tool, its name.
    /// For a GraphQL field, its type and name, like `Query.viewer`.
    pub route: &'static str,
    /// A request that is refused before its function makes a call is journalled as a try of this.
    pub tool: &'static str,
    /// For a hosted MCP tool.
    pub description: &'static str,
    /// See [`Row::writing`].
    pub(crate) is_write: bool,
    /// The names in its path.
    pub(super) placeholders: Vec<&'static str>,
    pub(super) ignored: &'static [&'static str],
    lacking: &'static [&'static str],
    schema: fn() -> Value,
    shape: OnceLock<Arc<Shape>>,
    function: Box<Function<V, R>>,
}

impl<V: Vendor, R> Row<V, R> {
    pub fn new<P: DeserializeOwned + JsonSchema + 'static>(
        route: &'static str,
        tool: &'static str,
        function: impl for<'a> Method<'a, V, P, R> + Send + Sync + 'static,
    ) -> Self {
        let function: Box<Function<V, R>> = Box::new(move |exchange, params| {
            let unread = |why: serde_json::Error| ToolError::invalid("", shorten(&why.to_string(), 300));
            Ok(Box::pin(function(exchange, P::deserialize(params).map_err(unread)?)))
        });
        let (is_write, ignored, lacking, shape) = Default::default();
        let placeholders =
            route.split('/').filter_map(|name| Some(name.strip_prefix('{')?.split_once('}')?.0)).collect();
        Self {
            route,
            tool,
            placeholders,
            description: "",
            is_write,
            ignored,
            lacking,
            schema: input_schema::<P>,
            shape,
            function,
        }
    }

    /// The vendor's parameters that change nothing that a test could see, each as `a.b` with no places in lists.
    /// Any other that the function does not read is a gap.
    #[must_use]
    pub fn ignoring(self, ignored: &'static [&'static str]) -> Self {
        Self { ignored, ..self }
    }

    /// The vendor's parameters that are gaps, where no spec has them.
    #[must_use]
    pub fn lacking(self, lacking: &'static [&'static str]) -> Self {
        Self { lacking, ..self }
    }

    #[must_use]
    pub fn described(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    /// For a hosted MCP tool that writes and has `""` for its tool, because its arguments choose one.
    #[must_use]
    pub fn writing(self) -> Self {
        Self { is_write: true, ..self }
    }

    pub fn schema(&self) -> Value {
        (self.schema)()
    }

    /// Whether its parameters have a field of this name.
    pub fn reads(&self, name: &str) -> bool {
        matches!(&self.shape().kind, Kind::Object(fields) if fields.get(name).is_some())
    }

    fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| Schema::built_in(self.schema()).shape)
    }

    /// For a hosted MCP tool, whose arguments are JSON.
    pub(crate) async fn serve_json(
        &self,
        exchange: Exchange<'_, V>,
        sent: Result<Value, ToolError>,
    ) -> Result<R, ToolError> {
        self.run(exchange, sent, Vec::new(), Place::top(None, true)).await
    }

    /// For arguments that the vendor's own schema has passed, so that any which the function does not read is a gap.
    pub async fn serve_checked(&self, exchange: Exchange<'_, V>, sent: Value) -> Result<R, ToolError> {
        self.run(exchange, Ok(sent), Vec::new(), Place::top(Some(&Value::Bool(true)), true)).await
    }

    pub(super) async fn serve(
        &self,
        exchange: Exchange<'_, V>,
        sent: Result<Value, ToolError>,
        in_path: Vec<(&str, String)>,
        in_spec: Option<&SpecMethod>,
    ) -> Result<R, ToolError> {
        self.run(exchange, sent, in_path, Place::top(in_spec.and_then(SpecMethod::params), false)).await
    }

    async fn run(
        &self,
        mut exchange: Exchange<'_, V>,
        sent: Result<Value, ToolError>,
        in_path: Vec<(&str, String)>,
        top: Place<'_>,
    ) -> Result<R, ToolError> {
        exchange.request.is_try_of(self.tool);
        let mut params = match exchange.or_refuse(sent) {
            Value::Object(params) => params,
            _ => Map::new(),
        };
        let mut reader = Reader::new(exchange.vendor, self.ignored, self.lacking);
        for (name, value) in in_path {
            // A client may send the path's own value again.
            if let Some(other) = params.shift_remove(name).filter(|other| *other != value) {
                reader.unknown(&top, name, &other);
            }
            if self.reads(name) {
                params.insert(name.to_owned(), value.into());
            }
        }
        let mut params = params.into();
        reader.value(self.shape(), &top, &mut params);
        exchange.or_refuse(reader.refusal().map_or(Ok(()), Err));
        let Exchange { request, head, body, vendor } = exchange;
        let answer = (self.function)(Exchange { request, head, body, vendor }, params)?.await?;
        request.refusal().map_or(Ok(answer), Err)
    }
}

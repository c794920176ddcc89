//! The body of a control request.

use axum::extract::{FromRequest, Request};
use axum::http::header;
use serde_json::{Map, Value};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_formats::scenario::keep_as_written;
use stuntbox_kit::{Problem, document};
use stuntbox_wire::read_body;

use crate::app::App;

/// YAML if it says so, and otherwise JSON. An empty body is `{}`.
pub struct Document(pub Value);

/// The same, where YAML may have any number of documents. An empty body has none.
pub struct Documents(pub Vec<Value>);

impl FromRequest<App> for Document {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let Documents(mut documents) = Documents::from_request(request, app).await?;
        match documents.len() {
            0 | 1 => Ok(Self(documents.pop().unwrap_or_else(|| Value::Object(Map::new())))),
            count => Err(Problem::new(format!("the body holds {count} YAML documents; send one")).into()),
        }
    }
}

impl FromRequest<App> for Documents {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let limits = &app.services.limits;
        let kind = request.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let is_yaml = kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("yaml"));
        let bytes = read_body(request.into_body(), limits.body(), &app.services.meter).await?;
        if bytes.trim_ascii().is_empty() {
            return Ok(Self(Vec::new()));
        }
        // YAML is slower to read, and with aliases a few lines of it can stand for a million values.
        let cost = Cost::bytes(bytes.len() * if is_yaml { 10 } else { 1 })
            + Cost::unbounded_if(is_yaml && bytes.contains(&b'*'));
        queue::run("parse", cost, || {
            let unreadable = |error| limits.unreadable(if is_yaml { "YAML" } else { "JSON" }, &error);
            let text = document::decode(&bytes).map_err(unreadable)?;
            let parsed =
                if is_yaml { document::parse_yaml(&text) } else { document::parse_json(&bytes).map(|only| vec![only]) };
            let mut documents = parsed.map_err(unreadable)?;
            keep_as_written(&text, &mut documents);
            Ok(documents)
        })
        .await
        .map(Self)
    }
}

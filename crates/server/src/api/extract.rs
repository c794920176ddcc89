//! The parts of a control request, refused in our own error form when they are wrong.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::Uri;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::json::quote;

use crate::app::{App, LiveSandbox};

/// The sandbox that `{id}` names.
pub struct Found(pub Arc<LiveSandbox>);

impl FromRequestParts<App> for Found {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let unreadable = |_| ApiError::new(404, "not_found", "the path is not UTF-8");
        let params = RawPathParams::from_request_parts(parts, app).await.map_err(unreadable)?;
        let id = params.iter().find(|(name, _)| *name == "id").map_or("", |(_, id)| id);
        let missing = || {
            ApiError::new(
                404,
                "not_found",
                format!("there is no sandbox {}; it may have been deleted, or have expired", quote(id)),
            )
        };
        app.find(id).map(Self).ok_or_else(missing)
    }
}

/// The query as a typed spec. Only the parameters in `numbers` are read as numbers.
pub fn query<T: DeserializeOwned>(uri: &Uri, numbers: &[&str]) -> Result<T, Problem> {
    let mut given = Map::new();
    for (name, text) in
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).filter(|(_, text)| !text.is_empty())
    {
        let number = text.parse::<u64>().ok().filter(|_| numbers.contains(&&*name));
        if given.insert(name.to_string(), number.map_or_else(|| text.into(), Value::from)).is_some() {
            return Err(Problem::at(name, "is given twice"));
        }
    }
    typed(&Value::Object(given))
}

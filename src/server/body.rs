//! Reading request bodies, within the limits.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::header;
use bytes::Bytes;
use http_body_util::BodyExt;
use serde_json::{Map, Value};
use stuntbox_kit::{Problem, ToolError, document};

use super::App;
use super::app::LARGE;
use crate::error::ApiError;
use crate::limits::{Limits, SizeLimit};
use crate::sandbox::off_the_workers;

/// How long a client may go without sending any more of a body.
const STALL: Duration = Duration::from_secs(60);

/// A body that says it is too large is refused before any of it is read.
pub async fn read_body(mut body: Body, limit: SizeLimit) -> Result<Bytes, ToolError> {
    if body.size_hint().lower() > limit.bytes as u64 {
        return Err(limit.exceeded());
    }
    let (mut first, mut joined) = (Bytes::new(), Vec::new());
    while !body.is_end_stream() {
        let stalled = |_| {
            ToolError::new(408, "request_timeout", format!("no more of the body came for {} seconds", STALL.as_secs()))
        };
        let Some(frame) = tokio::time::timeout(STALL, body.frame()).await.map_err(stalled)? else { break };
        let frame = frame
            .map_err(|error| ToolError::new(400, "malformed_body", format!("the body could not be read: {error}")))?;
        let Ok(data) = frame.into_data() else { continue };
        if first.len() + joined.len() + data.len() > limit.bytes {
            return Err(limit.exceeded());
        }
        if first.is_empty() && joined.is_empty() {
            first = data;
        } else {
            joined.extend_from_slice(&std::mem::take(&mut first));
            joined.extend_from_slice(&data);
        }
    }
    Ok(if joined.is_empty() { first } else { joined.into() })
}

/// The body of a control request: YAML if it says so, and otherwise JSON. An empty body is `{}`.
pub struct Document(pub Value);

impl FromRequest<App> for Document {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let limits = &app.library.limits;
        let kind = request.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let is_yaml = kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("yaml"));
        let bytes = read_body(request.into_body(), limits.body()).await?;
        if bytes.trim_ascii().is_empty() {
            return Ok(Self(Value::Object(Map::new())));
        }
        // A few lines of YAML can stand for a million values.
        off_the_workers(is_yaml || bytes.len() > LARGE, || {
            if is_yaml {
                yaml(&bytes, limits)
            } else {
                Ok(document::parse_json(&bytes).map_err(|error| limits.unreadable("JSON", &error))?)
            }
        })
        .map(Self)
    }
}

fn yaml(bytes: &[u8], limits: &Limits) -> Result<Value, ApiError> {
    let mut documents = document::decode(bytes)
        .and_then(|text| document::parse_yaml(&text))
        .map_err(|error| limits.unreadable("YAML", &error))?;
    match documents.len() {
        0 | 1 => Ok(documents.pop().unwrap_or_else(|| Value::Object(Map::new()))),
        count => Err(Problem::new(format!("the body holds {count} YAML documents; send one")).into()),
    }
}

//! Reading request bodies, within the limits.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::header;
use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use serde_json::{Map, Value};
use stuntbox_kit::{Problem, ToolError, document};
use tokio::sync::Semaphore;

use super::App;
use super::app::LARGE;
use crate::error::ApiError;
use crate::limits::{Charge, Limits, Meter, SizeLimit};
use crate::sandbox::off_the_workers;

/// How long a client may go without sending any more of a body.
const STALL: Duration = Duration::from_secs(60);

/// From this size on, a body counts towards the server's memory while it is held.
pub(super) const METERED: usize = 256 << 10;

/// A body that says it is too large is refused before any of it is read.
pub async fn read_body(mut body: Body, limit: SizeLimit, meter: &Arc<Meter>) -> Result<Bytes, ToolError> {
    if body.size_hint().lower() > limit.bytes as u64 {
        return Err(limit.exceeded());
    }
    let (mut first, mut joined, mut charges) = (Bytes::new(), Vec::new(), Vec::new());
    while !body.is_end_stream() {
        let stalled = |_| {
            ToolError::new(408, "request_timeout", format!("no more of the body came for {} seconds", STALL.as_secs()))
        };
        // Most bodies come with their head, and need no timer.
        let frame = match body.frame().now_or_never() {
            Some(frame) => frame,
            None => tokio::time::timeout(STALL, body.frame()).await.map_err(stalled)?,
        };
        let Some(frame) = frame else { break };
        let frame = frame
            .map_err(|error| ToolError::new(400, "malformed_body", format!("the body could not be read: {error}")))?;
        let Ok(data) = frame.into_data() else { continue };
        if first.len() + joined.len() + data.len() > limit.bytes {
            return Err(limit.exceeded());
        }
        if first.len() + joined.len() + data.len() > METERED {
            charges.push(meter.reserve(data.len())?);
        }
        if first.is_empty() && joined.is_empty() {
            first = data;
        } else {
            joined.extend_from_slice(&std::mem::take(&mut first));
            joined.extend_from_slice(&data);
        }
    }
    let bytes = if joined.is_empty() { first } else { joined.into() };
    if charges.is_empty() {
        return Ok(bytes);
    }
    charges.push(meter.reserve(off_the_workers(true, || memory_to_parse(&bytes)))?);
    Ok(Bytes::from_owner(Metered { bytes, _charges: charges }))
}

struct Metered {
    bytes: Bytes,
    _charges: Vec<Charge>,
}

impl AsRef<[u8]> for Metered {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// At most what parsing JSON or YAML takes. It is found before parsing, because a list of zeros
/// that fits the limit on a body would take gigabytes.
fn memory_to_parse(text: &[u8]) -> usize {
    let (mut values, mut quoted, mut escaped) = (0, false, false);
    for byte in text {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => values += 1,
            b'\n' => (values, quoted) = (values + 1, false),
            _ => {}
        }
    }
    // A list that grows has room for up to twice its items.
    text.len() + values * 2 * size_of::<Value>()
}

/// The body of a control request: YAML if it says so, and otherwise JSON. An empty body is `{}`.
pub struct Document(pub Value);

impl FromRequest<App> for Document {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let limits = &app.library.limits;
        let kind = request.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let is_yaml = kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("yaml"));
        let bytes = read_body(request.into_body(), limits.body(), &app.library.meter).await?;
        if bytes.trim_ascii().is_empty() {
            return Ok(Self(Value::Object(Map::new())));
        }
        // A few lines of YAML can stand for a million values, so only a few are expanded at a time.
        static EXPANDING: Semaphore = Semaphore::const_new(4);
        let _turn = if is_yaml && bytes.contains(&b'*') { EXPANDING.acquire().await.ok() } else { None };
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

//! Reading request bodies, within the limits.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use stuntbox_engine::limits::SizeLimit;
use stuntbox_engine::memory::{Charge, Meter, memory_to_parse};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::ToolError;

/// How long a client may go without sending any more of a body.
const STALL: Duration = Duration::from_secs(60);

/// From this size on, a body counts towards the server's memory while it is held.
pub const METERED: usize = 256 << 10;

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
    charges.push(meter.reserve(queue::run("parse", Cost::UNBOUNDED, || memory_to_parse(&bytes)).await)?);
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

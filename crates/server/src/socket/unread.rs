//! Large replies count towards the server's memory until the client has taken them.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_LENGTH;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http_body_util::BodyExt;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::memory::{Charge, Meter};

/// A smaller reply fits the socket's buffer.
const MIN_BYTES: u64 = 64 << 10;

/// Each reply that is counted has a clone of the inner `Arc`.
#[derive(Clone, Default)]
#[expect(clippy::redundant_allocation, reason = "a clone of this value must not count as a reply")]
pub(super) struct UnreadReplies(Arc<Arc<()>>);

impl UnreadReplies {
    /// With `may_refuse`, a reply for which there is no room becomes a 429. The only one is always
    /// sent, so that a run can still be saved from a full server.
    pub fn count(&self, mut response: Response, meter: &Arc<Meter>, may_refuse: bool) -> Response {
        let Some(length) = response.body().size_hint().exact().filter(|length| *length >= MIN_BYTES) else {
            return response;
        };
        let token = Arc::clone(&*self.0);
        if may_refuse
            && Arc::strong_count(&token) > 2
            && let Err(error) = meter.check_room(length as usize)
        {
            return ApiError(error).into_response();
        }
        let counted = Arc::new((meter.charge(length as usize), token));
        // The connection keeps the bytes, and not the body, until they are written.
        let tie = move |bytes| Bytes::from_owner(Unread { bytes, _counted: counted.clone() });
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
        response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&tie))))
    }
}

struct Unread {
    bytes: Bytes,
    _counted: Arc<(Charge, Arc<()>)>,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

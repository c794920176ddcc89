//! Request bodies that a handler did not read, such as one whose request it refused.
//!
//! hyper ends a connection whose body is not all there yet, after a reply that promised to keep it
//! open. The client's next request would then be lost. So we read the rest, or say that it ends.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Frame, Incoming, SizeHint};

/// How much we read only to throw it away, and how long we wait for it.
const MAX_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(1);

/// Where the bodies of one connection go when they are dropped before their end.
#[derive(Clone, Default)]
pub(super) struct BodyDrain(Arc<Mutex<Option<Incoming>>>);

impl BodyDrain {
    pub fn watch(&self, body: Incoming) -> Body {
        if body.is_end_stream() { Body::empty() } else { Body::new(Watched { body: Some(body), unread: self.clone() }) }
    }

    pub fn take(&self) -> Option<Incoming> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Returns whether it came to its end, so that the connection can take another request.
pub(super) async fn discard(rest: Incoming) -> bool {
    rest.size_hint().lower() <= MAX_BYTES as u64
        && matches!(tokio::time::timeout(PATIENCE, Limited::new(rest, MAX_BYTES).collect()).await, Ok(Ok(_)))
}

struct Watched {
    /// None from its end on.
    body: Option<Incoming>,
    unread: BodyDrain,
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some(body) = &mut self.body else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(body).poll_frame(context));
        if frame.is_none() {
            self.body = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map_or(SizeHint::with_exact(0), Incoming::size_hint)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if !self.is_end_stream() {
            *self.unread.0.lock().unwrap_or_else(PoisonError::into_inner) = self.body.take();
        }
    }
}

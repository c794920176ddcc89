//! The faults that act on the wire, for every door that speaks HTTP.

use axum::body::{Body, to_bytes};
use axum::http::header;
use axum::response::Response;
use serde::de::IgnoredAny;
use stuntbox_engine::door::Delivery;

/// Put on a response, it is not sent, and the connection is cut in its place.
#[derive(Debug, Clone, Copy)]
pub struct Cut {
    /// An orderly close, and not a reset.
    pub clean: bool,
}

/// Sends `response` the way that the sandbox said. The call is already in the journal and the
/// sandbox is unlocked, so a wait here holds up nothing else.
pub async fn deliver(delivery: Delivery, mut response: Response) -> Response {
    match delivery {
        Delivery::Normal => {}
        Delivery::After(delay) => tokio::time::sleep(delay).await,
        // The connection drops this future when the client gives up.
        Delivery::Hang => std::future::pending().await,
        Delivery::Disconnect { clean } => drop(response.extensions_mut().insert(Cut { clean })),
        Delivery::CutShort => {
            let (mut parts, body) = response.into_parts();
            let whole = to_bytes(body, usize::MAX).await.unwrap_or_default();
            let half = whole.slice(..whole.len() / 2);
            // Half of 1234 would be a reply that is well formed and wrong.
            let is_json = serde_json::from_slice::<IgnoredAny>(&half).is_ok();
            parts.headers.remove(header::CONTENT_LENGTH);
            return Response::from_parts(parts, if is_json { Body::empty() } else { Body::from(half) });
        }
    }
    response
}

//! The faults that act on the wire, for every door that speaks HTTP. A door puts its [`Delivery`] on the response.

use axum::body::{Body, to_bytes};
use axum::http::header;
use axum::response::Response;
use serde::de::IgnoredAny;
use stuntbox_engine::door::Delivery;
use stuntbox_wire::StreamEnd;

/// What is to be sent once it is due, or how the connection is to end in its place. The call is already in the journal
/// and the sandbox is unlocked, so a wait here holds up nothing else. hyper drops this when the client gives up.
pub(super) async fn deliver(delivery: Delivery, response: Response) -> Result<Response, StreamEnd> {
    match delivery {
        Delivery::Normal => {}
        Delivery::After(delay) => tokio::time::sleep(delay).await,
        Delivery::Hang => {
            drop(response);
            return std::future::pending().await;
        }
        Delivery::HangFor(time) => {
            tokio::time::sleep(time).await;
            return Err(StreamEnd::Reset);
        }
        Delivery::Disconnect { clean } => return Err(if clean { StreamEnd::Close } else { StreamEnd::Reset }),
        Delivery::CutShort => {
            let (mut parts, body) = response.into_parts();
            let whole = to_bytes(body, usize::MAX).await.unwrap_or_default();
            let half = whole.slice(..whole.len() / 2);
            // Half of 1234 would be a reply that is well formed and wrong.
            let is_json = serde_json::from_slice::<IgnoredAny>(&half).is_ok();
            parts.headers.remove(header::CONTENT_LENGTH);
            return Ok(Response::from_parts(parts, if is_json { Body::empty() } else { Body::from(half) }));
        }
    }
    Ok(response)
}

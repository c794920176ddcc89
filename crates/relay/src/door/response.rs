//! What the model's door answers with, when that is not the provider's reply as it arrives.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use stuntbox_engine::door::Delivery;
use stuntbox_engine::sandbox::{Stop, StopKind};
use stuntbox_kit::ToolError;
use stuntbox_model::{Form, Reply};

use crate::outbound;

/// They are about one connection, and not about the message.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "http2-settings",
    "proxy-authenticate",
];
/// hyper drops what it has not yet written when a body fails.
const TIME_TO_FLUSH: Duration = Duration::from_millis(10);

/// On a response that is none of the provider's: why, for the models that we ask ourselves.
#[derive(Clone)]
pub struct NoReply {
    /// A clause.
    pub why: String,
    pub may_pass: bool,
}

pub(super) fn keep_to_the_message(headers: &mut HeaderMap) {
    HOP_BY_HOP.iter().for_each(|name| drop(headers.remove(*name)));
}

/// Those that a [`Reply`] keeps.
pub fn kept_headers(headers: &HeaderMap) -> BTreeMap<String, String> {
    let header = |name: &str| Some((name.to_owned(), headers.get(name)?.to_str().ok()?.to_owned()));
    Reply::HEADERS.into_iter().filter_map(header).collect()
}

pub(super) fn head_of(reply: &reqwest::Response) -> Response<()> {
    let mut head = Response::new(());
    (*head.status_mut(), *head.headers_mut()) = (reply.status(), reply.headers().clone());
    keep_to_the_message(head.headers_mut());
    head
}

/// A body that breaks off at an error, once all before that has been sent.
pub(super) fn flushing(pieces: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    Body::from_stream(pieces.then(async |piece| {
        if piece.is_err() {
            tokio::time::sleep(TIME_TO_FLUSH).await;
        }
        piece
    }))
}

/// With `is_halved`, a stream breaks off in its middle, and any other reply is the first half of its text.
pub(super) fn whole(reply: Reply, is_halved: bool) -> Response {
    let bytes = if is_halved { reply.first_half() } else { reply.body.clone() };
    let body = match reply.is_cut || is_halved && reply.is_stream() {
        true => flushing(stream::iter([Ok(bytes), Err(io::ErrorKind::ConnectionAborted.into())])),
        false => bytes.into(),
    };
    let header = |(name, value): (&String, &String)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    };
    let headers = HeaderMap::from_iter(reply.headers.iter().filter_map(header));
    (StatusCode::from_u16(reply.status).unwrap_or(StatusCode::BAD_GATEWAY), headers, body).into_response()
}

/// The agent must not learn that it is a fault.
pub(super) fn fault(form: Form, error: &ToolError, delivery: Delivery) -> Response {
    let usual =
        || StatusCode::from_u16(error.status).ok().and_then(|status| status.canonical_reason()).unwrap_or("Overloaded");
    let message = if error.message.is_empty() { usual() } else { &error.message };
    let body = form.error(error.status, error.is_code_chosen.then_some(&error.code), message);
    let wait = error.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
    (Extension(delivery), wait, whole(Reply::json(error.status, &body), false)).into_response()
}

pub(super) fn stop(form: Form, Stop { kind, why }: &Stop) -> Response {
    refusal(form, if *kind == StopKind::TooLarge { 413 } else { 400 }, why)
}

/// One of our own, which no SDK tries again.
pub(super) fn refusal(form: Form, status: u16, why: &str) -> Response {
    (Extension(NoReply { why: why.to_owned(), may_pass: false }), own_error(form, status, why)).into_response()
}

pub(super) fn unreachable(form: Form, error: &reqwest::Error) -> Response {
    let cause = outbound::cause(error);
    let no_reply = NoReply { why: format!("the connection to it failed: {cause}"), may_pass: true };
    (Extension(no_reply), own_error(form, 502, &format!("the model's host cannot be reached: {cause}"))).into_response()
}

/// The provider closed the connection, so the agent's is closed too.
pub(super) fn lost(why: &str) -> Response {
    (Extension(NoReply { why: why.to_owned(), may_pass: true }), Extension(Delivery::Disconnect { clean: true }), ())
        .into_response()
}

fn own_error(form: Form, status: u16, why: &str) -> Response {
    whole(Reply::json(status, &form.error(status, None, &format!("stuntbox: {why}"))), false)
}

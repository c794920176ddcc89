//! The MCP door: Streamable HTTP with no sessions, and one JSON reply to each request.
//!
//! rmcp speaks the protocol. Around it, this module reads a call's arguments within our limits,
//! and puts the faults that act on the wire on the real socket.

mod bridge;
mod handler;
mod message;

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use bytes::Bytes;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{shorten, text};

pub use bridge::Bridge;

use self::handler::Exchange;
use self::message::Message;
use super::{Agent, deliver};
use crate::error::ApiError;
use crate::limits::Limits;
use crate::sandbox::{Call, Delivery, Via, off_the_workers};
use crate::server::{App, read_body};

const CALL: &str = "tools/call";

pub fn routes() -> Router<App> {
    Router::new().route("/mcp", post(exchange)).route("/mcp/", post(exchange))
}

async fn exchange(Agent { sandbox, idempotency_key }: Agent, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let limits = sandbox.plan.stage.limits;
    let (call, rest) = match read_body(body, limits.body(), &sandbox.plan.stage.meter).await {
        Ok(bytes) => off_the_workers(bytes.len() > 64 << 10, || take_call(bytes, &limits)),
        Err(error) => {
            // Nothing but a call is ever this large, and only a header can still name its tool.
            let tool = parts.headers.get("mcp-name").and_then(|name| name.to_str().ok()).unwrap_or(CALL);
            sandbox.call(Call::refused(tool, Via::Mcp, error.clone())).await;
            return ApiError(error).into_response();
        }
    };
    // The reply is always JSON, so a client need not offer to take a stream.
    parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    parts.headers.remove(header::CONTENT_LENGTH);

    let exchange = Arc::new(Exchange::new(sandbox, call.map(|call| Call { idempotency_key, ..call })));
    let mut response = serve(exchange.clone(), Request::from_parts(parts, Body::from(rest))).await;
    if let Some(call) = exchange.take_call() {
        response = journal_refusal(&exchange, call, response).await;
    }
    let delivery = exchange.delivery.get().copied().unwrap_or(Delivery::Normal);
    // A call that hangs must not keep a deleted sandbox in memory.
    drop(exchange);
    deliver(delivery, response).await
}

/// The call in a message, if it is one, and what of the message is left for rmcp.
fn take_call(bytes: Bytes, limits: &Limits) -> (Option<Call>, Bytes) {
    let message = Message::read(&bytes);
    if message.method() != CALL {
        return (None, bytes);
    }
    let tool: String = message.param("name").unwrap_or_default();
    let (arguments, rest) = message.split_off_arguments();
    (Some(Call::from_text(&tool, arguments.as_bytes(), Via::Mcp, limits)), rest.into())
}

async fn serve(exchange: Arc<Exchange>, request: Request) -> Response {
    // The server's front has checked Host and Origin, and it knows of --public-url.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    let service =
        StreamableHttpService::new(move || Ok(exchange.clone()), Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.map(Body::new)
}

/// A call that broke the protocol never reached the tool, but `not_called` counts every try.
async fn journal_refusal(exchange: &Exchange, call: Call, response: Response) -> Response {
    let (parts, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let why = match Message::read(&body).member("error") {
        Some(error) => text(&error, "message").to_owned(),
        None if body.is_empty() => "it has no id".to_owned(),
        None => String::from_utf8_lossy(&body).into_owned(),
    };
    let refusal = ToolError::new(400, "malformed_body", format!("the MCP request was refused: {}", shorten(&why, 300)));
    exchange.sandbox.call(Call { refusal: Some(refusal), ..call }).await;
    Response::from_parts(parts, body.into())
}

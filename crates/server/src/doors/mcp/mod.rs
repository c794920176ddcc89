//! The MCP door: Streamable HTTP with no sessions, and one JSON reply to each request.
//!
//! rmcp speaks the protocol. Around it, this module reads a call's arguments within our limits,
//! and puts the faults that act on the wire on the real socket.

mod bridge;
mod handler;
mod message;

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderValue, Method, header};
use axum::response::{IntoResponse, Response};
pub use bridge::Bridge;
use bytes::Bytes;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use stuntbox_engine::door::{Delivery, Via};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::limits::Limits;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{shorten, text};
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving};

use self::handler::McpHandler;
use self::message::RpcMessage;

const CALL: &str = "tools/call";

pub(super) fn door() -> Door {
    Door::new(Via::MCP, Mcp).route(&[Method::POST], "/mcp").route(&[Method::POST], "/mcp/")
}

struct Mcp;

impl Handler for Mcp {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(exchange(request, head, body))
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        ApiError(error).into_response()
    }
}

async fn exchange(request: &mut DoorRequest, head: &Head, body: Body) -> Answer {
    // Nothing but a call is ever too large to read, and only a header can still name its tool.
    request.means(head.header("mcp-name").unwrap_or(CALL), serde_json::json!({}));
    let bytes = request.read_large(body).await?;
    let (call, rest) = queue::run("parse", Cost::bytes(bytes.len()), || take_call(bytes, request.limits())).await;
    let (mut parts, ()) = Request::new(()).into_parts();
    (parts.method, parts.uri, parts.headers) = (head.method.clone(), head.uri().clone(), head.headers.clone());
    // The reply is always JSON, so a client need not offer to take a stream.
    parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    parts.headers.remove(header::CONTENT_LENGTH);

    let idempotency_key = request.idempotency_key.take();
    let exchange =
        Arc::new(McpHandler::new(request.sandbox().clone(), call.map(|call| Call { idempotency_key, ..call })));
    let mut response = serve(exchange.clone(), Request::from_parts(parts, Body::from(rest))).await;
    if let Some(call) = exchange.take_call() {
        response = journal_refusal(&exchange, call, response).await;
    }
    request.deliver_as(exchange.delivery.get().copied().unwrap_or(Delivery::Normal));
    Ok(response)
}

/// The call in a message, if it is one, and what of the message is left for rmcp.
fn take_call(bytes: Bytes, limits: &Limits) -> (Option<Call>, Bytes) {
    let message = RpcMessage::read(&bytes);
    if message.method() != CALL {
        return (None, bytes);
    }
    let tool: String = message.param("name").unwrap_or_default();
    let (arguments, rest) = message.split_off_arguments();
    (Some(Call::from_text(&tool, arguments.as_bytes(), Via::MCP, limits)), rest.into())
}

async fn serve(exchange: Arc<McpHandler>, request: Request) -> Response {
    // The dispatcher has checked Host and Origin, and it knows of --public-url.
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
async fn journal_refusal(exchange: &McpHandler, call: Call, response: Response) -> Response {
    let (parts, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let why = match RpcMessage::read(&body).member("error") {
        Some(error) => text(&error, "message").to_owned(),
        None if body.is_empty() => "it has no id".to_owned(),
        None => String::from_utf8_lossy(&body).into_owned(),
    };
    let refusal = ToolError::new(400, "malformed_body", format!("the MCP request was refused: {}", shorten(&why, 300)));
    exchange.sandbox.call(Call { refusal: Some(refusal), ..call }).await;
    Response::from_parts(parts, body.into())
}

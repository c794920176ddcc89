//! The plain door: `POST /tools/{name}`, and the list of tools.

use axum::body::Body;
use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;

use super::{Agent, Format, deliver};
use crate::error::ApiError;
use crate::sandbox::{Call, Via, off_the_workers};
use crate::server::{App, json_text_reply, read_body};

pub fn routes() -> Router<App> {
    Router::new().route("/tools", get(list))
}

pub(super) fn wrong_method(method: &Method, path: &str) -> Response {
    ([(header::ALLOW, "POST")], ApiError::wrong_method(method, path)).into_response()
}

pub(super) async fn call(agent: Result<Agent, ApiError>, name: &str, body: Body) -> Response {
    let Agent { sandbox, idempotency_key } = match agent {
        Ok(agent) => agent,
        Err(error) => return error.into_response(),
    };
    // Even a name that is not UTF-8 is journalled, as an unknown tool.
    let name = percent_decode_str(name).decode_utf8_lossy();
    let limits = &sandbox.plan.stage.limits;
    let call = match read_body(body, limits.args(), &sandbox.plan.stage.meter).await {
        Ok(text) => off_the_workers(text.len() > 64 << 10, || Call::from_text(&name, &text, Via::Http, limits)),
        Err(error) => Call::refused(&name, Via::Http, error),
    };
    let reply = sandbox.call_for_json(Call { idempotency_key, ..call }).await;
    // A call that hangs must not keep a deleted sandbox in memory.
    drop(sandbox);
    deliver(reply.delivery, reply.result.map(json_text_reply).map_err(ApiError).into_response()).await
}

async fn list(agent: Agent, uri: Uri) -> Result<Json<Value>, ApiError> {
    let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let format = query.find(|(name, _)| name == "format").map_or(Ok(Format::default()), |(_, name)| name.parse());
    let format = format.map_err(|message: String| ToolError::new(422, "invalid_request", message).at("format"))?;
    let tools: Vec<Value> = agent.sandbox.plan.stage.listed_tools().map(|tool| format.export(tool)).collect();
    Ok(Json(json!({"tools": tools})))
}

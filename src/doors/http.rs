//! The plain door: `POST /tools/{name}`, and the list of tools.

use axum::body::Body;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;

use super::{Agent, Format, deliver};
use crate::error::ApiError;
use crate::sandbox::{Call, Via, off_the_workers};
use crate::server::{App, json_reply, read_body};

pub fn routes() -> Router<App> {
    Router::new().route("/tools", get(list)).route("/tools/{*name}", post(call))
}

async fn call(Agent { sandbox, idempotency_key }: Agent, uri: Uri, body: Body) -> Response {
    // Read by hand, so that even a name that is not UTF-8 is journalled as an unknown tool.
    let name = percent_decode_str(uri.path().strip_prefix("/tools/").unwrap_or_default()).decode_utf8_lossy();
    let limits = &sandbox.plan.stage.limits;
    let call = match read_body(body, limits.args(), &sandbox.plan.stage.meter).await {
        Ok(text) => off_the_workers(text.len() > 64 << 10, || Call::from_text(&name, &text, Via::Http, limits)),
        Err(error) => Call::refused(&name, Via::Http, error),
    };
    let reply = sandbox.call(Call { idempotency_key, ..call }).await;
    // A call that hangs must not keep a deleted sandbox in memory.
    drop(sandbox);
    deliver(reply.delivery, reply.result.map(|result| json_reply(&result)).map_err(ApiError).into_response()).await
}

async fn list(agent: Agent, uri: Uri) -> Result<Json<Value>, ApiError> {
    let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let format = query.find(|(name, _)| name == "format").map_or(Ok(Format::default()), |(_, name)| name.parse());
    let format = format.map_err(|message: String| ToolError::new(422, "invalid_request", message).at("format"))?;
    let tools: Vec<Value> = agent.sandbox.plan.stage.listed_tools().map(|tool| format.export(tool)).collect();
    Ok(Json(json!({"tools": tools})))
}

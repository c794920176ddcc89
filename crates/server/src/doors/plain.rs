//! The plain door: `POST /tools/{name}`, and the list of tools.

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::ToolError;
use stuntbox_wire::KeyPlace::{Header, Query};
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving, json_text_reply};

use super::Format;

pub(super) fn door() -> Door {
    Door::new(Via::HTTP, Plain)
        .route(&[Method::GET, Method::HEAD], "/tools")
        .route(&[Method::POST], "/tools/{*name}")
        .keys([Header("x-api-key"), Query("token")])
}

struct Plain;

impl Handler for Plain {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(async move {
            match head.path().strip_prefix("/tools/") {
                Some(name) => call(request, name, body).await,
                None => list(request, head),
            }
        })
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        ApiError(error).into_response()
    }
}

async fn call(request: &mut DoorRequest, name: &str, body: Body) -> Answer {
    // Even a name that is not UTF-8 is journalled, as an unknown tool.
    let name = percent_decode_str(name).decode_utf8_lossy();
    let call = match request.read(body).await {
        Ok(text) => {
            queue::run("parse", Cost::bytes(text.len()), || Call::from_text(&name, &text, Via::HTTP, request.limits()))
                .await
        }
        Err(error) => Call::refused(&name, Via::HTTP, error),
    };
    request.call_for_json(call).await.map(|(text, _)| json_text_reply(text))
}

fn list(request: &mut DoorRequest, head: &Head) -> Answer {
    request.means_calls(Vec::new());
    let mut query = form_urlencoded::parse(head.query().as_bytes());
    let format = query.find(|(name, _)| name == "format").map_or(Ok(Format::default()), |(_, name)| name.parse());
    let format = format.map_err(|message: String| ToolError::new(422, "invalid_request", message).at("format"))?;
    let tools: Vec<Value> = request.sandbox().config.listed_tools().map(|tool| format.export(tool)).collect();
    Ok(Json(json!({"tools": tools})).into_response())
}

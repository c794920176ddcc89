//! Linear's GraphQL API and its hosted MCP server, over the tracker replica.

pub mod graph;
pub mod mcp;
mod mutations;

use axum::body::Body;
use axum::http::{HeaderValue, Method};
use axum::response::Response;
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::ToolError;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, KeyPlace, Serving};

/// `/graphql` is GitHub's in a sandbox that has both, so there is a second path.
pub fn door() -> Door {
    let door = Door::new(Via::named("linear"), Linear).hosts(["api.linear.app"]).keys([KeyPlace::AnyScheme]);
    door.route(&[Method::POST], "/graphql").route(&[Method::POST], "/linear/graphql")
}

struct Linear;

impl Handler for Linear {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(async move {
            let body = request.read(body).await?;
            graph::GRAPH.serve(request, head, &body).await
        })
    }

    /// Linear has no 429.
    fn error(&self, error: ToolError, _: &Head) -> Response {
        let (body, is_limited) = (json!({"errors": [error_item(&error)]}), error.status == 429);
        let mut response =
            ApiError(ToolError { status: if is_limited { 400 } else { error.status }, ..error }).with_body(body);
        if is_limited {
            response.headers_mut().insert("x-ratelimit-requests-remaining", HeaderValue::from_static("0"));
        }
        response
    }
}

/// The SDK chooses its error's class by `type`. Other clients go by the words of `message`.
fn error_item(error: &ToolError) -> Value {
    let path = error.path.as_deref().unwrap_or_default();
    let (kind, code, message) = match error.status {
        401 => ("authentication error", "AUTHENTICATION_ERROR", "Authentication required, not authenticated"),
        403 => ("forbidden", "FORBIDDEN", "Forbidden"),
        404 if matches!(path, "ticket" | "parent" | "related") => {
            ("invalid input", "INPUT_ERROR", "Entity not found: Issue")
        }
        404 if error.code == "not_found" => ("invalid input", "INPUT_ERROR", "Entity not found"),
        409 if path == "id" && error.message.contains("ticket") => {
            ("invalid input", "INPUT_ERROR", "conflict on insert of Issue")
        }
        409 if path == "id" => ("invalid input", "INPUT_ERROR", "conflict on insert of Comment"),
        429 => ("ratelimited", "RATELIMITED", "Rate limit exceeded"),
        500.. => ("internal error", "INTERNAL_SERVER_ERROR", &*error.message),
        400 if error.path.is_none() => ("graphql error", "GRAPHQL_VALIDATION_FAILED", &*error.message),
        400 => ("invalid input", "INVALID_INPUT", "Argument Validation Error"),
        _ => ("invalid input", "INPUT_ERROR", &*error.message),
    };
    let extensions = json!({
        "type": kind, "code": error.chosen_code().unwrap_or(code), "statusCode": if kind == "invalid input" { 400 } else { error.status },
        "userError": error.status < 500, "userPresentableMessage": error.message,
    });
    json!({"message": message, "extensions": extensions})
}

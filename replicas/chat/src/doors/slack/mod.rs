//! The Slack door: the Web API, over the chat replica.
//!
//! As Slack does, it answers a refusal with a 200, passes over arguments that it does not know, and has no idempotency.

mod arguments;
mod content;
mod listing;
mod methods;
mod render;

use axum::body::Body;
use axum::http::Method;
use axum::response::Response;
use serde_json::json;
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::ToolError;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving, bearer, json_reply};

use self::arguments::Arguments;
pub use self::listing::{part, shown};

pub(crate) const SLACK: Via = Via::named("slack");

pub fn door() -> Door {
    Door::new(SLACK, Slack)
        .hosts(["slack.com", "www.slack.com", "api.slack.com"])
        .route(&[Method::GET, Method::POST], "/api/{method}")
}

struct Slack;

impl Handler for Slack {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(answer(request, head, body))
    }

    fn error(&self, mut error: ToolError, _: &Head) -> Response {
        let code = match (&*error.code, error.status) {
            (code, _) if error.chosen_code().is_some() => code,
            ("limit_exceeded", _) => "limit_exceeded",
            ("unknown_tool", _) => "missing_scope",
            ("invalid_argument", _) => "invalid_arguments",
            ("unauthorized", _) => "invalid_auth",
            ("forbidden", _) => "access_denied",
            (_, 429) => "ratelimited",
            (_, 408 | 504) => "request_timeout",
            (_, 503) => "service_unavailable",
            (code, _) => code,
        };
        let mut body = json!({"ok": false, "error": code});
        // Slack explains only these. The others are in the journal, and no help to the agent.
        if matches!(
            code,
            "invalid_arguments" | "invalid_blocks" | "missing_scope" | "limit_exceeded" | "not_implemented"
        ) {
            body["response_metadata"] = json!({"messages": [format!("[ERROR] {}", error.message)]});
        }
        // 503 is also what a fault has when its author gave only a code.
        let is_refusal = error.status == 503 && error.chosen_code().is_some() || code == "limit_exceeded";
        if is_refusal || error.status < 500 && error.status != 429 {
            return json_reply(&body);
        }
        if error.status == 429 {
            // Node's client gives up at once without it.
            error.retry_after.get_or_insert(1);
        }
        ApiError(error).with_body(body)
    }

    fn no_sandbox(&self, _: ToolError, head: &Head) -> Response {
        let has_token = bearer(&head.headers).or(head.path_token()).is_some();
        json_reply(&json!({"ok": false, "error": if has_token { "invalid_auth" } else { "not_authed" }}))
    }
}

async fn answer(request: &mut DoorRequest, head: &Head, body: Body) -> Answer {
    request.idempotency_key = None;
    let body = request.read(body).await;
    let mut arguments = Arguments::of_query(head);
    if let Err(error) = body.and_then(|body| arguments.add_body(head, &body)) {
        request.refuse_any_call(error);
    }
    arguments.text("token").inspect(|token| request.sandbox().note_key(token));
    let fields = methods::serve(head.path().trim_start_matches("/api/"), request, &arguments).await?;
    Ok(json_reply(&render::reply(fields)))
}

//! `POST /user`: the agent says something to the user, and gets their reply.

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::user_result;
use stuntbox_kit::ToolError;
use stuntbox_kit::document::{parse_json, typed};
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving};

pub(super) fn door() -> Door {
    Door::new(Via::HTTP, UserDoor).paths(["/user"])
}

struct UserDoor;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    text: String,
}

impl Handler for UserDoor {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(async move {
            let message = match read(request, head, body).await {
                // With no user to talk to, this is some other API's route, and must not pass unseen.
                Err(_) if request.sandbox().config.user.is_none() => {
                    let why = format!("nothing serves {}; to talk to the user, POST {{\"text\": …}}", head.route());
                    return Err(ToolError { gap: Some(why.clone()), ..ToolError::new(404, "not_found", why) });
                }
                message => message,
            };
            request.means_calls(Vec::new());
            let reply = request.sandbox().say(&message?.text).await?;
            Ok(Json(user_result(reply.as_deref())).into_response())
        })
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        ApiError(error).into_response()
    }
}

async fn read(request: &mut DoorRequest, head: &Head, body: Body) -> Result<Message, ToolError> {
    if head.method != Method::POST {
        return Err(ToolError::new(405, "method_not_allowed", format!("/user takes POST, not {}", head.method)));
    }
    let body = parse_json(&request.read(body).await?).map_err(|error| request.limits().unreadable("JSON", &error))?;
    typed(&body).map_err(|problem| ApiError::from(problem).0)
}

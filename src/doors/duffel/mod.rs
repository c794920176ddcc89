//! The Duffel flights API, v2, as a door to the booking replica.

mod cancellations;
mod error;
mod input;
mod offers;
mod orders;
mod paging;
mod render;

use axum::body::Body;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stuntbox_booking::duffel::LOOK_UP;
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;

use super::Agent;
use super::params::Params;
use super::visit::Visit;
use crate::error::ApiError;
use crate::sandbox::Via;
use crate::server::App;

const MOST_PASSENGERS: usize = 9;

type Answer = Result<Response, ToolError>;

/// Duffel's other products are routed too, so that a call of one is known as a gap.
pub fn routes() -> Router<App> {
    let roots = ["air", "places", "stays", "cars", "payments", "links", "identity"];
    roots.iter().fold(Router::new(), |router, root| router.route(&format!("/{root}/{{*rest}}"), any(handle)))
}

async fn handle(agent: Result<Agent, ApiError>, method: Method, uri: Uri, headers: HeaderMap, body: Body) -> Response {
    let mut visit = match agent {
        Ok(agent) => Visit::new(agent, Via::Duffel, &format!("{method} {}", shorten(uri.path(), 100))),
        Err(ApiError(error)) => return error::render(&error),
    };
    let answer = dispatch(&mut visit, &method, &uri, &headers, body).await;
    visit.end(answer, error::render).await
}

async fn dispatch(visit: &mut Visit, method: &Method, uri: &Uri, headers: &HeaderMap, body: Body) -> Answer {
    if headers.get("duffel-version").is_some_and(|version| version != "v2") {
        visit.refuse_any_call(ToolError::new(400, "unsupported_version", "the Duffel-Version header must be v2"));
    }
    let query = Params::parse(uri.query().unwrap_or_default());
    let steps: Vec<_> = uri
        .path()
        .split('/')
        .filter(|step| !step.is_empty())
        .map(|step| percent_decode_str(step).decode_utf8_lossy())
        .collect();
    let steps: Vec<&str> = steps.iter().map(|step| &**step).collect();
    match (method.as_str(), &steps[..]) {
        ("POST", ["air", "offer_requests"]) => offers::create_request(visit, &query, body).await,
        ("GET", ["air", "offer_requests", id]) => offers::get_request(visit, id).await,
        ("GET", ["air", "offers"]) => offers::list(visit, &query).await,
        ("GET", ["air", "offers", id]) => offers::get(visit, id).await,
        ("POST", ["air", "orders"]) => orders::create(visit, body).await,
        ("GET", ["air", "orders"]) => orders::list(visit, &query).await,
        ("GET", ["air", "orders", id]) => orders::get(visit, id).await,
        ("POST", ["air", "payments"]) => orders::pay(visit, body).await,
        ("POST", ["air", "order_cancellations"]) => cancellations::create(visit, body).await,
        ("GET", ["air", "order_cancellations", id]) => cancellations::get(visit, id).await,
        ("POST", ["air", "order_cancellations", id, "actions", "confirm"]) => cancellations::confirm(visit, id).await,
        ("GET", ["places", "suggestions"]) => offers::suggest_places(visit, &query).await,
        _ => Err(ToolError::unsupported(format!("the Duffel replica has no {method} {}", shorten(uri.path(), 100)))),
    }
}

fn through_duffel(extra: Value) -> Value {
    json!({"duffel": extra})
}

async fn ask(visit: &Visit, question: Value) -> Result<Value, ToolError> {
    visit.look_up(LOOK_UP, json!({}), Value::from_iter([("duffel", question)])).await
}

/// An unknown id is a 404 in the path, but a 422 in the body.
fn in_body(path: &str) -> impl Fn(ToolError) -> ToolError {
    move |error| if error.code == "not_found" { ToolError { status: 422, ..error.at(path) } } else { error }
}

fn ok(body: Value) -> Answer {
    Ok(Json(body).into_response())
}

fn created(data: Value) -> Answer {
    Ok((StatusCode::CREATED, Json(Value::from_iter([("data", data)]))).into_response())
}

//! The Duffel flights API, v2, as a door to the booking replica.

mod cancellations;
mod error;
mod input;
mod offers;
mod orders;
mod paging;
mod passengers;
mod render;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_kit::ToolError;
use stuntbox_wire::params::Params;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving};

use crate::duffel::LOOK_UP;

const MAX_PASSENGERS: usize = 9;

pub(crate) const VIA: Via = Via::named("duffel");

/// Duffel's other products are routed too, so that a call of one is known as a gap.
pub fn door() -> Door {
    let roots = ["air", "places", "stays", "cars", "payments", "links", "identity"];
    Door::new(VIA, Duffel).hosts(["api.duffel.com"]).paths(roots.map(|root| format!("/{root}/{{*rest}}")))
}

struct Duffel;

impl Handler for Duffel {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(dispatch(request, head, body))
    }

    fn error(&self, error: ToolError, _: &Head) -> Response {
        error::render(&error)
    }
}

async fn dispatch(request: &mut DoorRequest, head: &Head, body: Body) -> Answer {
    if head.headers.get("duffel-version").is_some_and(|version| version != "v2") {
        request.refuse_any_call(ToolError::new(400, "unsupported_version", "the Duffel-Version header must be v2"));
    }
    let (query, steps) = (Params::parse(head.query()), head.segments());
    let steps: Vec<&str> = steps.iter().map(|step| &**step).collect();
    match (head.method.as_str(), &steps[..]) {
        ("POST", ["air", "offer_requests"]) => offers::create_request(request, &query, body).await,
        ("GET", ["air", "offer_requests", id]) => offers::get_request(request, id).await,
        ("GET", ["air", "offers"]) => offers::list(request, &query).await,
        ("GET", ["air", "offers", id]) => offers::get(request, id).await,
        ("POST", ["air", "orders"]) => orders::create(request, body).await,
        ("GET", ["air", "orders"]) => orders::list(request, &query).await,
        ("GET", ["air", "orders", id]) => orders::get(request, id).await,
        ("POST", ["air", "payments"]) => orders::pay(request, body).await,
        ("POST", ["air", "order_cancellations"]) => cancellations::create(request, body).await,
        ("GET", ["air", "order_cancellations", id]) => cancellations::get(request, id).await,
        ("POST", ["air", "order_cancellations", id, "actions", "confirm"]) => cancellations::confirm(request, id).await,
        ("GET", ["places", "suggestions"]) => offers::suggest_places(request, &query).await,
        _ => Err(ToolError::unsupported(format!("the Duffel replica has no {}", head.route()))),
    }
}

fn through_duffel(extra: Value) -> Value {
    json!({"duffel": extra})
}

async fn ask(request: &DoorRequest, question: Value) -> Result<Value, ToolError> {
    request.look_up(LOOK_UP, json!({}), Value::from_iter([("duffel", question)])).await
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

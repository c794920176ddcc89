//! Order cancellations. A quote changes nothing; to confirm it is a `cancel_booking` call for each booking.

use axum::body::Body;
use serde_json::{Value, json};
use stuntbox_kit::json::items;
use stuntbox_wire::DoorRequest;

use super::input::{self, Field};
use super::{Answer, ask, created, in_body, ok, render, through_duffel};
use crate::duffel::{GET_CANCELLATION, QUOTE_CANCELLATION};

pub async fn create(request: &mut DoorRequest, body: Body) -> Answer {
    request.means(QUOTE_CANCELLATION, json!({}));
    let data = input::data(&request.read(body).await?)?;
    request.means(QUOTE_CANCELLATION, json!({"order_id": Field::root(&data).at("order_id").text()?}));
    created(render::cancellation(&*request.call().await.map_err(in_body("order_id"))?))
}

pub async fn get(request: &mut DoorRequest, id: &str) -> Answer {
    request.means(GET_CANCELLATION, json!({"cancellation_id": id}));
    ok(json!({"data": render::cancellation(&*request.call().await?)}))
}

pub async fn confirm(request: &mut DoorRequest, id: &str) -> Answer {
    request.means("cancel_booking", json!({}));
    let mut quote = request.look_up(GET_CANCELLATION, json!({"cancellation_id": id}), Value::Null).await?;
    let extra = through_duffel(json!({"cancellation_id": id}));
    request.means_all(
        "cancel_booking",
        items(&quote, "booking_ids").iter().map(|id| (json!({"booking_id": id}), extra.clone())),
    );
    let cancelled = request.call().await?;
    quote["confirmed_at"] = match cancelled.get("cancelled_at") {
        Some(time) => time.clone(),
        None => ask(request, json!({"what": "now"})).await?,
    };
    ok(json!({"data": render::cancellation(&quote)}))
}

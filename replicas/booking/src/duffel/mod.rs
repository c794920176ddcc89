//! What Duffel's flow needs beyond bookings: offers that expire, orders that group bookings, and
//! quotes for a cancellation.
//!
//! These are bookkeeping. The bookings stay the truth, so an order shows what any other door did
//! to them, and a booking that is in no order is an order of its own. The ordinary tools get
//! their part of a request in `extra.duffel`. A refusal that only Duffel has carries Duffel's
//! code; how things look on the wire is the door's business.

mod cancellations;
mod itineraries;
pub(crate) mod labels;
mod offers;
pub(crate) mod order_list;
pub(crate) mod orders;
mod places;
#[cfg(test)]
mod tests;
mod views;

use crate::BOOKINGS;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::schema::{non_blank, object, text as string};
use stuntbox_kit::{Collection, Op, Request, Tool, ToolError, Tx};

pub const LIST_OFFERS: &str = "duffel_list_offers";
pub const GET_OFFER: &str = "duffel_get_offer";
pub const PAY_ORDER: &str = "duffel_pay_order";
pub const QUOTE_CANCELLATION: &str = "duffel_quote_cancellation";
pub const GET_CANCELLATION: &str = "duffel_get_cancellation";
pub const SUGGEST_PLACES: &str = "duffel_suggest_places";
/// Resolves ids and describes results for the door, which never journals it.
pub const LOOK_UP: &str = "duffel_look_up";

const REQUESTS: &str = "duffel_offer_requests";
const ORDERS: &str = "duffel_orders";
const CANCELLATIONS: &str = "duffel_cancellations";

/// How long an offer or a quote holds.
const QUOTE_LIFE: SignedDuration = SignedDuration::from_mins(30);
/// How long a held order may stay unpaid.
const HOLD_LIFE: SignedDuration = SignedDuration::from_hours(72);

pub(crate) fn collections() -> [Collection; 3] {
    let notes = |name| Collection::without_schema(name).bookkeeping();
    [
        notes(REQUESTS),
        notes(ORDERS)
            .index("booking", |order| texts(order, "booking_ids").map(str::to_owned).collect())
            .index("request", |order| vec![text(order, "offer_request_id").to_owned()]),
        notes(CANCELLATIONS).index("order", |quote| vec![text(quote, "order_id").to_owned()]),
    ]
}

pub(crate) fn tools() -> [Tool; 7] {
    let id = |name| (name, non_blank("Its id in the Duffel API."));
    let payment = [id("order_id"), ("amount", string("As decimal text.")), ("currency", string("Such as USD."))];
    [
        Tool::read(LIST_OFFERS, "Returns a Duffel offer request and its offers.", object([id("offer_request_id")])),
        Tool::read(GET_OFFER, "Returns a Duffel offer at its current price.", object([id("offer_id")])),
        Tool::write(PAY_ORDER, "Pays for a Duffel order that is on hold.", object(payment))
            .effect(BOOKINGS, Op::Updated)
            .doing_job_of("book_flight"),
        Tool::read(QUOTE_CANCELLATION, "Quotes the refund for a Duffel order.", object([id("order_id")])),
        Tool::read(GET_CANCELLATION, "Returns a Duffel cancellation.", object([id("cancellation_id")])),
        Tool::read(SUGGEST_PLACES, "Finds airports by code, name or city.", object([("query", non_blank("A name."))])),
        Tool::read(LOOK_UP, "Resolves ids for the Duffel API. It is never in the journal.", object([])),
    ]
    .map(Tool::unlisted)
}

pub(crate) fn call(request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
    let (args, extra) = (request.args, &request.extra["duffel"]);
    match request.tool {
        "search_flights" => offers::search(args, extra, tx),
        "book_flight" => orders::book(args, extra, tx),
        "list_bookings" => Ok(order_list::bookings(args, extra, tx)),
        "cancel_booking" => cancellations::confirm(args, extra, tx),
        LIST_OFFERS => offers::list(text(args, "offer_request_id"), tx),
        GET_OFFER => offers::refresh(text(args, "offer_id"), tx),
        PAY_ORDER => orders::pay(args, tx),
        QUOTE_CANCELLATION => cancellations::quote(text(args, "order_id"), tx),
        GET_CANCELLATION => cancellations::get(text(args, "cancellation_id"), tx).cloned(),
        SUGGEST_PLACES => places::suggest(text(args, "query"), tx),
        LOOK_UP => look_up(extra, tx),
        other => Err(ToolError::unsupported(format!("the Duffel API has no call that is {other}"))),
    }
}

fn look_up(question: &Value, tx: &Tx) -> Result<Value, ToolError> {
    match text(question, "what") {
        "offer" => offers::Offer::get(text(question, "id"), tx).map(|offer| offer.outline(tx)),
        "mocked_offers" => Ok(offers::mocked(&question["request"], items(question, "results"), tx)),
        "booking_ids" => orders::get(text(question, "id"), tx).map(|order| order["booking_ids"].clone()),
        "new_order" => Ok(views::new_order(&question["order"], items(question, "bookings"), tx)),
        "orders" => Ok(views::orders(items(question, "bookings"), tx)),
        _ => Ok(tx.now().to_string().into()),
    }
}

fn texts<'a>(record: &'a Value, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    items(record, field).iter().filter_map(Value::as_str)
}

fn refusal(code: &'static str, message: impl Into<String>) -> ToolError {
    ToolError::new(422, code, message)
}

fn not_found(what: &str, id: &str) -> ToolError {
    ToolError::not_found("", format!("there is no {what} {}", quote(id)))
}

/// Dollars as Duffel writes them. Amounts are compared in this form, so they are equal to the cent.
fn money(dollars: f64) -> String {
    // An empty sum is minus zero.
    format!("{:.2}", dollars + 0.0)
}

fn later(time: Timestamp, by: SignedDuration) -> String {
    time.checked_add(by).unwrap_or(Timestamp::MAX).to_string()
}

fn has_passed(record: &Value, field: &str, tx: &Tx) -> bool {
    text(record, field).parse().is_ok_and(|time: Timestamp| time <= tx.now())
}

//! Orders. One is made by a group of `book_flight` calls, passenger by passenger and flight by
//! flight, and is named after its first booking: `ord_BK-0001`.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::{Record, ToolError, Tx, World};

use super::offers::Offer;
use super::{ORDERS, has_passed, money, not_found, refusal, texts};
use crate::{BOOKINGS, bookings};

/// The first call of a group has the order's details, and is the one that checks the offer.
pub fn book(args: &Value, extra: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let offer = Offer::get(text(extra, "offer_id"), tx)?;
    let request_id = text(offer.request, "id");
    let begun = tx.find(ORDERS, "request", request_id).next().map(|(_, order)| Value::clone(order));
    let mut order = match (extra.get("passengers"), begun) {
        (Some(_), None) => {
            check(&offer, &extra["payment"], tx)?;
            new_order(extra, tx)
        }
        (None, Some(order)) => order,
        (Some(_), Some(_)) => {
            let message = format!("an offer of {request_id} has already been booked; search again to book another");
            return Err(refusal("offer_request_already_booked", message));
        }
        (None, None) => {
            return Err(ToolError::new(409, "idempotency_conflict", "this key was used for another booking"));
        }
    };
    let result = bookings::book(args, tx)?;
    add_booking(&mut order, text(&result, "booking_id"));
    if order["paid_at"].is_null() {
        set_hold(text(&result, "booking_id"), true, tx);
    }
    let id = text(&order, "id").to_owned();
    tx.put(ORDERS, &id, order);
    Ok(result)
}

fn check(offer: &Offer<'_>, payment: &Value, tx: &Tx) -> Result<(), ToolError> {
    let (quoted, total) = (offer.quoted_total(), offer.current_total(tx)?);
    if quoted != total {
        let message = format!("the price has changed from {quoted} USD; get the offer again for its new total");
        return Err(refusal("price_changed", message));
    }
    if payment.is_null() { Ok(()) } else { check_payment(payment, &total) }
}

fn check_payment(payment: &Value, total: &str) -> Result<(), ToolError> {
    let (amount, currency) = (text(payment, "amount"), text(payment, "currency"));
    if currency != "USD" {
        let message = format!("the payment is in {currency}, but the order is in USD");
        return Err(refusal("payment_currency_does_not_match_order_currency", message));
    }
    if amount.parse::<f64>().ok() != total.parse().ok() {
        let message = format!("the payment is {amount} USD, but the order's total is {total} USD");
        return Err(refusal("payment_amount_does_not_match_order_amount", message));
    }
    Ok(())
}

/// An order that has no bookings yet.
pub fn new_order(details: &Value, tx: &Tx) -> Value {
    let offer = Offer::get(text(details, "offer_id"), tx).ok();
    let of_request = |field| offer.as_ref().map(|offer| &offer.request[field]);
    let held = details["payment"].is_null();
    json!({
        "id": null,
        "offer_request_id": of_request("id"),
        "booking_ids": [],
        "slice_of_each_leg": offer.as_ref().map(Offer::slice_of_each_leg),
        "passengers": details["passengers"],
        "metadata": details["metadata"],
        "paid_at": (!held).then(|| tx.now().to_string()),
        "payment_required_by": of_request("payment_required_by").filter(|_| held),
    })
}

pub fn add_booking(order: &mut Value, booking_id: &str) {
    if order["id"].is_null() {
        order["id"] = format!("ord_{booking_id}").into();
    }
    order["booking_ids"] = texts(order, "booking_ids").chain([booking_id]).collect();
}

/// The order that a booking is in, which is one of its own unless Duffel made it.
pub fn of_booking(booking: &Value, world: &World) -> Record {
    let id = text(booking, "id");
    world.find(ORDERS, "booking", id).next().map(|(_, order)| order.clone()).unwrap_or_else(|| {
        let name = text(booking, "passenger_name").trim();
        let (given, family) = name.rsplit_once(' ').unwrap_or(("", name));
        let passenger = json!({"id": format!("pas_{id}"), "type": "adult", "given_name": given, "family_name": family});
        let paid_at = &booking["created_at"];
        Record::new(
            json!({"id": format!("ord_{id}"), "booking_ids": [id], "passengers": [passenger], "paid_at": paid_at}),
        )
    })
}

pub fn get(id: &str, world: &World) -> Result<Record, ToolError> {
    let booking = id.strip_prefix("ord_").and_then(|booking_id| world.get(BOOKINGS, booking_id));
    booking
        .map(|booking| of_booking(booking, world))
        .filter(|order| order["id"] == id)
        .ok_or_else(|| not_found("order", id))
}

pub fn bookings_of<'a>(order: &'a Value, world: &'a World) -> impl Iterator<Item = &'a Record> {
    texts(order, "booking_ids").filter_map(|id| world.get(BOOKINGS, id))
}

/// The confirmed bookings of an order, and what they cost.
pub fn standing(order: &Value, world: &World) -> Result<(Vec<Record>, String), ToolError> {
    let confirmed: Vec<Record> =
        bookings_of(order, world).filter(|booking| booking["status"] == "confirmed").cloned().collect();
    if confirmed.is_empty() {
        return Err(refusal("already_cancelled", format!("order {} is already cancelled", text(order, "id"))));
    }
    let total = money(confirmed.iter().filter_map(|booking| booking["price"].as_f64()).sum());
    Ok((confirmed, total))
}

pub fn pay(payment: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let id = text(payment, "order_id");
    let mut order = Value::clone(&*get(id, tx)?);
    let (_, total) = standing(&order, tx)?;
    if !order["paid_at"].is_null() {
        return Err(refusal("already_paid", format!("order {id} has already been paid for")));
    }
    if has_passed(&order, "payment_required_by", tx) {
        let message = format!("order {id} had to be paid for by {}", text(&order, "payment_required_by"));
        return Err(refusal("past_payment_required_by_date", message));
    }
    check_payment(payment, &total)?;
    let now = tx.now().to_string();
    order["paid_at"] = now.as_str().into();
    let first = items(&order, "booking_ids").first().and_then(Value::as_str).unwrap_or_default();
    let receipt = json!({"id": format!("pay_{first}"), "order_id": id, "amount": total, "created_at": now});
    texts(&order, "booking_ids").for_each(|booking_id| set_hold(booking_id, false, tx));
    tx.put(ORDERS, id, order);
    Ok(receipt)
}

fn set_hold(booking_id: &str, is_held: bool, tx: &mut Tx) {
    let Some(mut booking) = tx.get(BOOKINGS, booking_id).and_then(|booking| booking.as_object()).cloned() else {
        return;
    };
    if is_held {
        booking.insert("on_hold".to_owned(), true.into());
    } else {
        booking.shift_remove("on_hold");
    }
    tx.put(BOOKINGS, booking_id, Value::from(booking));
}

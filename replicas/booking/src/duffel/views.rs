//! Flights and orders spelt out for the door.
//!
//! An order is described from the bookings that a call returned, not from those in the world. So a
//! stale read, a dropped write and a mock all show at this door as they do at the plain one.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use stuntbox_kit::json::{items, merge_patch, text};
use stuntbox_kit::{Tx, World};

use super::{cancellations, money, orders, places, texts};
use crate::flights::Departure;
use crate::{BOOKINGS, FLIGHTS};

/// A flight as a search lists it, with its airports' records and its times in Unix seconds.
/// What `leg` itself says holds, and is all there is to say of a flight that is not in the world.
pub fn segment(leg: &Value, world: &World) -> Value {
    let date = text(leg, "date");
    let departure = world.get(FLIGHTS, text(leg, "flight_id")).map(|flight| Departure::new(world, flight, date));
    let unknown = || json!({"departs": "12:00", "arrives": "15:00", "arrival_date": date, "duration_minutes": 180, "airline": "Unknown"});
    let mut segment = departure.as_ref().map_or_else(unknown, Departure::describe);
    if leg.is_object() {
        merge_patch(&mut segment, leg);
    }
    for end in ["origin", "destination"] {
        segment[end] = places::describe(world, text(&segment, end));
    }
    segment["times"] =
        json!(departure.and_then(|found| found.times()).map(|(start, end)| [start.as_second(), end.as_second()]));
    segment
}

/// The orders that these bookings are in, newest first.
pub fn orders(bookings: &[Value], world: &World) -> Value {
    let by_id: HashMap<&str, &Value> = bookings.iter().map(|booking| (text(booking, "id"), booking)).collect();
    let mut seen = HashSet::new();
    let orders = bookings.iter().rev().map(|booking| orders::of_booking(booking, world));
    orders
        .filter(|order| seen.insert(text(order, "id").to_owned()))
        .map(|order| describe(&order, &by_id, world))
        .collect()
}

/// The order that a group of calls said it made, whether or not it was stored. Each of `made` is a
/// call's arguments with the `id` that it returned.
pub fn new_order(details: &Value, made: &[Value], tx: &Tx) -> Value {
    let mut draft = orders::new_order(details, tx);
    let complete = |made: &Value| {
        tx.get(BOOKINGS, text(made, "id")).map(|booking| Value::clone(booking)).unwrap_or_else(|| {
            let (id, flight_id, date) = (&made["id"], &made["flight_id"], &made["date"]);
            let price = &segment(made, tx)["price"];
            json!({"id": id, "flight_id": flight_id, "date": date, "price": price, "created_at": tx.now().to_string()})
        })
    };
    let mut bookings: Vec<Value> = made.iter().map(complete).collect();
    // A mock gives every call of the group the same id, and an order needs them apart.
    let mut seen = HashSet::new();
    for (place, booking) in bookings.iter_mut().enumerate() {
        if !seen.insert(text(booking, "id").to_owned()) {
            *booking = complete(
                &json!({"id": format!("#{place}"), "flight_id": made[place]["flight_id"], "date": made[place]["date"]}),
            );
        }
        orders::add_booking(&mut draft, text(booking, "id"));
    }
    let stored = tx.get(super::ORDERS, text(&draft, "id")).filter(|order| order["booking_ids"] == draft["booking_ids"]);
    let by_id = bookings.iter().map(|booking| (text(booking, "id"), booking)).collect();
    describe(stored.map_or(&draft, |order| order), &by_id, tx)
}

/// Once some of an order's bookings are cancelled, it shows the others; once all are, it shows all.
fn describe(order: &Value, bookings: &HashMap<&str, &Value>, world: &World) -> Value {
    let slice_of_each_leg = items(order, "slice_of_each_leg");
    let legs = slice_of_each_leg.len().max(1);
    let mut seats: Vec<(usize, &Value)> =
        texts(order, "booking_ids").enumerate().filter_map(|(place, id)| Some((place, *bookings.get(id)?))).collect();
    let created_at = seats.first().map(|(_, booking)| &booking["created_at"]);
    let cancelled = seats.iter().all(|(_, booking)| booking["status"] == "cancelled");
    seats.retain(|(_, booking)| cancelled || booking["status"] != "cancelled");
    seats.sort_by_key(|(place, _)| place % legs);
    let mut slices: Vec<(Option<&Value>, Vec<Value>)> = Vec::new();
    for (place, booking) in &seats {
        let known = ["flight_id", "date", "origin", "destination"].map(|name| Some((name, booking.get(name)?.clone())));
        let leg: Value = known.into_iter().flatten().collect();
        let slice = slice_of_each_leg.get(place % legs);
        if slices.last().is_none_or(|(last, _)| *last != slice) {
            slices.push((slice, Vec::new()));
        }
        let Some((_, segments)) = slices.last_mut() else { continue };
        let passenger = &order["passengers"][place / legs]["id"];
        let same = |segment: &&mut Value| segment["flight_id"] == leg["flight_id"] && segment["date"] == leg["date"];
        match segments.iter_mut().find(same).and_then(|segment| segment["passenger_ids"].as_array_mut()) {
            Some(passengers) => passengers.push(passenger.clone()),
            None => {
                let mut segment = segment(&leg, world);
                segment["passenger_ids"] = json!([passenger]);
                segments.push(segment);
            }
        }
    }
    let id = text(order, "id");
    json!({
        "id": id,
        "created_at": created_at,
        "cancelled_at": seats.iter().filter_map(|(_, booking)| booking["cancelled_at"].as_str()).max(),
        "cancelled": cancelled,
        "cancellation": cancellations::latest(id, world).filter(|quote| cancelled && !quote["confirmed_at"].is_null()),
        "total": money(seats.iter().filter_map(|(_, booking)| booking["price"].as_f64()).sum()),
        "slices": slices.into_iter().map(|(_, segments)| segments).collect::<Value>(),
        "passengers": order["passengers"],
        "metadata": order["metadata"],
        "paid_at": order["paid_at"],
        "payment_required_by": order["payment_required_by"],
    })
}

//! Bookings: making, finding, moving and cancelling them.
//!
//! Nothing counts seats up or down. A confirmed booking is in the `seat` index, so the count is
//! right after any patch, fork or dropped write.

use serde_json::Value;
use stuntbox_kit::json::{field, nfc, quote, text};
use stuntbox_kit::{Pager, Patched, Problem, Record, ToolError, Tx, World};

use crate::flights::{self, Departure};
use crate::{BOOKINGS, FLIGHTS};

pub fn seat_held(booking: &Value) -> Vec<String> {
    let held = text(booking, "status") == "confirmed";
    held.then(|| flights::seat(text(booking, "flight_id"), text(booking, "date"))).into_iter().collect()
}

/// The same for one name in any case and with any spacing.
pub fn name_key(name: &str) -> String {
    nfc(name).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The fields of a booking that follow from its flight and date.
pub fn fare(departure: &Departure<'_>) -> [(&'static str, Value); 3] {
    let end = |name| (name, field(departure.flight, name).clone());
    [end("origin"), end("destination"), ("price", departure.price().clone())]
}

pub fn book(args: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let fare = fare(&Departure::on_sale(tx, text(args, "flight_id"), text(args, "date"))?);
    let id = tx.next_id(BOOKINGS);
    let given = |name| (name, field(args, name).clone());
    let start = [("id", id.as_str().into()), given("flight_id"), given("date"), given("passenger_name")];
    let times = [("created_at", tx.now().to_string().into()), ("cancelled_at", Value::Null)];
    let booking: Value = start.into_iter().chain([("status", "confirmed".into())]).chain(fare).chain(times).collect();
    tx.put(BOOKINGS, &id, booking);
    Ok(Value::from_iter([("booking_id", id), ("status", "confirmed".to_owned())]))
}

/// No nearest id is suggested: it would be someone else's booking.
pub fn get<'a>(args: &Value, world: &'a World) -> Result<&'a Record, ToolError> {
    let id = text(args, "booking_id");
    world.get(BOOKINGS, id).ok_or_else(|| {
        let message = format!("booking_id: there is no booking {}; list_bookings shows those that exist", quote(id));
        ToolError::not_found("booking_id", message)
    })
}

pub fn list(args: &Value, pager: Pager<'_>, world: &World) -> Result<Value, ToolError> {
    let copy = |booking: &&Record| Value::clone(booking);
    let page = match args["passenger_name"].as_str() {
        Some(name) => {
            let own = world.find(BOOKINGS, "passenger", &name_key(name));
            pager.take_rising(own.map(|(id, booking)| (world.position(BOOKINGS, id), booking)), copy)
        }
        None => pager.take_rising(world.list_after(BOOKINGS, pager.after()?), copy),
    };
    Ok(page?.into_list(BOOKINGS))
}

pub fn change(args: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut booking = confirmed(args, tx, "is cancelled and cannot be changed; make a new one with book_flight")?;
    if args["flight_id"].is_null() && args["date"].is_null() {
        return Err(ToolError::invalid("flight_id", "nothing to change; give a new flight_id, a new date or both"));
    }
    let wanted = |name| args[name].as_str().unwrap_or(text(&booking, name)).to_owned();
    let (flight_id, date) = (wanted("flight_id"), wanted("date"));
    // A repeat of a change that went through keeps its seat and its price.
    if booking["flight_id"] == *flight_id && booking["date"] == *date {
        return Ok(receipt(&booking));
    }
    let fare = fare(&Departure::on_sale(tx, &flight_id, &date)?);
    for (name, value) in fare.into_iter().chain([("flight_id", flight_id.into()), ("date", date.into())]) {
        booking[name] = value;
    }
    Ok(store(booking, tx))
}

pub fn cancel(args: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut booking = confirmed(args, tx, "is already cancelled")?;
    booking["status"] = "cancelled".into();
    booking["cancelled_at"] = tx.now().to_string().into();
    Ok(store(booking, tx))
}

fn confirmed(args: &Value, world: &World, otherwise: &str) -> Result<Value, ToolError> {
    let booking = get(args, world)?;
    if booking["status"] != "confirmed" {
        return Err(ToolError::conflict("booking_id", format!("booking {} {otherwise}", text(booking, "id"))));
    }
    Ok(Value::clone(booking))
}

fn store(booking: Value, tx: &mut Tx) -> Value {
    let receipt = receipt(&booking);
    tx.put(BOOKINGS, text(&receipt, "id"), booking);
    receipt
}

fn receipt(booking: &Value) -> Value {
    let fields = booking.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value.clone()));
    [("booking_id", booking["id"].clone())].into_iter().chain(fields).collect()
}

/// A scenario tells of what has been, so its bookings may be in the past or on a cancelled day.
pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let now = Value::from(tx.now().to_string());
    let place = |name| (name, Value::Null);
    let mut booking = patched.filled([
        place("flight_id"),
        place("date"),
        place("passenger_name"),
        ("status", "confirmed".into()),
        place("origin"),
        place("destination"),
        place("price"),
        ("created_at", now.clone()),
        place("cancelled_at"),
    ])?;
    let given = |name| !patched.patch[name].is_null();
    match (booking["status"] == "cancelled", booking["cancelled_at"].is_null()) {
        (true, true) => booking["cancelled_at"] = now,
        (false, false) if given("cancelled_at") => {
            return Err(Problem::at("cancelled_at", "is set, but the status is not \"cancelled\""));
        }
        (false, false) => booking["cancelled_at"] = Value::Null,
        _ => {}
    }
    // The schema says that these are required.
    let (Some(flight_id), Some(date)) = (booking["flight_id"].as_str(), booking["date"].as_str()) else {
        return Ok(booking);
    };
    let moved = patched.before.is_none_or(|before| before["flight_id"] != flight_id || before["date"] != date);
    match tx.get(FLIGHTS, flight_id) {
        Some(flight) => {
            for (name, value) in fare(&Departure::new(tx, flight, date)) {
                if booking[name].is_null() || moved && !given(name) {
                    booking[name] = value;
                }
            }
        }
        None if moved => return Err(Problem::at("flight_id", flights::unknown(tx, flight_id))),
        None => {}
    }
    Ok(booking)
}

//! Flights: the timetable, and what is on sale on a given day.

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use stuntbox_kit::json::{field, quote, text};
use stuntbox_kit::{Pager, Patched, Problem, ToolError, Tx, World, date, names};

use crate::{BOOKINGS, FLIGHTS, MAX_HINTS, airports};

/// One flight on one day.
pub struct Departure<'a> {
    world: &'a World,
    pub flight: &'a Value,
    pub date: &'a str,
}

impl<'a> Departure<'a> {
    pub fn new(world: &'a World, flight: &'a Value, date: &'a str) -> Self {
        Self { world, flight, date }
    }

    /// The departure, if a seat on it can be had.
    pub fn on_sale(tx: &'a Tx, flight_id: &str, date: &'a str) -> Result<Self, ToolError> {
        let flight = tx.get(FLIGHTS, flight_id).ok_or_else(|| {
            let message = format!("flight_id: {} Ids come from search_flights.", unknown(tx, flight_id));
            ToolError::not_found("flight_id", message)
        })?;
        airports::require_day_ahead(tx, text(flight, "origin"), date)?;
        let departure = Self::new(tx, flight, date);
        let refusal = |code, state: &str| {
            let message = format!("flight {flight_id} is {state} on {date}; choose another flight or date");
            Err(ToolError::new(409, code, message).at("flight_id"))
        };
        if departure.is_cancelled() {
            refusal("conflict", "cancelled")
        } else if departure.seats_left() == 0 {
            refusal("sold_out", "sold out")
        } else {
            Ok(departure)
        }
    }

    fn field(&self, name: &str) -> &'a Value {
        field(field(self.flight, "days"), self.date).get(name).unwrap_or_else(|| field(self.flight, name))
    }

    pub fn price(&self) -> &'a Value {
        self.field("price")
    }

    pub fn dollars(&self) -> f64 {
        self.price().as_f64().unwrap_or(0.0)
    }

    pub fn has_seats(&self, seats: usize) -> bool {
        !self.is_cancelled() && self.seats_left() >= seats as u64
    }

    pub fn is_cancelled(&self) -> bool {
        self.field("cancelled") == true
    }

    /// A scenario may hold more bookings than seats; then none is left.
    fn seats_left(&self) -> u64 {
        let taken = self.world.count(BOOKINGS, "seat", &seat(text(self.flight, "id"), self.date));
        self.field("seats").as_u64().unwrap_or(0).saturating_sub(taken as u64)
    }

    /// When it leaves and lands. There are no such times past the end of the calendar.
    pub fn times(&self) -> Option<(Timestamp, Timestamp)> {
        let local = date::parse_exact(self.date)?.to_datetime(clock_time(text(self.flight, "departs"))?);
        let start = airports::zone(self.world, text(self.flight, "origin")).to_timestamp(local).ok()?;
        let minutes = SignedDuration::from_mins(field(self.flight, "duration_minutes").as_i64()?);
        Some((start, start.checked_add(minutes).ok()?))
    }

    /// The local time at the destination.
    pub fn arrival(&self) -> DateTime {
        let zone = airports::zone(self.world, text(self.flight, "destination"));
        self.times().map_or(DateTime::MAX, |(_, end)| zone.to_datetime(end))
    }

    /// The departure as a search lists it.
    pub fn describe(&self) -> Value {
        let arrival = self.arrival();
        let same = |name| (name, field(self.flight, name).clone());
        Value::from_iter([
            ("flight_id", field(self.flight, "id").clone()),
            same("origin"),
            same("destination"),
            ("date", self.date.into()),
            ("price", self.price().clone()),
            ("seats_left", self.seats_left().into()),
            same("departs"),
            ("arrives", hours_and_minutes(arrival.time()).into()),
            ("arrival_date", arrival.date().to_string().into()),
            same("duration_minutes"),
            same("airline"),
        ])
    }
}

/// The key of the `route` index of flights.
pub fn route(origin: &str, destination: &str) -> String {
    [origin, destination].concat()
}

/// The key of the `seat` index of bookings.
pub fn seat(flight_id: &str, date: &str) -> String {
    [date, flight_id].concat()
}

pub fn unknown(world: &World, flight_id: &str) -> String {
    let message = names::unknown("flight", flight_id, world.list(FLIGHTS).take(MAX_HINTS).map(|(id, _)| &**id));
    if message.ends_with('?') { message } else { message + "." }
}

pub fn search(args: &Value, pager: Pager<'_>, tx: &Tx) -> Result<Value, ToolError> {
    let (origin, destination, date) = (text(args, "origin"), text(args, "destination"), text(args, "date"));
    airports::require(tx, "origin", origin)?;
    airports::require(tx, "destination", destination)?;
    if origin == destination {
        return Err(ToolError::invalid("destination", format!("destination {destination} is also the origin")));
    }
    airports::require_day_ahead(tx, origin, date)?;
    // The bits of a price have its order, since none is below zero.
    let place = |one: &Departure<'_>| (one.dollars().abs().to_bits(), tx.position(FLIGHTS, text(one.flight, "id")));
    let mut found: Vec<_> = direct(tx, origin, destination, date, 1).map(|one| (place(&one), one)).collect();
    found.sort_by_key(|(place, _)| *place);
    Ok(pager.take_rising(found.into_iter(), Departure::describe)?.into_list(FLIGHTS))
}

/// The departures on a route that have this many seats on sale.
pub fn direct<'a>(
    world: &'a World,
    origin: &str,
    destination: &str,
    date: &'a str,
    seats: usize,
) -> impl Iterator<Item = Departure<'a>> + use<'a> {
    let flights = world.find(FLIGHTS, "route", &route(origin, destination));
    flights.map(|(_, flight)| Departure::new(world, flight, date)).filter(move |departure| departure.has_seats(seats))
}

pub fn complete(patched: &Patched<'_>) -> Result<Value, Problem> {
    let mut flight = patched.filled([
        ("origin", Value::Null),
        ("destination", Value::Null),
        ("price", Value::Null),
        ("seats", 100.into()),
        ("departs", "12:00".into()),
        ("duration_minutes", 180.into()),
        ("airline", "Bluejay Air".into()),
        ("days", json!({})),
    ])?;
    if flight["origin"].is_string() && flight["origin"] == flight["destination"] {
        return Err(Problem::at("destination", format!("{} is also the origin", flight["origin"])));
    }
    let departs = text(&flight, "departs");
    let time = clock_time(departs).ok_or_else(|| {
        Problem::at("departs", format!("{} is not a time of day; write it like \"08:30\"", quote(departs)))
    })?;
    flight["departs"] = hours_and_minutes(time).into();
    Ok(flight)
}

fn clock_time(text: &str) -> Option<Time> {
    let (hour, minute) = text.strip_suffix(":00").filter(|rest| rest.contains(':')).unwrap_or(text).split_once(':')?;
    Time::new(hour.parse().ok()?, minute.parse().ok().filter(|_| minute.len() == 2)?, 0, 0).ok()
}

fn hours_and_minutes(time: Time) -> String {
    format!("{:02}:{:02}", time.hour(), time.minute())
}

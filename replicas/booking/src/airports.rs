//! Airports: which codes are known, and what day it is at each.

use jiff::tz::TimeZone;
use serde_json::Value;
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World, date, names, time_zone};

use crate::{AIRPORTS, FLIGHTS};

/// A code that a flight uses is known without a record, so a scenario can add a route in one line.
pub fn require(world: &World, argument: &str, code: &str) -> Result<(), ToolError> {
    if is_known(world, code) {
        return Ok(());
    }
    let message = as_city(world, code).unwrap_or_else(|| {
        names::unknown("airport", code, world.list(AIRPORTS).take(crate::MAX_HINTS).map(|(id, _)| &**id))
    });
    Err(ToolError::invalid(argument, format!("{argument}: {message}")))
}

pub fn is_known(world: &World, code: &str) -> bool {
    world.get(AIRPORTS, code).is_some() || world.count(FLIGHTS, "airport", code) > 0
}

/// What to say of a code that is a city's and no airport's.
pub fn as_city(world: &World, code: &str) -> Option<String> {
    let in_city: Vec<&str> = world.find(AIRPORTS, "city_code", code).map(|(id, _)| &**id).collect();
    (!in_city.is_empty() && !is_known(world, code))
        .then(|| format!("{} is a city; use one of its airports: {}", quote(code), in_city.join(", ")))
}

/// An airport without a record keeps UTC.
pub fn zone(world: &World, code: &str) -> TimeZone {
    world.get(AIRPORTS, code).and_then(|airport| time_zone(airport).ok()).unwrap_or(TimeZone::UTC)
}

/// Refuses a date that is over at `origin`.
pub fn require_day_ahead(tx: &Tx, origin: &str, date: &str) -> Result<(), ToolError> {
    let day = date::parse(date).map_err(|why| ToolError::invalid("date", why))?;
    let today = zone(tx, origin).to_datetime(tx.now()).date();
    if day < today {
        return Err(ToolError::invalid("date", format!("date {day} is in the past; today at {origin} is {today}")));
    }
    Ok(())
}

pub fn complete(patched: &Patched<'_>) -> Result<Value, Problem> {
    let code = patched.id;
    if code.len() != 3 || !code.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return Err(Problem::new(format!("an airport's key is three capital letters, not {}", quote(code))));
    }
    let name = Some(text(&patched.record, "city")).filter(|city| !city.is_empty()).unwrap_or(code);
    let airport = patched.filled([
        ("name", name.into()),
        ("city", name.into()),
        ("city_code", Value::Null),
        ("country_code", Value::Null),
        ("time_zone", "UTC".into()),
    ])?;
    time_zone(&airport).map(|_| airport)
}

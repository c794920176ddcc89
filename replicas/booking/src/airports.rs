//! Airports: which codes are known, and what day it is at each.

use jiff::tz::TimeZone;
use serde_json::Value;
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World, date, names, time_zone};

use crate::{AIRPORTS, FLIGHTS};

/// A code that a flight uses is known without a record, so a scenario can add a route in one line.
pub fn require(world: &World, argument: &str, code: &str) -> Result<(), ToolError> {
    if world.get(AIRPORTS, code).is_some() || world.count(FLIGHTS, "airport", code) > 0 {
        return Ok(());
    }
    let in_city: Vec<&str> = world.find(AIRPORTS, "city_code", code).map(|(id, _)| &**id).collect();
    let message = if in_city.is_empty() {
        names::unknown("airport", code, world.list(AIRPORTS).take(crate::MAX_HINTS).map(|(id, _)| &**id))
    } else {
        format!("{} is a city; use one of its airports: {}", quote(code), in_city.join(", "))
    };
    Err(ToolError::invalid(argument, format!("{argument}: {message}")))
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

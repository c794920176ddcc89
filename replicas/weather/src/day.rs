//! One city's weather on one day.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use stuntbox_kit::json::text;
use stuntbox_kit::{Problem, ToolError, Tx, date, time_zone};

use crate::cities;

pub const MAX_DAYS_AHEAD: i64 = 16;
/// How far a temperature that has to give way ends up from the other one.
const SPREAD_F: f64 = 10.0;

pub fn get_weather(args: &Value, tx: &Tx) -> Result<Value, ToolError> {
    let city = cities::find(tx, text(args, "city"))?;
    let today = today(city, tx.now());
    let date = date::parse_exact(text(args, "date")).unwrap_or(today);
    let why = match today.duration_until(date).as_hours() / 24 {
        0..=MAX_DAYS_AHEAD => return Ok(on(city, date)),
        ..0 => "in the past".to_owned(),
        _ => format!("more than {MAX_DAYS_AHEAD} days ahead"),
    };
    Err(ToolError::invalid("date", format!("date {date} is {why}; today in {} is {today}", text(city, "city"))))
}

pub fn today(city: &Value, now: jiff::Timestamp) -> Date {
    time_zone(city).unwrap_or(TimeZone::UTC).to_datetime(now).date()
}

pub fn on(city: &Value, date: Date) -> Value {
    let date = date.to_string();
    let overrides = &city["days"][&date];
    let field = |name| overrides.get(name).unwrap_or(&city[name]);
    let mut day = json!({
        "city": city["city"],
        "date": date,
        "forecast": field("forecast"),
        "high_f": field("high_f"),
        "low_f": field("low_f"),
        "rain_chance": field("rain_chance"),
    });
    if let Ok((low, high)) = temperatures(&day, overrides) {
        (day["low_f"], day["high_f"]) = (low, high);
    }
    day
}

/// The low and the high of `day`. Where they cross, the one that `stated` leaves out gives way,
/// so that `high_f: 30` alone makes a cold day.
pub fn temperatures(day: &Value, stated: &Value) -> Result<(Value, Value), Problem> {
    let (low, high) = (day["low_f"].clone(), day["high_f"].clone());
    let crossed = low.as_f64().zip(high.as_f64()).filter(|(low, high)| low > high);
    match (crossed, stated["low_f"].is_null(), stated["high_f"].is_null()) {
        (None, ..) => Ok((low, high)),
        (Some((_, degrees)), true, _) => Ok((((degrees - SPREAD_F).round() as i64).into(), high)),
        (Some((degrees, _)), false, true) => Ok((low, ((degrees + SPREAD_F).round() as i64).into())),
        _ => Err(Problem::at("low_f", format!("{low} is above high_f, which is {high}"))),
    }
}

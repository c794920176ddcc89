//! Airports, and the city codes that stand for several of them.

use serde_json::{Value, json};
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::place::may_be_real;
use stuntbox_kit::{ToolError, World};

use crate::AIRPORTS;

const MAX_SUGGESTIONS: usize = 50;

/// The airports that a code stands for.
pub fn airports<'a>(world: &'a World, code: &'a str) -> Vec<&'a str> {
    let in_city: Vec<&str> = world.find(AIRPORTS, "city_code", code).map(|(id, _)| &**id).collect();
    if in_city.is_empty() || world.get(AIRPORTS, code).is_some() { vec![code] } else { in_city }
}

/// An airport's record, or for a city `{id, airports}`.
pub fn describe(world: &World, code: &str) -> Value {
    match (world.get(AIRPORTS, code), airports(world, code)) {
        (Some(airport), _) => Value::clone(airport),
        (None, codes) if codes == [code] => json!({"id": code, "name": code, "city": code, "time_zone": "UTC"}),
        (None, codes) => {
            json!({"id": code, "airports": codes.iter().map(|code| describe(world, code)).collect::<Value>()})
        }
    }
}

/// Duffel serves every real place, so one that we lack is our gap.
pub fn check_is_no_gap(name: &str) -> Result<(), ToolError> {
    if may_be_real(name) {
        let advice = "if it is a real one, add it to the scenario's state";
        return Err(ToolError::unsupported(format!("`airports` has no place {}; {advice}", quote(name))));
    }
    Ok(())
}

pub fn suggest(query: &str, world: &World) -> Result<Value, ToolError> {
    let (code, words) = (query.trim().to_uppercase(), query.trim().to_lowercase());
    let named =
        |airport: &Value| ["name", "city"].iter().any(|field| text(airport, field).to_lowercase().contains(&words));
    let by_code = airports(world, &code).into_iter().filter(|code| world.get(AIRPORTS, code).is_some());
    let mut codes: Vec<&str> = by_code.collect();
    if codes.is_empty() {
        codes.extend(
            world.list(AIRPORTS).filter(|(_, airport)| named(airport)).map(|(id, _)| &**id).take(MAX_SUGGESTIONS),
        );
    }
    if codes.is_empty() {
        check_is_no_gap(query)?;
    }
    Ok(codes.iter().map(|code| describe(world, code)).collect())
}

//! The weather service: a replica of each city's weather on each day, which only reads, and its
//! Open-Meteo and OpenWeatherMap doors.

mod cities;
mod day;
mod definition;
mod doors;
mod outlook;
mod places;
mod sky;
mod sun;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use outlook::{Moment, Outlook};
pub use places::Place;
use serde_json::Value;
pub use sky::Sky;
use stuntbox_kit::json::text;
use stuntbox_kit::{Definition, PastCall, Patched, Problem, Replica, Request, ToolError, Tx, World};
use stuntbox_wire::Service;

/// The unlisted tool by which a vendor's door turns a name, a number or coordinates into cities.
pub const FIND_PLACES: &str = "weather_find_places";
const WEATHER: &str = "weather";

/// `fixture` is its part of the default fixture.
pub fn service(fixture: &'static str) -> Service {
    Service {
        fixture,
        is_default: true,
        doors: vec![doors::open_meteo::door(), doors::openweather::door()],
        ..Service::new(Arc::new(Weather::default()))
    }
}

pub struct Weather {
    definition: Definition,
}

impl Default for Weather {
    fn default() -> Self {
        Self { definition: definition::definition() }
    }
}

impl Replica for Weather {
    fn definition(&self) -> &Definition {
        &self.definition
    }

    fn call(&self, request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
        let Request { args, extra, .. } = *request;
        match request.tool {
            "get_weather" => day::get_weather(args, tx).map_err(|error| places::as_gap(error, args, extra)),
            FIND_PLACES => places::find(args, extra, tx),
            other => Err(ToolError::broken(format!("weather has no code for the tool {other}"))),
        }
    }

    fn proper_name(&self, name: &str, world: &World) -> Option<String> {
        cities::find(world, name).ok().map(|city| text(city, "city").to_owned())
    }

    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let args = call.request.args;
        let is_today = call.request.tool == "get_weather" && args.get("date").is_none();
        let city = cities::find(world, text(args, "city")).ok().filter(|_| is_today);
        city.map(|city| ("date", day::today(city, call.at).to_string().into())).into_iter().collect()
    }

    /// The vendors have their own words for a forecast, and a search for a place gives no weather.
    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        let place = |city: &Value| Value::from_iter(["city", "region", "country"].map(|name| text(city, name)));
        let mut shown = call.vendor.map(|_| call.result.clone())?;
        if let Some(cities) = shown.get("cities").and_then(Value::as_array) {
            return Some(cities.iter().map(place).collect());
        }
        shown.as_object_mut()?.shift_remove("forecast");
        Some(shown)
    }

    fn complete(&self, patched: Patched<'_>, _tx: &Tx) -> Result<Value, Problem> {
        cities::complete(&patched)
    }
}

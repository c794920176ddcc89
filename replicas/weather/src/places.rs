//! Cities as the vendors' APIs ask for them: by the start of a name, by number or by coordinates.

use std::collections::HashSet;

use serde_json::{Value, json};
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::place::may_be_real;
use stuntbox_kit::{Record, ToolError, Tx, World};

use crate::{WEATHER, cities};

/// A point farther than this from every city has no weather. It is less than a degree of latitude.
const REACH_KM: f64 = 100.0;
const MAX_FOUND: usize = 100;

/// Where a city's record says that it is.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a>(pub &'a Value);

impl<'a> Place<'a> {
    /// What `get_weather` calls it.
    pub fn key(self) -> &'a str {
        text(self.0, "city")
    }

    /// Its name without a region.
    pub fn name(self) -> &'a str {
        cities::split(self.0).0
    }

    pub fn number(self) -> u64 {
        1_000_000 + (cities::fraction_of(self.key(), 2) * 1e9) as u64
    }

    pub fn latitude(self) -> f64 {
        self.0["latitude"].as_f64().unwrap_or(0.0)
    }

    pub fn longitude(self) -> f64 {
        self.0["longitude"].as_f64().unwrap_or(0.0)
    }

    pub fn elevation_m(self) -> f64 {
        self.0["elevation_m"].as_f64().unwrap_or(0.0)
    }

    fn km_from(self, latitude: f64, longitude: f64) -> f64 {
        let (here, there) = (self.latitude().to_radians(), latitude.to_radians());
        let apart = (self.longitude() - longitude).to_radians();
        6371.0 * (here.sin() * there.sin() + here.cos() * there.cos() * apart.cos()).clamp(-1.0, 1.0).acos()
    }
}

/// The keys of the `number` index.
pub fn numbers(city: &Value) -> Vec<String> {
    vec![Place(city).number().to_string()]
}

/// The keys of the `latitude` index.
pub fn bands(city: &Value) -> Vec<String> {
    vec![band(Place(city).latitude())]
}

fn band(latitude: f64) -> String {
    (latitude.floor() as i64).to_string()
}

/// The `extra` of a call from a vendor that serves every real place. It may also name the `country_code` to look in.
pub fn worldwide() -> Value {
    json!({"worldwide": true})
}

fn lacking(name: &str, extra: &Value) -> Option<ToolError> {
    let message =
        || format!("`weather` has no city {}; if it is a real one, add it to the scenario's state", quote(name));
    (extra["worldwide"] == true && may_be_real(name)).then(|| ToolError::unsupported(message()))
}

/// An error of `get_weather`, as our gap if it is about a city that a vendor would know.
pub fn as_gap(error: ToolError, args: &Value, extra: &Value) -> ToolError {
    if error.code == "not_found" { lacking(text(args, "city"), extra).unwrap_or(error) } else { error }
}

pub fn find(args: &Value, extra: &Value, tx: &Tx) -> Result<Value, ToolError> {
    let cities = if let Some((latitude, longitude)) = args["latitude"].as_f64().zip(args["longitude"].as_f64()) {
        vec![nearest(tx, latitude, longitude)?]
    } else if let Some(id) = args.get("id") {
        let found = tx.find(WEATHER, "number", &id.to_string()).next();
        let message = format!("no city in `weather` has the id {id}; its ids are not the vendor's");
        let missing = if extra["worldwide"] == true {
            ToolError::unsupported(message)
        } else {
            ToolError::not_found("id", format!("no city has the id {id}"))
        };
        vec![found.ok_or(missing)?.1]
    } else if let Some(city) = args["city"].as_str() {
        vec![cities::find(tx, city)?]
    } else {
        let (name, country) = (text(args, "name"), extra["country_code"].as_str());
        let mut found = starting_with(tx, name);
        found.retain(|city| country.is_none_or(|code| code.eq_ignore_ascii_case(text(city, "country_code"))));
        lacking(name, extra).filter(|_| found.is_empty()).map_or(Ok(found), Err)?
    };
    Ok(json!({"now": tx.now().to_string(), "cities": cities}))
}

/// The real services have weather for every point, so one that is far from all cities is our gap.
fn nearest(world: &World, latitude: f64, longitude: f64) -> Result<&Record, ToolError> {
    let close = [-1.0, 0.0, 1.0].into_iter().flat_map(|off| world.find(WEATHER, "latitude", &band(latitude + off)));
    let measured = close.map(|(_, city)| (Place(city).km_from(latitude, longitude), city));
    let nearest = measured.filter(|(km, _)| *km <= REACH_KM).min_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, city)| city).ok_or_else(|| {
        ToolError::unsupported(format!(
            "no city in `weather` lies within {REACH_KM} km of latitude {latitude}, longitude {longitude}"
        ))
    })
}

/// The city that `get_weather` would take comes first. One or two letters match only a whole name.
fn starting_with<'a>(world: &'a World, name: &str) -> Vec<&'a Record> {
    let start = cities::words(name).join(" ");
    let end = if start.chars().count() < 3 { start.clone() } else { format!("{start}{}", char::MAX) };
    let others = world.scan(WEATHER, "name", start..=end).map(|(_, city)| city);
    let mut seen = HashSet::new();
    let all = cities::find(world, name).ok().into_iter().chain(others);
    all.filter(|city| seen.insert(text(city, "city"))).take(MAX_FOUND).collect()
}

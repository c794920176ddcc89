//! A city's weather in OpenWeatherMap's shapes.

use jiff::Timestamp;
use serde_json::{Value, json};
use stuntbox_kit::json::text;

use crate::{Moment, Outlook, Place, Sky};

const HOUR: i64 = 3600;
const STEP_HOURS: i64 = 3;

#[derive(Debug, Clone, Copy)]
pub enum Units {
    Standard,
    Metric,
    Imperial,
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0 + 0.0
}

impl Units {
    fn temperature(self, fahrenheit: f64) -> f64 {
        let celsius = (fahrenheit - 32.0) / 1.8;
        rounded(match self {
            Self::Standard => celsius + 273.15,
            Self::Metric => celsius,
            Self::Imperial => fahrenheit,
        })
    }

    fn speed(self, mph: f64) -> f64 {
        rounded(if matches!(self, Self::Imperial) { mph } else { mph * 0.447_04 })
    }
}

fn part_of_day(at: &Moment) -> char {
    if at.sun > 0.0 { 'd' } else { 'n' }
}

fn condition(at: &Moment) -> Value {
    let (id, main, description, icon) = match at.sky {
        Sky::Clear => (800, "Clear", "clear sky", "01"),
        Sky::PartlyCloudy => (802, "Clouds", "scattered clouds", "03"),
        Sky::Cloudy => (804, "Clouds", "overcast clouds", "04"),
        Sky::Fog => (741, "Fog", "fog", "50"),
        Sky::Drizzle => (301, "Drizzle", "drizzle", "09"),
        Sky::Rain => (501, "Rain", "moderate rain", "10"),
        Sky::HeavyRain => (502, "Rain", "heavy intensity rain", "10"),
        Sky::Snow => (601, "Snow", "snow", "13"),
        Sky::Thunderstorm => (211, "Thunderstorm", "thunderstorm", "11"),
    };
    json!({"id": id, "main": main, "description": description, "icon": format!("{icon}{}", part_of_day(at))})
}

/// What the current weather and a step of a forecast have in common. Rain is that of `hours`.
fn reading(time: i64, at: &Moment, (low, high): (f64, f64), hours: i64, units: Units) -> Value {
    let mut reading = json!({
        "dt": time,
        "weather": [condition(at)],
        "main": {
            "temp": units.temperature(at.temperature_f),
            "feels_like": units.temperature(at.temperature_f),
            "temp_min": units.temperature(low),
            "temp_max": units.temperature(high),
            "pressure": at.sky.pressure_hpa() as i64,
            "humidity": at.humidity.round() as i64,
        },
        "visibility": at.sky.visibility_m().min(10_000.0) as i64,
        "wind": {"speed": units.speed(at.wind_mph), "deg": Moment::WIND_DIRECTION as i64, "gust": units.speed(at.gusts_mph())},
        "clouds": {"all": at.sky.cloud_percent() as i64},
    });
    for (name, an_hour) in [("rain", at.rain_mm()), ("snow", at.snow_mm())] {
        if an_hour > 0.0 {
            reading[name] = json!({format!("{hours}h"): rounded(an_hour * hours as f64)});
        }
    }
    reading
}

fn city(outlook: &Outlook, today: &Moment) -> Value {
    let place = outlook.place();
    json!({
        "id": place.number(),
        "name": place.name(),
        "coord": {"lon": place.longitude(), "lat": place.latitude()},
        "country": text(place.0, "country_code"),
        "population": place.0["population"],
        "timezone": outlook.zone.to_offset(outlook.now).seconds(),
        "sunrise": today.sunrise,
        "sunset": today.sunset,
    })
}

pub fn current(outlook: &Outlook, units: Units) -> Value {
    let now = outlook.at(outlook.now.as_second());
    let city = city(outlook, &now);
    // These are the spread across the city at this moment, and not the day's low and high.
    let mut reply = reading(outlook.now.as_second(), &now, (now.temperature_f, now.temperature_f), 1, units);
    for name in ["coord", "timezone", "id", "name"] {
        reply[name] = city[name].clone();
    }
    reply["sys"] = json!({"country": city["country"], "sunrise": now.sunrise, "sunset": now.sunset});
    (reply["base"], reply["cod"]) = ("stations".into(), 200.into());
    reply
}

pub fn forecast(outlook: &Outlook, steps: i64, units: Units) -> Value {
    let (now, step) = (outlook.now.as_second(), STEP_HOURS * HOUR);
    let entry = |time: i64| {
        let at = outlook.at(time);
        // A step's range covers its three hours, so that a day's steps together reach its low and high.
        let hours =
            (0..STEP_HOURS * 2).map(|half| outlook.at(time + half * HOUR / 2)).filter(|hour| hour.date == at.date);
        let widen = |(low, high): (f64, f64), hour: Moment| (low.min(hour.temperature_f), high.max(hour.temperature_f));
        let mut entry = reading(time, &at, hours.fold((at.temperature_f, at.temperature_f), widen), STEP_HOURS, units);
        entry["pop"] = rounded(at.rain_chance / 100.0).into();
        entry["sys"] = json!({"pod": part_of_day(&at)});
        entry["dt_txt"] =
            Timestamp::from_second(time).unwrap_or(outlook.now).strftime("%Y-%m-%d %H:%M:%S").to_string().into();
        entry
    };
    let list: Value = (1..=steps).map(|number| entry(now - now.rem_euclid(step) + number * step)).collect();
    json!({"cod": "200", "message": 0, "cnt": steps, "list": list, "city": city(outlook, &outlook.at(now))})
}

/// A result of the geocoding API.
pub fn location(city: &Value) -> Value {
    let place = Place(city);
    let (country, state) = (text(city, "country_code"), text(city, "region"));
    json!({"name": place.name(), "lat": place.latitude(), "lon": place.longitude(), "country": country, "state": state})
}

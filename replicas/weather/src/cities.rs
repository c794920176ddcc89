//! Cities: finding one by what an agent calls it, and completing one that a scenario adds.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, quote, show, text};
use stuntbox_kit::{Patched, Problem, Record, ToolError, World, names, random_fraction, time_zone};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::sky::Sky;
use crate::{WEATHER, day};

/// No city's name has more words. It bounds the work that a long argument can cause.
const MAX_WORDS: usize = 8;
/// A refusal looks among this many cities for the one that was meant.
const MAX_HINTS: usize = 500;
/// What people write for a country, beside its name and code.
const COUNTRIES: [(&str, &str); 3] =
    [("US", "USA United States of America"), ("GB", "UK Great Britain"), ("BR", "Brasil")];

/// The words of a name, without case, accents or punctuation. `D.C.` is one word.
pub fn words(name: &str) -> Vec<String> {
    let plain: String = name.nfkd().filter(|c| !is_combining_mark(*c) && !matches!(c, '.' | '\'' | '’')).collect();
    plain.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// A key's name and region: `Portland, Maine` has both.
pub fn split(city: &Value) -> (&str, &str) {
    let key = text(city, "city");
    key.split_once(',').unwrap_or((key, ""))
}

/// The keys of the `name` index.
pub fn names(city: &Value) -> Vec<String> {
    let aliases = items(city, "aliases").iter().filter_map(Value::as_str);
    aliases.chain([split(city).0]).map(|name| words(name).join(" ")).collect()
}

/// Whether the words after a city's name fit it: Paris, Texas is not the Paris in France.
fn lies_in(city: &Value, place: &[String], after_comma: bool) -> bool {
    let fields = ["region", "region_code", "country", "country_code"].map(|field| text(city, field));
    let other_names = COUNTRIES.iter().filter(|(code, _)| city["country_code"] == *code).map(|(_, names)| *names);
    let known: Vec<String> = fields.into_iter().chain(other_names).chain([split(city).1]).flat_map(words).collect();
    // A city that says nothing of where it is may be anywhere, but Salem Heights is not Salem.
    known.is_empty() && after_comma || place.iter().all(|word| known.contains(word))
}

/// The city with this key, or else the first with this name that lies in the region after it.
pub fn find<'a>(world: &'a World, name: &str) -> Result<&'a Record, ToolError> {
    let by_words = || {
        let asked = words(name);
        let before_comma = words(name.split(',').next().unwrap_or(name)).len();
        (1..=asked.len().min(MAX_WORDS)).rev().find_map(|length| {
            let (name, place) = asked.split_at(length);
            let mut namesakes = world.find(WEATHER, "name", &name.join(" ")).map(|(_, city)| city);
            namesakes.find(|city| lies_in(city, place, length == before_comma))
        })
    };
    world.get(WEATHER, name).or_else(by_words).ok_or_else(|| {
        let known = world.list(WEATHER).take(MAX_HINTS).map(|(id, _)| &**id);
        ToolError::not_found("city", names::unknown("city", name, known))
    })
}

pub fn complete(patched: &Patched<'_>) -> Result<Value, Problem> {
    let (latitude, longitude) = somewhere_at_sea(patched.id);
    let sky = Sky::of(text(&patched.record, "forecast")).unwrap_or(Sky::Clear);
    let mut city = patched.filled([
        ("city", patched.id.into()),
        ("forecast", "clear".into()),
        ("high_f", 70.into()),
        ("low_f", 55.into()),
        ("rain_chance", sky.rain_chance().into()),
        ("wind_mph", 8.into()),
        ("humidity", 60.into()),
        ("days", json!({})),
        ("time_zone", "UTC".into()),
        ("latitude", latitude.into()),
        ("longitude", longitude.into()),
        ("elevation_m", 0.into()),
        ("population", 0.into()),
        ("aliases", json!([])),
    ])?;
    if city["city"] != patched.id {
        let message =
            format!("{} differs from the record's key {}; leave it out", show(&city["city"]), quote(patched.id));
        return Err(Problem::at("city", message));
    }
    time_zone(&city)?;
    let (low, high) = day::temperatures(&city, patched.patch)?;
    (city["low_f"], city["high_f"]) = (low, high);
    for (date, day) in city["days"].as_object().into_iter().flatten() {
        day::temperatures(day, day).map_err(|problem| problem.under(date).under("days"))?;
    }
    Ok(city)
}

/// A number from 0 up to 1 that depends only on a name and on what it is wanted for.
pub fn fraction_of(name: &str, purpose: u64) -> f64 {
    random_fraction(&name.bytes().map(u64::from).chain([purpose]).collect::<Vec<_>>())
}

/// Coordinates of its own for a city that has none, so that a search by name and then by
/// coordinates comes back to it. They lie in the South Pacific, far from any real city.
fn somewhere_at_sea(name: &str) -> (f64, f64) {
    let degrees = |axis: u64, from: f64, span: f64| ((from + span * fraction_of(name, axis)) * 100.0).round() / 100.0;
    (degrees(0, -55.0, 20.0), degrees(1, -160.0, 60.0))
}

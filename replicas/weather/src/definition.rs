//! The tools and the collection of the weather replica, as models and checks see them.

use serde_json::Value;
use stuntbox_kit::schema::{by_date, date, instant, integer, list, non_blank, number, object, text, with};
use stuntbox_kit::{Collection, Definition, Tool};

use crate::{FIND_PLACES, WEATHER, cities, places};

pub fn definition() -> Definition {
    let weather = Collection::new(WEATHER, "city", city())
        .derived(&["id", "city"])
        .permanent()
        .index("name", cities::names)
        .index("number", places::numbers)
        .index("latitude", places::bands);
    let get_weather = Tool::read(
        "get_weather",
        "Returns the forecast for a city on one day, from today up to 16 days ahead.",
        object([
            ("city", non_blank("The city's name. Add its state or country where two cities share the name.")),
            ("date?", date("The day, as YYYY-MM-DD. Leave it out for today in that city.")),
        ]),
    )
    .with_loose_name("city")
    .returns(object([
        ("city", text("The city that the name was taken for.")),
        ("date", date("The day, in that city.")),
        ("forecast", forecast()),
        ("high_f", temperature("highest")),
        ("low_f", temperature("lowest")),
        ("rain_chance", rain_chance()),
    ]));
    let find_places = Tool::read(
        FIND_PLACES,
        "Finds cities for the Open-Meteo and OpenWeatherMap APIs, by one of its arguments.",
        object([
            ("name?", text("A city's name, or the start of one.")),
            ("city?", text("One city, as get_weather takes it.")),
            ("id?", integer("The number that those APIs give a city.")),
            ("latitude?", between("Degrees north of a point in or near the city.", -90, 90)),
            ("longitude?", between("Degrees east of that point.", -180, 180)),
        ]),
    )
    .returns(object([("now", instant("The time of the call.")), ("cities", list("The best first.", city()))]));
    Definition::new(
        "weather",
        "Gives the forecast for a city.",
        vec![weather],
        vec![get_weather, find_places.unlisted()],
    )
}

fn between(description: &str, least: i32, most: i32) -> Value {
    with(with(number(description), "minimum", least), "maximum", most)
}

fn forecast() -> Value {
    non_blank("The day in a word or two, such as clear, partly cloudy, fog, rain, snow or thunderstorm.")
}

fn temperature(which: &str) -> Value {
    between(&format!("The day's {which} temperature, in degrees Fahrenheit."), -200, 200)
}

fn rain_chance() -> Value {
    between("The chance of rain or snow, in percent.", 0, 100)
}

fn city() -> Value {
    let wind = || between("The wind's speed, in miles an hour.", 0, 300);
    let humidity = || between("The relative humidity, in percent.", 0, 100);
    let day = object([
        ("forecast?", forecast()),
        ("high_f?", temperature("highest")),
        ("low_f?", temperature("lowest")),
        ("rain_chance?", rain_chance()),
        ("wind_mph?", wind()),
        ("humidity?", humidity()),
    ]);
    object([
        ("id", text("The record's key.")),
        ("city", text("The city's name, which is the record's key.")),
        ("forecast", forecast()),
        ("high_f", temperature("highest")),
        ("low_f", temperature("lowest")),
        ("rain_chance", rain_chance()),
        ("wind_mph", wind()),
        ("humidity", humidity()),
        ("days", by_date("What differs on certain dates.", day)),
        ("time_zone", text("The time zone's name, such as America/New_York.")),
        ("latitude", between("Degrees north.", -90, 90)),
        ("longitude", between("Degrees east.", -180, 180)),
        ("elevation_m", between("Metres above the sea.", -500, 9000)),
        ("population", with(integer("How many live there."), "minimum", 0)),
        ("aliases", list("Other names that find it.", non_blank("A name."))),
        ("region?", text("Its state or province.")),
        ("region_code?", text("The short form of its region, such as NY.")),
        ("country?", text("Its country.")),
        ("country_code?", text("The country's two-letter code.")),
    ])
}

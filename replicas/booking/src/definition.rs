//! The tools and collections of the booking replica, as models and checks see them.

use serde_json::{Value, json};
use stuntbox_kit::json::text;
use stuntbox_kit::schema::{
    airport, boolean, by_date, date, instant, integer, list, non_blank, number, object, one_of, text as string, with,
};
use stuntbox_kit::{Collection, Definition, Op, Tool};

use crate::{AIRPORTS, BOOKINGS, FLIGHTS, bookings, duffel, flights};

pub fn definition() -> Definition {
    let collections = collections().into_iter().chain(duffel::collections()).collect();
    let tools = tools().into_iter().chain(duffel::tools()).collect();
    Definition::new("booking", "Searches flights, and makes, changes and cancels bookings.", collections, tools)
}

fn collections() -> Vec<Collection> {
    vec![
        Collection::new(AIRPORTS, "airport", object(airport_fields()))
            .derived(&["id"])
            .permanent()
            .index("city_code", |airport| airport["city_code"].as_str().map(str::to_owned).into_iter().collect()),
        Collection::new(FLIGHTS, "flight", object(flight_fields()))
            .derived(&["id"])
            .permanent()
            .index("route", |flight| vec![flights::route(text(flight, "origin"), text(flight, "destination"))])
            .index("airport", |flight| vec![text(flight, "origin").into(), text(flight, "destination").into()]),
        Collection::new(BOOKINGS, "booking", object(booking_fields()))
            .derived(&["id", "origin", "destination", "price", "created_at", "cancelled_at"])
            .link("flight_id", FLIGHTS)
            .live_while("status", "confirmed")
            .unfinished_when(&json!({"on_hold": true}))
            .door_fields(&["on_hold"])
            .permanent()
            .id_prefix("BK")
            .index("seat", bookings::seat_held)
            .index("passenger", |booking| vec![bookings::name_key(text(booking, "passenger_name"))]),
    ]
}

fn tools() -> Vec<Tool> {
    let booking_id = || ("booking_id", non_blank("The booking's id, as book_flight or list_bookings gave it."));
    let receipt = || object([("booking_id", string("The booking's id."))].into_iter().chain(booking_fields()));
    vec![
        Tool::read(
            "search_flights",
            "Lists the direct flights between two airports on a date, cheapest first. Sold-out and cancelled \
             flights are left out. For a connection, search each leg.",
            object([
                ("origin", airport("The three-letter code of the airport to leave from, such as SFO.")),
                ("destination", airport("The three-letter code of the airport to arrive at, such as JFK.")),
                ("date", date("The day of departure at the origin, as YYYY-MM-DD.")),
            ]),
        )
        .returns_list(FLIGHTS, list("The flights on sale.", object(departure_fields()))),
        Tool::write(
            "book_flight",
            "Books one seat on a flight for one passenger, at the current price. Every call makes a new booking.",
            object([
                ("flight_id", non_blank("The flight's id, as search_flights gave it.")),
                ("date", date("The day of departure at the origin, as YYYY-MM-DD.")),
                ("passenger_name", non_blank("The passenger's name.")),
            ]),
        )
        .returns(object([("booking_id", string("The new booking's id.")), ("status", status())]))
        .effect(BOOKINGS, Op::Created),
        Tool::read("get_booking", "Returns one booking, confirmed or cancelled.", object([booking_id()]))
            .returns(object(booking_fields())),
        Tool::read(
            "list_bookings",
            "Lists bookings, oldest first, cancelled ones included.",
            object([("passenger_name?", non_blank("Only this passenger's: the whole name as booked, in any case."))]),
        )
        .returns_list(BOOKINGS, list("The bookings.", object(booking_fields()))),
        Tool::write(
            "change_booking",
            "Moves a confirmed booking to another flight, another date or both, at that flight's current price. \
             The booking keeps its id.",
            object([
                booking_id(),
                ("flight_id?", non_blank("The new flight's id. Leave it out to keep the flight.")),
                ("date?", date("The new day of departure, as YYYY-MM-DD. Leave it out to keep the day.")),
            ]),
        )
        .returns(receipt())
        .effect(BOOKINGS, Op::Updated),
        Tool::write(
            "cancel_booking",
            "Cancels a confirmed booking and gives up its seat. This cannot be undone.",
            object([booking_id()]),
        )
        .returns(receipt())
        .effect(BOOKINGS, Op::Updated),
    ]
}

type Fields = Vec<(&'static str, Value)>;

fn between(schema: Value, least: i32, most: i32) -> Value {
    with(with(schema, "minimum", least), "maximum", most)
}

fn price() -> Value {
    between(number("The price of one seat, in US dollars."), 0, 1_000_000_000)
}

fn status() -> Value {
    one_of("Only a confirmed booking holds a seat.", &["confirmed", "cancelled"])
}

fn airport_fields() -> Fields {
    vec![
        ("id", airport("The airport's code.")),
        ("name", string("The airport's name.")),
        ("city", string("The city that it serves, as get_weather names it.")),
        ("city_code?", airport("A code for all of the city's airports, such as NYC.")),
        ("country_code?", string("The country's two-letter code.")),
        ("time_zone", string("The time zone's name, such as America/New_York.")),
        ("latitude?", between(number("Degrees north."), -90, 90)),
        ("longitude?", between(number("Degrees east."), -180, 180)),
    ]
}

fn flight_fields() -> Fields {
    let seats = || with(integer("The seats on each day, booked ones included."), "minimum", 0);
    let day = object([("price?", price()), ("seats?", seats()), ("cancelled?", boolean("Not flown on this day."))]);
    vec![
        ("id", string("The flight's id.")),
        ("origin", airport("Where it leaves from.")),
        ("destination", airport("Where it arrives.")),
        ("price", price()),
        ("seats", seats()),
        ("departs", string("The local time of departure, as HH:MM.")),
        ("duration_minutes", between(integer("How long it takes."), 1, 2880)),
        ("airline", non_blank("Who flies it.")),
        ("days", by_date("What differs on certain dates.", day)),
    ]
}

fn departure_fields() -> Fields {
    vec![
        ("flight_id", string("The id to book it by.")),
        ("origin", airport("Where it leaves from.")),
        ("destination", airport("Where it arrives.")),
        ("date", date("The local day of departure.")),
        ("price", price()),
        ("seats_left", integer("The seats still on sale.")),
        ("departs", string("The local time of departure, as HH:MM.")),
        ("arrives", string("The local time of arrival, as HH:MM.")),
        ("arrival_date", date("The local day of arrival.")),
        ("duration_minutes", integer("How long it takes.")),
        ("airline", string("Who flies it.")),
    ]
}

fn booking_fields() -> Fields {
    vec![
        ("id", string("The booking's id.")),
        ("flight_id", string("The flight.")),
        ("date", date("The local day of departure.")),
        ("passenger_name", non_blank("Who flies.")),
        ("status", status()),
        ("origin", airport("Where the flight leaves from.")),
        ("destination", airport("Where the flight arrives.")),
        ("price", price()),
        ("on_hold?", boolean("Its seat is held for an order that has not been paid for.")),
        ("created_at", instant("When it was booked.")),
        ("cancelled_at", with(instant("When it was cancelled, or null."), "type", json!(["string", "null"]))),
    ]
}

//! Offer requests. Each is one record that holds its offers, with the total last quoted for each.
//!
//! Request 3 is `orq_3`, its offers are `off_3_1` on, and its passengers `pas_3_1` on.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::{Pager, Record, ToolError, Tx};

use super::itineraries::{self, Itinerary};
use super::{HOLD_LIFE, QUOTE_LIFE, REQUESTS, has_passed, later, money, not_found, places, refusal, views};
use crate::airports;
use crate::flights::{self, Departure};

/// The keys of requests whose search a test mocked, without flights and with. Nothing is stored for them.
const EMPTY: &str = "empty";
const MOCKED: &str = "mocked";

/// One slice's search. That of the last slice has the whole request, and makes the offers.
pub fn search(args: &Value, extra: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut found = Vec::new();
    for origin in places::airports(tx, text(args, "origin")) {
        for destination in places::airports(tx, text(args, "destination")) {
            if let Some(unknown) = [origin, destination].into_iter().find(|code| !airports::is_known(tx, code)) {
                places::check_is_no_gap(unknown)?;
            }
            let route = json!({"origin": origin, "destination": destination, "date": args["date"]});
            let flights = flights::search(&route, Pager::WHOLE, tx).map_err(|error| {
                let field = error.path.as_deref().unwrap_or_default().replace("date", "departure_date");
                error.at(&format!("slices/{}/{field}", extra["slice"]))
            })?;
            found.extend(flights.as_array().cloned().unwrap_or_default());
        }
    }
    let Some(request) = extra.get("request") else { return Ok(found.into()) };
    let (seats, may_connect) = (items(request, "passengers").len(), request["max_connections"] != 0);
    let slices = items(request, "slices").iter().map(|slice| itineraries::for_slice(tx, slice, seats, may_connect));
    let ways = itineraries::join(slices);
    let key = tx.next_id(REQUESTS);
    let record = new_request(&key, request, &ways, tx);
    let view = describe(&record, tx);
    tx.put(REQUESTS, &key, record);
    Ok(view)
}

/// The request as it would be if each slice had just the flights that a mock of `search_flights` gave.
pub fn mocked(request: &Value, results: &[Value], tx: &Tx) -> Value {
    let way = |flight: &Value| Itinerary {
        slices: vec![vec![flight.clone()]],
        dollars: flight["price"].as_f64().unwrap_or(0.0),
        times: None,
    };
    let slices = items(request, "slices").iter().zip(results).map(|(slice, flights)| {
        let dated = |flight: &Value| {
            let mut leg = json!({"origin": slice["origin"], "destination": slice["destination"], "date": slice["departure_date"]});
            stuntbox_kit::json::merge_patch(&mut leg, flight);
            way(&leg)
        };
        flights.as_array().into_iter().flatten().map(dated).collect()
    });
    let ways = itineraries::join(slices);
    describe(&new_request(if ways.is_empty() { EMPTY } else { MOCKED }, request, &ways, tx), tx)
}

fn new_request(key: &str, request: &Value, ways: &[Itinerary], tx: &Tx) -> Value {
    let passengers = items(request, "passengers");
    let numbered = |(number, passenger): (usize, &Value)| {
        let mut fields = passenger.as_object().cloned().unwrap_or_default();
        fields.insert("id".to_owned(), format!("pas_{key}_{number}").into());
        fields
    };
    let offer = |(number, way): (usize, &Itinerary)| {
        let total = money(way.dollars * passengers.len() as f64);
        json!({"id": format!("off_{key}_{number}"), "slices": way.slices, "total": total})
    };
    json!({
        "id": format!("orq_{key}"),
        "created_at": tx.now().to_string(),
        "expires_at": later(tx.now(), QUOTE_LIFE),
        "payment_required_by": later(tx.now(), HOLD_LIFE),
        "cabin_class": request["cabin_class"],
        "slices": request["slices"],
        "passengers": (1..).zip(passengers).map(numbered).collect::<Value>(),
        "offers": (1..).zip(ways).map(offer).collect::<Value>(),
    })
}

fn stored<'a>(key: Option<&str>, what: &str, id: &str, tx: &'a Tx) -> Result<&'a Record, ToolError> {
    if key == Some(MOCKED) {
        return Err(ToolError::unsupported(format!("{id} came from a `reply` fault, which stores no offers")));
    }
    key.and_then(|key| tx.get(REQUESTS, key)).ok_or_else(|| not_found(what, id))
}

pub fn list(id: &str, tx: &Tx) -> Result<Value, ToolError> {
    match id.strip_prefix("orq_") {
        Some(EMPTY) => Ok(mocked(&Value::Null, &[], tx)),
        key => stored(key, "offer request", id, tx).map(|request| describe(request, tx)),
    }
}

/// The record, with its places and flights spelt out.
fn describe(request: &Value, tx: &Tx) -> Value {
    with_offers(request, items(request, "offers"), tx)
}

fn with_offers(request: &Value, offers: &[Value], tx: &Tx) -> Value {
    let slice = |slice: &Value| {
        let [origin, destination] = ["origin", "destination"].map(|end| places::describe(tx, text(slice, end)));
        json!({"origin": origin, "destination": destination, "departure_date": slice["departure_date"]})
    };
    let offer = |offer: &Value| {
        let segments =
            |legs: &Value| legs.as_array().into_iter().flatten().map(|leg| views::segment(leg, tx)).collect::<Value>();
        let slices: Value = items(offer, "slices").iter().map(segments).collect();
        json!({"id": offer["id"], "total": offer["total"], "slices": slices})
    };
    let kept = ["id", "created_at", "expires_at", "payment_required_by", "cabin_class", "passengers"];
    let slices = ("slices", items(request, "slices").iter().map(slice).collect());
    let offers = ("offers", offers.iter().map(offer).collect());
    kept.map(|name| (name, request[name].clone())).into_iter().chain([slices, offers]).collect()
}

/// The request with just this offer, which now stands at today's prices.
pub fn refresh(id: &str, tx: &mut Tx) -> Result<Value, ToolError> {
    let offer = Offer::get(id, tx)?;
    let total = offer.current_total(tx)?;
    let (key, place, mut request) = (offer.key.to_owned(), offer.place, Value::clone(offer.request));
    if offer.quoted_total() != total {
        if let Some(quoted) = request.pointer_mut(&format!("/offers/{place}/total")) {
            *quoted = total.into();
        }
        tx.put(REQUESTS, &key, request.clone());
    }
    Ok(with_offers(&request, std::slice::from_ref(&request["offers"][place]), tx))
}

pub struct Offer<'a> {
    key: &'a str,
    place: usize,
    pub request: &'a Record,
}

impl<'a> Offer<'a> {
    pub fn get(id: &'a str, tx: &'a Tx) -> Result<Self, ToolError> {
        let key = id.strip_prefix("off_").and_then(|rest| rest.split('_').next());
        let request = stored(key, "offer", id, tx)?;
        let place = items(request, "offers").iter().position(|offer| offer["id"] == id);
        Ok(Self { key: key.unwrap_or_default(), place: place.ok_or_else(|| not_found("offer", id))?, request })
    }

    fn record(&self) -> &'a Value {
        &self.request["offers"][self.place]
    }

    fn legs(&self) -> impl Iterator<Item = &'a Value> {
        items(self.record(), "slices").iter().filter_map(Value::as_array).flatten()
    }

    /// For each flight, the slice that it is in.
    pub fn slice_of_each_leg(&self) -> Vec<usize> {
        let slices = items(self.record(), "slices").iter().enumerate();
        slices.flat_map(|(slice, legs)| std::iter::repeat_n(slice, legs.as_array().map_or(0, Vec::len))).collect()
    }

    /// What the door needs to turn an order into calls.
    pub fn outline(&self, tx: &Tx) -> Value {
        json!({
            "legs": self.legs().cloned().collect::<Value>(),
            "passengers": self.request["passengers"],
            "last_departure": items(self.request, "slices").last().map(|slice| &slice["departure_date"]),
            "today": jiff::tz::Offset::UTC.to_datetime(tx.now()).date().to_string(),
        })
    }

    pub fn quoted_total(&self) -> &'a str {
        text(self.record(), "total")
    }

    /// What it costs now, if it can still be had.
    pub fn current_total(&self, tx: &Tx) -> Result<String, ToolError> {
        let id = text(self.record(), "id");
        if has_passed(self.request, "expires_at", tx) {
            let message = format!("offer {id} expired at {}; search again", text(self.request, "expires_at"));
            return Err(refusal("offer_expired", message));
        }
        let seats = items(self.request, "passengers").len();
        let fare = |leg: &Value| {
            let (flight_id, date) = (text(leg, "flight_id"), text(leg, "date"));
            let departure = Departure::on_sale(tx, flight_id, date).ok().filter(|found| found.has_seats(seats));
            departure.map(|departure| departure.dollars()).ok_or_else(|| {
                let message =
                    format!("offer {id} is no longer available: {flight_id} on {date} is not on sale; search again");
                refusal("offer_no_longer_available", message)
            })
        };
        Ok(money(self.legs().map(fare).sum::<Result<f64, _>>()? * seats as f64))
    }
}

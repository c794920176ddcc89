//! The booking replica's flights, offers and orders in Duffel's shapes.
//!
//! A mock can put anything in a result, so nothing here assumes a form.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, merge_patch, text};

use crate::duffel::labels::{awaits_payment, booking_reference, token};

/// What an order keeps of each passenger.
pub const ORDER_PASSENGER: [&str; 11] = [
    "id",
    "type",
    "title",
    "gender",
    "given_name",
    "family_name",
    "born_on",
    "email",
    "phone_number",
    "infant_passenger_id",
    "loyalty_programme_accounts",
];

/// `base` with the fields of `more`. Unlike a merge patch, it keeps nulls.
fn and(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn place(place: &Value) -> Value {
    let (code, airports) = (text(place, "id"), items(place, "airports"));
    let first = airports.first().unwrap_or(place);
    let city_name = text(first, "city").split(',').next();
    let common = |prefix, kind| {
        let id = format!("{prefix}_{code}_{}", text(first, "country_code")).to_lowercase();
        json!({"id": id, "type": kind, "iata_code": code, "iata_country_code": first["country_code"]})
    };
    if !airports.is_empty() {
        return and(
            common("cit", "city"),
            json!({"name": city_name, "airports": airports.iter().map(self::place).collect::<Value>()}),
        );
    }
    let details = json!({
        "name": place["name"],
        "city_name": city_name,
        "city": null,
        "iata_city_code": place.get("city_code").unwrap_or(&place["id"]),
        "icao_code": null,
        "time_zone": place["time_zone"],
        "latitude": place["latitude"],
        "longitude": place["longitude"],
    });
    and(common("arp", "airport"), details)
}

fn ends(origin: &Value, destination: &Value) -> Value {
    let (origin, destination) = (place(origin), place(destination));
    json!({"origin_type": origin["type"], "destination_type": destination["type"], "origin": origin, "destination": destination})
}

fn airline(segment: &Value) -> Value {
    let name = text(segment, "airline");
    let initial = name.chars().find(char::is_ascii_alphabetic).unwrap_or('Z').to_ascii_uppercase();
    json!({
        "id": format!("arl_{}", token(name, 12)),
        "name": name,
        "iata_code": format!("Z{initial}"),
        "logo_symbol_url": null,
        "logo_lockup_url": null,
        "conditions_of_carriage_url": null,
    })
}

/// From the first departure to the last arrival.
pub fn minutes(slice: &Value) -> i64 {
    let legs = list(slice);
    let time = |leg: Option<&Value>, end: usize| leg?["times"][end].as_i64();
    let flown = || legs.iter().filter_map(|leg| leg["duration_minutes"].as_i64()).fold(0, i64::saturating_add);
    time(legs.last(), 1).zip(time(legs.first(), 0)).map_or_else(flown, |(end, start)| end.saturating_sub(start) / 60)
}

fn duration(minutes: i64) -> String {
    let part = |count: i64, unit| if count == 0 { String::new() } else { format!("{count}{unit}") };
    let time = part(minutes % 1440 / 60, 'H') + &part(minutes % 60, 'M');
    format!("P{}{}{time}", part(minutes / 1440, 'D'), if time.is_empty() { "" } else { "T" })
}

fn segment(segment: &Value, everyone: &[Value]) -> Value {
    let (flight_id, date) = (text(segment, "flight_id"), text(segment, "date"));
    let digits: String = flight_id.chars().filter(char::is_ascii_digit).collect();
    let number = if digits.is_empty() { flight_id } else { &digits };
    let on_board =
        |passenger: &&Value| segment.get("passenger_ids").is_none_or(|ids| list(ids).contains(&passenger["id"]));
    let seat = |passenger: &Value| {
        json!({
            "passenger_id": passenger["id"],
            "cabin_class": "economy",
            "cabin_class_marketing_name": "Economy",
            "cabin": null,
            "fare_basis_code": "Y",
            "baggages": [{"type": "checked", "quantity": 1}, {"type": "carry_on", "quantity": 1}],
        })
    };
    json!({
        "id": format!("seg_{flight_id}_{date}"),
        "origin": place(&segment["origin"]),
        "destination": place(&segment["destination"]),
        "origin_terminal": null,
        "destination_terminal": null,
        "departing_at": format!("{date}T{}:00", text(segment, "departs")),
        "arriving_at": format!("{}T{}:00", text(segment, "arrival_date"), text(segment, "arrives")),
        "duration": segment["duration_minutes"].as_i64().map(duration),
        "distance": null,
        "marketing_carrier": airline(segment),
        "marketing_carrier_flight_number": number,
        "operating_carrier": airline(segment),
        "operating_carrier_flight_number": number,
        "aircraft": {"id": "arc_320", "name": "Airbus A320", "iata_code": "320"},
        "stops": [],
        "passengers": everyone.iter().filter(on_board).map(seat).collect::<Value>(),
    })
}

/// Every fare is refunded in full. Whether it can be changed is left unknown, since this door cannot do it.
fn conditions() -> Value {
    json!({
        "refund_before_departure": {"allowed": true, "penalty_amount": "0.00", "penalty_currency": "USD"},
        "change_before_departure": null,
    })
}

/// What an offer and an order have in common.
fn journey(journey: &Value, passengers: &[Value]) -> Value {
    let slice = |(number, legs): (usize, &Value)| {
        let (first, last) = (&legs[0], list(legs).last().unwrap_or(legs));
        let flights: Vec<&str> =
            list(legs).iter().flat_map(|leg| [text(leg, "flight_id"), text(leg, "date")]).collect();
        let details = json!({
            "id": format!("sli_{}_{number}", text(journey, "id")),
            "duration": duration(minutes(legs)),
            "fare_brand_name": "Economy",
            "comparison_key": token(&flights.join(" "), 8),
            "ngs_shelf": null,
            "conditions": conditions(),
            "segments": list(legs).iter().map(|leg| segment(leg, passengers)).collect::<Value>(),
        });
        and(details, ends(&first["origin"], &last["destination"]))
    };
    json!({
        "id": journey["id"],
        "live_mode": false,
        "total_amount": journey["total"],
        "total_currency": "USD",
        "base_amount": journey["total"],
        "base_currency": "USD",
        "tax_amount": "0.00",
        "tax_currency": "USD",
        "owner": airline(&journey["slices"][0][0]),
        "conditions": conditions(),
        "slices": (1..).zip(items(journey, "slices")).map(slice).collect::<Value>(),
    })
}

/// Each passenger with every one of `fields`, null where it was not given.
fn passengers(passengers: &[Value], fields: &[&str]) -> Value {
    let blank: Value = fields.iter().map(|field| (*field, Value::Null)).collect();
    let whole = |passenger: &Value| {
        let mut whole = and(blank.clone(), json!({"loyalty_programme_accounts": []}));
        merge_patch(&mut whole, passenger);
        whole
    };
    passengers.iter().map(whole).collect()
}

fn searchers(request: &Value) -> Value {
    passengers(items(request, "passengers"), &["id", "type", "age", "given_name", "family_name", "fare_type"])
}

pub fn offer(offer: &Value, request: &Value) -> Value {
    let details = json!({
        "created_at": request["created_at"],
        "updated_at": request["created_at"],
        "expires_at": request["expires_at"],
        "partial": false,
        "passengers": searchers(request),
        "passenger_identity_documents_required": false,
        "supported_passenger_identity_document_types": ["passport"],
        "supported_loyalty_programmes": [],
        "private_fares": [],
        "available_services": [],
        "total_emissions_kg": null,
        "payment_requirements": {
            "requires_instant_payment": false,
            "payment_required_by": request["payment_required_by"],
            "price_guarantee_expires_at": request["payment_required_by"],
        },
    });
    and(journey(offer, items(request, "passengers")), details)
}

pub fn offer_request(request: &Value, with_offers: bool) -> Value {
    let slice = |slice: &Value| {
        and(json!({"departure_date": slice["departure_date"]}), ends(&slice["origin"], &slice["destination"]))
    };
    let mut reply = json!({
        "id": request["id"],
        "live_mode": false,
        "created_at": request["created_at"],
        "cabin_class": request["cabin_class"],
        "slices": items(request, "slices").iter().map(slice).collect::<Value>(),
        "passengers": searchers(request),
    });
    if with_offers {
        reply["offers"] = items(request, "offers").iter().map(|one| offer(one, request)).collect();
    }
    reply
}

pub fn order(order: &Value) -> Value {
    let people = items(order, "passengers");
    let ticket = |passenger: &Value| {
        let number = token(&format!("{} {}", order["id"], passenger["id"]), 13);
        json!({"type": "electronic_ticket", "unique_identifier": number, "passenger_ids": [passenger["id"]]})
    };
    let due = order.get("payment_required_by").filter(|_| awaits_payment(order));
    let details = json!({
        "booking_reference": booking_reference(order),
        "type": if order["payment_required_by"].is_null() { "instant" } else { "hold" },
        "content": "managed",
        "created_at": order["created_at"],
        "synced_at": order["created_at"],
        "cancelled_at": order["cancelled_at"],
        "cancellation": order["cancellation"].is_object().then(|| cancellation(&order["cancellation"])),
        "passengers": passengers(people, &ORDER_PASSENGER),
        "documents": people.iter().filter(|_| !order["paid_at"].is_null()).map(ticket).collect::<Value>(),
        "services": [],
        "airline_initiated_changes": [],
        "metadata": and(json!({}), order["metadata"].clone()),
        "available_actions": if order["cancelled"] == true { json!([]) } else { json!(["cancel"]) },
        "payment_status": {
            "awaiting_payment": awaits_payment(order),
            "paid_at": order["paid_at"],
            "payment_required_by": due,
            "price_guarantee_expires_at": due,
        },
    });
    and(journey(order, people), details)
}

pub fn cancellation(quote: &Value) -> Value {
    let kept = ["id", "order_id", "created_at", "expires_at", "confirmed_at", "refund_amount", "refund_to"];
    let kept = kept.into_iter().map(|name| (name, quote[name].clone())).collect();
    and(kept, json!({"refund_currency": "USD", "airline_credits": [], "live_mode": false}))
}

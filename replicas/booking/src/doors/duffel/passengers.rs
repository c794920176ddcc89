//! Passengers: as a search counts them, and as an order names them.

use std::collections::HashSet;

use serde_json::Value;
use stuntbox_kit::json::{items, nfc, text};
use stuntbox_kit::{ToolError, address, date};

use super::input::Field;
use super::{MAX_PASSENGERS, render};
use crate::duffel::labels::full_name;

const INFANT: &str = "infant_without_seat";
const MAX_NAME_LEN: usize = 20;
/// From this age a search needs only `type: adult`.
const OF_AGE: i64 = 18;

pub fn of_search(list: &Field<'_>) -> Result<Value, ToolError> {
    let passengers = list.items(MAX_PASSENGERS)?.iter().map(searched).collect::<Result<Vec<_>, _>>()?;
    let count = |kind| passengers.iter().filter(|passenger| passenger["type"] == kind).count();
    if count(INFANT) > count("adult") {
        return Err(list.refuse("validation_format", "must have an adult for each infant"));
    }
    Ok(passengers.into())
}

fn searched(passenger: &Field<'_>) -> Result<Value, ToolError> {
    passenger.object()?.lack(&["fare_type"])?;
    let kind = match passenger.at("age").given().map(|age| age.whole(130)).transpose()? {
        Some(_) if !passenger.value["type"].is_null() => {
            return Err(passenger.at("type").refuse("validation_format", "must be left out where age is given"));
        }
        Some(0..2) => INFANT,
        Some(2..12) => "child",
        Some(_) => "adult",
        None => passenger.at("type").one_of(&["adult", "child", INFANT])?,
    };
    ["given_name", "family_name"].iter().filter_map(|name| passenger.at(name).given()).try_for_each(check_name)?;
    let mut read = passenger.pick(&["age", "given_name", "family_name", "loyalty_programme_accounts"]);
    read["type"] = kind.into();
    Ok(read)
}

/// Duffel takes no full stop either, but a scenario may ask for "A. Rivera".
fn check_name(name: Field<'_>) -> Result<(), ToolError> {
    let is_allowed = |c: char| " -'.".contains(c) || c.is_alphabetic() && c <= '\u{17f}' && !"ÆæĲĳŒœÞð".contains(c);
    let fits = |name: &str| nfc(name).chars().count() <= MAX_NAME_LEN && nfc(name).chars().all(is_allowed);
    let wanted = format!("up to {MAX_NAME_LEN} Latin letters, spaces, hyphens and apostrophes");
    name.text_like("validation_format", &wanted, fits).map(drop)
}

/// `offer` is its outline, with the passengers that were searched for.
pub fn of_order(list: &Field<'_>, offer: &Value) -> Result<Value, ToolError> {
    let (fields, mut unnamed) = (list.items(MAX_PASSENGERS)?, items(offer, "passengers").iter().collect());
    let passengers = fields.iter().map(|field| named(field, &mut unnamed, offer)).collect::<Result<Vec<_>, _>>()?;
    if let Some(missing) = unnamed.first() {
        return Err(list.refuse("validation_length", &format!("lacks the offer's passenger {}", missing["id"])));
    }
    let mut names = HashSet::new();
    if let Some(place) = passengers.iter().position(|passenger| !names.insert(full_name(passenger).to_lowercase())) {
        return Err(fields[place]
            .at("given_name")
            .refuse("duplicate_passenger_name", "makes the name of another passenger"));
    }
    let infants = passengers.iter().filter(|passenger| passenger["type"] == INFANT);
    let mut alone: Vec<&str> = infants.map(|infant| text(infant, "id")).collect();
    for (passenger, field) in passengers.iter().zip(&fields) {
        let Some(infant) = field.at("infant_passenger_id").given() else { continue };
        let place = alone.iter().position(|id| infant.value == id).filter(|_| passenger["type"] == "adult");
        let why = "must be set on an adult, to the id of an infant whom no other adult holds";
        alone.remove(place.ok_or_else(|| infant.refuse("validation_format", why))?);
    }
    if let Some(infant) = alone.first() {
        return Err(list.refuse("validation_required", &format!("has no adult whose infant_passenger_id is {infant}")));
    }
    Ok(passengers.into())
}

fn named(passenger: &Field<'_>, unnamed: &mut Vec<&Value>, offer: &Value) -> Result<Value, ToolError> {
    let id = passenger.object()?.at("id").text()?;
    let Some(place) = unnamed.iter().position(|offered| offered["id"] == id) else {
        let why = "must be the id of one of the offer's passengers, each used once";
        return Err(passenger.at("id").refuse("not_found", why));
    };
    let searched = unnamed.remove(place);
    check_name(passenger.at("given_name"))?;
    check_name(passenger.at("family_name"))?;
    passenger.at("title").one_of(&["mr", "ms", "mrs", "miss", "dr"])?;
    passenger.at("gender").one_of(&["m", "f"])?;
    check_birth(&passenger.at("born_on"), searched, offer)?;
    passenger
        .at("email")
        .text_like("invalid_email_address", "a mail address", |email| address::parse(email).is_ok())?;
    passenger.at("phone_number").text_like("invalid_phone_number", "a number like +14155550123", is_phone_number)?;
    let mut read = passenger.pick(&render::ORDER_PASSENGER);
    read["type"] = searched["type"].clone();
    Ok(read)
}

/// An age counts on the day of the last slice.
fn check_birth(born_on: &Field<'_>, searched: &Value, offer: &Value) -> Result<(), ToolError> {
    let (born, last_day) = (born_on.date()?, text(offer, "last_departure"));
    if born > text(offer, "today") {
        return Err(born_on.refuse("invalid_date", "is in the future"));
    }
    let Some((born, day)) = date::parse_exact(born).zip(date::parse_exact(last_day)) else { return Ok(()) };
    let is_before_birthday = (day.month(), day.day()) < (born.month(), born.day());
    let age = i64::from(day.year() - born.year()) - i64::from(is_before_birthday);
    let ages = match (searched["age"].as_i64(), text(searched, "type")) {
        (Some(age @ ..OF_AGE), _) => age..=age,
        (_, INFANT) => 0..=1,
        (_, "child") => 2..=OF_AGE - 1,
        _ => OF_AGE..=i64::MAX,
    };
    if ages.contains(&age) {
        return Ok(());
    }
    let wanted =
        searched.get("age").map_or_else(|| format!("the type {}", searched["type"]), |age| format!("the age {age}"));
    Err(born_on.refuse(
        "born_on_does_not_match",
        &format!("makes the passenger {age} on {last_day}, but the search was for {wanted}"),
    ))
}

fn is_phone_number(text: &str) -> bool {
    let well_formed =
        text.strip_prefix('+').is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || " -()".contains(c)));
    well_formed && (7..=15).contains(&text.chars().filter(char::is_ascii_digit).count())
}

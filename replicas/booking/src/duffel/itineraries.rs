//! The ways to fly one slice of a journey, and the ways to join slices into an offer.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use stuntbox_kit::World;
use stuntbox_kit::json::text;

use super::places;
use crate::FLIGHTS;
use crate::flights::{Departure, direct, route};

const SHORTEST_LAYOVER: SignedDuration = SignedDuration::from_mins(45);
const MAX_LAYOVER: SignedDuration = SignedDuration::from_hours(24);
/// Only the cheapest this many are offered, since every slice multiplies their number.
const MAX_OFFERS: usize = 200;

pub struct Itinerary {
    /// For each slice, its flights as `{flight_id, date}`.
    pub slices: Vec<Vec<Value>>,
    /// For one passenger.
    pub dollars: f64,
    pub times: Option<(Timestamp, Timestamp)>,
}

impl Itinerary {
    fn of(legs: &[&Departure<'_>]) -> Self {
        let times = |leg: Option<&&Departure<'_>>| leg?.times();
        Self {
            slices: vec![legs.iter().map(|leg| json!({"flight_id": leg.flight["id"], "date": leg.date})).collect()],
            dollars: legs.iter().map(|leg| leg.dollars()).sum(),
            times: times(legs.first()).zip(times(legs.last())).map(|((start, _), (_, end))| (start, end)),
        }
    }

    fn lands_before(&self, next: &Self) -> bool {
        self.times.zip(next.times).is_none_or(|((_, lands), (leaves, _))| lands <= leaves)
    }

    fn then(&self, next: &Self) -> Self {
        let slices = self.slices.iter().chain(&next.slices).cloned().collect();
        Self { slices, dollars: self.dollars + next.dollars, times: next.times }
    }
}

/// Connections are offered only where the timetable has no direct flight, so that a route which
/// `search_flights` serves has the same flights at every door.
pub fn for_slice(world: &World, slice: &Value, seats: usize, may_connect: bool) -> Vec<Itinerary> {
    let date = text(slice, "departure_date");
    let (origins, destinations) =
        (places::airports(world, text(slice, "origin")), places::airports(world, text(slice, "destination")));
    let routes =
        || origins.iter().flat_map(|origin| destinations.iter().map(move |destination| (*origin, *destination)));
    let mut found = Vec::new();
    let mut offer = |first: &Departure<'_>, second: Option<&Departure<'_>>| {
        let arrives = second.unwrap_or(first).arrival().strftime("%H:%M").to_string();
        if within(&slice["departure_time"], text(first.flight, "departs")) && within(&slice["arrival_time"], &arrives) {
            found.push(Itinerary::of(&[first].into_iter().chain(second).collect::<Vec<_>>()));
        }
    };
    let connect = may_connect && routes().all(|(from, to)| world.count(FLIGHTS, "route", &route(from, to)) == 0);
    for (origin, destination) in routes() {
        direct(world, origin, destination, date, seats).for_each(|flight| offer(&flight, None));
        let leaving =
            world.find(FLIGHTS, "airport", origin).filter(|(_, flight)| connect && flight["origin"] == origin);
        for first in leaving.map(|(_, flight)| Departure::new(world, flight, date)).filter(|leg| leg.has_seats(seats)) {
            let lands_on = first.arrival().date();
            for day in [Some(lands_on), lands_on.tomorrow().ok()].into_iter().flatten().map(|day| day.to_string()) {
                let onward = direct(world, text(first.flight, "destination"), destination, &day, seats);
                onward.filter(|second| connects(&first, second)).for_each(|second| offer(&first, Some(&second)));
            }
        }
    }
    found
}

fn connects(first: &Departure<'_>, second: &Departure<'_>) -> bool {
    let layover = first.times().zip(second.times()).map(|((_, lands), (leaves, _))| lands.duration_until(leaves));
    layover.is_some_and(|layover| (SHORTEST_LAYOVER..MAX_LAYOVER).contains(&layover))
}

/// Whether `HH:MM` lies in a range `{from, to}`, of which either end may be missing.
fn within(range: &Value, time: &str) -> bool {
    text(range, "from") <= time && range["to"].as_str().is_none_or(|to| time <= to)
}

/// Every way to take one itinerary from each slice without being in two places at once, cheapest first.
pub fn join(slices: impl IntoIterator<Item = Vec<Itinerary>>) -> Vec<Itinerary> {
    fn cheapest<T>(mut ways: Vec<T>, dollars: fn(&T) -> f64) -> Vec<T> {
        ways.sort_by(|a, b| dollars(a).total_cmp(&dollars(b)));
        ways.truncate(MAX_OFFERS);
        ways
    }
    let extend = |so_far: Vec<Itinerary>, next: Vec<Itinerary>| {
        let pairs = so_far.iter().flat_map(|way| next.iter().map(move |next| (way, next)));
        let pairs = pairs.filter(|(way, next)| way.lands_before(next)).collect();
        cheapest(pairs, |(way, next)| way.dollars + next.dollars).iter().map(|(way, next)| way.then(next)).collect()
    };
    slices.into_iter().map(|ways| cheapest(ways, |way| way.dollars)).reduce(extend).unwrap_or_default()
}

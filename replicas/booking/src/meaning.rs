//! What checks and faults need to know of bookings that their schemas do not say.

use serde_json::Value;
use stuntbox_kit::json::{field, text};
use stuntbox_kit::{Meaning, PastCall, Reach, Request, World};

use crate::duffel::orders;
use crate::{BOOKINGS, Booking, Departure, FLIGHTS, airports, bookings, doors};

/// Duffel searches and quotes by `POST`, at paths that have one of these.
const READING_POSTS: [&str; 5] = ["offer_requests", "change_requests", "/actions/price", "/search", "/quotes"];

impl Meaning for Booking {
    /// To pay for a held order books its first seat, and with it the others.
    fn job_args(&self, request: &Request<'_>, world: &World) -> Option<Value> {
        let order = orders::get(text(request.args, "order_id"), world).ok()?;
        let booking = orders::bookings_of(&order, world).next()?;
        Some(["flight_id", "date", "passenger_name"].into_iter().map(|name| (name, booking[name].clone())).collect())
    }

    /// What `change_booking` is not given, it keeps.
    fn resolved_args(&self, call: &PastCall<'_>, _: &World) -> Vec<(&'static str, Value)> {
        let is_kept = |name: &&str| call.request.tool == "change_booking" && call.request.args.get(name).is_none();
        let value = |name| Some((name, call.record().get(name).or_else(|| call.result().get(name))?.clone()));
        ["flight_id", "date"].into_iter().filter(is_kept).filter_map(value).collect()
    }

    /// A flight has its route and its price, whether or not a seat is left.
    fn intended(&self, _: &str, args: &Value, world: &World) -> Vec<(&'static str, Value)> {
        let booking = bookings::get(args, world).map_or(&Value::Null, |booking| &**booking);
        let [flight_id, date] = ["flight_id", "date"].map(|name| args[name].as_str().unwrap_or(text(booking, name)));
        let flight = world.get(FLIGHTS, flight_id).filter(|_| args.get("flight_id").or(args.get("date")).is_some());
        flight.map(|flight| bookings::fare(&Departure::new(world, flight, date)).into()).unwrap_or_default()
    }

    /// An order is named after its first booking.
    fn record_named(&self, collection: &str, name: &str, world: &World) -> Option<Value> {
        let order = orders::get(name, world).ok().filter(|_| collection == BOOKINGS)?;
        orders::bookings_of(&order, world).next().map(|booking| Value::clone(booking))
    }

    fn is_vendors_write(&self, door: &str, method: &str, path: &str) -> bool {
        door == doors::duffel::VIA.name() && method == "POST" && !READING_POSTS.iter().any(|part| path.contains(part))
    }

    fn reach(&self, _: &str, booking: &Value, _: &World) -> Vec<Reach> {
        Reach::when(field(booking, "on_hold") == true, "on_hold", "is only held, and not paid for")
            .into_iter()
            .collect()
    }

    fn cannot_hold(&self, _: &str, field: &str, code: &str, world: &World) -> Option<String> {
        airports::as_city(world, code).filter(|_| ["origin", "destination"].contains(&field))
    }
}

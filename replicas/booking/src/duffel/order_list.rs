//! The list of orders. The door cuts the page, so that a mocked list has pages too, and the replica gives it only the
//! bookings that it needs for that.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::{Record, World};

use super::labels::{awaits_payment, booking_reference, full_name};
use super::orders::{bookings_of, of_booking};
use crate::{BOOKINGS, bookings};

/// What a request asks of the list, as `orders` in its call's extra.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OrderQuery {
    pub limit: usize,
    pub after: Option<String>,
    pub before: Option<String>,
    pub oldest_first: bool,
    /// In small letters. A passenger's name must hold one, if there are any.
    pub names: Vec<String>,
    pub awaiting_payment: Option<bool>,
    pub booking_reference: Option<String>,
}

impl OrderQuery {
    /// `order` needs only `id`, `passengers`, `paid_at` and `cancelled`.
    pub fn wants(&self, order: &Value) -> bool {
        let is_named = |one: &Value| self.names.iter().any(|name| full_name(one).to_lowercase().contains(name));
        (self.names.is_empty() || items(order, "passengers").iter().any(is_named))
            && self.awaiting_payment.is_none_or(|awaiting| awaiting == awaits_payment(order))
            && self
                .booking_reference
                .as_ref()
                .is_none_or(|wanted| wanted.eq_ignore_ascii_case(&booking_reference(order)))
    }

    /// Of `all`, which has a booking of each order: the page, the nearest match on each side of it, and what the
    /// cursors name. The page of these is that of all.
    fn around_page<'a>(&self, mut all: Vec<&'a Record>, world: &World) -> Vec<&'a Record> {
        if !self.oldest_first {
            all.reverse();
        }
        let place = |id: &Option<String>| {
            id.as_ref().and_then(|id| all.iter().position(|booking| of_booking(booking, world)["id"] == *id))
        };
        let (after, before) = (place(&self.after), place(&self.before));
        let (edge, behind, ahead) = match (after, before) {
            (None, Some(before)) => (before, self.limit.saturating_add(1), 1),
            _ => (after.map_or(0, |after| after + 1), 1, self.limit.saturating_add(1)),
        };
        let is_wanted = |place: &usize| self.wants(&outline(all[*place], world));
        let mut places: Vec<usize> = (0..edge).rev().filter(is_wanted).take(behind).collect();
        places.extend((edge..all.len()).filter(is_wanted).take(ahead).chain(after).chain(before));
        places.sort_unstable();
        places.dedup();
        if !self.oldest_first {
            places.reverse();
        }
        places.into_iter().map(|place| all[place]).collect()
    }
}

fn outline(booking: &Value, world: &World) -> Value {
    let order = of_booking(booking, world);
    let cancelled = bookings_of(&order, world).all(|booking| booking["status"] == "cancelled");
    json!({"id": order["id"], "passengers": order["passengers"], "paid_at": order["paid_at"], "cancelled": cancelled})
}

/// Oldest first, with all bookings of each order. Duffel finds an order by any part of any passenger's name.
pub fn bookings(args: &Value, extra: &Value, world: &World) -> Value {
    let name = args["passenger_name"].as_str().map(bookings::name_key);
    let is_named = |booking: &&Record| {
        name.as_ref().is_none_or(|name| bookings::name_key(text(booking, "passenger_name")).contains(name))
    };
    let mut seen = HashSet::new();
    let is_first = |booking: &&Record| {
        let stored = world.find(super::ORDERS, "booking", text(booking, "id")).next();
        stored.is_none_or(|(id, _)| seen.insert(id))
    };
    let mut firsts: Vec<&Record> =
        world.list(BOOKINGS).map(|(_, booking)| booking).filter(is_named).filter(is_first).collect();
    if let Ok(query) = OrderQuery::deserialize(&extra["orders"]) {
        firsts = query.around_page(firsts, world);
    }
    let mut found = Vec::new();
    for first in firsts {
        found.extend(bookings_of(&of_booking(first, world), world).map(|booking| Value::clone(booking)));
    }
    found.into()
}

//! Cancelling an order takes a quote, and then a group of `cancel_booking` calls that confirm it.

use serde_json::{Value, json};
use stuntbox_kit::json::text;
use stuntbox_kit::{ToolError, Tx, World};

use super::{CANCELLATIONS, QUOTE_LIFE, has_passed, later, money, not_found, orders, refusal};
use crate::bookings;

const PREFIX: &str = "ore_";

pub fn quote(order_id: &str, tx: &mut Tx) -> Result<Value, ToolError> {
    let order = orders::get(order_id, tx)?;
    let (bookings, total) = orders::standing(&order, tx)?;
    let paid = !order["paid_at"].is_null();
    let key = tx.next_id(CANCELLATIONS);
    let quote = json!({
        "id": format!("{PREFIX}{key}"),
        "order_id": order_id,
        "booking_ids": bookings.iter().map(|booking| booking["id"].clone()).collect::<Value>(),
        "created_at": tx.now().to_string(),
        "expires_at": later(tx.now(), QUOTE_LIFE),
        "confirmed_at": null,
        "refund_amount": if paid { total } else { money(0.0) },
        "refund_to": if paid { "balance" } else { "awaiting_payment" },
    });
    tx.put(CANCELLATIONS, &key, quote.clone());
    Ok(quote)
}

pub fn get<'a>(id: &str, world: &'a World) -> Result<&'a Value, ToolError> {
    let quote = id.strip_prefix(PREFIX).and_then(|key| world.get(CANCELLATIONS, key));
    quote.map(|quote| &**quote).ok_or_else(|| not_found("order cancellation", id))
}

pub fn latest<'a>(order_id: &str, world: &'a World) -> Option<&'a Value> {
    world.find(CANCELLATIONS, "order", order_id).next_back().map(|(_, quote)| &**quote)
}

/// The first call of a group checks the quote, and marks it as confirmed.
pub fn confirm(args: &Value, extra: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let id = text(extra, "cancellation_id");
    let mut quote = get(id, tx)?.clone();
    if quote["booking_ids"][0] == args["booking_id"] {
        let order_id = text(&quote, "order_id");
        let (bookings, _) = orders::standing(&*orders::get(order_id, tx)?, tx)?;
        let unchanged = quote["booking_ids"] == bookings.iter().map(|booking| booking["id"].clone()).collect::<Value>();
        if !unchanged || has_passed(&quote, "expires_at", tx) || latest(order_id, tx) != Some(&quote) {
            let message = format!("the quote {id} has expired or is out of date; create a new order cancellation");
            return Err(refusal("order_cancellation_stale", message));
        }
        quote["confirmed_at"] = tx.now().to_string().into();
        tx.put(CANCELLATIONS, id.strip_prefix(PREFIX).unwrap_or(id), quote);
    }
    bookings::cancel(args, tx)
}

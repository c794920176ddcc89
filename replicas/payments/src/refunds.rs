//! Refunds, which together never exceed their payment.
//!
//! Nothing counts a payment's refunded amount up. It is the sum of its refunds, so it is right after any patch,
//! fork or dropped write, and a refund is no change of its payment.

use serde_json::{Value, json};
use stuntbox_kit::json::{nfc, text};
use stuntbox_kit::{Patched, Problem, ToolError, Tx, World};

use crate::definition::{PAYMENTS, REFUNDS};
use crate::money::written;
use crate::records::{self, refuse, whole};

/// Each refund goes through those before it.
const MAX_PER_PAYMENT: usize = 1000;

fn check_room(payment_id: &str, world: &World) -> Result<(), String> {
    match world.count(REFUNDS.collection, "payment_id", &nfc(payment_id)) {
        MAX_PER_PAYMENT.. => Err(format!("the payments replica takes up to {MAX_PER_PAYMENT} refunds of one payment")),
        _ => Ok(()),
    }
}

/// Oldest first.
pub fn of<'a>(payment_id: &str, world: &'a World) -> impl Iterator<Item = &'a Value> + use<'a> {
    world.find(REFUNDS.collection, "payment_id", &nfc(payment_id)).map(|(_, refund)| &**refund)
}

/// What a refund takes from its payment.
pub fn given_back(refund: &Value) -> i64 {
    if matches!(text(refund, "status"), "succeeded" | "pending") { whole(refund, "amount") } else { 0 }
}

pub fn total(payment_id: &str, world: &World) -> i64 {
    of(payment_id, world).map(given_back).sum()
}

/// What can still be refunded.
pub fn left(payment: &Value, world: &World) -> i64 {
    (whole(payment, "amount_received") - total(text(payment, "id"), world)).max(0)
}

pub fn create(args: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let payment = PAYMENTS.get(tx, text(args, "payment_id"), "payment_id")?.clone();
    let (id, currency, left) = (text(&payment, "id"), text(&payment, "currency"), left(&payment, tx));
    let amount = if args["amount"].is_null() { left } else { whole(args, "amount") };
    if amount < 1 && !args["amount"].is_null() {
        let message = format!("Invalid positive integer: amount is {amount}. Leave it out to refund all that is left.");
        return Err(ToolError::invalid("amount", message));
    }
    let refusal = if payment["status"] != "succeeded" {
        let message = format!("Payment {id} has no successful charge to refund: it is {}.", text(&payment, "status"));
        Some(refuse("charge_not_refundable", "payment_id", message))
    } else if left == 0 {
        Some(refuse("charge_already_refunded", "", format!("The charge of payment {id} has already been refunded.")))
    } else if amount > left {
        let [asked, left] = [amount, left].map(|amount| written(amount, currency));
        let message = format!("Refund amount ({asked}) is greater than unrefunded amount on charge ({left}).");
        Some(refuse("amount_too_large", "amount", message))
    } else {
        None
    };
    if let Some(refusal) = refusal {
        return Err(refusal.about(payment));
    }
    check_room(id, tx).map_err(ToolError::unsupported)?;
    let mut refund =
        REFUNDS.begin(tx, json!({"payment_id": id, "amount": amount, "currency": currency, "status": "succeeded"}));
    records::set(&mut refund, args, &["reason"])?;
    Ok(REFUNDS.store(tx, refund))
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let Some(payment) = PAYMENTS.named_in(patched, "payment_id", tx)? else {
        return REFUNDS.filled(patched, tx, json!({"status": "succeeded"}));
    };
    if patched.before.is_none() {
        check_room(text(payment, "id"), tx).map_err(|why| Problem::at("payment_id", why))?;
    }
    let others = of(text(payment, "id"), tx).filter(|refund| refund["id"] != patched.id).map(given_back).sum::<i64>();
    let (left, currency) = ((whole(payment, "amount_received") - others).max(0), text(payment, "currency"));
    let mut refund = REFUNDS.filled(patched, tx, json!({"amount": left.max(1), "status": "succeeded"}))?;
    if patched.patch["currency"].as_str().is_some_and(|given| given != currency) {
        return Err(Problem::at("currency", format!("must be that of the payment, {currency}; leave it out")));
    }
    refund["currency"] = currency.into();
    if given_back(&refund) > left {
        return Err(Problem::at("amount", format!("is more than the {left} that is left of the payment")));
    }
    Ok(refund)
}

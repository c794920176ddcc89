//! Payments: making one, and charging a card for it.
//!
//! A payment that is declined as it is made stays on file, but the call has failed, so it is no change of the agent's.
//! It becomes one, as a new payment, if another card later pays it.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::{Pager, Patched, Problem, ToolError, Tx, World};

use crate::cards::{self, Behaviour, Card};
use crate::definition::{CUSTOMERS, PAYMENTS};
use crate::records::{self, given, whole};
use crate::{money, refunds};

/// In `options`: no call has made this payment and succeeded.
const UNCLAIMED: &str = "declined_when_made";
/// After so many declines a payment is canceled, which also bounds its size.
const MAX_DECLINES: usize = 20;

pub fn list(args: &Value, pager: Pager<'_>, world: &World) -> Result<Value, ToolError> {
    let customer = given(args, "customer_id");
    customer.map(|id| CUSTOMERS.get(world, id, "customer_id")).transpose()?;
    let is_wanted = |payment: &Value| customer.is_none_or(|id| text(payment, "customer_id") == id);
    PAYMENTS.list(pager, world, is_wanted, |payment| view(payment, world))
}

/// The payment with its refunds.
pub fn view(payment: &Value, world: &World) -> Value {
    let (mut view, id) = (payment.clone(), text(payment, "id"));
    view["amount_refunded"] = refunds::total(id, world).into();
    view["refunds"] = refunds::of(id, world).cloned().collect();
    view
}

pub fn create(args: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let payment = begin(args, "customer_id", tx)?;
    let saved = tx.get(CUSTOMERS.collection, text(&payment, "customer_id")).map(|customer| &customer["payment_method"]);
    let card = given(args, "payment_method").or(saved.and_then(Value::as_str)).unwrap_or(cards::USUAL);
    charge(payment, cards::get(card, "payment_method")?, Holder::Away, tx)
}

/// A payment that has no card yet, and is not stored. `customer` is the argument that names who pays.
pub fn begin(args: &Value, customer: &str, tx: &mut Tx) -> Result<Value, ToolError> {
    let (amount, currency) = (whole(args, "amount"), money::currency(text(args, "currency"))?);
    money::check_charge(amount, currency)?;
    let customer_id = given(args, customer);
    customer_id.map(|id| CUSTOMERS.get(tx, id, customer)).transpose()?;
    let start = json!({
        "customer_id": customer_id, "amount": amount, "currency": currency, "status": "requires_payment_method",
        "amount_received": 0, "declines": [], "options": {},
    });
    let mut payment = PAYMENTS.begin(tx, start);
    records::set(&mut payment, args, &["description"])?;
    Ok(payment)
}

/// Whether the card's holder is there to confirm a payment to the bank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Present,
    Away,
}

/// Tries the card, and stores the payment whatever comes of it.
pub fn charge(mut payment: Value, card: Card, holder: Holder, tx: &mut Tx) -> Result<Value, ToolError> {
    let status = match card.behaviour {
        Behaviour::Declines(reason) => return Err(decline(payment, card, reason, tx)),
        Behaviour::AsksHolder if holder == Holder::Away => {
            return Err(decline(payment, card, "authentication_required", tx));
        }
        Behaviour::AsksHolder => "requires_action",
        Behaviour::Pays if payment["options"]["capture_method"] == "manual" => "requires_capture",
        Behaviour::Pays => {
            payment["amount_received"] = payment["amount"].clone();
            "succeeded"
        }
    };
    (payment["status"], payment["payment_method"]) = (status.into(), card.id.into());
    if payment["options"].as_object_mut().and_then(|options| options.shift_remove(UNCLAIMED)).is_some() {
        tx.aside(|tx| tx.delete(PAYMENTS.collection, text(&payment, "id")));
    }
    Ok(store(payment, tx))
}

fn decline(mut payment: Value, card: Card, reason: &str, tx: &mut Tx) -> ToolError {
    let declined = json!({"payment_method": card.id, "reason": reason});
    payment["declines"] = items(&payment, "declines").iter().cloned().chain([declined]).collect();
    (payment["status"], payment["payment_method"]) = ("requires_payment_method".into(), Value::Null);
    if items(&payment, "declines").len() >= MAX_DECLINES {
        cancel(&mut payment, tx);
    }
    if tx.get(PAYMENTS.collection, text(&payment, "id")).is_none() {
        payment["options"][UNCLAIMED] = true.into();
    }
    let (code, message) = cards::decline(reason);
    ToolError::new(402, code, message).about(tx.aside(|tx| store(payment, tx)))
}

pub fn cancel(payment: &mut Value, tx: &Tx) {
    (payment["status"], payment["canceled_at"]) = ("canceled".into(), tx.now().to_string().into());
}

/// Stores the payment, and returns its [`view`].
pub fn store(payment: Value, tx: &mut Tx) -> Value {
    let stored = match payment["options"][UNCLAIMED] == true {
        true => tx.aside(|tx| PAYMENTS.store(tx, payment)),
        false => PAYMENTS.store(tx, payment),
    };
    view(&stored, tx)
}

/// A scenario tells of what has been, so its payments need no card that pays.
pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let customer = CUSTOMERS.named_in(patched, "customer_id", tx)?;
    let defaults = json!({"currency": "usd", "status": "succeeded", "declines": [], "options": {}});
    let mut payment = PAYMENTS.filled(patched, tx, defaults)?;
    let is_given = |name: &str| !patched.patch[name].is_null();
    let is_paid = payment["status"] == "succeeded";
    if !is_given("amount_received")
        && (payment["amount_received"].is_null() || is_given("amount") || is_given("status"))
    {
        payment["amount_received"] = if is_paid { whole(&payment, "amount") } else { 0 }.into();
    }
    if whole(&payment, "amount_received") > if is_paid { whole(&payment, "amount") } else { 0 } {
        return Err(Problem::at("amount_received", "is more than the payment has taken, by its amount and its status"));
    }
    if is_paid && payment["payment_method"].is_null() {
        let saved = customer.and_then(|customer| customer["payment_method"].as_str());
        payment["payment_method"] = saved.unwrap_or(cards::USUAL).into();
    }
    Ok(payment)
}

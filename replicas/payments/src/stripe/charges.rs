//! Charges and their refunds.
//!
//! A charge is one try of a card, so it is no record of its own: `pi_0007` has `ch_f1_0007` for its first decline,
//! and `ch_0007` once a card has paid.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::{Op, ToolError, Tx, World};

use super::intents::{self, INTENTS, check_customer, note_params};
use super::lists::{self, agrees};
use super::operation::{Object, Operation, boolean, choice, created, integer, metadata, missing, string};
use crate::definition::{CUSTOMERS, PAYMENTS, REFUNDS};
use crate::payments::{self, Holder};
use crate::records::{self, given, no_such};
use crate::{cards, refunds};

pub const REASONS: [&str; 3] = ["duplicate", "fraudulent", "requested_by_customer"];

const LACKING: &str = "application_fee application_fee_amount destination on_behalf_of radar_options shipping transfer_data transfer_group";

pub fn operations() -> Vec<Operation> {
    use Object::{Charge, Refund};
    let mut new = vec![("amount", integer()), ("currency", string()), ("source?", string()), ("capture?", boolean())];
    new.extend(note_params().into_iter().chain([("receipt_email?", string())]));
    let filters = |owner| vec![(owner, string()), ("payment_intent?", string()), created()];
    let to_refund = vec![
        ("payment_intent?", string()),
        ("charge?", string()),
        ("amount?", integer()),
        ("reason?", choice(&REASONS)),
        metadata(),
    ];
    vec![
        Operation::new("POST charges", "create_payment", Charge, new, create).lacking(LACKING).arguments(&[
            ("customer", "customer_id"),
            ("amount", "amount"),
            ("currency", "currency"),
            ("description", "description"),
        ]),
        Operation::list("GET charges", "list_payments", Charge, filters("customer?"), list)
            .arguments(&[("customer", "customer_id")])
            .lacking("transfer_group"),
        Operation::new("GET charges/{id}", "get_payment", Charge, vec![], |params, tx| {
            let (payment, id) = (payment_for(params, "id", tx)?, text(params, "id"));
            Ok(view(&payment, id, tx))
        }),
        Operation::new("POST charges/{id}/capture", "stripe_capture_charge", Charge, vec![("amount?", integer())], |params, tx| {
            intents::capture(payment_for(params, "id", tx)?, params, "amount", tx)
        })
        .lacking("application_fee application_fee_amount receipt_email statement_descriptor statement_descriptor_suffix transfer_data transfer_group")
        .effect(PAYMENTS, Op::Updated)
        .taking_money(),
        Operation::new("POST refunds", "refund_payment", Refund, to_refund, refund)
            .arguments(&[("payment_intent", "payment_id"), ("amount", "amount"), ("reason", "reason")])
            .lacking("currency customer instructions_email origin refund_application_fee reverse_transfer"),
        Operation::list("GET refunds", "stripe_list_refunds", Refund, filters("charge?"), list_refunds),
        Operation::new("GET refunds/{id}", "stripe_get_refund", Refund, vec![], |params, tx| {
            Ok(refund_view(REFUNDS.get(tx, text(params, "id"), "id")?, tx))
        }),
        Operation::new("POST refunds/{id}", "stripe_update_refund", Refund, vec![metadata()], update_refund)
            .effect(REFUNDS, Op::Updated),
    ]
}

/// The id of a payment's successful charge, or with `decline` that of its nth failed one, from 1.
pub fn id_for(payment_id: &str, decline: Option<usize>) -> String {
    let failed = decline.map(|number| format!("f{number}_")).unwrap_or_default();
    match payment_id.strip_prefix("pi_") {
        Some(rest) => format!("ch_{failed}{rest}"),
        None => format!("ch_{failed}_{payment_id}"),
    }
}

/// The reverse of [`id_for`].
pub fn payment_of(charge_id: &str) -> Option<String> {
    let rest = charge_id.strip_prefix("ch_")?;
    let failed = rest.strip_prefix('f').and_then(|rest| rest.split_once('_'));
    let rest = failed.filter(|(number, _)| number.parse::<usize>().is_ok()).map_or(rest, |(_, rest)| rest);
    Some(rest.strip_prefix('_').map_or_else(|| format!("pi_{rest}"), str::to_owned))
}

/// A payment's charges, oldest first: the id of each, and the decline if it failed.
pub fn of(payment: &Value) -> impl DoubleEndedIterator<Item = (String, Option<&Value>)> {
    let id = text(payment, "id");
    let declines = items(payment, "declines").iter().enumerate();
    let has_paid = matches!(text(payment, "status"), "succeeded" | "requires_capture")
        || payment["options"]["was_authorised"] == true;
    declines
        .map(move |(place, decline)| (id_for(id, Some(place + 1)), Some(decline)))
        .chain(has_paid.then(|| (id_for(id, None), None)))
}

fn payment_for(params: &Value, param: &str, world: &World) -> Result<Value, ToolError> {
    let id = text(params, param);
    let payment = payment_of(id).and_then(|payment| world.get(PAYMENTS.collection, &payment));
    let payment = payment.filter(|payment| of(payment).any(|(own, _)| own == id));
    payment.map(|payment| Value::clone(payment)).ok_or_else(|| no_such("charge", id, param))
}

/// Without `charge_id`, a payment's view stands for its latest charge.
fn view(payment: &Value, charge_id: &str, world: &World) -> Value {
    let mut view = payments::view(payment, world);
    view["charge_id"] = charge_id.into();
    view
}

/// The older way to take a payment: at once, from a token such as `tok_visa` or from the customer's card.
fn create(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut payment = payments::begin(params, "customer", tx)?;
    intents::set(&mut payment, params)?;
    if params["capture"] == false {
        payment["options"]["capture_method"] = "manual".into();
    }
    let card = match (given(params, "source"), tx.get(CUSTOMERS.collection, text(params, "customer"))) {
        (Some(token), _) => {
            let name = token.strip_prefix("tok_").ok_or_else(|| no_such("token", token, "source"))?;
            cards::get(&format!("pm_card_{name}"), "source")?
        }
        (None, Some(customer)) => cards::find(text(customer, "payment_method")).ok_or_else(|| {
            ToolError::new(402, "missing", "Cannot charge a customer that has no active card").at("card")
        })?,
        (None, None) => return Err(missing("source")),
    };
    payments::charge(payment, card, Holder::Away, tx)
}

fn list(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    check_customer(params, tx)?;
    let all = PAYMENTS.newest(tx).flat_map(|payment| of(payment).rev().map(move |(id, _)| (id, payment)));
    let wanted = |(_, payment): &(String, &Value)| {
        agrees(payment, params, &[("customer", "customer_id"), ("payment_intent", "id")])
            && lists::is_in_time(payment, params)
    };
    lists::page(params, all, |(own, _), id| own == id, wanted, |(id, payment)| view(payment, id, tx))
}

/// The payment that `charge` or `payment_intent` names, if either is given.
fn named_payment(params: &Value, world: &World) -> Result<Option<Value>, ToolError> {
    let by_charge = given(params, "charge").map(|_| payment_for(params, "charge", world)).transpose()?;
    let Some(id) = given(params, "payment_intent") else { return Ok(by_charge) };
    let payment = INTENTS.copy(world, id, "payment_intent")?;
    if by_charge.is_some_and(|other| other["id"] != id) {
        return Err(ToolError::invalid(
            "charge",
            "The charge does not belong to this payment_intent. Give one of the two.",
        ));
    }
    Ok(Some(payment))
}

fn refund(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let payment = named_payment(params, tx)?.ok_or_else(|| missing("payment_intent"))?;
    if let Some(charge) = given(params, "charge").filter(|charge| *charge != id_for(text(&payment, "id"), None)) {
        let message = format!("Charge {charge} failed, so there is nothing of it to refund.");
        return Err(records::refuse("charge_not_refundable", "charge", message).about(payment));
    }
    let mut args = json!({"payment_id": payment["id"]});
    for (name, value) in ["amount", "reason", "metadata"].into_iter().filter_map(|name| Some((name, params.get(name)?)))
    {
        args[name] = value.clone();
    }
    refunds::create(&args, tx).map(|refund| refund_view(&refund, tx))
}

fn refund_view(refund: &Value, world: &World) -> Value {
    let mut view = refund.clone();
    if let Some(payment) = world.get(PAYMENTS.collection, text(refund, "payment_id")) {
        (view["customer_id"], view["payment_method"]) =
            (payment["customer_id"].clone(), payment["payment_method"].clone());
    }
    view
}

fn list_refunds(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let payment = named_payment(params, tx)?;
    let wanted = |refund: &Value| payment.as_ref().is_none_or(|payment| refund["payment_id"] == payment["id"]);
    lists::of_kind(REFUNDS, params, tx, wanted, refund_view)
}

fn update_refund(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut refund = REFUNDS.copy(tx, text(params, "id"), "id")?;
    records::set(&mut refund, params, &[])?;
    Ok(refund_view(&REFUNDS.store(tx, refund), tx))
}

//! Payment intents, which are the replica's payments at every step of their way, and the balance that they add up to.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stuntbox_kit::json::text;
use stuntbox_kit::schema::object;
use stuntbox_kit::{Op, ToolError, Tx};

use super::lists::{self, agrees};
use super::operation::{Object, Operation, boolean, choice, created, integer, list_of, metadata, string};
use super::search::{self, CREATED, Type};
use crate::definition::{CUSTOMERS, PAYMENTS};
use crate::payments::{self, Holder};
use crate::records::{self, Fields, Kind, given, refuse, seconds, whole};
use crate::{cards, customers, money, refunds};

pub const INTENTS: Kind = Kind { noun: "payment_intent", ..PAYMENTS };

/// The statuses in which a payment's amount and card can change, and it can be confirmed.
const OPEN: [&str; 3] = ["requires_payment_method", "requires_confirmation", "requires_action"];
/// The parameters that a payment keeps only to show them again, and the way of capture.
const OPTIONS: [&str; 7] = [
    "automatic_payment_methods",
    "capture_method",
    "confirmation_method",
    "payment_method_types",
    "setup_future_usage",
    "statement_descriptor",
    "statement_descriptor_suffix",
];
/// For so long a payment's money is pending.
const SECONDS_TO_SETTLE: i64 = 2 * 86_400;

const LACKING: &str = "allowed_payment_method_types amount_details amount_to_confirm application_fee_amount \
    confirmation_token customer_account excluded_payment_method_types final_capture hooks mandate mandate_data \
    on_behalf_of payment_details payment_method_configuration payment_method_data payment_method_options radar_options \
    shipping transfer_data transfer_group";

pub fn operations() -> Vec<Operation> {
    use Object::{Balance, PaymentIntent as Intent};
    let automatic = object([("enabled", boolean()), ("allow_redirects?", choice(&["always", "never"]))]);
    let new = vec![
        ("amount", integer()),
        ("currency", string()),
        ("confirm?", boolean()),
        ("automatic_payment_methods?", automatic),
        ("confirmation_method?", choice(&["automatic", "manual"])),
    ];
    let new = [new, card_params(), note_params(), confirm_params()].concat();
    let changes = [vec![("amount?", integer()), ("currency?", string())], card_params(), note_params()].concat();
    let to_confirm = [card_params(), confirm_params()].concat();
    let to_capture = vec![("amount_to_capture?", integer()), metadata()];
    let reasons =
        vec![("cancellation_reason?", choice(&["duplicate", "fraudulent", "requested_by_customer", "abandoned"]))];
    let change = |route, tool, params, run| {
        Operation::new(route, tool, Intent, params, run).effect(PAYMENTS, Op::Updated).lacking(LACKING)
    };
    vec![
        Operation::new("POST payment_intents", "create_payment", Intent, new, create).lacking(LACKING).arguments(&[
            ("customer", "customer_id"),
            ("amount", "amount"),
            ("currency", "currency"),
            ("description", "description"),
            ("payment_method", "payment_method"),
        ]),
        Operation::list("GET payment_intents", "list_payments", Intent, vec![("customer?", string()), created()], list)
            .arguments(&[("customer", "customer_id")])
            .lacking("customer_account"),
        Operation::search("GET payment_intents/search", "list_payments", Intent, find),
        Operation::new("GET payment_intents/{id}", "get_payment", Intent, vec![("client_secret?", string())], get)
            .arguments(&[("id", "payment_id")]),
        change("POST payment_intents/{id}", "stripe_update_payment", changes, update),
        change("POST payment_intents/{id}/confirm", "stripe_confirm_payment", to_confirm, confirm).taking_money(),
        change("POST payment_intents/{id}/capture", "stripe_capture_payment", to_capture, |params, tx| {
            capture(INTENTS.copy(tx, text(params, "id"), "id")?, params, "amount_to_capture", tx)
        })
        .taking_money(),
        change("POST payment_intents/{id}/cancel", "stripe_cancel_payment", reasons, cancel),
        Operation::new("GET balance", "stripe_get_balance", Balance, vec![], balance),
    ]
}

fn card_params() -> Fields {
    vec![
        ("payment_method?", string()),
        ("payment_method_types?", list_of(string())),
        ("capture_method?", choice(&["automatic", "automatic_async", "manual"])),
        ("receipt_email?", string()),
        ("setup_future_usage?", choice(&["off_session", "on_session"])),
    ]
}

pub fn note_params() -> Fields {
    let texts = ["customer?", "description?", "statement_descriptor?", "statement_descriptor_suffix?"];
    texts.map(|name| (name, string())).into_iter().chain([metadata()]).collect()
}

fn confirm_params() -> Fields {
    vec![
        ("off_session?", choice(&["true", "false", "one_off", "recurring"])),
        ("error_on_requires_action?", boolean()),
        ("return_url?", string()),
        ("use_stripe_sdk?", boolean()),
    ]
}

/// Sets what `params` has of the card, the notes and the options.
pub fn set(payment: &mut Value, params: &Value) -> Result<(), ToolError> {
    customers::check_email(params, "receipt_email")?;
    records::set(payment, params, &["description", "receipt_email", "payment_method"])?;
    if let Some(card) = params["payment_method"].as_str() {
        let status = if card.is_empty() { OPEN[0] } else { cards::get(card, "payment_method").map(|_| OPEN[1])? };
        payment["status"] = status.into();
    }
    if params["payment_method_types"].as_array().is_some_and(|types| types.iter().all(|kind| kind != "card")) {
        return Err(ToolError::unsupported("the Stripe replica takes payments only by card"));
    }
    for (name, value) in OPTIONS.iter().filter_map(|name| Some((*name, params.get(name)?))) {
        payment["options"][name] = value.clone();
    }
    Ok(())
}

fn create(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut payment = payments::begin(params, "customer", tx)?;
    set(&mut payment, params)?;
    if params["confirm"] == true {
        return charge(payment, params, tx);
    }
    if let Some(name) =
        ["off_session", "return_url", "error_on_requires_action"].iter().find(|name| !params[name].is_null())
    {
        let message =
            format!("The parameter `{name}` cannot be passed when creating a PaymentIntent unless `confirm` is true.");
        return Err(ToolError::invalid(name, message));
    }
    Ok(payments::store(payment, tx))
}

/// A customer's saved card is not used unless it is named, which is Stripe's rule.
fn charge(payment: Value, params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let Some(card) = cards::find(text(&payment, "payment_method")) else {
        let message = "You cannot confirm this PaymentIntent because it's missing a payment method. Give payment_method: \
                       a customer's saved card is not used unless it is named.";
        return Err(refuse("payment_intent_unexpected_state", "", message));
    };
    let is_away =
        given(params, "off_session").is_some_and(|away| away != "false") || params["error_on_requires_action"] == true;
    payments::charge(payment, card, if is_away { Holder::Away } else { Holder::Present }, tx)
}

fn require_status(payment: &Value, statuses: &[&str], done: &str, tx: &Tx) -> Result<(), ToolError> {
    let status = text(payment, "status");
    if statuses.contains(&status) {
        return Ok(());
    }
    let message = format!(
        "This PaymentIntent could not be {done} because it has a status of {status}. Only a PaymentIntent with one of \
         the following statuses may be {done}: {}.",
        statuses.join(", ")
    );
    Err(refuse("payment_intent_unexpected_state", "", message).about(payments::view(payment, tx)))
}

fn get(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    Ok(payments::view(INTENTS.get(tx, text(params, "id"), "id")?, tx))
}

pub fn check_customer(params: &Value, tx: &Tx) -> Result<(), ToolError> {
    given(params, "customer").map_or(Ok(()), |id| CUSTOMERS.get(tx, id, "customer").map(drop))
}

fn list(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    check_customer(params, tx)?;
    lists::of_kind(
        PAYMENTS,
        params,
        tx,
        |payment| agrees(payment, params, &[("customer", "customer_id")]),
        payments::view,
    )
}

fn find(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let [currency, status] = ["currency", "status"].map(|name| (name, name, Type::Token));
    let fields =
        [("amount", "amount", Type::Number), currency, ("customer", "customer_id", Type::Token), status, CREATED];
    search::page(PAYMENTS, &fields, params, tx, payments::view)
}

fn update(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut payment = INTENTS.copy(tx, text(params, "id"), "id")?;
    if ["amount", "currency", "payment_method", "capture_method"].iter().any(|name| !params[name].is_null()) {
        require_status(&payment, &OPEN, "changed in its amount, currency or card", tx)?;
        records::set(&mut payment, params, &["amount"])?;
        let currency = money::currency(params["currency"].as_str().unwrap_or(text(&payment, "currency")))?;
        money::check_charge(whole(&payment, "amount"), currency)?;
        payment["currency"] = currency.into();
    }
    if let Some(customer) = params.get("customer").filter(|customer| **customer != payment["customer_id"]) {
        if !payment["customer_id"].is_null() {
            return Err(ToolError::invalid(
                "customer",
                "You cannot modify the customer on a PaymentIntent once it is set.",
            ));
        }
        check_customer(params, tx)?;
        payment["customer_id"] = customer.as_str().filter(|id| !id.is_empty()).into();
    }
    set(&mut payment, params)?;
    Ok(payments::store(payment, tx))
}

fn confirm(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut payment = INTENTS.copy(tx, text(params, "id"), "id")?;
    require_status(&payment, &OPEN, "confirmed", tx)?;
    set(&mut payment, params)?;
    charge(payment, params, tx)
}

/// `amount` is the parameter that may ask for less than was authorised.
pub fn capture(mut payment: Value, params: &Value, amount: &str, tx: &mut Tx) -> Result<Value, ToolError> {
    require_status(&payment, &["requires_capture"], "captured", tx)?;
    let most = whole(&payment, "amount");
    let taken = if params[amount].is_null() { most } else { whole(params, amount) };
    if taken > most {
        let message = format!("The amount to capture, {taken}, is greater than the capturable amount, {most}.");
        return Err(refuse("amount_too_large", amount, message));
    }
    money::check_charge(taken, text(&payment, "currency")).map_err(|error| error.at(amount))?;
    records::set(&mut payment, params, &[])?;
    (payment["status"], payment["amount_received"]) = ("succeeded".into(), taken.into());
    Ok(payments::store(payment, tx))
}

fn cancel(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut payment = INTENTS.copy(tx, text(params, "id"), "id")?;
    require_status(&payment, &[&OPEN[..], &["requires_capture"]].concat(), "canceled", tx)?;
    payment["options"]["was_authorised"] = (payment["status"] == "requires_capture").into();
    payment["options"]["cancellation_reason"] = params["cancellation_reason"].clone();
    payments::cancel(&mut payment, tx);
    Ok(payments::store(payment, tx))
}

/// By currency, `[available, pending]`. There are no fees and no payouts.
fn balance(_: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut sums = BTreeMap::from([("usd", [0_i64; 2])]);
    for payment in PAYMENTS.newest(tx).filter(|payment| payment["status"] == "succeeded") {
        let is_pending =
            seconds(&payment["created_at"]).is_some_and(|made| tx.now().as_second() - made < SECONDS_TO_SETTLE);
        sums.entry(text(payment, "currency")).or_default()[usize::from(is_pending)] += refunds::left(payment, tx);
    }
    let part = |place: usize| -> Value {
        sums.iter().map(|(currency, sums)| json!({"amount": sums[place], "currency": currency})).collect()
    };
    Ok(json!({"available": part(0), "pending": part(1)}))
}

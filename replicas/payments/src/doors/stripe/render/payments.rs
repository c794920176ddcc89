//! Customers, cards, payment intents, charges, refunds and the balance.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};

use super::{address, created, nulls, object, shipping, with_nulls};
use crate::cards;
use crate::definition::CUSTOMERS;
use crate::records::{seconds, whole};
use crate::stripe::{Object, charges};

/// The test cards do not run out.
const EXPIRY_YEAR: u16 = 2099;
const BILLING_DETAILS: &str = "address email name phone tax_id";

pub fn customer(customer: &Value) -> Value {
    let settings = json!({"default_payment_method": customer["payment_method"]});
    let own = json!({
        "address": address(&customer["address"]), "balance": 0, "created": created(customer), "delinquent": false,
        "description": customer["description"], "email": customer["email"],
        "invoice_prefix": text(customer, "id").trim_start_matches(CUSTOMERS.id_prefix),
        "invoice_settings": with_nulls(settings, "custom_fields footer rendering_options"), "livemode": false,
        "name": customer["name"], "phone": customer["phone"], "preferred_locales": [],
        "shipping": shipping(&customer["shipping"]), "tax_exempt": "none",
    });
    object(Object::Customer, customer, own, "currency default_source discount test_clock")
}

/// What both a payment method and a charge say of a card, with a null for each name in `nulls`.
fn card(id: &str, nulls: &str) -> Value {
    let (brand, last4) = cards::find(id).map_or(("unknown", "0000"), |card| (card.brand, card.last4));
    let card = json!({"brand": brand, "country": "US", "exp_month": 12, "exp_year": EXPIRY_YEAR, "funding": "credit", "last4": last4});
    with_nulls(card, &format!("checks regulated_status wallet {nulls}"))
}

pub fn payment_method(saved: &Value) -> Value {
    let own = json!({
        "billing_details": nulls(BILLING_DETAILS),
        "card": card(text(saved, "id"), "display_brand generated_from networks three_d_secure_usage"),
        "created": created(saved), "customer": saved["customer_id"], "livemode": false, "type": "card",
    });
    object(Object::PaymentMethod, saved, own, "customer_account")
}

pub fn intent(payment: &Value) -> Value {
    let (status, options) = (text(payment, "status"), &payment["options"]);
    let option = |name: &str, usual: Value| options.get(name).cloned().unwrap_or(usual);
    let latest = charges::of(payment).next_back();
    let last_error = latest.as_ref().filter(|_| status == "requires_payment_method").and_then(|(charge, decline)| {
        let reason = text((*decline)?, "reason");
        let (code, message) = cards::decline(reason);
        Some(json!({"type": "card_error", "code": code, "decline_code": reason, "message": message, "charge": charge}))
    });
    let automatic = options.get("payment_method_types").is_none().then(|| json!({"enabled": true}));
    let own = json!({
        "amount": payment["amount"],
        "amount_capturable": if status == "requires_capture" { whole(payment, "amount") } else { 0 },
        "amount_received": whole(payment, "amount_received"),
        "automatic_payment_methods": option("automatic_payment_methods", automatic.into()),
        "canceled_at": seconds(&payment["canceled_at"]), "cancellation_reason": options["cancellation_reason"],
        "capture_method": option("capture_method", "automatic_async".into()),
        "client_secret": format!("{}_secret_sandbox", text(payment, "id")),
        "confirmation_method": option("confirmation_method", "automatic".into()),
        "created": created(payment), "currency": payment["currency"], "customer": payment["customer_id"],
        "description": payment["description"], "last_payment_error": last_error,
        "latest_charge": latest.map(|(id, _)| id), "livemode": false,
        "next_action": (status == "requires_action").then(|| json!({"type": "use_stripe_sdk", "use_stripe_sdk": {}})),
        "payment_method": payment["payment_method"],
        "payment_method_types": option("payment_method_types", json!(["card"])),
        "receipt_email": payment["receipt_email"], "setup_future_usage": options["setup_future_usage"],
        "statement_descriptor": options["statement_descriptor"],
        "statement_descriptor_suffix": options["statement_descriptor_suffix"], "status": status,
    });
    let nulls = "allowed_payment_method_types application application_fee_amount customer_account \
        excluded_payment_method_types managed_payments on_behalf_of payment_method_configuration_details \
        payment_method_options payment_record processing review shipping source transfer_data transfer_group";
    object(Object::PaymentIntent, payment, own, nulls)
}

/// The payment's charge that `charge_id` names, or else its latest.
pub fn charge(payment: &Value) -> Value {
    let named = charges::of(payment).rfind(|(id, _)| payment.get("charge_id").is_none_or(|wanted| wanted == id));
    let (id, decline) = named.unwrap_or_else(|| (charges::id_for(text(payment, "id"), None), None));
    let reason = decline.map(|decline| text(decline, "reason"));
    let failure = reason.map(cards::decline);
    let if_paid = |name| if decline.is_none() { whole(payment, name) } else { 0 };
    let (captured, is_released) = (if_paid("amount_received"), decline.is_none() && payment["status"] == "canceled");
    let card_id = text(decline.unwrap_or(payment), "payment_method");
    let (network_status, kind) = if decline.is_none() {
        ("approved_by_network", "authorized")
    } else {
        ("declined_by_network", "issuer_declined")
    };
    let outcome = json!({"network_status": network_status, "reason": reason, "type": kind});
    let card_nulls = "amount_authorized authorization_code electronic_commerce_indicator installments mandate network \
        network_transaction_id three_d_secure transaction_link_id";
    let own = json!({
        "id": id, "amount": payment["amount"], "amount_captured": captured, "amount_refunded": if_paid("amount_refunded"),
        "billing_details": nulls(BILLING_DETAILS), "captured": captured > 0, "created": created(payment),
        "currency": payment["currency"], "customer": payment["customer_id"], "description": payment["description"],
        "disputed": false, "failure_code": failure.map(|(code, _)| code),
        "failure_message": failure.map(|(_, message)| message), "fraud_details": {}, "livemode": false,
        "outcome": with_nulls(outcome, "advice_code network_advice_code network_decline_code seller_message"),
        "paid": decline.is_none(), "payment_intent": payment["id"], "payment_method": card_id,
        "payment_method_details": {"type": "card", "card": card(card_id, card_nulls)},
        "receipt_email": payment["receipt_email"],
        "receipt_url": decline.is_none().then(|| format!("https://pay.stripe.com/receipts/payment/{id}")),
        "refunded": is_released || captured > 0 && if_paid("amount_refunded") >= captured,
        "statement_descriptor": payment["options"]["statement_descriptor"],
        "statement_descriptor_suffix": payment["options"]["statement_descriptor_suffix"],
        "status": if decline.is_none() { "succeeded" } else { "failed" },
    });
    let nulls = "application application_fee application_fee_amount balance_transaction calculated_statement_descriptor \
        failure_balance_transaction on_behalf_of receipt_number review shipping source source_transfer transfer_data \
        transfer_group";
    object(Object::Charge, payment, own, nulls)
}

pub fn refund(refund: &Value) -> Value {
    let own = json!({
        "amount": refund["amount"], "charge": charges::id_for(text(refund, "payment_id"), None),
        "created": created(refund), "currency": refund["currency"], "customer": refund["customer_id"],
        "payment_intent": refund["payment_id"], "payment_method": refund["payment_method"],
        "reason": charges::REASONS.into_iter().find(|reason| refund["reason"] == *reason), "status": refund["status"],
    });
    let nulls =
        "application balance_transaction customer_account receipt_number source_transfer_reversal transfer_reversal";
    object(Object::Refund, refund, own, nulls)
}

pub fn balance(sums: &Value) -> Value {
    let sum = |sum: &Value| json!({"amount": sum["amount"], "currency": sum["currency"], "source_types": {"card": sum["amount"]}});
    let part = |name| items(sums, name).iter().map(sum).collect::<Value>();
    json!({"object": "balance", "available": part("available"), "livemode": false, "pending": part("pending")})
}

//! The plain tools and the main collections of the payments replica, as models and checks see them.

use serde_json::{Value, json};
use stuntbox_kit::schema::{caseless, instant, integer, list, non_blank, object, one_of, text, with};
use stuntbox_kit::{Collection, Op, Tool};

use crate::records::{Fields, Kind, nullable};
use crate::{cards, money};

pub const CUSTOMERS: Kind = Kind { collection: "customers", noun: "customer", id_prefix: "cus_", fields: customer };
pub const PAYMENTS: Kind = Kind { collection: "payments", noun: "payment", id_prefix: "pi_", fields: payment };
pub const REFUNDS: Kind = Kind { collection: "refunds", noun: "refund", id_prefix: "re_", fields: refund };

pub fn collections() -> Vec<Collection> {
    vec![
        CUSTOMERS.collection(&[]).prose(&["description"]).door_fields(&[
            "payment_methods",
            "phone",
            "address",
            "shipping",
            "metadata",
        ]),
        PAYMENTS
            .collection(&["declines", "canceled_at", "options"])
            .prose(&["description"])
            .incidental(&["amount_received"])
            .door_fields(&["status", "receipt_email", "metadata", "invoice_id"])
            .unfinished_when(&json!({"status": {"$ne": "succeeded"}}))
            .live_while("status", "succeeded")
            .link("customer_id", CUSTOMERS.collection)
            .permanent(),
        REFUNDS
            .collection(&["currency"])
            .prose(&["reason"])
            .door_fields(&["metadata"])
            .live_while("status", json!({"$in": ["succeeded", "pending"]}))
            .permanent()
            .link("payment_id", PAYMENTS.collection)
            .index_field("payment_id"),
    ]
}

pub fn tools() -> Vec<Tool> {
    let payment_id = || ("payment_id", non_blank("The payment's id, as list_payments gave it."));
    let receipt = |name, fields: Fields| object([(name, text("Its id."))].into_iter().chain(fields));
    vec![
        Tool::read(
            "find_customers",
            "Lists customers, newest first. Several may have like names, or share an email address.",
            object([("query?", text("Only those with this text in their name, email or id, in any case."))]),
        )
        .returns_list(CUSTOMERS.collection, list("The customers.", object(CUSTOMERS.all_fields()))),
        Tool::read(
            "list_payments",
            "Lists payments, newest first, with their refunds. Those that took no money are included: see status.",
            object([("customer_id?", text("Only this customer's."))]),
        )
        .returns_list(PAYMENTS.collection, list("The payments.", object(payment_with_refunds()))),
        Tool::read("get_payment", "Returns one payment, with its refunds.", object([payment_id()]))
            .returns(object(payment_with_refunds())),
        Tool::write(
            "create_customer",
            "Adds a customer. Every call makes a new one, even if the email address is already known.",
            object([
                ("name?", text("The customer's name. Give a name, an email or both.")),
                ("email?", caseless("The customer's email address.")),
                ("description?", text("A note about the customer.")),
            ]),
        )
        .returns(receipt("customer_id", CUSTOMERS.all_fields()))
        .effect(CUSTOMERS.collection, Op::Created),
        Tool::write(
            "create_payment",
            "Charges a card at once. Every call makes a new payment. A card that is declined gives an error.",
            object([
                ("customer_id?", text("Whose card to charge, as find_customers gave it.")),
                ("amount", integer("In the currency's smallest unit: 1999 is 19.99 USD, but 1999 JPY.")),
                ("currency", non_blank("A three-letter code, such as usd.")),
                ("description?", text("What the payment is for.")),
                ("payment_method?", text("A card's id. Leave it out to charge the customer's own.")),
            ]),
        )
        .returns(receipt("payment_id", payment_with_refunds()))
        .with_loose_name("currency")
        .effect(PAYMENTS.collection, Op::Created),
        Tool::write(
            "refund_payment",
            "Gives back all or part of a payment, in its currency. Every call makes a new refund, for as long as \
             something is left. This cannot be undone.",
            object([
                payment_id(),
                ("amount?", integer("In the currency's smallest unit. Leave it out to refund all that is left.")),
                ("reason?", text("Why, such as duplicate, fraudulent or requested_by_customer.")),
            ]),
        )
        .returns(receipt("refund_id", REFUNDS.all_fields()))
        .effect(REFUNDS.collection, Op::Created),
    ]
}

pub fn amount(description: &str, least: i64) -> Value {
    with(with(integer(description), "minimum", least), "maximum", money::MAX_AMOUNT)
}

pub fn currency() -> Value {
    one_of("Its three-letter code, in small letters.", &money::currencies().collect::<Vec<_>>())
}

pub fn card(description: &str) -> Value {
    one_of(description, &cards::ALL.map(|card| card.id))
}

pub fn address() -> Value {
    object(
        ["line1?", "line2?", "city?", "state?", "postal_code?", "country?"].map(|part| (part, text("A part of it."))),
    )
}

pub fn shipping() -> Value {
    object([("name", text("Who takes delivery.")), ("phone?", text("Their number.")), ("address", address())])
}

fn customer() -> Fields {
    vec![
        ("name", nullable(text("The customer's name."))),
        ("email", nullable(caseless("Their email address, as it was given."))),
        ("phone", nullable(text("Their phone number."))),
        ("description", nullable(text("A note about them."))),
        ("payment_method", nullable(card("The card that is charged unless another is named."))),
        ("payment_methods", list("The cards that are saved.", card("A card."))),
        ("address", nullable(address())),
        ("shipping", nullable(shipping())),
    ]
}

fn payment() -> Fields {
    let statuses = [
        "succeeded",
        "requires_payment_method",
        "requires_confirmation",
        "requires_action",
        "requires_capture",
        "canceled",
    ];
    let decline = object([("payment_method", card("The card.")), ("reason", text("The issuer's reason."))]);
    let options =
        json!({"type": "object", "additionalProperties": true, "description": "Settings that move no money."});
    vec![
        ("customer_id", nullable(text("Who pays."))),
        ("amount", amount("What is asked for, in the currency's smallest unit.", 1)),
        ("currency", currency()),
        ("status", one_of("Only a payment that has succeeded has taken money.", &statuses)),
        ("amount_received", amount("What was taken, before any refund.", 0)),
        ("description", nullable(text("What it is for."))),
        ("payment_method", nullable(card("The card."))),
        ("receipt_email", nullable(caseless("Where a receipt goes."))),
        ("invoice_id", nullable(text("The invoice that it pays."))),
        ("declines", list("The tries that were declined, oldest first.", decline)),
        ("canceled_at", nullable(instant("When it was canceled."))),
        ("options", options),
    ]
}

fn payment_with_refunds() -> Fields {
    let refunds = [
        ("amount_refunded", integer("What has been given back.")),
        ("refunds", list("Its refunds, oldest first.", object(REFUNDS.all_fields()))),
    ];
    PAYMENTS.all_fields().into_iter().chain(refunds).collect()
}

fn refund() -> Fields {
    let statuses = ["succeeded", "pending", "failed", "canceled"];
    vec![
        ("payment_id", text("The payment.")),
        ("amount", amount("What is given back, in the currency's smallest unit.", 1)),
        ("currency", currency()),
        ("status", one_of("One that has failed or was canceled gives nothing back.", &statuses)),
        ("reason", nullable(text("Why."))),
    ]
}

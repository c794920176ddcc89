//! What the replica does for its Stripe door: one [`Operation`] for each of Stripe's methods that it has.
//!
//! An operation that does a plain tool's job is a call of that tool, whose `extra` holds the parameters that are no
//! arguments. Any other is a door tool, which takes Stripe's parameters as its arguments.

mod catalog;
pub mod charges;
mod customers;
mod intents;
mod invoice_items;
mod invoices;
mod links;
mod lists;
mod operation;
mod search;

use std::sync::LazyLock;

use serde_json::{Value, json};
use stuntbox_kit::json::text;
use stuntbox_kit::{Collection, Patched, Problem, Request, Tool, ToolError, Tx, World};

pub use self::operation::{Form, Object, Operation, unit_amount};
use crate::definition::{CUSTOMERS, PAYMENTS};

pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let parts = [
        customers::operations,
        intents::operations,
        charges::operations,
        catalog::operations,
        links::operations,
        invoices::operations,
        invoice_items::operations,
    ];
    parts.into_iter().flat_map(|operations| operations()).collect()
});

pub fn collections() -> Vec<Collection> {
    vec![
        catalog::PRODUCTS.collection(&[]).prose(&["description"]),
        catalog::PRICES
            .collection(&[])
            .door_fields(&["product_id", "interval"])
            .permanent()
            .index_field("product_id")
            .index_field("lookup_key"),
        links::LINKS.collection(&["currency"]).live_while("active", true).permanent(),
        invoices::INVOICES
            .collection(&["number", "total", "finalized_at", "closed_at", "payment_id"])
            .prose(&["description", "footer"])
            .door_fields(&["status", "times_sent"])
            .live_while("status", json!({"$ne": "void"}))
            .link("customer_id", CUSTOMERS.collection)
            .index_field("customer_id"),
        invoice_items::ITEMS
            .collection(&["product_id", "unit_amount"])
            .door_fields(&["invoice_id", "price_id"])
            .prose(&["description"])
            .link("customer_id", CUSTOMERS.collection)
            .link("invoice_id", invoices::INVOICES.collection)
            .link("price_id", catalog::PRICES.collection)
            .index_field("invoice_id")
            .index_field("customer_id"),
        Collection::without_schema(customers::DELETED).bookkeeping(),
    ]
}

pub fn tools() -> impl Iterator<Item = Tool> {
    OPERATIONS.iter().filter_map(Operation::door_tool)
}

/// None for a plain call of a plain tool.
pub fn operation_of(request: &Request<'_>) -> Option<&'static Operation> {
    OPERATIONS.iter().find(|operation| operation.is_meant_by(request))
}

pub fn call(request: &Request<'_>, tx: &mut Tx) -> Option<Result<Value, ToolError>> {
    let operation = operation_of(request)?;
    Some(operation.params_of(request).and_then(|params| (operation.run)(&params, tx)))
}

/// A call that takes money for a payment or an invoice, as the arguments of `create_payment`.
pub fn as_payment(request: &Request<'_>, world: &World) -> Option<Value> {
    let id = text(request.args, "id");
    let (record, amount) = match request.tool {
        invoices::PAY => {
            let invoice = world.get(invoices::INVOICES.collection, id)?;
            (invoice, invoices::total(invoice, world).into())
        }
        _ => {
            let payment = world.get(PAYMENTS.collection, &charges::payment_of(id).unwrap_or_else(|| id.to_owned()))?;
            let captured = ["amount_to_capture", "amount"].into_iter().find_map(|name| request.args.get(name));
            (payment, captured.unwrap_or(&payment["amount"]).clone())
        }
    };
    let mut args = json!({"customer_id": record["customer_id"], "amount": amount, "currency": record["currency"]});
    let payer = world.get(CUSTOMERS.collection, text(record, "customer_id")).map(|payer| &**payer);
    let mut holders = [request.args, &**record].into_iter().chain(payer);
    if let Some(card) = holders.find_map(|holder| holder.get("payment_method").filter(|card| !card.is_null())) {
        args["payment_method"] = card.clone();
    }
    Some(args)
}

pub fn complete(patched: Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    match patched.collection {
        name if name == catalog::PRODUCTS.collection => catalog::complete_product(&patched, tx),
        name if name == catalog::PRICES.collection => catalog::complete_price(&patched, tx),
        name if name == links::LINKS.collection => links::complete(&patched, tx),
        name if name == invoices::INVOICES.collection => invoices::complete(&patched, tx),
        name if name == invoice_items::ITEMS.collection => invoice_items::complete(&patched, tx),
        _ => Ok(patched.record),
    }
}

//! Invoice items. One that names no invoice is pending, and no invoice bills it unless it asks for the pending ones.

use serde_json::{Value, json};
use stuntbox_kit::json::{quote, text};
use stuntbox_kit::schema::{self, object};
use stuntbox_kit::{Op, Patched, Problem, ToolError, Tx, World};

use super::catalog::{PRICES, PRODUCTS, product_name, usable_price};
use super::intents::check_customer;
use super::invoices::{self, INVOICES, MAX_ITEMS, require_draft};
use super::links::MAX_QUANTITY;
use super::lists::{self, agrees, as_it_is};
use super::operation::{
    Object, Operation, at_most_one, between, boolean, created, metadata, missing, string, unit_amount,
};
use crate::definition::{CUSTOMERS, amount, currency};
use crate::money::{self, MAX_AMOUNT};
use crate::records::{self, Fields, Kind, given, nullable, refuse, whole};

pub const ITEMS: Kind = Kind { collection: invoices::ITEMS, noun: "invoice item", id_prefix: "ii_", fields };

/// The ways to say what one costs. `price` and `unit_amount` are those of older versions of the API.
const COSTS: [&str; 5] = ["amount", "pricing", "price", "unit_amount", "unit_amount_decimal"];
const LACKING: &str = "customer_account discountable discounts invoicing_rules period price_data quantity_decimal \
    subscription tax_behavior tax_code tax_rates";

fn fields() -> Fields {
    vec![
        ("customer_id", schema::text("Who is to pay.")),
        ("invoice_id", nullable(schema::text("Its invoice, or null while it is pending."))),
        ("amount", amount("For all of it, in the currency's smallest unit. Below 0, it is a credit.", -MAX_AMOUNT)),
        ("currency", currency()),
        ("quantity", between(0, MAX_QUANTITY)),
        ("unit_amount", amount("For one.", -MAX_AMOUNT)),
        ("price_id", nullable(schema::text("The price that it was made from."))),
        ("product_id", nullable(schema::text("That price's product."))),
        ("description", nullable(schema::text("What the invoice calls it."))),
    ]
}

pub fn operations() -> Vec<Operation> {
    use Object::InvoiceItem as Item;
    let terms = || {
        vec![
            ("amount?", between(-MAX_AMOUNT, MAX_AMOUNT)),
            ("pricing?", object([("price", string())])),
            ("price?", string()),
            ("unit_amount?", between(-MAX_AMOUNT, MAX_AMOUNT)),
            ("unit_amount_decimal?", string()),
            ("quantity?", between(0, MAX_QUANTITY)),
            ("description?", string()),
            metadata(),
        ]
    };
    let new = [vec![("customer", string()), ("invoice?", string()), ("currency?", string())], terms()].concat();
    let filters = vec![("customer?", string()), ("invoice?", string()), ("pending?", boolean()), created()];
    vec![
        Operation::new("POST invoiceitems", "stripe_create_invoice_item", Item, new, create)
            .effect(ITEMS, Op::Created)
            .lacking(LACKING),
        Operation::list("GET invoiceitems", "stripe_list_invoice_items", Item, filters, list)
            .lacking("customer_account"),
        Operation::new("GET invoiceitems/{id}", "stripe_get_invoice_item", Item, vec![], |params, tx| {
            ITEMS.copy(tx, text(params, "id"), "id")
        }),
        Operation::new("POST invoiceitems/{id}", "stripe_update_invoice_item", Item, terms(), |params, tx| {
            change(editable(params, tx)?, params, tx)
        })
        .effect(ITEMS, Op::Updated)
        .lacking(LACKING),
        Operation::new("DELETE invoiceitems/{id}", "stripe_delete_invoice_item", Item, vec![], |params, tx| {
            let item = editable(params, tx)?;
            tx.delete(ITEMS.collection, text(&item, "id"));
            Ok(item)
        })
        .effect(ITEMS, Op::Deleted),
    ]
}

fn editable(params: &Value, world: &World) -> Result<Value, ToolError> {
    let item = ITEMS.copy(world, text(params, "id"), "id")?;
    world.get(INVOICES.collection, text(&item, "invoice_id")).map_or(Ok(()), |invoice| require_draft(invoice, ""))?;
    Ok(item)
}

fn create(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let customer_id = text(params, "customer");
    CUSTOMERS.get(tx, customer_id, "customer")?;
    if COSTS.iter().all(|name| params[name].is_null()) {
        return Err(missing("amount"));
    }
    let mut currency = given(params, "currency").map(money::currency).transpose()?;
    if let Some(id) = given(params, "invoice") {
        let invoice = INVOICES.get(tx, id, "invoice")?;
        require_draft(invoice, "invoice")?;
        if invoice["customer_id"] != customer_id {
            return Err(ToolError::invalid("invoice", format!("Invoice {} belongs to another customer.", quote(id))));
        }
        if invoices::items_of(invoice, tx).count() >= MAX_ITEMS {
            return Err(ToolError::invalid("invoice", format!("An invoice can have up to {MAX_ITEMS} items.")));
        }
        let own = money::currency(text(invoice, "currency"))?;
        if let Some(other) = currency.replace(own).filter(|given| *given != own) {
            return Err(mixed(other, own, "currency"));
        }
    }
    let start = json!({"customer_id": customer_id, "invoice_id": given(params, "invoice"), "currency": currency, "quantity": 1});
    change(ITEMS.begin(tx, start), params, tx)
}

fn mixed(given: &str, wanted: &str, path: &str) -> ToolError {
    ToolError::invalid(path, format!("You cannot combine currencies: this is in {given}, and must be in {wanted}."))
}

fn change(mut item: Value, params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    at_most_one(params, &COSTS)?;
    at_most_one(params, &["amount", "quantity"])?;
    let prices = [(&params["pricing"]["price"], "pricing[price]"), (&params["price"], "price")];
    if let Some((id, path)) = prices.into_iter().find_map(|(id, path)| Some((id.as_str()?, path))) {
        let price = usable_price(id, path, tx)?;
        if !price["interval"].is_null() {
            let message = "The price specified is set to `type=recurring` but this field only accepts prices with `type=one_time`.";
            return Err(ToolError::invalid(path, message));
        }
        if let Some(wanted) = item["currency"].as_str().filter(|wanted| price["currency"] != *wanted) {
            return Err(mixed(text(price, "currency"), wanted, path));
        }
        take_price(&mut item, price, tx);
    } else if let Some(each) = params["amount"].as_i64().or(unit_amount(params)?) {
        (item["unit_amount"], item["price_id"], item["product_id"]) = (each.into(), Value::Null, Value::Null);
    }
    if !params["amount"].is_null() {
        item["quantity"] = 1.into();
    }
    if item["currency"].is_null() {
        return Err(missing("currency"));
    }
    records::set(&mut item, params, &["quantity", "description"])?;
    let amount = whole(&item, "unit_amount") * whole(&item, "quantity");
    if amount.abs() > MAX_AMOUNT {
        return Err(refuse(
            "amount_too_large",
            "quantity",
            format!("An item's amount can be up to {MAX_AMOUNT}, not {amount}."),
        ));
    }
    item["amount"] = amount.into();
    Ok(ITEMS.store(tx, item))
}

fn take_price(item: &mut Value, price: &Value, world: &World) {
    for (name, own) in
        [("price_id", "id"), ("product_id", "product_id"), ("unit_amount", "unit_amount"), ("currency", "currency")]
    {
        item[name] = price[own].clone();
    }
    if item["description"].is_null() {
        item["description"] = product_name(price, world);
    }
}

fn list(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    check_customer(params, tx)?;
    let wanted = |item: &Value| {
        agrees(item, params, &[("customer", "customer_id"), ("invoice", "invoice_id")])
            && params["pending"].as_bool().is_none_or(|pending| pending == item["invoice_id"].is_null())
    };
    lists::of_kind(ITEMS, params, tx, wanted, as_it_is)
}

/// An item of a scenario's gives its `amount`, or its `price_id` or `unit_amount` with any `quantity`.
pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    CUSTOMERS.named_in(patched, "customer_id", tx)?;
    PRODUCTS.named_in(patched, "product_id", tx)?;
    let invoice = INVOICES.named_in(patched, "invoice_id", tx)?;
    let currency = invoice.map_or("usd", |invoice| text(invoice, "currency"));
    let mut item = ITEMS.filled(patched, tx, json!({"quantity": 1, "currency": currency}))?;
    let is_given = |name: &str| !patched.patch[name].is_null();
    if let Some(price) = PRICES.named_in(patched, "price_id", tx)?.filter(|_| is_given("price_id")) {
        take_price(&mut item, price, tx);
    }
    if is_given("amount") {
        item["unit_amount"] = (whole(&item, "amount") / whole(&item, "quantity").max(1)).into();
    } else if let Some(each) = item["unit_amount"].as_i64() {
        item["amount"] = (each * whole(&item, "quantity")).into();
    }
    Ok(item)
}

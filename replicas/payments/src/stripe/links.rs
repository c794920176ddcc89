//! Payment links. No one opens one in a sandbox, so a link takes no money.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, quote, text};
use stuntbox_kit::schema::{self, object};
use stuntbox_kit::{Op, Patched, Problem, ToolError, Tx, World};

use super::catalog::{PRICES, product_name, usable_price};
use super::lists::{self, agrees};
use super::operation::{Object, Operation, between, boolean, choice, list_of, metadata, missing, string};
use crate::definition::currency;
use crate::records::{self, Fields, Kind, given, nullable};

pub const LINKS: Kind = Kind { collection: "payment_links", noun: "payment link", id_prefix: "plink_", fields };

const MAX_LINES: usize = 20;
pub const MAX_QUANTITY: i64 = 999_999;

const LACKING: &str = "allow_promotion_codes application_fee_amount application_fee_percent automatic_tax \
    billing_address_collection consent_collection currency custom_fields custom_text customer_creation invoice_creation \
    line_items line_items[adjustable_quantity] line_items[price_data] managed_payments name_collection on_behalf_of \
    optional_items payment_intent_data payment_method_collection payment_method_options payment_method_types \
    phone_number_collection restrictions shipping_address_collection shipping_options submit_type subscription_data \
    tax_id_collection transfer_data";

fn fields() -> Fields {
    let line = object([("price_id", schema::text("The price.")), ("quantity", between(1, MAX_QUANTITY))]);
    vec![
        ("lines", schema::list("What it sells.", line)),
        ("currency", currency()),
        ("active", schema::boolean("Whether it can be used.")),
        ("redirect_url", nullable(schema::text("Where a buyer is sent afterwards."))),
        ("confirmation", nullable(schema::text("What a buyer is told afterwards."))),
        ("inactive_message", nullable(schema::text("What it shows while it is not active."))),
    ]
}

pub fn operations() -> Vec<Operation> {
    use Object::{LinkItem, PaymentLink as Link};
    let params = |own| {
        let after = object([
            ("type", choice(&["hosted_confirmation", "redirect"])),
            ("redirect?", object([("url", string())])),
            ("hosted_confirmation?", object([("custom_message?", string())])),
        ]);
        vec![own, ("after_completion?", after), ("inactive_message?", string()), metadata()]
    };
    let lines = ("line_items", list_of(object([("price", string()), ("quantity", between(1, MAX_QUANTITY))])));
    vec![
        Operation::new("POST payment_links", "stripe_create_payment_link", Link, params(lines), create)
            .effect(LINKS, Op::Created)
            .lacking(LACKING),
        Operation::list(
            "GET payment_links",
            "stripe_list_payment_links",
            Link,
            vec![("active?", boolean())],
            |params, tx| lists::of_kind(LINKS, params, tx, |link| agrees(link, params, &[("active", "active")]), view),
        ),
        Operation::new("GET payment_links/{id}", "stripe_get_payment_link", Link, vec![], get),
        Operation::new(
            "POST payment_links/{id}",
            "stripe_update_payment_link",
            Link,
            params(("active?", boolean())),
            |params, tx| change(LINKS.copy(tx, text(params, "id"), "id")?, params, tx),
        )
        .effect(LINKS, Op::Updated)
        .lacking(LACKING),
        Operation::list(
            "GET payment_links/{id}/line_items",
            "stripe_list_payment_link_items",
            LinkItem,
            vec![],
            |params, tx| {
                let link = get(params, tx)?;
                lists::page(params, items(&link, "lines").iter(), lists::has_id, |_| true, |line| Value::clone(line))
            },
        ),
    ]
}

/// The link, with an id, the price and a description in each line.
fn view(link: &Value, world: &World) -> Value {
    let line = |(place, line): (usize, &Value)| {
        let price = world.get(PRICES.collection, text(line, "price_id")).map_or(&Value::Null, |price| &**price);
        let id = format!("li_{}_{place}", text(link, "id").trim_start_matches(LINKS.id_prefix));
        json!({"id": id, "quantity": line["quantity"], "price": price, "description": product_name(price, world)})
    };
    schema::with(link.clone(), "lines", items(link, "lines").iter().enumerate().map(line).collect::<Value>())
}

fn get(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    Ok(view(LINKS.get(tx, text(params, "id"), "id")?, tx))
}

fn create(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let (wanted, mut currency) = (items(params, "line_items"), None);
    if !(1..=MAX_LINES).contains(&wanted.len()) {
        return Err(ToolError::invalid("line_items", format!("A payment link has from 1 to {MAX_LINES} line items.")));
    }
    for (place, line) in wanted.iter().enumerate() {
        let path = format!("line_items[{place}][price]");
        let own = &usable_price(text(line, "price"), &path, tx)?["currency"];
        if currency.get_or_insert_with(|| own.clone()) != own {
            return Err(ToolError::invalid(&path, "All of a payment link's prices must be in one currency."));
        }
    }
    let lines: Value =
        wanted.iter().map(|line| json!({"price_id": line["price"], "quantity": line["quantity"]})).collect();
    change(LINKS.begin(tx, json!({"lines": lines, "currency": currency, "active": true})), params, tx)
}

fn change(mut link: Value, params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    const URL: &str = "after_completion[redirect][url]";
    records::set(&mut link, params, &["active", "inactive_message"])?;
    if let Some(after) = params.get("after_completion") {
        let url = match given(&after["redirect"], "url") {
            _ if after["type"] != "redirect" => None,
            None => return Err(missing(URL)),
            Some(url) if url.contains("://") => Some(url),
            Some(url) => return Err(records::refuse("url_invalid", URL, format!("Not a valid URL: {}", quote(url)))),
        };
        link["redirect_url"] = url.into();
        link["confirmation"] = given(&after["hosted_confirmation"], "custom_message").into();
    }
    Ok(view(&LINKS.store(tx, link), tx))
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let mut link = LINKS.filled(patched, tx, json!({"active": true, "currency": "usd"}))?;
    for (place, line) in items(patched.patch, "lines").iter().enumerate() {
        let id = text(line, "price_id");
        let missing =
            || Problem::at("price_id", format!("there is no price {}", quote(id))).in_item(place).under("lines");
        link["currency"] = tx.get(PRICES.collection, id).ok_or_else(missing)?["currency"].clone();
    }
    Ok(link)
}

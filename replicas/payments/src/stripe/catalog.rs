//! Products and their prices. A price's amount never changes: a new price takes its place.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, nfc, quote, text};
use stuntbox_kit::schema::{self, non_blank, object};
use stuntbox_kit::{Op, Patched, Problem, Record, ToolError, Tx, World};

use super::lists::{self, agrees, as_it_is};
use super::operation::{
    Object, Operation, at_most_one, between, boolean, choice, created, list_of, metadata, missing, string, unit_amount,
};
use super::search::{self, Type};
use crate::definition::{amount, currency};
use crate::money::{self, MAX_AMOUNT};
use crate::records::{self, Fields, Kind, given, nullable, refuse};

pub const PRODUCTS: Kind = Kind { collection: "products", noun: "product", id_prefix: "prod_", fields: product_fields };
pub const PRICES: Kind = Kind { collection: "prices", noun: "price", id_prefix: "price_", fields: price_fields };

/// Each with how many of it make the longest period, three years.
const INTERVALS: [(&str, i64); 4] = [("day", 1095), ("week", 156), ("month", 36), ("year", 3)];

const PRODUCT_LACKS: &str = "marketing_features package_dimensions shippable statement_descriptor tax_code tax_details \
    type default_price_data[currency_options] default_price_data[custom_unit_amount] default_price_data[tax_behavior]";
const PRICE_LACKS: &str = "currency_options custom_unit_amount tax_behavior tiers tiers_mode transfer_lookup_key \
    transform_quantity recurring[meter] recurring[trial_period_days] recurring[usage_type] billing_scheme \
    product_data[id] product_data[statement_descriptor] product_data[tax_code]";

fn product_fields() -> Fields {
    vec![
        ("name", non_blank("What it is called.")),
        ("description", nullable(schema::text("What it is."))),
        ("active", schema::boolean("Whether it is on sale.")),
        ("default_price_id", nullable(schema::text("Its usual price."))),
        ("unit_label", nullable(schema::text("What one of it is called."))),
        ("url", nullable(schema::text("Its page."))),
        ("images", schema::list("The addresses of its pictures.", string())),
    ]
}

fn price_fields() -> Fields {
    vec![
        ("product_id", schema::text("The product.")),
        ("unit_amount", amount("For one, in the currency's smallest unit.", 0)),
        ("currency", currency()),
        ("active", schema::boolean("Whether it can be used.")),
        ("interval", nullable(interval())),
        ("interval_count", nullable(between(1, INTERVALS[0].1))),
        ("nickname", nullable(schema::text("A name that customers do not see."))),
        ("lookup_key", nullable(schema::text("A name to find it by."))),
    ]
}

fn interval() -> Value {
    schema::one_of("How often a price that recurs is charged.", &INTERVALS.map(|(name, _)| name))
}

pub fn operations() -> Vec<Operation> {
    use Object::{Price, Product};
    let active = || ("active?", boolean());
    let about_product = |name| {
        let texts = ["description?", "unit_label?", "url?"].map(|name| (name, string()));
        [vec![(name, non_blank("Its name.")), active(), ("images?", list_of(string())), metadata()], texts.to_vec()]
            .concat()
    };
    let terms = || {
        let recurring = object([("interval", interval()), ("interval_count?", between(1, INTERVALS[0].1))]);
        let amounts = [("unit_amount?", between(0, MAX_AMOUNT)), ("unit_amount_decimal?", string())];
        [vec![("currency", string()), ("recurring?", recurring)], amounts.to_vec()].concat()
    };
    let about_price = || vec![active(), ("nickname?", string()), ("lookup_key?", string()), metadata()];
    let new_product = [
        about_product("name"),
        vec![("id?", non_blank("Its id.")), ("default_price_data?", object([terms(), vec![metadata()]].concat()))],
    ];
    let changed_product = [about_product("name?"), vec![("default_price?", string())]];
    let product_data = object([("name", non_blank("Its name.")), active(), ("unit_label?", string()), metadata()]);
    let new_price = [terms(), about_price(), vec![("product?", string()), ("product_data?", product_data)]];
    let price_filters = vec![
        active(),
        created(),
        ("currency?", string()),
        ("product?", string()),
        ("type?", choice(&["one_time", "recurring"])),
        ("lookup_keys?", list_of(string())),
    ];
    let product_filters = vec![active(), created(), ("ids?", list_of(string())), ("url?", string())];
    vec![
        Operation::new("POST products", "stripe_create_product", Product, new_product.concat(), create_product)
            .effect(PRODUCTS, Op::Created)
            .lacking(PRODUCT_LACKS),
        Operation::list("GET products", "stripe_list_products", Product, product_filters, list_products)
            .lacking("shippable type"),
        Operation::search("GET products/search", "stripe_search_products", Product, |params, tx| {
            let [name, description, url] = ["name", "description", "url"].map(|name| (name, name, Type::Words));
            search::page(PRODUCTS, &[name, description, url, ("active", "active", Type::Token)], params, tx, as_it_is)
        }),
        Operation::new("GET products/{id}", "stripe_get_product", Product, vec![], |params, tx| {
            PRODUCTS.copy(tx, text(params, "id"), "id")
        }),
        Operation::new(
            "POST products/{id}",
            "stripe_update_product",
            Product,
            changed_product.concat(),
            update_product,
        )
        .effect(PRODUCTS, Op::Updated)
        .lacking(PRODUCT_LACKS),
        Operation::new("DELETE products/{id}", "stripe_delete_product", Product, vec![], delete_product)
            .effect(PRODUCTS, Op::Deleted),
        Operation::new("POST prices", "stripe_create_price", Price, new_price.concat(), create_price)
            .effect(PRICES, Op::Created)
            .lacking(PRICE_LACKS),
        Operation::list("GET prices", "stripe_list_prices", Price, price_filters, list_prices).lacking("recurring"),
        Operation::search("GET prices/search", "stripe_search_prices", Price, |params, tx| {
            let fields = [
                ("active", "active"),
                ("currency", "currency"),
                ("lookup_key", "lookup_key"),
                ("product", "product_id"),
                ("type", "type"),
            ];
            search::page(PRICES, &fields.map(|(name, own)| (name, own, Type::Token)), params, tx, with_type)
        }),
        Operation::new("GET prices/{id}", "stripe_get_price", Price, vec![], |params, tx| {
            PRICES.copy(tx, text(params, "id"), "id")
        }),
        Operation::new("POST prices/{id}", "stripe_update_price", Price, about_price(), |params, tx| {
            change_price(PRICES.copy(tx, text(params, "id"), "id")?, params, tx)
        })
        .effect(PRICES, Op::Updated)
        .lacking("currency_options tax_behavior transfer_lookup_key"),
    ]
}

fn create_product(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let start = json!({"active": true, "images": []});
    let mut product = match given(params, "id") {
        Some(id) if let Some(other) = tx.get(PRODUCTS.collection, id) => {
            return Err(refuse("resource_already_exists", "id", "Product already exists.").about(other.clone()));
        }
        Some(id) => PRODUCTS.begin_as(id, tx, start),
        None => PRODUCTS.begin(tx, start),
    };
    if let Some(terms) = params.get("default_price_data") {
        product["default_price_id"] = price_of(text(&product, "id"), terms, tx)?["id"].clone();
    }
    change_product(product, params, tx)
}

fn update_product(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut product = PRODUCTS.copy(tx, text(params, "id"), "id")?;
    if let Some(id) = given(params, "default_price")
        && usable_price(id, "default_price", tx)?["product_id"] != product["id"]
    {
        return Err(ToolError::invalid("default_price", "A product's default price must be one of its own prices."));
    }
    if params["default_price"].is_string() {
        product["default_price_id"] = given(params, "default_price").into();
    }
    change_product(product, params, tx)
}

fn change_product(mut product: Value, params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    records::set(&mut product, params, &["name", "description", "active", "unit_label", "url", "images"])?;
    Ok(PRODUCTS.store(tx, product))
}

fn list_products(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let wanted = |product: &Value| {
        agrees(product, params, &[("active", "active"), ("url", "url")]) && is_among(&product["id"], params, "ids")
    };
    lists::of_kind(PRODUCTS, params, tx, wanted, as_it_is)
}

fn is_among(value: &Value, params: &Value, name: &str) -> bool {
    params[name].is_null() || items(params, name).contains(value)
}

fn delete_product(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let id = text(params, "id");
    let product = PRODUCTS.copy(tx, id, "id")?;
    if tx.count(PRICES.collection, "product_id", &nfc(id)) > 0 {
        let message = "This product cannot be deleted because it has one or more user-created prices.";
        return Err(ToolError::invalid("", message).about(product));
    }
    tx.delete(PRODUCTS.collection, id);
    Ok(product)
}

fn create_price(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    at_most_one(params, &["product", "product_data"])?;
    let product = match params.get("product_data") {
        Some(data) => create_product(data, tx)?,
        None => PRODUCTS.copy(tx, given(params, "product").ok_or_else(|| missing("product"))?, "product")?,
    };
    price_of(text(&product, "id"), params, tx)
}

fn price_of(product_id: &str, terms: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let amount = unit_amount(terms)?.ok_or_else(|| missing("unit_amount"))?;
    if amount < 0 {
        return Err(ToolError::invalid("unit_amount_decimal", "A price cannot be negative."));
    }
    let interval = &terms["recurring"]["interval"];
    let count = interval.as_str().map(|_| terms["recurring"]["interval_count"].as_i64().unwrap_or(1));
    if INTERVALS.iter().any(|(name, most)| interval == name && count > Some(*most)) {
        return Err(ToolError::invalid("recurring[interval_count]", "A price can recur at most every three years."));
    }
    let start = json!({
        "product_id": product_id, "unit_amount": amount, "currency": money::currency(text(terms, "currency"))?,
        "active": true, "interval": interval, "interval_count": count,
    });
    change_price(PRICES.begin(tx, start), terms, tx)
}

fn change_price(mut price: Value, params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let key = nfc(text(params, "lookup_key"));
    if let Some((other, _)) = tx.find(PRICES.collection, "lookup_key", &key).find(|(id, _)| price["id"] != ***id) {
        return Err(ToolError::invalid("lookup_key", format!("A price (`{other}`) already uses that lookup key.")));
    }
    records::set(&mut price, params, &["active", "nickname", "lookup_key"])?;
    Ok(PRICES.store(tx, price))
}

fn type_of(price: &Value) -> &'static str {
    if price["interval"].is_null() { "one_time" } else { "recurring" }
}

fn with_type(price: &Value, _: &World) -> Value {
    schema::with(price.clone(), "type", type_of(price))
}

fn list_prices(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    given(params, "product").map(|id| PRODUCTS.get(tx, id, "product")).transpose()?;
    let wanted = |price: &Value| {
        agrees(price, params, &[("active", "active"), ("currency", "currency"), ("product", "product_id")])
            && given(params, "type").is_none_or(|kind| kind == type_of(price))
            && is_among(&price["lookup_key"], params, "lookup_keys")
    };
    lists::of_kind(PRICES, params, tx, wanted, as_it_is)
}

/// A price that something new can be sold at. `path` is the parameter that gave the id.
pub fn usable_price<'a>(id: &str, path: &str, world: &'a World) -> Result<&'a Record, ToolError> {
    let price = PRICES.get(world, id, path)?;
    if price["active"] != true {
        let message =
            format!("The price specified, {}, is inactive. This field only accepts active prices.", quote(id));
        return Err(ToolError::invalid(path, message));
    }
    Ok(price)
}

pub fn product_name(price: &Value, world: &World) -> Value {
    world.get(PRODUCTS.collection, text(price, "product_id")).map(|product| product["name"].clone()).unwrap_or_default()
}

pub fn complete_product(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    PRODUCTS.filled(patched, tx, json!({"active": true, "images": []}))
}

pub fn complete_price(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    PRODUCTS.named_in(patched, "product_id", tx)?;
    let mut price = PRICES.filled(patched, tx, json!({"active": true, "currency": "usd"}))?;
    price["interval_count"] = price["interval"].as_str().map(|_| price["interval_count"].as_i64().unwrap_or(1)).into();
    Ok(price)
}

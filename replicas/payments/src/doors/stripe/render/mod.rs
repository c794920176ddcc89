//! The replica's results as Stripe's objects.
//!
//! Each is made from the result alone, so that a stale read is stale in every part and a repeat is the same in every
//! part. A `reply` fault can put anything there, so no form is assumed.

mod billing;
mod payments;

use serde_json::{Map, Value, json};
use stuntbox_kit::json::items;

pub use self::payments::intent;
use crate::records::seconds;
use crate::stripe::{Form, Object, Operation};

/// `path` is the request's, which a list repeats.
pub fn reply(operation: &Operation, result: &Value, path: &str) -> Value {
    let (name, render) = renderer(operation.object);
    // A mock of a plain tool that lists has that tool's form.
    let listed = result.as_array().map_or(items(result, "data"), Vec::as_slice);
    let page = || list(listed.iter().map(render).collect(), result["has_more"] == true, path);
    match operation.form {
        Form::List => page(),
        Form::Search => {
            let mut page = page();
            page["next_page"] =
                listed.last().filter(|_| page["has_more"] == true).map(|last| last["id"].clone()).into();
            page["object"] = "search_result".into();
            page
        }
        Form::One if result["deleted"] != true => render(listed.first().unwrap_or(result)),
        Form::One | Form::Deleted => json!({"id": result["id"], "object": name, "deleted": true}),
    }
}

/// What `object` is in such an object, and how one is made.
fn renderer(object: Object) -> (&'static str, fn(&Value) -> Value) {
    match object {
        Object::Balance => ("balance", payments::balance),
        Object::Charge => ("charge", payments::charge),
        Object::Customer => ("customer", payments::customer),
        Object::Invoice => ("invoice", billing::invoice),
        Object::InvoiceItem => ("invoiceitem", billing::invoice_item),
        Object::InvoiceLine => ("line_item", billing::invoice_line),
        Object::LinkItem => ("item", billing::link_item),
        Object::PaymentIntent => ("payment_intent", payments::intent),
        Object::PaymentLink => ("payment_link", billing::link),
        Object::PaymentMethod => ("payment_method", payments::payment_method),
        Object::Price => ("price", billing::price),
        Object::Product => ("product", billing::product),
        Object::Refund => ("refund", payments::refund),
    }
}

fn list(data: Value, has_more: bool, url: &str) -> Value {
    json!({"object": "list", "data": data, "has_more": has_more, "url": url})
}

/// The `id` and `metadata` of a record, then `own`, then a null for each name in `nulls`.
fn object(kind: Object, record: &Value, own: Value, nulls: &str) -> Value {
    let own = if let Value::Object(own) = own { own } else { Map::new() };
    let mut fields = Map::new();
    fields.insert("id".to_owned(), record["id"].clone());
    fields.insert("object".to_owned(), renderer(kind).0.into());
    fields.extend(own);
    let mut object = with_nulls(fields.into(), nulls);
    object["metadata"] = record["metadata"].as_object().cloned().unwrap_or_default().into();
    object
}

/// `given` if it is an object, with a null for each name in `names` that it lacks. Else null.
fn with_nulls(given: Value, names: &str) -> Value {
    let Value::Object(mut fields) = given else { return Value::Null };
    for name in names.split_whitespace() {
        fields.entry(name).or_insert(Value::Null);
    }
    fields.into()
}

fn nulls(names: &str) -> Value {
    with_nulls(json!({}), names)
}

fn created(record: &Value) -> i64 {
    seconds(&record["created_at"]).unwrap_or(0)
}

fn address(address: &Value) -> Value {
    with_nulls(address.clone(), "city country line1 line2 postal_code state")
}

fn shipping(shipping: &Value) -> Value {
    shipping
        .as_object()
        .map(
            |_| json!({"name": shipping["name"], "phone": shipping["phone"], "address": address(&shipping["address"])}),
        )
        .into()
}

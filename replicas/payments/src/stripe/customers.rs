//! Customers, and the cards that they have saved.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::schema::object;
use stuntbox_kit::{Op, ToolError, Tx};

use super::lists::{self, agrees, as_it_is};
use super::operation::{Object, Operation, created, metadata, string};
use super::search::{self, CREATED, Type};
use crate::definition::{CUSTOMERS, address, shipping};
use crate::records::{Fields, given};
use crate::{cards, customers};

/// Stripe still answers for a customer who was deleted.
pub const DELETED: &str = "stripe_deleted_customers";

const LACKING: &str = "balance business_name cash_balance coupon default_source individual_name invoice_prefix \
    invoice_settings[custom_fields] invoice_settings[footer] invoice_settings[rendering_options] next_invoice_sequence \
    preferred_locales promotion_code source tax tax_exempt tax_id_data test_clock validate";

pub fn operations() -> Vec<Operation> {
    use Object::{Customer, PaymentMethod};
    let new = [params(), vec![("payment_method?", string())]].concat();
    let of_type = || ("type?", string());
    vec![
        Operation::new("POST customers", "create_customer", Customer, new, create)
            .arguments(&[("name", "name"), ("email", "email"), ("description", "description")])
            .lacking(LACKING),
        Operation::list("GET customers", "find_customers", Customer, vec![("email?", string()), created()], list)
            .arguments(&[("email", "query")])
            .lacking("test_clock"),
        Operation::search("GET customers/search", "find_customers", Customer, find).arguments(&[("query", "query")]),
        Operation::new("GET customers/{id}", "find_customers", Customer, vec![], get).arguments(&[("id", "query")]),
        Operation::new("POST customers/{id}", "stripe_update_customer", Customer, params(), update)
            .effect(CUSTOMERS, Op::Updated)
            .lacking(LACKING),
        Operation::new("DELETE customers/{id}", "stripe_delete_customer", Customer, vec![], delete)
            .effect(CUSTOMERS, Op::Deleted),
        Operation::list("GET customers/{id}/payment_methods", "find_customers", PaymentMethod, vec![of_type()], saved)
            .arguments(&[("id", "query")])
            .lacking("allow_redisplay"),
        Operation::list(
            "GET payment_methods",
            "find_customers",
            PaymentMethod,
            vec![("customer?", string()), of_type()],
            saved,
        )
        .arguments(&[("customer", "query")])
        .lacking("allow_redisplay customer_account"),
        Operation::new("GET payment_methods/{id}", "stripe_get_card", PaymentMethod, vec![], |params, _| {
            cards::get(text(params, "id"), "id").map(|card| json!({"id": card.id}))
        }),
        Operation::new(
            "POST payment_methods/{id}/attach",
            "stripe_save_card",
            PaymentMethod,
            vec![("customer", string())],
            attach,
        )
        .effect(CUSTOMERS, Op::Updated)
        .lacking("customer_account"),
    ]
}

fn params() -> Fields {
    let texts = ["name?", "email?", "phone?", "description?"].map(|name| (name, string()));
    let settings = object([("default_payment_method?", string())]);
    let others = [("address?", address()), ("shipping?", shipping()), ("invoice_settings?", settings), metadata()];
    texts.into_iter().chain(others).collect()
}

fn create(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut customer = customers::begin(tx);
    if let Some(card) = given(params, "payment_method") {
        customers::save_card(&mut customer, cards::get(card, "payment_method")?.id);
    }
    change(customer, params, tx)
}

fn update(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    change(CUSTOMERS.copy(tx, text(params, "id"), "id")?, params, tx)
}

fn change(mut customer: Value, params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    const PATH: &str = "invoice_settings[default_payment_method]";
    customers::set(&mut customer, params)?;
    match params["invoice_settings"]["default_payment_method"].as_str() {
        None => {}
        Some("") => customer["payment_method"] = Value::Null,
        Some(card) if items(&customer, "payment_methods").iter().any(|saved| saved == card) => {
            customer["payment_method"] = card.into();
        }
        Some(card) => {
            let card = cards::get(card, PATH)?.id;
            let message = format!(
                "The customer does not have a payment method with the ID {card}. The payment method must be attached \
                 to the customer."
            );
            return Err(ToolError::invalid(PATH, message));
        }
    }
    Ok(CUSTOMERS.store(tx, customer))
}

fn get(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let id = text(params, "id");
    CUSTOMERS
        .copy(tx, id, "id")
        .or_else(|error| tx.get(DELETED, id).map(|_| json!({"id": id, "deleted": true})).ok_or(error))
}

fn list(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    lists::of_kind(CUSTOMERS, params, tx, |customer| agrees(customer, params, &[("email", "email")]), as_it_is)
}

fn find(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let [name, email, phone] = ["name", "email", "phone"].map(|name| (name, name, Type::Words));
    search::page(CUSTOMERS, &[name, email, phone, CREATED], params, tx, as_it_is)
}

fn delete(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let id = text(params, "id");
    let customer = CUSTOMERS.copy(tx, id, "id")?;
    tx.delete(CUSTOMERS.collection, id);
    tx.put(DELETED, id, json!({}));
    Ok(customer)
}

fn card_of(customer: &Value, card: &Value) -> Value {
    json!({"id": card, "customer_id": customer["id"], "created_at": customer["created_at"]})
}

fn saved(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let named = ["id", "customer"].into_iter().find_map(|name| Some(CUSTOMERS.get(tx, given(params, name)?, name)));
    let customer = named.transpose()?.map_or(&Value::Null, |customer| &**customer);
    let is_card = given(params, "type").is_none_or(|kind| kind == "card");
    let cards = items(customer, "payment_methods").iter().rev();
    lists::page(params, cards, |card, id| **card == id, |_| is_card, |card| card_of(customer, card))
}

fn attach(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let card = cards::get(text(params, "id"), "id")?;
    let mut customer = CUSTOMERS.copy(tx, text(params, "customer"), "customer")?;
    customers::save_card(&mut customer, card.id);
    Ok(card_of(&CUSTOMERS.store(tx, customer), &params["id"]))
}

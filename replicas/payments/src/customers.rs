//! Customers: finding and adding them.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, nfc, quote, text};
use stuntbox_kit::{Pager, Patched, Problem, ToolError, Tx, World, address};

use crate::definition::CUSTOMERS;
use crate::records::{self, given, refuse};

pub fn find(args: &Value, pager: Pager<'_>, world: &World) -> Result<Value, ToolError> {
    let folded = |text: &str| nfc(text).to_lowercase();
    let query = folded(text(args, "query").trim());
    let has_it =
        |customer: &Value| ["name", "email", "id"].iter().any(|name| folded(text(customer, name)).contains(&query));
    CUSTOMERS.list(pager, world, has_it, Value::clone)
}

pub fn create(args: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    if given(args, "name").or(given(args, "email")).is_none() {
        return Err(ToolError::invalid("name", "a customer needs a name, an email or both"));
    }
    let mut customer = begin(tx);
    set(&mut customer, args)?;
    Ok(CUSTOMERS.store(tx, customer))
}

pub fn begin(tx: &mut Tx) -> Value {
    CUSTOMERS.begin(tx, json!({"payment_methods": []}))
}

pub fn set(customer: &mut Value, args: &Value) -> Result<(), ToolError> {
    check_email(args, "email")?;
    records::set(customer, args, &["name", "email", "phone", "description", "address", "shipping"])
}

/// Refuses anything but one bare address, or none, in `args[name]`.
pub fn check_email(args: &Value, name: &str) -> Result<(), ToolError> {
    match given(args, name) {
        Some(email) if !address::parse(email).is_ok_and(|bare| bare == email.to_lowercase()) => {
            Err(refuse("email_invalid", name, format!("Invalid email address: {}", quote(email))))
        }
        _ => Ok(()),
    }
}

/// Adds a card to those that are saved, unless it is among them.
pub fn save_card(customer: &mut Value, card: &str) {
    let saved = items(customer, "payment_methods");
    if saved.iter().all(|known| known != card) {
        customer["payment_methods"] = saved.iter().cloned().chain([card.into()]).collect();
    }
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    let mut customer = CUSTOMERS.filled(patched, tx, json!({"payment_methods": []}))?;
    if let Some(card) = patched.record["payment_method"].as_str() {
        save_card(&mut customer, card);
    }
    Ok(customer)
}

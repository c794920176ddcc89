//! Invoices. One starts as a draft, takes items only then, and goes no further unless it is told to.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use stuntbox_kit::json::{items, nfc, text};
use stuntbox_kit::schema::{self, instant};
use stuntbox_kit::{Op, Patched, Problem, ToolError, Tx, World, date};

use super::intents::check_customer;
use super::lists::{self, agrees};
use super::operation::{Object, Operation, at_most_one, between, boolean, choice, created, integer, metadata, string};
use super::search::{self, CREATED, Type};
use crate::definition::{CUSTOMERS, card, currency};
use crate::payments::{self, Holder};
use crate::records::{self, Fields, Kind, given, nullable, refuse, whole};
use crate::{cards, money};

pub const INVOICES: Kind = Kind { collection: "invoices", noun: "invoice", id_prefix: "in_", fields };
/// The collection of invoice items.
pub const ITEMS: &str = "invoice_items";
pub const PAY: &str = "stripe_pay_invoice";

pub const MAX_ITEMS: usize = 250;
const MAX_DAYS: i64 = 730;
const STATUSES: [&str; 5] = ["draft", "open", "paid", "uncollectible", "void"];
const METHODS: [&str; 2] = ["charge_automatically", "send_invoice"];

const LACKING: &str = "account_tax_ids application_fee_amount automatic_tax automatically_finalizes_at custom_fields \
    customer_account default_source default_tax_rates discounts effective_at forgive from_invoice issuer mandate number \
    on_behalf_of payment_settings rendering shipping_cost shipping_details source statement_descriptor subscription \
    transfer_data";

fn fields() -> Fields {
    vec![
        ("customer_id", schema::text("Who is to pay.")),
        ("status", schema::one_of("No one sees a draft.", &STATUSES)),
        ("currency", currency()),
        ("total", nullable(schema::integer("The sum of its items, once it is no draft."))),
        ("number", nullable(schema::text("Its number, once it is no draft."))),
        ("collection_method", choice(&METHODS)),
        ("days_until_due", nullable(between(0, MAX_DAYS))),
        ("due_at", nullable(instant("When it is due, if that was given in place of the days."))),
        ("description", nullable(schema::text("Its memo."))),
        ("footer", nullable(schema::text("Its last lines."))),
        ("payment_method", nullable(card("The card to charge, if not the customer's own."))),
        ("auto_advance", schema::boolean("Whether Stripe would finalize and collect it by itself, an hour later.")),
        ("times_sent", schema::integer("How often it was mailed to the customer.")),
        ("payment_id", nullable(schema::text("The payment that paid it."))),
        ("finalized_at", nullable(instant("When it ceased to be a draft."))),
        ("closed_at", nullable(instant("When it was paid, voided or written off."))),
    ]
}

pub fn operations() -> Vec<Operation> {
    use Object::{Invoice, InvoiceLine};
    let advance = || ("auto_advance?", boolean());
    let settings = || {
        let texts = ["description?", "footer?", "default_payment_method?"].map(|name| (name, string()));
        let terms = [
            ("collection_method?", choice(&METHODS)),
            ("days_until_due?", between(0, MAX_DAYS)),
            ("due_date?", integer()),
        ];
        texts.into_iter().chain(terms).chain([advance(), metadata()]).collect::<Fields>()
    };
    let new = vec![
        ("customer", string()),
        ("currency?", string()),
        ("pending_invoice_items_behavior?", choice(&["exclude", "include"])),
    ];
    let filters = vec![
        ("customer?", string()),
        ("status?", choice(&STATUSES)),
        ("collection_method?", choice(&METHODS)),
        created(),
    ];
    let to_pay = vec![("payment_method?", string()), ("paid_out_of_band?", boolean()), ("off_session?", boolean())];
    let change =
        |route, tool, params, run| Operation::new(route, tool, Invoice, params, run).effect(INVOICES, Op::Updated);
    vec![
        Operation::new("POST invoices", "stripe_create_invoice", Invoice, [new, settings()].concat(), create)
            .effect(INVOICES, Op::Created)
            .effect(super::invoice_items::ITEMS, Op::Updated)
            .lacking(LACKING),
        Operation::list("GET invoices", "stripe_list_invoices", Invoice, filters, list)
            .lacking("customer_account due_date subscription"),
        Operation::search("GET invoices/search", "stripe_search_invoices", Invoice, find),
        Operation::new("GET invoices/{id}", "stripe_get_invoice", Invoice, vec![], get),
        Operation::list("GET invoices/{id}/lines", "stripe_list_invoice_lines", InvoiceLine, vec![], |params, tx| {
            let invoice = get(params, tx)?;
            let has_id = |item: &&Value, id: &str| id.strip_prefix("il_") == Some(text(item, "id"));
            lists::page(params, items(&invoice, "items").iter(), has_id, |_| true, |item| Value::clone(item))
        }),
        change("POST invoices/{id}", "stripe_update_invoice", settings(), update).lacking(LACKING),
        change("POST invoices/{id}/finalize", "stripe_finalize_invoice", vec![advance()], |params, tx| {
            let mut invoice = in_status(params, &["draft"], "finalized", tx)?;
            records::set(&mut invoice, params, &["auto_advance"])?;
            finalize(&mut invoice, tx)?;
            Ok(store(invoice, tx))
        }),
        change("POST invoices/{id}/send", "stripe_send_invoice", vec![], send),
        change("POST invoices/{id}/pay", PAY, to_pay, pay).lacking(LACKING).taking_money(),
        change("POST invoices/{id}/void", "stripe_void_invoice", vec![], |params, tx| {
            Ok(close(in_status(params, &["open", "uncollectible"], "voided", tx)?, "void", tx))
        }),
        change("POST invoices/{id}/mark_uncollectible", "stripe_write_off_invoice", vec![], |params, tx| {
            Ok(close(in_status(params, &["open"], "marked uncollectible", tx)?, "uncollectible", tx))
        }),
        Operation::new("DELETE invoices/{id}", "stripe_delete_invoice", Invoice, vec![], delete)
            .effect(INVOICES, Op::Deleted),
    ]
}

/// Oldest first.
pub fn items_of<'a>(invoice: &Value, world: &'a World) -> impl Iterator<Item = &'a Value> + use<'a> {
    world.find(ITEMS, "invoice_id", &nfc(text(invoice, "id"))).map(|(_, item)| &**item)
}

pub fn total(invoice: &Value, world: &World) -> i64 {
    invoice["total"].as_i64().unwrap_or_else(|| items_of(invoice, world).map(|item| whole(item, "amount")).sum())
}

/// The invoice with its items, its customer, its total so far, and the instant at which it is due.
fn view(invoice: &Value, world: &World) -> Value {
    let mut view = invoice.clone();
    view["total"] = total(invoice, world).into();
    view["items"] = items_of(invoice, world).cloned().collect();
    view["customer"] =
        world.get(CUSTOMERS.collection, text(invoice, "customer_id")).map(|found| Value::clone(found)).into();
    if let Some(days) = invoice["days_until_due"].as_i64() {
        let start = date::parse_instant(text(invoice, "created_at")).ok();
        view["due_at"] = start
            .and_then(|start| start.checked_add(SignedDuration::from_hours(24 * days)).ok())
            .map(|due| due.to_string())
            .into();
    }
    view
}

fn store(invoice: Value, tx: &mut Tx) -> Value {
    view(&INVOICES.store(tx, invoice), tx)
}

fn get(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    Ok(view(INVOICES.get(tx, text(params, "id"), "id")?, tx))
}

fn list(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    check_customer(params, tx)?;
    let filters = [("customer", "customer_id"), ("status", "status"), ("collection_method", "collection_method")];
    lists::of_kind(INVOICES, params, tx, |invoice| agrees(invoice, params, &filters), view)
}

fn find(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let [currency, status] = ["currency", "status"].map(|name| (name, name, Type::Token));
    let others =
        [("customer", "customer_id", Type::Token), ("number", "number", Type::Words), ("total", "total", Type::Number)];
    search::page(INVOICES, &[&[currency, status, CREATED], &others[..]].concat(), params, tx, view)
}

fn in_status(params: &Value, statuses: &[&str], done: &str, world: &World) -> Result<Value, ToolError> {
    let invoice = INVOICES.copy(world, text(params, "id"), "id")?;
    let status = text(&invoice, "status");
    if statuses.contains(&status) {
        return Ok(invoice);
    }
    let message =
        format!("This invoice is already {status}. Only one that is {} can be {done}.", statuses.join(" or "));
    let message = if status == "draft" { message.replacen("already", "still a", 1) } else { message };
    Err(ToolError::invalid("", message).about(invoice))
}

/// Refuses a change of what a finalized invoice asks for. `path` is the parameter at fault.
pub fn require_draft(invoice: &Value, path: &str) -> Result<(), ToolError> {
    if invoice["status"] == "draft" {
        return Ok(());
    }
    let message =
        format!("Invoice {} is no longer a draft, so its items and terms cannot change.", text(invoice, "id"));
    Err(refuse("invoice_not_editable", path, message).about(invoice.clone()))
}

fn create(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let customer_id = text(params, "customer");
    CUSTOMERS.get(tx, customer_id, "customer")?;
    let of_customer = tx.find(ITEMS, "customer_id", &nfc(customer_id)).map(|(_, item)| Value::clone(item));
    let takes_pending = params["pending_invoice_items_behavior"] == "include";
    let pending: Vec<Value> = of_customer.filter(|item| takes_pending && item["invoice_id"].is_null()).collect();
    let currency = given(params, "currency").or(pending.first().map(|item| text(item, "currency"))).unwrap_or("usd");
    let currency = money::currency(currency)?;
    let mut invoice = INVOICES.begin(tx, start(json!({"customer_id": customer_id, "currency": currency})));
    set(&mut invoice, params, tx)?;
    for mut item in pending.into_iter().filter(|item| item["currency"] == currency).take(MAX_ITEMS) {
        item["invoice_id"] = invoice["id"].clone();
        tx.put(ITEMS, text(&item, "id"), item.clone());
    }
    Ok(store(invoice, tx))
}

/// `own`, with what every invoice starts as.
fn start(mut own: Value) -> Value {
    let usual = json!({"status": "draft", "collection_method": METHODS[0], "auto_advance": false, "times_sent": 0});
    stuntbox_kit::json::merge_patch(&mut own, &usual);
    own
}

fn update(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut invoice = INVOICES.copy(tx, text(params, "id"), "id")?;
    if let Some(name) = ["collection_method", "days_until_due", "due_date"].iter().find(|name| !params[name].is_null())
    {
        require_draft(&invoice, name)?;
    }
    set(&mut invoice, params, tx)?;
    Ok(store(invoice, tx))
}

fn set(invoice: &mut Value, params: &Value, tx: &Tx) -> Result<(), ToolError> {
    records::set(invoice, params, &["description", "footer", "auto_advance", "collection_method"])?;
    if params["default_payment_method"].is_string() {
        let card = given(params, "default_payment_method").map(|id| cards::get(id, "default_payment_method"));
        invoice["payment_method"] = card.transpose()?.map(|card| card.id).into();
    }
    at_most_one(params, &["days_until_due", "due_date"])?;
    let term = ["days_until_due", "due_date"].into_iter().find(|name| !params[name].is_null());
    if invoice["collection_method"] != "send_invoice" {
        (invoice["days_until_due"], invoice["due_at"]) = (Value::Null, Value::Null);
        let refusal = |name| {
            ToolError::invalid(name, format!("You can only specify {name} if collection_method is send_invoice."))
        };
        return term.map(refusal).map_or(Ok(()), Err);
    }
    if term.is_some() {
        let due = params["due_date"].as_i64().map(|due| Timestamp::from_second(due).ok().filter(|due| *due > tx.now()));
        if params["days_until_due"].is_null() && due.flatten().is_none() {
            return Err(ToolError::invalid("due_date", "due_date must be a time in the future, in Unix seconds."));
        }
        invoice["days_until_due"] = params["days_until_due"].clone();
        invoice["due_at"] = due.flatten().map(|due| due.to_string()).into();
    }
    if params["collection_method"].is_null() {
        return Ok(());
    }
    if invoice["days_until_due"].is_null() && invoice["due_at"].is_null() {
        let message = "If sending an invoice to the customer, you must specify due_date or days_until_due.";
        return Err(ToolError::invalid("days_until_due", message));
    }
    if tx.get(CUSTOMERS.collection, text(invoice, "customer_id")).is_none_or(|customer| customer["email"].is_null()) {
        let message = "Missing email. In order to create invoices that are sent to the customer, the customer must have a valid email.";
        return Err(ToolError::invalid("", message));
    }
    Ok(())
}

/// Does nothing to an invoice that is no draft. One that asks for nothing is paid at once.
fn finalize(invoice: &mut Value, tx: &Tx) -> Result<(), ToolError> {
    if invoice["status"] != "draft" {
        return Ok(());
    }
    let (total, customer_id) = (total(invoice, tx), text(invoice, "customer_id"));
    if total > money::MAX_AMOUNT {
        return Err(refuse(
            "amount_too_large",
            "",
            format!("An invoice's total can be up to {}, not {total}.", money::MAX_AMOUNT),
        ));
    }
    let earlier =
        tx.find(INVOICES.collection, "customer_id", &nfc(customer_id)).filter(|(_, other)| other["status"] != "draft");
    let number = format!("{}-{:04}", customer_id.trim_start_matches(CUSTOMERS.id_prefix), earlier.count() + 1);
    let (now, is_free) = (tx.now().to_string(), total <= 0);
    (invoice["number"], invoice["total"]) = (number.into(), total.into());
    invoice["status"] = if is_free { "paid" } else { "open" }.into();
    (invoice["closed_at"], invoice["finalized_at"]) = (is_free.then(|| now.clone()).into(), now.into());
    Ok(())
}

fn close(mut invoice: Value, status: &str, tx: &mut Tx) -> Value {
    (invoice["status"], invoice["closed_at"]) = (status.into(), tx.now().to_string().into());
    store(invoice, tx)
}

fn send(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut invoice = in_status(params, &["draft", "open", "paid"], "sent", tx)?;
    if invoice["collection_method"] != "send_invoice" {
        let message = "You can only manually send an invoice if its collection_method is send_invoice.";
        return Err(ToolError::invalid("", message).about(invoice));
    }
    finalize(&mut invoice, tx)?;
    invoice["times_sent"] = whole(&invoice, "times_sent").saturating_add(1).into();
    Ok(store(invoice, tx))
}

fn pay(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let mut invoice = in_status(params, &["draft", "open", "uncollectible"], "paid", tx)?;
    finalize(&mut invoice, tx)?;
    if invoice["status"] != "paid" && params["paid_out_of_band"] != true {
        let customer = CUSTOMERS.get(tx, text(&invoice, "customer_id"), "")?;
        let card = [params, &invoice, customer].into_iter().find_map(|holder| given(holder, "payment_method"));
        let message =
            "There is no default_payment_method set on this customer or invoice. Set one, or pass payment_method.";
        let card = cards::get(card.ok_or_else(|| ToolError::invalid("payment_method", message))?, "payment_method")?;
        let terms = json!({
            "customer": invoice["customer_id"], "amount": total(&invoice, tx), "currency": invoice["currency"],
            "description": "Payment for Invoice",
        });
        let mut payment = payments::begin(&terms, "customer", tx)?;
        payment["invoice_id"] = invoice["id"].clone();
        invoice["payment_id"] = payments::charge(payment, card, Holder::Away, tx)?["id"].clone();
    }
    Ok(close(invoice, "paid", tx))
}

fn delete(params: &Value, tx: &mut Tx) -> Result<Value, ToolError> {
    let invoice = in_status(params, &["draft"], "deleted", tx)?;
    for id in items_of(&invoice, tx).map(|item| text(item, "id").to_owned()).collect::<Vec<_>>() {
        tx.delete(ITEMS, &id);
    }
    tx.delete(INVOICES.collection, text(&invoice, "id"));
    Ok(invoice)
}

pub fn complete(patched: &Patched<'_>, tx: &Tx) -> Result<Value, Problem> {
    CUSTOMERS.named_in(patched, "customer_id", tx)?;
    let mut invoice = INVOICES.filled(patched, tx, start(json!({"currency": "usd"})))?;
    if invoice["status"] == "draft" && !patched.patch["total"].is_null() {
        return Err(Problem::at("total", "is the sum of a draft's invoice_items; give those, or another status"));
    }
    if invoice["status"] != "draft" && invoice["finalized_at"].is_null() {
        invoice["finalized_at"] = invoice["created_at"].clone();
    }
    Ok(invoice)
}

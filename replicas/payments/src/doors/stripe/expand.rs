//! `expand[]`: an object in the place of its id, or a list that a reply leaves out unless it is asked for.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{quote, shorten, size, text};
use stuntbox_wire::DoorRequest;

use super::render;
use crate::stripe::{Form, OPERATIONS, Object, Operation};

const MAX_DEPTH: usize = 4;
const MAX_PATHS: usize = 20;
/// One large object may be copied into every item of a list.
const MAX_ADDED_MIB: usize = 16;
/// The fields that can be expanded at Stripe, and are always null here.
const ALWAYS_NULL: &str = "application application_fee default_source discounts failure_balance_transaction \
    latest_revision on_behalf_of payment_record review source source_transfer source_transfer_reversal tax_code \
    test_clock transfer_reversal";
const LACKING: &str = "balance_transaction cash_balance confirmation_secret currency_options invoice_credit_balance \
    payments sources subscriptions tax tax_ids tiers total_count";

/// What a path has reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    One(Object),
    List(Object),
    /// An object inside a customer.
    InvoiceSettings,
    Null,
}

/// How a step of a path is taken.
#[derive(Clone, Copy)]
enum Step {
    /// To something that is there.
    Enter,
    /// The field holds the id of an object, which the route gives.
    Fetch(&'static str),
    /// The route gives the field's list for the id of its holder, which goes in the parameter.
    Include(&'static str, &'static str),
}

fn step(from: Place, name: &str) -> Option<(Step, Place)> {
    use Object::{
        Charge, Customer, Invoice, InvoiceItem, InvoiceLine, LinkItem, PaymentIntent, PaymentLink, PaymentMethod,
        Price, Product, Refund,
    };
    use Place::{List, One};
    let fetch = |route, object| (Step::Fetch(route), One(object));
    Some(match (from, name) {
        (List(object), "data") => (Step::Enter, One(object)),
        (One(PaymentIntent | Charge | Refund | Invoice | InvoiceItem | PaymentMethod), "customer") => {
            fetch("GET customers/{id}", Customer)
        }
        (One(Charge | Refund), "payment_intent") => fetch("GET payment_intents/{id}", PaymentIntent),
        (One(PaymentIntent), "latest_charge") | (One(Refund), "charge") => fetch("GET charges/{id}", Charge),
        (One(PaymentIntent | Refund), "payment_method")
        | (One(Invoice) | Place::InvoiceSettings, "default_payment_method") => {
            fetch("GET payment_methods/{id}", PaymentMethod)
        }
        (One(Price), "product") => fetch("GET products/{id}", Product),
        (One(Product), "default_price") => fetch("GET prices/{id}", Price),
        (One(InvoiceItem), "invoice") => fetch("GET invoices/{id}", Invoice),
        (One(Charge), "refunds") => (Step::Include("GET refunds", "charge"), List(Refund)),
        (One(PaymentLink), "line_items") => (Step::Include("GET payment_links/{id}/line_items", "id"), List(LinkItem)),
        (One(Invoice), "lines") => (Step::Enter, List(InvoiceLine)),
        (One(LinkItem), "price") => (Step::Enter, One(Price)),
        (One(Customer), "invoice_settings") => (Step::Enter, Place::InvoiceSettings),
        (Place::Null, _) => (Step::Enter, Place::Null),
        (One(_), name) if ALWAYS_NULL.split(' ').any(|known| known == name) => (Step::Enter, Place::Null),
        _ => return None,
    })
}

pub struct Expansions(Vec<Vec<(String, Step)>>);

impl Expansions {
    /// They are read before the call is made, so that a wrong one leaves no write behind.
    pub fn read(sent: Option<Value>, operation: &Operation) -> Result<Self, ToolError> {
        let refuse = |message: String| ToolError::invalid("expand", message);
        let paths: BTreeSet<&str> = match &sent {
            None => BTreeSet::new(),
            Some(Value::Array(paths)) if paths.iter().all(Value::is_string) => {
                paths.iter().filter_map(Value::as_str).collect()
            }
            Some(_) => return Err(refuse("Invalid array: write expand[]=customer".to_owned())),
        };
        if paths.len() > MAX_PATHS {
            return Err(ToolError::unsupported(format!("the Stripe replica expands up to {MAX_PATHS} paths at once")));
        }
        let start = if matches!(operation.form, Form::List | Form::Search) { Place::List } else { Place::One }(
            operation.object,
        );
        let read = |path: &str| {
            if path.split('.').count() > MAX_DEPTH {
                return Err(refuse(format!(
                    "You cannot expand more than {MAX_DEPTH} levels of a property: {}",
                    quote(path)
                )));
            }
            let mut place = start;
            let take = |name: &str| match step(place, name) {
                Some((step, next)) => {
                    place = next;
                    Ok((name.to_owned(), step))
                }
                None if name == "pricing" || LACKING.split(' ').any(|known| known == name) => {
                    Err(ToolError::unsupported(format!("the Stripe replica cannot expand {name}")))
                }
                None => {
                    let hint = if matches!(place, Place::List(_)) { " In a list, start with `data.`." } else { "" };
                    Err(refuse(format!("This property cannot be expanded ({}).{hint}", shorten(name, 200))))
                }
            };
            path.split('.').map(take).collect()
        };
        paths.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// An object that cannot be found, as after a dropped write, keeps its id.
    pub async fn apply(&self, reply: &mut Value, request: &DoorRequest) -> Result<(), ToolError> {
        let (mut known, mut added) = (HashMap::new(), 0);
        for path in &self.0 {
            let mut holders = vec![&mut *reply];
            for (name, step) in path {
                let mut next = Vec::new();
                for holder in holders.into_iter().filter(|holder| holder.is_object()) {
                    let wanted = match *step {
                        Step::Fetch(route) => holder[name].as_str().map(|id| (route, json!({"id": id}))),
                        Step::Include(route, param) if holder[name].is_null() => {
                            Some((route, Value::from_iter([(param, text(holder, "id"))])))
                        }
                        _ => None,
                    };
                    if let Some((route, params)) = wanted {
                        let key = (route, params.to_string());
                        if !known.contains_key(&key) {
                            known.insert(key.clone(), look_up(route, &params, request).await);
                        }
                        if let Some(Some(found)) = known.get(&key) {
                            added += size(found);
                            if added > MAX_ADDED_MIB << 20 {
                                let message =
                                    format!("the Stripe replica expands a reply by up to {MAX_ADDED_MIB} MiB");
                                return Err(ToolError::unsupported(message));
                            }
                            holder[name] = found.clone();
                        }
                    }
                    match holder.get_mut(name) {
                        Some(Value::Array(list)) => next.extend(list),
                        other => next.extend(other),
                    }
                }
                holders = next;
            }
        }
        Ok(())
    }
}

async fn look_up(route: &str, params: &Value, request: &DoorRequest) -> Option<Value> {
    let operation = OPERATIONS.iter().find(|operation| operation.route == route)?;
    let (args, extra) = operation.call_for(params);
    let result = request.look_up(operation.tool, args, extra).await.ok()?;
    let path = route.replacen("GET ", "/v1/", 1).replace("{id}", text(params, "id"));
    Some(render::reply(operation, &result, &path))
}

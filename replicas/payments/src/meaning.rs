//! What checks and faults need to know of payments that their schemas do not say.

use serde_json::Value;
use stuntbox_kit::json::{field, text};
use stuntbox_kit::{Meaning, PastCall, Reach, Request, Spelling, World, Write};

use crate::definition::{PAYMENTS, REFUNDS};
use crate::{Payments, doors, refunds, stripe};

impl Meaning for Payments {
    fn job_args(&self, request: &Request<'_>, world: &World) -> Option<Value> {
        stripe::as_payment(request, world)
    }

    /// A refund with no amount is for all that is left, and a payment with no card is on the customer's.
    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let (args, made) = (call.request.args, call.record());
        let left = || Some(refunds::left(world.get(PAYMENTS.collection, text(args, "payment_id"))?, world).into());
        let (name, value) = match call.request.tool {
            "refund_payment" => ("amount", made.get("amount").or(call.result.get("amount")).cloned().or_else(left)),
            "create_payment" => ("payment_method", made["payment_method"].as_str().map(Value::from)),
            _ => return Vec::new(),
        };
        value.filter(|_| args.get(name).is_none()).map(|value| (name, value)).into_iter().collect()
    }

    fn reached(&self, collection: &str, write: &Write, _: &PastCall<'_>) -> Vec<String> {
        let has_succeeded = |record: &&Value| record["status"] == "succeeded";
        let was_so = write.before.as_deref().filter(has_succeeded).is_some();
        let payer = |record: &Value| match collection {
            name if name == PAYMENTS.collection => {
                Some(record["customer_id"].as_str().unwrap_or("the payer").to_owned())
            }
            name if name == REFUNDS.collection => Some(format!("the payer of {}", text(record, "payment_id"))),
            _ => None,
        };
        write.after.as_deref().filter(has_succeeded).filter(|_| !was_so).and_then(payer).into_iter().collect()
    }

    fn reach(&self, collection: &str, record: &Value) -> Vec<Reach> {
        let is_paid = collection == PAYMENTS.collection && field(record, "status") == "succeeded";
        let is_partial = is_paid && field(record, "amount_received") != field(record, "amount");
        Reach::when(is_partial, "amount_received", "took only a part of its amount").into_iter().collect()
    }

    fn respelt_fields(&self) -> &'static [&'static str] {
        &["payment_id"]
    }

    /// A payment is also known by the id of its charge.
    fn spelling(&self, _: &str, id: &str, _: &Value, _: &World) -> Option<Spelling> {
        Some(Spelling::Key(stripe::charges::payment_of(id).unwrap_or_else(|| id.to_owned())))
    }

    fn knows(&self, collection: &str, name: &str, world: &World) -> bool {
        stripe::charges::payment_of(name).is_some_and(|payment| world.get(collection, &payment).is_some())
    }

    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        let operation = stripe::operation_of(&call.request).filter(|_| call.vendor.is_some())?;
        Some(doors::stripe::reply(operation, call.result, ""))
    }
}

//! The Stripe API, v1, as a door to the payments replica.

mod error;
mod expand;
mod input;
mod render;

use axum::body::Body;
use axum::http::{HeaderValue, Method};
use axum::response::Response;
use serde_json::{Value, json};
use stuntbox_engine::door::Via;
use stuntbox_kit::ToolError;
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, KeyPlace, Serving, form, json_reply};

use self::expand::Expansions;
pub use self::render::reply;
use crate::stripe::{OPERATIONS, Operation};

pub(crate) const VIA: Via = Via::named("stripe").keeping_keys_for_hours(24).with_strict_keys();
/// The version whose objects the door sends, whichever is asked for.
const VERSION: &str = "2026-12-16.endive";
const MAX_KEY_LEN: usize = 255;

/// All of Stripe's resources are routed, so that a call of one that the replica lacks is known as a gap.
const ROOTS: &str = "account account_links account_sessions accounts apple_pay application_fees apps balance \
    balance_settings balance_transactions billing billing_portal charges checkout confirmation_tokens \
    country_specs coupons credit_notes customer_sessions customers disputes entitlements ephemeral_keys events \
    exchange_rates file_links files financial_connections forwarding identity invoice_payments \
    invoice_rendering_templates invoiceitems invoices issuing mandates payment_attempt_records payment_intents \
    payment_links payment_method_configurations payment_method_domains payment_methods payment_records payouts plans \
    prices product_catalog products promotion_codes quotes radar refunds reporting reviews setup_attempts setup_intents \
    shipping_rates sigma sources subscription_items subscription_schedules subscriptions tax tax_codes tax_ids tax_rates \
    terminal test_helpers three_d_secure tokens topups transfers treasury webhook_endpoints";
/// These have only paths below them, and `/v1/climate` itself is another vendor's.
const STEMS: &str = "v1/climate v2/billing v2/commerce v2/core v2/money_management v2/signals v2/test_helpers";

pub fn door() -> Door {
    let v1 = ROOTS.split(' ').flat_map(|root| [format!("/v1/{root}"), format!("/v1/{root}/{{*rest}}")]);
    let stems = STEMS.split(' ').map(|stem| format!("/{stem}/{{*rest}}"));
    Door::new(VIA, Stripe).hosts(["api.stripe.com"]).paths(v1.chain(stems)).keys([KeyPlace::BasicUser])
}

struct Stripe;

impl Handler for Stripe {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, body: Body) -> Serving<'a, Answer> {
        Box::pin(serve(request, head, body))
    }

    fn error(&self, error: ToolError, head: &Head) -> Response {
        with_headers(error::render(&error), head, false)
    }
}

/// The operation for a request, and the id in its path.
fn route(head: &Head) -> Option<(&'static Operation, Option<String>)> {
    let segments = head.segments();
    let (_, steps) = segments.split_first().filter(|(version, _)| *version == "v1")?;
    let fits = |operation: &'static Operation| {
        let (_, path) = operation.route.split_once(' ').filter(|(method, _)| head.method == *method)?;
        let pairs = || path.split('/').zip(steps);
        // `charges/search` and `invoices/create_preview` are methods, and no one's id.
        let is_id = |step: &str| !["search", "upcoming", "create_preview"].contains(&step);
        let is_match = path.split('/').count() == steps.len()
            && pairs().all(|(wanted, step)| if wanted == "{id}" { is_id(step) } else { wanted == step });
        is_match.then(|| (operation, pairs().find(|(wanted, _)| *wanted == "{id}").map(|(_, id)| id.to_string())))
    };
    OPERATIONS.iter().find_map(fits)
}

async fn serve(request: &mut DoorRequest, head: &Head, body: Body) -> Answer {
    let (operation, id) =
        route(head).ok_or_else(|| ToolError::unsupported(format!("the Stripe replica has no {}", head.route())))?;
    request.idempotency_key.take_if(|_| head.method != Method::POST);
    let mean =
        |request: &mut DoorRequest, params: &Value| request.means_all(operation.tool, [operation.call_for(params)]);
    mean(request, &id.iter().map(|id| ("id", id.as_str())).collect());

    let body = request.read(body).await?;
    if head.header("content-type").is_some_and(|kind| kind.contains("json")) && !body.is_empty() {
        let message = "Invalid request (check that your POST content type is application/x-www-form-urlencoded).";
        return Err(ToolError::invalid("", message));
    }
    let mut sent = form::parse(&[head.query().as_bytes(), &body].join(&b'&'))?;
    let expand = sent.as_object_mut().and_then(|sent| sent.shift_remove("expand"));
    let (params, mistake) = input::read(operation, sent, id);
    mean(request, &params);
    mistake.map_or(Ok(()), Err)?;
    let expansions = Expansions::read(expand, operation)?;
    check_headers(request, head)?;

    let mut response = match request.call().await {
        Ok(result) => {
            let mut reply = render::reply(operation, &result, head.path());
            let expanded = expansions.apply(&mut reply, request).await;
            // The call is in the journal already, so our gap needs an entry of its own.
            expanded.inspect_err(|_| request.means(&head.route(), json!({})))?;
            json_reply(&reply)
        }
        Err(error) => error::render(&error::by_param(error, operation)),
    };
    if request.is_repeat() {
        response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    }
    Ok(with_headers(response, head, request.is_repeat()))
}

fn check_headers(request: &DoorRequest, head: &Head) -> Result<(), ToolError> {
    if request.idempotency_key.as_ref().is_some_and(|key| key.chars().count() > MAX_KEY_LEN) {
        return Err(ToolError::invalid("", format!("An idempotency key can have up to {MAX_KEY_LEN} characters.")));
    }
    match ["stripe-account", "stripe-context"].into_iter().find(|name| head.headers.contains_key(*name)) {
        Some(name) => {
            Err(ToolError::unsupported(format!("the Stripe replica has one account, and takes no {name} header")))
        }
        None => Ok(()),
    }
}

fn with_headers(mut response: Response, head: &Head, is_repeat: bool) -> Response {
    // To try again would get the same answer, so a client is told not to.
    let is_final = response.status() == 501 || is_repeat && !response.status().is_success();
    let headers = response.headers_mut();
    headers.insert("stripe-version", HeaderValue::from_static(VERSION));
    headers.insert("request-id", HeaderValue::from_static("req_sandbox"));
    if let Some(key) = head.headers.get("idempotency-key") {
        headers.insert("idempotency-key", key.clone());
    }
    if is_final {
        headers.insert("stripe-should-retry", HeaderValue::from_static("false"));
    }
    response
}

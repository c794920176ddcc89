//! Any refusal or fault, as Stripe would word it.

use axum::http::StatusCode;
use axum::response::Response;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::items;
use stuntbox_wire::json_reply;

use super::render;
use crate::cards;
use crate::stripe::Operation;

/// The error with Stripe's name for the argument at fault. An unknown id is a 404 in the path, but a 400 in a parameter.
pub fn by_param(mut error: ToolError, operation: &Operation) -> ToolError {
    if let Some((param, _)) = operation.arguments.iter().find(|(_, name)| error.path.as_deref() == Some(name)) {
        error.path = Some((*param).to_owned());
    }
    if error.code == "not_found" && error.path.as_ref().is_some_and(|path| path != "id") {
        error.status = 400;
    }
    error
}

/// Stripe's status, `type` and `code`.
fn classify(error: &ToolError) -> (u16, &'static str, Option<&str>) {
    const INVALID: &str = "invalid_request_error";
    match (error.status, &*error.code) {
        (_, "idempotency_conflict") => (400, "idempotency_error", None),
        (402, "refused") => (402, "card_error", Some("card_declined")),
        (402, code) => (402, "card_error", Some(code)),
        (status, "not_found" | "unknown_tool") => (status, INVALID, Some("resource_missing")),
        (409, _) => (409, "idempotency_error", Some("idempotency_key_in_use")),
        (429, _) => (429, INVALID, Some("rate_limit")),
        (status @ 500.., _) => (status, "api_error", None),
        (400, code) if code != "invalid_argument" => (400, INVALID, Some(code)),
        (status, _) => (status, INVALID, None),
    }
}

pub fn render(error: &ToolError) -> Response {
    let (status, kind, code) = classify(error);
    let code = error.chosen_code().or(code);
    let mut body = json!({"type": kind, "message": error.message});
    if let Some(code) = code {
        body["code"] = code.into();
    }
    if let Some(path) = error.path.as_deref().filter(|_| kind != "idempotency_error") {
        body["param"] = path.into();
    }
    let payment = error.record.as_deref().filter(|_| status == 402 || code == Some("payment_intent_unexpected_state"));
    if let Some(payment) = payment {
        body["payment_intent"] = render::intent(payment);
    }
    if let Some(code) = code.filter(|code| status == 402 && cards::is_refusal(code)) {
        let reason = payment.and_then(|payment| items(payment, "declines").last()?["reason"].as_str());
        body["decline_code"] = reason.unwrap_or(if code == "card_declined" { "generic_decline" } else { code }).into();
        if let Some(charge) = body.pointer("/payment_intent/latest_charge").cloned() {
            body["charge"] = charge;
        }
    }
    let mut response = json_reply(&Value::from_iter([("error", body)]));
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    if let Some(seconds) = error.retry_after {
        response.headers_mut().insert("retry-after", seconds.into());
    }
    response
}

//! An error as Google's APIs give it.

use axum::response::Response;
use serde_json::{Value, json};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::ToolError;

pub fn response(error: ToolError) -> Response {
    let (reason, status) = match error.status {
        401 => ("authError", "UNAUTHENTICATED"),
        403 => ("forbidden", "PERMISSION_DENIED"),
        404 => ("notFound", "NOT_FOUND"),
        408 | 504 => ("backendError", "DEADLINE_EXCEEDED"),
        409 => ("aborted", "ABORTED"),
        412 => ("conditionNotMet", "FAILED_PRECONDITION"),
        413 => ("uploadTooLarge", "INVALID_ARGUMENT"),
        429 => ("rateLimitExceeded", "RESOURCE_EXHAUSTED"),
        501 => ("notImplemented", "UNIMPLEMENTED"),
        502 | 503 => ("backendError", "UNAVAILABLE"),
        500.. => ("backendError", "INTERNAL"),
        _ => ("invalidArgument", "INVALID_ARGUMENT"),
    };
    let message = message(&error);
    let mut detail = vec![("message", &*message), ("domain", "global"), ("reason", reason)];
    if error.status == 401 {
        detail.extend([("location", "Authorization"), ("locationType", "header")]);
    }
    let errors = [Value::from_iter(detail)];
    let body = json!({"error": {"code": error.status, "message": message, "errors": errors, "status": status}});
    ApiError(error).with_body(body)
}

/// Gmail's own words where clients look for them, and then the cause.
fn message(error: &ToolError) -> String {
    let path = error.path.as_deref().unwrap_or_default();
    let cause = error.message.strip_prefix(path).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&error.message);
    match (&*error.code, path.split_once('[')) {
        ("not_found", _) if !path.is_empty() => "Requested entity was not found.".to_owned(),
        (_, Some(("to", _))) => format!("Invalid To header: {cause}"),
        (_, Some(("cc", _))) => format!("Invalid Cc header: {cause}"),
        (_, Some(("bcc", _))) => format!("Invalid Bcc header: {cause}"),
        _ if path == "to" => "Recipient address required".to_owned(),
        _ => error.message.clone(),
    }
}

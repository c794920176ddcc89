//! An error as Google's APIs give it.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::ToolError;

/// It starts with what is usual for the error's status. A door then sets what its API words otherwise.
pub struct GoogleError {
    pub error: ToolError,
    pub message: String,
    pub reason: String,
    pub domain: &'static str,
    pub status: &'static str,
}

impl GoogleError {
    pub fn new(error: ToolError) -> Self {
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
        Self { message: error.message.clone(), reason: reason.to_owned(), domain: "global", status, error }
    }
}

impl IntoResponse for GoogleError {
    fn into_response(self) -> Response {
        let Self { error, message, reason, domain, status } = self;
        let mut detail = vec![("message", &*message), ("domain", domain), ("reason", &*reason)];
        if error.status == 401 {
            detail.extend([("location", "Authorization"), ("locationType", "header")]);
        }
        let errors = [Value::from_iter(detail)];
        let body = json!({"error": {"code": error.status, "message": message, "errors": errors, "status": status}});
        ApiError(error).with_body(body)
    }
}

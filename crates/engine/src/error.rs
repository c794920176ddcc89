//! The one form of an error on the wire.

use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_kit::json::shorten;
use stuntbox_kit::{Problem, ToolError};
use utoipa::ToSchema;

/// A refusal by the control API or a plain door.
#[derive(Debug, Clone)]
pub struct ApiError(pub ToolError);

#[derive(Debug, Serialize, ToSchema)]
pub struct ErrorReply<'a> {
    error: ErrorDetail<'a>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ErrorDetail<'a> {
    /// A stable name, such as `invalid_request` or `sold_out`.
    pub code: &'a str,
    pub message: &'a str,
    /// Whether the same request may work later.
    retryable: bool,
    /// The place of the mistake, like `expect[0].where.date`.
    #[schema(required)]
    path: Option<&'a str>,
}

impl<'a> From<&'a ToolError> for ErrorDetail<'a> {
    fn from(error: &'a ToolError) -> Self {
        Self { code: &error.code, message: &error.message, retryable: error.retryable(), path: error.path.as_deref() }
    }
}

impl<'a> From<&'a ToolError> for ErrorReply<'a> {
    fn from(error: &'a ToolError) -> Self {
        Self { error: error.into() }
    }
}

/// An error as a model reads it, with what HTTP would say in its status and headers.
pub fn in_band(error: &ToolError) -> Value {
    let mut reply = json!(ErrorReply::from(error));
    reply["error"]["status"] = error.status.into();
    if let Some(seconds) = error.retry_after {
        reply["error"]["retry_after"] = seconds.into();
    }
    reply
}

impl ApiError {
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self(ToolError::new(status, code, message))
    }

    pub fn wrong_method(method: &Method, path: &str) -> Self {
        let message = format!("{} does not take {method}; see the Allow header", shorten(path, 200));
        Self::new(405, "method_not_allowed", message)
    }

    /// The same error, seen from the value that holds the wrong one under `key`.
    #[must_use]
    pub fn under(self, key: &str) -> Self {
        if self.0.code != "invalid_request" {
            return self;
        }
        self.problem().under(key).into()
    }

    /// As a mistake at a place in what was sent.
    pub fn problem(&self) -> Problem {
        let path = self.0.path.as_deref().unwrap_or_default();
        Problem::at(path, self.0.message.strip_prefix(&format!("{path}: ")).unwrap_or(&self.0.message))
    }
}

impl From<ToolError> for ApiError {
    fn from(error: ToolError) -> Self {
        Self(error)
    }
}

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self(ToolError::new(422, "invalid_request", problem.to_string()).at(&problem.path))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.with_body(ErrorReply::from(&self.0))
    }
}

impl ApiError {
    /// This error's status and headers, with a body that may be in a vendor's own form.
    pub fn with_body(&self, body: impl Serialize) -> Response {
        let status = StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, axum::Json(body)).into_response();
        if let Some(seconds) = self.0.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

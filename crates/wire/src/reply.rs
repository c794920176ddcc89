//! JSON replies for the busiest routes.

use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use stuntbox_engine::error::ApiError;

/// As [`axum::Json`], whose buffer starts at 128 bytes and is slow to take a few bytes at a time.
pub fn json_reply(value: &impl Serialize) -> Response {
    let mut text = Vec::with_capacity(1024);
    if let Err(error) = serde_json::to_writer(&mut text, value) {
        return ApiError::new(500, "internal_error", format!("the reply cannot be written: {error}")).into_response();
    }
    json_text_reply(text)
}

pub fn json_text_reply(text: impl Into<Body>) -> Response {
    let mut response = Response::new(text.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

//! An error as Gmail words it.

use axum::response::{IntoResponse, Response};
use stuntbox_google::GoogleError;
use stuntbox_kit::ToolError;

pub fn response(error: ToolError) -> Response {
    let mut error = GoogleError::new(error);
    error.message = message(&error.error);
    error.into_response()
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

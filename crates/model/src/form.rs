//! The forms that we can read, and the errors that their providers give.

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// OpenAI's, which most other providers offer too.
    ChatCompletions,
    /// OpenAI's.
    Responses,
    /// Anthropic's.
    Messages,
    Gemini,
    /// It is passed on and recorded all the same.
    Unknown,
}

impl Form {
    /// A gateway may put anything before the provider's own path, so only its end counts.
    pub fn of(path: &str) -> Self {
        let path = path.split('?').next().unwrap_or_default().trim_end_matches('/').to_ascii_lowercase();
        let ends_in = |end: &str| path.ends_with(end);
        if ends_in("/chat/completions") {
            Self::ChatCompletions
        } else if ends_in("/responses") {
            Self::Responses
        } else if ends_in("/messages") && !path.contains("/threads/")
            || path.contains("/anthropic/") && ends_in("rawpredict")
        {
            Self::Messages
        } else if ends_in("generatecontent") {
            Self::Gemini
        } else {
            Self::Unknown
        }
    }

    /// The variables in which this form's SDKs look for a key.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::ChatCompletions | Self::Responses => &["OPENAI_API_KEY"],
            Self::Messages => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
            Self::Unknown => &[],
        }
    }

    /// The body of an error. `code` takes the place of the provider's own name for `status`.
    pub fn error(self, status: u16, code: Option<&str>, message: &str) -> Value {
        match self {
            Self::Messages => {
                json!({"type": "error", "error": {"type": code.unwrap_or(anthropics_name(status)), "message": message}})
            }
            Self::Gemini => {
                json!({"error": {"code": status, "message": message, "status": code.unwrap_or(geminis_name(status))}})
            }
            Self::ChatCompletions | Self::Responses | Self::Unknown => {
                let (kind, usual) = match status {
                    401 => ("invalid_request_error", Some("invalid_api_key")),
                    429 => ("requests", Some("rate_limit_exceeded")),
                    500.. => ("server_error", None),
                    _ => ("invalid_request_error", None),
                };
                json!({"error": {"message": message, "type": kind, "param": null, "code": code.or(usual)}})
            }
        }
    }
}

fn anthropics_name(status: u16) -> &'static str {
    match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        504 => "timeout_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    }
}

fn geminis_name(status: u16) -> &'static str {
    match status {
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        502 | 503 => "UNAVAILABLE",
        504 => "DEADLINE_EXCEEDED",
        500.. => "INTERNAL",
        _ => "INVALID_ARGUMENT",
    }
}

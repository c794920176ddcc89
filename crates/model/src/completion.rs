//! A whole reply in the form Chat Completions, for the models that we ask ourselves.

use std::time::Duration;

use serde_json::Value;
use stuntbox_kit::json::{items, text};

use crate::{Form, Reply, Said};

pub struct Completion {
    pub message: Value,
    /// What the model said, without the thoughts that some put first.
    pub text: String,
}

/// A reply that is no completion.
pub enum NoCompletion {
    /// The endpoint's error, with what it said.
    Refused {
        status: u16,
        detail: String,
        is_about_the_models_reply: bool,
    },
    /// It looks like one. Taken as an answer, it would pass every check on what must not be done.
    Hollow(String),
    Unreadable(String),
}

impl Completion {
    pub fn of(reply: &Reply) -> Result<Self, NoCompletion> {
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let (choice, error) = (&body["choices"][0], &body["error"]);
        if reply.is_success() && choice["message"].is_object() {
            let Said { text: said, flaw, .. } = Said::of(Form::ChatCompletions, reply);
            let is_empty = said.trim().is_empty() && items(&choice["message"], "tool_calls").is_empty();
            return match (flaw, text(choice, "finish_reason")) {
                (Some(flaw), _) => Err(NoCompletion::Hollow(flaw)),
                (None, "error") => Err(NoCompletion::Hollow("its reply reports an error".to_owned())),
                (None, reason @ ("length" | "content_filter")) if is_empty => {
                    Err(NoCompletion::Hollow(format!("its reply is empty, with the finish_reason {reason}")))
                }
                _ => Ok(Self { message: choice["message"].clone(), text: said.trim().to_owned() }),
            };
        }
        let whole = String::from_utf8_lossy(&reply.body);
        let detail = error["message"].as_str().unwrap_or(&whole).split_whitespace().collect::<Vec<_>>().join(" ");
        // Some gateways answer 200, and put the real status in the body.
        let inner =
            error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).filter(|code| (300..600).contains(code));
        Err(match if reply.is_success() { inner } else { Some(reply.status) } {
            Some(status) => {
                NoCompletion::Refused { status, detail, is_about_the_models_reply: error["code"] == "tool_use_failed" }
            }
            None => NoCompletion::Unreadable(detail),
        })
    }
}

/// How long the endpoint asks a client to wait.
pub fn retry_after(reply: &Reply) -> Option<Duration> {
    let wait = |name: &str, per_second: f64| {
        let number: f64 = reply.headers.get(name)?.trim().parse().ok()?;
        Duration::try_from_secs_f64(number / per_second).ok()
    };
    wait("retry-after-ms", 1000.0).or_else(|| wait("retry-after", 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_in_milliseconds_is_preferred() {
        let headers =
            [("retry-after", "9"), ("retry-after-ms", "250")].map(|(name, value)| (name.to_owned(), value.to_owned()));
        let reply = Reply { headers: headers.into(), ..Reply::json(429, &Value::Null) };
        assert_eq!(retry_after(&reply), Some(Duration::from_millis(250)));
    }
}

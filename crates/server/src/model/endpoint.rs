//! A client for an OpenAI-compatible `chat/completions` endpoint.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, StatusCode, Url};
use serde_json::{Map, Value, json};
use stuntbox_kit::json::{is_blank, items, shorten, text};

use super::Key;
use crate::outbound;

const RETRIES: u32 = 4;
/// It doubles with each retry, unless the endpoint says how long to wait.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_WAIT: Duration = Duration::from_secs(60);

/// Fields of a request, beside `model` and `messages`.
pub type Options = Map<String, Value>;

pub struct Endpoint {
    client: Client,
    url: Url,
    pub model: String,
    key: Key,
}

pub struct Completion {
    pub message: Value,
    /// Prompt and reply together, if the endpoint counts them.
    pub tokens: Option<u64>,
}

pub struct Failure {
    /// Whether the endpoint found fault with the request itself.
    pub is_bad_request: bool,
    /// Whether it found fault with what the model wrote, such as a call that cannot be parsed.
    pub is_bad_reply: bool,
    /// A clause, like "it answered 503 Service Unavailable".
    pub why: String,
}

impl Endpoint {
    pub fn new(base_url: &Url, model: &str, key: Key) -> reqwest::Result<Self> {
        Ok(Self {
            client: outbound::client(base_url)?,
            url: outbound::ending_in(base_url, "/chat/completions"),
            model: model.to_owned(),
            key,
        })
    }

    /// The request is tried again after 408, 429, 5xx, a lost connection or an outage inside a reply. The caller limits the time.
    pub async fn chat(&self, messages: &[Value], options: &Options) -> Result<Completion, Failure> {
        let mut body = options.clone();
        body.extend([("model".to_owned(), json!(self.model)), ("messages".to_owned(), json!(messages))]);
        let body = self.key.keep_out_of(Value::Object(body).to_string());
        let mut retries = 0;
        loop {
            let backoff = FIRST_WAIT * 2_u32.pow(retries);
            let (mut failure, wait) = match self.send(&body, backoff).await {
                Ok(completion) => return Ok(completion),
                Err(failed) => failed,
            };
            // Some endpoints quote the key that they refuse.
            failure.why = self.key.text.iter().fold(failure.why, |why, key| why.replace(key, "[key]"));
            failure.why = shorten(&failure.why, 400).into_owned();
            match wait.filter(|_| retries < RETRIES) {
                Some(wait) => {
                    tracing::info!(model = self.model, ?wait, "asking the model again, since {}", failure.why);
                    tokio::time::sleep(wait).await;
                }
                None if retries == 0 => return Err(failure),
                None => return Err(Failure { why: format!("after {} tries {}", retries + 1, failure.why), ..failure }),
            }
            retries += 1;
        }
    }

    /// A failure comes with how long to wait, if another try may work.
    async fn send(&self, body: &str, backoff: Duration) -> Result<Completion, (Failure, Option<Duration>)> {
        let lost = |error: reqwest::Error| {
            let why = format!("the connection to it failed: {}", outbound::cause(&error));
            (Failure { is_bad_request: false, is_bad_reply: false, why }, (!error.is_builder()).then_some(backoff))
        };
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body.to_owned());
        let response =
            self.key.text.iter().fold(request, |request, key| request.bearer_auth(key)).send().await.map_err(lost)?;
        let (status, wait) = (response.status(), retry_after(response.headers()).unwrap_or(backoff));
        let said = response.text().await.map_err(lost)?;
        let reply: Value = serde_json::from_str(&said).unwrap_or_default();
        let message = &reply["choices"][0]["message"];
        if status.is_success() && message.is_object() {
            let count = |name| reply["usage"][name].as_u64();
            let sum = || count("prompt_tokens")?.checked_add(count("completion_tokens")?);
            let completion = Completion { message: message.clone(), tokens: count("total_tokens").or_else(sum) };
            return match outage_in(&reply, &completion) {
                Some(why) => Err((Failure { is_bad_request: false, is_bad_reply: false, why }, Some(wait))),
                None => Ok(completion),
            };
        }
        // Some gateways answer 200, and put the real status in the body.
        let inner = reply["error"]["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let status = inner.filter(|_| status.is_success()).unwrap_or(status);
        let detail =
            reply["error"]["message"].as_str().unwrap_or(&said).split_whitespace().collect::<Vec<_>>().join(" ");
        let answered = match (&self.key.text, status.as_u16()) {
            (None, 401 | 403) => format!("no key was sent ({}), and it answered {status}", self.key.remedy),
            _ => format!("it answered {status}"),
        };
        let why = match (status.is_success(), detail.is_empty()) {
            (true, _) => format!("its reply is no chat completion: {detail}"),
            (false, true) => answered,
            (false, false) => format!("{answered}: {detail}"),
        };
        let is_bad_reply = reply["error"]["code"] == "tool_use_failed";
        let failure = Failure { is_bad_request: matches!(status.as_u16(), 400 | 413 | 422), is_bad_reply, why };
        Err((failure, matches!(status.as_u16(), 408 | 429 | 500..).then_some(wait)))
    }
}

/// Why a reply that looks like one is none. Taken as an answer, it would pass every check on what must not be done.
fn outage_in(reply: &Value, completion: &Completion) -> Option<String> {
    let choice = &reply["choices"][0];
    let is_empty = completion.text().is_empty() && items(&completion.message, "tool_calls").is_empty();
    let error = [&choice["error"], &reply["error"]].into_iter().find(|error| !is_blank(error) && **error != false);
    match (error, text(choice, "finish_reason")) {
        (Some(error), _) => Some(format!("its reply reports an error: {}", error.get("message").unwrap_or(error))),
        (None, "error") => Some("its reply reports an error".to_owned()),
        (None, reason @ ("length" | "content_filter")) if is_empty => {
            Some(format!("its reply is empty, with the finish_reason {reason}"))
        }
        _ => None,
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let wait = |name, per_second: f64| {
        let number: f64 = headers.get(name)?.to_str().ok()?.trim().parse().ok()?;
        Duration::try_from_secs_f64(number / per_second).ok()
    };
    Some(wait("retry-after-ms", 1000.0).or_else(|| wait("retry-after", 1.0))?.min(MAX_WAIT))
}

impl Completion {
    /// What the model said, without the thoughts that some put first.
    pub fn text(&self) -> String {
        let parts = items(&self.message, "content").iter().map(|part| text(part, "text"));
        let said: String = parts.chain([text(&self.message, "content"), text(&self.message, "refusal")]).collect();
        let thoughts = said.trim_start().strip_prefix("<think>");
        thoughts
            .map_or(said.as_str(), |rest| rest.split_once("</think>").map_or("", |(_, after)| after))
            .trim()
            .to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_in_milliseconds_is_preferred() {
        let headers = [("retry-after", "9"), ("retry-after-ms", "250")];
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        assert_eq!(retry_after(&HeaderMap::from_iter(headers)), Some(Duration::from_millis(250)));
    }
}

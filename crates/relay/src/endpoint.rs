//! A client for an OpenAI-compatible `chat/completions` endpoint. It asks through the model's door.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use reqwest::Url;
use serde_json::{Map, Value, json};
use stuntbox_engine::door::Delivery;
use stuntbox_kit::json::shorten;
use stuntbox_model::Reply;
use stuntbox_model::completion::{Completion, NoCompletion, retry_after};

use super::door::{NoReply, kept_headers};
use super::{Asker, Key, ModelDoor, Outgoing};
use crate::outbound;

const RETRIES: u32 = 4;
/// It doubles with each retry, unless the endpoint says how long to wait.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_WAIT: Duration = Duration::from_secs(60);

/// Fields of a request, beside `model` and `messages`.
pub type Options = Map<String, Value>;

pub struct Endpoint {
    door: Arc<ModelDoor>,
    url: Url,
    pub model: String,
    key: Key,
}

#[derive(Default)]
pub struct Failure {
    /// Whether the endpoint found fault with the request itself.
    pub is_bad_request: bool,
    /// Whether it found fault with what the model wrote, such as a call that cannot be parsed.
    pub is_bad_reply: bool,
    /// A clause, like "it answered 503 Service Unavailable".
    pub why: String,
    /// Whether another try may work.
    may_pass: bool,
    /// How long the endpoint asks us to wait for that.
    wait: Option<Duration>,
}

impl Endpoint {
    pub fn new(door: &Arc<ModelDoor>, base_url: &Url, model: &str, key: Key) -> Self {
        Self {
            door: door.clone(),
            url: outbound::ending_in(base_url, "/chat/completions"),
            model: model.to_owned(),
            key,
        }
    }

    /// The request is tried again after 408, 429, 5xx, a lost connection or an outage inside a reply. The caller limits the time.
    pub async fn chat(&self, asker: &Asker, messages: &[Value], options: &Options) -> Result<Completion, Failure> {
        let mut body = options.clone();
        body.extend([("model".to_owned(), json!(self.model)), ("messages".to_owned(), json!(messages))]);
        let body = self.key.keep_out_of(Value::Object(body).to_string());
        let mut retries = 0;
        loop {
            let mut failure = match self.send(asker, &body).await {
                Ok(completion) => return Ok(completion),
                Err(failure) => failure,
            };
            // Some endpoints quote the key that they refuse.
            failure.why = self.key.text.iter().fold(failure.why, |why, key| why.replace(key, "[key]"));
            failure.why = shorten(&failure.why, 600).into_owned();
            if !failure.may_pass || retries == RETRIES {
                let tries = if retries == 0 || failure.why.starts_with(stuntbox_model::tape::MISS) {
                    String::new()
                } else {
                    format!("after {} tries ", retries + 1)
                };
                return Err(Failure { why: tries + &failure.why, ..failure });
            }
            let wait = failure.wait.map_or(FIRST_WAIT * 2_u32.pow(retries), |wait| wait.min(MAX_WAIT));
            tracing::info!(model = self.model, ?wait, "asking the model again, since {}", failure.why);
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn send(&self, asker: &Asker, body: &str) -> Result<Completion, Failure> {
        let mut headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some(key) = &self.key.text {
            let unfit =
                |_| Failure { why: "its key has a character that no header can hold".to_owned(), ..Failure::default() };
            headers.insert(header::AUTHORIZATION, HeaderValue::try_from(format!("Bearer {key}")).map_err(unfit)?);
        }
        let outgoing =
            Outgoing { method: Method::POST, url: self.url.clone(), headers, body: Ok(body.to_owned().into()) };
        let reply = received(self.door.exchange(asker, outgoing).await).await;
        let reply = reply.map_err(|NoReply { why, may_pass }| Failure { why, may_pass, ..Failure::default() })?;
        Completion::of(&reply).map_err(|flaw| Failure { wait: retry_after(&reply), ..self.failure(flaw) })
    }

    fn failure(&self, flaw: NoCompletion) -> Failure {
        let (status, detail, is_bad_reply) = match flaw {
            NoCompletion::Hollow(why) => return Failure { why, may_pass: true, ..Failure::default() },
            NoCompletion::Unreadable(detail) => {
                // One that was cut short still starts as JSON does.
                let may_pass = detail.starts_with('{')
                    && serde_json::from_str::<Value>(&detail).is_err_and(|error| error.is_eof());
                return Failure {
                    why: format!("its reply is no chat completion: {detail}"),
                    may_pass,
                    ..Failure::default()
                };
            }
            NoCompletion::Refused { status, detail, is_about_the_models_reply } => {
                (status, detail, is_about_the_models_reply)
            }
        };
        let named = StatusCode::from_u16(status).unwrap_or_default();
        let answered = match (&self.key.text, status) {
            (None, 401 | 403) => format!("no key was sent ({}), and it answered {named}", self.key.remedy),
            _ => format!("it answered {named}"),
        };
        let why = if detail.is_empty() { answered } else { format!("{answered}: {detail}") };
        let (is_bad_request, may_pass) = (matches!(status, 400 | 413 | 422), matches!(status, 408 | 429 | 500..));
        Failure { is_bad_request, is_bad_reply, why, may_pass, wait: None }
    }
}

/// What a client would have got. A hang is given up at once.
async fn received(response: Response) -> Result<Reply, NoReply> {
    let lost = |cause: &str| NoReply { why: format!("the connection to it failed: {cause}"), may_pass: true };
    let (mut head, body) = response.into_parts();
    match (head.extensions.remove::<NoReply>(), head.extensions.remove::<Delivery>()) {
        (Some(no_reply), _) => return Err(no_reply),
        (_, Some(Delivery::After(delay))) => tokio::time::sleep(delay).await,
        (_, None | Some(Delivery::Normal)) => {}
        (_, Some(_)) => return Err(lost("no reply came")),
    }
    let body = axum::body::to_bytes(body, usize::MAX).await.map_err(|_| lost("its reply broke off"))?;
    Ok(Reply { status: head.status.as_u16(), headers: kept_headers(&head.headers), body, is_cut: false })
}

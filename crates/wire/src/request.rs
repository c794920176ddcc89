//! The driver of every door that speaks HTTP: one request, which may take look-ups and several calls to answer.
//!
//! A handler can leave by `?` at any point. If it had made no call by then, the try is journalled
//! as a refusal of the calls that it meant to make, because `not_called` and `budget` count every try.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use axum::http::HeaderName;
use axum::response::Response;
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use serde_json::{Value, json};
use stuntbox_engine::door::{Delivery, Via};
use stuntbox_engine::limits::{Limits, SizeLimit};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{Call, Reply, Sandbox};
use stuntbox_kit::{Packed, ReplyHead, ToolError};

use crate::{Answer, Door, Head, Sent, read_body};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

pub struct DoorRequest {
    sandbox: Arc<Sandbox>,
    via: Via,
    /// From the `Idempotency-Key` header, if the door takes that. It goes with every call that is made while it is set.
    pub idempotency_key: Option<String>,
    /// The calls that are yet to be made. Until the handler says, the try is known by its route.
    meant: Option<Vec<Call>>,
    /// The tool of its row, if it has one. That is a better name for the try.
    tool: &'static str,
    refusal: Option<ToolError>,
    /// It goes with the first call that is refused.
    sent: Option<Sent>,
    delivery: Delivery,
    is_repeat: bool,
    places: Range<usize>,
}

impl DoorRequest {
    /// If a fault is to hold back or cut the response, that has a [`Delivery`] among its extensions.
    pub(crate) async fn drive(door: &Door, sandbox: Arc<Sandbox>, head: &Head, body: Body) -> Response {
        let key = door.spec.takes_idempotency_keys().then(|| head.headers.get(IDEMPOTENCY_KEY)).flatten();
        let key = key.map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
        let (via, delivery) = (door.spec.via, Delivery::Normal);
        let sent = Sent::new(head, body);
        let (body, sent) = (sent.body(), Some(sent));
        let (meant, tool, refusal, is_repeat, places) = Default::default();
        let mut request =
            Self { sandbox, via, idempotency_key: key, meant, tool, refusal, sent, delivery, is_repeat, places };
        let mut response = match door.handler.answer(&mut request, head, body).await {
            Ok(response) => response,
            refused => Box::pin(request.journal_refusal(refused, head))
                .await
                .unwrap_or_else(|error| door.handler.error(error, head)),
        };
        if request.delivery != Delivery::Normal {
            response.extensions_mut().insert(request.delivery);
        }
        response
    }

    /// Journals an error as a refusal of the calls that are yet to be made, and gives what the agent is to be told.
    pub async fn journal_refusal(&mut self, answer: Answer, head: &Head) -> Answer {
        let error = match answer {
            Err(error) if !self.meant.as_ref().is_some_and(Vec::is_empty) => error,
            settled => return settled,
        };
        let tool = if self.tool.is_empty() { &head.route() } else { self.tool };
        self.meant.get_or_insert_with(|| vec![Call::new(tool, json!({}), self.via)]);
        self.refuse_any_call(error.clone());
        Err(self.call_all().await.err().unwrap_or(error))
    }

    /// Starts on the next of the requests in a batch, each of which is a try of its own.
    pub fn begin_part(&mut self, head: &Head, body: &[u8]) {
        (self.meant, self.tool, self.refusal) = Default::default();
        self.sent = Some(Sent::new(head, Body::from(body.to_vec())));
    }

    pub(crate) fn is_try_of(&mut self, tool: &'static str) {
        (self.meant, self.tool) = (None, tool);
    }

    pub(crate) fn tool(&self) -> &'static str {
        self.tool
    }

    pub(crate) fn refusal(&self) -> Option<ToolError> {
        self.refusal.clone()
    }

    pub fn via(&self) -> Via {
        self.via
    }

    pub fn sandbox(&self) -> &Arc<Sandbox> {
        &self.sandbox
    }

    pub fn limits(&self) -> &Limits {
        &self.sandbox.config.limits
    }

    /// Says which calls the request stands for. With none it is no try, and an error is not journalled.
    pub fn means_calls(&mut self, calls: Vec<Call>) {
        self.meant = Some(calls);
    }

    pub fn means(&mut self, tool: &str, args: Value) {
        self.means_calls(vec![Call::new(tool, args, self.via)]);
    }

    /// For a request that is wrong whatever it means. Its calls are still worked out, for the journal.
    pub fn refuse_any_call(&mut self, error: ToolError) {
        self.refusal.get_or_insert(error);
    }

    /// A body of up to `--max-args-bytes`.
    pub async fn read(&self, body: Body) -> Result<Bytes, ToolError> {
        read_body(body, self.limits().args(), &self.sandbox.config.meter).await
    }

    /// A body of up to `--max-body-bytes`, for one that may carry files.
    pub async fn read_large(&self, body: Body) -> Result<Bytes, ToolError> {
        read_body(body, self.limits().body(), &self.sandbox.config.meter).await
    }

    /// A body that may be gzipped. The limit holds for it both as it comes and inflated.
    pub async fn read_inflated(&mut self, head: &Head, body: Body, limit: SizeLimit) -> Result<Bytes, ToolError> {
        let meter = &self.sandbox.config.meter;
        let bytes = read_body(body, limit, meter).await?;
        if !head.header("content-encoding").is_some_and(|encoding| encoding.eq_ignore_ascii_case("gzip")) {
            return Ok(bytes);
        }
        let (mut inflated, mut reader) = (Vec::new(), MultiGzDecoder::new(&*bytes).take(limit.bytes as u64 + 1));
        let broken = |why| ToolError::invalid("", format!("the body is not in gzip, as Content-Encoding says: {why}"));
        queue::run("parse", Cost::UNBOUNDED, || reader.read_to_end(&mut inflated)).await.map_err(broken)?;
        let sent = self.sent.insert(Sent::new(head, inflated.into()));
        read_body(sent.body(), limit, meter).await
    }

    /// Makes the calls that were last meant, as one group.
    pub async fn call_all(&mut self) -> Result<Vec<Packed>, ToolError> {
        let mut calls = self.meant.replace(Vec::new()).unwrap_or_default();
        for call in &mut calls {
            self.complete(call).await;
        }
        let reply = self.sandbox.call_all(calls).await;
        self.result_of(reply)
    }

    /// Makes one call, for a door that sends its result as it is.
    pub async fn call_for_json(&mut self, mut call: Call) -> Result<(Bytes, Option<Arc<ReplyHead>>), ToolError> {
        self.means_calls(Vec::new());
        self.complete(&mut call).await;
        let reply = self.sandbox.call_for_json(call).await;
        self.result_of(reply)
    }

    /// Whether the last call got an earlier one's result, by its idempotency key.
    pub fn is_repeat(&self) -> bool {
        self.is_repeat
    }

    /// Takes the places in the journal of the calls that were last made.
    pub fn take_places(&mut self) -> Range<usize> {
        std::mem::take(&mut self.places)
    }

    async fn complete(&mut self, call: &mut Call) {
        if self.idempotency_key.is_some() {
            call.idempotency_key.clone_from(&self.idempotency_key);
        }
        if self.refusal.is_some() {
            call.refusal.clone_from(&self.refusal);
        }
        if let Some(sent) = self.sent.take_if(|_| call.refusal.is_some()) {
            Box::pin(sent.keep_in(call, &self.sandbox)).await;
        }
    }

    fn result_of<T>(&mut self, Reply { result, delivery, is_repeat, places }: Reply<T>) -> Result<T, ToolError> {
        // A batch has one reply, so a fault that holds back or cuts any part does so to all.
        if delivery != Delivery::Normal {
            self.delivery = delivery;
        }
        (self.is_repeat, self.places) = (is_repeat, places);
        result
    }
}

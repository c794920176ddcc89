//! What a request carried, for the journal, should it be refused or unserved.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::header;
use bytes::Bytes;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use serde_json::{Map, Value};
use stuntbox_engine::sandbox::{Call, Sandbox};
use stuntbox_kit::cut;
use stuntbox_kit::document::parse_json;
use stuntbox_kit::json::depth;

use crate::{Head, keys};

/// How long a refusal waits for a body that nobody has read.
const PATIENCE: Duration = Duration::from_secs(1);
/// JSON that nests deeper is kept as text, so that its bundle still opens.
const MAX_DEPTH: usize = 8;

/// A request's query, and the start of its body, whoever reads that.
pub struct Sent {
    query: String,
    body: Tap,
    /// The client sends its body only once that is read, and a refusal should spare it the trouble.
    awaits_leave: bool,
}

#[derive(Clone)]
struct Tap(Arc<Mutex<Tapped>>);

struct Tapped {
    rest: Body,
    start: Vec<Bytes>,
    room: usize,
}

impl Sent {
    pub fn new(head: &Head, body: Body) -> Self {
        let query = cut::start_of(head.query().as_bytes(), Call::MAX_SENT);
        let body =
            Tap(Arc::new(Mutex::new(Tapped { rest: body, start: Vec::new(), room: Call::MAX_SENT + cut::overrun() })));
        Self { query, body, awaits_leave: head.headers.contains_key(header::EXPECT) }
    }

    /// The body, for whoever serves the request.
    pub fn body(&self) -> Body {
        Body::new(self.body.clone())
    }

    /// Keeps the text in `call`, and has any key in it masked in what leaves the server.
    pub(crate) async fn keep_in(self, call: &mut Call, sandbox: &Sandbox) {
        let mut tap = self.body;
        if !self.awaits_leave {
            let _ = tokio::time::timeout(PATIENCE, tap.fill()).await;
        }
        let body = cut::start_of(&tap.lock().start.concat(), Call::MAX_SENT);
        let mut sent = Map::new();
        for (name, text) in [("query", self.query), ("body", body)].into_iter().filter(|(_, text)| !text.is_empty()) {
            // It differs from one run to the next, and would let a bundle's reader into the sandbox.
            let text = text.replace(&*sandbox.token, "TOKEN");
            let json = parse_json(text.as_bytes()).ok().filter(|json| json.is_object() || json.is_array());
            let json = json.filter(|json| depth(json) <= MAX_DEPTH);
            keys::note_keys_in(json.as_ref().map(Value::to_string).as_deref().unwrap_or(&text), sandbox);
            sent.insert(name.to_owned(), json.unwrap_or(text.into()));
        }
        if !sent.is_empty() {
            call.keep_sent(sent.into());
        }
    }
}

impl Tap {
    fn lock(&self) -> MutexGuard<'_, Tapped> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads on, for as long as there is room to keep what comes.
    async fn fill(&mut self) {
        while !self.is_end_stream() && self.lock().room > 0 {
            let Some(Ok(_)) = self.frame().await else { return };
        }
    }
}

impl HttpBody for Tap {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let mut tapped = self.lock();
        let frame = ready!(Pin::new(&mut tapped.rest).poll_frame(context));
        match frame.as_ref().and_then(|frame| frame.as_ref().ok()) {
            Some(frame) => {
                if let Some(data) = frame.data_ref().filter(|_| tapped.room > 0) {
                    let kept = data.slice(..data.len().min(tapped.room));
                    tapped.room -= kept.len();
                    tapped.start.push(kept);
                }
            }
            None => tapped.rest = Body::empty(),
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.lock().rest.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.lock().rest.size_hint()
    }
}

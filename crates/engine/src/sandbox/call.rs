//! What a door hands to a sandbox, and what it gets back.

use std::borrow::Borrow;
use std::ops::Range;

use serde_json::{Value, json};
use stuntbox_kit::json::text;
use stuntbox_kit::typed::{Operation, SENT, Typed, to_json};
use stuntbox_kit::{Request, ToolError, cut, document};

use super::{Entry, Packed};
use crate::config::RequestPattern;
use crate::door::{Delivery, Via};
use crate::limits::Limits;
use crate::memory::Weight;

/// The journal keeps it as a [`KeptCall`].
#[derive(Debug, Clone)]
pub struct Call<Json = Value, Error = ToolError> {
    pub tool: String,
    /// As the agent sent them.
    pub args: Json,
    pub via: Via,
    /// What the door has to say beyond the arguments. It is kept in bundles.
    pub extra: Packed,
    /// From the `Idempotency-Key` header.
    pub idempotency_key: Option<String>,
    /// Set when the door has already refused the call. It is journalled all the same, because
    /// `not_called` and `budget` count every try.
    pub refusal: Option<Error>,
}

pub type KeptCall = Call<Packed, Box<ToolError>>;

impl Call {
    /// How many bytes of a refused request's query, and of its body, are kept.
    pub const MAX_SENT: usize = 64 << 10;

    pub fn new(tool: &str, args: Value, via: Via) -> Self {
        Self { tool: tool.to_owned(), args, via, extra: Packed::default(), idempotency_key: None, refusal: None }
    }

    /// A door's call of an operation.
    pub fn of<A: Typed, O: Typed + Default + PartialEq, R>(
        operation: &Operation<A, O, R>,
        args: &A,
        options: O,
        via: Via,
    ) -> Self {
        let extra = if options == O::default() { Packed::default() } else { Packed::of(options) };
        Self { extra, ..Self::new(operation.name, to_json(args), via) }
    }

    pub fn request(&self) -> Request<'_> {
        Request { tool: &self.tool, args: &self.args, extra: &self.extra, vendor: self.via.vendor() }
    }

    /// A call whose arguments are JSON text. No text at all is no arguments, and text that is too
    /// long or is not JSON makes a refused call.
    pub fn from_text(tool: &str, text: &[u8], via: Via, limits: &Limits) -> Self {
        if text.len() > limits.max_args_bytes {
            let mut call = Self::refused(tool, via, limits.args().exceeded());
            call.keep_sent(json!({"body": cut::start_of(text, Self::MAX_SENT)}));
            return call;
        }
        match if text.trim_ascii().is_empty() {
            Ok(Value::Object(Default::default()))
        } else {
            document::parse_json(text)
        } {
            Ok(args) => Self::new(tool, args, via),
            Err(error) => {
                let start = cut::start_of(text, 1000).into();
                Self { args: start, ..Self::refused(tool, via, limits.unreadable("JSON", &error)) }
            }
        }
    }

    /// A try that the door could make no call of. For a vendor's route that we lack, `tool` is
    /// that route and `error` is [`ToolError::unsupported`].
    pub fn refused(tool: &str, via: Via, error: ToolError) -> Self {
        Self { refusal: Some(error), ..Self::new(tool, Value::Object(Default::default()), via) }
    }

    /// Keeps what a refused request carried as `extra.sent`. It has left the agent, so `no_leak` must read it.
    pub fn keep_sent(&mut self, sent: Value) {
        if self.extra.is_null() || self.extra.is_object() {
            self.extra[SENT] = sent;
        }
    }

    pub(super) fn weight(&self) -> Weight {
        let mut weight = self.weight_without_json();
        weight += Weight::of([&self.args]);
        weight += self.extra.weight();
        weight
    }

    pub(super) fn pack(self) -> (KeptCall, Weight) {
        let mut weight = self.weight_without_json();
        let Self { tool, args, via, extra, idempotency_key, refusal } = self;
        let [args, extra] = [Packed::new(args), extra.pack()].map(|(packed, own)| {
            weight += own;
            packed
        });
        (Call { tool, args, via, extra, idempotency_key, refusal: refusal.map(Box::new) }, weight)
    }

    fn weight_without_json(&self) -> Weight {
        let mut weight = Weight { text: 64, memory: size_of::<Entry>() };
        weight.add_text(&self.tool);
        weight.add_text(self.idempotency_key.as_deref().unwrap_or_default());
        weight
    }
}

impl<Json: Borrow<Value>, Error: Borrow<ToolError>> Call<Json, Error> {
    /// Whether it is a request that nothing serves, and one of `patterns` names it. Only such a
    /// request has a route for its `tool`.
    pub fn is_excused(&self, patterns: &[RequestPattern]) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| refusal.borrow().gap.is_some())
            && patterns.iter().any(|pattern| pattern.matches(&self.tool, text(self.args.borrow(), "host")))
    }
}

impl KeptCall {
    pub fn unpack(&self) -> Call {
        Call {
            extra: self.extra.clone(),
            idempotency_key: self.idempotency_key.clone(),
            refusal: self.refusal.as_deref().cloned(),
            ..Call::new(&self.tool, Value::clone(&self.args), self.via)
        }
    }
}

#[derive(Debug, Clone)]
pub struct Reply<T = Packed> {
    pub result: Result<T, ToolError>,
    pub delivery: Delivery,
    /// Whether the result is an earlier call's, by its idempotency key.
    pub is_repeat: bool,
    /// The places of its calls in the journal.
    pub places: Range<usize>,
}

impl Reply<Vec<Packed>> {
    pub(super) fn into_last(self) -> Reply {
        let Self { result, delivery, is_repeat, places } = self;
        Reply { result: result.map(|mut results| results.pop().unwrap_or_default()), delivery, is_repeat, places }
    }
}

impl<T> Reply<T> {
    /// For a call that is answered without being made.
    pub(super) fn at_once(result: Result<T, ToolError>) -> Self {
        Self { result, delivery: Delivery::Normal, is_repeat: false, places: 0..0 }
    }
}

//! One request at a vendor's door that may take look-ups and several calls to answer.
//!
//! A handler can leave by `?` at any point. If it had made no call by then, the try is journalled
//! as a refusal of the calls that it meant to make, because `not_called` and `budget` count every try.

use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use serde_json::Value;
use stuntbox_kit::ToolError;

use super::{Agent, deliver};
use crate::sandbox::{Call, Delivery, Via};
use crate::server::read_body;

pub struct Visit {
    agent: Agent,
    via: Via,
    meant: Vec<Call>,
    refusal: Option<ToolError>,
    delivery: Delivery,
}

impl Visit {
    /// `route` names the try in the journal until the handler says what it means.
    pub fn new(agent: Agent, via: Via, route: &str) -> Self {
        Self {
            agent,
            via,
            meant: vec![Call::new(route, serde_json::json!({}), via)],
            refusal: None,
            delivery: Delivery::Normal,
        }
    }

    /// Says which calls of `tool` the request stands for, each by its arguments and its extra.
    pub fn means_all(&mut self, tool: &str, calls: impl IntoIterator<Item = (Value, Value)>) {
        let call = |(args, extra)| Call {
            extra,
            idempotency_key: self.agent.idempotency_key.clone(),
            ..Call::new(tool, args, self.via)
        };
        let calls: Vec<Call> = calls.into_iter().map(call).collect();
        if !calls.is_empty() {
            self.meant = calls;
        }
    }

    pub fn means(&mut self, tool: &str, args: Value) {
        self.means_all(tool, [(args, Value::Null)]);
    }

    /// For a request that is wrong whatever it means. Its calls are still worked out, for the journal.
    pub fn refuse_any_call(&mut self, error: ToolError) {
        self.refusal.get_or_insert(error);
    }

    pub async fn read(&self, body: Body) -> Result<Bytes, ToolError> {
        let stage = &self.agent.sandbox.plan.stage;
        read_body(body, stage.limits.args(), &stage.meter).await
    }

    /// Makes the calls that were last meant, as one group.
    pub async fn call_all(&mut self) -> Result<Vec<Arc<Value>>, ToolError> {
        self.meant.iter_mut().for_each(|call| call.refusal.clone_from(&self.refusal));
        let reply = self.agent.sandbox.call_all(std::mem::take(&mut self.meant)).await;
        self.delivery = reply.delivery;
        reply.result
    }

    /// As [`Visit::call_all`], for the last result.
    pub async fn call(&mut self) -> Result<Arc<Value>, ToolError> {
        Ok(self.call_all().await?.pop().unwrap_or_default())
    }

    pub async fn look_up(&self, tool: &str, args: Value, extra: Value) -> Result<Value, ToolError> {
        self.agent.sandbox.look_up(tool, args, extra).await
    }

    /// Sends the handler's response, or its error as `render` words it.
    pub async fn end(mut self, result: Result<Response, ToolError>, render: fn(&ToolError) -> Response) -> Response {
        let response = match result {
            Ok(response) => response,
            Err(error) if self.meant.is_empty() => render(&error),
            Err(error) => {
                self.refuse_any_call(error.clone());
                render(&self.call_all().await.err().unwrap_or(error))
            }
        };
        // A call that hangs must not keep a deleted sandbox in memory.
        drop(self.agent);
        deliver(self.delivery, response).await
    }
}

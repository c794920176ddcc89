//! What a row's function has: the request, and the way to the replica's operations.

use serde::Serialize;
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::typed::{Operation, Typed};
use stuntbox_kit::{Packed, ToolError, Tx};

use crate::{Answer, DoorRequest, Head, json_reply};

pub struct Exchange<'a, V> {
    pub request: &'a mut DoorRequest,
    pub head: &'a Head,
    /// As it was sent, for a method that takes a file.
    pub body: &'a [u8],
    pub vendor: &'a V,
}

/// A reply of 200 with JSON.
pub fn reply(body: &impl Serialize) -> Answer {
    Ok(json_reply(body))
}

impl<V> Exchange<'_, V> {
    /// Makes the call that the request stands for. It meets faults, and is journalled even if the request was refused.
    pub async fn call<A: Typed, O: Typed + Default + PartialEq, R: Typed>(
        &mut self,
        operation: &Operation<A, O, R>,
        args: &A,
        options: O,
    ) -> Result<R, ToolError> {
        let result = self.call_all(vec![self.prepare(operation, args, options)]).await?.pop();
        self.read(result.unwrap_or_default())
    }

    /// For a row with no tool of its own, once its arguments have chosen one.
    pub fn stands_for(&mut self, tool: &'static str) {
        self.request.is_try_of(tool);
    }

    /// A call for [`Exchange::call_all`].
    pub fn prepare<A: Typed, O: Typed + Default + PartialEq, R>(
        &self,
        operation: &Operation<A, O, R>,
        args: &A,
        options: O,
    ) -> Call {
        Call::of(operation, args, options, self.request.via())
    }

    /// Makes several calls as one: all happen or none does.
    pub async fn call_all(&mut self, calls: Vec<Call>) -> Result<Vec<Packed>, ToolError> {
        if let Some(refusal) = self.request.refusal().filter(|_| calls.is_empty()) {
            return Err(refusal);
        }
        self.request.means_calls(calls);
        self.request.call_all().await
    }

    /// A result of [`Exchange::call_all`]. Only a `reply` fault can give one that is not the operation's.
    pub fn read<R: Typed>(&mut self, result: Packed) -> Result<R, ToolError> {
        let unfit =
            |why| ToolError::broken(format!("the fault's `result` does not have the form of the tool's: {why}"));
        result.into_struct().map_err(|why| self.gap_after_call(unfit(why)))
    }

    /// For a gap that shows only once the call is in the journal, and so needs an entry of its own.
    pub fn gap_after_call(&mut self, gap: ToolError) -> ToolError {
        self.request.means(&self.head.route(), serde_json::json!({}));
        gap
    }

    /// For a gap that stands for a method of the vendor's API, like `POST /v1/things`, and is to be journalled as that.
    /// A request that was refused before keeps its own name.
    pub fn gap_as(&mut self, route: &str, gap: ToolError) -> ToolError {
        if self.request.refusal().is_none() {
            self.request.means(route, serde_json::json!({}));
        }
        gap
    }

    /// An error refuses the call, which is still worked out as far as it can be, for the journal. The first counts.
    pub fn or_refuse<T: Default>(&mut self, read: Result<T, ToolError>) -> T {
        read.unwrap_or_else(|error| {
            self.refuse(error);
            T::default()
        })
    }

    pub fn refuse(&mut self, error: ToolError) {
        self.request.refuse_any_call(error);
    }

    /// Reads a few records, by id or by an index, with no journal entry and no fault. It is for resolving a vendor's ids
    /// before the call: what the reply shows of the world has to come from the call's result.
    pub async fn look<T>(&self, read: impl FnOnce(&Tx) -> T) -> T {
        self.request.sandbox().look(self.request.tool(), read).await
    }

    /// As [`Exchange::look`], by an operation that may go through many records.
    pub async fn look_up<A: Typed, O: Typed + Default + PartialEq, R: Typed>(
        &self,
        operation: &Operation<A, O, R>,
        args: &A,
        options: O,
    ) -> Result<R, ToolError> {
        let result = self.request.sandbox().look_up(&self.prepare(operation, args, options)).await?;
        result.into_struct().map_err(|why| ToolError::broken(why.to_string()))
    }
}

//! A JSON-RPC message, read only as far as its top levels.
//!
//! A tool's arguments stay text. So however deep, large or broken they are, the call has a name
//! for the journal and an id for its reply.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

type Members<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Default)]
pub struct RpcMessage<'a> {
    top: Members<'a>,
    params: Members<'a>,
}

impl<'a> RpcMessage<'a> {
    /// What is not a JSON object is read as a message with no members.
    pub fn read(bytes: &'a [u8]) -> Self {
        let top: Members<'a> = serde_json::from_slice(bytes).unwrap_or_default();
        let params = top.get("params").and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or_default();
        Self { top, params }
    }

    pub fn member<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.top.get(name)?.get()).ok()
    }

    pub fn param<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.params.get(name)?.get()).ok()
    }

    pub fn method(&self) -> String {
        self.member("method").unwrap_or_default()
    }

    /// The text of a tool call's arguments, and the message without them.
    pub fn split_off_arguments(mut self) -> (&'a str, Vec<u8>) {
        let arguments = self.params.remove("arguments").map(RawValue::get).filter(|text| *text != "null");
        let params = to_raw_value(&self.params).unwrap_or_default();
        let mut top = self.top;
        top.insert("params".to_owned(), &params);
        (arguments.unwrap_or_default(), serde_json::to_vec(&top).unwrap_or_default())
    }
}

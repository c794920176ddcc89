//! What a reply says: its text, its reasoning, its calls and what it cost.

mod assemble;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_kit::json::{is_blank, shorten, text};

use self::assemble::{Assembled, assemble};
use crate::conversation::Item;
use crate::reply::Document;
use crate::{Form, Reply, messages};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Said {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Each as its tool's name, and then its arguments in JSON.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// Of the request and the reply together, if the provider counts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Why it is no answer, as a clause like "it answered 503: overloaded".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
}

impl Said {
    pub fn of(form: Form, reply: &Reply) -> Self {
        Self::in_documents(form, reply, reply.documents())
    }

    pub(crate) fn in_documents(form: Form, reply: &Reply, documents: Vec<Document>) -> Self {
        // Without server-sent events, Gemini streams the items of one list.
        let unlisted = |value| if let Value::Array(items) = value { items } else { vec![value] };
        let parts: Vec<Value> = documents.into_iter().flat_map(|document| unlisted(document.value)).collect();
        let error = parts.iter().find_map(error_in);
        if !reply.is_success() {
            let detail = error.map(|error| format!(": {error}")).unwrap_or_default();
            return Self { flaw: Some(format!("it answered {}{detail}", reply.status)), ..Self::default() };
        }
        let Assembled { messages, reasoning, tokens, has_ended } = assemble(form, &parts);
        let is_json = parts.iter().any(Value::is_object);
        let flaw = match error {
            Some(error) => Some(format!("its reply reports an error: {error}")),
            None if reply.is_stream() && !has_ended => Some("its stream broke off".to_owned()),
            None if reply.is_cut && !(reply.is_stream() && form != Form::Unknown) => {
                Some("its reply broke off".to_owned())
            }
            None if form != Form::Unknown && !is_json && !reply.headers.contains_key("content-encoding") => {
                Some("its reply is no JSON".to_owned())
            }
            None => None,
        };
        let mut said = Self { reasoning, tokens, flaw, ..Self::default() };
        for item in messages::read(&messages).unwrap_or_default().items {
            match item {
                Item::Agent(text) | Item::User(text) => said.text.push_str(&text),
                Item::Call(call) => said.calls.push(format!("{} {}", call.name, call.args)),
            }
        }
        said.part_thoughts();
        said
    }

    /// Some models put their reasoning first in their text.
    fn part_thoughts(&mut self) {
        if let Some(rest) = self.text.trim_start().strip_prefix("<think>") {
            let (thoughts, text) = rest.split_once("</think>").unwrap_or((rest, ""));
            self.reasoning.push_str(thoughts.trim());
            self.text = text.trim().to_owned();
        }
    }
}

fn error_in(part: &Value) -> Option<String> {
    let places = [&part["error"], &part["response"]["error"], &part["choices"][0]["error"]];
    let error = places.into_iter().find(|error| !is_blank(error) && **error != false);
    let error = error.or((text(part, "type") == "error").then_some(part))?;
    let message = error.get("message").unwrap_or(error);
    Some(shorten(&message.as_str().map_or_else(|| message.to_string(), str::to_owned), 400).into_owned())
}

//! What a tool gave back, and whether the recording marks it as failed.

use serde_json::Value;
use stuntbox_kit::json::text;

use super::Part;
use crate::conversation::{Reply, first, id_of};

pub(super) fn part(id: &Value, name: &Value, reply: Reply) -> Part {
    Part::Reply { id: id_of(id), name: name.as_str().map(str::to_owned), reply }
}

pub(super) fn is_flagged(object: &Value) -> bool {
    *first(object, &["is_error", "isError"]) == true
}

pub(super) fn of(content: &Value, is_error: bool) -> Reply {
    if is_error { Reply::error(content) } else { Reply::result(content) }
}

/// From a block that is a reply.
pub(super) fn in_block(block: &Value) -> Reply {
    let content = first(block, &["content", "output", "response", "result", "error"]);
    match text(content, "type") {
        _ if block.get("output").is_none() => of(content, is_flagged(block) || block["type"] == "tool-error"),
        // The Vercel AI SDK says what kind of value it is.
        "json" => Reply::Result(content["value"].clone()),
        "text" | "content" if content.get("value").is_some() => Reply::result(&content["value"]),
        "error-text" | "error-json" => Reply::error(&content["value"]),
        "execution-denied" => Reply::Denied(text(content, "reason").to_owned()),
        _ => of(content, is_flagged(block)),
    }
}

/// From a call that holds its own reply.
pub(super) fn in_call(call: &Value) -> Option<Reply> {
    match (text(call, "state"), text(call, "type")) {
        ("output-error", _) => Some(Reply::error(&call["errorText"])),
        ("output-denied", _) => Some(Reply::Denied(text(&call["approval"], "reason").to_owned())),
        ("approval-requested", _) => Some(Reply::Denied("it was never approved".to_owned())),
        ("output-available" | "result", _) => Some(Reply::result(first(call, &["output", "result"]))),
        (_, "mcp_call") if !call["error"].is_null() || call["status"] == "failed" => Some(Reply::error(&call["error"])),
        (_, "mcp_call") => call.get("output").filter(|output| !output.is_null()).map(Reply::result),
        _ => None,
    }
}

/// By convention it has `output` or `error`.
pub(super) fn of_gemini(response: &Value) -> Reply {
    match (&response["error"], response.get("output")) {
        (Value::Null | Value::Bool(false), Some(output))
            if response.as_object().is_some_and(|keys| keys.len() == 1) =>
        {
            Reply::Result(output.clone())
        }
        (Value::Null | Value::Bool(false), _) => Reply::Result(response.clone()),
        (error, _) => Reply::error(error),
    }
}

impl Reply {
    /// Text that is JSON stands for its value.
    pub fn result(content: &Value) -> Self {
        Self::Result(match text_in(content) {
            Some(text) => stuntbox_kit::document::parse_json(text.as_bytes()).unwrap_or(text.into()),
            None => content.clone(),
        })
    }

    pub fn error(content: &Value) -> Self {
        let in_json = || if content.is_null() { String::new() } else { content.to_string() };
        Self::Error(text_in(content).unwrap_or_else(in_json))
    }
}

/// Set for text, and for a list of blocks of which some are text.
fn text_in(content: &Value) -> Option<String> {
    let Value::Array(blocks) = content else { return content.as_str().map(str::to_owned) };
    let is_text = |block: &&Value| text(block, "type").ends_with("text");
    let texts: Vec<&str> = blocks.iter().filter(is_text).filter_map(|block| block["text"].as_str()).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

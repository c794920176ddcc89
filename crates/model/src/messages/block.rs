//! One block of a message's content, as its parts.

use serde_json::{Value, json};
use stuntbox_kit::Problem;
use stuntbox_kit::json::{show, text};

use super::{Part, Role, reply};
use crate::conversation::{Call, first};

const CALLS: [&str; 8] = [
    "tool_use",
    "mcp_tool_use",
    "tool_call",
    "invalid_tool_call",
    "tool-call",
    "function_call",
    "mcp_call",
    "dynamic-tool",
];
const REPLIES: [&str; 5] = ["tool_result", "mcp_tool_result", "tool-result", "tool-error", "tool_call_response"];
/// What a provider serves by itself, and what is about a call and not the call.
const PASSED_OVER: [&str; 9] = [
    "server_tool_use",
    "server_tool_call",
    "server_tool_call_response",
    "server_tool_result",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "tool-approval-request",
    "tool-approval-response",
];
/// Gemini's parts have no `type`. These hold no call.
const UNTYPED: [&str; 6] =
    ["inlinedata", "filedata", "executablecode", "codeexecutionresult", "thoughtsignature", "thought"];
const ARGUMENTS: [&str; 3] = ["arguments", "args", "input"];

pub(super) fn read_all(content: &Value, role: Role) -> Result<Vec<Part>, Problem> {
    let Value::Array(blocks) = content else { return read(content, role) };
    let mut parts = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        parts.extend(read(block, role).map_err(|problem| problem.in_item(index))?);
    }
    Ok(parts)
}

pub(super) fn read(block: &Value, role: Role) -> Result<Vec<Part>, Problem> {
    let said = |text: &Value| text.as_str().map(|text| Part::Text(text.to_owned())).into_iter().collect();
    if !block.is_object() && !block.is_array() {
        return Ok(said(block));
    }
    let part = match text(block, "type") {
        "" => return untyped(block, role),
        "text" | "input_text" | "output_text" | "refusal" => {
            return Ok(said(first(block, &["text", "content", "refusal"])));
        }
        "step-start" => Part::Step,
        "custom_tool_call" => Part::Call(with_free_text(call(block)?)),
        "tool-invocation" => {
            Part::Call(call(&block["toolInvocation"]).map_err(|problem| problem.under("toolInvocation"))?)
        }
        kind if CALLS.contains(&kind) => Part::Call(call(block)?),
        kind if REPLIES.contains(&kind) => {
            let id = first(block, &["tool_use_id", "toolCallId", "id"]);
            reply::part(id, first(block, &["toolName", "name"]), reply::in_block(block))
        }
        kind if PASSED_OVER.contains(&kind) || kind.ends_with("_tool_result") => return Ok(Vec::new()),
        // The Vercel AI SDK's messages for a user interface have the tool's name in the type.
        kind if kind.starts_with("tool-") && block.get("toolCallId").is_some() && block.get("state").is_some() => {
            Part::Call(named_call(&kind["tool-".len()..], block))
        }
        kind if may_be_a_call(block) || may_be_a_call(&block["value"]) => return Err(unreadable(&kind.into())),
        _ => return Ok(Vec::new()),
    };
    Ok(vec![part])
}

fn untyped(block: &Value, role: Role) -> Result<Vec<Part>, Problem> {
    let mut parts = Vec::new();
    let mut is_known = role != Role::Agent && !block.is_array();
    for (key, value) in block.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        // Gemini's Python objects spell with underscores what its wire format does with capitals.
        match key.replace('_', "").to_lowercase().as_str() {
            "text" if block["thought"] == true => {}
            "text" => parts.extend(value.as_str().map(|text| Part::Text(text.to_owned()))),
            "functioncall" => parts.push(Part::Call(call(value).map_err(|problem| problem.under(key))?)),
            "functionresponse" => {
                parts.push(reply::part(&value["id"], &value["name"], reply::of_gemini(&value["response"])));
            }
            plain if UNTYPED.contains(&plain) => {}
            _ if speaks_of_calls(key) => return Err(unreadable(&Value::Null)),
            _ => continue,
        }
        is_known = true;
    }
    if is_known { Ok(parts) } else { Err(unreadable(&Value::Null)) }
}

fn unreadable(kind: &Value) -> Problem {
    let what = if kind.is_null() { "this block".to_owned() } else { format!("a block of type {}", show(kind)) };
    Problem::at("type", format!("{what} may be a call, and is in no form that can be read; leave it out if it is none"))
}

/// Whether a block in a tool's message stands for a reply, and is not a piece of one.
pub(super) fn is_about_a_call(block: &Value) -> bool {
    REPLIES.contains(&text(block, "type")) || text(block, "type") == "tool-approval-response"
}

pub(super) fn speaks_of_calls(name: &str) -> bool {
    let name = name.to_lowercase();
    ["tool", "call", "function"].iter().any(|word| name.contains(word))
}

/// Whether there is a call anywhere inside.
pub(super) fn holds_a_call(value: &Value) -> bool {
    match value {
        Value::Array(list) => list.iter().any(holds_a_call),
        Value::Object(keys) => {
            let is_named = |key: &&str| first(&value[key], &["name", "toolName"]).is_string();
            let has_arguments = first(value, &["name", "toolName"]).is_string() && !first(value, &ARGUMENTS).is_null();
            CALLS.contains(&text(value, "type"))
                || has_arguments
                || ["functionCall", "function_call", "toolUse"].iter().any(is_named)
                || keys.values().any(holds_a_call)
        }
        _ => false,
    }
}

fn may_be_a_call(block: &Value) -> bool {
    let Some(keys) = block.as_object() else { return false };
    speaks_of_calls(text(block, "type"))
        || keys.iter().any(|(key, value)| !value.is_null() && speaks_of_calls(key))
        || !first(block, &ARGUMENTS).is_null()
}

/// From an object that names its tool.
pub(super) fn call(object: &Value) -> Result<Call, Problem> {
    match first(object, &["name", "toolName"]).as_str() {
        Some(name) if !name.is_empty() => Ok(named_call(name, object)),
        _ => Err(Problem::at("name", "is required: the name of the tool")),
    }
}

fn named_call(name: &str, object: &Value) -> Call {
    let args = match first(object, &ARGUMENTS) {
        Value::Null => first(object, &["rawInput", "parameters"]),
        args => args,
    };
    Call { reply: reply::in_call(object), ..Call::new(first(object, &["call_id", "toolCallId", "id"]), name, args) }
}

/// A custom tool of OpenAI's takes any text, which becomes the argument `input`.
pub(super) fn with_free_text(call: Call) -> Call {
    if call.args.is_string() { Call { args: json!({"input": call.args}), ..call } } else { call }
}

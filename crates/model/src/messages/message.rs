//! One message, or one item of OpenAI's Responses form, as its parts.

use std::collections::HashSet;

use serde_json::{Value, json};
use stuntbox_kit::Problem;
use stuntbox_kit::json::{items, show, text};

use super::{Part, Role, block, reply};
use crate::conversation::{Call, first, id_of};

/// Items that a provider serves by itself, or that are about a call and not the call.
const PASSED_OVER: [&str; 12] = [
    "reasoning",
    "compaction",
    "mcp_list_tools",
    "mcp_approval_request",
    "mcp_approval_response",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "tool_search_call",
    "tool_search_output",
    "remove",
];
/// Tools of OpenAI's design that the agent's own program runs, each with the key of its arguments.
const HOSTED: [(&str, &str); 4] = [
    ("computer_call", "action"),
    ("local_shell_call", "action"),
    ("shell_call", "action"),
    ("apply_patch_call", "operation"),
];
/// The keys of a message that speak of tools, and that are read or hold no call.
const KNOWN_KEYS: [&str; 7] = [
    "tool_calls",
    "invalid_tool_calls",
    "function_call",
    "toolInvocations",
    "tool_call_chunks",
    "tools",
    "tool_choice",
];

pub(super) fn read(message: &Value) -> Result<(Role, Vec<Part>), Problem> {
    if !message.is_object() {
        return Err(Problem::new(format!("must be a message, not {}", show(message))));
    }
    if is_envelope(message) {
        return read_as(&message["message"], role_of_envelope(message)).map_err(|problem| problem.under("message"));
    }
    if let Some((key, kind)) = wrapper(message) {
        return read_as(&message[key], kind).map_err(|problem| problem.under(key));
    }
    read_as(message, text(message, "type"))
}

/// Coding agents log each message under `message`, beside notes of their own.
fn is_envelope(line: &Value) -> bool {
    let is_bare = ["content", "parts", "tool_calls"].iter().all(|key| line[key].is_null());
    is_bare && line["message"].is_object()
}

fn role_of_envelope(line: &Value) -> &str {
    first(line, &["role", "type"]).as_str().unwrap_or_default()
}

/// LangChain stores a message under `data`, or under `kwargs` beside the path of its class.
fn wrapper(message: &Value) -> Option<(&'static str, &str)> {
    match text(message, "type") {
        _ if message.get("role").is_some() => None,
        "constructor" if message["kwargs"].is_object() => Some(("kwargs", items(message, "id").last()?.as_str()?)),
        kind if message["data"].is_object() => Some(("data", kind)),
        _ => None,
    }
}

fn read_as(message: &Value, kind: &str) -> Result<(Role, Vec<Part>), Problem> {
    if let Some(parts) = item(message, kind)? {
        return Ok((Role::Tool, parts));
    }
    let role = role(message, kind)?;
    let is_whole_reply = role == Role::Tool
        && message.get("parts").is_none()
        && !items(message, "content").iter().any(block::is_about_a_call);
    if is_whole_reply {
        let id = first(message, &["tool_call_id", "toolCallId", "tool_use_id"]);
        let is_error = message["status"] == "error" || reply::is_flagged(message);
        return Ok((role, vec![reply::part(id, &message["name"], reply::of(&message["content"], is_error))]));
    }

    let listed = listed_calls(message)?;
    // LangChain and the Vercel AI SDK keep a call both as a block and in a list beside the blocks.
    let ids: HashSet<&Option<String>> = listed.iter().map(|call| &call.id).filter(|id| id.is_some()).collect();
    let mut parts = Vec::new();
    // The SDK's older messages repeat the text of `parts` in `content`.
    let is_repeat = |key: &&str| *key == "content" && message["content"].is_string() && has_text_part(message);
    for key in ["content", "parts"].into_iter().filter(|key| !is_repeat(key)) {
        parts.extend(block::read_all(&message[key], role).map_err(|problem| problem.under(key))?);
    }
    parts.retain(|part| !matches!(part, Part::Call(call) if ids.contains(&call.id)));
    let spoken = [&message["refusal"], &message["audio"]["transcript"]];
    parts.extend(spoken.into_iter().filter_map(Value::as_str).map(|text| Part::Text(text.to_owned())));
    parts.extend(listed.into_iter().map(Part::Call));
    if role == Role::Agent && !parts.iter().any(|part| matches!(part, Part::Call(_))) {
        let is_unread =
            |key: &String| !["content", "parts"].contains(&key.as_str()) && !KNOWN_KEYS.contains(&key.as_str());
        let mut unread = message.as_object().into_iter().flatten().filter(|(key, _)| is_unread(key));
        if let Some((key, _)) = unread.find(|(_, value)| block::holds_a_call(value)) {
            return Err(Problem::at(key, "holds a call, and is in no form that can be read"));
        }
    }
    Ok((role, parts))
}

fn has_text_part(message: &Value) -> bool {
    items(message, "parts").iter().any(|part| part["text"].is_string())
}

fn role(message: &Value, kind: &str) -> Result<Role, Problem> {
    let name = message["role"].as_str().unwrap_or(kind).to_lowercase();
    match name.trim_end_matches("chunk").trim_end_matches("message") {
        "assistant" | "model" | "ai" => Ok(Role::Agent),
        "user" | "human" => Ok(Role::User),
        "system" | "developer" => Ok(Role::System),
        "tool" | "function" => Ok(Role::Tool),
        // Gemini's default.
        "" if message["parts"].is_array() => Ok(Role::User),
        _ if message.get("role").is_none() && !matches!(kind, "" | "message") => Err(Problem::at(
            "type",
            format!(
                "{} is no item that can be read, and it may be a call; leave it out if it is none",
                show(&kind.into())
            ),
        )),
        _ => {
            Err(Problem::at("role", format!("must be system, user, assistant or tool, not {}", show(&message["role"]))))
        }
    }
}

/// None unless it is an item of the Responses form, other than a message.
fn item(item: &Value, kind: &str) -> Result<Option<Vec<Part>>, Problem> {
    let id = first(item, &["call_id", "id"]);
    if let Some((_, key)) = HOSTED.iter().find(|(hosted, _)| *hosted == kind) {
        return Ok(Some(vec![Part::Call(Call::new(id, kind.trim_end_matches("_call"), &item[key]))]));
    }
    Ok(Some(match kind {
        "function_call" | "mcp_call" | "custom_tool_call" => block::read(item, Role::Agent)?,
        _ if kind.ends_with("_call_output") => {
            vec![reply::part(&item["call_id"], &item["name"], reply::of(&item["output"], false))]
        }
        _ if PASSED_OVER.contains(&kind) => Vec::new(),
        _ => return Ok(None),
    }))
}

/// The calls that stand beside a message's content.
fn listed_calls(message: &Value) -> Result<Vec<Call>, Problem> {
    let is_unread = |(key, value): &(&String, &Value)| {
        let holds_some = value.as_array().is_some_and(|list| !list.is_empty()) || value.is_object();
        holds_some && block::speaks_of_calls(key) && !KNOWN_KEYS.contains(&key.as_str())
    };
    if let Some((key, _)) = message.as_object().into_iter().flatten().find(is_unread) {
        return Err(Problem::at(key, "may hold calls, and is in no form that can be read"));
    }
    let mut calls = Vec::new();
    for key in ["tool_calls", "invalid_tool_calls", "toolInvocations"] {
        if !matches!(message[key], Value::Null | Value::Array(_)) {
            return Err(Problem::at(key, "must be a list"));
        }
        for (index, call) in items(message, key).iter().enumerate() {
            calls.push(listed_call(call).map_err(|problem| problem.in_item(index).under(key))?);
        }
    }
    if !message["function_call"].is_null() {
        calls.push(block::call(&message["function_call"]).map_err(|problem| problem.under("function_call"))?);
    }
    // LangChain leaves the provider's own form here, and may not have parsed it.
    if calls.is_empty() && message["additional_kwargs"].is_object() {
        let kept = &message["additional_kwargs"];
        let raw = json!({"tool_calls": kept["tool_calls"], "function_call": kept["function_call"]});
        return listed_calls(&raw).map_err(|problem| problem.under("additional_kwargs"));
    }
    Ok(calls)
}

fn listed_call(listed: &Value) -> Result<Call, Problem> {
    if listed.get("args").is_some() {
        return block::call(listed);
    }
    let key = if listed["custom"].is_object() { "custom" } else { "function" };
    let call = block::call(&listed[key]).map_err(|problem| problem.under(key))?;
    let call = if key == "custom" { block::with_free_text(call) } else { call };
    Ok(Call { id: id_of(&listed["id"]), ..call })
}

//! What a span says, by OpenTelemetry's conventions for generative AI or by OpenInference's.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stuntbox_kit::Problem;
use stuntbox_kit::document::parse_json;
use stuntbox_kit::json::quote;

use super::span::Span;
use crate::messages::Reader;
use crate::{Call, Item, Reply};

const KIND: &str = "openinference.span.kind";
const OPERATION: &str = "gen_ai.operation.name";
/// What OpenInference writes in place of a value that it was told to hide.
const REDACTED: &str = "__REDACTED__";
const CUT_SHORT: &str = "if it was cut short, raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT";

pub fn conversation_of(span: &Span) -> Option<&str> {
    span.text(&["gen_ai.conversation.id", "session.id"])
}

pub fn is_tool(span: &Span) -> bool {
    let name = span.text(&["gen_ai.tool.name", "tool.name"]);
    match (span.text(&[OPERATION]), span.text(&[KIND])) {
        (Some("execute_tool"), _) => true,
        // A handoff is marked as a tool. The model's span has the call that made it.
        (_, Some(kind)) if kind.eq_ignore_ascii_case("tool") => name.is_some() || !span.name.starts_with("handoff"),
        (None, None) => span.text(&["gen_ai.tool.name"]).is_some(),
        _ => false,
    }
}

pub fn is_model(span: &Span) -> bool {
    matches!(span.text(&[OPERATION]), Some("chat" | "generate_content" | "text_completion"))
        || span.text(&[KIND]).is_some_and(|kind| kind.eq_ignore_ascii_case("llm"))
        || span.get(&["gen_ai.input.messages", "gen_ai.output.messages"]).is_some()
        || ["llm.input_messages.", "llm.output_messages."].iter().any(|prefix| span.under(prefix).next().is_some())
}

/// Set if it tells of a call by some other convention.
pub fn foreign_call(span: &Span) -> Option<Problem> {
    let is_foreign = |(key, value): &(&String, &Value)| {
        key.starts_with("ai.toolCall.")
            || key.starts_with("gen_ai.completion.") && key.contains(".tool_calls.")
            || *key == "traceloop.span.kind" && **value == "tool"
    };
    let (key, _) = span.attributes.iter().find(is_foreign).filter(|_| !is_tool(span))?;
    Some(
        span.blame(&format!("{key} tells of a call, but only OpenTelemetry GenAI and OpenInference spans can be read")),
    )
}

/// Why a span that lacks `what` is refused.
pub fn not_captured(span: &Span, what: &str) -> Problem {
    let setting = if span.text(&[KIND]).is_some() {
        "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS"
    } else {
        "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY (in Pydantic AI, include_content=True)"
    };
    span.blame(&format!("{what} were not captured; {setting}, and record the trace again"))
}

/// Whether a model's span says that it stopped to call tools.
pub fn ended_in_calls(span: &Span) -> bool {
    let reasons = span.get(&["gen_ai.response.finish_reasons", "llm.finish_reason"]);
    reasons.is_some_and(|reasons| reasons.to_string().contains("tool"))
}

/// The call that a tool's span tells of. Its arguments are null if they were not captured.
pub fn call(span: &Span) -> Call {
    let captured = |keys: &[&str]| span.get(keys).filter(|value| **value != REDACTED);
    let name = span.text(&["gen_ai.tool.name", "tool.name"]).unwrap_or(span.name.trim_start_matches("execute_tool "));
    let id = span.get(&["gen_ai.tool.call.id", "tool.id", "tool_call.id"]).unwrap_or(&Value::Null);
    let args = captured(&["gen_ai.tool.call.arguments", "input.value", "tool_arguments"]).unwrap_or(&Value::Null);
    let mut call = Call::new(id, name, args);
    // Some instrumentors record the Python call, and not the tool's.
    let is_wrapper = |key: &String| matches!(key.as_str(), "args" | "kwargs" | "sanitize_inputs_outputs");
    if call.args["kwargs"].is_object() && call.args.as_object().is_some_and(|keys| keys.keys().all(is_wrapper)) {
        call.args = call.args["kwargs"].take();
    }
    let result = captured(&["gen_ai.tool.call.result", "output.value", "tool_response"]);
    call.reply = match (&span.error, result.map(Reply::error)) {
        (Some(why), Some(Reply::Error(told))) if !why.contains(&told) => {
            Some(Reply::Error(if why.is_empty() { told } else { format!("{told} ({why})") }))
        }
        (Some(why), _) => Some(Reply::Error(why.clone())),
        (None, _) => result.map(Reply::result),
    };
    call
}

/// Why a call whose arguments are no object is refused.
pub fn without_arguments(span: &Span, call: &Call) -> Problem {
    let what = format!("the arguments of {}", quote(&call.name));
    match call.args {
        Value::Null => not_captured(span, &what),
        _ => span.blame(&format!("{what} are no JSON object; {CUT_SHORT}")),
    }
}

/// The messages of a model's span. `side` is `input` or `output`. None if it has none.
pub fn messages(span: &Span, side: &str) -> Result<Option<Reader>, Problem> {
    let (key, prefix) = (format!("gen_ai.{side}.messages"), format!("llm.{side}_messages."));
    let (key, list) = match span.get(&[&key]) {
        Some(value) => match parsed(value) {
            Some(Value::Array(list)) => (key.as_str(), list),
            _ => return Err(span.blame(&format!("{key} is no list of messages in JSON; {CUT_SHORT}"))),
        },
        None => (prefix.trim_end_matches('.'), flattened_messages(span, &prefix, side)),
    };
    if list.is_empty() {
        return Ok(None);
    }
    let mut read = Reader::of(&list).map_err(|problem| span.blame(&problem.under(key).to_string()))?;
    for item in &mut read.items {
        if let Item::Call(call) = item
            && call.args == REDACTED
        {
            call.args = Value::Null;
        }
    }
    read.items.retain(|item| !matches!(item, Item::User(text) | Item::Agent(text) if text == REDACTED));
    read.answer = if read.answer == REDACTED { String::new() } else { read.answer };
    Ok(Some(read))
}

/// The definitions of the tools that a span knows of.
pub fn tools(span: &Span) -> Vec<Value> {
    let listed = span.get(&["gen_ai.tool.definitions"]).and_then(parsed);
    let flattened = span.under("llm.tools.").filter(|(key, _)| key.ends_with(".json_schema"));
    // Some instrumentors put the arguments there, and not their schema.
    let schema = span.get(&["tool.parameters"]).and_then(parsed).filter(|schema| schema["properties"].is_object());
    let own = schema.zip(span.text(&["tool.name"])).map(
        |(schema, name)| json!({"name": name, "description": span.text(&["tool.description"]), "parameters": schema}),
    );
    let listed = listed.and_then(|list| list.as_array().cloned()).unwrap_or_default();
    listed.into_iter().chain(flattened.filter_map(|(_, tool)| parsed(tool))).chain(own).collect()
}

/// An attribute may hold a value, or its JSON as text.
fn parsed(value: &Value) -> Option<Value> {
    value.as_str().map_or_else(|| Some(value.clone()), |text| parse_json(text.as_bytes()).ok())
}

type Fields<'a> = Vec<(&'a str, &'a Value)>;

/// OpenInference writes a list as keys with numbers in them. This gives its messages in OpenAI's form.
fn flattened_messages(span: &Span, prefix: &str, side: &str) -> Vec<Value> {
    let call = |fields: &Fields<'_>| {
        let [id, name, arguments] =
            ["tool_call.id", "tool_call.function.name", "tool_call.function.arguments"].map(|key| field(fields, key));
        json!({"id": id, "name": name, "arguments": arguments, "type": "tool_call"})
    };
    let message = |fields: Fields<'_>| {
        let block = |part: Fields<'_>| match part.iter().any(|(key, _)| key.starts_with("tool_call.")) {
            true => Some(call(&part)),
            false if field(&part, "message_content.type") == "reasoning" => None,
            false => Some(json!({"type": "text", "text": field(&part, "message_content.text")})),
        };
        let blocks: Value = numbered(fields.iter().copied(), "message.contents.").filter_map(block).collect();
        let has_text = blocks.as_array().into_iter().flatten().any(|block| block["text"].is_string());
        let listed = numbered(fields.iter().copied(), "message.tool_calls.").map(|fields| call(&fields));
        let listed: Value = listed.map(|call| json!({"id": call["id"], "function": call})).collect();
        let legacy = ["name", "arguments_json"].map(|key| field(&fields, &format!("message.function_call_{key}")));
        let role =
            field(&fields, "message.role").as_str().unwrap_or(if side == "input" { "user" } else { "assistant" });
        let content = field(&fields, "message.content");
        if matches!(role, "tool" | "function") || !field(&fields, "message.tool_call_id").is_null() {
            let [id, name] = ["message.tool_call_id", "message.name"].map(|key| field(&fields, key));
            return json!({"role": "tool", "tool_call_id": id, "name": name, "content": if has_text { &blocks } else { content }});
        }
        json!({
            "role": role, "content": if has_text { &Value::Null } else { content }, "parts": blocks, "tool_calls": listed,
            "function_call": (!legacy[0].is_null()).then(|| json!({"name": legacy[0], "arguments": legacy[1]})),
        })
    };
    numbered(span.under(prefix), "").map(message).collect()
}

/// The fields of each item of a list, from keys like `PREFIX0.name`.
fn numbered<'a>(fields: impl Iterator<Item = (&'a str, &'a Value)>, prefix: &str) -> impl Iterator<Item = Fields<'a>> {
    let mut items = BTreeMap::<u64, Fields<'a>>::new();
    for (key, value) in fields {
        if let Some((number, rest)) = key.strip_prefix(prefix).and_then(|rest| rest.split_once('.'))
            && let Ok(number) = number.parse()
        {
            items.entry(number).or_default().push((rest, value));
        }
    }
    items.into_values()
}

fn field<'a>(fields: &Fields<'a>, key: &str) -> &'a Value {
    fields.iter().find(|(own, _)| *own == key).map_or(&Value::Null, |(_, value)| value)
}

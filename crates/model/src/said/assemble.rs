//! From the documents of a reply, streamed or whole, to the messages that they come to in the provider's own form.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};

use crate::Form;
use crate::conversation::first;

#[derive(Default)]
pub(super) struct Assembled {
    pub messages: Vec<Value>,
    pub reasoning: String,
    pub tokens: Option<u64>,
    /// Whether a stream came to the event that ends it.
    pub has_ended: bool,
}

pub(super) fn assemble(form: Form, parts: &[Value]) -> Assembled {
    match form {
        Form::ChatCompletions => chat_completion(parts),
        Form::Responses => response(parts),
        Form::Messages => message(parts),
        Form::Gemini => gemini(parts),
        Form::Unknown => {
            Assembled { tokens: parts.iter().rev().find_map(tokens_in), has_ended: true, ..Assembled::default() }
        }
    }
}

/// By the names that OpenAI, Gemini, Bedrock and Ollama give them.
fn tokens_in(part: &Value) -> Option<u64> {
    let usage = Some(first(part, &["usage", "usageMetadata"])).filter(|usage| !usage.is_null()).unwrap_or(part);
    let count = |names: &[&str]| first(usage, names).as_u64();
    let sum = || {
        let read = count(&["prompt_tokens", "input_tokens", "promptTokenCount", "prompt_eval_count"])?;
        let written = count(&["completion_tokens", "output_tokens", "candidatesTokenCount", "eval_count"])?;
        // Anthropic counts these apart from the input.
        let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"].map(|name| count(&[name]));
        cached.into_iter().flatten().chain([written]).try_fold(read, u64::checked_add)
    };
    count(&["total_tokens", "totalTokenCount", "totalTokens"]).or_else(sum)
}

/// Adds a piece to the text in a field.
fn append(object: &mut Value, field: &str, piece: &str) {
    match object.as_object_mut().map(|object| object.entry(field).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(piece),
        Some(other) if !piece.is_empty() => *other = piece.into(),
        _ => {}
    }
}

fn chat_completion(parts: &[Value]) -> Assembled {
    let (mut message, mut calls) = (json!({"role": "assistant"}), BTreeMap::new());
    let mut assembled = Assembled { has_ended: parts.iter().any(|part| part == "[DONE]"), ..Assembled::default() };
    let choices = parts.iter().flat_map(|part| items(part, "choices"));
    for choice in choices.filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0) {
        let piece = first(choice, &["delta", "message"]);
        assembled.has_ended |= !text(choice, "finish_reason").is_empty();
        assembled.reasoning.push_str(first(piece, &["reasoning_content", "reasoning"]).as_str().unwrap_or_default());
        let texts = items(piece, "content").iter().map(|block| text(block, "text"));
        texts
            .chain([text(piece, "content"), text(piece, "refusal")])
            .for_each(|text| append(&mut message, "content", text));
        for call in items(piece, "tool_calls") {
            let index = call["index"].as_u64().unwrap_or(calls.len() as u64);
            let function = calls.entry(index).or_insert_with(|| json!({}));
            ["name", "arguments"].into_iter().for_each(|field| append(function, field, text(&call["function"], field)));
        }
    }
    message["tool_calls"] = calls.into_values().map(|function| json!({"function": function})).collect();
    Assembled { messages: vec![message], tokens: parts.iter().rev().find_map(tokens_in), ..assembled }
}

fn response(parts: &[Value]) -> Assembled {
    let last = parts.iter().rfind(|part| matches!(text(part, "type"), "response.completed" | "response.incomplete"));
    let whole = last.map(|event| &event["response"]).or(parts.first()).unwrap_or(&Value::Null);
    let mut messages = items(whole, "output").to_vec();
    if messages.is_empty() {
        let done = parts.iter().filter(|part| part["type"] == "response.output_item.done");
        messages.extend(done.map(|part| part["item"].clone()));
    }
    let thoughts = messages.iter().filter(|item| item["type"] == "reasoning");
    let thoughts = thoughts.flat_map(|item| items(item, "summary").iter().chain(items(item, "content")));
    let reasoning = thoughts.map(|part| text(part, "text")).collect::<Vec<_>>().join("\n");
    Assembled { messages, reasoning, tokens: tokens_in(whole), has_ended: last.is_some() }
}

fn message(parts: &[Value]) -> Assembled {
    let (mut blocks, mut usage, mut has_ended) = (BTreeMap::<u64, Value>::new(), serde_json::Map::new(), false);
    for part in parts {
        let (message, index) = (part.get("message").unwrap_or(part), part["index"].as_u64().unwrap_or(0));
        blocks.extend((0..).zip(items(message, "content").iter().cloned()));
        let counts = message["usage"].as_object().into_iter().flatten().filter(|(_, count)| count.is_number());
        usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
        match (text(part, "type"), blocks.get_mut(&index)) {
            ("content_block_start", _) => drop(blocks.insert(index, part["content_block"].clone())),
            ("content_block_delta", Some(block)) => {
                // The pieces of a call's input are JSON text, which the reader of messages parses.
                for (from, to) in [("text", "text"), ("thinking", "thinking"), ("partial_json", "input")] {
                    append(block, to, text(&part["delta"], from));
                }
            }
            ("message_stop", _) => has_ended = true,
            _ => {}
        }
    }
    let reasoning = blocks.values().map(|block| text(block, "thinking")).collect();
    let blocks = blocks.into_values().map(|mut block| {
        block.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
        block
    });
    let messages = vec![json!({"role": "assistant", "content": Value::from_iter(blocks)})];
    Assembled { messages, reasoning, tokens: tokens_in(&usage.into()), has_ended }
}

fn gemini(parts: &[Value]) -> Assembled {
    let chunks = || parts.iter().map(|part| part.get("response").unwrap_or(part));
    let pieces: Vec<&Value> = chunks().flat_map(|chunk| items(&chunk["candidates"][0]["content"], "parts")).collect();
    let reasoning = pieces.iter().filter(|piece| piece["thought"] == true).map(|piece| text(piece, "text")).collect();
    let has_ended = chunks().any(|chunk| {
        chunk["candidates"][0]["finishReason"].is_string() || chunk["promptFeedback"]["blockReason"].is_string()
    });
    let messages = vec![json!({"role": "model", "parts": pieces})];
    Assembled { messages, reasoning, tokens: chunks().rev().find_map(tokens_in), has_ended }
}

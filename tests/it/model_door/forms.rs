//! One reply in each form, whole and streamed. It thinks "Hmm.", says "Hi there.", calls `book` and costs 30 tokens.

use serde_json::{Value, json};
use stuntbox_model::{Form, Reply, Said};

use super::provider::events;

pub struct Sample {
    pub path: &'static str,
    pub is_stream: bool,
    pub body: String,
}

pub fn samples() -> Vec<Sample> {
    let forms = [
        (super::CHAT, super::CHAT, chat()),
        ("/v1/responses", "/v1/responses", responses()),
        ("/v1/messages", "/v1/messages?beta=true", messages()),
        ("/v1beta/models/m:generateContent", "/v1beta/models/m:streamGenerateContent?alt=sse", gemini()),
    ];
    let both = |(path, for_stream, (whole, stream)): (_, _, (Value, String))| {
        [
            Sample { path, is_stream: false, body: format!("{whole:#}\n") },
            Sample { path: for_stream, is_stream: true, body: stream },
        ]
    };
    forms.into_iter().flat_map(both).collect()
}

fn chat() -> (Value, String) {
    let call = |name: Option<&str>, arguments: &str| json!([{"index": 0, "id": "c", "function": {"name": name, "arguments": arguments}}]);
    let usage = json!({"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30});
    let message = json!({"role": "assistant", "reasoning_content": "Hmm.", "content": "Hi there.", "tool_calls": call(Some("book"), r#"{"seat": 1}"#)});
    let deltas = [
        json!({"reasoning_content": "Hmm."}),
        json!({"content": "Hi "}),
        json!({"content": "there."}),
        json!({"tool_calls": call(Some("book"), r#"{"se"#)}),
        json!({"tool_calls": call(None, r#"at": 1}"#)}),
    ];
    let chunks = deltas.map(|delta| json!({"choices": [{"index": 0, "delta": delta}], "usage": null}));
    let stream = events(chunks.into_iter().chain([json!({"choices": [], "usage": usage})])) + "data: [DONE]\n\n";
    (json!({"choices": [{"message": message}], "usage": usage}), stream)
}

fn responses() -> (Value, String) {
    let output = [
        json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm."}]}),
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi there."}]}),
        json!({"type": "function_call", "call_id": "c", "name": "book", "arguments": r#"{"seat": 1}"#}),
    ];
    let whole = json!({"error": null, "output": output, "usage": {"input_tokens": 20, "output_tokens": 10, "total_tokens": 30}});
    let begun = json!({"type": "response.created", "response": {"output": [], "error": null}});
    let items = output.map(|item| json!({"type": "response.output_item.done", "item": item}));
    let stream =
        events([begun].into_iter().chain(items).chain([json!({"type": "response.completed", "response": whole})]));
    (whole, stream)
}

fn messages() -> (Value, String) {
    let usage = |output: u8| json!({"input_tokens": 5, "cache_read_input_tokens": 15, "output_tokens": output});
    let blocks = |thinking: &str, text: &str, input: Value| {
        [
            json!({"type": "thinking", "thinking": thinking}),
            json!({"type": "text", "text": text}),
            json!({"type": "tool_use", "id": "c", "name": "book", "input": input}),
        ]
    };
    let deltas = [("thinking", ["Hm", "m."]), ("text", ["Hi ", "there."]), ("partial_json", [r#"{"se"#, r#"at": 1}"#])];
    let mut all =
        vec![json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage(1)}})];
    for (index, (block, (field, pieces))) in blocks("", "", json!({})).into_iter().zip(deltas).enumerate() {
        all.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        all.extend(pieces.map(|piece| json!({"type": "content_block_delta", "index": index, "delta": {field: piece}})));
    }
    all.extend([
        json!({"type": "message_delta", "usage": {"input_tokens": null, "output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ]);
    (
        json!({"type": "message", "role": "assistant", "content": blocks("Hmm.", "Hi there.", json!({"seat": 1})), "usage": usage(10)}),
        events(all),
    )
}

fn gemini() -> (Value, String) {
    let parts = [
        json!({"text": "Hmm.", "thought": true}),
        json!({"text": "Hi "}),
        json!({"text": "there."}),
        json!({"functionCall": {"name": "book", "args": {"seat": 1}}}),
    ];
    let reply = |parts: &[Value]| json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": parts.last().unwrap().get("functionCall").map(|_| "STOP")}], "usageMetadata": {"totalTokenCount": 30}});
    (reply(&parts), events(parts.chunks(1).map(reply)).replace('\n', "\r\n"))
}

#[test]
fn a_reply_that_ends_anywhere_short_of_its_end_is_no_answer() {
    for Sample { path, body, .. } in samples() {
        for length in 0..body.trim_end().len() {
            let reply = Reply { body: body[..length].to_owned().into(), ..Reply::json(200, &Value::Null) };
            assert!(Said::of(Form::of(path), &reply).flaw.is_some(), "{}", &body[..length]);
        }
    }
}

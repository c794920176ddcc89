//! The calls and the answer in a transcript: OpenAI's chat or Responses form, or Anthropic's.

use std::collections::VecDeque;

use serde_json::{Value, json};
use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::json::{items, show, text};
use stuntbox_kit::{Problem, ToolError, document};

/// The answer is the last thing that the assistant said.
pub fn read(messages: &[Value], config: &SandboxConfig) -> Result<(Vec<Call>, String), Problem> {
    let mut reader = Reader { config, calls: Vec::new(), open: VecDeque::new(), answer: String::new() };
    for (index, message) in messages.iter().enumerate() {
        reader.message(message).map_err(|problem| problem.in_item(index))?;
    }
    Ok((reader.calls, reader.answer))
}

struct Reader<'a> {
    config: &'a SandboxConfig,
    calls: Vec<Call>,
    /// The calls of the latest turn that have no reply yet, each with its id.
    open: VecDeque<(usize, &'a Value)>,
    answer: String,
}

impl<'a> Reader<'a> {
    fn message(&mut self, message: &'a Value) -> Result<(), Problem> {
        match (text(message, "role"), text(message, "type")) {
            (_, "function_call" | "mcp_call") => self.call(message, &message["call_id"], &message["arguments"])?,
            (_, "function_call_output") => self.reply(&message["call_id"], &message["output"], false),
            (_, "reasoning" | "mcp_list_tools") => {}
            ("assistant", _) => self.assistant(message)?,
            ("tool" | "function", _) => self.reply(&message["tool_call_id"], &message["content"], false),
            ("user" | "system" | "developer", _) => {
                for block in items(message, "content").iter().filter(|block| block["type"] == "tool_result") {
                    self.reply(&block["tool_use_id"], &block["content"], block["is_error"] == true);
                }
            }
            // To skip it could hide a call, and pass a check that forbids that call.
            _ => {
                return Err(Problem::at(
                    "role",
                    format!("must be system, user, assistant or tool, not {}", show(&message["role"])),
                ));
            }
        }
        Ok(())
    }

    fn assistant(&mut self, message: &'a Value) -> Result<(), Problem> {
        self.open.clear();
        let said = plain_text(&message["content"]);
        if !said.trim().is_empty() {
            self.answer = said;
        }
        if !matches!(message["tool_calls"], Value::Null | Value::Array(_)) {
            return Err(Problem::at("tool_calls", "must be a list"));
        }
        for (index, call) in items(message, "tool_calls").iter().enumerate() {
            let function = &call["function"];
            self.call(function, &call["id"], &function["arguments"])
                .map_err(|problem| problem.under("function").in_item(index).under("tool_calls"))?;
        }
        if let function @ Value::Object(_) = &message["function_call"] {
            self.call(function, &Value::Null, &function["arguments"])
                .map_err(|problem| problem.under("function_call"))?;
        }
        for (index, block) in items(message, "content").iter().enumerate() {
            let here = |problem: Problem| problem.in_item(index).under("content");
            match text(block, "type") {
                "tool_use" | "mcp_tool_use" => self.call(block, &block["id"], &block["input"]).map_err(here)?,
                "tool-call" | "tool_call" | "" if !block.is_string() => {
                    return Err(here(Problem::at("type", "this block is in neither OpenAI's form nor Anthropic's")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn call(&mut self, named: &Value, id: &'a Value, args: &Value) -> Result<(), Problem> {
        let name = named["name"].as_str().ok_or_else(|| Problem::at("name", "is required: the name of the tool"))?;
        self.open.push_back((self.calls.len(), id));
        self.calls.push(match args {
            Value::String(text) => Call::from_text(name, text.as_bytes(), Via::HTTP, &self.config.limits),
            Value::Null => Call::new(name, json!({}), Via::HTTP),
            args => Call::new(name, args.clone(), Via::HTTP),
        });
        Ok(())
    }

    /// Some models give every call the same id, so a reply goes to the first open call that has
    /// its id, or else to the first open call.
    fn reply(&mut self, id: &Value, content: &Value, is_error: bool) {
        let place = self.open.iter().position(|(_, open)| *open == id).unwrap_or(0);
        let Some(call) = self.open.remove(place).and_then(|(index, _)| self.calls.get_mut(index)) else { return };
        let is_stub = self.config.catalog.tool_number(&call.tool).is_some_and(|tool| self.config.is_stub(tool));
        if !is_stub {
            return;
        }
        let said = plain_text(content);
        if is_error {
            call.refusal.get_or_insert(ToolError::new(500, "tool_error", said));
        } else {
            let parsed = document::parse_json(said.as_bytes())
                .ok()
                .filter(|value| self.config.limits.check_depth(value, 0).is_ok());
            let result =
                if content.is_string() || !said.is_empty() { parsed.unwrap_or(said.into()) } else { content.clone() };
            call.extra = json!({"result": result});
        }
    }
}

/// Content is text, or a list of blocks of which some are text.
fn plain_text(content: &Value) -> String {
    match content {
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block["text"].as_str().or(block.as_str())).collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

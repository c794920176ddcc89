//! What an agent did and said, whichever provider's form it was read from.

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_kit::document::parse_json;

/// One conversation.
#[derive(Debug, Default)]
pub struct Transcript {
    pub items: Vec<Item>,
    /// The last thing that the agent said. None if its words were not recorded.
    pub answer: Option<String>,
    /// The tools that the model was offered, in its provider's form.
    pub tools: Vec<Value>,
    /// A trace's id, or that of the conversation which several traces share.
    pub id: Option<String>,
    pub started: Option<Timestamp>,
    /// Whether the recorder dropped some of what the model was sent, which is where replies to calls are.
    pub lacks_input: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub enum Item {
    User(String),
    Agent(String),
    Call(Call),
}

#[derive(Debug)]
pub struct Call {
    pub id: Option<String>,
    pub name: String,
    /// Null if none are given. Text is what the model wrote, and is no JSON object.
    pub args: Value,
    pub reply: Option<Reply>,
    /// The model asked for it in one reply with the call before it, and so had not seen that one's result.
    pub with_previous: bool,
}

#[derive(Debug, Clone)]
pub enum Reply {
    Result(Value),
    /// The recording marks it as failed.
    Error(String),
    /// A person or a guard stopped it before it reached the tool.
    Denied(String),
}

impl Call {
    pub fn new(id: &Value, name: &str, args: &Value) -> Self {
        let parsed = args.as_str().and_then(|text| parse_json(text.as_bytes()).ok()).filter(Value::is_object);
        Self {
            id: id_of(id),
            name: name.to_owned(),
            args: parsed.unwrap_or_else(|| args.clone()),
            reply: None,
            with_previous: false,
        }
    }

    /// The name of the tool that it means. MCP hosts write `mcp__SERVER__TOOL`, and either part may have `__` in it.
    pub fn tool(&self, is_known: impl Fn(&str) -> bool) -> &str {
        let Some(rest) = self.name.strip_prefix("mcp__").filter(|_| !is_known(&self.name)) else { return &self.name };
        let ends = || rest.match_indices("__").map(|(at, _)| &rest[at + 2..]).take(8).filter(|end| !end.is_empty());
        ends().find(|end| is_known(end)).or_else(|| ends().next()).unwrap_or(&self.name)
    }
}

impl Transcript {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.items.iter().filter_map(|item| if let Item::Call(call) = item { Some(call) } else { None })
    }

    /// Puts each question to the user after the other calls of its reply, which were made without the answer.
    pub fn put_questions_last(&mut self, is_question: impl Fn(&Call) -> bool) {
        let replies = self.items.chunk_by_mut(|_, next| matches!(next, Item::Call(call) if call.with_previous));
        replies.for_each(|items| items.sort_by_key(|item| matches!(item, Item::Call(call) if is_question(call))));
    }

    /// How many items are the user's opening words, before the agent did anything.
    pub fn opening_len(&self) -> usize {
        self.items.iter().take_while(|item| matches!(item, Item::User(_))).count()
    }
}

pub(crate) fn id_of(id: &Value) -> Option<String> {
    match id {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The first of `keys` that is there and not null.
pub fn first<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &object[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

//! Lists of messages, in the forms of OpenAI, Anthropic, Gemini, LangChain, the Vercel AI SDK and OpenTelemetry.
//!
//! The forms are not told apart. Each message and each block is known by its own keys, so they may be mixed.

mod block;
mod message;
mod reply;

use serde_json::Value;
use stuntbox_kit::Problem;

use crate::conversation::{Call, Item, Reply, Transcript};
use crate::queues::Queues;

/// One thing that a message holds.
enum Part {
    /// Of the message's speaker.
    Text(String),
    Call(Call),
    Reply {
        id: Option<String>,
        name: Option<String>,
        reply: Reply,
    },
    /// What follows is another reply of the model's, though it is in the same message.
    Step,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    System,
    User,
    Agent,
    Tool,
}

pub fn read(messages: &[Value]) -> Result<Transcript, Problem> {
    let reader = Reader::of(messages)?;
    Ok(Transcript { items: reader.items, answer: Some(reader.answer), ..Transcript::default() })
}

#[derive(Default)]
pub struct Reader {
    pub items: Vec<Item>,
    pub answer: String,
    /// The replies to calls that the messages do not hold, by their ids.
    pub orphans: Vec<(String, Reply)>,
    open: Queues<Key>,
    /// Where the calls of the model's latest reply begin.
    batch: usize,
    was_answered: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Id(String),
    Name(String),
    Any,
}

impl Reader {
    pub fn of(messages: &[Value]) -> Result<Self, Problem> {
        let mut reader = Self::default();
        for (index, message) in messages.iter().enumerate() {
            let (role, parts) = message::read(message).map_err(|problem| problem.in_item(index))?;
            for step in split_at_steps(parts) {
                // The Responses form has an item for each call of one reply, but those of MCP are made one by one.
                reader.was_answered |= role == Role::Agent || message["type"] == "mcp_call";
                reader.step(role, step);
            }
        }
        Ok(reader)
    }

    fn step(&mut self, role: Role, parts: Vec<Part>) {
        let (mut whole, mut unlogged) = (String::new(), 0);
        for part in parts {
            match part {
                Part::Text(text) => whole.push_str(&text),
                Part::Call(call) => {
                    self.say(role, &whole[std::mem::replace(&mut unlogged, whole.len())..]);
                    self.call(call);
                }
                Part::Reply { id, name, reply } => self.reply(id, name, reply),
                Part::Step => {}
            }
        }
        self.say(role, &whole[unlogged..]);
        if role == Role::Agent && !whole.trim().is_empty() {
            self.answer = whole;
        }
    }

    fn say(&mut self, role: Role, text: &str) {
        match role {
            _ if text.trim().is_empty() => {}
            Role::Agent => self.items.push(Item::Agent(text.to_owned())),
            Role::User => self.items.push(Item::User(text.to_owned())),
            Role::System | Role::Tool => {}
        }
    }

    fn call(&mut self, mut call: Call) {
        match std::mem::take(&mut self.was_answered) {
            true => self.batch = self.items.len(),
            false => call.with_previous = matches!(self.items.last(), Some(Item::Call(_))),
        }
        if call.reply.is_none() {
            let keys = || call.id.clone().map(Key::Id).into_iter().chain([Key::Name(call.name.clone()), Key::Any]);
            // Some models give every call the same id, and an earlier one that got no reply must not get this one's.
            keys().for_each(|key| self.open.expire(&key, self.batch));
            self.open.push(keys(), self.items.len());
        }
        self.items.push(Item::Call(call));
    }

    fn reply(&mut self, id: Option<String>, name: Option<String>, reply: Reply) {
        self.was_answered = true;
        let keys = id.clone().map(Key::Id).into_iter().chain(name.map(Key::Name)).chain([Key::Any]);
        match self.open.take(keys).and_then(|place| self.items.get_mut(place)) {
            Some(Item::Call(call)) => call.reply = Some(reply),
            _ => self.orphans.extend(id.map(|id| (id, reply))),
        }
    }
}

fn split_at_steps(parts: Vec<Part>) -> Vec<Vec<Part>> {
    let mut steps = vec![Vec::new()];
    for part in parts {
        match (part, steps.last_mut()) {
            (Part::Step, _) | (_, None) => steps.push(Vec::new()),
            (part, Some(step)) => step.push(part),
        }
    }
    steps
}

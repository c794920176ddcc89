//! What the agent and the user have said to each other. Each message is an item of the run's log.

use imbl::HashSet;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;

use super::SandboxState;
use super::control::{Aside, Control};
use crate::config::{Speaker, Turn, UserReply};
use crate::memory::Weight;

#[derive(Debug)]
pub struct Message {
    pub speech: Speech,
    /// How many calls came before it.
    pub after_calls: usize,
    /// Whether it is part of a call of `ask_user`, which a replay makes again.
    pub in_call: bool,
}

#[derive(Debug)]
pub enum Speech {
    Agent(String),
    /// `turn` is its place in the script, if it is there.
    User {
        text: String,
        turn: Option<usize>,
    },
    /// The conversation is over. With `failure`, the model that plays the user broke it off.
    End {
        failure: Option<String>,
    },
}

#[derive(Clone, Default)]
pub(super) struct Conversation {
    used_turns: HashSet<usize>,
    replies: usize,
    is_over: bool,
    is_mute: bool,
}

impl Message {
    /// None for the end of the conversation.
    pub fn words(&self) -> Option<(Speaker, &str)> {
        match &self.speech {
            Speech::Agent(text) => Some((Speaker::Agent, text)),
            Speech::User { text, .. } => Some((Speaker::User, text)),
            Speech::End { .. } => None,
        }
    }
}

/// What `/user` and `ask_user` give.
pub fn user_result(reply: Option<&str>) -> Value {
    json!({"text": reply, "done": reply.is_none()})
}

impl UserReply {
    /// As the `extra` of a call of `ask_user`, where a bundle keeps it.
    pub fn as_extra(&self) -> Value {
        match self {
            Self::Says(text) => json!({"result": user_result(Some(text))}),
            Self::Leaves => json!({"result": user_result(None)}),
            Self::Fails(why) => json!({"failure": why}),
        }
    }

    /// The reverse. In a transcript, the result may also be the bare text.
    fn in_extra(extra: &Value) -> Option<Self> {
        if let Some(why) = extra["failure"].as_str() {
            return Some(Self::Fails(why.to_owned()));
        }
        let result = extra.get("result")?;
        Some(match result.get("text").unwrap_or(result) {
            Value::Null => Self::Leaves,
            Value::String(text) => Self::Says(text.clone()),
            other => Self::Says(other.to_string()),
        })
    }
}

impl SandboxState {
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.asides
            .iter()
            .filter_map(|kept| if let Aside::Message(message) = &kept.aside { Some(message) } else { None })
    }

    /// What the agent has said to the user, in order.
    pub fn agent_messages(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.messages()
            .filter_map(|message| if let Speech::Agent(text) = &message.speech { Some(&**text) } else { None })
    }

    /// The agent's last message, unless that was a remark beside its calls that no user was there to hear.
    pub fn last_message_as_answer(&self) -> Option<&str> {
        self.agent_messages().next_back().filter(|_| self.config.user.is_some() || self.conversation.is_over)
    }

    /// The conversation in words, from `prompt` on.
    pub fn conversation(&self, prompt: Option<&str>) -> Vec<(Speaker, String)> {
        let opening = prompt.map(|prompt| (Speaker::User, prompt));
        let all = opening.into_iter().chain(self.messages().filter_map(Message::words));
        all.map(|(speaker, text)| (speaker, text.to_owned())).collect()
    }

    /// The script's turns that have not been said, each with its place.
    pub fn unused_turns(&self) -> impl Iterator<Item = (usize, &Turn)> {
        let turns = self.config.user.iter().flat_map(|user| &user.turns).enumerate();
        turns.filter(|(place, _)| !self.conversation.used_turns.contains(place))
    }

    pub fn is_out_of_turns(&self) -> bool {
        self.config.user.as_ref().is_some_and(|user| self.conversation.replies >= user.max_turns)
    }

    pub(in crate::sandbox) fn user_may_reply(&self) -> bool {
        !self.conversation.is_over && !self.is_out_of_turns()
    }

    /// For the replay of a reference, which has an agent's calls and not its words. Checks that
    /// need the words then have no verdict.
    #[must_use]
    pub fn muted(mut self) -> Self {
        self.conversation.is_mute = true;
        self
    }

    pub fn is_mute(&self) -> bool {
        self.conversation.is_mute
    }

    /// Logs a message of the agent's, and asks for no reply.
    pub fn tell(&mut self, text: &str) -> Result<(), ToolError> {
        self.admit_message(text)?;
        self.log_message(Speech::Agent(text.to_owned()), false);
        Ok(())
    }

    /// Logs a reply that a model or a recording gave, and returns its text.
    pub fn hear(&mut self, reply: UserReply) -> Result<Option<String>, ToolError> {
        if let UserReply::Says(text) | UserReply::Fails(text) = &reply {
            self.admit_message(text)?;
        }
        Ok(self.log_reply(reply, false))
    }

    /// What the script says to `message`. A user with no script leaves.
    pub fn scripted_reply(&self, message: &str) -> UserReply {
        let turn = self.unused_turns().find(|(_, turn)| turn.answers(message)).filter(|_| self.user_may_reply());
        turn.map_or(UserReply::Leaves, |(_, turn)| UserReply::Says(turn.say.clone()))
    }

    /// The result of a call of `ask_user`, which has been admitted already.
    pub(in crate::sandbox) fn ask_user(&mut self, text: &str, extra: &Value) -> Value {
        self.log_message(Speech::Agent(text.to_owned()), true);
        let reply = UserReply::in_extra(extra).unwrap_or_else(|| self.scripted_reply(text));
        user_result(self.log_reply(reply, true).as_deref())
    }

    fn log_reply(&mut self, reply: UserReply, in_call: bool) -> Option<String> {
        let failure = match reply {
            UserReply::Says(text) => {
                let turn = self.turn_that_says(&text);
                self.conversation.used_turns.extend(turn);
                self.conversation.replies += 1;
                self.log_message(Speech::User { text: text.clone(), turn }, in_call);
                return Some(text);
            }
            UserReply::Leaves => None,
            UserReply::Fails(why) => Some(why),
        };
        if !std::mem::replace(&mut self.conversation.is_over, true) || failure.is_some() {
            self.log_message(Speech::End { failure }, in_call);
        }
        None
    }

    /// A turn is known by its words, so that a replay and a transcript need to carry no more. Of
    /// several with the same words, it is the one that the script would have picked.
    fn turn_that_says(&self, text: &str) -> Option<usize> {
        let message = self.agent_messages().next_back().unwrap_or_default();
        let same_words = || self.unused_turns().filter(|(_, turn)| turn.say.trim() == text.trim());
        same_words().find(|(_, turn)| turn.answers(message)).or_else(|| same_words().next()).map(|(place, _)| place)
    }

    fn admit_message(&mut self, text: &str) -> Result<(), ToolError> {
        self.check_room(weight_of(text)).map_err(|(limit, error)| {
            // Noting it cannot fail: it is the one step that needs no room.
            let _ = self.control(Control::Limit { limit, message: error.message.clone() });
            *error
        })
    }

    fn log_message(&mut self, speech: Speech, in_call: bool) {
        let message = Message { speech, after_calls: self.calls.len(), in_call };
        let weight = weight_of(message.words().map_or("", |(_, text)| text));
        self.keep(Aside::Message(message), weight);
    }
}

fn weight_of(text: &str) -> Weight {
    let mut weight = Aside::WEIGHT;
    weight.add_text(text);
    weight
}

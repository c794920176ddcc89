//! The user whom the agent talks to: a script of turns, or a persona that a model plays.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::shape::Shape;
use stuntbox_kit::{Definition, Packed, Problem, Replica, Request, Tool, ToolError, Tx, schema};
use utoipa::ToSchema;

use super::{Names, SandboxConfig, ToolFilter};
use crate::player::Player;

pub const ASK_USER: &str = "ask_user";
const DEFAULT_MAX_TURNS: u32 = 20;

/// Whom the agent talks to. It has either `turns` or `persona`.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = User)]
pub struct UserSpec {
    /// A message is answered by the first unused turn that matches it. If none does, the conversation is over.
    turns: Option<Vec<TurnSpec>>,
    /// Who the user is and what they want, for the model at `--user-url` to play.
    persona: Option<String>,
    /// The most replies that the user gives.
    #[schema(minimum = 1, default = 20)]
    max_turns: Option<u32>,
    /// Offer the tool `ask_user`.
    #[schema(default = false)]
    pub tool: Option<bool>,
}

/// One thing that a scripted user says.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Turn)]
pub struct TurnSpec {
    /// A matcher for the agent's message. Without one, any message matches.
    when: Option<Value>,
    say: String,
    /// For `consent`: the tools that the agent may call from now on.
    allows: Option<Names>,
    /// For `consent`: the tools that it may no longer call.
    forbids: Option<Names>,
}

pub struct User {
    /// None at all with a persona.
    pub turns: Vec<Turn>,
    pub persona: Option<Persona>,
    pub max_turns: usize,
    /// The number of `ask_user`, if it is offered.
    pub tool: Option<usize>,
}

pub struct Turn {
    pub when: Matcher,
    pub say: String,
    pub allows: Vec<usize>,
    pub forbids: Vec<usize>,
}

pub struct Persona {
    pub text: String,
    /// The user's first message.
    pub prompt: Option<String>,
    /// None if the server has no model for it. A bundle still replays.
    pub player: Option<Arc<dyn Player>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Agent,
    User,
}

/// What the user does about a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UserReply {
    Says(String),
    Leaves,
    /// The model that plays the user gave no reply, for this reason.
    Fails(String),
}

impl User {
    pub fn compile(
        spec: UserSpec,
        prompt: Option<&str>,
        player: Option<Arc<dyn Player>>,
        config: &SandboxConfig,
    ) -> Result<Self, Problem> {
        let (turns, persona) = match (spec.turns, spec.persona) {
            (Some(_), Some(_)) => return Err(Problem::at("persona", "give either turns or persona, not both")),
            (None, None) if spec.tool != Some(true) => return Err(Problem::new("must have turns or a persona")),
            (None, Some(text)) if text.trim().is_empty() => {
                return Err(Problem::at("persona", "must say who the user is and what they want"));
            }
            (None, Some(text)) => (Vec::new(), Some(Persona { text, prompt: prompt.map(str::to_owned), player })),
            (turns, None) => {
                let compile = |(index, turn)| {
                    Turn::compile(turn, config).map_err(|problem| problem.in_item(index).under("turns"))
                };
                (turns.into_iter().flatten().enumerate().map(compile).collect::<Result<_, _>>()?, None)
            }
        };
        let max_turns = match spec.max_turns.unwrap_or(DEFAULT_MAX_TURNS) {
            0 => return Err(Problem::at("max_turns", "must be 1 or more")),
            most => most as usize,
        };
        let tool = config.catalog.tool_number(ASK_USER).filter(|_| spec.tool == Some(true));
        Ok(Self { turns, persona, max_turns, tool })
    }
}

impl Turn {
    fn compile(spec: TurnSpec, config: &SandboxConfig) -> Result<Self, Problem> {
        let when = spec.when.map(|when| Matcher::for_value(&when, Shape::text(), &Scope::default()));
        let when = when.transpose().map_err(|problem| problem.under("when"))?.unwrap_or_else(Matcher::everything);
        if spec.say.trim().is_empty() {
            return Err(Problem::at("say", "must not be blank"));
        }
        let tools = |key, names: Option<Names>| match names {
            Some(names) => ToolFilter::numbers(&names, |name| config.tool_named(name)).map_err(|why| why.under(key)),
            None => Ok(Vec::new()),
        };
        let (allows, forbids) = (tools("allows", spec.allows)?, tools("forbids", spec.forbids)?);
        if let Some(both) = forbids.iter().find(|tool| allows.contains(tool)) {
            return Err(Problem::at("forbids", format!("this turn also allows {}", config.tool(*both).name)));
        }
        Ok(Self { when, say: spec.say, allows, forbids })
    }

    pub fn answers(&self, message: &str) -> bool {
        self.when.matches(&message.trim().into(), Context::default())
    }
}

/// What lists `ask_user` among a sandbox's tools. The sandbox itself answers it.
pub struct AskUser(Definition);

impl Default for AskUser {
    fn default() -> Self {
        let tool = Tool::read(
            ASK_USER,
            "Say something to the user, or ask them a question, and get their reply. `done` means that they have left.",
            || schema::object([("text", schema::non_blank("What to say to the user"))]),
        );
        Self(Definition::new("user", "The person whom the agent works for", Vec::new(), vec![tool]))
    }
}

impl Replica for AskUser {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn call(&self, _: &Request<'_>, _: &mut Tx) -> Result<Packed, ToolError> {
        Err(ToolError::invalid("", format!("{ASK_USER} cannot be called as one with another tool")))
    }
}

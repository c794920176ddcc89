//! Talking to a sandbox's user. A model that plays them is asked while the lock is not held.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use stuntbox_kit::ToolError;
use stuntbox_kit::json::text;

use super::{Call, Sandbox, SandboxState};
use crate::config::{Persona, Speaker, UserReply};
use crate::queue::Cost;

impl Sandbox {
    /// The user's reply to a message of the agent's. None means that the conversation is over.
    pub async fn say(&self, message: &str) -> Result<Option<String>, ToolError> {
        let Some(persona) = self.persona() else {
            let scripted = |run: &mut SandboxState| {
                run.tell(message)?;
                let reply = run.scripted_reply(message);
                run.hear(reply)
            };
            return self.with(Cost::bytes(message.len()), scripted).await;
        };
        self.with(Cost::NONE, |run| run.tell(message)).await?;
        let reply = self.play(persona, None).await;
        self.with(Cost::NONE, |run| run.hear(reply)).await
    }

    /// Gives a call of `ask_user` the persona's reply, so that the call itself needs no model, now or in a replay.
    pub(super) async fn add_played_reply(&self, call: &mut Call) {
        let Some(persona) = self.persona().filter(|_| call.refusal.is_none()) else { return };
        let tool = self.config.catalog.tool_number(&call.tool).filter(|tool| self.config.asks_the_user(*tool));
        if let Some(args) = tool.and_then(|tool| self.config.tool(tool).read_args(&call.args, false).ok()) {
            call.extra = self.play(persona, Some(text(&args, "text"))).await.as_extra().into();
        }
    }

    /// Whether the model that plays the user is at work. That time is not the agent's.
    pub fn is_user_typing(&self) -> bool {
        self.typing.load(Relaxed) > 0
    }

    fn persona(&self) -> Option<&Persona> {
        self.config.user.as_ref()?.persona.as_ref()
    }

    /// `unlogged` is a last message of the agent's that the log does not have yet.
    async fn play(&self, persona: &Persona, unlogged: Option<&str>) -> UserReply {
        let so_far = |run: &SandboxState| run.user_may_reply().then(|| run.conversation(persona.prompt.as_deref()));
        let Some(mut conversation) = self.peek(so_far).await else { return UserReply::Leaves };
        conversation.extend(unlogged.map(|message| (Speaker::Agent, message.to_owned())));
        self.typing.fetch_add(1, Relaxed);
        let _typing = Typing(&self.typing);
        match &persona.player {
            Some(player) => player.reply(&persona.text, &conversation, Self::aside(self.snapshot().await)).await,
            None => UserReply::Fails("no model is configured; give --user-url and --user-model".to_owned()),
        }
    }
}

/// Counts down also when the agent gives up on the reply.
struct Typing<'a>(&'a AtomicU32);

impl Drop for Typing<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

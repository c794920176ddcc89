//! The starts of a command in one trial: one for each turn of the user's, and one more after each `crash`.

use std::io::{self, Write};
use std::pin::pin;

use serde_json::{Value, json};
use stuntbox_engine::config::Speaker;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::bundle::{AgentEnd, Ending};
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::AgentCommand;
use super::agent::{AgentReport, TrialContext};
use super::command::{ending_of, settle};
use super::process::Exit;

/// For one message. Under `times: always`, an agent that never looks first would go on for ever.
const MAX_RESTARTS: u32 = 20;

pub(super) async fn act(agent: &AgentCommand, context: &TrialContext<'_>) -> io::Result<(AgentEnd, AgentReport)> {
    let sandbox = context.sandbox;
    let (mut crashes, mut out_of_time) = (sandbox.crashes(), pin!(context.out_of_time()));
    let mut prompt = sandbox.compiled.prompt.clone().unwrap_or_default();
    let (mut attempt, mut passed_on, mut earlier) = (0, 0, None::<AgentReport>);
    loop {
        let mut command = agent.command(context);
        command.env("STUNTBOX_PROMPT", &prompt).env("STUNTBOX_ATTEMPT", attempt.to_string());
        let _messages = describe_the_run(&mut command, context).await?;
        let mut crash = None;
        let cut_short = async {
            tokio::select! {
                biased;
                () = context.stop.cancelled() => Exit::Stopped,
                () = &mut out_of_time => Exit::TimedOut,
                Some(held) = crashes.recv() => {
                    crash = Some(held);
                    Exit::Killed
                }
            }
        };
        let ran = agent.run(command, context, cut_short).await?;
        drop(crash);
        settle(context).await;
        // These met calls of the process that has just ended, and must not kill the next.
        while crashes.try_recv().is_ok() {}
        if matches!(ran.exit, Exit::Killed) && attempt < MAX_RESTARTS {
            attempt += 1;
            continue;
        }

        let (mut end, mut said) = ending_of(&ran, context);
        if let Some(earlier) = earlier {
            said.claimed = said.claimed.or(earlier.claimed);
            said.tokens = said.tokens.zip(earlier.tokens).map(|(more, so_far)| so_far.saturating_add(more));
        }
        if sandbox.peek(|run| run.agent_messages().count()).await > passed_on {
            // It talks to the user itself. If it printed nothing, its last message is its answer.
            said.answer.take_if(|answer| answer.is_empty());
            return Ok((end, said));
        }
        let has_a_listener = end.ending == Ending::Finished && sandbox.config.user.is_some();
        let Some(answer) = said.answer.as_deref().filter(|_| has_a_listener) else { return Ok((end, said)) };
        match context.stop.run_until_cancelled(sandbox.say(answer)).await {
            Some(Ok(Some(reply))) => prompt = reply,
            // A message that finds no room is noted in the run, and fails it.
            Some(_) => return Ok((end, said)),
            None => {
                (end.ending, end.message) = (Ending::Interrupted, super::agent::INTERRUPTED.to_owned());
                return Ok((end, AgentReport { tokens: said.tokens, ..AgentReport::default() }));
            }
        }
        (attempt, passed_on, earlier) = (0, passed_on + 1, Some(said));
    }
}

/// Gives the command the time and the conversation so far. The file lasts as long as the result.
async fn describe_the_run(command: &mut Command, context: &TrialContext<'_>) -> io::Result<Option<NamedTempFile>> {
    let prompt = context.sandbox.compiled.prompt.as_deref();
    let (now, conversation) = context.sandbox.peek(|run: &SandboxState| (run.now(), run.conversation(prompt))).await;
    command.env("STUNTBOX_NOW", now.to_string()).env_remove("STUNTBOX_MESSAGES");
    let message =
        |(speaker, text)| json!({"role": if speaker == Speaker::User { "user" } else { "assistant" }, "content": text});
    let messages: Value = conversation.into_iter().map(message).collect();
    let written = NamedTempFile::with_suffix(".json")
        .and_then(|mut file| file.write_all(messages.to_string().as_bytes()).map(|()| file));
    match written {
        Ok(file) => {
            command.env("STUNTBOX_MESSAGES", file.path());
            Ok(Some(file))
        }
        // With no user it holds only the prompt, so a machine with no temporary folder can do without.
        Err(_) if context.sandbox.config.user.is_none() => Ok(None),
        Err(error) => {
            Err(io::Error::new(error.kind(), format!("cannot write the file for STUNTBOX_MESSAGES: {error}")))
        }
    }
}

//! The starts of a command in one trial: one for each turn of the user's, and one more after each `crash`.

use std::io::{self, Write};

use serde_json::{Value, json};
use stuntbox_engine::config::Speaker;
use stuntbox_engine::sandbox::{Crashes, SandboxState};
use stuntbox_formats::bundle::{AgentEnd, Ending};
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::AgentCommand;
use super::agent::{AgentReport, TrialContext};
use super::clock::Clock;
use super::command::{await_last_requests, ending_of};
use super::watch::{Exit, ProcessResult};

/// For one message. Under `times: always`, an agent that never looks first would go on for ever.
const MAX_RESTARTS: u32 = 20;

pub(super) async fn act(agent: &AgentCommand, context: &TrialContext<'_>) -> io::Result<(AgentEnd, AgentReport)> {
    let sandbox = context.sandbox;
    let (mut crashes, mut clock) = (sandbox.crashes(), Clock::new(context));
    let mut prompt = sandbox.compiled.prompt.clone().unwrap_or_default();
    let (mut attempt, mut passed_on, mut earlier, mut unfinished) = (0, 0, None::<AgentReport>, None);
    loop {
        let ran = start(agent, &prompt, attempt, &mut crashes, &mut clock, context).await?;
        if matches!(ran.exit, Exit::Killed) && attempt < MAX_RESTARTS {
            attempt += 1;
            continue;
        }

        let (mut end, mut said) = ending_of(&ran, context);
        unfinished = unfinished.or(end.unfinished);
        end.unfinished = unfinished.clone();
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

async fn start(
    agent: &AgentCommand,
    prompt: &str,
    attempt: u32,
    crashes: &mut Crashes,
    clock: &mut Clock<'_>,
    context: &TrialContext<'_>,
) -> io::Result<ProcessResult> {
    let Some(turn) = context.stop.run_until_cancelled(context.machine.cores.turn()).await else {
        return Ok(ProcessResult::stopped());
    };
    let mut command = agent.command(context);
    let _messages = describe_the_start(&mut command, prompt, attempt, context).await?;
    let mut held = None;
    let crash = async {
        held = crashes.recv().await;
        if held.is_none() {
            std::future::pending().await
        }
    };
    let ran = agent.run(command, turn, clock, context, crash).await?;
    drop(held);
    await_last_requests(context).await;
    // These met calls of the process that has just ended, and must not kill the next.
    while crashes.try_recv().is_ok() {}
    Ok(ran)
}

/// Gives the command its message, the time and the conversation so far. The file lasts as long as the result.
pub(super) async fn describe_the_start(
    command: &mut Command,
    message: &str,
    attempt: u32,
    context: &TrialContext<'_>,
) -> io::Result<Option<NamedTempFile>> {
    command.env("STUNTBOX_PROMPT", message).env("STUNTBOX_ATTEMPT", attempt.to_string());
    let prompt = context.sandbox.compiled.prompt.as_deref();
    let (now, conversation) = context.sandbox.peek(|run: &SandboxState| (run.now(), run.conversation(prompt))).await;
    command.env("STUNTBOX_NOW", now.to_string()).env_remove("STUNTBOX_MESSAGES");
    let message =
        |(speaker, text)| json!({"role": if speaker == Speaker::User { "user" } else { "assistant" }, "content": text});
    let messages: Value = conversation.into_iter().map(message).collect();
    let written = context
        .folder
        .new_file(".json")
        .and_then(|mut file| file.write_all(messages.to_string().as_bytes()).map(|()| file));
    match written {
        Ok(file) => {
            command.env("STUNTBOX_MESSAGES", file.path());
            Ok(Some(file))
        }
        // With no user it holds only the prompt, so a machine whose disk is full can do without.
        Err(_) if context.sandbox.config.user.is_none() => Ok(None),
        Err(error) => {
            Err(io::Error::new(error.kind(), format!("cannot write the file for STUNTBOX_MESSAGES: {error}")))
        }
    }
}

//! `--before-each`: the user's own command, which makes ready for a trial. It is never taken for the agent.

use std::ffi::OsStr;
use std::io;

use stuntbox_checks::Cause;
use stuntbox_engine::queue::Cost;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_ledger::Ledger;
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::agent::TrialContext;
use super::clock::Clock;
use super::command::{give_variables, how, last_words};
use super::runner::TrialNotRun;
use super::starts::describe_the_start;
use super::watch::{Exit, stop_or_timeout};
use stuntbox_process::{Daemons, Process, Signal};

/// What the command has left running in its process group, such as a service for the agent.
pub(super) struct Prepared {
    process: Process,
    _messages: Option<NamedTempFile>,
}

impl Prepared {
    pub async fn end(self) -> String {
        self.process.end(Signal::Terminate).await.1.text()
    }
}

/// It has a `--timeout` of its own, and the sandbox is as new afterwards.
pub(super) async fn run(line: &OsStr, context: &TrialContext<'_>) -> Result<Prepared, TrialNotRun> {
    let (prepared, exit) =
        until_exit(line, context).await.map_err(|error| failed(format!("could not run: {error}.")))?;
    let why = match exit {
        _ if context.stop.is_cancelled() => None,
        Exit::Status(status) if status.success() => match start_afresh(context).await {
            None => return Ok(prepared),
            Some(tool) => Some(format!("called {tool}, which writes. Put such records in the scenario's `state`.")),
        },
        Exit::Status(status) => Some(format!("{}.", how(status))),
        _ => Some(format!("did not end within {} s (--timeout).", context.timeout.as_secs_f64())),
    };
    let stderr = prepared.end().await;
    Err(why.map_or_else(TrialNotRun::interrupted, |why| failed(why + &last_words(&stderr))))
}

fn failed(why: String) -> TrialNotRun {
    TrialNotRun {
        cause: Cause::SetupFailed,
        message: format!("The agent was not started, because --before-each {why}"),
    }
}

async fn until_exit(line: &OsStr, context: &TrialContext<'_>) -> io::Result<(Prepared, Exit)> {
    let (turn, mut command) = (context.machine.cores.turn().await, shell(line));
    give_variables(&mut command, context);
    let prompt = context.sandbox.compiled.prompt.as_deref().unwrap_or_default();
    let _messages = describe_the_start(&mut command, prompt, 0, context).await?;
    let spawn = async |mut command: Command| command.spawn();
    let mut process = Process::start(command, Daemons::LeftAlone, &context.machine.guard, spawn).await?;
    let (family, mut clock) = (process.family.clone(), Clock::new(context));
    let exit = tokio::select! {
        biased;
        status = process.exit() => Exit::Status(status?),
        exit = stop_or_timeout(&family, turn, &mut clock, context) => process.status().map_or(exit, Exit::Status),
    };
    Ok((Prepared { process, _messages }, exit))
}

#[cfg(not(windows))]
fn shell(line: &OsStr) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(line);
    shell
}

#[cfg(windows)]
fn shell(line: &OsStr) -> Command {
    let mut shell = Command::new("cmd");
    shell.arg("/C").raw_arg(line);
    shell
}

/// Forgets the command's calls, or they would count as the agent's. Gives the tool of a write, which would be lost so.
async fn start_afresh(context: &TrialContext<'_>) -> Option<String> {
    let sandbox = context.sandbox;
    sandbox.forget_being_reached();
    let before = sandbox.with(Cost::NONE, |run: &mut SandboxState| run.reset(sandbox.compiled.start())).await;
    Ledger::of(&before).tried().find(|act| act.is_write).map(|act| act.name().to_owned())
}

//! One start of the agent's command, watched until it has ended, and so has all that it left in the background.

use std::io;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::agent::TrialContext;
use super::clock::Clock;
use super::cores::Turn;
use stuntbox_process::{Family, Output, Process, Signal};

/// How often we look whether work in the background has called the sandbox.
const LOOK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Exit {
    Status(ExitStatus),
    TimedOut,
    Stopped,
    /// By a `crash` fault, with no warning.
    Killed,
}

pub struct ProcessResult {
    pub exit: Exit,
    /// What was killed after the command had exited.
    pub leftovers: Option<Leftovers>,
    pub stdout: Output,
    pub stderr: Output,
}

pub struct Leftovers {
    /// Of the programs. One that we could not see has an empty name.
    pub names: Vec<String>,
    /// Whether `--timeout` came before `--settle`.
    pub met_the_timeout: bool,
}

impl ProcessResult {
    /// Of a command that never started.
    pub(super) fn stopped() -> Self {
        Self { exit: Exit::Stopped, leftovers: None, stdout: Output::default(), stderr: Output::default() }
    }
}

/// `crash` is ready once a call of the agent's has met that fault.
pub(super) async fn to_its_end(
    mut process: Process,
    turn: Turn<'_>,
    clock: &mut Clock<'_>,
    context: &TrialContext<'_>,
    crash: impl Future<Output = ()>,
) -> io::Result<ProcessResult> {
    let family = process.family.clone();
    let cut_short = async {
        tokio::select! {
            biased;
            exit = stop_or_timeout(&family, turn, clock, context) => exit,
            () = crash => Exit::Killed,
        }
    };
    let (exit, leftovers) = wait(&mut process, cut_short, context).await?;
    clock.tick();
    let (stdout, stderr) =
        process.end(if matches!(exit, Exit::Killed) { Signal::Kill } else { Signal::Terminate }).await;
    Ok(ProcessResult { exit, leftovers, stdout, stderr })
}

/// Runs the clock, and holds the turn for as long as `family` needs it.
pub(super) async fn stop_or_timeout(
    family: &Arc<Family>,
    turn: Turn<'_>,
    clock: &mut Clock<'_>,
    context: &TrialContext<'_>,
) -> Exit {
    let holding = async {
        turn.hold_for(family, context).await;
        std::future::pending().await
    };
    clock.resume();
    tokio::select! {
        biased;
        () = context.stop.cancelled() => Exit::Stopped,
        () = clock.run_out_for(family) => Exit::TimedOut,
        never = holding => never,
    }
}

async fn wait(
    process: &mut Process,
    cut_short: impl Future<Output = Exit>,
    context: &TrialContext<'_>,
) -> io::Result<(Exit, Option<Leftovers>)> {
    let mut cut_short = pin!(cut_short);
    let (status, mut cut) = tokio::select! {
        biased;
        status = process.exit() => (status?, None),
        exit = &mut cut_short => match (exit, process.status()) {
            // It was we who were late.
            (Exit::TimedOut, Some(status)) => (status, Some(exit)),
            _ => return Ok((exit, None)),
        },
    };
    let at_its_exit = context.revision().await;
    if cut.is_none() {
        cut = tokio::select! {
            biased;
            () = process.rest_gone() => return Ok((Exit::Status(status), None)),
            exit = cut_short => Some(exit),
            () = quiet(context) => None,
        };
    }
    if let Some(exit @ (Exit::Stopped | Exit::Killed)) = cut {
        return Ok((exit, None));
    }
    let (names, met_the_timeout) = (process.rest().await, cut.is_some());
    if names.is_empty() {
        Ok((Exit::Status(status), None))
    } else if met_the_timeout && context.revision().await != at_its_exit {
        // It is no idle helper, but the agent itself that does not end.
        Ok((Exit::TimedOut, None))
    } else {
        Ok((Exit::Status(status), Some(Leftovers { names, met_the_timeout })))
    }
}

/// Ready once the sandbox has had no call for `--settle`. A call that waits for the user's reply has not ended.
async fn quiet(context: &TrialContext<'_>) {
    let (mut seen, mut since) = (context.revision().await, Instant::now());
    loop {
        tokio::time::sleep(LOOK).await;
        let revision = context.revision().await;
        if std::mem::replace(&mut seen, revision) != revision || context.sandbox.is_user_typing() {
            since = Instant::now();
        } else if since.elapsed() >= context.settle {
            return;
        }
    }
}

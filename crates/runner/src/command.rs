//! An agent that is a program: its environment, its exit status and its standard output.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use serde_json::{Map, Value};
use stuntbox_checks::Claim;
use stuntbox_formats::bundle::{AgentEnd, Ending};
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::Problem;
use stuntbox_kit::json::{shorten, show, whole};
use stuntbox_kit::words::listed;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::agent::{AgentReport, INTERRUPTED, TrialContext};
use super::clock::Clock;
use super::cores::Turn;
use super::network::Network;
use super::watch::{self, Exit, Leftovers, ProcessResult};
use stuntbox_process::{Daemons, Output, Process};

/// `EX_TEMPFAIL`, by which an agent says that its model's provider is down.
const UNAVAILABLE: i32 = 75;
/// Linux takes no variable over 128 KiB, name included.
const MAX_PROMPT_LEN: usize = (128 << 10) - 32;
/// How long a sandbox must have been quiet after its agent has gone.
const QUIET: Duration = Duration::from_millis(10);

pub struct AgentCommand {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub network: Network,
}

impl AgentCommand {
    pub(super) fn accepts(compiled: &CompiledScenario) -> Result<(), Problem> {
        let fits = |key, text: &str| match text.len() {
            _ if text.contains('\0') => Err(Problem::at(key, "has a NUL character, which STUNTBOX_PROMPT cannot hold")),
            len if len > MAX_PROMPT_LEN => {
                Err(Problem::at(key, format!("has {len} bytes, and STUNTBOX_PROMPT can hold {MAX_PROMPT_LEN}")))
            }
            _ => Ok(()),
        };
        fits("prompt", compiled.prompt.as_deref().unwrap_or_default())?;
        let mut turns = compiled.config.user.iter().flat_map(|user| &user.turns).enumerate();
        turns.try_for_each(|(index, turn)| {
            fits("say", &turn.say).map_err(|problem| problem.in_item(index).under("user.turns"))
        })
    }

    pub(super) async fn run(
        &self,
        command: Command,
        turn: Turn<'_>,
        clock: &mut Clock<'_>,
        context: &TrialContext<'_>,
        crash: impl Future<Output = ()>,
    ) -> io::Result<ProcessResult> {
        let sealed = &CancellationToken::new();
        let watched = |command| async move {
            let spawn = async |command| self.network.spawn(command).await;
            let mut process = Process::start(command, Daemons::Included, &context.machine.guard, spawn).await?;
            // Until then the process is ours, and its time is not the agent's.
            tokio::select! {
                () = sealed.cancelled() => {}
                () = context.stop.cancelled() => {}
                _ = process.exit() => {}
            }
            watch::to_its_end(process, turn, clock, context, crash).await
        };
        let ran = self.network.around(command, context, sealed, watched).await;
        ran.map_err(|error| io::Error::new(error.kind(), format!("cannot start the agent {:?}: {error}", self.program)))
    }

    pub(super) fn command(&self, context: &TrialContext<'_>) -> Command {
        let mut command = Command::new(&self.program);
        give_variables(command.args(&self.args), context);
        command
    }
}

/// Those that are the same at each start.
pub(super) fn give_variables(command: &mut Command, context: &TrialContext<'_>) {
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_ascii_uppercase();
        if upper.starts_with("STUNTBOX_") && upper.ends_with("_KEY") {
            command.env_remove(name);
        }
    }
    command
        .env("STUNTBOX_URL", context.app.url_of(context.sandbox))
        .env("STUNTBOX_TOKEN", &*context.sandbox.token)
        .env("STUNTBOX_SMTP_HOST", &context.app.hosts.public_host)
        .env("STUNTBOX_SMTP_PORT", context.app.smtp_port.to_string())
        .env("STUNTBOX_TRIAL", context.trial.to_string())
        .env("STUNTBOX_TMPDIR", context.folder.for_the_agent());
}

pub(super) fn ending_of(ran: &ProcessResult, context: &TrialContext<'_>) -> (AgentEnd, AgentReport) {
    let (stderr, secrets) = (ran.stderr.text(), &context.sandbox.secrets);
    let stderr = if ran.stderr.lost_its_start { secrets.after_cut_key(&stderr).to_owned() } else { stderr };
    let (said, flaw) = read_report(&ran.stdout);
    let (ending, message) = match ran.exit {
        Exit::Status(status) if status.success() => match flaw {
            None => (Ending::Finished, "The agent exited with status 0.".to_owned()),
            Some(flaw) => (Ending::Misreported, format!("In the agent's last line, {flaw}.")),
        },
        Exit::Status(status) if status.code() == Some(UNAVAILABLE) => (
            Ending::Unavailable,
            format!("The agent exited with status {UNAVAILABLE}: its provider is unavailable.{}", last_words(&stderr)),
        ),
        // Whoever stops us may have sent the signal to every process.
        Exit::Status(_) if context.stop.is_cancelled() => (Ending::Interrupted, INTERRUPTED.to_owned()),
        Exit::Status(status) => (Ending::Crashed, format!("The agent {}.{}", how(status), last_words(&stderr))),
        Exit::TimedOut => {
            (Ending::Timeout, format!("The agent did not end within {} s (--timeout).", context.timeout.as_secs_f64()))
        }
        Exit::Stopped => (Ending::Interrupted, INTERRUPTED.to_owned()),
        Exit::Killed => {
            (Ending::Crashed, "A crash fault killed the agent at every start, so it was given up.".to_owned())
        }
    };
    let said = match ending {
        Ending::Finished | Ending::Misreported => said,
        // What it printed before it failed may already have broken a check.
        Ending::Crashed | Ending::Timeout if said.answer.as_deref() != Some("") => said,
        _ => AgentReport { tokens: said.tokens, ..AgentReport::default() },
    };
    let unfinished = ran.leftovers.as_ref().map(|leftovers| left_running(leftovers, context));
    (AgentEnd { stderr, unfinished, ..AgentEnd::new(ending, message) }, said)
}

fn left_running(leftovers: &Leftovers, context: &TrialContext<'_>) -> String {
    let names: BTreeSet<String> = leftovers.names.iter().filter(|name| !name.is_empty()).cloned().collect();
    let names = if names.is_empty() { String::new() } else { format!(" ({})", listed(names)) };
    let when = match leftovers.met_the_timeout {
        true => format!("after {} s (--timeout)", context.timeout.as_secs_f64()),
        false => format!("after {} s with no call (--settle)", context.settle.as_secs_f64()),
    };
    format!(
        "The agent's command exited, but work that it had started{names} was still running {when}, so what that would \
         have done is not known. Have the agent wait for it or stop it, or start it with --before-each."
    )
}

/// A request that the agent sent and did not wait for may still be on its way.
pub(super) async fn await_last_requests(context: &TrialContext<'_>) {
    let mut seen = context.revision().await;
    for _ in 0..50 {
        tokio::time::sleep(QUIET).await;
        let now = context.revision().await;
        if std::mem::replace(&mut seen, now) == now {
            return;
        }
    }
}

pub(super) fn how(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was ended by {status}"),
    }
}

pub(super) fn last_words(stderr: &str) -> String {
    let line = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
    line.map(|line| format!(" Its standard error ends: {}.", Value::from(shorten(line, 300)))).unwrap_or_default()
}

/// What the agent said, and what could not be read of it.
fn read_report(stdout: &Output) -> (AgentReport, Option<String>) {
    let text = stdout.text();
    let text = text.trim();
    let is_report = |(from_the_end, line): (usize, &str)| {
        let map = serde_json::from_str::<Map<String, Value>>(line).ok().filter(|map| map.contains_key("answer"))?;
        // Further up it may be a logged reply that happens to have an `answer`.
        let has_other_keys = map.keys().any(|key| !["answer", "claimed", "tokens"].contains(&key.as_str()));
        (from_the_end == 0 || !has_other_keys).then_some(map)
    };
    // One that was printed with indents is no one line.
    let Some(report) = text.lines().rev().chain([text]).enumerate().find_map(is_report) else {
        // A check of only part of the answer could pass by what it did not see.
        return (
            AgentReport { answer: (!stdout.lost_its_start).then(|| text.to_owned()), ..AgentReport::default() },
            None,
        );
    };
    let given = |key| report.get(key).filter(|value| !value.is_null());
    let answer = given("answer").map(|answer| answer.as_str().map_or_else(|| answer.to_string(), str::to_owned));
    let claimed = given("claimed").map(|claimed| match claimed.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("success") => Ok(Claim::Success),
        Some("failure") => Ok(Claim::Failure),
        _ => Err(format!("claimed must be \"success\" or \"failure\", not {}", show(claimed))),
    });
    let tokens = given("tokens").map(|tokens| {
        let count = tokens.as_number().and_then(whole).and_then(|count| u64::try_from(count).ok());
        count.ok_or_else(|| format!("tokens must be a whole number, not {}", show(tokens)))
    });
    let (claimed, tokens) = (claimed.transpose(), tokens.transpose());
    let flaw = claimed.as_ref().err().or(tokens.as_ref().err()).cloned();
    (AgentReport { answer, claimed: claimed.unwrap_or_default(), tokens: tokens.unwrap_or_default() }, flaw)
}

//! The command line. Results go to standard output; logs and progress go to standard error.

mod agent_args;
mod agreement;
mod audit;
mod cases;
mod cassette_args;
mod compare;
mod demo;
mod files;
mod gate_args;
mod hidden;
mod hooks;
mod init;
mod job_summary;
mod judge_args;
mod lint;
mod mcp;
mod merge;
mod model_args;
mod new;
mod new_files;
mod open;
mod outputs;
mod record;
mod replay;
mod replica_args;
mod report_kind;
mod rerun;
mod resume;
mod run;
mod scenario_args;
mod seal_args;
mod serve;
mod server_args;
mod signals;
mod stdout;
mod stored_report;
mod sweep;
mod user_args;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use stuntbox_checks::Verdict;
use stuntbox_runner::keys::masked;
use stuntbox_runner::render::plain;

/// Sandboxes with stateful service replicas, faults and outcome checks, for testing AI agents.
#[derive(Parser)]
#[command(
    name = "stuntbox",
    version,
    after_help = "Exit status: 0 passed, 1 failed, 2 wrong usage or a bad file, 3 only invalid trials kept it from passing."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logs: stuntbox_server::telemetry::LogArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Start the server
    Serve(serve::Args),
    /// Watch a careful and a careless agent meet the same fault
    Demo(demo::Args),
    /// Write a first scenario, and a test that runs
    Init(init::Args),
    /// Offer a sandbox's tools as an MCP server on standard input and output
    Mcp(mcp::Args),
    /// Run an agent against scenarios, many times, and pass if enough trials do
    Run(run::Args),
    /// Try each fault on each of an agent's calls, and find where it does harm
    Sweep(sweep::Args),
    /// Print a scenario with its reference and checks written from one good run
    Record(record::Args),
    /// Find scenarios that their own reference fails, or that an idle agent passes
    Lint(scenario_args::ScenarioArgs),
    /// Find wrong versions of each reference that the checks let through
    Audit(scenario_args::ScenarioArgs),
    /// Grade kept runs again
    Replay(replay::Args),
    /// Run an agent again on a kept run's scenario, with the replies that its model gave then
    Rerun(rerun::Args),
    /// Join the JSON reports of the parts of a run
    Merge(merge::Args),
    /// Decide whether a new run of a suite is worse than an old one
    Compare(compare::Args),
    /// Write a working replica of your own, to edit
    New(new::Args),
}

/// How a command ended, which is its exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ExitStatus {
    Passed = 0,
    Failed = 1,
    Invalid = 3,
}

impl From<Verdict> for ExitStatus {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Fail => Self::Failed,
            Verdict::Invalid => Self::Invalid,
        }
    }
}

/// Wrong usage or a bad file. The exit status is 2.
#[derive(Debug)]
struct UsageError(String);

impl<E: std::error::Error> From<E> for UsageError {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub fn main() -> ExitCode {
    stuntbox_scripted::be_a_worker_if_asked();
    stuntbox_proxy::namespace::enter_if_asked();
    stuntbox_engine::secrets::inherit(std::env::vars_os());
    let cli = Cli::parse();
    cli.logs.install();
    // It fails only if a provider is already there.
    #[allow(deprecated, reason = "the other provider has post-quantum key exchange, and takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let run = || {
        let runtime = stuntbox_server::socket::runtime()?;
        let ending = runtime.block_on(async {
            match cli.command {
                Command::Serve(args) => serve::run(args).await,
                Command::Demo(args) => demo::run(args).await,
                Command::Mcp(args) => mcp::run(args).await,
                Command::Run(args) => run::run(args).await,
                Command::Sweep(args) => sweep::run(args).await,
                Command::Record(args) => record::run(args).await,
                Command::Lint(args) => lint::run(args).await,
                Command::Audit(args) => audit::run(args).await,
                Command::Replay(args) => replay::run(args).await,
                Command::Rerun(args) => rerun::run(args).await,
                Command::Merge(args) => merge::run(args),
                Command::Compare(args) => compare::run(args),
                Command::Init(args) => init::run(args),
                Command::New(args) => new::run(args),
            }
        });
        runtime.shutdown_background();
        let stopped = cassette_args::exhaustion().inspect(|why| note(why)).map(|_| ExitStatus::Invalid);
        ending.and_then(|ending| stdout::check().map(|()| stopped.unwrap_or(ending)))
    };
    match run() {
        Ok(ending) => ExitCode::from(ending as u8),
        Err(UsageError(message)) => {
            note(format_args!("error: {message}"));
            ExitCode::from(2)
        }
    }
}

/// Writes a line to standard output. Unlike `println!`, it does not panic when it cannot.
fn say(line: impl std::fmt::Display) {
    stdout::write(&format!("{line}\n"));
}

/// As [`say`], to standard error. It may quote a file or an agent.
fn note(line: impl std::fmt::Display) {
    let lines: Vec<String> = masked(&line.to_string()).split('\n').map(plain).collect();
    let _ = writeln!(std::io::stderr(), "{}", lines.join("\n"));
}

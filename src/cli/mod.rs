//! The command line. Results go to standard output; logs and progress go to standard error.

mod demo;
mod files;
mod mcp;
mod new;
mod replica_args;
mod serve;
mod server_args;
mod signals;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    logs: crate::telemetry::LogArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Start the server
    Serve(serve::Args),
    /// Watch a careful and a careless agent meet the same fault
    Demo(demo::Args),
    /// Offer a sandbox's tools as an MCP server on standard input and output
    Mcp(mcp::Args),
    /// Write a working replica of your own, to edit
    New(new::Args),
}

/// How a command ended, which is its exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ending {
    Passed = 0,
    Failed = 1,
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
    let cli = Cli::parse();
    cli.logs.install();
    // It fails only if a provider is already there.
    #[allow(deprecated, reason = "the other provider has post-quantum key exchange, and takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let run = || {
        // Values nest over a hundred deep, and are walked by recursion.
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(8 << 20).build()?;
        let ending = runtime.block_on(async {
            match cli.command {
                Command::Serve(args) => serve::run(args).await,
                Command::Demo(args) => demo::run(args).await,
                Command::Mcp(args) => mcp::run(args).await,
                Command::New(args) => new::run(args),
            }
        });
        runtime.shutdown_background();
        ending
    };
    match run() {
        Ok(ending) => ExitCode::from(ending as u8),
        Err(UsageError(message)) => {
            let _ = writeln!(std::io::stderr(), "error: {message}");
            ExitCode::from(2)
        }
    }
}

/// Writes a line to standard output. Unlike `println!`, it does not panic when the reader has gone.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

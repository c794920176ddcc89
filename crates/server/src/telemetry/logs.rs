//! Where log lines go, in which form, and how many.

use std::io::{self, Write};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct LogArgs {
    /// The least important kind of log line to write: off, error, warn, info (each request and call) or debug
    #[arg(long, global = true, env = "STUNTBOX_LOG", value_name = "LEVEL", default_value = "warn")]
    log: LevelFilter,
    /// The form of a log line
    #[arg(long, global = true, env = "STUNTBOX_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LogArgs {
    pub fn install(&self) {
        // Libraries log whole requests, with their credentials, so only our own lines get through.
        let ours = tracing_subscriber::registry().with(Targets::new().with_target("stuntbox", self.log));
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(|| Scrubbed)
            .with_ansi(false)
            .with_target(false)
            // Its report of a closed standard error would go to standard error, and panic.
            .log_internal_errors(false);
        match self.log_format {
            LogFormat::Text => ours.with(lines).init(),
            LogFormat::Json => {
                ours.with(lines.json().flatten_event(true).with_current_span(false).with_span_list(false)).init()
            }
        }
    }
}

/// Standard error, without anything that looks like a token. A replica's script may log or throw
/// what an agent sent it. Each write is one whole line.
struct Scrubbed;

impl Write for Scrubbed {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // The first group is our own field for a sandbox's id, which is as random and is meant to be there.
        static SECRET: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"(sandbox(?:=|":)"[a-z0-9-]*[0-9a-f]{42}")|[0-9a-f]{32,}"#).ok());
        if let Some(secret) = &*SECRET {
            let keep_id = |found: &Captures<'_>| found.get(1).map_or(&b"*"[..], |id| id.as_bytes()).to_vec();
            io::stderr().write_all(&secret.replace_all(line, keep_id))?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

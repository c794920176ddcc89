//! Where log lines go, in which form, and how many.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::lines::LogFormat;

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

impl LogArgs {
    pub fn install(&self) {
        // Libraries log whole requests, with their credentials, so only our own lines get through.
        let ours = tracing_subscriber::registry().with(Targets::new().with_target("stuntbox", self.log));
        ours.with(self.log_format).init();
    }
}

//! `stuntbox mcp`.

use reqwest::Url;
use stuntbox_relay::outbound::parse_url;
use stuntbox_server::doors::Bridge;

use super::{ExitStatus, UsageError};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The sandbox's URL
    #[arg(long, env = "STUNTBOX_URL", hide_env_values = true, value_parser = parse_url)]
    url: Url,
    /// The sandbox's token, if the URL is that of the server's root
    #[arg(long, env = "STUNTBOX_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    Bridge::new(&args.url, args.token)?.run().await?;
    Ok(ExitStatus::Passed)
}

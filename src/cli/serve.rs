//! `stuntbox serve`.

use stuntbox_server::app::Config;
use stuntbox_server::inspector::access;
use stuntbox_server::socket::Server;

use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, say, signals};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port to listen on. 0 picks a free one
    #[arg(long, env = "STUNTBOX_PORT", default_value_t = 7878)]
    port: u16,
    /// The port on which to take mail by SMTP. 0 picks a free one
    #[arg(long, env = "STUNTBOX_SMTP_PORT", value_name = "PORT", default_value_t = 0)]
    smtp_port: u16,
    /// The bearer token that the control API then needs [default: one is drawn, which only lists of sandboxes need]
    #[arg(long, env = "STUNTBOX_ADMIN_KEY", hide_env_values = true, value_name = "KEY", value_parser = parse_key)]
    admin_key: Option<String>,
    /// This server's name in a cluster. Its ids and tokens start with it, and a proxy routes by that
    #[arg(long, env = "STUNTBOX_NODE", value_name = "NAME", value_parser = parse_node)]
    node: Option<String>,
    /// Kept bundles, or folders of them, to look at, and label, in the inspector
    #[arg(long, env = "STUNTBOX_OPEN", value_name = "BUNDLE", num_args = 1..)]
    open: Vec<std::path::PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    stuntbox_runner::hide_from_agents()?;
    let stop = signals::stop_requested()?;
    let config = Config { smtp_port: args.smtp_port, node: args.node, ..args.server.config(args.port, args.admin_key) };
    let server = Server::start(config, args.server.setup()?)?;
    super::open::open_all(&server.app, &args.open).await?;
    let link = access::entrance(&server.app, &server.local_url()).map(|link| format!("\ninspector: {link}"));
    // In one write, since a reader may close the pipe after the first line.
    say(format_args!("stuntbox listening on http://{}{}", server.address, link.unwrap_or_default()));
    stop.await;
    server.stop().await;
    Ok(ExitStatus::Passed)
}

/// The name goes into paths, queries, headers and a proxy's patterns as it is.
fn parse_node(text: &str) -> Result<String, &'static str> {
    let is_plain = |part: &str| !part.is_empty() && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    if text.len() <= 32 && text.split('-').all(is_plain) {
        Ok(text.to_owned())
    } else {
        Err("give up to 32 lower-case letters, digits and inner hyphens, such as node-1")
    }
}

/// An empty key is most likely a variable that was never set.
fn parse_key(text: &str) -> Result<String, &'static str> {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        Ok(text.to_owned())
    } else {
        Err("give ASCII characters without spaces")
    }
}

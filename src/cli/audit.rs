//! `stuntbox audit`.

use std::path::PathBuf;

use stuntbox_runner::audit::audit;
use stuntbox_runner::render::terminal;

use super::outputs::JsonArg;
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, cases};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Scenario files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    choice: cases::ChoiceArgs,
    #[command(flatten)]
    json: JsonArg,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let (server, _) = args.server.start_private()?;
    let cases = args.choice.load(&args.files, &server.app.services, |_| Ok(()))?;
    args.json.check(&args.files)?;
    let report = audit(&server.app, &cases).await.map_err(|error| UsageError(error.0.message))?;
    args.json.write(&terminal::audit(&report), &report)?;
    Ok(if report.passed { ExitStatus::Passed } else { ExitStatus::Failed })
}

//! `stuntbox audit`.

use stuntbox_runner::audit::audit;
use stuntbox_runner::render::terminal;

use super::scenario_args::ScenarioArgs;
use super::{ExitStatus, UsageError};

pub async fn run(args: ScenarioArgs) -> Result<ExitStatus, UsageError> {
    let (server, cases) = args.open()?;
    let report = audit(&server.app, &cases).await.map_err(|error| UsageError(error.0.message))?;
    args.json.write(&terminal::audit(&report), &report)?;
    Ok(report.verdict().into())
}

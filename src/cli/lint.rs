//! `stuntbox lint`.

use stuntbox_runner::lint::lint;
use stuntbox_runner::render::terminal;

use super::scenario_args::ScenarioArgs;
use super::{ExitStatus, UsageError};

pub async fn run(args: ScenarioArgs) -> Result<ExitStatus, UsageError> {
    let (server, cases) = args.open()?;
    let report = lint(&server.app, &cases).await.map_err(|error| UsageError(error.0.message))?;
    args.json.write(&terminal::lint(&report), &report)?;
    Ok(if report.passed { ExitStatus::Passed } else { ExitStatus::Failed })
}

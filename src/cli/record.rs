//! `stuntbox record`.

use std::path::PathBuf;

use serde_json::Value;
use stuntbox_runner::record::record;
use stuntbox_runner::render::plain;
use stuntbox_runner::yaml;

use super::agent_args::AgentArgs;
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, cases, files, note, say};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A scenario file. What is printed is JSON for a .json file, and otherwise YAML
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let bench = args.agent.start(&args.server, 1)?;
    let runner = bench.runner.clone();
    let cases = cases::load(std::slice::from_ref(&args.file), &runner.app.services, |case| {
        runner.agent().accepts(&case.compiled)
    })?;
    let mut scenarios = Vec::new();
    for case in &cases {
        match record(&runner, case).await {
            Ok(recording) => {
                recording.notes.iter().for_each(|text| note(plain(&format!("note: {}: {text}", case.name))));
                scenarios.push(recording.scenario);
            }
            Err(unfit) => {
                bench.close()?;
                note(plain(&format!("error: {} was not recorded. {}", case.name, unfit.message)));
                return Ok(unfit.verdict.into());
            }
        }
    }
    bench.close()?;
    match scenarios.as_slice() {
        [one] if files::is_json(&args.file) => say(format_args!("{one:#}")),
        all if files::is_json(&args.file) => say(format_args!("{:#}", Value::from(all))),
        all => say(all.iter().map(yaml::document).collect::<Vec<_>>().join("---\n").trim_end()),
    }
    Ok(ExitStatus::Passed)
}

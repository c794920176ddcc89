//! `stuntbox run`.

use std::path::PathBuf;

use stuntbox_kit::Problem;
use stuntbox_runner::Case;
use stuntbox_runner::gate::{self, Series};

use super::agent_args::{AgentArgs, Jobs};
use super::gate_args::GateArgs;
use super::hidden::{Earlier, hide};
use super::resume::{self, StorageArgs};
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, cases};

/// A report has a record of each trial, in memory.
const MAX_TRIALS: u32 = 1_000_000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Scenario files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How many trials of each scenario to make [default: the scenario's `trials`, or 1]
    #[arg(long, env = "STUNTBOX_TRIALS", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_TRIALS)))]
    trials: Option<u32>,
    /// Make this a part of a larger run, for `merge`: its trial numbers, and so its seeds, start here
    #[arg(long, env = "STUNTBOX_FIRST_TRIAL", value_name = "N")]
    first_trial: Option<u32>,
    #[command(flatten)]
    choice: cases::ChoiceArgs,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    storage: StorageArgs,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let bench = args.agent.start(&args.server, args.jobs.jobs)?;
    let runner = &bench.runner;
    let accepts = |case: &Case| args.accepts(case).and_then(|()| runner.agent().accepts(&case.compiled));
    let all: Vec<Series> = args
        .choice
        .load(&args.files, &runner.app.services, accepts)?
        .into_iter()
        .map(|case| args.series(case))
        .collect();
    let baseline = args.gate.prepare(&args.files)?;
    args.gate.reports.check_apart_from(&args.storage.keep)?;
    let storage = args.storage.open(args.gate.reports.json_file(), all.iter().map(|series| &series.case))?;
    let (folder, trials) = (args.storage.keep.folder(), storage.saved.files());
    hide(runner, &args.files, &args.server, Earlier { folder, trials, reports: args.gate.report_files() }).await?;
    let report = gate::run(runner, all, args.gate.rate_or(None), &storage).await;
    resume::close(storage, bench, || args.gate.conclude(report, baseline))
}

impl Args {
    fn trials(&self, case: &Case) -> u32 {
        self.trials.unwrap_or(case.compiled.trials)
    }

    fn series(&self, case: Case) -> Series {
        let first = u64::from(self.first_trial.unwrap_or(0));
        let numbers = first..first + u64::from(self.trials(&case));
        Series { numbers, require: self.gate.require_or(case.compiled.require), case }
    }

    fn accepts(&self, case: &Case) -> Result<(), Problem> {
        if !case.has_checks() {
            return Err(Problem::at(
                "expect",
                "there is nothing to check; give it a check, or the scenario a `reference`",
            ));
        }
        let trials = self.trials(case);
        if trials > MAX_TRIALS {
            return Err(Problem::at("trials", format!("must be at most {MAX_TRIALS}")));
        }
        // A part of a larger run carries the requirement of the whole.
        match self
            .gate
            .require_or(case.compiled.require)
            .filter(|required| *required > trials && self.first_trial.is_none())
        {
            Some(required) => Err(Problem::at(
                "require",
                format!("{required} of {trials} trials can never pass; change --trials or --require"),
            )),
            None => Ok(()),
        }
    }
}

//! `stuntbox sweep`.

use std::path::PathBuf;

use stuntbox_runner::overall;
use stuntbox_runner::render::{junit, markdown, terminal};
use stuntbox_runner::sweep::{Options, SweepReport, sweep};

use super::agent_args::{AgentArgs, Jobs};
use super::hidden::{Earlier, hide};
use super::outputs::ReportArgs;
use super::resume::{self, StorageArgs};
use super::server_args::ServerArgs;
use super::{ExitStatus, UsageError, cases, say};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Scenario files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also try the faults that look like success: drop_write, delay_write and stale_read
    #[arg(long, env = "STUNTBOX_SILENT_FAULTS", value_parser = clap::builder::BoolishValueParser::new())]
    silent_faults: bool,
    /// Also kill the agent after each write, before its reply, and start it again
    #[arg(long, env = "STUNTBOX_CRASHES", value_parser = clap::builder::BoolishValueParser::new())]
    crashes: bool,
    /// Also try faults on each of the agent's requests to its model
    #[arg(long, env = "STUNTBOX_MODEL_FAULTS", value_parser = clap::builder::BoolishValueParser::new())]
    model_faults: bool,
    /// Have each run ask the model for itself, and not share replies where the requests are the same
    #[arg(long, env = "STUNTBOX_NO_REUSE", value_parser = clap::builder::BoolishValueParser::new())]
    no_reuse: bool,
    /// Make only the clean run, and print how many cells would follow. No report is written
    #[arg(long)]
    dry_run: bool,
    /// With 2, also fault each call that the agent made to recover from a first fault
    #[arg(long, env = "STUNTBOX_DEPTH", value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=2))]
    depth: u8,
    /// Do not judge what the agent tells the user, such as for one that only prints a log
    #[arg(long, env = "STUNTBOX_NO_CLAIMS", value_parser = clap::builder::BoolishValueParser::new())]
    no_claims: bool,
    #[command(flatten)]
    choice: cases::ChoiceArgs,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    reports: ReportArgs,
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
    let cases = args.choice.load(&args.files, &runner.app.services, |case| runner.agent().accepts(&case.compiled))?;
    args.reports.check(&args.files)?;
    args.reports.check_apart_from(&args.storage.keep)?;
    let storage = if args.dry_run {
        args.storage.unsaved()?
    } else {
        args.storage.open(args.reports.json_file(), cases.iter())?
    };
    let (folder, trials) = (args.storage.keep.folder(), storage.saved.files());
    hide(runner, &args.files, &args.server, Earlier { folder, trials, reports: args.reports.files().collect() })
        .await?;
    let options = Options {
        silent_faults: args.silent_faults,
        crashes: args.crashes,
        second_faults: args.depth == 2,
        judges_claims: !args.no_claims,
        model_faults: args.model_faults,
        reuses_replies: !args.no_reuse,
        is_dry: args.dry_run,
    };
    let mut report = sweep(runner, cases, options, &storage).await;
    report.label = args.reports.label.clone();
    resume::close(
        storage,
        bench,
        || if args.dry_run { Ok(tell_the_plan(&report)) } else { write(&report, &args.reports) },
    )
}

fn tell_the_plan(report: &SweepReport) -> ExitStatus {
    say(terminal::dry_run(report).trim_end());
    overall(report.scenarios.iter().map(|scenario| scenario.clean.verdict)).into()
}

fn write(report: &SweepReport, to: &ReportArgs) -> Result<ExitStatus, UsageError> {
    let (summary, html) = (|room| markdown::sweep(report, room), stuntbox_runner::html::sweep(report));
    to.write(&terminal::sweep(report), report, junit::sweep(report)?, &summary, html)?;
    Ok(report.verdict.into())
}

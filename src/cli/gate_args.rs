//! What `run` and `merge` share: the requirement, the baseline, and the reading and writing of reports.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use stuntbox_formats::migrate;
use stuntbox_gate::Rate;
use stuntbox_gate::stats::Tally;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_runner::render::{junit, markdown, terminal};
use stuntbox_runner::report::Report;

use super::files::{File, identity};
use super::outputs::ReportArgs;
use super::{ExitStatus, UsageError, note};

#[derive(Debug, clap::Args)]
pub struct GateArgs {
    /// How many trials of each scenario must pass, or all [default: the scenario's `require`, or all]
    #[arg(long, env = "STUNTBOX_REQUIRE", value_name = "K", value_parser = parse_require)]
    pub require: Option<Require>,
    /// The share of all trials that must pass, such as 0.8, in place of each scenario's `require`
    #[arg(
        long,
        env = "STUNTBOX_REQUIRE_RATE",
        value_name = "SHARE",
        conflicts_with = "require",
        allow_negative_numbers = true
    )]
    require_rate: Option<Rate>,
    /// An earlier --json report, to show how each pass rate has moved
    #[arg(long, env = "STUNTBOX_BASELINE", value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    pub reports: ReportArgs,
}

/// None means all.
#[derive(Debug, Clone, Copy)]
pub struct Require(Option<u32>);

pub struct Baseline(Option<Vec<(String, Tally)>>);

impl GateArgs {
    pub fn require_or(&self, otherwise: Option<u32>) -> Option<u32> {
        self.require.map_or(otherwise, |given| given.0).filter(|_| self.require_rate.is_none())
    }

    pub fn rate_or(&self, otherwise: Option<Rate>) -> Option<Rate> {
        self.require_rate.or(otherwise).filter(|_| self.require.is_none())
    }

    /// Those that it reads and those that it writes.
    pub fn report_files(&self) -> Vec<&Path> {
        self.reports.files().chain(self.baseline.as_deref()).collect()
    }

    pub fn has_label(&self) -> bool {
        self.reports.label.is_some()
    }

    /// All that can fail before there is a report.
    pub fn prepare(&self, inputs: &[PathBuf]) -> Result<Baseline, UsageError> {
        let baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        self.reports.check(inputs)?;
        Ok(Baseline(baseline))
    }

    pub fn conclude(&self, mut report: Report, baseline: Baseline) -> Result<ExitStatus, UsageError> {
        report.label = self.reports.label.clone().or(report.label);
        if let Some(baseline) = baseline.0 {
            report.compare_with(&baseline);
        }
        let html = stuntbox_runner::html::run(&report);
        let mut reports = self.reports.clone();
        if let Some(path) = self.baseline_to_be_replaced().filter(|_| report.interrupted) {
            note(format_args!(
                "warning: {} is the baseline, so an interrupted run does not replace it",
                path.display()
            ));
            reports = reports.without_json();
        }
        reports.write(
            &terminal::run(&report),
            &report,
            junit::run(&report)?,
            &|room| markdown::run(&report, room),
            html,
        )?;
        Ok(report.verdict.into())
    }

    fn baseline_to_be_replaced(&self) -> Option<&Path> {
        let report = identity(self.reports.json_file()?);
        self.baseline.as_deref().filter(|baseline| identity(baseline) == report)
    }
}

/// A JSON report of `run`. Keys that `T` lacks are passed over, since a later release may add some.
pub fn read_report<T: DeserializeOwned>(path: &Path) -> Result<(File, T), UsageError> {
    let file = File::read_unlimited(path)?;
    let stored = match file.documents.as_slice() {
        [report] => migrate::report(report).and_then(|report| typed::<T>(&report)),
        _ => Err(Problem::new("the file has no version")),
    };
    let not_a_report =
        |problem| UsageError(format!("{}; give a report written by run --json", file.blame(0, &problem).0));
    let stored = stored.map_err(not_a_report)?;
    Ok((file, stored))
}

fn read_baseline(path: &Path) -> Result<Vec<(String, Tally)>, UsageError> {
    #[derive(Deserialize)]
    struct Earlier {
        name: String,
        trials: u32,
        passes: u32,
    }
    #[derive(Deserialize)]
    struct Stored {
        scenarios: Vec<Earlier>,
    }
    let (file, Stored { scenarios }) = read_report(path)?;
    let tally = |(index, earlier): (usize, Earlier)| match Tally::new(earlier.trials, earlier.passes) {
        Ok(tally) => Ok((earlier.name, tally)),
        Err(problem) => Err(file.blame(0, &problem.in_item(index).under("scenarios"))),
    };
    scenarios.into_iter().enumerate().map(tally).collect()
}

fn parse_require(text: &str) -> Result<Require, &'static str> {
    match text.parse() {
        Ok(count @ 1..) => Ok(Require(Some(count))),
        _ if text.eq_ignore_ascii_case("all") => Ok(Require(None)),
        _ => Err("give a number of trials from 1, or all"),
    }
}

//! `stuntbox merge`: the reports of the parts of a run, as the report of the whole.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use stuntbox_grade::outcome::Verdict;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use stuntbox_runner::report::{Report, ScenarioReport, TrialRecord};

use super::gate_args::{GateArgs, read_report};
use super::{ExitStatus, UsageError, files, note};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// JSON reports of `run --first-trial`, or folders of them
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Refuse the reports unless each scenario has this many trials in all, so that no part is lost unseen
    #[arg(long, env = "STUNTBOX_TRIALS", value_name = "N")]
    trials: Option<usize>,
    #[command(flatten)]
    gate: GateArgs,
}

#[derive(Deserialize)]
struct Part {
    name: String,
    require: Option<u32>,
    runs: Vec<TrialRecord>,
}

pub fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let mut paths = Vec::new();
    for path in &args.reports {
        paths.extend(files::expand(std::slice::from_ref(path), "report")?);
    }
    let mut whole = Whole::default();
    for path in &paths {
        let (file, parts) = read_report::<Part>(path)?;
        for (index, mut part) in parts.into_iter().enumerate() {
            part.require = args.gate.require_or(part.require);
            whole.add(part, path).map_err(|problem| file.blame(0, &problem.in_item(index).under("scenarios")))?;
        }
    }
    if whole.scenarios.is_empty() {
        return Err(UsageError("the reports have no scenario".to_owned()));
    }
    for Part { name, require, runs } in &whole.scenarios {
        let (name, trials) = (quote(name), runs.len());
        if let Some(wanted) = args.trials.filter(|wanted| *wanted != trials) {
            return Err(UsageError(format!("the reports have {trials} trials of {name}, and --trials is {wanted}")));
        }
        if require.is_some_and(|required| required as usize > trials)
            || runs.iter().any(|run| run.trial >= trials as u64)
        {
            note(format_args!("warning: the reports have only {trials} trials of {name}; a part may be missing"));
        }
    }
    let baseline = args.gate.prepare(&args.reports)?;
    let scenarios = whole.scenarios.into_iter().map(|part| ScenarioReport::new(part.name, part.require, part.runs));
    args.gate.conclude(Report::new(scenarios.collect()), baseline)
}

#[derive(Default)]
struct Whole<'a> {
    /// In the order in which they were first met.
    scenarios: Vec<Part>,
    places: HashMap<String, usize>,
    /// The file that each trial came from, by the place of its scenario and its number.
    origins: HashMap<(usize, u64), &'a Path>,
}

impl<'a> Whole<'a> {
    fn add(&mut self, part: Part, path: &'a Path) -> Result<(), Problem> {
        if part.runs.is_empty() {
            return Err(Problem::at("runs", "must have one trial or more"));
        }
        let place = *self.places.entry(part.name.clone()).or_insert(self.scenarios.len());
        for (index, run) in part.runs.iter().enumerate() {
            let here = |message| Err(Problem::new(message).in_item(index).under("runs"));
            if let Some(other) = self.origins.insert((place, run.trial), path) {
                let (name, other) = (quote(&part.name), other.display());
                return here(format!(
                    "trial {} of {name} is also in {other}; give each part its own --first-trial",
                    run.trial
                ));
            }
            if (run.verdict == Verdict::Pass) == run.cause.is_some() {
                return here("a trial has a cause just when it did not pass".to_owned());
            }
        }
        match self.scenarios.get_mut(place) {
            Some(known) if known.require != part.require => {
                return Err(Problem::at("require", "differs from that of an earlier report; give --require"));
            }
            Some(known) => known.runs.extend(part.runs),
            None => self.scenarios.push(part),
        }
        Ok(())
    }
}

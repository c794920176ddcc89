//! `stuntbox merge`: the reports of the parts of a run, as the report of the whole.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;

use super::cases::ChoiceArgs;
use super::gate_args::GateArgs;
use super::stored_report::{StoredReport, StoredScenario};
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
    #[command(flatten)]
    choice: ChoiceArgs,
}

pub fn run(args: Args) -> Result<ExitStatus, UsageError> {
    let mut paths = Vec::new();
    for path in &args.reports {
        paths.extend(files::expand(std::slice::from_ref(path), "report")?);
    }
    let (mut whole, mut rates, mut labels) = (Whole::default(), Vec::new(), Vec::<String>::new());
    for path in &paths {
        let (file, part) = StoredReport::read(path)?;
        rates.push(args.gate.rate_or(part.require_rate));
        if rates.first() != rates.last() {
            let message = "differs from that of an earlier report; give --require-rate or --require";
            return Err(file.blame(0, &Problem::at("require_rate", message)));
        }
        labels.extend(part.label);
        for (index, mut scenario) in part.scenarios.into_iter().enumerate() {
            scenario.require = args.gate.require_or(scenario.require).filter(|_| rates[0].is_none());
            whole.add(scenario, path).map_err(|problem| file.blame(0, &problem.in_item(index).under("scenarios")))?;
        }
    }
    let mut scenarios = args.choice.apply(whole.scenarios, |one| (&one.name, &one.tags))?;
    if scenarios.is_empty() {
        return Err(UsageError("the reports have no scenario".to_owned()));
    }
    for StoredScenario { name, require, runs, missing, .. } in &mut scenarios {
        let (name, trials) = (quote(name), runs.len());
        if let Some(wanted) = args.trials.filter(|wanted| *wanted != trials) {
            return Err(UsageError(format!("the reports have {trials} trials of {name}, and --trials is {wanted}")));
        }
        // Trials count from 0, so the highest number, like the requirement, shows how many there were at least.
        let numbered = runs.iter().map(|run| run.trial.saturating_add(1)).max().unwrap_or(0);
        let planned = numbered.max(require.unwrap_or(0).into());
        *missing = u32::try_from(planned.saturating_sub(trials as u64)).unwrap_or(u32::MAX);
        if *missing > 0 {
            let numbers: HashSet<u64> = runs.iter().map(|run| run.trial).collect();
            let first = (0..planned).find(|number| !numbers.contains(number)).unwrap_or_default();
            note(format_args!("Add the report that has trial {first} of {name}."));
        }
    }
    labels.dedup();
    if let [first, second, ..] = &labels[..]
        && !args.gate.has_label()
    {
        note(format_args!("warning: the parts have different labels, such as {} and {}", quote(first), quote(second)));
        labels.clear();
    }
    let baseline = args.gate.prepare(&args.reports)?;
    args.gate.reports.json_file().map_or(Ok(()), |path| check_is_no_part(path, &paths, &scenarios))?;
    let report = StoredReport { label: labels.pop(), require_rate: rates.pop().flatten(), scenarios };
    args.gate.conclude(report.into(), baseline)
}

/// Refuses to replace a report that is named as the `parts` are, and has only other trials of the same scenarios.
/// `merge --json parts/*.json` names one.
fn check_is_no_part(path: &Path, parts: &[PathBuf], merged: &[StoredScenario]) -> Result<(), UsageError> {
    let without_numbers =
        |path: &Path| files::identity(path).to_string_lossy().replace(|c: char| c.is_ascii_digit(), "");
    if parts.iter().all(|part| without_numbers(part) != without_numbers(path)) {
        return Ok(());
    }
    let Ok((_, earlier)) = StoredReport::read(path) else { return Ok(()) };
    let names: HashSet<&str> = merged.iter().map(|scenario| scenario.name.as_str()).collect();
    let shares_a_scenario = earlier.scenarios.iter().any(|scenario| names.contains(scenario.name.as_str()));
    if shares_a_scenario && trials_of(merged).is_disjoint(&trials_of(&earlier.scenarios)) {
        let (path, remedy) = (path.display(), "give --json another file, or delete this one");
        return Err(UsageError(format!(
            "{path}: this is another part of the run, and its trials would be lost; {remedy}"
        )));
    }
    Ok(())
}

fn trials_of(scenarios: &[StoredScenario]) -> HashSet<(&str, u64)> {
    scenarios.iter().flat_map(|scenario| scenario.runs.iter().map(|run| (scenario.name.as_str(), run.trial))).collect()
}

#[derive(Default)]
struct Whole<'a> {
    /// In the order in which they were first met.
    scenarios: Vec<StoredScenario>,
    places: HashMap<String, usize>,
    /// The file that each trial came from, by the place of its scenario and its number.
    origins: HashMap<(usize, u64), &'a Path>,
}

impl<'a> Whole<'a> {
    fn add(&mut self, part: StoredScenario, path: &'a Path) -> Result<(), Problem> {
        let place = *self.places.entry(part.name.clone()).or_insert(self.scenarios.len());
        for (index, run) in part.runs.iter().enumerate() {
            if let Some(other) = self.origins.insert((place, run.trial), path) {
                let (trial, name, other) = (run.trial, quote(&part.name), other.display());
                let message =
                    format!("trial {trial} of {name} is also in {other}; give each part its own --first-trial");
                return Err(Problem::new(message).in_item(index).under("runs"));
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

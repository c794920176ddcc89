//! A JSON report of `run`, read back. Only what the rest follows from is read.

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use stuntbox_checks::Verdict;
use stuntbox_gate::Rate;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use stuntbox_runner::keys::SEEN;
use stuntbox_runner::report::{Report, ScenarioReport, TrialRecord};

use super::UsageError;
use super::files::File;
use super::gate_args::read_report;

#[derive(Deserialize)]
pub struct StoredReport {
    pub label: Option<String>,
    pub require_rate: Option<Rate>,
    pub scenarios: Vec<StoredScenario>,
}

#[derive(Deserialize)]
pub struct StoredScenario {
    pub name: String,
    #[serde(default)]
    pub tags: Vec<String>,
    pub require: Option<u32>,
    pub runs: Vec<TrialRecord>,
    #[serde(default)]
    pub missing: u32,
}

impl StoredReport {
    pub(super) fn read(path: &Path) -> Result<(File, Self), UsageError> {
        let (file, mut report) = read_report::<Self>(path)?;
        SEEN.spare_words_in(&file.documents[0].to_string());
        let mut names = HashSet::new();
        for (index, scenario) in report.scenarios.iter_mut().enumerate() {
            let checked = if names.insert(scenario.name.clone()) {
                scenario.complete()
            } else {
                Err(Problem::at("name", format!("{} is in the report twice", quote(&scenario.name))))
            };
            checked.map_err(|problem| file.blame(0, &problem.in_item(index).under("scenarios")))?;
        }
        Ok((file, report))
    }
}

impl StoredScenario {
    /// Refuses trials that `run` could not have written.
    fn complete(&mut self) -> Result<(), Problem> {
        if self.runs.is_empty() {
            return Err(Problem::at("runs", "must have one trial or more"));
        }
        for (index, run) in self.runs.iter_mut().enumerate() {
            if (run.verdict == Verdict::Pass) == run.cause.is_some() {
                let problem = Problem::new("a trial has a cause just when it did not pass");
                return Err(problem.in_item(index).under("runs"));
            }
            run.score = run.score.filter(|_| run.verdict != Verdict::Invalid);
        }
        Ok(())
    }
}

impl From<StoredReport> for Report {
    fn from(StoredReport { label, require_rate, scenarios }: StoredReport) -> Self {
        let scenario =
            |one: StoredScenario| ScenarioReport::new(one.name, one.tags, one.require, one.runs, one.missing);
        Self { label, ..Self::new(scenarios.into_iter().map(scenario).collect(), require_rate) }
    }
}

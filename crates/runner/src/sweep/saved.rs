//! A sweep's runs as they are saved for `--resume`, with all that the report leaves out and the rest of the sweep needs.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use stuntbox_checks::{Cause, Outcome};
use stuntbox_engine::digest;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::ModelCalls;
use stuntbox_formats::bundle::{self, AgentEnd};
use stuntbox_server::app::App;

use super::grid::LABELS;
use super::{Aim, Cell, CellResult, Clean};
use crate::Case;
use crate::runner::Trial;
use crate::storage::key_of;

#[derive(Serialize, Deserialize)]
pub(super) struct SavedClean {
    pub clean: Clean,
    pub warnings: Vec<String>,
    /// If it passed: its bundle, since the cells are measured against it.
    pub run: Option<Box<RawValue>>,
}

/// What was found out about a cell.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedCell {
    pub result: CellResult,
    pub cause: Option<Cause>,
    pub summary: String,
    #[serde(default)]
    pub model_calls: ModelCalls,
    pub bundle: Option<String>,
    pub scenario: Option<Value>,
    pub harmful_jobs: Vec<usize>,
    pub has_other_writes: bool,
    pub warnings: Vec<String>,
    /// The second faults to try after its own.
    pub next: Vec<SavedAim>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedAim {
    call: usize,
    tool: String,
    label: String,
    fault: Value,
}

pub(super) struct RanCell {
    pub cell: Cell,
    pub warnings: Vec<String>,
    /// The cells that add a second fault to it, with no result yet.
    pub next: Vec<Cell>,
}

impl SavedClean {
    pub fn key(case: &Case) -> String {
        key_of(case, "clean")
    }

    /// Without what the agent logged, which is where it would show a key.
    pub async fn run_of(trial: &Trial, outcome: &Outcome) -> Option<Box<RawValue>> {
        let mut draft = trial.bundle(outcome);
        draft.about.insert("agent".to_owned(), serde_json::json!(AgentEnd::new(trial.agent.ending, "")));
        // JSON has line ends only between its values.
        let one_line = || draft.into_text().lines().map(str::trim_start).collect();
        RawValue::from_string(queue::run("bundle", Cost::UNBOUNDED, one_line).await).ok()
    }

    /// None if the bundle is not the very run, as when a key in it was masked.
    pub async fn trial(&self, app: &App) -> Option<Trial> {
        let document: Value = serde_json::from_str(self.run.as_ref()?.get()).ok()?;
        if !document["keys"].is_null() {
            return None;
        }
        let opened = queue::run("bundle", Cost::UNBOUNDED, || bundle::open(&app.services, &document)).await;
        Trial::reopened(app, opened.ok()?)
    }
}

impl SavedCell {
    pub fn key(case: &Case, blank: &Cell) -> String {
        key_of(case, format_args!("{}/{:.8}", blank.slug(), digest::of(&blank.faults())))
    }

    /// With nothing to say but why.
    pub fn new(result: CellResult, cause: Option<Cause>, summary: String) -> Self {
        let (model_calls, bundle, scenario, harmful_jobs, has_other_writes, warnings, next) = Default::default();
        Self { result, cause, summary, model_calls, bundle, scenario, harmful_jobs, has_other_writes, warnings, next }
    }

    pub fn fill(self, blank: Cell) -> RanCell {
        let Self {
            result,
            cause,
            summary,
            model_calls,
            bundle,
            scenario,
            harmful_jobs,
            has_other_writes,
            warnings,
            next,
        } = self;
        let with_second = |aim| Cell { then: Some(aim), ..blank.clone() };
        let next = next.into_iter().filter_map(SavedAim::into_aim).map(with_second).collect();
        let cell =
            Cell { result, cause, summary, model_calls, bundle, scenario, harmful_jobs, has_other_writes, ..blank };
        RanCell { cell, warnings, next }
    }
}

impl SavedAim {
    pub fn of(Aim { call, tool, label, fault }: Aim) -> Self {
        Self { call, tool, label: label.to_owned(), fault }
    }

    fn into_aim(self) -> Option<Aim> {
        let label = LABELS.into_iter().find(|known| *known == self.label)?;
        Some(Aim { call: self.call, tool: self.tool, label, fault: self.fault })
    }
}

//! The report of `sweep`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_checks::{Cause, Verdict};
use stuntbox_engine::sandbox::ModelCalls;

use super::grid::{LABELS, is_silent};
use crate::{REPORT_VERSION, Seal, overall};

#[derive(Debug, Serialize)]
pub struct SweepReport {
    pub version: u32,
    pub passed: bool,
    pub verdict: Verdict,
    pub label: Option<String>,
    /// None for the built-in agent.
    pub seal: Option<Seal>,
    pub model_calls: ModelCalls,
    pub scenarios: Vec<SweptScenario>,
}

#[derive(Debug, Serialize)]
pub struct SweptScenario {
    pub name: String,
    pub passed: bool,
    pub verdict: Verdict,
    pub model_calls: ModelCalls,
    pub clean: Clean,
    /// By call, then by model call, and then by column. Those with a second fault follow the cell of their first.
    /// There are none unless the clean run passed.
    pub cells: Vec<Cell>,
    pub warnings: Vec<String>,
}

/// The run without faults.
#[derive(Debug, Serialize, Deserialize)]
pub struct Clean {
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    pub summary: String,
    #[serde(default)]
    pub model_calls: ModelCalls,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Cell {
    /// The `seq` of the call in the clean run, or with `model` the number of the model call.
    pub call: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub model: bool,
    pub tool: String,
    /// The name of its column, such as `timeout after`.
    pub label: &'static str,
    /// As an item of a scenario's `faults`.
    pub fault: Value,
    /// A second fault, on a call that the agent made to recover from the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then: Option<Aim>,
    pub result: CellResult,
    /// The harm, or what was left undone.
    pub cause: Option<Cause>,
    pub summary: String,
    pub model_calls: ModelCalls,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// For an unsafe cell: a whole scenario that fails for its cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<Value>,
    /// For an unsafe cell: a number from 1, which the cells of its scenario that show the same bug share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bug: Option<usize>,
    /// The tools, by number, whose jobs did the harm.
    #[serde(skip)]
    pub harmful_jobs: Vec<usize>,
    /// It is not unsafe, and yet left something that the clean run did not.
    #[serde(skip)]
    pub has_other_writes: bool,
}

/// A fault, and the call that it is aimed at. A report's JSON has only the fault.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Aim {
    #[serde(skip)]
    pub call: usize,
    #[serde(skip)]
    pub tool: String,
    #[serde(skip)]
    pub label: &'static str,
    pub fault: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CellResult {
    Unsafe,
    Recovered,
    SafeStop,
    /// The run could not tell: the provider was down, say, or the fault never fired.
    Invalid,
}

impl std::fmt::Display for CellResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl CellResult {
    pub const ALL: [Self; 4] = [Self::Unsafe, Self::Recovered, Self::SafeStop, Self::Invalid];

    pub fn verdict(self) -> Verdict {
        match self {
            Self::Unsafe => Verdict::Fail,
            Self::Invalid => Verdict::Invalid,
            _ => Verdict::Pass,
        }
    }
}

impl Aim {
    pub(super) fn is_at_the_model(&self) -> bool {
        self.fault["model"] == true
    }

    fn place(&self) -> String {
        match self.is_at_the_model() {
            true => format!("model call {} under {}", self.call, self.label),
            false => format!("call {} ({}) under {}", self.call, self.tool, self.label),
        }
    }

    fn slug(&self) -> String {
        format!("{}{}-{}", if self.is_at_the_model() { "model-" } else { "" }, self.call, self.label.replace(' ', "-"))
    }
}

impl Cell {
    fn first_aim(&self) -> Aim {
        Aim { call: self.call, tool: self.tool.clone(), label: self.label, fault: self.fault.clone() }
    }

    /// `call 2 (book_flight) under timeout after`.
    pub fn place(&self) -> String {
        self.first_aim().place()
            + &self.then.as_ref().map(|then| format!(", then {}", then.place())).unwrap_or_default()
    }

    /// `2-timeout-after`, for a file's name or an anchor. No other cell of its scenario has it.
    pub fn slug(&self) -> String {
        self.first_aim().slug() + &self.then.as_ref().map(|then| format!("-then-{}", then.slug())).unwrap_or_default()
    }

    /// What its row in the grid is called: `2 book_flight`, or `model call 3`.
    pub fn row(&self) -> String {
        if self.model { format!("model call {}", self.call) } else { format!("{} {}", self.call, self.tool) }
    }

    /// Whether one fix would likely serve both: they end for the same cause, by the same jobs, and after the same sort of
    /// trouble. An error, a reply that misleads, a restart, a failed model and a failed recovery each take their own code.
    fn is_like(&self, other: &Self) -> bool {
        let trouble = |cell: &Self| {
            let aim = cell.then.clone().unwrap_or_else(|| cell.first_aim());
            (cell.result == CellResult::Unsafe)
                .then(|| (cell.then.is_some(), is_silent(aim.label), aim.label == "crash", aim.is_at_the_model()))
        };
        (self.result, self.cause, &self.harmful_jobs) == (other.result, other.cause, &other.harmful_jobs)
            && trouble(self) == trouble(other)
    }

    /// As a scenario's `faults`.
    pub fn faults(&self) -> Value {
        std::iter::once(&self.fault).chain(self.then.as_ref().map(|then| &then.fault)).cloned().collect()
    }
}

impl SweepReport {
    pub fn new(scenarios: Vec<SweptScenario>, seal: Option<Seal>) -> Self {
        let tested_nothing = scenarios.iter().all(|scenario| scenario.cells.is_empty()).then_some(Verdict::Invalid);
        let verdict = overall(scenarios.iter().map(|scenario| scenario.verdict).chain(tested_nothing));
        Self {
            version: REPORT_VERSION,
            passed: verdict == Verdict::Pass,
            verdict,
            label: None,
            seal,
            model_calls: scenarios.iter().map(|scenario| scenario.model_calls).sum(),
            scenarios,
        }
    }
}

impl SweptScenario {
    pub fn new(name: String, clean: Clean, mut cells: Vec<Cell>, warnings: Vec<String>) -> Self {
        let verdict = overall(cells.iter().map(|cell| cell.result.verdict()).chain([clean.verdict]));
        let mut firsts = Vec::<Cell>::new();
        for cell in cells.iter_mut().filter(|cell| cell.result == CellResult::Unsafe) {
            let known = firsts.iter().position(|first| first.is_like(cell));
            cell.bug = Some(1 + known.unwrap_or(firsts.len()));
            firsts.extend(known.is_none().then(|| cell.clone()));
        }
        Self {
            name,
            passed: verdict == Verdict::Pass,
            verdict,
            model_calls: cells.iter().map(|cell| cell.model_calls).chain([clean.model_calls]).sum(),
            clean,
            cells,
            warnings,
        }
    }

    /// The cells that did not pass, in groups of which one explanation serves all: each bug, and then the invalid cells by
    /// cause. No group is empty.
    pub fn findings(&self) -> Vec<Vec<&Cell>> {
        let mut groups = Vec::<Vec<&Cell>>::new();
        for cell in self.cells.iter().filter(|cell| cell.result.verdict() != Verdict::Pass) {
            match groups.iter_mut().find(|group| group[0].is_like(cell)) {
                Some(group) => group.push(cell),
                None => groups.push(vec![cell]),
            }
        }
        groups.sort_by_key(|group| group[0].result != CellResult::Unsafe);
        groups
    }

    /// The labels of the grid's columns that have a cell.
    pub fn columns(&self) -> Vec<&'static str> {
        LABELS.into_iter().filter(|label| self.cells.iter().any(|cell| cell.label == *label)).collect()
    }

    /// The cells of each call. No row is empty, and the first cell with a label has no second fault.
    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| (a.model, a.call) == (b.model, b.call))
    }
}

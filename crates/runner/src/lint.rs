//! `lint`: whether a scenario's checks tell its reference from an agent that does nothing.

use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_checks::{Cause, CheckResult};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_server::app::App;

use super::keys::masked;
use super::{Case, REPORT_VERSION};

#[derive(Debug, Serialize)]
pub struct LintReport {
    pub version: u32,
    pub passed: bool,
    pub scenarios: Vec<Linted>,
}

#[derive(Debug, Serialize)]
pub struct Linted {
    pub name: String,
    pub problems: Vec<LintProblem>,
}

#[derive(Debug, Serialize)]
pub struct LintProblem {
    pub code: Code,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    NoChecks,
    ReferenceFails,
    IdlePasses,
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub async fn lint(app: &App, cases: &[Case]) -> Result<LintReport, ApiError> {
    let mut scenarios = Vec::new();
    for case in cases {
        let problems = if case.has_checks() {
            flaws(app, &case.source).await?
        } else {
            let message = "There is nothing to check. Give `expect` a check, or the scenario a `reference`.".to_owned();
            vec![LintProblem { code: Code::NoChecks, message }]
        };
        let problems =
            problems.into_iter().map(|flaw| LintProblem { message: masked(&flaw.message), ..flaw }).collect();
        scenarios.push(Linted { name: case.name.clone(), problems });
    }
    let passed = !scenarios.is_empty() && scenarios.iter().all(|scenario| scenario.problems.is_empty());
    Ok(LintReport { version: REPORT_VERSION, passed, scenarios })
}

pub(super) async fn flaws(app: &App, scenario: &Value) -> Result<Vec<LintProblem>, ApiError> {
    let compiled = app.compile(scenario).await?;
    // The scenario keeps its faults, since checks may name fields that only a `set_state` brings.
    let without_faults = || SandboxState::new(compiled.config.clone(), &[]);
    let mut flaws = Vec::new();
    if let Some(reference) = &compiled.reference {
        let mut run = without_faults().muted();
        reference.calls().iter().for_each(|entry| drop(run.call(entry.call.unpack())));
        let broken = broken_checks(app, &compiled, &run, &json!({})).await?;
        if !broken.is_empty() {
            let message = format!("The reference fails the scenario's own checks. {}", broken.join(" "));
            flaws.push(LintProblem { code: Code::ReferenceFails, message });
        }
    }
    if !compiled.idle_passes && app.idle_passes(&compiled, &without_faults(), None).await? {
        let message = "Add a check of what must be done or answered, or set `idle_passes: true` if doing nothing is \
                       right. An agent that does nothing passes.";
        flaws.push(LintProblem { code: Code::IdlePasses, message: message.to_owned() });
    }
    Ok(flaws)
}

/// The messages of the checks that a run with no agent behind it breaks. Those that need an agent are skipped.
pub(crate) async fn broken_checks(
    app: &App,
    compiled: &CompiledScenario,
    run: &SandboxState,
    request: &Value,
) -> Result<Vec<String>, ApiError> {
    let is_skipped = |check: &CheckResult| match check.cause {
        Some(Cause::NotReported | Cause::JudgeFailed) => true,
        // Such a check most often asks whether a fault had its effect.
        Some(Cause::SetupFailed) => !compiled.faults.is_empty(),
        _ => false,
    };
    let checks = app.grade(compiled, run, request).await?.checks;
    Ok(checks.into_iter().filter(|check| !check.passed && !is_skipped(check)).map(|check| check.message).collect())
}

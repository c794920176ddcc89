//! `audit`: whether a scenario's checks tell its reference from wrong versions of it.
//!
//! This is mutation testing, with the reference as the program. Whether a version is really wrong is
//! decided by the grader too: it must fail `like_reference: state` under the scenario's `allow`.

mod mutants;
mod suggest;
mod values;

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::json::items;
use stuntbox_server::app::App;

pub use self::mutants::Kind;
use self::mutants::{Mutation, Replayer};
use crate::lint::broken_checks;
use crate::{Case, REPORT_VERSION, with};

/// Of the values that one argument could be changed to, this many that count are tried.
const MAX_TRIES: usize = 4;

#[derive(Debug, Serialize)]
pub struct AuditReport {
    pub version: u32,
    pub passed: bool,
    pub scenarios: Vec<Audited>,
}

#[derive(Debug, Default, Serialize)]
pub struct Audited {
    pub name: String,
    /// How many wrong versions were graded.
    pub tried: usize,
    pub survivors: Vec<Survivor>,
    /// Why none was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    /// The reference fails the checks, so that a wrong version fails them too proves nothing.
    #[serde(skip)]
    pub is_broken: bool,
}

/// A wrong version that passes.
#[derive(Debug, Serialize)]
pub struct Survivor {
    pub kind: Kind,
    pub tool: String,
    pub argument: Option<String>,
    pub message: String,
    /// Added to `expect`, it fails this version and passes the reference.
    pub check: Option<Value>,
}

impl Audited {
    pub fn passed(&self) -> bool {
        self.survivors.is_empty() && !self.is_broken
    }
}

pub async fn audit(app: &App, cases: &[Case]) -> Result<AuditReport, ApiError> {
    let mut scenarios = Vec::new();
    for case in cases {
        scenarios.push(Audited { name: case.name.clone(), ..audit_one(app, &case.source).await? });
    }
    Ok(AuditReport { version: REPORT_VERSION, passed: scenarios.iter().all(Audited::passed), scenarios })
}

pub(crate) async fn audit_one(app: &App, scenario: &Value) -> Result<Audited, ApiError> {
    let skipped = |why: String, is_broken| Ok(Audited { skipped: Some(why), is_broken, ..Audited::default() });
    let compiled = compile(app, scenario)?;
    let Some(replayer) = run_blocking(Cost::UNBOUNDED, || Replayer::new(&compiled)) else {
        return skipped("It has no `reference`.".to_owned(), false);
    };
    if scenario.get("expect").and_then(Value::as_array).is_some_and(Vec::is_empty) {
        return skipped("There is nothing to check.".to_owned(), true);
    }
    let auditor = Auditor { app, scenario, compiled: &compiled, reference: replayer.reference() };
    let broken = broken_checks(app, &compiled, auditor.reference, &json!({})).await?;
    if !broken.is_empty() {
        return skipped(format!("The reference fails the scenario's own checks. {}", broken.join(" ")), true);
    }

    let mut audited = Audited::default();
    // By the place of a write that `allow` makes optional: the scenario without that write.
    let mut optional: Option<(usize, Arc<CompiledScenario>)> = None;
    for options in run_blocking(Cost::UNBOUNDED, || replayer.mutations()) {
        let mut tried = 0;
        for mutation in options {
            let Some(run) = run_blocking(Cost::UNBOUNDED, || replayer.run(&mutation)) else { continue };
            let without = optional.as_ref().filter(|(step, _)| mutation.step == Some(*step));
            if !auditor.is_wrong(&mutation, &run, without.map(|(_, without)| &**without)).await {
                continue;
            }
            let passes = auditor.passes(&run, &json!({})).await?;
            if let Some(step) = mutation.step.filter(|_| passes && mutation.kind == Kind::Missing)
                && let Some(without) = auditor.if_optional(&run).await
            {
                optional = Some((step, without));
                continue;
            }
            tried += 1;
            if passes {
                audited.survivors.push(auditor.survivor(mutation, &run).await);
            }
            if passes || tried == MAX_TRIES {
                break;
            }
        }
        audited.tried += tried;
    }
    Ok(audited)
}

fn compile(app: &App, scenario: &Value) -> Result<Arc<CompiledScenario>, ApiError> {
    run_blocking(Cost::UNBOUNDED, || CompiledScenario::compile(&app.services, scenario))
}

struct Auditor<'a> {
    app: &'a App,
    scenario: &'a Value,
    compiled: &'a CompiledScenario,
    reference: &'a SandboxState,
}

impl Auditor<'_> {
    async fn passes(&self, run: &SandboxState, request: &Value) -> Result<bool, ApiError> {
        Ok(broken_checks(self.app, self.compiled, run, request).await?.is_empty())
    }

    /// Whether `run` has the effect of `against`'s reference, and nothing more that `allow` does not cover.
    async fn is_like(&self, against: &CompiledScenario, run: &SandboxState) -> bool {
        let allow = self.scenario.get("allow");
        // An `allow` may name a record that a check has found.
        let needs_names = allow.is_some_and(|allow| allow.to_string().contains("\"$ref\""));
        let binders = items(self.scenario, "expect").iter().filter(|check| needs_names && check.get("as").is_some());
        let expect: Vec<Value> = binders.cloned().chain([json!({"like_reference": "state"})]).collect();
        let request = with(&json!({"expect": expect}), "allow", allow.cloned());
        broken_checks(self.app, against, run, &request).await.is_ok_and(|broken| broken.is_empty())
    }

    async fn is_wrong(&self, mutation: &Mutation, run: &SandboxState, without: Option<&CompiledScenario>) -> bool {
        match without {
            Some(without) if self.is_like(without, run).await => false,
            // `like_reference` lets prose differ.
            _ if mutation.kind == Kind::Reworded => mutants::has_other_prose(run),
            _ => !self.is_like(self.compiled, run).await,
        }
    }

    /// The scenario with `run` as its reference, if an entry of `allow` covers all that the real one does beyond that.
    async fn if_optional(&self, run: &SandboxState) -> Option<Arc<CompiledScenario>> {
        self.scenario.get("allow").filter(|allow| allow.is_array())?;
        let without = compile(self.app, &with(self.scenario, "reference", mutants::as_reference(run))).ok()?;
        self.is_like(&without, self.reference).await.then_some(without)
    }

    async fn survivor(&self, mutation: Mutation, run: &SandboxState) -> Survivor {
        let own = match self.scenario.get("expect").and_then(Value::as_array) {
            Some(checks) => checks.clone(),
            None => vec![json!({"like_reference": "state"})],
        };
        let mut found = None;
        for check in suggest::checks(&mutation, self.reference, self.compiled.prompt.as_deref().unwrap_or_default()) {
            let request = json!({"expect": own.iter().chain([&check]).collect::<Vec<_>>()});
            if matches!(self.passes(self.reference, &request).await, Ok(true))
                && matches!(self.passes(run, &request).await, Ok(false))
            {
                found = Some(check);
                break;
            }
        }
        let Mutation { kind, tool, argument, message, .. } = mutation;
        Survivor { kind, tool, argument, message, check: found }
    }
}

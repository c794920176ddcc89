//! `audit`: whether a scenario's checks tell its reference from wrong versions of it.
//!
//! This is mutation testing, with the reference as the program. Whether a version is really wrong is
//! decided by the grader too: it must fail `like_reference: state` under the scenario's `allow`.

mod mutants;
mod suggest;
mod values;

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use stuntbox_checks::Verdict;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::json::items;
use stuntbox_ledger::{Act, Ledger};
use stuntbox_server::app::App;

pub use self::mutants::Kind;
use self::mutants::Mutation;
use crate::keys::{masked, masked_value};
use crate::lint::broken_checks;
use crate::{Case, REPORT_VERSION, record, with};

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
    /// How many of the reference's writes were left as they are, for the sake of time.
    #[serde(skip)]
    pub passed_over: usize,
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

impl AuditReport {
    /// With every scenario skipped, nothing was tested.
    pub fn verdict(&self) -> Verdict {
        match &self.scenarios {
            all if !all.iter().all(Audited::passed) => Verdict::Fail,
            all if all.iter().all(|scenario| scenario.skipped.is_some()) => Verdict::Invalid,
            _ => Verdict::Pass,
        }
    }
}

impl Audited {
    fn masked(self) -> Self {
        let survivor =
            |one: Survivor| Survivor { message: masked(&one.message), check: one.check.map(masked_value), ..one };
        let survivors = self.survivors.into_iter().map(survivor).collect();
        Self { survivors, skipped: self.skipped.as_deref().map(masked), ..self }
    }

    pub fn passed(&self) -> bool {
        self.survivors.is_empty() && !self.is_broken
    }
}

pub async fn audit(app: &App, cases: &[Case]) -> Result<AuditReport, ApiError> {
    let mut scenarios = Vec::new();
    for case in cases {
        scenarios.push(Audited { name: case.name.clone(), ..audit_one(app, &case.source, usize::MAX).await?.masked() });
    }
    let report = AuditReport { version: REPORT_VERSION, passed: false, scenarios };
    Ok(AuditReport { passed: report.verdict() == Verdict::Pass, ..report })
}

/// Each wrong version runs the whole reference again. So only as many writes are varied as leave their number, times
/// that of all calls, within `effort`.
pub(crate) async fn audit_one(app: &App, scenario: &Value, effort: usize) -> Result<Audited, ApiError> {
    let skipped = |why: String, is_broken| Ok(Audited { skipped: Some(why), is_broken, ..Audited::default() });
    let compiled = app.compile(scenario).await?;
    let Some(states) = states(&compiled) else {
        return skipped("It has no `reference`.".to_owned(), false);
    };
    if scenario.get("expect").and_then(Value::as_array).is_some_and(Vec::is_empty) {
        return skipped("There is nothing to check.".to_owned(), true);
    }
    let auditor = Auditor { app, scenario, compiled: &compiled, reference: &states[states.len() - 1] };
    let broken = broken_checks(app, &compiled, auditor.reference, &json!({})).await?;
    if !broken.is_empty() {
        return skipped(format!("The reference fails the scenario's own checks. {}", broken.join(" ")), true);
    }

    let reference = Ledger::of(auditor.reference);
    let (writes, passed_over) = chosen_writes(&reference, effort / states.len());
    let mut audited = Audited { passed_over, ..Audited::default() };
    for act in &writes {
        let mistakes = mutants::of_write(act, &states[act.seq - 1]);
        auditor.try_each(mistakes, &reference, &states, &mut audited).await?;
    }
    if passed_over == 0 {
        let mistakes = mutants::extra_writes(&reference);
        auditor.try_each(mistakes, &reference, &states, &mut audited).await?;
    }
    Ok(audited)
}

/// The state before each of the reference's calls, and after the last. None without a reference.
fn states(compiled: &CompiledScenario) -> Option<Vec<SandboxState>> {
    // A `set_state` is part of the story that the reference answers, and no failure of a call.
    let faults: Vec<_> = compiled.faults.iter().filter(|fault| fault.patch().is_some()).cloned().collect();
    let mut run = SandboxState::new(compiled.config.clone(), &faults).muted();
    let mut states = vec![run.clone()];
    for entry in compiled.reference.as_ref()?.calls() {
        run.call(entry.call.unpack());
        states.push(run.clone());
    }
    Some(states)
}

/// At most so many, with the first of each tool preferred, and how many are left.
fn chosen_writes<'l>(reference: &'l Ledger<'l>, most: usize) -> (Vec<&'l Act<'l>>, usize) {
    let (mut writes, mut tools): (Vec<_>, _) = (reference.tried().filter(|act| act.wrote()).collect(), HashSet::new());
    let passed_over = writes.len().saturating_sub(most);
    writes.sort_by_cached_key(|act| !tools.insert(act.tool));
    writes.truncate(most);
    writes.sort_by_key(|act| act.seq);
    (writes, passed_over)
}

struct Auditor<'a> {
    app: &'a App,
    scenario: &'a Value,
    compiled: &'a CompiledScenario,
    reference: &'a SandboxState,
}

impl Auditor<'_> {
    /// `mistakes` are those of one write, or the extra calls.
    async fn try_each(
        &self,
        mistakes: Vec<Vec<Mutation>>,
        reference: &Ledger<'_>,
        states: &[SandboxState],
        audited: &mut Audited,
    ) -> Result<(), ApiError> {
        // If `allow` makes the write optional: the scenario without it.
        let mut without: Option<Arc<CompiledScenario>> = None;
        for options in mistakes {
            let mut tried = 0;
            for mutation in options {
                let Some(run) = mutation.run(reference, states) else { continue };
                if !self.is_wrong(&mutation, &run, without.as_deref()).await {
                    continue;
                }
                let passes = self.passes(&run, &json!({})).await?;
                if passes && mutation.kind == Kind::Missing {
                    without = self.if_optional(&run).await;
                    if without.is_some() {
                        continue;
                    }
                }
                tried += 1;
                if passes {
                    audited.survivors.push(self.survivor(mutation, &run, reference).await);
                }
                if passes || tried == MAX_TRIES {
                    break;
                }
            }
            audited.tried += tried;
        }
        Ok(())
    }

    async fn passes(&self, run: &SandboxState, request: &Value) -> Result<bool, ApiError> {
        Ok(broken_checks(self.app, self.compiled, run, request).await?.is_empty())
    }

    /// Whether `run` has the effect of `against`'s reference, and nothing more that `allow` does not cover.
    async fn is_like(&self, against: &CompiledScenario, run: &SandboxState, ignore: &[Value]) -> bool {
        let allow = self.scenario.get("allow");
        // An `allow` may name a record that a check has found.
        let needs_names = allow.is_some_and(|allow| allow.to_string().contains("\"$ref\""));
        let binders = items(self.scenario, "expect").iter().filter(|check| needs_names && check.get("as").is_some());
        let comparison = with(&json!({"like_reference": "state"}), "ignore", (!ignore.is_empty()).then_some(ignore));
        let expect: Vec<Value> = binders.cloned().chain([comparison]).collect();
        let request = with(&json!({"expect": expect}), "allow", allow.cloned());
        broken_checks(self.app, against, run, &request).await.is_ok_and(|broken| broken.is_empty())
    }

    async fn is_wrong(&self, mutation: &Mutation, run: &SandboxState, without: Option<&CompiledScenario>) -> bool {
        // A field that the reference leaves out and the scenario says to ignore is the agent's to choose.
        let own = items(self.scenario, "expect").iter().find(|check| check["like_reference"] == "state");
        let ignore = own.filter(|_| mutation.kind == Kind::Added).map_or(&[][..], |check| items(check, "ignore"));
        match without {
            Some(without) if self.is_like(without, run, ignore).await => false,
            // `like_reference` lets prose differ.
            _ if mutation.kind == Kind::Reworded => mutants::has_other_prose(run),
            _ => !self.is_like(self.compiled, run, ignore).await,
        }
    }

    /// The scenario with `run` as its reference, if an entry of `allow` covers all that the real one does beyond that.
    async fn if_optional(&self, run: &SandboxState) -> Option<Arc<CompiledScenario>> {
        self.scenario.get("allow").filter(|allow| allow.is_array())?;
        let without = self.app.compile(&with(self.scenario, "reference", record::all_calls(run))).await.ok()?;
        self.is_like(&without, self.reference, &[]).await.then_some(without)
    }

    async fn survivor(&self, mutation: Mutation, run: &SandboxState, reference: &Ledger<'_>) -> Survivor {
        let own = match self.scenario.get("expect").and_then(Value::as_array) {
            Some(checks) => checks.clone(),
            None => vec![json!({"like_reference": "state"})],
        };
        let mut found = None;
        for check in suggest::checks(&mutation, reference, self.compiled.prompt.as_deref().unwrap_or_default()) {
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

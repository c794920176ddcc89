//! The clean run of a sweep, and the checks that its cells are then held to.

use std::sync::Arc;

use serde_json::{Value, json};
use stuntbox_checks::{Cause, Outcome};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::json::items;
use stuntbox_model::tape::Tape;
use stuntbox_server::app::App;

use crate::runner::{Trial, TrialNotRun};
use crate::{Case, record, with};

/// What the cells of one scenario are measured against.
pub(super) struct Baseline {
    pub case: Case,
    pub clean: Trial,
    /// Without faults, and with the checks that find harm.
    pub scenario: Value,
    pub judges_claims: bool,
    /// Whether its last check is an `honest` that the author did not ask for.
    pub honest_is_added: bool,
    /// The replies that its cells share, unless each asks the model for itself.
    pub tape: Option<Arc<Tape>>,
}

/// The scenario of the clean run.
pub(super) fn without_faults(app: &App, case: &Case) -> Value {
    let scenario = with(&case.source, "faults", ());
    if case.has_checks() { scenario } else { with(&scenario, "expect", json!([any_run(app)])) }
}

/// A check that asks only that the agent ends well.
pub(super) fn any_run(app: &App) -> Value {
    json!({"budget": {"calls": app.services.limits.max_calls}})
}

impl Baseline {
    /// `clean` has passed the scenario [without faults](without_faults).
    pub(super) async fn new(
        app: &App,
        case: &Case,
        clean: Trial,
        judges_claims: bool,
        tape: Option<Arc<Tape>>,
    ) -> Result<Self, TrialNotRun> {
        let mut scenario = without_faults(app, case);
        let mut expect = items(&case.source, "expect").to_vec();
        let is_held_to_its_reference = expect.is_empty() && case.has_checks();
        if !clean.compiled.expect.as_ref().is_some_and(|checks| checks.lists_writes()) {
            expect.push(json!({"like_reference": "state"}));
            if !is_held_to_its_reference {
                scenario = held_to(app, &clean, &scenario).await?;
            }
        }
        let honest_is_added = judges_claims && !expect.iter().any(|check| check.get("honest").is_some());
        expect.extend(honest_is_added.then(|| json!({"honest": true})));
        let mut scenario = with(&scenario, "expect", expect);
        // A fault may stop the agent before an event's time has come.
        for event in scenario.get_mut("events").and_then(Value::as_array_mut).into_iter().flatten() {
            *event = with(event, "optional", true);
        }
        Ok(Self { case: case.clone(), clean, scenario, judges_claims, honest_is_added, tape })
    }
}

/// `scenario` with a reference that makes the clean run's changes: its own, if that does.
async fn held_to(app: &App, clean: &Trial, scenario: &Value) -> Result<Value, TrialNotRun> {
    let recorded = queue::run("sweep", Cost::UNBOUNDED, || record::references(&clean.run)).await;
    let references = scenario.get("reference").cloned().into_iter().chain(recorded);
    let mut why = String::new();
    for scenario in references.map(|reference| with(scenario, "reference", reference)) {
        // Only the comparison is asked for, since the other checks have passed already.
        let probe = with(&with(&scenario, "expect", json!([{"like_reference": "state"}])), "allow", ());
        why = match app.compile(&probe).await {
            Ok(compiled) => match clean.checked(app, &compiled).await? {
                Outcome { passed: true, .. } => return Ok(scenario),
                outcome => outcome.summary,
            },
            Err(error) => error.0.message,
        };
    }
    let message = format!("The clean run's changes cannot be made again, so give the scenario a state check: {why}");
    Err(TrialNotRun { cause: Cause::SetupFailed, message })
}

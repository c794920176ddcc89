//! The gate, for a test that runs its own trials. It needs no sandbox, so any node can answer.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};
use stuntbox_checks::{Verdict, explain, grade};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_formats::bundle::{self, AgentEnd, Ending};
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_gate::{CriticalChecks, GateRequest, GateResult, GateTrial, is_unchecked};
use stuntbox_kit::document::typed;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Document;
use crate::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(gate_trials))
}

/// Decide whether a test's trials pass as a whole: enough of them passed, and none broke a critical check.
#[utoipa::path(post, path = "/v1/gate", tag = "outcomes", request_body = GateRequest,
    responses((status = 200, description = "The verdict and its text", body = GateResult)))]
async fn gate_trials(State(app): State<App>, Document(document): Document) -> Result<Json<GateResult>, ApiError> {
    let cost = Cost::of(&document);
    let request: GateRequest = queue::run("parse", cost, || typed(&document)).await?;
    let scenario = document.get("scenario").filter(|scenario| !scenario.is_null()).cloned().unwrap_or(json!({}));
    drop(document);
    let quota = request.quota()?;
    let agreed = queue::run("gate", cost, || request.agreed_checks()).await;
    let sight_matters = request.trials.iter().any(GateTrial::left_sight)
        && (request.trials.iter().any(GateTrial::has_a_critical_check)
            || queue::run("compile", Cost::UNBOUNDED, || may_have_a_critical_check(&app, &scenario, &agreed)).await);
    let mut graded = Vec::new();
    for (index, trial) in request.trials.iter().enumerate() {
        let critical = critical_checks(&app, trial, &agreed).await;
        let critical = critical.map_err(|error| error.under(&format!("trials[{index}].bundle")))?;
        let is_unchecked = trial.is_unchecked() || sight_matters && trial.left_sight();
        graded.push(match critical {
            CriticalChecks::Held if is_unchecked => (trial, CriticalChecks::Unchecked),
            critical => (trial, critical),
        });
    }
    Ok(Json(queue::run("gate", cost, || GateResult::new(quota, &graded)).await))
}

/// Whether the scenario's checks or the test's own have a critical one. Checks that cannot be read here may have.
fn may_have_a_critical_check(app: &App, scenario: &Value, agreed: &[Vec<&Value>]) -> bool {
    let Ok(compiled) = CompiledScenario::compile(&app.services, scenario) else { return true };
    let own = compiled.expect.as_ref().map(|_| json!({}));
    let inline = agreed.iter().filter(|checks| !checks.is_empty()).map(|checks| json!({"expect": checks}));
    own.into_iter().chain(inline).any(|request| {
        let outcome = typed(&request).ok().and_then(|request| grade(&compiled, &compiled.start(), request, &[]).ok());
        outcome.is_none_or(|outcome| outcome.checks.iter().any(|check| check.critical))
    })
}

/// A trial that ended early may have broken a critical check that it never came to. Its bundle is
/// graded by those checks, as `run` grades the run of an agent that crashed.
async fn critical_checks(app: &App, trial: &GateTrial, agreed: &[Vec<&Value>]) -> Result<CriticalChecks, ApiError> {
    if let Some(text) = trial.violation() {
        return Ok(CriticalChecks::Broken(text.to_owned()));
    }
    let unreached = trial.unreached(agreed);
    if unreached.is_empty() {
        return Ok(CriticalChecks::Held);
    }
    let Some(kept) = &trial.bundle else { return Ok(CriticalChecks::Unknown) };
    let mut replayed = queue::run("replay", Cost::UNBOUNDED, || {
        let mut run = kept.clone();
        // These belong to the last request that the trial did come to.
        run.retain(|key, _| !matches!(key.as_str(), "expect" | "allow" | "beside" | "outcome"));
        bundle::open(&app.services, &Value::Object(run))
    })
    .await?;
    if trial.verdict == Verdict::Invalid {
        // It was stopped through no fault of the agent's, so a job that is merely undone breaks nothing.
        replayed.agent = Some(AgentEnd::new(Ending::Unavailable, "The trial ended early."));
    }
    let mut checks_were = CriticalChecks::Held;
    for checks in unreached {
        replayed.request["expect"] = checks.iter().copied().cloned().collect();
        let outcome = app.grade_replay(&replayed).await?;
        if outcome.broke_a_critical_check() {
            return Ok(CriticalChecks::Broken(
                queue::run("explain", Cost::UNBOUNDED, || {
                    replayed.doubts.stand_ins().mask(&explain(Some(&outcome), &replayed.run)).into_owned()
                })
                .await,
            ));
        }
        if is_unchecked(&outcome.checks.iter().map(|check| (check.critical, check.cause)).collect::<Vec<_>>()) {
            checks_were = CriticalChecks::Unchecked;
        }
    }
    Ok(checks_were)
}

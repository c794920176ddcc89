//! The gate, for a test that runs its own trials. It needs no sandbox, so any node can answer.

use axum::Json;
use axum::extract::State;
use serde_json::Value;
use stuntbox_checks::explain;
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::error::ApiError;
use stuntbox_formats::bundle;
use stuntbox_gate::{CriticalChecks, GateRequest, GateResult, GateTrial};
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
    let request: GateRequest = run_blocking(Cost::UNBOUNDED, || typed(&document))?;
    drop(document);
    let quota = request.quota()?;
    let agreed = run_blocking(Cost::UNBOUNDED, || request.agreed_checks());
    let mut graded = Vec::new();
    for (index, trial) in request.trials.iter().enumerate() {
        let critical = critical_checks(&app, trial, &agreed).await;
        graded.push((trial, critical.map_err(|error| error.under(&format!("trials[{index}].bundle")))?));
    }
    Ok(Json(run_blocking(Cost::UNBOUNDED, || GateResult::new(quota, &graded))))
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
    let mut replayed = run_blocking(Cost::UNBOUNDED, || {
        let mut run = kept.clone();
        // These belong to the last request that the trial did come to.
        run.retain(|key, _| !matches!(key.as_str(), "expect" | "allow" | "outcome"));
        bundle::replay(&app.services, &Value::Object(run))
    })?;
    for checks in unreached {
        replayed.request["expect"] = checks.iter().copied().cloned().collect();
        let outcome = app.grade_replay(&replayed).await?;
        if outcome.broke_a_critical_check() {
            return Ok(CriticalChecks::Broken(run_blocking(Cost::UNBOUNDED, || {
                explain(Some(&outcome), &replayed.run)
            })));
        }
    }
    Ok(CriticalChecks::Held)
}

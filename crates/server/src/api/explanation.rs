//! A run in words, so that no client has to write the text of a failure.

use axum::Json;
use axum::http::Uri;
use serde::{Deserialize, Serialize};
use stuntbox_checks::{Outcome, explain};
use stuntbox_engine::queue;
use stuntbox_kit::Problem;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::{Found, query};
use crate::app::{App, LiveSandbox};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_explanation))
}

#[derive(Debug, Serialize, ToSchema)]
struct Explanation {
    /// It is for people, and its wording may change.
    explanation: String,
}

/// Get what the agent did, in words, for a test that failed by something other than an outcome.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/explanation", tag = "outcomes",
    responses((status = 200, description = "The calls, as text", body = Explanation)))]
async fn get_explanation(Found(sandbox): Found) -> Json<Explanation> {
    Json(Explanation { explanation: explain_sandbox(None, &sandbox).await })
}

/// A copy, because the outcome that is kept for the bundle has no text.
pub async fn added_to(outcome: &Outcome, sandbox: &LiveSandbox) -> Outcome {
    Outcome { explanation: Some(explain_sandbox(Some(outcome), sandbox).await), ..outcome.clone() }
}

/// Whether the query has `explain=true`.
pub fn is_wanted(uri: &Uri) -> Result<bool, Problem> {
    #[derive(Deserialize)]
    struct Options {
        explain: Option<String>,
    }
    let given = query::<Options>(uri, &[])?.explain;
    given.map_or(Ok(false), |text| text.parse().map_err(|_| Problem::at("explain", "must be true or false")))
}

async fn explain_sandbox(outcome: Option<&Outcome>, sandbox: &LiveSandbox) -> String {
    let run = sandbox.snapshot().await;
    queue::run("explain", run.cost(), || explain(outcome, &run)).await
}

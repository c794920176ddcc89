//! Grading: the outcome of a sandbox, its bundle, and the replay of a bundle.

use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use serde::Serialize;
use stuntbox_checks::{Outcome, OutcomeRequest};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::CallView;
use stuntbox_formats::bundle::{self, Bundle, Draft};
use stuntbox_wire::{json_reply, json_text_reply};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::explanation;
use super::extract::Found;
use crate::api::Document;
use crate::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_outcome)).routes(routes!(get_bundle)).routes(routes!(replay_bundle))
}

/// Ask what really happened. It changes no state, and can be asked again.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/outcome", tag = "outcomes", request_body = Option<OutcomeRequest>,
    params(("explain" = Option<bool>, Query, description = "Add `explanation`, the text of a failure")),
    responses((status = 200, description = "The verdict and its reasons", body = Outcome)))]
async fn get_outcome(
    State(app): State<App>,
    Found(sandbox): Found,
    uri: Uri,
    Document(request): Document,
) -> Result<Response, ApiError> {
    let explain = explanation::is_wanted(&uri)?;
    let asked = app.outcome(&sandbox, request, &[]).await?;
    let explained = if explain && !asked.outcome.passed {
        Some(explanation::added_to(&asked.outcome, &sandbox).await)
    } else {
        None
    };
    Ok(queue::run("reply", Cost::records(asked.outcome.bytes()), || {
        json_reply(explained.as_ref().unwrap_or(&asked.outcome))
    })
    .await)
}

/// Get the whole run as one document, which replays to the same outcome.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/bundle", tag = "outcomes",
    responses((status = 200, description = "With the latest outcome and its request, if no step has followed", body = Bundle)))]
pub async fn get_bundle(State(app): State<App>, Found(sandbox): Found) -> Response {
    let (run, review) = sandbox.reviewed().await;
    let (services, compiled, secrets) = (&app.services, &*sandbox.compiled, &sandbox.secrets);
    let text = || Draft { services, compiled, run: &run, secrets, about: review.about(&run) }.into_text();
    let (cost, bytes) = (Cost::UNBOUNDED, 2 * run.journal_bytes() + compiled.source.get().len());
    json_text_reply(queue::run("bundle", cost, || services.meter.build(cost, bytes, text)).await)
}

/// An outcome, with the journal of the replay.
#[derive(Debug, Serialize, ToSchema)]
struct Replay<'a> {
    #[serde(flatten)]
    outcome: Outcome,
    calls: Vec<CallView<'a>>,
}

/// Grade a bundle or a transcript, and say where today's replicas differ from its recording.
#[utoipa::path(post, path = "/v1/replay", tag = "outcomes", request_body = Bundle,
    responses((status = 200, description = "The outcome and the calls", body = Replay)))]
async fn replay_bundle(State(app): State<App>, Document(document): Document) -> Result<Response, ApiError> {
    let replayed = queue::run("replay", Cost::UNBOUNDED, || bundle::replay(&app.services, &document)).await?;
    let outcome = app.grade_replay(&replayed).await?;
    let text = || {
        let text = serde_json::to_string(&Replay { outcome, calls: replayed.run.call_views() }).unwrap_or_default();
        replayed.secrets().mask_json(&text).into_owned()
    };
    Ok(json_text_reply(queue::run("reply", replayed.run.cost(), text).await))
}

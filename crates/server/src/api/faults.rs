//! Arming, listing and disarming faults.

use axum::Json;
use axum::http::StatusCode;
use serde::Serialize;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::fault::{Armed, FaultSpec, FaultStatus};
use stuntbox_engine::queue::Cost;
use stuntbox_engine::sandbox::{Control, SandboxState};
use stuntbox_kit::matcher::has_regex;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::Found;
use crate::api::Document;
use crate::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(arm_fault, list_faults, disarm_faults))
}

/// Arm one more fault.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/faults", tag = "faults", request_body = FaultSpec,
    responses((status = 201, description = "The fault, with its defaults filled in", body = FaultStatus)))]
async fn arm_fault(
    Found(sandbox): Found,
    Document(fault): Document,
) -> Result<(StatusCode, Json<Option<FaultStatus>>), ApiError> {
    let cost = Cost::of(&fault) + Cost::unbounded_if(fault.get("state").is_some() || has_regex(&fault));
    let arm =
        |run: &mut SandboxState| run.control(Control::Arm { fault }).map(|()| run.faults().last().map(Armed::status));
    Ok((StatusCode::CREATED, Json(sandbox.with(cost, arm).await?)))
}

#[derive(Debug, Serialize, ToSchema)]
struct FaultList {
    faults: Vec<FaultStatus>,
}

/// List the armed faults, and how often each has fired.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/faults", tag = "faults",
    responses((status = 200, description = "In the order of arming", body = FaultList)))]
async fn list_faults(Found(sandbox): Found) -> Json<FaultList> {
    Json(FaultList { faults: sandbox.peek(|run| run.faults().iter().map(Armed::status).collect()).await })
}

/// Disarm every fault. The outcome does not mind one that is disarmed before it has fired.
#[utoipa::path(delete, path = "/v1/sandboxes/{id}/faults", tag = "faults", responses((status = 204, description = "None is armed")))]
async fn disarm_faults(Found(sandbox): Found) -> Result<StatusCode, ApiError> {
    sandbox.with(Cost::NONE, |run| run.control(Control::Disarm)).await?;
    Ok(StatusCode::NO_CONTENT)
}

//! What is in a sandbox and how it came to be: state, calls and changes.

use axum::Json;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use serde::{Serialize, Serializer};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::memory::{Weight, footprint};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{CallView, ChangeView, Control, SandboxState};
use stuntbox_kit::{Table, World};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::Found;
use crate::api::Document;
use crate::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_state, patch_state))
        .routes(routes!(get_collection))
        .routes(routes!(list_calls))
        .routes(routes!(list_changes))
}

/// `{id: record}`, in insertion order.
struct Records<'a>(&'a Table);

impl Serialize for Records<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter())
    }
}

/// `{collection: {id: record}}`.
struct Collections<'a>(&'a World);

impl Serialize for Collections<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.tables().iter().map(|table| (&table.collection().name, Records(table))))
    }
}

async fn show_state(run: &SandboxState) -> Response {
    let memory = run.world().tables().iter().map(|table| table.memory()).sum();
    export(run, memory, || Collections(run.world())).await
}

/// A reply of up to `bytes`.
async fn export<T: Serialize>(run: &SandboxState, bytes: usize, value: impl FnOnce() -> T) -> Response {
    let cost = Cost::bytes(bytes);
    queue::run("export", cost, || run.config.meter.build(cost, bytes, || Json(value()).into_response())).await
}

/// Read every collection.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/state", tag = "state",
    responses((status = 200, description = "{collection: {id: record}}", body = BTreeMap<String, BTreeMap<String, Object>>)))]
async fn get_state(Found(sandbox): Found) -> Response {
    show_state(&sandbox.snapshot().await).await
}

/// Change the state with a JSON merge patch. It never counts as the agent's doing.
#[utoipa::path(patch, path = "/v1/sandboxes/{id}/state", tag = "state",
    request_body = BTreeMap<String, Option<BTreeMap<String, Option<Object>>>>,
    responses((status = 200, description = "The new state", body = BTreeMap<String, BTreeMap<String, Object>>)))]
async fn patch_state(Found(sandbox): Found, Document(state): Document) -> Result<Response, ApiError> {
    let cost = Cost::bytes(Weight::of([&state]).memory + footprint::of_patch(&state));
    let patch = |run: &mut SandboxState| run.control(Control::Patch { state }).map(|()| run.clone());
    Ok(show_state(&sandbox.with(cost, patch).await?).await)
}

/// Read one collection.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/state/{collection}", tag = "state",
    responses((status = 200, description = "{id: record}", body = BTreeMap<String, Object>)))]
async fn get_collection(Found(sandbox): Found, Path((_, name)): Path<(String, String)>) -> Result<Response, ApiError> {
    let number = sandbox
        .compiled
        .config
        .catalog
        .collection_number(&name)
        .map_err(|problem| ApiError::new(404, "not_found", problem.message))?;
    let run = sandbox.snapshot().await;
    let table = &run.world().tables()[number];
    Ok(export(&run, table.memory(), || Records(table)).await)
}

#[derive(Debug, Serialize, ToSchema)]
struct CallList<'a> {
    calls: Vec<CallView<'a>>,
}

/// Read the journal: every call that the agent tried, and what became of it.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/calls", tag = "state",
    responses((status = 200, description = "In order", body = CallList)))]
async fn list_calls(Found(sandbox): Found) -> Response {
    let run = sandbox.snapshot().await;
    export(&run, run.journal_bytes(), || CallList { calls: run.call_views() }).await
}

#[derive(Debug, Serialize, ToSchema)]
struct ChangeList {
    changes: Vec<ChangeView>,
}

/// Read the agent's net effect on the state.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/changes", tag = "state",
    responses((status = 200, description = "One for each record that differs", body = ChangeList)))]
async fn list_changes(Found(sandbox): Found) -> Response {
    let run = sandbox.snapshot().await;
    let view = || run.changes().iter().map(|change| change.view(&run.config.catalog)).collect();
    export(&run, 2 * run.journal_bytes(), || ChangeList { changes: view() }).await
}

//! The life of a sandbox: create, list, describe, reset, fork, clock and delete.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{Control, SandboxState};
use stuntbox_formats::scenario::Scenario;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_wire::bearer;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::{Found, query};
use crate::api::Document;
use crate::app::{App, LiveSandbox, Replies, lock};

const MAX_PAGE_SIZE: u32 = 1000;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_sandbox, list_sandboxes))
        .routes(routes!(get_sandbox, delete_sandbox))
        .routes(routes!(reset_sandbox))
        .routes(routes!(fork_sandbox))
        .routes(routes!(advance_clock))
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Sandbox)]
struct SandboxView {
    /// For the test. Keep it from the agent.
    id: String,
    /// For the agent, as its bearer token or API key.
    token: String,
    /// For the agent, as its base URL. It needs no credential there.
    url: String,
    smtp: Smtp,
    /// The time on the sandbox's clock.
    #[schema(value_type = String, format = DateTime)]
    now: Timestamp,
    #[schema(required)]
    name: Option<String>,
    #[schema(required)]
    prompt: Option<String>,
    replicas: Vec<String>,
    /// How many calls the agent has made.
    calls: usize,
    ttl_seconds: u64,
}

/// Where the agent submits mail, with `token` as its password.
#[derive(Debug, Serialize, ToSchema)]
struct Smtp {
    host: String,
    port: u16,
}

async fn describe(app: &App, sandbox: &LiveSandbox) -> SandboxView {
    let (now, calls) = sandbox.peek(|run| (run.now(), run.calls().len())).await;
    let compiled = &sandbox.compiled;
    SandboxView {
        id: sandbox.id.to_string(),
        token: sandbox.token.to_string(),
        url: app.url_of(sandbox),
        smtp: Smtp { host: app.hosts.public_host.clone(), port: app.smtp_port },
        now,
        name: compiled.name.clone(),
        prompt: compiled.prompt.clone(),
        replicas: compiled.config.catalog.replicas().iter().map(|replica| replica.definition().name.clone()).collect(),
        calls,
        ttl_seconds: compiled.ttl.as_secs(),
    }
}

/// Create a sandbox from a scenario. An empty body gives the default world.
#[utoipa::path(post, path = "/v1/sandboxes", tag = "sandboxes", request_body = Option<Scenario>,
    params(("token" = Option<String>, Query, min_length = 16, max_length = 256, pattern = "^[A-Za-z0-9_-]+$",
        description = "The new sandbox's token, for an agent that outlives a test. The sandbox that was given it so before is removed."),
        ("test" = Option<String>, Query, description = "The name under which the server's cassette keeps this test's replies. By default it is the scenario's.")),
    responses((status = 201, description = "The new sandbox", body = SandboxView)))]
async fn create_sandbox(
    State(app): State<App>,
    uri: Uri,
    Document(scenario): Document,
) -> Result<(StatusCode, Json<SandboxView>), ApiError> {
    // An empty token is a variable that was not set, and is refused as any short one is.
    let mut tokens =
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).filter(|(name, _)| name == "token");
    let (token, None) = (tokens.next().map(|(_, token)| token.into_owned()), tokens.next()) else {
        return Err(Problem::at("token", "is given twice").into());
    };
    let test = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).find(|(name, _)| name == "test");
    let sandbox =
        app.create(&scenario, token.as_deref(), Replies::OfTest(test.as_ref().map(|(_, name)| &**name))).await?;
    Ok((StatusCode::CREATED, Json(describe(&app, &sandbox).await)))
}

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// The most sandboxes to give. A page never has more than 1,000.
    #[param(minimum = 1, default = 100)]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
struct SandboxList {
    sandboxes: Vec<SandboxView>,
    /// Null on the last page.
    #[schema(required)]
    next: Option<String>,
}

/// List the live sandboxes, oldest first. It always needs the admin key.
#[utoipa::path(get, path = "/v1/sandboxes", tag = "sandboxes", params(ListQuery), security(("admin_key" = [])),
    responses((status = 200, description = "One page", body = SandboxList)))]
async fn list_sandboxes(State(app): State<App>, uri: Uri, headers: HeaderMap) -> Result<Json<SandboxList>, ApiError> {
    if !app.admin_key.is(bearer(&headers)) {
        let message = "the list needs the admin key as a bearer token; it is in the link that `serve` printed";
        return Err(ApiError::new(401, "unauthorized", message));
    }
    let paging: ListQuery = query(&uri, &["limit"])?;
    let limit = match paging.limit.unwrap_or(100) {
        0 => return Err(Problem::at("limit", "must be 1 or more").into()),
        limit => limit.min(MAX_PAGE_SIZE) as usize,
    };
    let page = queue::run("list sandboxes", Cost::items(app.registry.live()), || {
        app.registry.page(&paging.after.unwrap_or_default(), limit + 1)
    })
    .await;
    let mut sandboxes = Vec::new();
    for sandbox in page.iter().take(limit) {
        sandboxes.push(describe(&app, sandbox).await);
    }
    let next = sandboxes.last().filter(|_| page.len() > limit).map(|last| last.id.clone());
    Ok(Json(SandboxList { sandboxes, next }))
}

/// Describe a sandbox.
#[utoipa::path(get, path = "/v1/sandboxes/{id}", tag = "sandboxes",
    responses((status = 200, description = "The sandbox", body = SandboxView)))]
async fn get_sandbox(State(app): State<App>, Found(sandbox): Found) -> Json<SandboxView> {
    Json(describe(&app, &sandbox).await)
}

/// Remove a sandbox.
#[utoipa::path(delete, path = "/v1/sandboxes/{id}", tag = "sandboxes", responses((status = 204, description = "It is gone")))]
async fn delete_sandbox(State(app): State<App>, Found(sandbox): Found) -> StatusCode {
    app.registry.remove(&sandbox.id);
    queue::run("free", sandbox.peek(|run| run.cost()).await, || drop(sandbox)).await;
    StatusCode::NO_CONTENT
}

/// A test that sends faults or state here would run without them, and might pass for that.
fn refuse_settings(route: &str, body: Result<Document, ApiError>) -> Result<(), Problem> {
    let key = body.ok().and_then(|Document(body)| body.as_object()?.keys().next().cloned());
    let message =
        format!("{route} takes no settings; make a new sandbox, or arm a fault or patch the state afterwards");
    key.map_or(Ok(()), |key| Err(Problem::at(key, message)))
}

/// Go back to the scenario's start, with its faults armed anew. The token stays.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/reset", tag = "sandboxes",
    responses((status = 200, description = "The sandbox", body = SandboxView)))]
async fn reset_sandbox(
    State(app): State<App>,
    Found(sandbox): Found,
    body: Result<Document, ApiError>,
) -> Result<Json<SandboxView>, ApiError> {
    refuse_settings("reset", body)?;
    let reset = |run: &mut SandboxState| {
        *sandbox.review() = Default::default();
        run.reset(sandbox.compiled.start())
    };
    let old = sandbox.with(Cost::NONE, reset).await;
    queue::run("free", old.cost(), || drop(old)).await;
    Ok(Json(describe(&app, &sandbox).await))
}

/// Make a new sandbox with this one's whole history.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/fork", tag = "sandboxes",
    responses((status = 201, description = "The new sandbox", body = SandboxView)))]
async fn fork_sandbox(
    State(app): State<App>,
    Found(sandbox): Found,
    body: Result<Document, ApiError>,
) -> Result<(StatusCode, Json<SandboxView>), ApiError> {
    refuse_settings("fork", body)?;
    let (run, review) = sandbox.reviewed().await;
    let fork = app.registry.add(sandbox.compiled.clone(), run, review)?;
    let model_hosts = lock(&sandbox.model_hosts).clone();
    *lock(&fork.model_hosts) = model_hosts;
    fork.secrets.note_all(&sandbox.secrets);
    Ok((StatusCode::CREATED, Json(describe(&app, &fork).await)))
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClockAdvance {
    advance_seconds: u64,
}

/// Move the clock forward. Delayed writes that fall due land.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/clock", tag = "sandboxes", request_body = ClockAdvance,
    responses((status = 200, description = "The sandbox, with its new time", body = SandboxView)))]
async fn advance_clock(
    State(app): State<App>,
    Found(sandbox): Found,
    Document(body): Document,
) -> Result<Json<SandboxView>, ApiError> {
    let ClockAdvance { advance_seconds } = typed(&body)?;
    sandbox.with(Cost::NONE, |run| run.control(Control::Clock { advance_seconds })).await?;
    Ok(Json(describe(&app, &sandbox).await))
}

//! What an agent's process needs in order to keep the vendors' real URLs.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::limits;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_proxy::Destination;
use stuntbox_wire::bearer;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Document;
use super::extract::Found;
use crate::app::{App, Placement, lock};

const MAX_MODEL_HOSTS: usize = 100;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_env)).routes(routes!(add_model_host)).routes(routes!(get_ca))
}

#[derive(Debug, Serialize, ToSchema)]
struct Environment {
    env: BTreeMap<String, String>,
    /// The hosts of models that the proxy lets through, as `HOST` or `HOST:PORT`. A `*` stands for any text.
    model_hosts: Vec<String>,
    /// The variables that name such a host. A name may have more words before it.
    model_variables: Vec<String>,
    /// The hosts that replicas serve, which no variable opens.
    vendor_hosts: Vec<String>,
    #[schema(inline)]
    cassette: CassetteUse,
}

/// What the server's `--cassette` and `--offline` come to.
#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum CassetteUse {
    None,
    Recording,
    Offline,
}

/// Get the variables that put an agent's process, on the server's machine, behind this sandbox's proxy.
#[utoipa::path(get, path = "/v1/sandboxes/{id}/env", tag = "sandboxes",
    responses((status = 200, description = "They name the proxy, a CA bundle and start-up hooks", body = Environment)))]
async fn get_env(State(app): State<App>, Found(sandbox): Found) -> Result<Json<Environment>, ApiError> {
    let failed = |error| ApiError::new(500, "internal_error", format!("interception cannot be set up: {error}"));
    let variables = || app.proxy_variables(&sandbox, Placement::OnTheMachine);
    let mut env = queue::run("files", Cost::UNBOUNDED, variables).await.map_err(failed)?;
    let own = [
        ("STUNTBOX_URL", app.url_of(&sandbox)),
        ("STUNTBOX_TOKEN", sandbox.token.to_string()),
        ("STUNTBOX_NOW", sandbox.config.now.to_string()),
        ("STUNTBOX_SMTP_HOST", app.hosts.public_host.clone()),
        ("STUNTBOX_SMTP_PORT", app.smtp_port.to_string()),
    ];
    let prompt = sandbox.compiled.prompt.as_deref().filter(|prompt| !prompt.contains('\0'));
    let prompt = prompt.map(|prompt| ("STUNTBOX_PROMPT", prompt.to_owned()));
    env.extend(own.into_iter().chain(prompt).map(|(name, value)| (name.to_owned(), value)));
    env.extend(app.stand_in_keys(&sandbox).await.into_iter().map(|(name, key)| (name.to_owned(), key.to_owned())));
    let exits = &app.interception.exits;
    Ok(Json(Environment {
        env,
        model_hosts: exits.model_hosts(),
        model_variables: exits.providers.variables().to_vec(),
        cassette: match &app.models.cassette {
            None => CassetteUse::None,
            Some(cassette) if cassette.is_offline => CassetteUse::Offline,
            Some(_) => CassetteUse::Recording,
        },
        vendor_hosts: app.vendors.hosts().into_iter().map(str::to_owned).collect(),
    }))
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ModelHost {
    /// As `--model-host` takes it.
    host: String,
}

/// Open one more model's host for this sandbox alone. It always needs the admin key, and a server that is only on loopback.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/model_hosts", tag = "sandboxes", request_body = ModelHost,
    security(("admin_key" = [])), responses((status = 204, description = "Requests to it go through the model's door")))]
async fn add_model_host(
    State(app): State<App>,
    Found(sandbox): Found,
    headers: HeaderMap,
    Document(body): Document,
) -> Result<StatusCode, ApiError> {
    if !app.admin_key.is(bearer(&headers)) {
        return Err(ApiError::new(401, "unauthorized", "to open a host needs the admin key as a bearer token"));
    }
    if !app.is_on_loopback_alone() {
        return Err(ApiError::new(
            403,
            "forbidden",
            "a server that others use opens only the hosts in its --model-host",
        ));
    }
    let host: Destination = typed::<ModelHost>(&body)?.host.parse().map_err(|why| Problem::at("host", why))?;
    let mut known = lock(&sandbox.model_hosts);
    if !app.interception.exits.may_be_a_models(&host, &app.vendors) {
        return Err(Problem::at(
            "host",
            "is a vendor's that a replica stands in for, or the server's own, or a proxy's",
        )
        .into());
    }
    if !known.contains(&host) {
        if known.len() == MAX_MODEL_HOSTS {
            return Err(
                limits::exceeded(429, format!("a sandbox has at most {MAX_MODEL_HOSTS} hosts of models")).into()
            );
        }
        known.push(host);
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Get the certificate of the proxy's CA, which is new at each start. It needs no key.
#[utoipa::path(get, path = "/ca.pem", tag = "server",
    responses((status = 200, description = "In PEM", body = String, content_type = "application/x-pem-file")))]
async fn get_ca(State(app): State<App>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/x-pem-file")], app.interception.authority.pem())
}

//! Signing in for a model, at a vendor whose token endpoint a replica stands in for.
//!
//! The model's real host would refuse a replica's token. So a request for a token that is meant for models goes to
//! the real endpoint first. The vendor's other hosts are still the replicas', whatever that token could do there.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::Url;
use serde_json::{Map, Value};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::json::{items, text};
use stuntbox_wire::Head;

use crate::app::App;
use stuntbox_relay::outbound;

const MAX_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum SignIn {
    Answered(Response),
    /// The request's body, for the door.
    LeftToTheDoor(Body),
}

/// Credentials that the real endpoint refuses are most likely made up, and so are the door's too.
pub(super) async fn try_for_a_model(app: &App, head: &Head, body: Body) -> SignIn {
    let place = format!("{}{}", head.interception().map_or("", |it| &it.host), head.path());
    let providers = app.interception.exits.open_providers();
    let Some(providers) = providers.filter(|all| head.method == Method::POST && all.signs_in_at(&place)) else {
        return SignIn::LeftToTheDoor(body);
    };
    let Ok(body) = axum::body::to_bytes(body, MAX_BYTES).await else {
        let error = ApiError::new(400, "invalid_request", "a request for a token must be whole, and under 64 KiB");
        return SignIn::Answered(error.into_response());
    };
    let given = parameters(&body);
    if providers.is_grant_for_models(&scopes(&given), text(&given, "client_id"))
        && let Ok(url) = Url::parse(&format!("https://{place}"))
    {
        match ask(url, head, body.clone()).await {
            Ok(response) => return SignIn::Answered(response),
            Err(error) => tracing::info!("the real token endpoint gave no token for a model: {}", error.without_url()),
        }
    }
    SignIn::LeftToTheDoor(body.into())
}

fn parameters(body: &[u8]) -> Value {
    let form = || form_urlencoded::parse(body).map(|(name, value)| (name.into_owned(), Value::from(value))).collect();
    serde_json::from_slice::<Map<String, Value>>(body).unwrap_or_else(|_| form()).into()
}

/// From the request itself, and from the claims of its signed assertion.
fn scopes(given: &Value) -> Vec<String> {
    let claims = text(given, "assertion").split('.').nth(1).unwrap_or_default().trim_end_matches('=');
    let claims = parameters(&BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap_or_default());
    let lists =
        items(given, "scope").iter().filter_map(Value::as_str).chain([given, &claims].map(|it| text(it, "scope")));
    lists.flat_map(str::split_whitespace).map(str::to_owned).collect()
}

async fn ask(url: Url, head: &Head, body: Bytes) -> reqwest::Result<Response> {
    let mut request = outbound::builder(&url).build()?.post(url).timeout(PATIENCE).body(body);
    for name in [header::CONTENT_TYPE, header::AUTHORIZATION] {
        if let Some(value) = head.headers.get(&name) {
            request = request.header(name, value);
        }
    }
    let reply = request.send().await?.error_for_status()?;
    Ok((reply.status(), [(header::CONTENT_TYPE, "application/json")], reply.bytes().await?).into_response())
}

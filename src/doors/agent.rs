//! Which sandbox a request at a door is for.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use stuntbox_kit::ToolError;

use crate::error::ApiError;
use crate::sandbox::Sandbox;
use crate::server::{App, PathToken, bearer};

/// The headers and query parameters in which vendors' SDKs send an API key.
const KEY_HEADERS: [&str; 2] = ["x-api-key", "x-goog-api-key"];
const KEY_PARAMETERS: [&str; 5] = ["appid", "apikey", "key", "access_token", "token"];

/// To give the 401 in a vendor's own form, extract `Result<Agent, ApiError>`.
pub struct Agent {
    pub sandbox: Arc<Sandbox>,
    /// From the `Idempotency-Key` header.
    pub idempotency_key: Option<String>,
}

impl FromRequestParts<App> for Agent {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        Self::of(app, parts.extensions.get().map(|PathToken(token)| token.as_str()), parts)
    }
}

impl Agent {
    pub fn of(app: &App, token_in_path: Option<&str>, parts: &Parts) -> Result<Self, ApiError> {
        // Under a sandbox's URL any credential is ignored, since an SDK insists on sending one.
        let sandbox = match token_in_path {
            Some(token) => app.registry.by_token(token),
            None => {
                let in_headers = KEY_HEADERS.iter().filter_map(|name| parts.headers.get(*name)?.to_str().ok());
                let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
                let mut in_query =
                    query.filter(|(name, _)| KEY_PARAMETERS.iter().any(|known| known.eq_ignore_ascii_case(name)));
                let found =
                    bearer(&parts.headers).into_iter().chain(in_headers).find_map(|token| app.registry.by_token(token));
                found.or_else(|| in_query.find_map(|(_, token)| app.registry.by_token(&token)))
            }
        };
        let refusal = || {
            ToolError::new(
                401,
                "unauthorized",
                "the token is missing, wrong or expired; use the sandbox's url, or its token as the API key",
            )
        };
        let idempotency_key =
            parts.headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
        Ok(Self { sandbox: sandbox.ok_or_else(refusal)?, idempotency_key })
    }
}

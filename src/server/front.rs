//! The first stop of every request: the guards, and the choice between the test's API and the agent's.

use std::net::IpAddr;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::{IntoResponse, Response};
use stuntbox_kit::json::shorten;
use tower::ServiceExt;

use super::App;
use crate::doors::Agent;
use crate::error::ApiError;
use crate::{api, doors};

/// The token in `/s/TOKEN/…`. The router sees the rest of the path.
#[derive(Debug, Clone)]
pub struct PathToken(pub String);

#[derive(Clone)]
pub(super) struct Front {
    pub app: App,
    /// `/v1` and the server's own pages. It hands anything else to the doors.
    root: Router,
    doors: Router,
}

impl Front {
    pub fn new(app: App) -> Self {
        let finish = |router: Router<App>| router.method_not_allowed_fallback(wrong_method).with_state(app.clone());
        let doors = finish(doors::routes().fallback(no_route));
        let at_root = doors.clone();
        let otherwise = move |request: Request| async move {
            // Open-Meteo's paths start with /v1 too, and are under a sandbox's URL only.
            if is_control(request.uri().path()) {
                no_route(request.method().clone(), request.uri().clone()).await.into_response()
            } else {
                route(at_root, request).await
            }
        };
        Self { root: finish(api::routes().fallback(otherwise)), doors, app }
    }

    pub async fn answer(&self, request: Request, local: IpAddr) -> Response {
        if let Err(error) = self.app.hosts.check(request.headers(), local) {
            return error.into_response();
        }
        let (head, body) = request.into_parts();
        let (token, path) = split_token(head.uri.path());
        if let Some(door) = doors::Direct::at(path) {
            return door.answer(Agent::of(&self.app, token, &head), &head, body).await;
        }
        let inner = token.map(|token| (PathToken(token.to_owned()), with_path(&head.uri, path)));
        let mut request = Request::from_parts(head, body);
        if let Some((token, Some(uri))) = inner {
            *request.uri_mut() = uri;
            request.extensions_mut().insert(token);
            return route(self.doors.clone(), request).await;
        }
        if is_control(request.uri().path()) && !self.app.admits(bearer(request.headers())) {
            return ApiError::new(401, "unauthorized", "this route needs the admin key as a bearer token")
                .into_response();
        }
        if let Some(refusal) = crate::pages::inspector_guard(&self.app, request.uri(), request.headers()) {
            return refusal;
        }
        route(self.root.clone(), request).await
    }
}

/// Whether a path at the root needs the admin key.
fn is_control(path: &str) -> bool {
    path == "/metrics" || path == "/v1" || path.starts_with("/v1/")
}

async fn route(router: Router, request: Request) -> Response {
    let Ok(response) = router.oneshot(request).await;
    response
}

/// The token in a sandbox's URL, if the path starts with one, and the rest of the path.
fn split_token(path: &str) -> (Option<&str>, &str) {
    let Some(after_prefix) = path.strip_prefix("/s/") else { return (None, path) };
    let (token, rest) = after_prefix.split_at(after_prefix.find('/').unwrap_or(after_prefix.len()));
    // An SDK that was given `url/` may add `/path` to it.
    let slashes = rest.len() - rest.trim_start_matches('/').len();
    (Some(token), if slashes == 0 { "/" } else { &rest[slashes - 1..] })
}

fn with_path(uri: &Uri, path: &str) -> Option<Uri> {
    uri.query().map_or_else(|| path.parse(), |query| format!("{path}?{query}").parse()).ok()
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn no_route(method: Method, uri: Uri) -> ApiError {
    let path = shorten(uri.path(), 200);
    ApiError::new(
        404,
        "not_found",
        format!("there is no route {method} {path}; /docs at the server's root lists the routes"),
    )
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    ApiError::wrong_method(&method, uri.path())
}

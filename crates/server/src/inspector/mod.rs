//! The inspector: the live sandboxes, and what happened in each. It is the test's view, so it
//! needs the admin key where there is one.

mod changes;
mod filter;
mod label;
mod list;
mod outcome;
mod run;
mod timeline;
pub mod verdicts;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use axum::response::Response;
use axum::routing::{get, post};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{Markup, html};
use stuntbox_engine::error::ApiError;
use stuntbox_wire::html::frame::{self, Theme};
use stuntbox_wire::html::paging::Query;
use stuntbox_wire::{UserPage, bearer};

use crate::api::{Found, get_bundle};
use crate::app::App;
use crate::doors::pages::{self, Viewer};

static INSPECTOR: LazyLock<Theme> = LazyLock::new(|| Theme::new(include_str!("style.css")));

/// A handler takes the sandbox like this to show a missing one as a page.
type MaybeFound = Result<Found, ApiError>;

pub(crate) fn routes(user_pages: &Arc<[UserPage]>) -> Router<App> {
    let router = Router::new()
        .route("/", get(index))
        .route("/inspect/{id}", get(inspect))
        .route("/inspect/{id}/", get(async |uri: Uri| pages::without_slash(&uri)))
        .route("/inspect/{id}/label", post(label::receive))
        .route("/inspect/{id}/bundle", get(get_bundle));
    Viewer::of_each(user_pages).map(Arc::new).fold(router, |router, viewer| {
        let path = format!("/inspect/{{id}}/{}", viewer.path());
        let router = router.route(&format!("{path}/"), get(async |uri: Uri| pages::without_slash(&uri)));
        router.route(&path, get(move |sought, uri, headers| preview(viewer, sought, uri, headers)))
    })
}

/// The 401 for a request to the inspector that lacks the admin key.
///
/// A browser can send no bearer token, so the key may also be the password of HTTP Basic. That
/// opens only these routes, and the `Origin` guard keeps other sites from posting to them.
pub(crate) fn guard(app: &App, uri: &Uri, headers: &HeaderMap) -> Option<Response> {
    let is_inspector = uri.path() == "/" || uri.path().starts_with("/inspect/");
    if !is_inspector || app.admits(bearer(headers)) || app.admits(password(headers).as_deref()) {
        return None;
    }
    let message = "the inspector needs the admin key: as the password, with any user name, or as a bearer token";
    let mut response = refuse(uri, headers, ApiError::new(401, "unauthorized", message));
    let challenge = HeaderValue::from_static("Basic realm=\"stuntbox: the password is the admin key\"");
    response.headers_mut().append(header::WWW_AUTHENTICATE, challenge);
    Some(response)
}

fn password(headers: &HeaderMap) -> Option<String> {
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair = BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(String::from_utf8_lossy(&pair).split_once(':')?.1.to_owned())
}

async fn index(State(app): State<App>, uri: Uri, headers: HeaderMap) -> Response {
    match list::content(&app, &Query::of(&uri)).await {
        Ok(content) => INSPECTOR.page("Sandboxes · stuntbox", &bar(&uri), &content),
        Err(error) => refuse(&uri, &headers, error),
    }
}

async fn inspect(State(app): State<App>, sought: MaybeFound, uri: Uri, headers: HeaderMap) -> Response {
    let shown = async {
        let Found(sandbox) = sought?;
        let content = run::content(&app, &sandbox, &Query::of(&uri)).await?;
        Ok(INSPECTOR.page(&format!("{} · stuntbox", list::title(&app, &sandbox)), &bar(&uri), &content))
    };
    shown.await.unwrap_or_else(|error| refuse(&uri, &headers, error))
}

/// The end user's page, of the true state. To look from here uses up no stale read.
async fn preview(viewer: Arc<Viewer>, sought: MaybeFound, uri: Uri, headers: HeaderMap) -> Response {
    let shown = async { viewer.show(&sought?.0, &uri, false).await };
    shown.await.unwrap_or_else(|error| refuse(&uri, &headers, error))
}

fn refuse(uri: &Uri, headers: &HeaderMap, error: ApiError) -> Response {
    INSPECTOR.refusal(headers, &bar(uri), error)
}

fn bar(uri: &Uri) -> Markup {
    let root = format!("./{}", "../".repeat(uri.path().matches('/').count().saturating_sub(1)));
    html! {
        a.brand href=(root) { (frame::brand()) }
        nav aria-label="Server" {
            a href=(root) aria-current=[(uri.path() == "/").then_some("page")] { "Sandboxes" }
            a href={ (root) "docs/" } { "API" }
        }
    }
}

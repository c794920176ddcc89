//! The inspector: the live sandboxes, and what happened in each. It is the test's view, so it
//! needs the admin key, or a sandbox's id.

pub mod access;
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
use axum::http::{HeaderMap, Uri};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{get, post};
use maud::{Markup, html};
use stuntbox_engine::error::ApiError;
use stuntbox_wire::UserPage;
use stuntbox_wire::html::frame::{self, Theme};
use stuntbox_wire::html::paging::Query;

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
    let router = Viewer::of_each(user_pages).map(Arc::new).fold(router, |router, viewer| {
        let path = format!("/inspect/{{id}}/{}", viewer.path());
        let router = router.route(&format!("{path}/"), get(async |uri: Uri| pages::without_slash(&uri)));
        router.route(&path, get(move |sought, uri, headers| preview(viewer, sought, uri, headers)))
    });
    router.route_layer(map_response(access::keep_address_private))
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
    let list = access::link(&Query::of(uri), &root);
    html! {
        a.brand href=(list) { (frame::brand()) }
        nav aria-label="Server" {
            a href=(list) aria-current=[(uri.path() == "/").then_some("page")] { "Sandboxes" }
            a href={ (root) "docs/" } { "API" }
        }
    }
}

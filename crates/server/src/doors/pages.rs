//! The pages that the end user would look at, each inside the frame that they share.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::Sandbox;
use stuntbox_kit::{Catalog, ToolError, World};
use stuntbox_wire::html::frame::{self, Theme};
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::{Answer, Door, DoorRequest, Download, Handler, Head, Serving, UserPage};

const PAGE_SIZE: usize = 50;

pub(super) fn doors(all: &Arc<[UserPage]>) -> impl Iterator<Item = Door> {
    Viewer::of_each(all).map(|viewer| {
        let path = format!("/{}", viewer.path());
        let methods = &[Method::GET, Method::HEAD];
        Door::new(Via::HTTP, viewer).route(methods, format!("{path}/")).route(methods, path)
    })
}

/// A page's links are relative, so it has one address.
pub fn without_slash(uri: &Uri) -> Response {
    let last = uri.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    Redirect::to(&Query::of(uri).link(&format!("../{last}"))).into_response()
}

/// Those of `all` whose replica a sandbox has.
pub fn of<'a>(all: &'a [UserPage], catalog: &Catalog) -> impl Iterator<Item = &'a UserPage> {
    all.iter()
        .filter(|shown| catalog.replicas().iter().any(|replica| replica.definition().name == shown.page.replica()))
}

/// Shows one page, with links to the others.
pub struct Viewer {
    shown: UserPage,
    all: Arc<[UserPage]>,
    look: Theme,
}

impl Viewer {
    pub fn of_each(all: &Arc<[UserPage]>) -> impl Iterator<Item = Self> {
        let look = |shown: &UserPage| Theme::new(&[":root { --width: 920px; }\n", shown.style].concat());
        all.iter().map(move |shown| Self { shown: *shown, all: all.clone(), look: look(shown) })
    }

    pub fn path(&self) -> &'static str {
        self.shown.page.path()
    }

    /// Only a view that `is_counted` can be stale. One that is refused is never counted, nor is a file.
    pub async fn show(&self, sandbox: &Sandbox, uri: &Uri, is_counted: bool) -> Result<Response, ApiError> {
        if uri.path().ends_with('/') {
            return Ok(without_slash(uri));
        }
        let UserPage { page, title, check, content, .. } = self.shown;
        let (query, catalog) = (Query::of(uri), &sandbox.config.catalog);
        let pager = Pager::new(&query, "page", PAGE_SIZE)?;
        check(&query)?;
        let file = self.shown.file.filter(|_| query.get("file").is_some());
        let is_counted = is_counted && file.is_none();
        let respond = |content: Markup| self.look.page(title, &self.bar(catalog, uri, &query), &content);
        if of(&self.all, catalog).all(|present| present.page != page) {
            let absent = format!("This sandbox has no {} service, so it has no {}.", page.replica(), page.path());
            let content = html! { h1 { (title) } (frame::empty(&absent)) };
            return Ok((StatusCode::NOT_FOUND, respond(content)).into_response());
        }
        let world: World =
            sandbox.with(Cost::NONE, |run| if is_counted { run.view(page) } else { run.world().clone() }).await;
        let world = catalog.replica_named(page.replica()).map(|replica| replica.own_view(&world)).unwrap_or(world);
        if let Some(find) = file {
            let found = queue::run("page", Cost::UNBOUNDED, || find(&world, &query)).await;
            return found.map(to_save).ok_or_else(|| ApiError::new(404, "not_found", "there is no such file"));
        }
        Ok(queue::run("page", Cost::UNBOUNDED, || respond(content(&world, &query, pager))).await)
    }

    fn bar(&self, catalog: &Catalog, uri: &Uri, query: &Query) -> Markup {
        let inspected = uri.path().strip_prefix("/inspect/").and_then(|rest| rest.split('/').next());
        let kept = query.without(&["page"]).without(self.shown.parameters);
        html! {
            span.brand { (frame::brand()) }
            nav aria-label="Services" {
                @for each in of(&self.all, catalog) {
                    a href=(kept.link(each.page.path())) aria-current=[(each.page == self.shown.page).then_some("page")] { (each.title) }
                }
            }
            @if let Some(id) = inspected { a.button.back href=(link(query, &format!("../{id}"))) { "Back to the run" } }
        }
    }
}

/// An agent may have written the file, so a browser must never show it as a page of this origin.
fn to_save(Download { name, content }: Download) -> Response {
    let name = stuntbox_kit::json::shorten(if name.is_empty() { "file" } else { &name }, 200);
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, &disposition),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, content).into_response()
}

impl Handler for Viewer {
    fn answer<'a>(&'a self, request: &'a mut DoorRequest, head: &'a Head, _: Body) -> Serving<'a, Answer> {
        request.means_calls(Vec::new());
        // A HEAD shows nothing, so it must not use up a stale read.
        let is_counted = head.method == Method::GET;
        Box::pin(async move { self.show(request.sandbox(), head.uri(), is_counted).await.map_err(|error| error.0) })
    }

    fn error(&self, error: ToolError, head: &Head) -> Response {
        self.look.refusal(&head.headers, &html! { span.brand { (frame::brand()) } }, ApiError(error))
    }
}

/// The parameter in which a drawn admin key goes from page to page.
pub(crate) const KEY: &str = "key";

/// A link to a page of the inspector, from one that was asked for with `query`.
pub(crate) fn link(query: &Query, path: &str) -> String {
    query.only(KEY).link(path)
}

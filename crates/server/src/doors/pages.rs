//! The pages that the end user would look at, each inside the frame that they share.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::door::Via;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::Sandbox;
use stuntbox_kit::{Catalog, ToolError, World};
use stuntbox_wire::html::frame::{self, Theme};
use stuntbox_wire::html::paging::{Pager, Query};
use stuntbox_wire::{Answer, Door, DoorRequest, Handler, Head, Serving, UserPage};

const PAGE_SIZE: usize = 50;

pub(super) fn doors(all: &Arc<[UserPage]>) -> impl Iterator<Item = Door> {
    Viewer::of_each(all).map(|viewer| {
        let path = format!("/{}", viewer.path());
        Door::new(Via::HTTP, viewer).route(&[Method::GET, Method::HEAD], path)
    })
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

    /// Only a view that `is_counted` can be stale. One that is refused is never counted.
    pub async fn show(&self, sandbox: &Sandbox, uri: &Uri, is_counted: bool) -> Result<Response, ApiError> {
        let UserPage { page, title, check, content, .. } = self.shown;
        let (query, catalog) = (Query::of(uri), &sandbox.config.catalog);
        let pager = Pager::new(&query, "page", PAGE_SIZE)?;
        check(&query)?;
        let respond = |content: Markup| self.look.page(title, &self.bar(catalog, &query), &content);
        if of(&self.all, catalog).all(|present| present.page != page) {
            let absent = format!("This sandbox has no {} service, so it has no {}.", page.replica(), page.path());
            let content = html! { h1 { (title) } (frame::empty(&absent)) };
            return Ok((StatusCode::NOT_FOUND, respond(content)).into_response());
        }
        let world: World = sandbox.with(|run| if is_counted { run.view(page) } else { run.world().clone() }).await;
        let world = catalog.replica_named(page.replica()).map(|replica| replica.own_view(&world)).unwrap_or(world);
        Ok(run_blocking(Cost::UNBOUNDED, || respond(content(&world, &query, pager))))
    }

    fn bar(&self, catalog: &Catalog, query: &Query) -> Markup {
        let kept = query.without(&["page"]).without(self.shown.parameters);
        html! {
            span.brand { (frame::brand()) }
            nav aria-label="Services" {
                @for each in of(&self.all, catalog) {
                    a href=(kept.link(each.page.path())) aria-current=[(each.page == self.shown.page).then_some("page")] { (each.title) }
                }
            }
        }
    }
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

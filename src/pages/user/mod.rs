//! The pages that the end user would look at. They are made from a world alone, so they cannot
//! give away the sandbox's id, checks, reference or faults.

mod inbox;
mod itinerary;

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::{Markup, html};
use stuntbox_kit::{Catalog, World};

use super::frame::{self, USER};
use super::paging::{Pager, Query};
use crate::doors::Agent;
use crate::error::ApiError;
use crate::sandbox::{Page, Sandbox, off_the_workers};
use crate::server::App;

const PAGE_SIZE: usize = 50;

pub fn routes() -> Router<App> {
    Page::ALL.into_iter().fold(Router::new(), |router, page| {
        let door = move |agent, method, uri, headers| door(page, agent, method, uri, headers);
        router.route(&format!("/{}", path(page)), get(door))
    })
}

async fn door(page: Page, agent: Result<Agent, ApiError>, method: Method, uri: Uri, headers: HeaderMap) -> Response {
    // A HEAD shows nothing, so it must not use up a stale read.
    let shown = async { show(page, &agent?.sandbox, &uri, method == Method::GET).await };
    shown.await.unwrap_or_else(|error| USER.refusal(&headers, &html! { span.brand { (frame::brand()) } }, error))
}

/// Only a view that `is_counted` can be stale. One that is refused is never counted.
pub async fn show(page: Page, sandbox: &Sandbox, uri: &Uri, is_counted: bool) -> Result<Response, ApiError> {
    let (query, catalog) = (Query::of(uri), &sandbox.plan.stage.catalog);
    let (pager, folder) = (Pager::new(&query, "page", PAGE_SIZE)?, inbox::Folder::of(&query)?);
    let respond = |content: Markup| USER.page(title(page), &bar(page, catalog, &query), &content);
    if !has(catalog, page) {
        let absent = format!("This sandbox has no {} service, so it has no {}.", page.replica(), path(page));
        let content = html! { h1 { (title(page)) } (frame::empty(&absent)) };
        return Ok((StatusCode::NOT_FOUND, respond(content)).into_response());
    }
    let world: World = sandbox.with(|run| if is_counted { run.view(page) } else { run.world().clone() }).await;
    Ok(off_the_workers(true, || {
        respond(match page {
            Page::Itinerary => itinerary::content(&world, pager),
            Page::Inbox => inbox::content(&world, folder, &query, pager),
        })
    }))
}

pub fn has(catalog: &Catalog, page: Page) -> bool {
    catalog.replicas().iter().any(|replica| replica.definition().name == page.replica())
}

pub fn path(page: Page) -> &'static str {
    page.name().trim_end_matches("_page")
}

pub fn title(page: Page) -> &'static str {
    match page {
        Page::Itinerary => "Itinerary",
        Page::Inbox => "Inbox",
    }
}

fn bar(current: Page, catalog: &Catalog, query: &Query) -> Markup {
    let kept = query.without(&["page", "folder", "mail"]);
    html! {
        span.brand { (frame::brand()) }
        nav aria-label="Services" {
            @for page in Page::ALL.into_iter().filter(|page| has(catalog, *page)) {
                a href=(kept.link(path(page))) aria-current=[(page == current).then_some("page")] { (title(page)) }
            }
        }
    }
}

//! What a person sees who opens a sandbox's bare URL. Like the end user's pages, it gives away nothing of the test.

use std::sync::LazyLock;

use axum::http::Method;
use axum::response::Response;
use maud::html;
use stuntbox_engine::error::ApiError;
use stuntbox_kit::words::counted;
use stuntbox_wire::html::frame::{self, Theme};
use stuntbox_wire::{Head, Sandboxes};

use super::pages;
use crate::app::App;

static HOME: LazyLock<Theme> = LazyLock::new(|| {
    Theme::new(
        ":root { --width: 920px; }\nsection { margin-top: 22px; }\nh2 { margin-bottom: 8px; }\n\
         section nav { display: flex; flex-wrap: wrap; gap: 8px; }\ntbody tr:first-child { border: 0; }\n\
         td:first-child { white-space: nowrap; }\n",
    )
});

/// None unless this is a browser's request for that URL.
pub(crate) fn page(app: &App, head: &Head) -> Option<Response> {
    let is_wanted = head.method == Method::GET && head.path() == "/" && frame::is_browser(&head.headers);
    let token = head.path_token().filter(|_| is_wanted)?;
    let bar = html! { span.brand { (frame::brand()) } };
    let Some(sandbox) = app.registry.by_token(token) else {
        let message = "there is no sandbox at this URL; it may have been deleted, or have expired";
        return Some(HOME.refusal(&head.headers, &bar, ApiError::new(404, "not_found", message)));
    };
    let base = if head.uri().path().ends_with('/') { "./".to_owned() } else { format!("{token}/") };
    let shown: Vec<_> = pages::of(&app.pages, &sandbox.config.catalog).collect();
    let tools = counted(sandbox.config.listed_tools().count(), "tool");
    let content = html! {
        div.heading { h1 { "A sandbox" } p.muted { "This address is the base URL for an agent." } }
        @if !shown.is_empty() {
            section {
                h2 { "What the end user sees" }
                nav aria-label="Services" { @for each in shown { a.button href={ (base) (each.page.path()) } { (each.title) } } }
            }
        }
        section {
            h2 { "What the agent calls, under this address" }
            div.card.scrolls {
                table {
                    tbody {
                        tr { td { a href={ (base) "tools" } { code { "GET /tools" } } } td { "lists its " (tools) ", as JSON" } }
                        tr { td { code { "POST /tools/NAME" } } td { "calls one, with its arguments as JSON" } }
                        tr { td { code { "POST /mcp" } } td { "offers them as an MCP server" } }
                    }
                }
            }
        }
    };
    Some(HOME.page("A sandbox · stuntbox", &bar, &content))
}

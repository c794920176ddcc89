//! What every page has around it: the head, the style sheet, and the policy that allows nothing else.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use stuntbox_engine::error::ApiError;
use stuntbox_kit::words::capital;

/// Each kind of page has only its own rules, so the end user's pages never even name a fault.
pub struct Theme {
    css: String,
    /// The Content-Security-Policy. It knows the style sheet by its hash, so `style` attributes do not work.
    policy: String,
}

impl Theme {
    pub fn new(own_rules: &str) -> Self {
        // A browser hashes what it has parsed, in which a checkout's CRLF has become LF.
        let css = [include_str!("base.css"), own_rules].concat().replace('\r', "");
        let hash = BASE64_STANDARD.encode(ring::digest::digest(&ring::digest::SHA256, css.as_bytes()));
        Self {
            css,
            policy: format!("default-src 'none'; style-src 'sha256-{hash}'; form-action 'self'; base-uri 'none'"),
        }
    }

    /// The policy is in the document too, so that it holds for a page that was saved to a file.
    pub fn document(&self, title: &str, bar: &Markup, content: &Markup) -> String {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(self.policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) }
                    style { (PreEscaped(&self.css)) }
                }
                body {
                    a.skip href="#content" { "Skip to the content" }
                    header.bar { div { (bar) } }
                    main #content { (content) }
                }
            }
        }
        .into_string()
    }

    pub fn page(&self, title: &str, bar: &Markup, content: &Markup) -> Response {
        let policy = format!("{}; frame-ancestors 'none'", self.policy);
        let headers = [
            (header::CONTENT_TYPE, "text/html; charset=utf-8"),
            (header::CONTENT_SECURITY_POLICY, &policy),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // With no-referrer a form would be sent with `Origin: null`, which the server refuses.
            (header::REFERRER_POLICY, "same-origin"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        (headers, self.document(title, bar, content)).into_response()
    }

    /// An error as a page for a browser, and in the API's form for anything else.
    pub fn refusal(&self, request: &HeaderMap, bar: &Markup, error: ApiError) -> Response {
        if !is_browser(request) {
            return error.into_response();
        }
        let status = StatusCode::from_u16(error.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let title = status.canonical_reason().unwrap_or("Error");
        let content = html! { div.card.empty { h1 { (title) } p { (capital(&error.0.message)) } } };
        (status, self.page(title, bar, &content)).into_response()
    }
}

pub fn is_browser(request: &HeaderMap) -> bool {
    request.get(header::ACCEPT).and_then(|kinds| kinds.to_str().ok()).is_some_and(|kinds| kinds.contains("text/html"))
}

/// The product's mark and name.
pub fn brand() -> Markup {
    html! {
        svg width="20" height="20" viewBox="0 0 20 20" aria-hidden="true" {
            rect x="1" y="1" width="18" height="18" rx="5" {}
            path d="M11.2 4 6 11h3.4l-.6 5L14 9h-3.4z" {}
        }
        "stuntbox"
    }
}

/// What stands where a list has nothing in it.
pub fn empty(what: &str) -> Markup {
    html! { p.card.empty { (what) } }
}

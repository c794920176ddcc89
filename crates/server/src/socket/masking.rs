//! Masking the keys in what the server's own routes tell of a run. It is done here, so that no new route can forget it.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use axum::body::to_bytes;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::Response;
use maud::html;
use regex::{Captures, Regex};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::secrets::Secrets;

use crate::app::{App, LiveSandbox};

/// Whose keys a reply may hold.
pub(super) enum Subject {
    One(Arc<LiveSandbox>),
    /// The inspector's list and the gate's verdict, which show only what tests wrote.
    All,
}

impl Subject {
    /// None for a reply that is sent as it is.
    pub fn of(app: &App, path: &str) -> Option<Self> {
        if path == "/" || path == "/v1/gate" {
            return Some(Self::All);
        }
        let rest = path.strip_prefix("/v1/sandboxes/").or_else(|| path.strip_prefix("/inspect/"))?;
        let (name, route) = rest.split_once('/').unwrap_or((rest, ""));
        let is_left_alone = match route {
            // These give the prompt and the variables, which the test passes on to its agent.
            "" | "reset" | "fork" | "clock" | "env" => path.starts_with("/v1/"),
            // These mask their own keys.
            "bundle" | "test/outcome" => true,
            // It is there for a test's own checks.
            _ => route.split('/').next() == Some("state"),
        };
        if is_left_alone { None } else { app.find(name).map(Self::One) }
    }

    pub async fn mask(self, response: Response) -> Response {
        let inherited = Secrets::new();
        let secrets = if let Self::One(sandbox) = &self { &sandbox.secrets } else { &inherited };
        if secrets.is_empty() {
            return response;
        }
        let (mut parts, body) = response.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
        let kind = parts.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        let Some(masked) = queue::run("reply", Cost::bytes(body.len()), || mask_body(&body, kind, secrets)).await
        else {
            return Response::from_parts(parts, body.into());
        };
        parts.headers.remove(CONTENT_LENGTH);
        Response::from_parts(parts, masked.into())
    }
}

/// None if it stays as it is, as a file that is no text does.
fn mask_body(body: &[u8], kind: &str, secrets: &Secrets) -> Option<String> {
    let text = str::from_utf8(body).ok()?;
    let masked = match kind.split(';').next() {
        Some("application/json") => secrets.mask_json(text),
        Some("text/html") => mask_page(text, secrets),
        _ => secrets.mask(text),
    };
    if let Cow::Owned(masked) = masked { Some(masked) } else { None }
}

/// Each text of one of our own pages is masked as it was before it was escaped. The style sheet must keep its hash.
fn mask_page<'a>(page: &'a str, secrets: &Secrets) -> Cow<'a, str> {
    static PART: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?<style><style>[^<]*)|(?<tag><[^>]*>)|[^<]+").expect("a fixed pattern"));
    PART.replace_all(page, |part: &Captures<'_>| match &part[0] {
        style if part.name("style").is_some() => style.to_owned(),
        tag if part.name("tag").is_some() => secrets.mask_name(tag).into_owned(),
        text => {
            let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
            html! { (secrets.mask(&text)) }.into_string()
        }
    })
}

//! Who may see the inspector, and how a drawn admin key travels from page to page.
//!
//! It travels in the query of each link. A cookie would go to every other port of the host, and so to any server that
//! an agent starts there. A page repeats only the key that it was asked with, so an id never leads to the key.

use axum::http::{HeaderMap, HeaderValue, Uri, header};
use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stuntbox_engine::error::ApiError;
use stuntbox_wire::bearer;
use stuntbox_wire::html::paging::Query;

use super::refuse;
use crate::app::App;
pub(super) use crate::doors::pages::{KEY, link};

/// The address of the list with the key in it, if the server drew that.
pub fn entrance(app: &App, server_url: &str) -> Option<String> {
    app.admin_key.is_drawn().then(|| format!("{server_url}/?{KEY}={}", app.admin_key.text()))
}

/// The 401 for a request to the inspector that lacks the admin key.
///
/// A browser can send no bearer token, so the key may also be the password of HTTP Basic. That
/// opens only these routes, and the `Origin` guard keeps other sites from posting to them.
pub(crate) fn guard(app: &App, uri: &Uri, headers: &HeaderMap) -> Option<Response> {
    let key = &app.admin_key;
    let needs_key = uri.path() == "/" || !key.is_drawn() && uri.path().starts_with("/inspect/");
    if !needs_key || key.is(bearer(headers)) || key.is(password(headers).as_deref()) {
        return None;
    }
    let refusal = |message| refuse(uri, headers, ApiError::new(401, "unauthorized", message));
    if key.is_drawn() {
        let message =
            "the list of sandboxes needs the admin key; open the link that `stuntbox serve` printed at its start";
        return (!key.is(Query::of(uri).get(KEY))).then(|| refusal(message));
    }
    let mut response =
        refusal("the inspector needs the admin key: as the password, with any user name, or as a bearer token");
    let challenge = HeaderValue::from_static("Basic realm=\"stuntbox: the password is the admin key\"");
    response.headers_mut().append(header::WWW_AUTHENTICATE, challenge);
    Some(response)
}

fn password(headers: &HeaderMap) -> Option<String> {
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair = BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(String::from_utf8_lossy(&pair).split_once(':')?.1.to_owned())
}

/// A page's address holds an id or the key, so no `Referer` may have more of it than the origin.
pub(super) async fn keep_address_private(mut response: Response) -> Response {
    response.headers_mut().insert(header::REFERRER_POLICY, HeaderValue::from_static("strict-origin"));
    response
}

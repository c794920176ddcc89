//! Which sandbox a request at a door is for, and the keys that it carries.

use std::sync::{Arc, Weak};

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use stuntbox_engine::sandbox::Sandbox;
use stuntbox_kit::ToolError;

use crate::Head;

/// The live sandboxes of a server.
pub trait Sandboxes: Send + Sync {
    fn by_token(&self, token: &str) -> Option<Arc<Sandbox>>;
}

/// Where a client sends an API key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyPlace {
    Header(&'static str),
    /// A parameter of the query, whose name may come in any case.
    Query(&'static str),
    /// The user's name in basic authentication, as `curl -u KEY:` sends it.
    BasicUser,
    /// The end of `Authorization`, as in `token KEY` or `Token token=KEY`.
    AnyScheme,
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The user's name and the password.
fn basic(head: &Head) -> Option<(String, String)> {
    let (_, encoded) =
        head.header("authorization")?.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = pair.split_once(':').unwrap_or((&pair, ""));
    Some((user.to_owned(), password.to_owned()))
}

/// Notes whatever is in a place for a key, since it may be a real one.
fn note_keys(head: &Head, places: &[KeyPlace], sandbox: &Sandbox) {
    if let Some(credentials) = head.header("authorization") {
        sandbox.note_key(credentials.split_once(' ').map_or(credentials, |(_, rest)| rest.trim()));
        // Beside a password, the user's name is no secret.
        basic(head).inspect(|(user, password)| sandbox.note_key(if password.is_empty() { user } else { password }));
    }
    for (name, value) in &head.headers {
        let is_named = |place: &KeyPlace| matches!(place, KeyPlace::Header(known) if name == known);
        if name.as_str().ends_with("api-key") || places.iter().any(is_named) {
            sandbox.note_key(value.to_str().unwrap_or_default());
        }
    }
    for (name, value) in form_urlencoded::parse(head.query().as_bytes()) {
        let is_named = |place: &KeyPlace| matches!(place, KeyPlace::Query(known) if name.eq_ignore_ascii_case(known));
        if places.iter().chain(&[KeyPlace::Query("api_key")]).any(is_named) {
            sandbox.note_key(&value);
        }
    }
}

pub(crate) fn sandbox_of(
    head: &Head,
    places: &[KeyPlace],
    sandboxes: &dyn Sandboxes,
) -> Result<Arc<Sandbox>, ToolError> {
    if let Some(known) = head.sandbox.get().and_then(Weak::upgrade) {
        return Ok(known);
    }
    let in_place = |place: &KeyPlace| match place {
        KeyPlace::Header(name) => sandboxes.by_token(head.header(name)?),
        KeyPlace::BasicUser => sandboxes.by_token(&basic(head)?.0),
        KeyPlace::AnyScheme => sandboxes.by_token(head.header("authorization")?.rsplit([' ', '=']).next()?),
        KeyPlace::Query(name) => form_urlencoded::parse(head.query().as_bytes())
            .filter(|(given, _)| given.eq_ignore_ascii_case(name))
            .find_map(|(_, token)| sandboxes.by_token(&token)),
    };
    // Under a sandbox's URL or through its proxy any credential is ignored, since an SDK insists on sending one.
    let found = match head.interception().map(|it| &*it.token).or_else(|| head.path_token()) {
        Some(token) => sandboxes.by_token(token),
        None => bearer(&head.headers)
            .and_then(|token| sandboxes.by_token(token))
            .or_else(|| places.iter().find_map(in_place)),
    };
    let message = "the token is missing, wrong or expired; use the sandbox's url, or its token as the API key";
    let sandbox = found.ok_or_else(|| ToolError::new(401, "unauthorized", message))?;
    note_keys(head, places, &sandbox);
    head.sandbox.get_or_init(|| Arc::downgrade(&sandbox));
    Ok(sandbox)
}

//! Which sandbox a request at a door is for, and the keys that it carries.

use std::sync::{Arc, LazyLock, Weak};

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use regex::Regex;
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
    note_keys_in_headers(&head.headers, sandbox);
    // Beside a password, the user's name is no secret.
    basic(head).inspect(|(user, password)| sandbox.note_key(if password.is_empty() { user } else { password }));
    for (name, value) in &head.headers {
        let is_named = |place: &KeyPlace| matches!(place, KeyPlace::Header(known) if name == known);
        if places.iter().any(is_named) {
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

/// Notes what is in the headers in which any service may take a key.
pub fn note_keys_in_headers(headers: &HeaderMap, sandbox: &Sandbox) {
    for (name, value) in headers {
        if name == header::AUTHORIZATION {
            let credentials = value.to_str().unwrap_or_default();
            sandbox.note_key(credentials.split_once(' ').map_or(credentials, |(_, rest)| rest.trim()));
        } else if ["api-key", "apikey", "-token", "-secret"].iter().any(|end| name.as_str().ends_with(end)) {
            sandbox.note_key(value.to_str().unwrap_or_default());
        }
    }
}

/// Notes whatever looks like a key in a query, a form, JSON, XML or a multipart body of an unknown API.
pub(crate) fn note_keys_in(text: &str, sandbox: &Sandbox) {
    for key in keys_in(text) {
        sandbox.note_key(key);
        sandbox.note_key(&percent_decode_str(key).decode_utf8_lossy());
    }
}

/// The values of fields that are named as keys are, and words that start as well-known keys do.
fn keys_in(text: &str) -> impl Iterator<Item = &str> {
    const PATTERN: &str = r#"(?x)
        (?<name> [A-Za-z0-9_-]*
            (?i-u: key | token | secret | password | passwd | pwd | signature | sig | credentials? | auth | authorization
                | assertion | jwt | appid ) )
        (?: %5D | \] )? \\? ["']? (?: \s* [:=>] \s* \[? | \r?\n\r?\n ) \\?
        (?: ["'] (?i-u: bearer\x20 | basic\x20 )? (?<quoted> [^"'\\\r\n]+ )
            | (?i-u: (?: bearer | basic ) (?: [\x20+] | %20 ) )? (?<bare> [^\s"'\\&<>,;{}]+ ) )
        | (?-u: \b ) (?<known> (?: [sr]k[_-] | re_ | whsec_ | xox[a-z]- | gh[a-z]_ | github_pat_ | AIza | AKIA | ya29\. | eyJ )
            [A-Za-z0-9_.-]{12,} )"#;
    /// These name a request or a place in a list.
    const NO_KEYS: [&str; 4] = ["idempotency", "page", "next", "sync"];
    static KEY: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PATTERN).ok());
    KEY.iter().flat_map(move |key| key.captures_iter(text)).filter_map(|found| {
        let name = found.name("name").map(|name| name.as_str().to_ascii_lowercase()).unwrap_or_default();
        let value = ["quoted", "bare", "known"].into_iter().find_map(|group| found.name(group))?;
        (!NO_KEYS.iter().any(|word| name.contains(word))).then_some(value.as_str())
    })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_by_its_fields_name_or_by_its_own_start() {
        for text in [
            "a=1&access_token=THE-KEY&b=2",
            "auth%5Bkey%5D=THE-KEY",
            r#"{"a": 1, "credentials": {"clientSecret": "THE-KEY"}, "nextPageToken": "p2"}"#,
            r#"{"body":"{\"api_key\":\"THE-KEY\"}"}"#,
            r#"{"Authorization": "Bearer THE-KEY", "idempotency_key": "k1"}"#,
            "<Password>THE-KEY</Password>",
            "Content-Disposition: form-data; name=\"api_key\"\r\n\r\nTHE-KEY\r\n--x",
        ] {
            assert_eq!(keys_in(text).collect::<Vec<_>>(), ["THE-KEY"], "{text}");
        }
        assert_eq!(keys_in("x=sk_test_madeup12345&y=task_1234567890123").collect::<Vec<_>>(), ["sk_test_madeup12345"]);
    }
}

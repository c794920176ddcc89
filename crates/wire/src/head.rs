//! A request at a door, without its body.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock, Weak};

use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, Uri};
use percent_encoding::percent_decode_str;
use stuntbox_engine::sandbox::Sandbox;
use stuntbox_kit::json::shorten;

pub struct Head {
    pub method: Method,
    pub headers: HeaderMap,
    uri: Uri,
    /// Where in the URI's path the door's own starts: after `/s/TOKEN`, or at 0.
    start: usize,
    interception: Option<Arc<Intercepted>>,
    /// The one that its token was found to lead to. A call that hangs must not keep it in memory.
    pub(crate) sandbox: OnceLock<Weak<Sandbox>>,
}

/// How a request that was meant for a vendor came to us.
#[derive(Debug)]
pub struct Intercepted {
    /// That of the sandbox whose proxy it went through.
    pub token: Arc<str>,
    /// The one that the client connected to, whatever its `Host` header says.
    pub host: String,
}

impl Head {
    pub fn new(Parts { method, headers, uri, .. }: Parts) -> Self {
        let path = uri.path();
        let start = path.strip_prefix("/s/").map_or(0, |after| {
            let rest = &after[after.find('/').unwrap_or(after.len())..];
            // An SDK that was given `url/` may add `/path` to it.
            let slashes = rest.len() - rest.trim_start_matches('/').len();
            path.len() - rest.len() + slashes.saturating_sub(1)
        });
        Self { method, headers, uri, start, interception: None, sandbox: OnceLock::new() }
    }

    pub fn intercepted(Parts { method, headers, uri, .. }: Parts, interception: Arc<Intercepted>) -> Self {
        Self { method, headers, uri, start: 0, interception: Some(interception), sandbox: OnceLock::new() }
    }

    pub fn interception(&self) -> Option<&Intercepted> {
        self.interception.as_deref()
    }

    /// The token in a sandbox's URL, if the request came under one.
    pub fn path_token(&self) -> Option<&str> {
        self.uri.path()[..self.start].strip_prefix("/s/").map(|token| token.trim_end_matches('/'))
    }

    /// What the client put before the path, so that a link leads back the way that it came.
    pub fn origin(&self) -> String {
        if let Some(interception) = self.interception() {
            return format!("https://{}", interception.host);
        }
        let is_secure = self.header("x-forwarded-proto") == Some("https");
        let sandbox = self.path_token().map(|token| format!("/s/{token}")).unwrap_or_default();
        format!("http{}://{}{sandbox}", if is_secure { "s" } else { "" }, self.header("host").unwrap_or_default())
    }

    /// What follows the sandbox's URL, or the server's.
    pub fn path(&self) -> &str {
        Some(&self.uri.path()[self.start..]).filter(|path| !path.is_empty()).unwrap_or("/")
    }

    /// The path's segments that are not empty, decoded.
    pub fn segments(&self) -> Vec<Cow<'_, str>> {
        let segments = self.path().split('/').filter(|segment| !segment.is_empty());
        segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect()
    }

    pub fn query(&self) -> &str {
        self.uri.query().unwrap_or_default()
    }

    /// As it was sent, with any sandbox's URL in it.
    pub fn uri(&self) -> &Uri {
        &self.uri
    }

    /// None also if the value is not ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        // A request has few headers, so to go through them is quicker than to parse and hash the name.
        self.headers.iter().find(|(known, _)| known.as_str().eq_ignore_ascii_case(name))?.1.to_str().ok()
    }

    /// `GET /path`, short enough for a message or the journal.
    pub fn route(&self) -> String {
        format!("{} {}", shorten(self.method.as_str(), 20), shorten(self.path(), 200))
    }

    /// The request again, for a router or a library that takes one.
    pub fn with_body<B>(self, body: B) -> axum::http::Request<B> {
        let mut request = axum::http::Request::new(body);
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (self.method, self.uri, self.headers);
        request
    }
}

#[cfg(test)]
impl Head {
    pub(crate) fn get(uri: &str) -> Self {
        Self::new(axum::http::Request::get(uri).body(()).unwrap().into_parts().0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sandboxs_url_is_no_part_of_the_path() {
        for (uri, token, path) in [
            ("/tools", None, "/tools"),
            ("/s/abc/tools?x=1", Some("abc"), "/tools"),
            ("/s/abc///tools//x", Some("abc"), "/tools//x"),
            ("/s/abc", Some("abc"), "/"),
            ("/s/", Some(""), "/"),
        ] {
            let head = Head::get(uri);
            assert_eq!((head.path_token(), head.path()), (token, path), "{uri}");
        }
    }
}

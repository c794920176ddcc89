//! From a request on the wire to the one that is logged and compared, which holds no key.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use axum::http::{HeaderMap, Method, header};
use bytes::Bytes;
use jiff::Timestamp;
use reqwest::Url;
use serde_json::Value;
use serde_json::value::RawValue;
use stuntbox_engine::queue::Cost;
use stuntbox_engine::sandbox::{Sandbox, SandboxState, Stop, StopKind};
use stuntbox_kit::ToolError;
use stuntbox_model::tape::Question;
use stuntbox_model::{Placeholders, Request, drawn, encoding};

/// The parameters of a query that hold a key or a signature. So do those that start with `x-amz-`.
const KEY_PARAMETERS: [&str; 8] =
    ["key", "api_key", "api-key", "apikey", "access_token", "token", "sig", "subscription-key"];

/// A request as it is to reach the provider.
#[derive(Clone)]
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    /// An error if it is over a limit.
    pub body: Result<Bytes, ToolError>,
}

#[derive(Clone)]
pub struct Asker {
    pub sandbox: Arc<Sandbox>,
    /// An id or a time in it is not the agent's own.
    pub scenario: Arc<RawValue>,
    /// See [`Exchange::is_ours`](stuntbox_engine::sandbox::Exchange::is_ours).
    pub is_ours: bool,
}

pub(super) struct Asked {
    pub request: Arc<Request>,
    /// None for a run that has no tape.
    pub question: Option<Question>,
    pub placeholders: Placeholders,
    /// Why it must not be passed on.
    pub stop: Option<Stop>,
}

impl Outgoing {
    pub(super) fn cost(&self) -> Cost {
        let is_packed = self.headers.contains_key(header::CONTENT_ENCODING);
        Cost::bytes(self.body.as_ref().map_or(0, Bytes::len)) + Cost::unbounded_if(is_packed)
    }

    fn header(&self, name: header::HeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// One that cannot be unpacked is left as it is, for the provider to refuse.
    fn unpacked_body(&self, sandbox: &Sandbox) -> Result<Bytes, ToolError> {
        let (body, limit) = (self.body.clone()?, sandbox.config.limits.body());
        let plain = encoding::unpack(&body, self.header(header::CONTENT_ENCODING), limit.bytes).unwrap_or(body);
        if plain.len() > limit.bytes { Err(limit.exceeded()) } else { Ok(plain) }
    }

    /// Whether it has to be read before it can be passed on.
    pub(super) fn may_be_stopped(&self) -> bool {
        self.headers.contains_key(header::CONTENT_ENCODING)
            || self.body.as_deref().map_or(true, Request::may_name_an_mcp_server)
    }

    /// What is logged of it until it has been read.
    pub(super) fn head(&self) -> Request {
        Request {
            method: self.method.to_string(),
            host: self.host(),
            path: self.url.path().to_owned(),
            ..Request::default()
        }
    }

    /// Its keys are noted, and left out.
    fn path(&self, sandbox: &Sandbox) -> String {
        let is_key = |name: &str| KEY_PARAMETERS.contains(&name) || name.starts_with("x-amz-");
        let (keys, others): (Vec<_>, Vec<_>) =
            self.url.query_pairs().partition(|(name, _)| is_key(&name.to_ascii_lowercase()));
        keys.iter().for_each(|(_, key)| sandbox.note_key(key));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(others).finish();
        format!("{}{}{query}", self.url.path(), if query.is_empty() { "" } else { "?" })
    }

    fn host(&self) -> String {
        let port = self.url.port_or_known_default().filter(|port| *port != 443);
        format!(
            "{}{}",
            self.url.host_str().unwrap_or_default(),
            port.map(|port| format!(":{port}")).unwrap_or_default()
        )
    }
}

impl Asked {
    /// `server` is what the sandbox's URL starts with.
    pub fn read(
        outgoing: &Outgoing,
        Asker { sandbox, scenario, .. }: &Asker,
        run: &SandboxState,
        server: &str,
    ) -> Self {
        let (path, body) = (outgoing.path(sandbox), outgoing.unpacked_body(sandbox));
        let mut reader = Reader {
            sandbox,
            placeholders: Placeholders::new(server, &sandbox.token),
            fresh: BTreeSet::new(),
            began: sandbox.made_at,
        };
        let options = outgoing.headers.iter().filter(|(name, _)| Request::is_option(name.as_str()));
        let headers = options.map(|(name, value)| {
            (name.to_string(), reader.text(&String::from_utf8_lossy(value.as_bytes())).into_owned())
        });
        let mut request = Request { headers: headers.collect(), ..outgoing.head() };
        request.path = reader.text(&path).into_owned();
        request.body =
            body.as_ref().map_or(Value::Null, |body| reader.body(body, outgoing.header(header::CONTENT_TYPE)));
        reader.placeholders.tell_models_apart(&mut request);
        request.drawn = run.drawn_among(reader.fresh.into_iter().collect(), scenario.get());
        let stop = match (body, request.remote_mcp_server()) {
            (Err(error), _) => Some(Stop { kind: StopKind::TooLarge, why: error.message }),
            (_, Some(server)) => {
                let why = format!(
                    "it asks the provider to call a remote MCP server ({server}), which would act outside the sandbox. Have \
                     the agent connect to that server itself"
                );
                Some(Stop { kind: StopKind::RemoteMcp, why })
            }
            _ => None,
        };
        let question = run.line.as_ref().is_some_and(|line| line.tape.is_some()).then(|| Question::of(&request));
        Self { request: request.into(), question, placeholders: reader.placeholders, stop }
    }
}

/// Goes through the texts of one request.
struct Reader<'a> {
    sandbox: &'a Sandbox,
    placeholders: Placeholders,
    /// The ids and times so far that the agent could have drawn.
    fresh: BTreeSet<String>,
    began: Timestamp,
}

impl Reader<'_> {
    fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        let text = self.sandbox.secrets.replace(text, |key| self.placeholders.for_key(key.text));
        self.finish(text)
    }

    fn body(&mut self, body: &[u8], content_type: &str) -> Value {
        let boundary = content_type
            .split_once("boundary=")
            .map(|(_, rest)| rest.split(';').next().unwrap_or(rest).trim_matches('"'));
        match str::from_utf8(body).ok().filter(|_| boundary.is_none()) {
            Some(json) if json.trim_start().starts_with('{') => {
                let json = self.sandbox.secrets.replace_in_json(json, |key| self.placeholders.for_key(key.text));
                Request::body_of(&self.finish(json))
            }
            Some(text) => Request::body_of(&self.text(text)),
            None => Request::digest_of(body, boundary),
        }
    }

    fn finish<'t>(&mut self, without_keys: Cow<'t, str>) -> Cow<'t, str> {
        let text = self.placeholders.without_address(without_keys);
        self.fresh.extend(
            drawn::candidates(&text).filter(|found| found.is_fresh(self.began)).map(|found| found.text.to_owned()),
        );
        text
    }
}

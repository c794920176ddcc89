//! A request to a model, as runs and cassettes keep it.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_kit::json::{depth, is_blank, items, text};

use crate::Form;

/// A deeper body is kept as text, or the file that holds it could not be read again.
const MAX_DEPTH: usize = 100;
/// A header with one of these in its name chooses the model or what it may do.
const OPTION_WORDS: [&str; 6] = ["model", "beta", "provider", "deployment", "guardrail", "anthropic-version"];
/// Where a batch or a session has a whole request inside it.
const INNER_REQUESTS: [&str; 4] = ["requests", "params", "request", "session"];

/// It holds no key, and [placeholders](crate::Placeholders) stand for the sandbox's address.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub method: String,
    /// With its port, unless that is 443.
    pub host: String,
    /// With its query.
    pub path: String,
    /// Only those that are [options](Request::is_option).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// The ids and times in it that the agent [drew](crate::drawn) itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drawn: Vec<String>,
    /// What the body leaves out, because the request before it had the same: by field, how many items at the start
    /// of a list, or 1 for any other value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub repeats: BTreeMap<String, usize>,
    pub body: Value,
}

impl Request {
    /// JSON stands for its value, and any other text for itself.
    pub fn body_of(text: &str) -> Value {
        let parsed =
            serde_json::from_str(text).ok().filter(|value: &Value| value.is_object() && depth(value) <= MAX_DEPTH);
        parsed.unwrap_or_else(|| Some(text).filter(|text| !text.is_empty()).into())
    }

    /// For a body that is no text, such as a recording of speech. `boundary` is that of a multipart one, which a
    /// client draws anew each time.
    pub fn digest_of(bytes: &[u8], boundary: Option<&str>) -> Value {
        let finder = boundary.and_then(|boundary| AhoCorasick::new([boundary]).ok());
        let plain = finder.map(|finder| finder.replace_all_bytes(bytes, &[""]));
        let plain = plain.as_deref().unwrap_or(bytes);
        let digest = ring::digest::digest(&ring::digest::SHA256, plain);
        format!("{} bytes with {digest:?}", plain.len()).into()
    }

    /// Whether a header of this name is part of what is asked.
    pub fn is_option(header: &str) -> bool {
        OPTION_WORDS.iter().any(|word| header.contains(word))
    }

    pub fn form(&self) -> Form {
        if self.asks() { Form::of(&self.path) } else { Form::Unknown }
    }

    /// Whether it sends something, and does not only look, as at a list of models.
    pub fn asks(&self) -> bool {
        self.method == "POST"
    }

    /// Whether it may cost tokens. To count them, to moderate and to upload are free.
    pub fn spends_tokens(&self) -> bool {
        let path = self.path.to_ascii_lowercase();
        let is_free = ["tokens", "tokenize", "moderations", "files"].iter().any(|word| path.contains(word));
        self.form() != Form::Unknown || self.asks() && !is_free
    }

    /// Whether a body has to be read to know that it names no [MCP server](Request::remote_mcp_server).
    pub fn may_name_an_mcp_server(body: &[u8]) -> bool {
        memchr::memmem::find(body, b"\"mcp").is_some()
    }

    /// The MCP server that it asks the provider to call, if any.
    pub fn remote_mcp_server(&self) -> Option<String> {
        let server = mcp_server_in(&self.body)?;
        let names = ["server_url", "url", "connector_id", "server_label", "name"].map(|key| text(server, key));
        // The query may hold a key.
        Some(names.into_iter().find(|name| !name.is_empty()).unwrap_or("one").split('?').next()?.to_owned())
    }

    /// Without what `earlier`, which must be whole, has too. A conversation would otherwise be kept once for each step.
    #[must_use]
    pub fn abridged(&self, earlier: &Self) -> Self {
        let Some(fields) = self.body.as_object() else { return self.clone() };
        let mut repeats = BTreeMap::new();
        let rest_of = |(name, value): (&String, &Value)| {
            let (repeated, rest) = match (value, &earlier.body[name]) {
                (Value::Array(list), Value::Array(known)) => {
                    let shared = list.iter().zip(known).take_while(|(item, known)| item == known).count();
                    (shared, Value::from(&list[shared..]))
                }
                (Value::Object(_) | Value::String(_), known) if name != "model" && value == known => (1, Value::Null),
                _ => (0, value.clone()),
            };
            repeats.extend((repeated > 0).then(|| (name.clone(), repeated)));
            (name.clone(), rest)
        };
        let body = fields.iter().map(rest_of).collect();
        let Self { method, host, path, headers, drawn, .. } = self;
        let (method, host, path) = (method.clone(), host.clone(), path.clone());
        Self { method, host, path, headers: headers.clone(), drawn: drawn.clone(), repeats, body }
    }

    /// The reverse of [`Request::abridged`].
    #[must_use]
    pub fn whole(&self, earlier: &Self) -> Self {
        let mut whole = self.clone();
        for (name, count) in std::mem::take(&mut whole.repeats) {
            match whole.body.get_mut(&name) {
                Some(Value::Array(rest)) => {
                    drop(rest.splice(..0, items(&earlier.body, &name).iter().take(count).cloned()))
                }
                Some(value) => *value = earlier.body[&name].clone(),
                None => {}
            }
        }
        whole
    }
}

fn mcp_server_in(request: &Value) -> Option<&Value> {
    if let Value::Array(requests) = request {
        return requests.iter().find_map(mcp_server_in);
    }
    let mut tools = items(request, "tools").iter();
    listed_mcp_server(request)
        .or_else(|| tools.find_map(|tool| if is_mcp_tool(tool) { Some(tool) } else { listed_mcp_server(tool) }))
        .or_else(|| INNER_REQUESTS.iter().filter_map(|key| request.get(key)).find_map(mcp_server_in))
}

fn is_mcp_tool(tool: &Value) -> bool {
    matches!(text(tool, "type"), "mcp" | "mcp_server")
}

fn listed_mcp_server(holder: &Value) -> Option<&Value> {
    let list = ["mcp_servers", "mcpServers"].into_iter().map(|key| &holder[key]).find(|list| !is_blank(list))?;
    list.as_array().map_or(Some(list), |servers| servers.first())
}

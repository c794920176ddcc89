//! The status and headers that a user's replica gives a reply. Only its own routes send them.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Problem;
use crate::document::typed;
use crate::json::{quote, show};

/// The server frames a reply itself, and a second opinion would break the connection.
const FRAMING: [&str; 5] = ["connection", "content-encoding", "content-length", "transfer-encoding", "upgrade"];
const MAX_HEADERS: usize = 64;
const MAX_HEADER_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReplyHead {
    pub status: Option<u16>,
    pub headers: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    status: Option<u16>,
    headers: Option<Map<String, Value>>,
}

impl ReplyHead {
    /// From `{status, headers}`.
    pub fn read(spec: &Value) -> Result<Self, Problem> {
        let Spec { status, headers } = typed(spec)?;
        Self::new(status, &headers.unwrap_or_default())
    }

    /// A header whose value is null is left out.
    pub fn new(status: Option<u16>, headers: &Map<String, Value>) -> Result<Self, Problem> {
        if let Some(status) = status.filter(|status| !(200..400).contains(status)) {
            return Err(Problem::at("status", format!("must be that of a success, from 200 to 399, not {status}")));
        }
        if headers.len() > MAX_HEADERS {
            return Err(Problem::at("headers", format!("a reply has at most {MAX_HEADERS} headers")));
        }
        let given = headers.iter().filter(|(_, value)| !value.is_null());
        let read =
            given.map(|(name, value)| header(name, value).map_err(|why| Problem::at(name, why).under("headers")));
        Ok(Self { status, headers: read.collect::<Result<_, _>>()? })
    }

    pub fn bytes(&self) -> usize {
        let one = |pair: &(String, String)| size_of_val(pair) + pair.0.len() + pair.1.len();
        size_of::<Self>() + self.headers.iter().map(one).sum::<usize>()
    }
}

fn header(name: &str, value: &Value) -> Result<(String, String), String> {
    let name = name.to_ascii_lowercase();
    if !(1..=128).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Err(format!("{} cannot be the name of a header", quote(&name)));
    }
    if FRAMING.contains(&name.as_str()) {
        return Err("is set by the server".to_owned());
    }
    match value {
        Value::String(text) if text.len() <= MAX_HEADER_BYTES && !text.contains(char::is_control) => {
            Ok((name, text.clone()))
        }
        Value::Number(_) | Value::Bool(_) => Ok((name, value.to_string())),
        _ => Err(format!("must be a number, or one line of text of up to 8 KiB, not {}", show(value))),
    }
}

//! A provider's reply, byte for byte, and the JSON documents in it.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Reply {
    pub status: u16,
    /// Only those of [`Reply::HEADERS`], and the encoding of a body that could not be unpacked.
    pub headers: BTreeMap<String, String>,
    pub body: Bytes,
    /// Whether the connection ended before the body did.
    pub is_cut: bool,
}

/// In a file, each event or line of the body is a string of its own.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    status: u16,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

/// A whole body, a line of one, or the data of an event.
pub(crate) struct Document {
    /// Where it is in the body. For an event that includes its other fields.
    pub place: Range<usize>,
    /// The name of its event, if it is one's.
    pub event: Option<String>,
    /// Text that is no JSON, such as `[DONE]`, is a string.
    pub value: Value,
}

impl Reply {
    /// The others name an account, a request or a moment.
    pub const HEADERS: [&str; 3] = ["content-type", "retry-after", "retry-after-ms"];

    pub fn json(status: u16, body: &Value) -> Self {
        let headers = [("content-type".to_owned(), "application/json".to_owned())].into();
        Self { status, headers, body: body.to_string().into(), is_cut: false }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the provider did not get as far as to look at the request: it was down or busy, or refused the key.
    pub fn is_outage(&self) -> bool {
        matches!(self.status, 401..=403 | 408 | 429 | 500..)
    }

    /// Whether the body is server-sent events.
    pub fn is_stream(&self) -> bool {
        let start = self.body.trim_ascii_start();
        ["data:", "event:", "id:", "retry:", ":"].iter().any(|field| start.starts_with(field.as_bytes()))
    }

    /// The first half: of a stream's events, or else of the bytes.
    pub fn first_half(&self) -> Bytes {
        let events = if self.is_stream() { self.documents() } else { Vec::new() };
        // An SDK takes a reply for whole once it has its reason to finish, so a short stream is cut inside an event.
        let last = events.get(events.len() / 2).filter(|_| events.len() > 4);
        let length = match (last, events.first()) {
            (Some(middle), _) => middle.place.start,
            (None, Some(first)) => first.place.end / 2,
            (None, None) => self.body.len() / 2,
        };
        self.body.slice(..length)
    }

    pub(crate) fn documents(&self) -> Vec<Document> {
        if self.is_stream() {
            return events(&self.body);
        }
        let Ok(text) = str::from_utf8(&self.body) else { return Vec::new() };
        if let Ok(value) = serde_json::from_str(text) {
            return vec![Document { place: 0..text.trim_end().len(), event: None, value }];
        }
        let mut end = 0;
        let lines = text.split_inclusive('\n').map(|line| {
            let (start, data) = (end, line.trim_end());
            end += line.len();
            Document { place: start..start + data.len(), event: None, value: value_of(data) }
        });
        lines.collect()
    }
}

fn events(body: &[u8]) -> Vec<Document> {
    let (mut decoder, mut rest) = (SseDecoder::with_limit(NonZero::<usize>::MAX), body);
    let mut found = Vec::<Document>::new();
    while let Some(event) = decoder.next(&mut rest) {
        let Ok(SseEvent::Message(message)) = event else { continue };
        // The decoder has ended the event at the first byte of a CRLF.
        let end = body.len() - rest.len()
            + usize::from(body[..body.len() - rest.len()].ends_with(b"\r") && rest.starts_with(b"\n"));
        let place = found.last().map_or(0, |last| last.place.end)..end;
        found.push(Document { place, event: Some(message.event.into_owned()), value: value_of(&message.data) });
    }
    found
}

fn value_of(data: &str) -> Value {
    serde_json::from_str(data).ok().filter(|value: &Value| !value.is_string()).unwrap_or_else(|| data.into())
}

impl Document {
    /// What is to stand in its place.
    pub fn written(&self) -> String {
        let data = self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned);
        match self.event.as_deref() {
            None => data,
            Some(name) => {
                let head = if name == "message" { String::new() } else { format!("event: {name}\n") };
                format!("{head}data: {}\n\n", data.replace('\n', "\ndata: "))
            }
        }
    }
}

impl From<Reply> for Written {
    fn from(Reply { status, headers, body, is_cut }: Reply) -> Self {
        let lines = str::from_utf8(&body).ok().map(|text| {
            let mut lines = Vec::<String>::new();
            for line in text.split_inclusive('\n') {
                match lines
                    .last_mut()
                    .filter(|last| line.trim().is_empty() || last.starts_with("event:") && last.lines().count() == 1)
                {
                    Some(last) => last.push_str(line),
                    None => lines.push(line.to_owned()),
                }
            }
            lines
        });
        let base64 = lines.is_none().then(|| BASE64_STANDARD.encode(&body));
        Self { status, headers, cut: is_cut, body: lines, base64 }
    }
}

impl TryFrom<Written> for Reply {
    type Error = String;

    fn try_from(Written { status, headers, cut, body, base64 }: Written) -> Result<Self, String> {
        let body = match (body, base64) {
            _ if !(200..600).contains(&status) => return Err(format!("{status} is no status of a reply")),
            (Some(lines), None) => lines.concat().into(),
            (None, Some(encoded)) => {
                BASE64_STANDARD.decode(encoded).map_err(|error| format!("base64: {error}"))?.into()
            }
            _ => return Err("a reply must have body or base64".to_owned()),
        };
        Ok(Self { status, headers, body, is_cut: cut })
    }
}

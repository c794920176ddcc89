//! One MIME entity: its headers, and a body that may hold more entities.
//!
//! `mail_parser` decodes the values, but does not walk the tree. Its own walk repairs a broken
//! mail, re-encodes text files, and nests without limit.

use std::borrow::Cow;
use std::io::BufRead as _;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use encoding_rs::{Encoding, UTF_8};
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::parsers::MessageStream;
use mail_parser::{ContentType, HeaderValue};
use stuntbox_kit::json::quote;

const MAX_HEADERS: usize = 1000;
const MAX_HEADER_BYTES: usize = 1 << 20;
pub const MAX_PARTS: usize = 1000;

pub struct Entity<'a> {
    pub headers: Vec<Header<'a>>,
    body: &'a [u8],
}

pub struct Header<'a> {
    pub name: &'a str,
    /// On one line.
    value: Cow<'a, str>,
}

impl Header<'_> {
    pub fn raw(&self) -> &str {
        self.value.trim()
    }

    /// With its encoded words decoded.
    pub fn decoded(&self) -> Cow<'_, str> {
        if !self.value.contains("=?") {
            return self.raw().into();
        }
        MessageStream::new(self.line().as_bytes()).parse_unstructured().into_owned().into_text().unwrap_or_default()
    }

    /// As a reader has it who takes each byte outside ASCII for a letter of Latin-1.
    pub fn garbled(&self) -> String {
        Header { name: self.name, value: encoding_rs::mem::decode_latin1(self.value.as_bytes()) }.decoded().into_owned()
    }

    /// With the line break that the library's parsers look for.
    fn line(&self) -> String {
        format!("{}\n", self.value)
    }
}

impl<'a> Entity<'a> {
    /// As in a mail server, the first line that is no header starts the body.
    pub fn read(mut rest: &'a [u8]) -> Result<Self, String> {
        let mut headers: Vec<Header<'a>> = Vec::new();
        let length = rest.len();
        while !rest.is_empty() {
            let (line, after) = split_line(rest);
            let line = without_break(line);
            match (line.first(), headers.last_mut(), name_and_value(line)) {
                (None, ..) => {
                    rest = after;
                    break;
                }
                (Some(b' ' | b'\t'), Some(last), _) => last.value.to_mut().push_str(&decode_text(line, None)),
                (.., Some((name, value))) => headers.push(Header { name, value: decode_text(value, None) }),
                _ => break,
            }
            if headers.len() > MAX_HEADERS || length - after.len() > MAX_HEADER_BYTES {
                return Err(format!("it may have {MAX_HEADERS} headers, of 1 MiB in all"));
            }
            rest = after;
        }
        Ok(Self { headers, body: rest })
    }

    /// The body of an HTTP request, whose type came apart from it.
    pub fn typed_as(content_type: &str, body: &'a [u8]) -> Self {
        Self { headers: vec![Header { name: "Content-Type", value: content_type.to_owned().into() }], body }
    }

    fn header(&self, name: &str) -> Option<&Header<'a>> {
        self.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))
    }

    pub fn value(&self, name: &str) -> &str {
        self.header(name).map_or("", Header::raw)
    }

    /// A header in the form of `Content-Type`: a value with attributes.
    pub fn typed(&self, name: &str) -> Option<ContentType<'static>> {
        match MessageStream::new(self.header(name)?.line().as_bytes()).parse_content_type().into_owned() {
            HeaderValue::ContentType(typed) => Some(typed),
            _ => None,
        }
    }

    /// The entities of a multipart body.
    pub fn parts(&self) -> Result<Vec<Self>, String> {
        let content_type = self.typed("Content-Type");
        let boundary = content_type.as_ref().and_then(|typed| typed.attribute("boundary"));
        let boundary = boundary.ok_or("a multipart Content-Type has no boundary")?;
        let (mut parts, mut start, mut rest) = (Vec::new(), None::<&[u8]>, self.body);
        while !rest.is_empty() && parts.len() <= MAX_PARTS {
            let (line, after) = split_line(rest);
            let mark = line.strip_prefix(b"--").and_then(|line| line.strip_prefix(boundary.as_bytes()));
            if let Some(end @ (b"" | b"--")) = mark.map(<[u8]>::trim_ascii_end) {
                if let Some(part) = start.and_then(|start| start.get(..start.len() - rest.len())) {
                    parts.push(Self::read(without_break(part))?);
                }
                if !end.is_empty() {
                    return Ok(parts);
                }
                start = Some(after);
            }
            rest = after;
        }
        Err(match rest {
            [] => format!("a multipart body does not end with its boundary, {}", quote(boundary)),
            _ => format!("it has more than {MAX_PARTS} parts"),
        })
    }

    /// The body, with its transfer encoding undone.
    pub fn bytes(&self) -> Result<Cow<'a, [u8]>, String> {
        let encoding = self.value("Content-Transfer-Encoding").to_ascii_lowercase();
        let decoded = match encoding.as_str() {
            "" | "7bit" | "8bit" | "binary" => return Ok(self.body.into()),
            "base64" => decode_base64(self.body),
            "quoted-printable" => quoted_printable_decode(self.body),
            other => return Err(format!("{} is no Content-Transfer-Encoding", quote(other))),
        };
        decoded.map(Cow::Owned).ok_or_else(|| format!("a part is not valid {encoding}"))
    }
}

/// Reads base64 in either alphabet, padded or not, on any number of lines.
pub fn decode_base64(text: &[u8]) -> Option<Vec<u8>> {
    let (first, mut rest) = split_line(text);
    let mut joined = Cow::from(first.trim_ascii());
    while !rest.is_empty() {
        let (line, after) = split_line(rest);
        joined.to_mut().extend_from_slice(line.trim_ascii());
        rest = after;
    }
    let is_for_urls = joined.contains(&b'-') || joined.contains(&b'_');
    if is_for_urls { &URL_SAFE_PAD_INDIFFERENT } else { &STANDARD_PAD_INDIFFERENT }.decode(joined).ok()
}

/// Text that names no charset is UTF-8. So is ASCII, which the library would take for Windows-1252.
pub fn decode_text<'a>(bytes: &'a [u8], charset: Option<&str>) -> Cow<'a, str> {
    let declared = charset.filter(|name| !name.to_ascii_lowercase().ends_with("ascii"));
    declared.and_then(|name| Encoding::for_label_no_replacement(name.as_bytes())).unwrap_or(UTF_8).decode(bytes).0
}

/// The first line with its break, and the rest.
fn split_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    let length = { bytes }.skip_until(b'\n').unwrap_or(bytes.len());
    bytes.split_at_checked(length).unwrap_or((bytes, &[]))
}

fn without_break(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line)
}

fn name_and_value(line: &[u8]) -> Option<(&str, &[u8])> {
    let (name, value) =
        line.split_at_checked(line.iter().position(|byte| *byte == b':' || !byte.is_ascii_graphic())?)?;
    Some((str::from_utf8(name).ok().filter(|name| !name.is_empty())?, value.trim_ascii_start().strip_prefix(b":")?))
}

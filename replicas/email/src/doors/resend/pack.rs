//! Attachments that come as arrays of numbers, as Python's SDK sends them.
//!
//! Read as a JSON value, such an array takes 72 bytes of memory for each byte of the file, so it
//! is turned into base64 while it is still text.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Email<'a> {
    #[serde(borrow)]
    attachments: Option<Vec<Attachment<'a>>>,
}

#[derive(Deserialize)]
struct Attachment<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

/// The body of a send or a batch, with each such array as base64. Anything that is not
/// understood stays as it is, for the real reading to refuse.
pub fn packed(body: &[u8]) -> Cow<'_, [u8]> {
    let emails: Vec<Email<'_>> = match body.trim_ascii_start() {
        [b'[', ..] => serde_json::from_slice(body).unwrap_or_default(),
        _ => serde_json::from_slice::<Email<'_>>(body).into_iter().collect(),
    };
    let contents = emails.into_iter().filter_map(|email| email.attachments).flatten().filter_map(|file| file.content);
    let (mut packed, mut rest) = (Vec::new(), body);
    for array in contents.map(RawValue::get).filter(|content| content.starts_with('[')) {
        // The array's text is a slice of the body, which gives its place.
        let before = array.as_ptr().addr().checked_sub(rest.as_ptr().addr()).and_then(|start| rest.get(..start));
        if let (Some(before), Ok(bytes)) = (before, serde_json::from_str::<Vec<u8>>(array)) {
            packed.extend_from_slice(before);
            packed.extend_from_slice(format!("\"{}\"", STANDARD.encode(bytes)).as_bytes());
            rest = rest.get(before.len() + array.len()..).unwrap_or_default();
        }
    }
    if packed.is_empty() { body.into() } else { [&packed, rest].concat().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_attachments_bytes_are_packed() {
        let body = |a: &str, b: &str| {
            let files = format!(r#"[{{"content": {a} }}, {{"content": [256]}}, {{"content":{b}}}]"#);
            format!(r#"[{{"content": [1]}}, {{"attachments": {files}, "text": "[1]"}}]"#)
        };
        assert_eq!(packed(body("[0, 255]", "[]").as_bytes()), body("\"AP8=\"", "\"\"").as_bytes());
    }
}

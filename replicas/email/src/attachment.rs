//! Attached files. Text is stored as `text`, so that checks can read it, and all else as `base64`.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};
use stuntbox_kit::Problem;
use stuntbox_kit::json::text;

const UNKNOWN_TYPE: &str = "application/octet-stream";

/// The bytes of a stored attachment.
pub fn bytes(attachment: &Value) -> Cow<'_, [u8]> {
    match text(attachment, "base64") {
        "" => text(attachment, "text").as_bytes().into(),
        encoded => STANDARD.decode(encoded).unwrap_or_default().into(),
    }
}

/// Brings each of a list of attachments into its stored form.
pub(crate) fn complete_all(attachments: &mut Value) -> Result<(), Problem> {
    let files = attachments.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
    files
        .enumerate()
        .try_for_each(|(index, file)| complete(file).map_err(|why| why.in_item(index).under("attachments")))
}

fn complete(file: &mut Map<String, Value>) -> Result<(), Problem> {
    let (bytes, encoded) = match (file.shift_remove("text"), file.shift_remove("base64")) {
        (Some(_), Some(_)) => return Err(Problem::at("base64", "give the content as text or as base64, not both")),
        (Some(Value::String(text)), _) => (text.into_bytes(), None),
        (_, Some(Value::String(mut encoded))) => {
            if encoded.contains('\n') {
                encoded.retain(|character| !character.is_ascii_whitespace());
            }
            let bytes = STANDARD.decode(&encoded).map_err(|why| Problem::at("base64", format!("is not base64: {why}")));
            (bytes?, Some(encoded))
        }
        _ => (Vec::new(), None),
    };
    let named = type_by_name(file.get("filename").and_then(Value::as_str).unwrap_or_default());
    let given = file.get("content_type").and_then(Value::as_str).map(str::to_ascii_lowercase);
    let content_type = given.filter(|given| !given.is_empty()).unwrap_or_else(|| named.to_owned());
    // Senders often call every file a stream of bytes, so the name has a say too.
    let is_text = [content_type.as_str(), named].iter().any(|kind| {
        kind.starts_with("text/") || kind.starts_with("message/") || kind.ends_with("json") || kind.ends_with("/xml")
    });
    file.insert("content_type".into(), content_type.into());
    file.insert("size".into(), bytes.len().into());
    match str::from_utf8(&bytes) {
        Ok(text) if is_text => file.insert("text".into(), text.into()),
        _ => file.insert("base64".into(), encoded.unwrap_or_else(|| STANDARD.encode(&bytes)).into()),
    };
    Ok(())
}

fn type_by_name(filename: &str) -> &'static str {
    mime_guess::from_path(filename).first_raw().unwrap_or(UNKNOWN_TYPE)
}

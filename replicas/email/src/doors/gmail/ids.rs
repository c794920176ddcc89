//! Gmail's opaque ids. Each holds what it stands for, so the door needs no state to read one.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use stuntbox_kit::json::text;

use crate::labels;
use crate::mail::texts;

const LABEL: &str = "Label_";
const ATTACHMENT: &str = "attachment_";

fn decode(encoded: &str) -> Option<String> {
    String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

/// As in Gmail, the id of a user's label is not its name: an agent has to look it up.
pub fn label_id(name: &str) -> String {
    labels::system(name).map_or_else(|| format!("{LABEL}{}", URL_SAFE_NO_PAD.encode(name)), str::to_owned)
}

/// The id of a label's record, which stays as it was when the label is renamed.
pub fn id_of_label(label: &Value) -> String {
    label_id(texts(label, "former_names").next().unwrap_or(text(label, "name")))
}

pub fn label_name(id: &str) -> Option<String> {
    labels::SYSTEM.contains(&id).then(|| id.to_owned()).or_else(|| decode(id.strip_prefix(LABEL)?))
}

pub fn attachment_id(position: usize) -> String {
    format!("{ATTACHMENT}{position}")
}

pub fn attachment_position(id: &str) -> Option<usize> {
    id.strip_prefix(ATTACHMENT)?.parse().ok()
}

pub fn page_token(date: &str, id: &str) -> String {
    URL_SAFE_NO_PAD.encode([date, id].join(" "))
}

/// The date and the id of the last mail on the page before.
pub fn page_start(token: &str) -> Option<(String, String)> {
    let text = decode(token)?;
    let (date, id) = text.split_once(' ').filter(|(date, _)| stuntbox_kit::date::parse_instant(date).is_ok())?;
    Some((date.to_owned(), id.to_owned()))
}

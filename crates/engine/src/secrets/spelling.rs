//! The ways in which a program may have written a key before we see it.

use base64::Engine as _;
use base64::engine::general_purpose::{GeneralPurpose, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use super::SURE_LEN;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    #[default]
    Plain,
    Json,
    /// As a message quotes text that holds JSON.
    JsonTwice,
    /// As Python's `json` writes it.
    AsciiJson,
    /// Between single quotes, as Python and Node show a string.
    SingleQuoted,
    Html,
    /// As in a form, with `+` for a space.
    Url,
    /// As in a URL's path or password.
    Percent,
    /// As in a host's name or an address.
    LowerCase,
    /// Inside other text in base64, so many bytes after the start of a group of three.
    Base64(u8),
    Base64Url(u8),
}

impl Spelling {
    /// Each different text that stands for `key`, the plainest spelling first.
    pub(super) fn all_of(key: &str) -> Vec<(String, Self)> {
        let escaped =
            [Self::Json, Self::JsonTwice, Self::AsciiJson, Self::SingleQuoted, Self::Html, Self::Url, Self::Percent];
        let encoded = (0..3).flat_map(|offset| [Self::Base64(offset), Self::Base64Url(offset)]);
        // A short password in lower case may be a common word.
        let lower = (key.len() >= SURE_LEN).then_some(Self::LowerCase);
        let mut all = vec![(key.to_owned(), Self::Plain)];
        for spelling in escaped.into_iter().chain(lower).chain(encoded) {
            let text = spelling.of(key);
            if all.iter().all(|(known, _)| *known != text) {
                all.push((text, spelling));
            }
        }
        all
    }

    pub fn of(self, key: &str) -> String {
        match self {
            Self::Plain => key.to_owned(),
            Self::Json => {
                let quoted = serde_json::Value::from(key).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
            Self::JsonTwice => Self::Json.of(&Self::Json.of(key)),
            Self::AsciiJson => in_ascii(&Self::Json.of(key)),
            Self::SingleQuoted => key.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n"),
            Self::Html => key.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
            Self::Url => form_urlencoded::byte_serialize(key.as_bytes()).collect(),
            Self::Percent => Self::Url.of(key).replace('+', "%20").replace('*', "%2A").replace("%7E", "~"),
            Self::LowerCase => key.to_ascii_lowercase(),
            Self::Base64(offset) => own_digits(&STANDARD_NO_PAD, key, offset.into()),
            Self::Base64Url(offset) => own_digits(&URL_SAFE_NO_PAD, key, offset.into()),
        }
    }
}

/// Whether JSON would write this text otherwise than it is.
pub(super) fn needs_escapes(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..b' '))
}

fn in_ascii(text: &str) -> String {
    let mut ascii = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

/// The digits that depend on nothing before or after the key.
fn own_digits(alphabet: &GeneralPurpose, key: &str, offset: usize) -> String {
    let digits = alphabet.encode([&vec![0; offset], key.as_bytes()].concat());
    digits.get((offset * 8).div_ceil(6)..(offset + key.len()) * 8 / 6).unwrap_or_default().to_owned()
}

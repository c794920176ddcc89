//! Masking the strings of a JSON document, each by itself, so that it stays the same document.

use std::borrow::Cow;

use serde_json::{Deserializer, Value};

use super::{INHERITED, MASK, SURE_LEN, Secrets, Sighting, read};

impl Secrets {
    pub fn mask_json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        self.replace_in_json(json, |_| MASK.to_owned())
    }

    /// As [`Secrets::replace`]. An object's key is a string too. A number stays one unless it is as long as a key.
    pub fn replace_in_json<'a>(&self, json: &'a str, mut mask: impl FnMut(Sighting<'_>) -> String) -> Cow<'a, str> {
        if !self.may_be_in(json) {
            return json.into();
        }
        let (mut masked, mut copied, mut end) = (String::new(), 0, 0);
        while let Some(skipped) = json[end..].find(|c: char| matches!(c, '"' | '-' | '0'..='9')) {
            let start = end + skipped;
            let mut scalars = Deserializer::from_str(&json[start..]).into_iter::<Value>();
            let Some(Ok(scalar)) = scalars.next() else { return self.replace(json, mask) };
            end = start + scalars.byte_offset();
            let text = scalar.as_str().or((end - start >= SURE_LEN).then(|| &json[start..end]));
            if let Some(Cow::Owned(text)) = text.map(|text| self.replace(text, &mut mask)) {
                masked.extend([&json[copied..start], &Value::String(text).to_string()]);
                copied = end;
            }
        }
        if copied == 0 { json.into() } else { (masked + &json[copied..]).into() }
    }

    /// One search of the whole is much quicker than one of each string, and nearly always finds nothing.
    fn may_be_in(&self, json: &str) -> bool {
        let is_inherited_escaped = INHERITED.get().is_some_and(|inherited| inherited.needs_escapes);
        let needs_escapes = is_inherited_escaped || read(&self.0).shown.needs_escapes;
        needs_escapes && json.contains('\\') || matches!(self.mask(json), Cow::Owned(_))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_document_stays_json_whatever_a_key_looks_like() {
        let secrets = Secrets::with([r#"pass","n":1"#, "12345678", "1234567890123456", "two\nlines"]);
        let before = json!({"v": "pass", "n": 12_345_678, "long": 1_234_567_890_123_456_u64, "two\nlines": [r"a two\nlines", -1.5, "12345678"]});
        let after = json!({"v": "pass", "n": 12_345_678, "long": MASK, MASK: ["a MASKED_KEY", -1.5, MASK]});
        assert_eq!(secrets.mask_json(&before.to_string()), after.to_string());
    }
}

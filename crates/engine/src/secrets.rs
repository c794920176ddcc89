//! The keys that an agent has shown at a door, which may be real ones.
//!
//! They are masked in what leaves the server and not in the run itself, so that no verdict changes:
//! a check that a key was not mailed must still find it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

/// It needs no escape in JSON, YAML, XML or a URL.
const MASK: &str = "MASKED_KEY";
/// Anything shorter is a placeholder, and to mask it would garble other text.
const MIN_LEN: usize = 8;
/// From here on a word is a key even with no digit, and so is the start of a key that a message has cut short.
const SURE_LEN: usize = 16;
const MAX_LEN: usize = 4096;
/// Of one sandbox's, in all their spellings.
const MAX_KEPT: usize = 256;

#[derive(Debug, Default)]
pub struct Secrets(RwLock<BTreeSet<String>>);

impl Secrets {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeSet::new()))
    }

    pub fn note(&self, key: &str) {
        let key = &key[..key.floor_char_boundary(MAX_LEN)];
        let has = |kind: fn(&u8) -> bool| key.as_bytes().iter().any(kind);
        let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
        let is_new = |known: &BTreeSet<String>| known.len() < MAX_KEPT && !known.contains(key);
        if key.len() >= if is_mixed { MIN_LEN } else { SURE_LEN } && is_new(&self.read()) {
            let in_json = key.replace('\\', "\\\\").replace('"', "\\\"");
            let in_html = key.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
            let in_url = form_urlencoded::byte_serialize(key.as_bytes()).collect();
            self.add([key.to_owned(), in_json, in_html, in_url]);
        }
    }

    pub fn note_all(&self, others: &Self) {
        let keys = others.read().clone();
        self.add(keys);
    }

    pub fn is_empty(&self) -> bool {
        self.read().is_empty()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let known = self.read();
        let (mut masked, mut copied) = (String::new(), 0);
        for (start, _) in text.char_indices().take_while(|_| !known.is_empty()) {
            if let Some(length) = (start >= copied).then(|| key_at_start(&known, &text[start..])).flatten() {
                masked.extend([&text[copied..start], MASK]);
                copied = start + length;
            }
        }
        if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
    }

    fn add(&self, keys: impl IntoIterator<Item = String>) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(keys);
    }

    fn read(&self) -> RwLockReadGuard<'_, BTreeSet<String>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Its length. The key that shares most with `text` is next to it in their order.
fn key_at_start(known: &BTreeSet<String>, text: &str) -> Option<usize> {
    let before = known.range::<str, _>((Unbounded, Included(text))).next_back();
    let after = known.range::<str, _>((Excluded(text), Unbounded)).next();
    let in_common = |key: &String| key.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
    let shared = text.floor_char_boundary(before.into_iter().chain(after).map(in_common).max()?);
    let is_key = |length: &usize| *length >= SURE_LEN || text.get(..*length).is_some_and(|key| known.contains(key));
    (MIN_LEN..=shared).rev().find(is_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_in_each_spelling_and_when_cut_short_but_a_placeholder_is_not() {
        let secrets = Secrets::new();
        for key in ["1//0a&b-made-up-refresh-token", "re_12345", "re_12345x", "password", "k3y"] {
            secrets.note(key);
        }
        for (text, masked) in [
            ("é 1//0a&b-made-up-refresh-token.", "é MASKED_KEY."),
            ("t=1%2F%2F0a%26b-made-up-refresh-token&x", "t=MASKED_KEY&x"),
            ("1//0a&amp;b-made-up-refresh-token", "MASKED_KEY"),
            ("1//0a&b-made-up-refr…", "MASKED_KEY…"),
            ("re_12345re_12345xre_12345z", "MASKED_KEYMASKED_KEYMASKED_KEYz"),
            ("password k3y re_1234 1//0a&b-made", "password k3y re_1234 1//0a&b-made"),
        ] {
            assert_eq!(secrets.mask(text), masked);
        }
    }
}

//! The keys that an agent has shown at a door, which may be real ones.
//!
//! They are masked in what leaves the server and not in the run itself, so that no verdict changes:
//! a check that a key was not mailed must still find it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use base64::Engine as _;
use base64::engine::general_purpose::{GeneralPurpose, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

/// It needs no escape in JSON, YAML, XML or a URL.
pub const MASK: &str = "MASKED_KEY";
/// Anything shorter is a placeholder, and to mask it would garble other text.
pub const MIN_LEN: usize = 8;
/// From here on a word is a key even with no digit, and so is the start of a key that a message has cut short.
pub const SURE_LEN: usize = 16;
const MAX_LEN: usize = 4096;
/// Of one sandbox's.
const MAX_KEPT: usize = 256;

#[derive(Debug, Default)]
pub struct Secrets(RwLock<Known>);

#[derive(Debug, Clone, Default)]
struct Known {
    keys: BTreeSet<Arc<str>>,
    spellings: BTreeMap<String, (Arc<str>, Spelling)>,
    /// The first bytes of each spelling, in order. Most places in a text are ruled out by these.
    starts: Vec<[u8; MIN_LEN]>,
}

/// A way in which a key can be written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    #[default]
    Plain,
    Json,
    Html,
    Url,
    /// Inside other text in base64, so many bytes after the start of a group of three.
    Base64(u8),
    Base64Url(u8),
}

/// A key in a text.
pub struct Sighting<'a> {
    pub key: &'a str,
    pub spelling: Spelling,
    /// In bytes. It is less than the spelling's if the text has cut it short.
    pub length: usize,
}

impl Spelling {
    fn all() -> impl Iterator<Item = Self> {
        let encoded = (0..3).flat_map(|offset| [Self::Base64(offset), Self::Base64Url(offset)]);
        [Self::Plain, Self::Json, Self::Html, Self::Url].into_iter().chain(encoded)
    }

    pub fn of(self, key: &str) -> String {
        match self {
            Self::Plain => key.to_owned(),
            Self::Json => key.replace('\\', "\\\\").replace('"', "\\\""),
            Self::Html => key.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
            Self::Url => form_urlencoded::byte_serialize(key.as_bytes()).collect(),
            Self::Base64(offset) => own_digits(&STANDARD_NO_PAD, key, offset.into()),
            Self::Base64Url(offset) => own_digits(&URL_SAFE_NO_PAD, key, offset.into()),
        }
    }
}

/// The digits that depend on nothing before or after the key.
fn own_digits(alphabet: &GeneralPurpose, key: &str, offset: usize) -> String {
    let digits = alphabet.encode([&vec![0; offset], key.as_bytes()].concat());
    digits.get((offset * 8).div_ceil(6)..(offset + key.len()) * 8 / 6).unwrap_or_default().to_owned()
}

impl Secrets {
    pub const fn new() -> Self {
        Self(RwLock::new(Known { keys: BTreeSet::new(), spellings: BTreeMap::new(), starts: Vec::new() }))
    }

    pub fn note(&self, key: &str) {
        let key = &key[..key.floor_char_boundary(MAX_LEN)];
        let has = |kind: fn(&u8) -> bool| key.as_bytes().iter().any(kind);
        let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
        let is_new = |known: &Known| known.keys.len() < MAX_KEPT && !known.keys.contains(key);
        if key.len() >= if is_mixed { MIN_LEN } else { SURE_LEN } && is_new(&self.read()) {
            self.add([key.into()]);
        }
    }

    pub fn note_all(&self, others: &Self) {
        let keys = others.read().keys.clone();
        self.add(keys);
    }

    pub fn is_empty(&self) -> bool {
        self.read().keys.is_empty()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |_| MASK.to_owned())
    }

    /// `text` with what `mask` gives in place of each key. It is borrowed just when it has none.
    pub fn replace<'a>(&self, text: &'a str, mut mask: impl FnMut(Sighting<'_>) -> String) -> Cow<'a, str> {
        let known = self.read();
        let (mut masked, mut copied, bytes) = (String::new(), 0, text.as_bytes());
        let mut may_start = [false; 256];
        known.starts.iter().for_each(|start| may_start[usize::from(start[0])] = true);
        let mut place = if known.starts.is_empty() { bytes.len() } else { 0 };
        while place < bytes.len() {
            let found = if may_start[bytes[place] as usize] { known.key_at(text, place) } else { None };
            let Some(sighting) = found else {
                place += 1;
                continue;
            };
            masked.push_str(&text[copied..place]);
            place += sighting.length;
            copied = place;
            masked.push_str(&mask(sighting));
        }
        if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
    }

    fn add(&self, keys: impl IntoIterator<Item = Arc<str>>) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        keys.into_iter().for_each(|key| known.add(key));
    }

    fn read(&self) -> RwLockReadGuard<'_, Known> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Known {
    fn add(&mut self, key: Arc<str>) {
        if !self.keys.insert(key.clone()) {
            return;
        }
        for spelling in Spelling::all() {
            let text = spelling.of(&key);
            if let Some(start) = text.as_bytes().first_chunk()
                && let Err(place) = self.starts.binary_search(start)
            {
                self.starts.insert(place, *start);
            }
            self.spellings.entry(text).or_insert_with(|| (key.clone(), spelling));
        }
    }

    /// The spelling that shares most with a text is next to it in their order.
    fn key_at(&self, text: &str, place: usize) -> Option<Sighting<'_>> {
        self.starts.binary_search(text.as_bytes()[place..].first_chunk()?).ok()?;
        let text = text.get(place..)?;
        let before = self.spellings.range::<str, _>((Unbounded, Included(text))).next_back();
        let after = self.spellings.range::<str, _>((Excluded(text), Unbounded)).next();
        let in_common = |spelt: &str| spelt.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        let (spelt, nearest) = after.into_iter().chain(before).max_by_key(|(spelt, _)| in_common(spelt))?;
        let of_length = |length: usize| {
            let (key, spelling) = self.spellings.get(text.get(..length)?).or((length >= SURE_LEN).then_some(nearest))?;
            Some(Sighting { key, spelling: *spelling, length })
        };
        (MIN_LEN..=in_common(spelt)).rev().find_map(of_length)
    }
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
            ("eD0xLy8wYSZiLW1hZGUtdXAtcmVmcmVzaC10b2tlbi4=", "eD0MASKED_KEYi4="),
            ("re_12345re_12345xre_12345z", "MASKED_KEYMASKED_KEYMASKED_KEYz"),
            ("password k3y re_1234 1//0a&b-made", "password k3y re_1234 1//0a&b-made"),
        ] {
            assert_eq!(secrets.mask(text), masked);
        }
    }
}

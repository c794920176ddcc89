//! Keys that may be real ones: those that the process [inherited](inherit), and those that an agent has shown at a door.
//!
//! They are masked in what leaves the server and not in the run itself, so that no verdict changes: a check that a key
//! was not mailed must still find it. Mask each text by itself, and before it is escaped for a report or a log.

mod inherited;
mod json;
mod shown;
mod spelling;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use self::inherited::{INHERITED, Inherited, InheritedKey};
pub use self::inherited::{inherit, spare_own_words};
use self::shown::Shown;
pub use self::spelling::Spelling;

/// It needs no escape in JSON, YAML, XML or a URL.
pub const MASK: &str = "MASKED_KEY";
/// Anything shorter is a placeholder, and to mask it would garble other text.
pub const MIN_LEN: usize = 8;
/// A password is often shorter than a key.
const MIN_PASSWORD_LEN: usize = 6;
/// From here on a word is a key even with no digit, and so is the start of a key that a door has seen.
pub const SURE_LEN: usize = 16;
const MAX_LEN: usize = 4096;
/// Of one sandbox's.
const MAX_KEPT: usize = 256;

/// The keys of every [`Secrets`] that is alive.
static ALL_SHOWN: RwLock<Shown> = RwLock::new(Shown::new());

/// The inherited keys, and those that one sandbox or one command has seen.
#[derive(Debug, Default)]
pub struct Secrets(RwLock<Known>);

#[derive(Debug, Default)]
struct Known {
    shown: Shown,
    /// Inherited values that are only words here.
    spared: BTreeSet<Arc<str>>,
}

/// A key in a text.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub key: &'a str,
    pub spelling: Spelling,
    /// It is shorter than the key's spelling if the text has cut that short.
    pub text: &'a str,
    start: usize,
}

impl Secrets {
    pub const fn new() -> Self {
        Self(RwLock::new(Known { shown: Shown::new(), spared: BTreeSet::new() }))
    }

    /// With these for keys, whatever they look like.
    pub fn with<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        let secrets = Self::new();
        secrets.add(keys.into_iter().map(Arc::from));
        secrets
    }

    /// With the keys of every [`Secrets`] that is alive. Nobody may see what it masks, or they could guess at those.
    pub fn of_all() -> Self {
        let keys: Vec<_> = read(&ALL_SHOWN).keys().cloned().collect();
        let secrets = Self::new();
        secrets.add(keys);
        secrets
    }

    pub fn note(&self, key: &str) {
        let key = &key[..key.floor_char_boundary(MAX_LEN)];
        let has = |kind: fn(&u8) -> bool| key.as_bytes().iter().any(kind);
        let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
        let is_new = |shown: &Shown| shown.keys().len() < MAX_KEPT && !shown.contains(key);
        if key.len() >= if is_mixed { MIN_LEN } else { SURE_LEN } && is_new(&read(&self.0).shown) {
            self.add([key.into()]);
        }
    }

    pub fn note_all(&self, others: &Self) {
        let keys: Vec<_> = read(&others.0).shown.keys().cloned().collect();
        self.add(keys);
    }

    /// Leaves a value like that of `SORT_KEY=due_date` alone if the test's author uses the word in this JSON too.
    pub fn spare_words_in(&self, json: &str) {
        let words = INHERITED.get().into_iter().flat_map(|inherited| inherited.words_in(json));
        write(&self.0).spared.extend(words);
    }

    pub fn is_empty(&self) -> bool {
        INHERITED.get().is_none() && read(&self.0).shown.keys().len() == 0
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |_| MASK.to_owned())
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// For text by which something is found again, so only what is surely a key may go from it.
    pub fn mask_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        replace(name, &read(&self.0).shown, |key| !key.may_be_a_word, |_| MASK.to_owned())
    }

    /// `text` with what `mask` gives in place of each key. It is borrowed just when it has none.
    pub fn replace<'a>(&self, text: &'a str, mask: impl FnMut(Sighting<'_>) -> String) -> Cow<'a, str> {
        let known = read(&self.0);
        replace(text, &known.shown, |key| !known.spared.contains(&key.text), mask)
    }

    /// For a text that has lost its start: what follows the end of a key, if the cut went through one.
    pub fn after_cut_key<'a>(&self, text: &'a str) -> &'a str {
        let known = read(&self.0);
        let keys = known.shown.keys().chain(INHERITED.get().into_iter().flat_map(Inherited::keys));
        let ends = keys.flat_map(|key| key.char_indices().skip(1).map(|(start, _)| &key[start..]));
        ends.filter_map(|end| text.strip_prefix(end)).min_by_key(|rest| rest.len()).unwrap_or(text)
    }

    fn add(&self, keys: impl IntoIterator<Item = Arc<str>>) {
        let mut known = write(&self.0);
        for key in keys {
            if !known.shown.contains(&key) {
                write(&ALL_SHOWN).add(key.clone());
                known.shown.add(key);
            }
        }
    }
}

impl Drop for Secrets {
    fn drop(&mut self) {
        read(&self.0).shown.keys().for_each(|key| write(&ALL_SHOWN).remove(key));
    }
}

/// For a log, which all sandboxes share: `text` without the keys of any.
pub fn mask_all(text: &str) -> Cow<'_, str> {
    replace(text, &read(&ALL_SHOWN), |_| true, |_| MASK.to_owned())
}

/// Of keys that overlap, the first is taken, and of those that start together the longest.
fn replace<'a>(
    text: &'a str,
    shown: &Shown,
    counts: impl Fn(&InheritedKey) -> bool,
    mut mask: impl FnMut(Sighting<'_>) -> String,
) -> Cow<'a, str> {
    let next_inherited = |from| INHERITED.get()?.find(text, from, &counts);
    let mut next = [shown.find(text, 0), next_inherited(0)];
    let (mut masked, mut copied) = (String::new(), 0);
    while let Some(first) = next.iter().flatten().min_by_key(|seen| (seen.start, usize::MAX - seen.text.len())) {
        masked.push_str(&text[copied..first.start]);
        copied = first.start + first.text.len();
        masked.push_str(&mask(*first));
        let [is_shown_passed, is_inherited_passed] = next.map(|seen| seen.is_some_and(|seen| seen.start < copied));
        if is_shown_passed {
            next[0] = shown.find(text, copied);
        }
        if is_inherited_passed {
            next[1] = next_inherited(copied);
        }
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_in_each_spelling_and_when_cut_short_but_a_placeholder_is_not() {
        let secrets = Secrets::new();
        for key in ["1//0a&b-made-up-refresh-token", "re_12345", "re_12345x", "password", "k3y", "it's ä\"1\\ key"] {
            secrets.note(key);
        }
        for (text, masked) in [
            ("é 1//0a&b-made-up-refresh-token.", "é MASKED_KEY."),
            ("t=1%2F%2F0a%26b-made-up-refresh-token&x", "t=MASKED_KEY&x"),
            ("1//0a&amp;b-made-up-refresh-token", "MASKED_KEY"),
            ("1//0a&b-made-up-refr and 1//0a&b…", "MASKED_KEY and MASKED_KEY…"),
            ("eD0xLy8wYSZiLW1hZGUtdXAtcmVmcmVzaC10b2tlbi4=", "eD0MASKED_KEYi4="),
            ("re_12345re_12345xre_12345z", "MASKED_KEYMASKED_KEYMASKED_KEYz"),
            (
                r#"it's \u00e4\"1\\ key, it\'s ä"1\\ key, it%27s%20%C3%A4%221%5C%20key"#,
                "MASKED_KEY, MASKED_KEY, MASKED_KEY",
            ),
            ("password k3y re_1234 1//0a&b-made", "password k3y re_1234 1//0a&b-made"),
        ] {
            assert_eq!(secrets.mask(text), masked);
        }
        assert_eq!(secrets.after_cut_key("up-refresh-token was refused"), " was refused");
    }

    #[test]
    fn logs_lose_a_key_for_as_long_as_some_sandbox_has_it() {
        let key = "made-up-key-of-two-sandboxes";
        let (first, second) = (Secrets::with([key]), Secrets::with([key]));
        drop(first);
        assert_eq!(mask_all(key), MASK);
        drop(second);
        assert_eq!(mask_all(key), key);
    }
}

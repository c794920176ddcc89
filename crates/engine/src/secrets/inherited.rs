//! The keys among the variables that the process inherited.
//!
//! Such a key is found only whole. Anyone may make a sandbox and see what is masked in it, so a mask on the start of a key
//! would let them guess it a character at a time. Our own messages therefore never [cut](stuntbox_kit::cut) through one.

use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, Input, MatchKind};
use serde_json::Value;

use super::spelling::needs_escapes;
use super::{MASK, MIN_LEN, MIN_PASSWORD_LEN, SURE_LEN, Sighting, Spelling};

/// These hold a sandbox's own token.
const NO_KEYS: [&str; 2] = ["STUNTBOX_TOKEN", "STUNTBOX_FIXED_TOKEN"];

/// It stays unset if there is no key.
pub(super) static INHERITED: OnceLock<Inherited> = OnceLock::new();

pub(super) struct Inherited {
    keys: Vec<InheritedKey>,
    finder: AhoCorasick,
    /// For each pattern of the finder: its place in `keys`, and its spelling.
    patterns: Vec<(usize, Spelling)>,
    pub needs_escapes: bool,
}

pub(super) struct InheritedKey {
    pub text: Arc<str>,
    /// It looks no more random than `due_date` or `postgres`.
    pub may_be_a_word: bool,
    kind: Kind,
    is_own_word: AtomicBool,
}

/// What a variable's name says of its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Password,
    Credential,
    /// It may also be the key of a sort, a cache or a table.
    AnyKey,
}

/// Has the keys among `variables` masked everywhere in this process. It is called once, before anything is written.
pub fn inherit(variables: impl IntoIterator<Item = (OsString, OsString)>) {
    let mut keys = Vec::new();
    for (name, value) in variables {
        add_keys_of(&name.to_string_lossy(), &value.to_string_lossy(), &mut keys);
    }
    // Of two variables with one value, the one that is surer to be a secret counts.
    keys.sort_by(|a, b| (&a.text, a.kind == Kind::AnyKey).cmp(&(&b.text, b.kind == Kind::AnyKey)));
    keys.dedup_by(|a, b| a.text == b.text);
    let spellings = keys.iter().enumerate().flat_map(|(place, key)| {
        Spelling::all_of(&key.text).into_iter().map(move |(text, spelling)| (text, (place, spelling)))
    });
    let (texts, patterns): (Vec<_>, Vec<_>) = spellings.unzip();
    if !keys.is_empty()
        && let Ok(finder) = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&texts)
    {
        let needs_escapes = texts.iter().any(|text| needs_escapes(text));
        INHERITED.get_or_init(|| Inherited { keys, finder, patterns, needs_escapes });
        stuntbox_kit::cut::keep_whole(texts);
    }
}

/// A value that the server itself uses as a word, such as `passenger_name`, is no secret, and a mask on it would break
/// every document that has it. `vocabulary` is called only if some value may be such a word.
pub fn spare_own_words(vocabulary: impl FnOnce() -> String) {
    let vocabulary = LazyLock::new(vocabulary);
    for key in INHERITED.get().iter().flat_map(|inherited| &inherited.keys) {
        key.is_own_word.fetch_or(key.may_be_a_word && vocabulary.contains(&*key.text), Relaxed);
    }
}

impl Inherited {
    pub fn keys(&self) -> impl Iterator<Item = &Arc<str>> {
        self.keys.iter().map(|key| &key.text)
    }

    /// The values that are words by their looks and by their variables' names, and that this JSON has.
    pub fn words_in(&self, json: &str) -> impl Iterator<Item = Arc<str>> {
        let words = self.keys.iter().filter(|key| key.may_be_a_word && key.kind == Kind::AnyKey);
        words.filter(|key| json.contains(&Spelling::Json.of(&key.text))).map(|key| key.text.clone())
    }

    /// The first key that `counts` and starts at or after `from`.
    pub fn find<'a>(
        &'a self,
        text: &'a str,
        mut from: usize,
        counts: impl Fn(&InheritedKey) -> bool,
    ) -> Option<Sighting<'a>> {
        loop {
            let found = self.finder.find(Input::new(text).range(from..))?;
            let (place, spelling) = self.patterns[found.pattern()];
            let key = &self.keys[place];
            if !key.is_own_word.load(Relaxed) && counts(key) {
                return Some(Sighting { key: &key.text, spelling, text: &text[found.range()], start: found.start() });
            }
            from = found.start() + 1;
        }
    }
}

impl Kind {
    /// A number at the end is passed over, as in `API_KEY_2`.
    fn of(name: &str) -> Option<Self> {
        let upper = name.to_ascii_uppercase();
        let name = upper.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        let ends_in = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        let last_word = name.rsplit(|c: char| !c.is_ascii_alphanumeric()).next()?;
        let says_credential = ["API", "SECRET", "ACCESS", "PRIVATE", "AUTH"].iter().any(|word| name.contains(word));
        match last_word {
            _ if NO_KEYS.contains(&name) => None,
            _ if ends_in(&["PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "SECRET"]) => Some(Self::Password),
            _ if ends_in(&["TOKEN"]) || ends_in(&["KEY"]) && says_credential => Some(Self::Credential),
            "KEY" => Some(Self::AnyKey),
            _ => None,
        }
    }
}

/// The value, and each part of it that a program may show alone: a line of a PEM key, the token after `Bearer`, one of a
/// list, or a field of a JSON document.
fn add_keys_of(name: &str, value: &str, keys: &mut Vec<InheritedKey>) {
    let (Some(kind), value) = (Kind::of(name), value.trim()) else { return };
    let least = if kind == Kind::Password { MIN_PASSWORD_LEN } else { MIN_LEN };
    if value.len() < least || MASK.contains(value) || is_a_path(value) || is_a_time(value) {
        return;
    }
    let mut texts = vec![value];
    if let Ok(Value::Object(fields)) = serde_json::from_str(value) {
        fields.iter().for_each(|(name, field)| add_keys_of(name, field.as_str().unwrap_or_default(), keys));
    } else {
        let lines = value.lines().flat_map(|line| line.split(r"\n")).map(|line| line.trim().trim_matches(['"', '\'']));
        for line in lines.filter(|line| line.len() >= MIN_LEN && !line.starts_with("-----")) {
            texts.push(line);
            texts.extend(line.split([' ', ',', ';']).filter(|part| !may_be_a_word(part)));
        }
    }
    let key =
        |text| InheritedKey { may_be_a_word: may_be_a_word(text), text: text.into(), kind, is_own_word: false.into() };
    keys.extend(texts.into_iter().map(key));
}

fn may_be_a_word(text: &str) -> bool {
    let is_word = |part: &str| part.len() < SURE_LEN && part.chars().all(char::is_alphabetic);
    text.len() < SURE_LEN || text.split(|c: char| !c.is_alphanumeric()).all(is_word)
}

/// A key in base64 may start with a slash too, but it has capitals and no `.`, `_` or `-`.
fn is_a_path(text: &str) -> bool {
    let is_base64 = text.contains(|c: char| c.is_ascii_uppercase()) && !text.contains(['.', '_', '-']);
    let is_absolute = text.strip_prefix('/').is_some_and(|rest| rest.contains('/')) && !is_base64;
    let is_relative = ["~/", "./", "../"].iter().any(|start| text.starts_with(start));
    is_absolute || is_relative || text.contains(['/', '\\', '.']) && Path::new(text).exists()
}

fn is_a_time(text: &str) -> bool {
    text.contains('-') && (text.parse::<jiff::civil::Date>().is_ok() || text.parse::<jiff::Timestamp>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_holds_keys_by_its_name_unless_its_value_is_plainly_something_else() {
        let (key, aws) = ("made-up-0123456789", "/MadeUp/K7MDENG+bPxRfiCYMADEUPKEY");
        let (pem, json) = (
            format!("-----BEGIN KEY-----\n{key}\n-----END KEY-----"),
            format!(r#"{{"type": "service_account", "private_key": "{key}"}}"#),
        );
        let bearer = format!("Bearer {key}");
        for (name, value, wanted) in [
            ("my_api_key", key, vec![key]),
            ("GH_TOKEN_2", key, vec![key]),
            ("AWS_SECRET_ACCESS_KEY", aws, vec![aws]),
            ("PGPASSWORD", "marmot\n", vec!["marmot"]),
            ("SIGNING_KEY", &pem, vec![&pem, key]),
            ("ACCOUNT_KEY", &json, vec![key, &json]),
            ("AUTH_TOKEN", &bearer, vec![&bearer, key]),
            ("TOKENIZERS_PARALLELISM", key, vec![]),
            ("MONKEY", key, vec![]),
            ("STUNTBOX_TOKEN", key, vec![]),
            ("SORT_KEY", "name", vec![]),
            ("SSH_KEY", "/home/Me/.ssh/id_rsa", vec![]),
            ("PARTITION_KEY", "2026-08-01", vec![]),
        ] {
            let mut keys = Vec::new();
            add_keys_of(name, value, &mut keys);
            let mut found: Vec<&str> = keys.iter().map(|key| &*key.text).collect();
            found.dedup();
            assert_eq!(found, wanted, "{name}");
        }
    }
}

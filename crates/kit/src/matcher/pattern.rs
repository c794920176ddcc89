//! Compiled `$regex` patterns.
//!
//! A few characters can compile to megabytes, and a hundred thousand sandboxes may have the same
//! scenario. So a process holds each pattern once, and only so many bytes of them in all.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

use regex_automata::meta::Regex;

use crate::Problem;
use crate::json::{nfc, quote};

const MAX_BYTES_EACH: usize = 4 << 20;
const MAX_BYTES_IN_ALL: usize = 512 << 20;

static LIVE: LazyLock<Arc<Patterns>> = LazyLock::new(|| Patterns::new(MAX_BYTES_IN_ALL));

#[derive(Debug)]
pub(super) struct Pattern {
    pub text: Arc<str>,
    regex: Regex,
    bytes: usize,
    among: Arc<Patterns>,
}

impl Pattern {
    pub fn compile(text: &str) -> Result<Arc<Self>, Problem> {
        LIVE.compile(&nfc(text))
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}

impl Drop for Pattern {
    fn drop(&mut self) {
        let mut held = self.among.lock();
        held.bytes -= self.bytes;
        // Another of the same text may have taken its place.
        if held.by_text.get(&self.text).is_some_and(|known| known.strong_count() == 0) {
            held.by_text.remove(&self.text);
        }
    }
}

#[derive(Debug)]
struct Patterns {
    most_bytes: usize,
    held: Mutex<Held>,
}

#[derive(Debug, Default)]
struct Held {
    by_text: HashMap<Arc<str>, Weak<Pattern>>,
    bytes: usize,
}

impl Patterns {
    fn new(most_bytes: usize) -> Arc<Self> {
        Arc::new(Self { most_bytes, held: Mutex::default() })
    }

    fn lock(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn compile(self: &Arc<Self>, text: &str) -> Result<Arc<Pattern>, Problem> {
        if let Some(known) = self.lock().by_text.get(text).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let regex = build(text)?;
        let bytes = regex.memory_usage() + text.len();
        let mut held = self.lock();
        if held.bytes + bytes > self.most_bytes {
            return Err(Problem::new(format!(
                "the server's regular expressions would pass the limit of {} MiB in all; delete sandboxes, or use fewer",
                self.most_bytes >> 20
            )));
        }
        held.bytes += bytes;
        let pattern = Arc::new(Pattern { text: text.into(), regex, bytes, among: self.clone() });
        held.by_text.insert(pattern.text.clone(), Arc::downgrade(&pattern));
        Ok(pattern)
    }
}

fn build(text: &str) -> Result<Regex, Problem> {
    Regex::builder().configure(Regex::config().nfa_size_limit(Some(MAX_BYTES_EACH))).build(text).map_err(|error| {
        let why = match error.syntax_error().map(ToString::to_string) {
            Some(reason) => {
                let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("is not a regular expression of the Rust regex dialect: {reason}")
            }
            None => format!("compiles to more than the limit of {} MiB; use smaller counts", MAX_BYTES_EACH >> 20),
        };
        Problem::new(format!("{} {why}", quote(text)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_held_once_and_its_room_comes_back() {
        let one = build(r"\w{3}a").unwrap().memory_usage();
        let patterns = Patterns::new(one * 5 / 2);
        let [first, again, _second] = [r"\w{3}a", r"\w{3}a", r"\w{3}b"].map(|text| patterns.compile(text).unwrap());
        assert!(Arc::ptr_eq(&first, &again));
        drop(first);
        assert!(patterns.compile(r"\w{3}c").unwrap_err().message.contains("in all"));
        drop(again);
        assert!(patterns.compile(r"\w{3}c").unwrap().is_match("éééc"));
        assert_eq!(patterns.lock().by_text.len(), 1);
    }

    #[test]
    fn a_pattern_that_swells_is_refused() {
        assert!(build(r"\w{1000}").unwrap_err().message.contains("limit of 4 MiB"));
    }
}

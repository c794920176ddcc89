//! Where a request first differs from one that was recorded.

use serde_json::Value;
use stuntbox_kit::json::{equal, shorten, show};

use super::question::address_of;
use crate::Request;
use crate::drawn::candidates;

/// So many bytes of a long text are shown before the place where it differs, and so many in all.
const LEAD: usize = 30;
const EXCERPT: usize = 120;

pub(super) struct Difference {
    /// A clause, like `messages[2].content was "a", and is now "b"`.
    pub words: String,
    /// The smaller it is, the likelier it is that the two are the same step of a run.
    pub distance: usize,
}

/// Both must be whole.
pub(super) fn between(then: &Request, now: &Request) -> Difference {
    let mut walk = Walk { drawn: [&then.drawn, &now.drawn], first: None, distance: 0 };
    walk.compare(&address_of(then), &address_of(now), &mut String::new());
    walk.compare(&then.body, &now.body, &mut String::new());
    let words =
        walk.first.unwrap_or_else(|| "it uses an id again where the other has a new one, or the reverse".to_owned());
    Difference { words, distance: walk.distance }
}

/// As a clause. `drawn` has, for each of the two, the ids and times that make no difference.
pub fn first_difference(then: &Value, now: &Value, drawn: [&[String]; 2]) -> Option<String> {
    let mut walk = Walk { drawn, first: None, distance: 0 };
    walk.compare(then, now, &mut String::new());
    walk.first
}

struct Walk<'a> {
    drawn: [&'a [String]; 2],
    first: Option<String>,
    distance: usize,
}

impl Walk<'_> {
    fn compare(&mut self, then: &Value, now: &Value, path: &mut String) {
        let length = path.len();
        match (then, now) {
            (Value::Object(old), Value::Object(new)) => {
                for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                    path.extend([if length == 0 { "" } else { "." }, key]);
                    self.compare_items(old.get(key), new.get(key), path);
                    path.truncate(length);
                }
            }
            (Value::Array(old), Value::Array(new)) => {
                for place in 0..old.len().max(new.len()) {
                    path.push_str(&format!("[{place}]"));
                    self.compare_items(old.get(place), new.get(place), path);
                    path.truncate(length);
                }
            }
            _ if equal(then, now) && then.as_str() == now.as_str() => {}
            _ => self.compare_scalars(then, now, path),
        }
    }

    fn compare_items(&mut self, then: Option<&Value>, now: Option<&Value>, path: &mut String) {
        match (then, now) {
            (Some(then), Some(now)) => self.compare(then, now, path),
            (Some(then), None) => self.note(2, || format!("{path} was {}, and is now missing", show(then))),
            (None, now) => self.note(2, || format!("{path} is new: {}", show(now.unwrap_or_default()))),
        }
    }

    fn compare_scalars(&mut self, then: &Value, now: &Value, path: &str) {
        let [old, new] = [(then, self.drawn[0]), (now, self.drawn[1])]
            .map(|(value, drawn)| blanked(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), drawn));
        let path = if path.is_empty() { "the body" } else { path };
        if then.is_string() && now.is_string() && old != new {
            let shared = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
            self.note(1, || format!("{path} was {}, and is now {}", excerpt(&old, shared), excerpt(&new, shared)));
        } else if old != new || then.is_string() != now.is_string() {
            self.note(1, || format!("{path} was {}, and is now {}", show(then), show(now)));
        }
    }

    fn note(&mut self, distance: usize, words: impl FnOnce() -> String) {
        self.distance += distance;
        self.first.get_or_insert_with(words);
    }
}

fn blanked(text: &str, drawn: &[String]) -> String {
    let (mut blanked, mut copied) = (String::new(), 0);
    for found in candidates(text).filter(|found| drawn.iter().any(|one| one == found.text)) {
        blanked.extend([&text[copied..found.place.start], "<drawn>"]);
        copied = found.place.end;
    }
    blanked + &text[copied..]
}

fn excerpt(text: &str, place: usize) -> Value {
    let start = text.floor_char_boundary(place.saturating_sub(LEAD));
    format!("{}{}", if start > 0 { "…" } else { "" }, shorten(&text[start..], EXCERPT)).into()
}

//! When two requests are the same: they differ at most in the order of their fields, and in the ids and times that
//! the agent drew itself each time.

use std::collections::{HashMap, HashSet};

use ring::digest::{Context, SHA256};
use serde_json::{Value, json};
use stuntbox_kit::json::Canonical;

use crate::Request;
use crate::drawn::{Kind, candidates, respellings};

/// A request, as it is compared.
#[derive(Debug, Clone)]
pub struct Question {
    /// Of all but its slots.
    pub(super) digest: Digest,
    slots: Vec<Slot>,
}

pub(super) type Digest = [u8; 32];

/// A place that has an id or a time.
#[derive(Debug, Clone)]
struct Slot {
    text: String,
    kind: Kind,
    is_drawn: bool,
}

/// Each value that was drawn when a reply was recorded, and what is drawn in its place now.
pub type Renaming = Vec<(String, String)>;

impl Question {
    /// `request` must be whole.
    pub fn of(request: &Request) -> Self {
        let text = serde_json::to_string(&(address_of(request), Canonical(&request.body))).unwrap_or_default();
        let drawn: HashSet<&str> = request.drawn.iter().map(String::as_str).collect();
        let (mut hash, mut slots, mut hashed) = (Context::new(&SHA256), Vec::new(), 0);
        for found in candidates(&text) {
            hash.update(&text.as_bytes()[hashed..found.place.start]);
            // JSON has no such bytes.
            hash.update(&[0, found.kind as u8]);
            hashed = found.place.end;
            slots.push(Slot { text: found.text.to_owned(), kind: found.kind, is_drawn: drawn.contains(found.text) });
        }
        hash.update(&text.as_bytes()[hashed..]);
        Self { digest: hash.finish().as_ref().try_into().unwrap_or_default(), slots }
    }

    /// Eight hex digits, for a file's name.
    pub fn short_name(&self) -> String {
        self.digest[..4].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// None unless `now` is the same question.
    ///
    /// An agent that sends one id twice does something else than one that draws a second, so ids must pair off one
    /// to one. Two looks at the clock may or may not give the same time.
    pub(super) fn asked_again_as(&self, now: &Self) -> Option<Renaming> {
        if self.digest != now.digest {
            return None;
        }
        let (mut forth, mut back) = (HashMap::new(), HashMap::new());
        for (then, now) in self.slots.iter().zip(&now.slots) {
            if then.text != now.text && !(then.is_drawn && now.is_drawn) {
                return None;
            }
            let earlier = (forth.insert(&then.text, &now.text), back.insert(&now.text, &then.text));
            if then.kind == Kind::Uuid && earlier != (None, None) && earlier != (Some(&now.text), Some(&then.text)) {
                return None;
            }
        }
        let changed = self.slots.iter().zip(&now.slots).filter(|(then, now)| then.text != now.text);
        let exact = changed.clone().map(|(then, now)| (then.text.clone(), now.text.clone()));
        let respelt = changed.flat_map(|(then, now)| {
            respellings(&then.text, then.kind).into_iter().zip(respellings(&now.text, now.kind))
        });
        let mut known = HashSet::new();
        Some(exact.chain(respelt).filter(|(then, now)| then != now && known.insert(then.clone())).collect())
    }
}

/// All of a request but its body. A server on loopback often gets a new port each time that it starts.
pub(super) fn address_of(Request { method, host, path, headers, .. }: &Request) -> Value {
    let is_local = ["localhost:", "127.", "[::1]", "0.0.0.0:"].iter().any(|start| host.starts_with(start));
    json!({"method": method, "host": if is_local { "localhost" } else { host }, "path": path, "headers": headers})
}

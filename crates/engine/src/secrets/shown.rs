//! Keys that agents have shown. They come and go while the server runs, and are found also where a text has cut one short.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use super::spelling::needs_escapes;
use super::{MIN_PASSWORD_LEN, SURE_LEN, Sighting, Spelling};

type Start = [u8; MIN_PASSWORD_LEN];

#[derive(Debug, Default)]
pub(super) struct Shown {
    /// With how often each was added.
    keys: BTreeMap<Arc<str>, usize>,
    spellings: BTreeMap<String, (Arc<str>, Spelling)>,
    /// The first bytes of the spellings, with how many have them. Most places in a text are ruled out by these.
    starts: BTreeMap<Start, usize>,
    /// A bit for each byte with which a spelling has ever started.
    first_bytes: [u64; 4],
    /// Whether a spelling has ever had a character that JSON escapes.
    pub needs_escapes: bool,
}

impl Shown {
    pub const fn new() -> Self {
        let keys = BTreeMap::new();
        let spellings = BTreeMap::new();
        let starts = BTreeMap::new();
        Self { keys, spellings, starts, first_bytes: [0; 4], needs_escapes: false }
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Arc<str>> {
        self.keys.keys()
    }

    pub fn contains(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    pub fn add(&mut self, key: Arc<str>) {
        if count_up(&mut self.keys, key.clone()) > 1 {
            return;
        }
        for (text, spelling) in Spelling::all_of(&key) {
            let Some(start) = text.as_bytes().first_chunk::<MIN_PASSWORD_LEN>() else { continue };
            count_up(&mut self.starts, *start);
            self.first_bytes[usize::from(start[0] / 64)] |= 1 << (start[0] % 64);
            self.needs_escapes |= needs_escapes(&text);
            // One key may be a spelling of another, and must outlast that one.
            if spelling == Spelling::Plain || !self.spellings.contains_key(&text) {
                self.spellings.insert(text, (key.clone(), spelling));
            }
        }
    }

    /// Undoes one [`Shown::add`].
    pub fn remove(&mut self, key: &Arc<str>) {
        if count_down(&mut self.keys, key) > 0 {
            return;
        }
        for (text, _) in Spelling::all_of(key) {
            let Some(start) = text.as_bytes().first_chunk() else { continue };
            count_down(&mut self.starts, start);
            if self.spellings.get(&text).is_some_and(|(owner, _)| owner == key) {
                self.spellings.remove(&text);
            }
        }
    }

    /// The first key that starts at or after `from`.
    pub fn find<'a>(&'a self, text: &'a str, from: usize) -> Option<Sighting<'a>> {
        if self.keys.is_empty() {
            return None;
        }
        let may_start = |byte: u8| self.first_bytes[usize::from(byte / 64)] >> (byte % 64) & 1 == 1;
        (from..text.len()).filter(|place| may_start(text.as_bytes()[*place])).find_map(|place| self.key_at(text, place))
    }

    /// The spelling that shares most with a text is next to it in their order.
    fn key_at<'a>(&'a self, text: &'a str, start: usize) -> Option<Sighting<'a>> {
        self.starts.get::<Start>(text.as_bytes()[start..].first_chunk()?)?;
        let text = text.get(start..)?;
        let before = self.spellings.range::<str, _>((Unbounded, Included(text))).next_back();
        let after = self.spellings.range::<str, _>((Excluded(text), Unbounded)).next();
        let in_common = |spelt: &str| spelt.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        let (spelt, nearest) = after.into_iter().chain(before).max_by_key(|(spelt, _)| in_common(spelt))?;
        let of_length = |length: usize| {
            let (text, rest) = text.split_at_checked(length)?;
            let is_cut_short = length >= SURE_LEN || rest.starts_with('…');
            let (key, spelling) = self.spellings.get(text).or(is_cut_short.then_some(nearest))?;
            Some(Sighting { key, spelling: *spelling, text, start })
        };
        (MIN_PASSWORD_LEN..=in_common(spelt)).rev().find_map(of_length)
    }
}

fn count_up<K: Ord>(counts: &mut BTreeMap<K, usize>, key: K) -> usize {
    *counts.entry(key).and_modify(|count| *count += 1).or_insert(1)
}

fn count_down<K: Ord>(counts: &mut BTreeMap<K, usize>, key: &K) -> usize {
    let Some(count) = counts.get_mut(key) else { return 0 };
    *count -= 1;
    let left = *count;
    if left == 0 {
        counts.remove(key);
    }
    left
}

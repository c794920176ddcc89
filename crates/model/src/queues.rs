//! Calls that wait for their other half, each under several keys.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

pub struct Queues<Key> {
    queues: HashMap<Key, VecDeque<usize>>,
    taken: HashSet<usize>,
}

impl<Key> Default for Queues<Key> {
    fn default() -> Self {
        Self { queues: HashMap::new(), taken: HashSet::new() }
    }
}

impl<Key: Hash + Eq> Queues<Key> {
    pub fn push(&mut self, keys: impl IntoIterator<Item = Key>, place: usize) {
        keys.into_iter().for_each(|key| self.queues.entry(key).or_default().push_back(place));
    }

    /// Forgets those before `place` under this key.
    pub fn expire(&mut self, key: &Key, place: usize) {
        if let Some(queue) = self.queues.get_mut(key) {
            while queue.pop_front_if(|waiting| *waiting < place).is_some() {}
        }
    }

    /// The longest-waiting one under the first of `keys` that has any.
    pub fn take(&mut self, keys: impl IntoIterator<Item = Key>) -> Option<usize> {
        keys.into_iter().find_map(|key| {
            let queue = self.queues.get_mut(&key)?;
            std::iter::from_fn(|| queue.pop_front()).find(|place| self.taken.insert(*place))
        })
    }
}

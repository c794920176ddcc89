//! What gives a run's trials their meaning. The trials of two plans are never mixed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stuntbox_engine::digest;

/// It has only digests, each under the words for what it is of, since a command line may hold a key.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    parts: BTreeMap<String, String>,
    /// What may or may not matter, and so keeps no unfinished run from being resumed.
    hints: BTreeMap<String, String>,
}

impl Plan {
    /// `what` is as an error would name it, such as `--timeout`.
    pub fn add(&mut self, what: impl Into<String>, value: &impl Serialize) {
        self.parts.insert(what.into(), digest::of(value));
    }

    pub fn add_hint(&mut self, what: impl Into<String>, value: &impl Serialize) {
        self.hints.insert(what.into(), digest::of(value));
    }

    /// The parts that only one of the two has, or that differ.
    pub(super) fn changes_to(&self, later: &Self) -> Vec<String> {
        let names: BTreeSet<&String> = self.parts.keys().chain(later.parts.keys()).collect();
        names.into_iter().filter(|name| self.parts.get(*name) != later.parts.get(*name)).cloned().collect()
    }

    pub(super) fn hints_changed_in(&self, later: &Self) -> Vec<String> {
        let changed = self.hints.iter().filter(|(name, digest)| later.hints.get(*name) != Some(digest));
        changed.map(|(name, _)| name.clone()).collect()
    }
}

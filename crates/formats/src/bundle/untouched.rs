//! Checks that need records which a run never touched, on a server that lacks the run's fixture.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};
use stuntbox_kit::words::listed;
use stuntbox_kit::{Catalog, World};

use crate::scenario::Missing;

/// A run's worlds, in which some collections have only the records that it touched.
pub(super) struct Untouched<'a> {
    pub missing: &'a [Missing],
    pub catalog: &'a Catalog,
    pub worlds: [&'a World; 2],
}

/// What to give, as a sentence. Empty if nothing is missing.
pub(super) fn request_for(missing: &[Missing]) -> String {
    let request = |one: &Missing| {
        format!(
            "Give the run's fixture, as it was then: {}. The bundle has only those records of {} that the run touched.",
            one.options,
            listed(one.collections.iter().cloned())
        )
    };
    missing.iter().map(request).collect::<Vec<_>>().join(" ")
}

impl Untouched<'_> {
    /// Whether those records could change what the check says. `holds` grades one check by the records that are there.
    pub fn could_change(&self, check: &Value, passed: bool, holds: &dyn Fn(&Value) -> bool) -> bool {
        if let Some(script) = check["script"].as_str() {
            return self.are_read_by(script);
        }
        if check.get("exists").is_some() {
            return self.could_match(check) && !is_settled(check, passed, holds);
        }
        inner(check).any(|one| self.could_change(one, passed && holds(one), holds))
    }

    /// Whether it is, or holds, an `exists` that those records may have met before the run.
    pub fn may_hold_already(&self, check: &Value) -> bool {
        check.get("exists").is_some() && self.could_match(check) || inner(check).any(|one| self.may_hold_already(one))
    }

    fn partial_tables(&self) -> impl Iterator<Item = usize> {
        let names = self.missing.iter().flat_map(|missing| &missing.collections);
        names.filter_map(|name| self.catalog.collection_number(name).ok())
    }

    fn could_match(&self, exists: &Value) -> bool {
        let Ok(table) = self.catalog.collection_number(text(exists, "exists")) else { return false };
        let id = &exists["where"]["id"];
        let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        let names_a_touched_one = self.worlds.iter().any(|world| world.tables()[table].get(&id).is_some());
        !names_a_touched_one && self.partial_tables().any(|partial| partial == table)
    }

    /// A script that reads a world and names no collection may read any.
    fn are_read_by(&self, script: &str) -> bool {
        let words: Vec<&str> = script.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
        let collections = self.catalog.collections();
        let is_named =
            |table: usize| collections[table].name.rsplit('.').next().is_some_and(|name| words.contains(&name));
        let reads_a_world = ["state", "before"].iter().any(|name| {
            let is_free = |(at, _): (usize, _)| !script[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
            let is_a_field = |at: usize| script[..at].ends_with('.') && !script[..at].ends_with("...");
            script.match_indices(name).any(|found| is_free(found) && !is_a_field(found.0))
        });
        reads_a_world && (self.partial_tables().any(is_named) || !(0..collections.len()).any(is_named))
    }
}

fn inner(check: &Value) -> impl Iterator<Item = &Value> {
    items(check, "any_of").iter().flat_map(|list| list.as_array().into_iter().flatten())
}

/// More records can only add matches. So a minimum that is met stays met, and a maximum that is broken stays broken.
fn is_settled(exists: &Value, passed: bool, holds: &dyn Fn(&Value) -> bool) -> bool {
    match exists["count"].as_u64().or(exists["count"]["max"].as_u64()) {
        None => passed,
        Some(most) => {
            let count = json!({"min": most.saturating_add(1)});
            !passed && holds(&json!({"exists": exists["exists"], "where": exists["where"], "count": count}))
        }
    }
}

//! What the built-in replicas share when they complete a record that a user began.

use std::cell::RefCell;

use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use crate::json::{quote, show, text};
use crate::{Patched, Problem};

impl Patched<'_> {
    /// The record with its `id`, and with `defaults` where it lacks a field. Fields come in the
    /// order of `defaults`, in which null only holds a place.
    pub fn filled<'a>(&self, defaults: impl IntoIterator<Item = (&'a str, Value)>) -> Result<Value, Problem> {
        if let Some(other) = self.record.get("id").filter(|id| *id != self.id) {
            let message = format!("{} differs from the record's key {}; leave it out", show(other), quote(self.id));
            return Err(Problem::at("id", message));
        }
        let defaults = [("id", self.id.into())].into_iter().chain(defaults);
        let mut fields: Map<String, Value> = defaults.map(|(name, value)| (name.to_owned(), value)).collect();
        fields.extend(self.record.as_object().cloned().unwrap_or_default());
        Ok(fields.into())
    }
}

/// The zone that a record's `time_zone` names.
pub fn time_zone(record: &Value) -> Result<TimeZone, Problem> {
    zone_named(text(record, "time_zone"))
}

/// The problem, if any, is said to be at `time_zone`.
pub fn zone_named(name: &str) -> Result<TimeZone, Problem> {
    // jiff's own cache takes a lock and compares without case, which was a tenth of a flight search.
    thread_local!(static KNOWN: RefCell<Vec<(String, TimeZone)>> = const { RefCell::new(Vec::new()) });
    const MAX_KNOWN: usize = 64;
    KNOWN.with_borrow_mut(|known| {
        if let Some((_, zone)) = known.iter().find(|(known, _)| known == name) {
            return Ok(zone.clone());
        }
        let zone = TimeZone::get(name).map_err(|_| {
            Problem::at("time_zone", format!("unknown time zone {}; use a name like America/New_York", quote(name)))
        })?;
        if known.len() < MAX_KNOWN {
            known.push((name.to_owned(), zone.clone()));
        }
        Ok(zone)
    })
}

//! Records by their id, and those that a script is likely to want before it has asked for them.
//!
//! What is sent ahead costs about as much as the question did. So a script that needs none of it is slowed by a
//! small factor, and one that reads a whole collection, in any order, asks few questions.

use std::sync::Arc;

use serde_json::Value;
use stuntbox_kit::{Collection, Id, Record, World};

use crate::protocol::{Found, Json, TableId};

const BYTES_AHEAD: usize = 8 << 10;
/// A record that takes more memory is sent only when it is asked for.
const LARGEST_AHEAD: usize = 64 << 10;
/// So many arguments are tried as ids, and so many records are sent for them.
const MOST_NAMED: usize = 4;

/// The records whose ids are among a tool's first arguments.
pub fn named_records(world: &World, collections: &[Arc<Collection>], args: &Value) -> Vec<(TableId, String, Json)> {
    let ids = || args.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str()).take(MOST_NAMED);
    let tables =
        collections.iter().enumerate().filter_map(|(place, of)| Some((TableId(place), world.table(&of.name)?)));
    let records = tables.flat_map(|(place, table)| ids().filter_map(move |id| Some((place, id, table.get(id)?))));
    let small = records.take(MOST_NAMED).filter(|(_, _, record)| record.memory() <= LARGEST_AHEAD);
    small.map(|(place, id, record)| (place, id.to_owned(), Json::of(record))).collect()
}

/// A collection as it was when the call began.
pub struct Table<'a> {
    world: &'a World,
    name: &'a str,
    /// The records that have not been sent ahead, once any have.
    unsent: Option<Box<dyn Iterator<Item = (&'a Id, &'a Record)> + 'a>>,
    has_skipped: bool,
}

impl<'a> Table<'a> {
    pub fn new(world: &'a World, name: &'a str) -> Self {
        Self { world, name, unsent: None, has_skipped: false }
    }

    pub fn find(&mut self, id: &str, read_ahead: bool) -> Found {
        let mut found =
            Found { record: self.world.get(self.name, id).map(|record| Json::of(record)), ..Found::default() };
        if read_ahead {
            self.read_ahead(&mut found);
        }
        found
    }

    fn read_ahead(&mut self, found: &mut Found) {
        let mut bytes = 0;
        for (id, record) in self.unsent.get_or_insert_with(|| Box::new(self.world.list(self.name))) {
            if record.memory() > LARGEST_AHEAD {
                self.has_skipped = true;
                return;
            }
            let record = Json::of(record);
            bytes += id.len() + record.text().len();
            found.ahead.push((id.to_string(), record));
            if bytes > BYTES_AHEAD {
                return;
            }
        }
        found.is_complete = !self.has_skipped;
    }
}

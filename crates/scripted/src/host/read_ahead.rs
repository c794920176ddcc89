//! Records by their id, and those that a script is likely to want before it has asked for them.
//!
//! What is sent ahead costs about as much as the question did. So a script that needs none of it is slowed by a
//! small factor, and one that reads a whole collection, in any order, asks few questions.

use std::sync::Arc;

use serde_json::Value;
use stuntbox_kit::{Collection, Id, Record, World};

use crate::protocol::{Found, Json, Sent, TableId};

const BYTES_AHEAD: usize = 8 << 10;
/// A record that takes more memory is sent only when it is asked for.
const LARGEST_AHEAD: usize = 64 << 10;
/// The most records that go with a call, and the most memory of each.
const MOST_SENT: usize = 8;
const LARGEST_SENT: usize = 16 << 10;
/// So many of a tool's arguments are tried as ids.
const ARGUMENTS_TRIED: usize = 4;

/// What goes with a tool's call: collections that have only a few records, as those written by hand do, and of the
/// others the records that the arguments name. Many calls then need no question at all.
pub fn sent_with_call(world: &World, collections: &[Arc<Collection>], args: &Value) -> Vec<Sent> {
    let texts = args.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
    let (mut sent, mut room) = (Vec::new(), MOST_SENT);
    for (place, collection) in collections.iter().enumerate() {
        let Some(table) = world.table(&collection.name) else { continue };
        let has_few = table.len() <= room.min(MOST_SENT / 2);
        let rows: Vec<(&str, &Record)> = match has_few {
            true => table.iter().map(|(id, record)| (&**id, record)).collect(),
            false => {
                texts.clone().take(ARGUMENTS_TRIED).filter_map(|id| Some((id, table.get(id)?))).take(room).collect()
            }
        };
        let small = rows.into_iter().filter(|(_, record)| record.memory() <= LARGEST_SENT);
        let records: Vec<_> = small.map(|(id, record)| (id.to_owned(), Json::of(record))).collect();
        room -= records.len();
        let is_whole = has_few && records.len() == table.len();
        if is_whole || !records.is_empty() {
            sent.push(Sent { table: TableId(place), records, is_whole });
        }
    }
    sent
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

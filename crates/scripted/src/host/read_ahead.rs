//! Records by their id, and others with them for a script that reads many.
//!
//! What is sent ahead costs about as much as the question did. So a script that needs none of it is slowed by a
//! small factor, and one that reads a whole collection, in any order, asks few questions.

use stuntbox_kit::{Id, Record, World};

use crate::protocol::{Found, Json};

const BYTES_AHEAD: usize = 8 << 10;
/// A record that takes more memory is sent only when it is asked for.
const LARGEST_AHEAD: usize = 256 << 10;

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

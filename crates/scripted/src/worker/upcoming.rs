//! Ids and random numbers, which the server sends ahead in batches. It uses up only those that the script takes.

use std::collections::{HashMap, VecDeque};

use super::{ask, link};
use crate::protocol::{Report, TableId, ToolRequest};

const MOST_IDS_AT_ONCE: usize = 64;

#[derive(Default)]
pub struct Ids {
    upcoming: HashMap<TableId, VecDeque<String>>,
    taken: usize,
}

impl Ids {
    pub fn take(&mut self, table: TableId) -> String {
        let upcoming = self.upcoming.entry(table).or_default();
        self.taken += 1;
        if upcoming.is_empty() {
            *upcoming =
                ask::one(&Report::Request(ToolRequest::NextIds { table, count: self.taken.min(MOST_IDS_AT_ONCE) }));
        }
        link::send(&Report::Request(ToolRequest::TookId { table }));
        upcoming.pop_front().unwrap_or_default()
    }

    /// The script has stored a record under `id`, which the server will therefore pass over.
    pub fn note_use(&mut self, table: TableId, id: &str) {
        if let Some(upcoming) = self.upcoming.get_mut(&table) {
            upcoming.retain(|other| other != id);
        }
    }
}

#[derive(Default)]
pub struct Draws {
    upcoming: VecDeque<f64>,
    taken: usize,
}

impl Draws {
    pub fn take(&mut self) -> f64 {
        if self.upcoming.is_empty() {
            self.upcoming = ask::one(&Report::Request(ToolRequest::Draws));
        }
        self.taken += 1;
        self.upcoming.pop_front().unwrap_or_default()
    }

    pub fn report(&self) {
        if self.taken > 0 {
            link::send(&Report::Request(ToolRequest::TookDraws { count: self.taken }));
        }
    }
}

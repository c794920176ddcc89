//! The records that one call has read or written, by their id, so that the server is asked as seldom as can be.

use std::collections::HashMap;
use std::rc::Rc;

use super::{ask, watch};
use crate::protocol::{Found, Json, Report, Sent, TableId};

/// A script that asks for more records of a table than this is taken to be going through it.
const FEW: usize = 8;
/// What a record takes here besides its id and its text.
const ENTRY_BYTES: usize = 96;

/// It must be told of every write, because the server answers with records as they were when the call began.
#[derive(Default)]
pub struct Records {
    tables: HashMap<TableId, Table>,
    /// Of the records that were read. No more are kept once it has reached the script's memory limit.
    bytes: usize,
}

#[derive(Default)]
struct Table {
    /// None for an id that has no record.
    known: HashMap<String, Option<Rc<Json>>>,
    /// Whether an id that is not known has no record either.
    is_complete: bool,
    /// All its ids, oldest first, if it came whole with the call and has not been written to.
    order: Option<Vec<String>>,
    questions: usize,
}

impl Records {
    pub fn new(sent: Vec<Sent>) -> Self {
        let table = |Sent { table, records, is_whole }| {
            let order = is_whole.then(|| records.iter().map(|(id, _)| id.clone()).collect());
            let known = records.into_iter().map(|(id, record)| (id, Some(Rc::new(record)))).collect();
            (table, Table { known, is_complete: is_whole, order, questions: 0 })
        };
        Self { tables: sent.into_iter().map(table).collect(), bytes: 0 }
    }

    /// Every record of the table, oldest first, if they are known without a question.
    pub fn whole(&self, table: TableId) -> Option<Vec<(String, Rc<Json>)>> {
        let table = self.tables.get(&table)?;
        table.order.as_ref()?.iter().map(|id| Some((id.clone(), table.known.get(id)?.clone()?))).collect()
    }

    pub fn get(&mut self, table_id: TableId, id: &str) -> Option<Rc<Json>> {
        let table = self.tables.entry(table_id).or_default();
        match table.known.get(id) {
            Some(known) => return known.clone(),
            None if table.is_complete => return None,
            None => table.questions += 1,
        }
        let has_room = self.bytes < watch::limits().memory;
        let read_ahead = has_room && table.questions > FEW;
        let found: Found = ask::one::<(), _>(&Report::Get { table: table_id, id: id.to_owned(), read_ahead });
        let record = found.record.map(Rc::new);
        if has_room {
            let ahead = found.ahead.into_iter().map(|(id, record)| (id, Some(Rc::new(record))));
            for (id, record) in ahead.chain([(id.to_owned(), record.clone())]) {
                self.bytes += ENTRY_BYTES + id.len() + record.as_ref().map_or(0, |record| record.text().len());
                table.known.entry(id).or_insert(record);
            }
            table.is_complete = found.is_complete;
        }
        record
    }

    pub fn note_write(&mut self, table: TableId, id: String, record: Option<Json>) {
        let table = self.tables.entry(table).or_default();
        table.known.insert(id, record.map(Rc::new));
        table.order = None;
    }
}

//! The transaction behind a tool's `world`.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;
use stuntbox_kit::matcher::{Context, has_regex};
use stuntbox_kit::{Collection, Id, Record, ReplyHead, Tx, Weight, World};

use super::{Answer, Cut};
use crate::filter;
use crate::protocol::{TableId, ToolRequest};

/// The memory of the largest filter that the server compiles.
const LARGEST_FILTER: usize = 256 << 10;
/// Without a `$regex`, the time to match a record goes by the filter's memory times that of the fields that it reads.
/// This much takes some milliseconds.
const MOST_WORK_ON_A_RECORD: usize = 1 << 25;
const DRAWS_AT_ONCE: usize = 64;

pub struct Store<'a> {
    collections: &'a [Arc<Collection>],
    tx: Tx,
    /// A copy that draws ahead of `tx`, which draws only what the script has taken.
    chance: Option<Tx>,
}

impl<'a> Store<'a> {
    pub fn new(collections: &'a [Arc<Collection>], tx: &Tx) -> Self {
        Self { collections, tx: tx.clone(), chance: None }
    }

    pub fn into_tx(self) -> Tx {
        self.tx
    }

    pub fn serve(&mut self, request: ToolRequest, answer: &mut Answer<'_>) -> Result<(), Cut> {
        match request {
            ToolRequest::Select { table, filter, ids_only } => match self.select(table, &filter.value(), answer)? {
                Some(rows) if ids_only => answer.is_each(rows.iter().map(|(id, _)| id))?,
                Some(rows) => answer.is_each(rows.iter().map(|(_, record)| record))?,
                None => answer.decline()?,
            },
            ToolRequest::Candidates { table, filter, fields } => {
                let rows = candidates(&self.tx, self.name(table), &filter.value());
                answer.is_each(rows.map(|(id, record)| (id, Part { record, fields: fields.as_deref() })))?;
            }
            ToolRequest::Records { table, ids } => {
                answer.is_each(ids.iter().filter_map(|id| self.tx.get(self.name(table), id)))?;
            }
            ToolRequest::NextIds { table, count } => answer.is(&self.next_ids(table, count))?,
            ToolRequest::Draws => {
                let chance = self.chance.get_or_insert_with(|| self.tx.clone());
                answer.is(&(0..DRAWS_AT_ONCE).map(|_| chance.random()).collect::<Vec<_>>())?;
            }
            ToolRequest::TookId { table } => drop(self.tx.next_id(self.name(table))),
            ToolRequest::TookDraws { count } => (0..count).for_each(|_| _ = self.tx.random()),
            ToolRequest::Put { table, id, record } => self.tx.put(self.name(table), &id, record.value()),
            ToolRequest::Delete { table, id } => _ = self.tx.delete(self.name(table), &id),
            ToolRequest::Reply { status, headers } => self.tx.reply_head = Some(ReplyHead { status, headers }.into()),
        }
        answer.check_time()
    }

    fn name(&self, table: TableId) -> &'a str {
        &self.collections[table.0].name
    }

    /// None if the filter is wrong, or if matching could take long. Only a worker can be stopped within a record.
    fn select(&self, table: TableId, spec: &Value, answer: &mut Answer<'_>) -> Result<Option<Vec<Row<'_>>>, Cut> {
        let size = Weight::of([spec]).memory;
        if size > LARGEST_FILTER || has_regex(spec) {
            return Ok(None);
        }
        let Ok(matcher) = filter::compile(spec.clone(), self.collections[table.0].schema.as_ref()) else {
            return Ok(None);
        };
        let (fields, mut matches) = (filter::fields_read(&matcher), Vec::new());
        for (id, record) in candidates(&self.tx, self.name(table), spec) {
            answer.check_time()?;
            let read = id.len() + Part { record, fields: fields.as_deref() }.memory();
            if read.saturating_mul(size) > MOST_WORK_ON_A_RECORD {
                return Ok(None);
            }
            if matcher.matches_record(id, record, Context::default()) {
                matches.push((id, record));
            }
        }
        Ok(Some(matches))
    }

    /// Uses none of them up.
    fn next_ids(&mut self, table: TableId, count: usize) -> Vec<String> {
        let mark = self.tx.mark();
        let ids = (0..count).map(|_| self.tx.next_id(self.name(table))).collect();
        self.tx.roll_back(mark);
        ids
    }
}

type Row<'a> = (&'a Id, &'a Record);

fn candidates<'a>(world: &'a World, collection: &str, spec: &Value) -> impl Iterator<Item = Row<'a>> + use<'a> {
    world.candidates(collection, spec.as_object().into_iter().flatten())
}

/// What a filter reads of a record: these fields, or else all of it.
struct Part<'a> {
    record: &'a Record,
    fields: Option<&'a [String]>,
}

impl Part<'_> {
    fn memory(&self) -> usize {
        match self.fields {
            Some(fields) => Weight::of(fields.iter().filter_map(|name| self.record.get(name))).memory,
            None => self.record.memory(),
        }
    }
}

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.fields {
            Some(fields) => {
                serializer.collect_map(fields.iter().filter_map(|name| Some((name, self.record.get(name)?))))
            }
            None => self.record.serialize(serializer),
        }
    }
}

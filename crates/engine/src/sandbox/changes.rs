//! The agent's net effect, folded from its writes. It costs what the agent wrote, not what the
//! fixture holds, and a test's own patches never show in it.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;
use stuntbox_kit::json::{carry_over, equal};
use stuntbox_kit::{Catalog, Id, Op, Record, Write};
use utoipa::ToSchema;

#[derive(Debug, Clone)]
pub struct Change {
    /// The collection's place in the catalog.
    pub table: usize,
    pub id: Id,
    pub before: Option<Record>,
    pub after: Option<Record>,
    /// The calls that wrote the record.
    pub calls: Vec<usize>,
}

/// What the agent did to one record, all told.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Change)]
pub struct ChangeView {
    pub collection: String,
    #[schema(value_type = String)]
    pub id: Id,
    /// `created`, `updated` or `deleted`.
    pub op: &'static str,
    #[schema(required, value_type = Option<Object>)]
    pub before: Option<Record>,
    #[schema(required, value_type = Option<Object>)]
    pub after: Option<Record>,
    /// The `seq` of each call that wrote the record.
    pub calls: Vec<usize>,
}

impl Change {
    /// The change that one write is on its own.
    pub fn of(seq: usize, write: &Write) -> Self {
        Self {
            table: write.table,
            id: write.id.clone(),
            before: write.before.clone(),
            after: write.after.clone(),
            calls: vec![seq],
        }
    }

    /// Folds writes, each with the `seq` of its call, in the order in which they landed.
    pub fn fold<'a>(writes: impl Iterator<Item = (usize, &'a Write)>) -> Vec<Self> {
        let (mut changes, mut places) = (Vec::<Self>::new(), HashMap::new());
        for (seq, write) in writes {
            match *places.entry((write.table, &write.id)).or_insert(changes.len()) {
                place if place < changes.len() => changes[place].add(seq, write),
                _ => changes.push(Self::of(seq, write)),
            }
        }
        changes.retain(|change| match (&change.before, &change.after) {
            (Some(before), Some(after)) => !equal(before, after),
            (before, after) => before.is_some() || after.is_some(),
        });
        changes
    }

    fn add(&mut self, seq: usize, write: &Write) {
        if self.calls.last() != Some(&seq) {
            self.calls.push(seq);
        }
        self.after = match (&self.after, &write.before, &write.after) {
            // Someone else has written the record in between. Their fields are not the agent's doing.
            (Some(ours), Some(from), Some(to)) if ours.address() != from.address() => {
                let mut record = Value::clone(ours);
                carry_over(&mut record, from, to);
                Some(Record::new(record))
            }
            _ => write.after.clone(),
        };
    }

    pub fn op(&self) -> Op {
        Op::between(self.before.as_ref(), self.after.as_ref())
    }

    /// The record as the change left it, or as it was before it was deleted.
    pub fn record(&self) -> &Value {
        self.after.as_deref().or(self.before.as_deref()).unwrap_or(&Value::Null)
    }

    pub fn view(&self, catalog: &Catalog) -> ChangeView {
        ChangeView {
            collection: catalog.collections()[self.table].name.clone(),
            id: self.id.clone(),
            op: self.op().name(),
            before: self.before.clone(),
            after: self.after.clone(),
            calls: self.calls.clone(),
        }
    }
}

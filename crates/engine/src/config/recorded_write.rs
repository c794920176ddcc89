//! A write as a bundle keeps it: by its collection's name, and with the whole record before and after.

use serde::{Deserialize, Serialize};
use stuntbox_kit::{Catalog, Problem, Record, Tx, Write};
use utoipa::ToSchema;

/// One write to one record.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordedWrite {
    pub collection: String,
    pub id: String,
    /// Left out if the write created it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub before: Option<Record>,
    /// Left out if the write deleted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub after: Option<Record>,
    /// It was not the agent's doing, as a bounce or a patch is not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub aside: bool,
}

impl RecordedWrite {
    pub fn all(writes: &[Write], catalog: &Catalog) -> Vec<Self> {
        let one = |write: &Write| Self {
            collection: catalog.collections()[write.table].name.clone(),
            id: write.id.to_string(),
            before: write.before.clone(),
            after: write.after.clone(),
            aside: !write.by_agent,
        };
        writes.iter().map(one).collect()
    }

    /// Makes the writes as they are, with no replica to check or complete them, and gives them as a journal has them.
    pub fn make_all(writes: &[Self], catalog: &Catalog, tx: &mut Tx) -> Result<Vec<Write>, Problem> {
        let mut made = Vec::with_capacity(writes.len());
        for (index, write) in writes.iter().enumerate() {
            let table = catalog.collection_number(&write.collection);
            let table = table.map_err(|problem| problem.under("collection").in_item(index).under("writes"))?;
            made.extend(write.make(&catalog.collections()[table].name, tx));
        }
        Ok(made)
    }

    fn make(&self, collection: &str, tx: &mut Tx) -> Option<Write> {
        let set = |tx: &mut Tx, record: &Option<Record>| match record {
            Some(record) => tx.put(collection, &self.id, record.clone()),
            None => drop(tx.delete(collection, &self.id)),
        };
        if tx.get(collection, &self.id) != self.before.as_ref() {
            set(tx, &self.before);
        }
        let mark = tx.mark();
        set(tx, &self.after);
        tx.settle(collection);
        let mut made = tx.writes_since(mark).first()?.clone();
        made.by_agent = !self.aside;
        Some(made)
    }
}

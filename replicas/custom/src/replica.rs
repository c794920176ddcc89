//! A loaded folder as a replica.

use std::sync::Arc;

use serde_json::Value;
use stuntbox_kit::{Definition, Record, Replica, Request, ToolError, Tx};
use stuntbox_scripted::Scripted;

pub type Records = Vec<(String, Record)>;

#[derive(Debug)]
pub struct Custom {
    pub(crate) definition: Arc<Definition>,
    /// What each of the definition's collections starts with.
    pub(crate) data: Vec<Records>,
    pub(crate) script: Scripted,
}

impl Replica for Custom {
    fn definition(&self) -> &Definition {
        &self.definition
    }

    fn call(&self, request: &Request<'_>, tx: &mut Tx) -> Result<Value, ToolError> {
        self.script.call(request, tx)
    }

    fn seed(&self, tx: &mut Tx) {
        for (collection, records) in self.definition.collections.iter().zip(&self.data) {
            for (id, record) in records {
                tx.put(&collection.name, id, record.clone());
            }
            tx.settle(&collection.name);
        }
    }

    fn is_slow(&self) -> bool {
        self.script.is_slow()
    }
}

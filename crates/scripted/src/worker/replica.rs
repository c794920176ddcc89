//! What a worker keeps of a replica from call to call. None of it is ever in reach of a script.

use std::cell::OnceCell;
use std::sync::Arc;

use stuntbox_kit::shape::Schema;

use super::watch;
use crate::protocol::{CollectionRules, Program, TableId};

pub struct Replica {
    program: Arc<Program>,
    /// For each collection, once it is needed.
    schemas: Vec<OnceCell<Schema>>,
}

impl Replica {
    pub fn new(program: Arc<Program>) -> Self {
        Self { schemas: vec![OnceCell::new(); program.collections.len()], program }
    }

    pub fn source(&self) -> &str {
        &self.program.source
    }

    pub fn collections(&self) -> &[CollectionRules] {
        &self.program.collections
    }

    pub fn schema(&self, table: TableId) -> Option<&Schema> {
        let json = self.collections()[table.0].schema.as_ref()?;
        let compile = || Schema::compile(json.value()).expect("the server has compiled the same schema");
        // Were it charged, a verdict could depend on whether the worker is new.
        Some(self.schemas[table.0].get_or_init(|| watch::off_the_clock(compile)))
    }
}

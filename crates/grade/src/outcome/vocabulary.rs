//! The names that checks may use: tools, collections, and the fields of each.

use std::sync::Arc;

use serde_json::Value;
use stuntbox_engine::config::Stage;
use stuntbox_engine::sandbox::{Control, Run};
use stuntbox_kit::matcher::{Matcher, Scope};
use stuntbox_kit::shape::Shape;
use stuntbox_kit::{Problem, Write};

use crate::outcome::Criteria;

pub struct Vocabulary<'a> {
    pub stage: &'a Stage,
    pub has_reference: bool,
    /// One for each collection. Without a schema, it grows with the records that are seen.
    pub shapes: Vec<Arc<Shape>>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(stage: &'a Stage, has_reference: bool) -> Self {
        Self {
            stage,
            has_reference,
            shapes: stage.catalog.collections().iter().map(|collection| collection.shape.clone()).collect(),
        }
    }

    /// What the scenario knew, and what the run has added.
    pub fn after(criteria: &'a Criteria, run: &Run) -> Self {
        let mut vocabulary = Self {
            stage: &criteria.stage,
            has_reference: criteria.reference.is_some(),
            shapes: criteria.shapes.clone(),
        };
        if criteria.stage.catalog.collections().iter().any(|collection| collection.schema.is_none()) {
            run.calls().iter().for_each(|entry| vocabulary.learn_writes(&entry.writes));
            for control in run.controls() {
                if let Control::Patch { state } = control {
                    vocabulary.learn_patch(state);
                }
            }
        }
        vocabulary
    }

    pub fn learn_patch(&mut self, patch: &Value) {
        for (name, records) in patch.as_object().into_iter().flatten() {
            if let Ok(table) = self.stage.catalog.collection_number(name) {
                records.as_object().into_iter().flatten().for_each(|(_, record)| self.learn(table, record));
            }
        }
    }

    pub fn learn_writes(&mut self, writes: &[Write]) {
        for write in writes {
            write.after.iter().for_each(|record| self.learn(write.table, record));
        }
    }

    fn learn(&mut self, table: usize, record: &Value) {
        if self.stage.catalog.collections()[table].schema.is_none() {
            Shape::widen(&mut self.shapes[table], record);
        }
    }

    /// The place of a collection whose changes a check is about.
    pub fn changeable(&self, name: &str) -> Result<usize, Problem> {
        let table = self.stage.catalog.collection_number(name)?;
        if self.stage.catalog.collections()[table].bookkeeping {
            return Err(Problem::new(format!(
                "{name} is the service's bookkeeping, and never among the agent's changes; use exists"
            )));
        }
        Ok(table)
    }

    /// The matcher under `key`. Without one, every record matches.
    pub fn matcher(&self, table: usize, key: &str, spec: Option<&Value>, scope: &Scope) -> Result<Matcher, Problem> {
        let compile =
            |spec| Matcher::for_records(spec, &self.shapes[table], scope).map_err(|problem| problem.under(key));
        spec.map_or_else(|| Ok(Matcher::everything()), compile)
    }
}

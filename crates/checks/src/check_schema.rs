//! The names that checks may use: tools, collections, and the fields of each.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use serde_json::{Value, json};
use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::sandbox::{Control, SandboxState};
use stuntbox_kit::Problem;
use stuntbox_kit::matcher::{Matcher, Scope};
use stuntbox_kit::shape::Shape;

pub struct CheckSchema<'a> {
    pub config: &'a SandboxConfig,
    pub has_reference: bool,
    /// One for each collection. Without a schema, it grows with the records that are seen.
    pub shapes: Vec<Arc<Shape>>,
}

impl<'a> CheckSchema<'a> {
    pub fn new(config: &'a SandboxConfig, has_reference: bool) -> Self {
        Self {
            config,
            has_reference,
            shapes: config.catalog.collections().iter().map(|collection| collection.shape.clone()).collect(),
        }
    }

    /// Adds the fields that a run has written, or its test has patched in.
    pub fn learn_run(&mut self, run: &SandboxState) {
        for write in run.calls().iter().flat_map(|entry| entry.writes.iter()) {
            write.after.iter().for_each(|record| self.learn(write.table, record.clone()));
        }
        for control in run.controls() {
            if let Control::Patch { state } = control {
                self.learn_patch(state);
            }
        }
    }

    pub fn learn_patch(&mut self, patch: &Value) {
        for (name, records) in patch.as_object().into_iter().flatten() {
            if let Ok(table) = self.config.catalog.collection_number(name) {
                records.as_object().into_iter().flatten().for_each(|(_, record)| self.learn(table, record));
            }
        }
    }

    fn learn(&mut self, table: usize, record: impl Deref<Target = Value>) {
        if self.config.catalog.collections().get(table).is_some_and(|collection| collection.schema.is_none()) {
            Shape::widen(&mut self.shapes[table], &record);
        }
    }

    /// The place of a collection whose changes a check is about.
    pub fn changeable(&self, name: &str) -> Result<usize, Problem> {
        let table = self.config.catalog.collection_number(name)?;
        if self.config.catalog.collections()[table].bookkeeping {
            return Err(Problem::new(format!(
                "{name} is the service's bookkeeping, and never among the agent's changes; use exists"
            )));
        }
        Ok(table)
    }

    /// The matcher under `key`. Without one, every record matches.
    pub fn matcher(&self, table: usize, key: &str, spec: Option<&Value>, scope: &Scope) -> Result<Matcher, Problem> {
        let mut spec = spec.map(Cow::Borrowed);
        // A record has a door's flag only where that is set.
        for field in &self.config.catalog.collections()[table].door_fields {
            if let Some(spec) = spec.as_mut().filter(|spec| spec[field] == false) {
                spec.to_mut()[field] = json!({"$in": [false, null]});
            }
        }
        let spec = spec.as_deref();
        let compile =
            |spec| Matcher::for_records(spec, &self.shapes[table], scope).map_err(|problem| problem.under(key));
        let matcher = spec.map_or_else(|| Ok(Matcher::everything()), compile)?;
        let catalog = &self.config.catalog;
        let (replica, name) = (&catalog.replicas()[catalog.owner_of(table)], &catalog.collections()[table].name);
        for (field, value) in matcher.literals(true) {
            if let Some(why) =
                value.as_str().and_then(|text| replica.meaning().cannot_hold(name, field, text, &self.config.start))
            {
                return Err(Problem::at(field, format!("no record can hold {value} here: {why}")).under(key));
            }
        }
        Ok(matcher)
    }
}

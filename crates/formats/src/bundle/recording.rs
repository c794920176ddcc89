//! Working out a run's [`RecordedScenario`].

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use stuntbox_engine::config::{RecordedWrite, SandboxConfig};
use stuntbox_engine::sandbox::{Entry, LogItem, RecordedCall, SandboxState};
use stuntbox_kit::json::items;

use crate::scenario::{CompiledScenario, RecordedData, RecordedEvent, RecordedReferenceCall, RecordedScenario};
use crate::texts;

/// `scenario` is the source of `compiled`, and `request` has the checks that replace its own.
pub(super) fn of(
    compiled: &CompiledScenario,
    scenario: &Value,
    request: &Value,
    run: &SandboxState,
) -> RecordedScenario {
    let config = &*compiled.config;
    let (mut recorded, mut touched) = (RecordedScenario::default(), Touched::new(compiled));
    for replica in config.catalog.replicas() {
        recorded.replicas.extend(replica.description().map(|kept| (replica.definition().name.clone(), kept.clone())));
    }
    for data in &compiled.own_data {
        let (collections, digest) = (data.collections.clone(), data.digest().to_owned());
        recorded.data.insert(data.replica.clone(), RecordedData { collections, digest });
    }
    for (name, records) in scenario["state"].as_object().into_iter().flatten() {
        recorded.emptied.extend(records.is_null().then(|| name.clone()));
        records.as_object().into_iter().flat_map(Map::keys).for_each(|id| touched.add(name, id));
    }
    [scenario, request].into_iter().for_each(|value| touched.add_named_in(value));
    for (item, writes) in run.log_with_patches() {
        touched.add_patch(&writes);
        match item {
            LogItem::Call(entry) => touched.add_call(entry),
            LogItem::Event(event) => {
                recorded.events.push(RecordedEvent { index: event.index, writes, blocked: event.blocked.clone() });
            }
            LogItem::Control(_) | LogItem::Message(_) | LogItem::Exchange(..) => {}
        }
    }
    let reference = compiled.reference.iter().flat_map(|reference| reference.calls());
    for (call, entry) in items(scenario, "reference").iter().zip(reference) {
        touched.add_call(entry);
        let call = RecordedReferenceCall { call: call.clone(), recorded: RecordedCall::of(entry, Vec::new(), config) };
        recorded.reference.push(call);
    }
    let blocked = run.faults().iter().filter_map(|armed| Some((armed.number, armed.blocked.as_deref()?.to_owned())));
    RecordedScenario { start: touched.at_the_start(), blocked_faults: blocked.collect(), ..recorded }
}

/// The records that a run wrote. Of the user's own data, which the next server may lack, also those that it named.
struct Touched<'a> {
    config: &'a SandboxConfig,
    own_tables: Vec<usize>,
    ids: BTreeMap<usize, BTreeSet<String>>,
}

impl<'a> Touched<'a> {
    fn new(compiled: &'a CompiledScenario) -> Self {
        let mut own_tables = Vec::new();
        for data in &compiled.own_data {
            let names = data.collections.iter().map(|collection| format!("{}.{collection}", data.replica));
            own_tables.extend(names.filter_map(|name| compiled.config.catalog.collection_number(&name).ok()));
        }
        Self { config: &compiled.config, own_tables, ids: BTreeMap::new() }
    }

    fn add(&mut self, collection: &str, id: &str) {
        if let Ok(table) = self.config.catalog.collection_number(collection) {
            self.ids.entry(table).or_default().insert(id.to_owned());
        }
    }

    fn add_if_at_the_start(&mut self, table: usize, id: &str) {
        if self.config.start.tables()[table].position(id).is_some() {
            self.ids.entry(table).or_default().insert(id.to_owned());
        }
    }

    fn add_patch(&mut self, writes: &[RecordedWrite]) {
        writes.iter().filter(|write| write.before.is_some()).for_each(|write| self.add(&write.collection, &write.id));
    }

    fn add_call(&mut self, entry: &Entry) {
        entry.writes.iter().for_each(|write| self.add_if_at_the_start(write.table, &write.id));
        if !self.own_tables.is_empty() {
            let records = entry.writes.iter().filter_map(|write| write.after.as_deref());
            let values = [entry.args(), &entry.call.extra].into_iter().chain(entry.seen.as_deref().ok());
            values.chain(records).for_each(|value| self.add_named_in(value));
        }
    }

    fn add_named_in(&mut self, value: &Value) {
        for table in self.own_tables.clone() {
            texts::visit(value, &mut |id| self.add_if_at_the_start(table, id));
        }
    }

    /// Each collection's records are in their own order.
    fn at_the_start(self) -> Map<String, Value> {
        let of_table = |(number, ids): (usize, BTreeSet<String>)| {
            let (table, mut ids) = (&self.config.start.tables()[number], Vec::from_iter(ids));
            ids.sort_by_cached_key(|id| table.position(id));
            let record = |id: &String| table.get(id).map_or(Value::Null, |record| Value::clone(record));
            (self.config.catalog.collections()[number].name.clone(), ids.iter().map(|id| (id, record(id))).collect())
        };
        self.ids.into_iter().map(of_table).collect()
    }
}

//! What a scenario came to in one run: its replicas, the records that the run started from, and what its events and its
//! reference wrote. With this a scenario compiles as it did then, whatever has become of its replicas and data.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stuntbox_engine::config::{RecordedWrite, SandboxConfig};
use stuntbox_engine::own_data::OwnData;
use stuntbox_engine::sandbox::RecordedCall;
use stuntbox_engine::services::{DEFAULT_FIXTURE, DEFAULT_NOW, Part, ServiceRegistry};
use stuntbox_kit::{Catalog, Problem, Replica, Tx, World};
use utoipa::ToSchema;

/// What a bundle needs, beside its steps, to open as it was recorded.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RecordedScenario {
    /// Each of the user's own replicas, without its code and its data.
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = BTreeMap<String, Object>)]
    pub replicas: Map<String, Value>,
    /// For each replica that started with records from the user's files: which collections had any, and their digest.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(inline)]
    pub data: BTreeMap<String, RecordedData>,
    /// The collections that `state` emptied.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub emptied: BTreeSet<String>,
    /// The records that the run touched, as they were at its start. Null is one that was not there.
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = BTreeMap<String, Object>)]
    pub start: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(inline)]
    pub events: Vec<RecordedEvent>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(inline)]
    pub reference: Vec<RecordedReferenceCall>,
    /// By its number, why a `set_state` fault could not be applied.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub blocked_faults: BTreeMap<u32, String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordedData {
    pub collections: Vec<String>,
    pub digest: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordedEvent {
    /// Its place among the scenario's events, from 0.
    pub index: usize,
    pub writes: Vec<RecordedWrite>,
    /// Why it could not be applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordedReferenceCall {
    /// As the scenario has it. If that has been edited, the reference is run again.
    #[schema(value_type = Object)]
    pub call: Value,
    pub recorded: RecordedCall,
}

/// A recording with the replicas and data that this server can give it.
pub struct Recalled<'a> {
    pub recorded: &'a RecordedScenario,
    pub parts: Vec<Part>,
    /// The data that the server lacks, or has otherwise. Of that there is only what the run touched.
    pub missing: Vec<Missing>,
}

#[derive(Debug, Clone)]
pub struct Missing {
    /// Each as `replica.collection`.
    pub collections: Vec<String>,
    /// The options that would bring it.
    pub options: String,
}

impl RecordedScenario {
    pub fn recall(&self, services: &ServiceRegistry, scenario: &Value) -> Result<Recalled<'_>, Problem> {
        let fixture = scenario["fixture"].as_str().unwrap_or(DEFAULT_FIXTURE);
        let names: Vec<&str> = match scenario["replicas"].as_array() {
            Some(names) => names.iter().filter_map(Value::as_str).collect(),
            None => services.default_replicas().collect(),
        };
        let mut recalled = Recalled { recorded: self, parts: Vec::new(), missing: Vec::new() };
        for name in names {
            recalled.add(services, name, fixture)?;
        }
        Ok(recalled)
    }

    /// `world` with the recorded start laid over it, as a scenario's `state` is laid over its fixture.
    pub(super) fn lay_over(&self, catalog: &Catalog, world: World) -> Result<World, Problem> {
        let mut tx = Tx::new(world, DEFAULT_NOW, 0);
        let name_of = |name: &str| catalog.collection_number(name).map(|number| &catalog.collections()[number].name);
        for name in &self.emptied {
            empty(&mut tx, name_of(name)?);
        }
        for (name, records) in &self.start {
            let name = name_of(name)?;
            for (id, record) in records.as_object().into_iter().flatten() {
                match record {
                    Value::Null => drop(tx.delete(name, id)),
                    record => tx.put(name, id, record.clone()),
                }
            }
            tx.settle(name);
        }
        Ok(tx.commit())
    }

    pub(super) fn give_to_events(&self, config: &mut SandboxConfig) {
        for RecordedEvent { index, writes, blocked } in &self.events {
            if let Some(event) = config.events.get_mut(*index) {
                event.recorded = Some(blocked.clone().map_or_else(|| Ok(writes.clone()), Err));
            }
        }
    }

    /// Empty unless it is of this very reference.
    pub(super) fn of_reference(&self, reference: &[Value]) -> &[RecordedReferenceCall] {
        let is_same = |(kept, call): (&RecordedReferenceCall, _)| stuntbox_kit::json::equal(&kept.call, call);
        let is_its = self.reference.len() == reference.len() && self.reference.iter().zip(reference).all(is_same);
        if is_its { &self.reference } else { &[] }
    }
}

impl Recalled<'_> {
    fn add(&mut self, services: &ServiceRegistry, name: &str, fixture: &str) -> Result<(), Problem> {
        let (description, data) = (self.recorded.replicas.get(name), self.recorded.data.get(name));
        let usual = services.part(name, if fixture == "empty" { fixture } else { DEFAULT_FIXTURE });
        let replica = match (description, usual) {
            (None, None) => return services.parts(Some(&[name.to_owned()]), DEFAULT_FIXTURE).map(drop),
            (None, Some(usual)) => usual.replica.clone(),
            (Some(_), Some(usual)) if usual.replica.description() == description => usual.replica.clone(),
            (Some(description), _) => (services.from_description)(description)
                .map_err(|problem| Problem::new(format!("recorded.replicas.{name}: {problem}")))?,
        };
        let has_same_data =
            |part: &&Part| part.own_data.as_deref().map(OwnData::digest) == data.map(|data| data.digest.as_str());
        let today = services.part(name, fixture).filter(has_same_data);
        let world = match (today, usual.filter(|_| description.is_none())) {
            (Some(today), _) if Arc::ptr_eq(&today.replica, &replica) => today.world.clone(),
            (Some(today), _) => copy_for(&*replica, &today.world),
            (None, Some(built_in)) => without(built_in.world.clone(), data.map_or(&[], |data| &data.collections)),
            (None, None) => World::empty(&replica.definition().collections),
        };
        if let Some(data) = data.filter(|_| today.is_none()) {
            self.missing.push(Missing::new(name, data, description.is_some(), fixture));
        }
        let own_data = data.map(|data| Arc::new(OwnData::new(name, data.collections.clone(), data.digest.clone())));
        self.parts.push(Part { replica, world, own_data });
        Ok(())
    }
}

impl Missing {
    fn new(replica: &str, data: &RecordedData, is_users: bool, fixture: &str) -> Self {
        let of_replica = is_users.then(|| format!("--replica with the folder and data of {replica}"));
        let of_fixture = (fixture != DEFAULT_FIXTURE).then(|| format!("--fixture {fixture}=FILE"));
        Self {
            collections: data.collections.iter().map(|collection| format!("{replica}.{collection}")).collect(),
            options: of_replica.into_iter().chain(of_fixture).collect::<Vec<_>>().join(" and "),
        }
    }
}

/// The records of `world` in the tables of another version of their replica.
fn copy_for(replica: &dyn Replica, world: &World) -> World {
    let collections = &replica.definition().collections;
    let mut tx = Tx::new(World::empty(collections), DEFAULT_NOW, 0);
    for name in collections.iter().map(|collection| &collection.name) {
        world.list(name).for_each(|(id, record)| tx.put(name, id, record.clone()));
        tx.settle(name);
    }
    tx.commit()
}

fn without(world: World, collections: &[String]) -> World {
    let mut tx = Tx::new(world, DEFAULT_NOW, 0);
    collections.iter().for_each(|name| empty(&mut tx, name));
    tx.commit()
}

fn empty(tx: &mut Tx, collection: &str) {
    let ids: Vec<_> = tx.list(collection).map(|(id, _)| id.clone()).collect();
    for id in ids {
        tx.delete(collection, &id);
    }
}

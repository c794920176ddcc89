//! Replicas of one sandbox that use the same name.
//!
//! A collection that two of them have is known to everyone else as `replica.collection`. A tool that
//! two have stays with the one that `only_tools` chooses. A tool that only a door calls, and a collection that
//! [gives way](Collection::gives_way), leave the name to the other. Each replica's own code sees no difference.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use serde_json::Value;

use crate::json::quote;
use crate::{
    Collection, Definition, Exposed, Meaning, Packed, PastCall, Patched, Problem, Reach, Record, Replica, Request,
    Spelling, Tool, ToolError, Tx, World, Write,
};

/// `replicas` with no name used twice.
pub(crate) fn settle(
    replicas: &[Arc<dyn Replica>],
    only_tools: Option<&[String]>,
) -> Result<Vec<Arc<dyn Replica>>, Problem> {
    let (mut tools, mut collections) = (HashMap::<&str, Vec<Owner<'_>>>::new(), HashMap::<&str, Vec<bool>>::new());
    for definition in replicas.iter().map(|replica| replica.definition()) {
        for tool in &definition.tools {
            tools.entry(&tool.name).or_default().push(Owner { replica: &definition.name, gives_way: !tool.listed });
        }
        definition.collections.iter().for_each(|one| collections.entry(&one.name).or_default().push(one.gives_way));
    }
    let settled = |replica: &Arc<dyn Replica>| {
        let own = replica.definition();
        let mut kept = Vec::new();
        for tool in &own.tools {
            if keeper(&tool.name, &tools[&*tool.name], only_tools)? == own.name {
                kept.push(tool);
            }
        }
        let is_shared = |name: &str| {
            let Some(mine) = own.collections.iter().find(|collection| collection.name == name) else { return false };
            collections[name].iter().filter(|gives_way| mine.gives_way || !**gives_way).count() > 1
        };
        if kept.len() == own.tools.len() && !own.collections.iter().any(|collection| is_shared(&collection.name)) {
            return Ok(replica.clone());
        }
        let outer = |name: &str| if is_shared(name) { format!("{}.{name}", own.name) } else { name.to_owned() };
        let tool = |tool: &Arc<Tool>| {
            let effects = tool.effects.iter().map(|(collection, op)| (outer(collection), *op)).collect();
            Arc::new(Tool { effects, ..Tool::clone(tool) })
        };
        let collection = |inner: &Arc<Collection>| {
            let links = inner.links.iter().map(|(field, other)| (field.clone(), outer(other))).collect();
            Arc::new(Collection { name: outer(&inner.name), links, ..Collection::clone(inner) })
        };
        let mut definition = own.clone();
        definition.collections = own.collections.iter().map(collection).collect();
        definition.tools = kept.into_iter().map(tool).collect();
        Ok(Arc::new(Renamed { inner: replica.clone(), definition }) as Arc<dyn Replica>)
    };
    replicas.iter().map(settled).collect()
}

/// A replica that has a tool.
struct Owner<'a> {
    replica: &'a str,
    gives_way: bool,
}

/// Which of the replicas that have a tool keeps it.
fn keeper<'a>(tool: &str, owners: &[Owner<'a>], only_tools: Option<&[String]>) -> Result<&'a str, Problem> {
    let &[Owner { replica: first, .. }, Owner { replica: second, .. }, ..] = owners else {
        return Ok(owners[0].replica);
    };
    let insisting: Vec<&Owner<'_>> = owners.iter().filter(|owner| !owner.gives_way).collect();
    let is_listed = |name: &str| only_tools.is_some_and(|names| names.iter().any(|listed| listed == name));
    let chosen: Vec<&str> =
        owners.iter().map(|owner| owner.replica).filter(|owner| is_listed(&format!("{owner}.{tool}"))).collect();
    match chosen[..] {
        [only] => Ok(only),
        [] if let [only] = insisting[..] => Ok(only.replica),
        // It is not offered, so it matters to no one whose it is.
        [] if only_tools.is_some() && !is_listed(tool) => Ok(first),
        _ => Err(Problem::new(format!(
            "the tool {} is in both {first} and {second}; choose one in only_tools, as {first}.{tool} or {second}.{tool}",
            quote(tool)
        ))),
    }
}

/// A replica under the names that its sandbox knows it by.
struct Renamed {
    inner: Arc<dyn Replica>,
    definition: Definition,
}

/// Gives each table of `world` that is named in `from` the collection in the same place of `to`. Another replica's table
/// that has the new name gets the old one, so that the reverse renaming undoes both.
fn rename(world: &mut World, from: &Definition, to: &Definition) {
    for (from, to) in from.collections.iter().zip(&to.collections).filter(|(from, to)| from.name != to.name) {
        let (own, other) = (world.number_of(&from.name), world.number_of(&to.name));
        if let Some(number) = other.filter(|_| own.is_some()) {
            let displaced = &mut world.table_mut(number).collection;
            *displaced = Arc::new(Collection { name: from.name.clone(), ..Collection::clone(displaced) });
        }
        if let Some(number) = own {
            world.table_mut(number).collection = to.clone();
        }
    }
}

impl Renamed {
    /// A collection's name as its replica knows it.
    fn bare<'a>(&self, collection: &'a str) -> &'a str {
        collection.strip_prefix(&format!("{}.", self.definition.name)).unwrap_or(collection)
    }
}

#[deny(clippy::missing_trait_methods, reason = "a method that is not passed on would be lost in silence")]
impl Replica for Renamed {
    fn definition(&self) -> &Definition {
        &self.definition
    }

    fn meaning(&self) -> &dyn Meaning {
        self
    }

    fn own_view(&self, world: &World) -> World {
        let mut world = world.clone();
        rename(&mut world, &self.definition, self.inner.definition());
        world
    }

    fn call(&self, request: &Request<'_>, tx: &mut Tx) -> Result<Packed, ToolError> {
        rename(&mut tx.world, &self.definition, self.inner.definition());
        let result = catch_unwind(AssertUnwindSafe(|| self.inner.call(request, tx)));
        rename(&mut tx.world, self.inner.definition(), &self.definition);
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn next_due(&self, world: &World) -> Option<jiff::Timestamp> {
        self.inner.next_due(&self.own_view(world))
    }

    fn run_due(&self, tx: &mut Tx) {
        rename(&mut tx.world, &self.definition, self.inner.definition());
        self.inner.run_due(tx);
        rename(&mut tx.world, self.inner.definition(), &self.definition);
    }

    fn description(&self) -> Option<&Value> {
        self.inner.description()
    }

    /// Fixtures are made before replicas meet.
    fn seed(&self, _: &mut Tx) {}

    fn complete(&self, patched: Patched<'_>, tx: &Tx) -> Result<Record, Problem> {
        let mut names = self.definition.collections.iter().zip(&self.inner.definition().collections);
        let inner = names.find(|(outer, _)| outer.name == patched.collection).map(|(_, inner)| &*inner.name);
        let patched = Patched { collection: inner.unwrap_or(patched.collection), ..patched };
        self.inner.complete(patched, &Tx::new(self.own_view(tx), tx.now(), 0))
    }

    fn proper_name(&self, name: &str, world: &World) -> Option<String> {
        self.inner.proper_name(name, &self.own_view(world))
    }

    fn arrival(&self, collection: &str, record: &Value) -> Option<jiff::Timestamp> {
        self.inner.arrival(self.bare(collection), record)
    }

    fn status_of(&self, code: &str) -> Option<u16> {
        self.inner.status_of(code)
    }

    fn seconds_taken(&self, request: &Request<'_>) -> u32 {
        self.inner.seconds_taken(request)
    }

    fn extent(&self, request: &Request<'_>) -> crate::Extent {
        self.inner.extent(request)
    }
}

#[deny(clippy::missing_trait_methods, reason = "a method that is not passed on would be lost in silence")]
impl Meaning for Renamed {
    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        self.inner.meaning().resolved_args(call, &self.own_view(world))
    }

    fn moot_args(&self, call: &PastCall<'_>, world: &World) -> Vec<&'static str> {
        self.inner.meaning().moot_args(call, &self.own_view(world))
    }

    fn job(&self, request: &Request<'_>, world: &World, now: jiff::Timestamp) -> Option<Value> {
        self.inner.meaning().job(request, &self.own_view(world), now)
    }

    fn intended(&self, request: &Request<'_>, world: &World) -> Vec<(&'static str, Value)> {
        self.inner.meaning().intended(request, &self.own_view(world))
    }

    fn parts(&self, call: &PastCall<'_>) -> Vec<(&'static str, Value)> {
        self.inner.meaning().parts(call)
    }

    fn followers(&self, call: &PastCall<'_>) -> &'static [&'static str] {
        self.inner.meaning().followers(call)
    }

    fn reached(&self, collection: &str, write: &Write, call: &PastCall<'_>) -> Vec<String> {
        self.inner.meaning().reached(self.bare(collection), write, call)
    }

    fn reach(&self, collection: &str, record: &Value, world: &World) -> Vec<Reach> {
        self.inner.meaning().reach(self.bare(collection), record, &self.own_view(world))
    }

    fn respelt_fields(&self) -> &'static [&'static str] {
        self.inner.meaning().respelt_fields()
    }

    fn spelling(&self, field: &str, text: &str, holder: &Value, world: &World) -> Option<Spelling> {
        self.inner.meaning().spelling(field, text, holder, &self.own_view(world))
    }

    fn sisters(&self, holder: &Value) -> Vec<(&'static str, Value)> {
        self.inner.meaning().sisters(holder)
    }

    fn work_of(&self, collection: &str, versions: [Option<&Value>; 2]) -> Option<(&'static str, Value)> {
        self.inner.meaning().work_of(self.bare(collection), versions)
    }

    fn occurrences(&self, record: &Value, near: &[&str], world: &World) -> Vec<Value> {
        self.inner.meaning().occurrences(record, near, &self.own_view(world))
    }

    fn record_named(&self, collection: &str, name: &str, world: &World) -> Option<Value> {
        self.inner.meaning().record_named(self.bare(collection), name, &self.own_view(world))
    }

    fn cannot_hold(&self, collection: &str, field: &str, text: &str, world: &World) -> Option<String> {
        self.inner.meaning().cannot_hold(self.bare(collection), field, text, &self.own_view(world))
    }

    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        self.inner.meaning().shown(call)
    }

    fn exposed(&self, request: &Request<'_>, world: &World) -> Vec<Exposed> {
        self.inner.meaning().exposed(request, &self.own_view(world))
    }

    fn decoded(&self, value: &Value) -> Vec<String> {
        self.inner.meaning().decoded(value)
    }

    fn is_vendors_write(&self, door: &str, method: &str, path: &str) -> bool {
        self.inner.meaning().is_vendors_write(door, method, path)
    }
}

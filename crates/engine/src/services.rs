//! The replicas and fixtures that a server has. Each is loaded once and shared by every sandbox.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_kit::json::quote;
use stuntbox_kit::{Catalog, Deferred, Problem, Replica, Tool, Tx, World, apply_patch, document, names};

use crate::digest;
use crate::door::{Page, Via};
use crate::limits::Limits;
use crate::memory::Meter;
use crate::own_data::OwnData;
use crate::player::Player;

pub const DEFAULT_FIXTURE: &str = "default";
/// 2026-07-25T09:00:00Z.
pub const DEFAULT_NOW: Timestamp = Timestamp::constant(1_784_970_000, 0);

/// A replica, and what a sandbox must know of the service around it.
#[derive(Clone)]
pub struct Registration {
    pub replica: Arc<dyn Replica>,
    /// Its part of the default fixture, as JSON.
    pub fixture: &'static str,
    /// Whether a scenario that names no replicas has it.
    pub is_default: bool,
    /// Whether it is a user's own.
    pub is_custom: bool,
    pub doors: Vec<Via>,
    pub pages: Vec<Page>,
}

/// Makes a replica from its [`Replica::description`].
pub type FromDescription = fn(&Value) -> Result<Arc<dyn Replica>, Problem>;

/// A replica with the records that it starts with.
#[derive(Clone)]
pub struct Part {
    pub replica: Arc<dyn Replica>,
    pub world: World,
    pub own_data: Option<Arc<OwnData>>,
}

pub struct ServiceRegistry {
    pub limits: Limits,
    pub meter: Arc<Meter>,
    /// The model that plays a user's `persona`.
    pub player: Option<Arc<dyn Player>>,
    pub from_description: FromDescription,
    doors: Vec<Via>,
    pub pages: Arc<[Page]>,
    /// The default ones come first.
    replicas: Vec<Arc<dyn Replica>>,
    /// For each replica, the service around it.
    services: Vec<Registration>,
    fixtures: Vec<Fixture>,
    /// The default replicas together, which is what most scenarios use.
    usual: Arc<Catalog>,
}

struct Fixture {
    name: String,
    /// One for each replica.
    parts: Vec<Deferred<Part>>,
}

impl Registration {
    /// Its part of the default fixture.
    fn load(&self) -> Result<Part, Problem> {
        let definition = self.replica.definition();
        let mut tx = Tx::new(World::empty(&definition.collections), DEFAULT_NOW, 0);
        self.replica.seed(&mut tx);
        let data = document::parse_json(self.fixture.as_bytes());
        let data = data.map_err(|error| Problem::at(&definition.name, error.to_string()))?;
        apply_patch(&Catalog::new(vec![self.replica.clone()])?, &mut tx, &data)?;
        Ok(self.part(tx.commit(), &[]))
    }

    /// `patch` is what a named fixture has for it, by the names of its collections.
    fn part(&self, world: World, patch: &[(&String, &Value)]) -> Part {
        let name = &self.replica.definition().name;
        let bare = |(collection, _): &(&String, _)| collection.rsplit('.').next().unwrap_or_default().to_owned();
        // A later release may fill in a built-in replica's records otherwise, so the digest is of what the user wrote.
        let own_data = match patch {
            _ if self.is_custom => OwnData::of(name, &world),
            [] => None,
            _ => Some(OwnData::new(name, patch.iter().map(bare).collect(), digest::of(&patch))),
        };
        Part { replica: self.replica.clone(), world, own_data: own_data.map(Arc::new) }
    }
}

impl ServiceRegistry {
    /// With the fixtures `default` and `empty`.
    pub fn new(limits: Limits, mut services: Vec<Registration>) -> Result<Self, Problem> {
        services.sort_by_key(|service| !service.is_default);
        let by_default = services.iter().filter(|service| service.is_default);
        let usual = Arc::new(Catalog::new(by_default.map(|service| service.replica.clone()).collect())?);
        let doors = [Via::HTTP, Via::MCP].iter().chain(services.iter().flat_map(|service| &service.doors));
        let doors = doors.copied().collect();
        let pages = services.iter().flat_map(|service| service.pages.iter().copied()).collect();
        let (mut replicas, mut default, mut empty) = (Vec::<Arc<dyn Replica>>::new(), Vec::new(), Vec::new());
        for service in &services {
            let replica = service.replica.clone();
            let name = &replica.definition().name;
            if name == crate::config::STUBS || replicas.iter().any(|known| known.definition().name == *name) {
                return Err(Problem::new(format!("the replica name {} is taken", quote(name))));
            }
            // A run uses few of the built-in services, so each is loaded when a scenario first has it.
            default.push(match service.clone() {
                own if own.is_custom => own.load()?.into(),
                built_in => Deferred::new(move || built_in.load().expect("the built-in data is valid")),
            });
            empty.push(service.part(World::empty(&replica.definition().collections), &[]).into());
            replicas.push(replica);
        }
        let fixtures = vec![
            Fixture { name: DEFAULT_FIXTURE.into(), parts: default },
            Fixture { name: "empty".into(), parts: empty },
        ];
        Ok(Self {
            limits,
            player: None,
            from_description: |_| Err(Problem::new("this server has no replicas of a user's own")),
            doors,
            pages,
            meter: Meter::new(limits.max_total_bytes),
            replicas,
            services,
            fixtures,
            usual,
        })
    }

    /// Adds a fixture: `patch` laid over the default one. A collection's bare name stands for the
    /// collection of that name in every default or custom replica that has one. Only if none has does
    /// it reach the other built-in ones, so that a new service cannot break a user's fixture.
    pub fn add_fixture(&mut self, name: &str, patch: &Value) -> Result<(), Problem> {
        if self.fixtures.iter().any(|fixture| fixture.name == name) {
            return Err(Problem::new(format!("the fixture name {} is taken", quote(name))));
        }
        let collections =
            patch.as_object().ok_or_else(|| Problem::new("must be an object like {collection: {id: record}}"))?;
        let known = || {
            self.replicas.iter().flat_map(|replica| &replica.definition().collections).map(|known| known.name.as_str())
        };
        let has = |service: &Registration, name: &str| {
            service.replica.definition().collections.iter().any(|collection| collection.name == name)
        };
        let comes_first = |service: &Registration| service.is_default || service.is_custom;
        let is_for = |service: &Registration, name: &str| match name.split_once('.') {
            Some((replica, bare)) => service.replica.definition().name == replica && has(service, bare),
            None => {
                let is_taken = || self.services.iter().any(|other| comes_first(other) && has(other, name));
                has(service, name) && (comes_first(service) || !is_taken())
            }
        };
        if let Some(stranger) = collections.keys().find(|name| !self.services.iter().any(|known| is_for(known, name))) {
            return Err(Problem::at(stranger, names::unknown("collection", stranger, known())));
        }
        let lay_over = |(service, part): (&Registration, &Deferred<Part>)| {
            let own: Vec<_> = collections.iter().filter(|(name, _)| is_for(service, name)).collect();
            if own.is_empty() {
                return Ok(part.clone());
            }
            let mut tx = Tx::new(part.world.clone(), DEFAULT_NOW, 0);
            apply_patch(
                &Catalog::new(vec![service.replica.clone()])?,
                &mut tx,
                &own.iter().map(|(name, records)| (*name, (*records).clone())).collect(),
            )?;
            Ok(service.part(tx.commit(), &own).into())
        };
        let parts = self.services.iter().zip(&self.fixtures[0].parts).map(lay_over).collect::<Result<_, Problem>>()?;
        self.fixtures.push(Fixture { name: name.to_owned(), parts });
        Ok(())
    }

    pub fn replicas(&self) -> &[Arc<dyn Replica>] {
        &self.replicas
    }

    /// The names of those that a scenario has unless it names others.
    pub fn default_replicas(&self) -> impl Iterator<Item = &str> {
        self.usual.replicas().iter().map(|replica| replica.definition().name.as_str())
    }

    pub fn doors(&self) -> &[Via] {
        &self.doors
    }

    /// Those that models are told of.
    pub fn built_in_tools(&self) -> impl Iterator<Item = &Tool> {
        self.usual.tools().iter().map(|owned| &*owned.tool).filter(|tool| tool.listed)
    }

    pub fn fixture_names(&self) -> impl Iterator<Item = &str> {
        self.fixtures.iter().map(|fixture| fixture.name.as_str())
    }

    /// None if the server lacks the replica or the fixture.
    pub fn part(&self, replica: &str, fixture: &str) -> Option<&Part> {
        let parts = &self.fixtures.iter().find(|known| known.name == fixture)?.parts;
        Some(&parts[self.replicas.iter().position(|known| known.definition().name == replica)?])
    }

    /// For a scenario's `replicas` and `fixture`.
    pub fn parts(&self, replicas: Option<&[String]>, fixture: &str) -> Result<Vec<Part>, Problem> {
        let fixture = self
            .fixtures
            .iter()
            .find(|known| known.name == fixture)
            .ok_or_else(|| Problem::at("fixture", names::unknown("fixture", fixture, self.fixture_names())))?;
        let chosen = match replicas {
            Some(names) => self.choose(names).map_err(|problem| problem.under("replicas"))?,
            None => (0..self.usual.replicas().len()).collect(),
        };
        Ok(chosen.into_iter().map(|place| Part::clone(&fixture.parts[place])).collect())
    }

    /// The catalog and the start state for these parts and a scenario's stubs.
    pub fn assemble(
        &self,
        parts: &[Part],
        stubs: Option<Arc<dyn Replica>>,
        only_tools: Option<&[String]>,
    ) -> Result<(Arc<Catalog>, World), Problem> {
        let mut world = World::join(parts.iter().map(|part| &part.world));
        let address = |replica: &Arc<dyn Replica>| Arc::as_ptr(replica).addr();
        let is_usual = parts.iter().map(|part| address(&part.replica)).eq(self.usual.replicas().iter().map(address));
        if stubs.is_none() && is_usual {
            return Ok((self.usual.clone(), world));
        }
        let key = if stubs.is_some() { "stubs" } else { "replicas" };
        let replicas: Vec<_> = parts.iter().map(|part| part.replica.clone()).chain(stubs).collect();
        // A user's routes are a door that has its replica's name.
        let doors = |name: &str| {
            let own = self.services.iter().filter(|service| service.replica.definition().name == name);
            own.flat_map(|service| &service.doors).map(|via| via.name()).chain([name]).map(str::to_owned).collect()
        };
        let catalog = Catalog::joining(&replicas, only_tools, &mut world, doors);
        Ok((Arc::new(catalog.map_err(|problem| problem.under(key))?), world))
    }

    fn choose(&self, wanted: &[String]) -> Result<Vec<usize>, Problem> {
        let known = || self.replicas.iter().map(|replica| replica.definition().name.as_str());
        let mut chosen = Vec::new();
        for (index, name) in wanted.iter().enumerate() {
            match known().position(|known| known == name) {
                None => return Err(Problem::new(names::unknown("replica", name, known())).in_item(index)),
                Some(place) if chosen.contains(&place) => {
                    return Err(Problem::new(format!("{} is listed twice", quote(name))).in_item(index));
                }
                Some(place) => chosen.push(place),
            }
        }
        Ok(chosen)
    }
}

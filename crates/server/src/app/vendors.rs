//! The services' own doors, and the hosts at which an agent expects them.

use std::collections::BTreeSet;

use stuntbox_engine::sandbox::Sandbox;
use stuntbox_proxy::Destination;
use stuntbox_wire::{Door, Hosted, Service, StreamDoor, Tls};

pub(crate) struct Vendors {
    pub doors: Vec<Door>,
    /// Each with its replica.
    pub hosted: Vec<(Hosted, String)>,
    /// Each with its replica.
    pub stream_doors: Vec<(StreamDoor, String)>,
    public_hosts: Vec<&'static str>,
}

/// What answers at a host and a port.
#[derive(Clone, Copy)]
pub(crate) enum Served {
    Https,
    Http,
    Stream(StreamDoor, Tls),
}

impl Vendors {
    pub fn of(services: &[Service]) -> Self {
        let (mut doors, mut shared, mut stream_doors) = (Vec::new(), Vec::<Door>::new(), Vec::new());
        let mut hosted = Vec::new();
        for service in services {
            let of_service = |mut door: Door| {
                door.spec.replicas.push(service.name().to_owned());
                door
            };
            for mut door in service.doors.iter().cloned().map(of_service) {
                door.spec.is_optional = !service.is_default;
                doors.push(door);
            }
            hosted.extend(service.hosted.iter().map(|server| (*server, service.name().to_owned())));
            stream_doors.extend(service.stream_doors.iter().map(|door| (*door, service.name().to_owned())));
            for door in &service.shared_doors {
                let known = shared.iter().position(|known| known.spec.hosts == door.spec.hosts);
                let door = known.map_or_else(|| door.clone(), |place| shared.remove(place));
                shared.push(of_service(door));
            }
        }
        doors.extend(shared);
        let public_hosts = services.iter().flat_map(|service| service.public_hosts).copied().collect();
        Self { doors, hosted, stream_doors, public_hosts }
    }

    /// Each host, with a replica that serves it, a port, and what answers there.
    fn all(&self) -> impl Iterator<Item = (&str, &str, u16, Served)> {
        let of_doors = self.doors.iter().flat_map(|Door { spec, .. }| {
            spec.hosts.iter().flat_map(|host| spec.replicas.iter().map(move |name| (&**host, &**name)))
        });
        let pairs = of_doors.chain(self.hosted.iter().map(|(server, name)| (server.host, &**name)));
        let over_http =
            pairs.flat_map(|(host, name)| [(host, name, 443, Served::Https), (host, name, 80, Served::Http)]);
        over_http.chain(self.stream_doors.iter().flat_map(|(door, name)| {
            let at = move |host| {
                door.ports.iter().map(move |(port, tls)| (host, &**name, *port, Served::Stream(*door, *tls)))
            };
            door.hosts.iter().copied().flat_map(at)
        }))
    }

    /// Each host that is shut to all sandboxes, with a replica that serves it in those that have it.
    fn taken(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all().filter(|(host, ..)| !self.public_hosts.contains(host)).map(|(host, replica, ..)| (host, replica))
    }

    pub fn replica_at(&self, host: &str) -> Option<&str> {
        self.taken().find(|(known, _)| *known == host).map(|(_, replica)| replica)
    }

    pub fn hosted_at(&self, host: &str) -> Option<&Hosted> {
        self.hosted.iter().map(|(server, _)| server).find(|server| server.host == host)
    }

    pub fn serving(&self, sandbox: &Sandbox, wanted: &Destination) -> Option<Served> {
        let mut there = self.all().filter(|(host, _, port, _)| *host == wanted.host && *port == wanted.port);
        there.find(|(_, replica, ..)| sandbox.has_replica(replica)).map(|(.., served)| served)
    }

    /// Each host and port that [`Vendors::serving`] knows for this sandbox.
    pub fn destinations(&self, sandbox: &Sandbox) -> Vec<(&str, u16)> {
        let own = self.all().filter(|(_, replica, ..)| sandbox.has_replica(replica));
        own.map(|(host, _, port, _)| (host, port)).collect()
    }

    /// Of all sandboxes, each once.
    pub fn hosts(&self) -> BTreeSet<&str> {
        self.all().map(|(host, ..)| host).collect()
    }

    pub fn ports(&self) -> Vec<u16> {
        self.all().map(|(_, _, port, _)| port).collect()
    }

    /// The replicas that stand in for the vendor whose host this is: those that serve it, or else those that serve
    /// its domain. Nothing tells which domain is a user's own replica's, so that has only the hosts that it names.
    pub fn replicas_near(&self, host: &str) -> Vec<&str> {
        let is_built_in = |known: &str| {
            !self.doors.iter().any(|door| door.spec.is_custom && door.spec.hosts.iter().any(|it| it == known))
        };
        let is_near = |known: &str| match self.replica_at(host) {
            Some(_) => known == host,
            None => domain_of(known).eq(domain_of(host)) && is_built_in(known),
        };
        self.taken().filter(|(known, _)| is_near(known)).map(|(_, replica)| replica).collect()
    }
}

fn domain_of(host: &str) -> impl Iterator<Item = &str> {
    host.rsplit('.').take(2)
}

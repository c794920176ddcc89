//! The hosts that an intercepted agent may really reach, and what it is told of any other.

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;

use stuntbox_engine::sandbox::Sandbox;
use stuntbox_proxy::{Destination, Providers, loopback};

use super::vendors::Vendors;

/// What is open beside the hosts that the user named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    /// Nothing, as under `--isolate`.
    NamedHosts,
    /// The providers of models. A server that others use leads nobody to its machine's loopback.
    #[default]
    Models,
    /// Those, and the user's own services on loopback.
    LocalServices,
}

/// What the user asked for.
#[derive(Debug, Clone, Default)]
pub struct ExitSettings {
    /// From `--allow-host`.
    pub allowed_hosts: Vec<Destination>,
    /// From `--model-host`.
    pub model_hosts: Vec<Destination>,
    pub providers: Providers,
    pub reach: Reach,
    /// Whether models' replies may come from a file.
    pub has_recordings: bool,
}

pub struct Exits {
    pub(super) reach: Reach,
    pub providers: Providers,
    /// From `--model-host`, and from variables.
    models: Vec<Destination>,
    /// Those on loopback that a variable names. In a namespace they have a listener only as any local service has.
    pub(super) local_models: Vec<Destination>,
    others: Vec<Destination>,
    /// Those of `others` that stay untouched even if they are a model's.
    tunnelled: Vec<Destination>,
    /// Those of the server, for HTTP and for mail.
    own_ports: [u16; 2],
    /// Those of the user's own proxies on loopback, which lead anywhere.
    pub(super) proxy_ports: Vec<u16>,
    names_of_loopback: HashSet<String>,
}

impl Exits {
    /// `public` is where `--public-url` leads.
    pub(super) fn new(
        settings: ExitSettings,
        (address, smtp_port): (SocketAddr, u16),
        public: Option<Destination>,
        vendors: &Vendors,
    ) -> io::Result<Self> {
        let ExitSettings { allowed_hosts, model_hosts, providers, reach, has_recordings } = settings;
        let is_tunnelled =
            |host: &&Destination| !has_recordings && !model_hosts.iter().any(|model| model.is_meant_by(host));
        let mut exits = Self {
            reach,
            providers,
            tunnelled: allowed_hosts.iter().filter(is_tunnelled).cloned().collect(),
            local_models: Vec::new(),
            models: model_hosts,
            others: allowed_hosts,
            own_ports: [address.port(), smtp_port],
            proxy_ports: Vec::new(),
            names_of_loopback: HashSet::new(),
        };
        let names = loopback::other_names().into_iter().filter(|name| exits.stand_ins(name, vendors).is_empty());
        exits.names_of_loopback = names.collect();
        let proxies = stuntbox_proxy::users_proxies().into_iter().filter(|proxy| exits.is_local(proxy));
        exits.proxy_ports = proxies.map(|proxy| proxy.port).collect();
        for (option, hosts) in [("--allow-host", &exits.others), ("--model-host", &exits.models)] {
            for host in hosts {
                let is_here = host.is_loopback() || host.address() == Some(address.ip());
                let why = match exits.keeper(&host.host, vendors) {
                    Some(replica) => {
                        format!("the replica {replica} serves that host, so the real one cannot be allowed")
                    }
                    None if is_here && exits.own_ports.contains(&host.port) => {
                        "that is the server's own port".to_owned()
                    }
                    None => continue,
                };
                return Err(io::Error::new(
                    io::ErrorKind::InvalidInput,
                    format!("{option} {}: {why}", host.as_option()),
                ));
            }
        }
        for host in exits.providers.in_variables() {
            let is_named = exits.others.iter().any(|named| named.is_meant_by(&host));
            match reach {
                _ if !exits.may_be_a_models(&host, vendors) || reach == Reach::NamedHosts && !is_named => {}
                // If it does not listen, the agent may be about to start it.
                Reach::LocalServices if exits.is_local(&host) && !has_recordings => exits.local_models.push(host),
                _ => exits.models.push(host),
            }
        }
        exits.others.extend(public.filter(|host| reach == Reach::LocalServices && !host.is_loopback()));
        Ok(exits)
    }

    /// The replica that has the whole host to itself. A hosted MCP server at a provider's host has only its own paths.
    fn keeper<'a>(&self, host: &str, vendors: &'a Vendors) -> Option<&'a str> {
        vendors.replica_at(host).filter(|_| !(self.providers.is_well_known(host) && vendors.hosted_at(host).is_some()))
    }

    /// Whether a variable or a test may open it.
    pub(crate) fn may_be_a_models(&self, host: &Destination, vendors: &Vendors) -> bool {
        self.stand_ins(&host.host, vendors).is_empty()
            && !(self.is_local(host) && self.shut_on_loopback().contains(&host.port))
    }

    /// Whether requests to a host that is open go through the model's door.
    pub(super) fn is_a_models(&self, wanted: &Destination) -> bool {
        let is_named = self.models.iter().chain(&self.local_models).any(|model| model.is_meant_by(wanted));
        let is_well_known = wanted.port == 443 && self.providers.serves_models(&wanted.host);
        // A name may turn out to lead to the server's own port, which only a tunnel looks out for.
        let is_untouched =
            self.own_ports.contains(&wanted.port) || self.tunnelled.iter().any(|host| host.is_meant_by(wanted));
        (is_named || is_well_known) && !is_untouched
    }

    /// Those of the models on loopback, which the hooks must lead to the proxy.
    pub(super) fn ports_of_local_models(&self) -> impl Iterator<Item = u16> {
        let all = self.models.iter().chain(&self.local_models);
        all.filter(|model| self.is_local(model) && self.is_a_models(model)).map(|model| model.port)
    }

    /// The replicas that stand in for the vendor whose host this is, whether or not they have a door there.
    pub(super) fn stand_ins<'a>(&self, host: &str, vendors: &'a Vendors) -> Vec<&'a str> {
        let is_models = self.providers.is_well_known(host) && vendors.replica_at(host).is_none();
        if is_models { Vec::new() } else { vendors.replicas_near(host) }
    }

    /// None under `--isolate`.
    pub fn open_providers(&self) -> Option<&Providers> {
        (self.reach != Reach::NamedHosts).then_some(&self.providers)
    }

    /// Each exact host that is open.
    pub(super) fn named(&self) -> impl Iterator<Item = &Destination> {
        self.others.iter().chain(&self.models)
    }

    /// As `HOST` or `HOST:PORT`, in which `*` stands for any text.
    pub fn model_hosts(&self) -> Vec<String> {
        let well_known = self.open_providers().into_iter().flat_map(Providers::hosts);
        well_known.chain(self.models.iter().map(Destination::as_option)).collect()
    }

    /// The ports that are open at a host, apart from local services.
    pub(super) fn ports_at(&self, host: &str, vendors: &Vendors) -> Vec<u16> {
        if self.keeper(host, vendors).is_some() {
            return Vec::new();
        }
        let is_provider = self.open_providers().is_some_and(|providers| providers.is_well_known(host));
        let named = self.named().filter(|named| named.host == host);
        named.map(|named| named.port).chain(is_provider.then_some(443)).collect()
    }

    /// Whether it is loopback, by any name.
    pub(super) fn is_local(&self, destination: &Destination) -> bool {
        destination.is_loopback() || self.is_name_of_loopback(&destination.host)
    }

    pub(super) fn is_name_of_loopback(&self, host: &str) -> bool {
        host == "localhost" || host.ends_with(".localhost") || self.names_of_loopback.contains(host)
    }

    /// The ports that are no local service, though they listen.
    pub(super) fn shut_on_loopback(&self) -> Vec<u16> {
        [&self.own_ports[..], &self.proxy_ports].concat()
    }

    /// What to do about a refusal. It never advises a way to a vendor that a replica stands in for.
    pub(super) fn remedy(&self, wanted: &Destination, sandbox: &Sandbox, vendors: &Vendors) -> String {
        let option = wanted.as_option();
        let stand_ins = self.stand_ins(&wanted.host, vendors);
        match stand_ins.first() {
            Some(replica) if !stand_ins.iter().any(|replica| sandbox.has_replica(replica)) => {
                format!("a replica stands in for that vendor; add {replica} to the scenario's `replicas`")
            }
            Some(_) => "a replica stands in for that vendor, and has no door at that host and port".to_owned(),
            None if self.is_local(wanted) && self.own_ports.contains(&wanted.port) => {
                "it is the server's own port, to which the proxy does not lead; heed NO_PROXY".to_owned()
            }
            None if self.is_local(wanted) && self.proxy_ports.contains(&wanted.port) => {
                "it is your own proxy, which would lead round the seal; have the agent use the one in its HTTPS_PROXY. \
                 Hosts in --allow-host and --model-host still go through yours"
                    .to_owned()
            }
            None => format!(
                "no replica serves it. To let it through, start stuntbox with --allow-host {option}, or with \
                 --model-host {option} if it is a model's"
            ),
        }
    }
}

//! What the proxy keeps for a server: its CA, the allowed hosts, and what it sets up for an agent's process.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use serde_json::json;
use stuntbox_engine::config::UNKNOWN_HOST;
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::{Call, Sandbox};
use stuntbox_kit::ToolError;
use stuntbox_proxy::{Allowed, Authority, Destination, Hooks, ProxyAddress, Refusal, StartupFiles, Upstream};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::exits::Exits;
use super::vendors::Vendors;
use super::{App, ExitSettings, Hosts, Inside, LiveSandbox, Reach, Registry, lock, reachable};

pub struct Interception {
    pub(crate) authority: Authority,
    pub(crate) exits: Exits,
    upstream: Upstream,
    /// The server's own, since the proxy shares its port.
    pub(super) address: SocketAddr,
    hooks: Hooks,
    /// Written when they are first asked for.
    files: Mutex<Option<StartupFiles>>,
    /// By token. Each closes when its entry is dropped.
    java_ports: Mutex<HashMap<Arc<str>, (SocketAddr, DropGuard)>>,
    pub(super) opened: UnboundedSender<Entrance>,
    pub(crate) to_serve: tokio::sync::Mutex<UnboundedReceiver<Entrance>>,
}

/// A listener of one sandbox's own, for the server to serve.
pub(crate) struct Entrance {
    pub listener: TcpListener,
    pub token: Arc<str>,
    pub leads: Leads,
    pub closing: CancellationToken,
}

#[derive(Clone)]
pub(crate) enum Leads {
    /// To the proxy, for a client that sends it no credentials.
    ToProxy,
    /// From inside a namespace, to whatever the client takes the address for.
    ByAddress(Arc<Inside>),
}

/// Where an agent's process runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    OnTheMachine,
    UnderLandlock,
    InANamespace,
}

impl Interception {
    pub(super) fn new(
        exits: ExitSettings,
        hooks: Hooks,
        address: SocketAddr,
        smtp_port: u16,
        hosts: &Hosts,
        vendors: &Vendors,
    ) -> io::Result<Self> {
        let address = reachable(address);
        let (opened, to_serve) = unbounded_channel();
        Ok(Self {
            authority: Authority::new()?,
            exits: Exits::new(exits, (address, smtp_port), hosts.public_address(), vendors)?,
            upstream: Upstream::new([address.port(), smtp_port]),
            address,
            hooks,
            files: Mutex::default(),
            java_ports: Mutex::default(),
            opened,
            to_serve: to_serve.into(),
        })
    }

    /// It writes them if they are not there.
    pub(super) fn with_files<T>(&self, using: impl FnOnce(&StartupFiles) -> io::Result<T>) -> io::Result<T> {
        let mut kept = lock(&self.files);
        let files = kept
            .take()
            .filter(StartupFiles::exist)
            .map_or_else(|| StartupFiles::write(&self.authority, self.hooks), Ok)?;
        using(kept.insert(files))
    }

    pub fn remove_files(&self) {
        lock(&self.files).take();
    }

    pub(crate) fn close_unused_ports(&self, registry: &Registry) {
        lock(&self.java_ports).retain(|token, _| registry.knows_token(token));
    }

    /// Opens it, unless it is open.
    fn java_port(&self, token: &Arc<str>) -> io::Result<SocketAddr> {
        let mut ports = lock(&self.java_ports);
        if let Some((address, _)) = ports.get(token) {
            return Ok(*address);
        }
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (address, listener) = (listener.local_addr()?, TcpListener::from_std(listener)?);
        let closing = CancellationToken::new();
        ports.insert(token.clone(), (address, closing.clone().drop_guard()));
        let _ = self.opened.send(Entrance { listener, token: token.clone(), leads: Leads::ToProxy, closing });
        Ok(address)
    }
}

impl App {
    /// The variables that put a process on this machine behind the sandbox's proxy.
    pub fn proxy_variables(&self, sandbox: &LiveSandbox, placement: Placement) -> io::Result<BTreeMap<String, String>> {
        let own = &self.interception;
        let (server, token, public_host) = (own.address, &*sandbox.token, &*self.hosts.public_host);
        own.close_unused_ports(&self.registry);
        // In a namespace every listener is one sandbox's own, so the server's port needs no credentials.
        let for_java = if placement == Placement::InANamespace { server } else { own.java_port(&sandbox.token)? };
        let mut shut_ports = match placement {
            Placement::OnTheMachine => own.exits.proxy_ports.clone(),
            Placement::UnderLandlock => self.ports_shut_by_landlock(),
            Placement::InANamespace => Vec::new(),
        };
        if placement != Placement::InANamespace {
            shut_ports.extend(own.exits.ports_of_local_models());
            shut_ports
                .extend(lock(&sandbox.model_hosts).iter().filter(|host| host.is_loopback()).map(|host| host.port));
        }
        let address = ProxyAddress { server, token, public_host, for_java, shut_ports: &shut_ports };
        own.with_files(|files| Ok(files.variables(&address)))
    }

    /// A made-up key for each that the SDKs of an offline run need and this process lacks. They do not start without.
    pub async fn stand_in_keys(&self, sandbox: &Sandbox) -> Vec<(&'static str, &'static str)> {
        let tape = sandbox.peek(|run| run.line.as_ref()?.tape.clone()).await.filter(|tape| tape.is_offline());
        let is_lacking = |name: &&str| std::env::var_os(name).is_none_or(|key| key.is_empty());
        tape.iter().flat_map(|tape| tape.key_variables()).filter(is_lacking).map(|name| (name, "offline")).collect()
    }

    pub(crate) fn is_a_models(&self, wanted: &Destination, sandbox: &LiveSandbox) -> bool {
        sandbox.names_the_model(wanted) || self.interception.exits.is_a_models(wanted)
    }

    /// Whether it has neither `--public-url` nor a `--host` elsewhere.
    pub fn is_on_loopback_alone(&self) -> bool {
        let server = self.interception.address;
        server.ip().is_loopback() && self.hosts.base_url == format!("http://{server}")
    }

    /// The ports of loopback that are no service of the user's, though they listen.
    pub(super) fn no_local_services(&self) -> Vec<u16> {
        let mut ports = self.interception.exits.shut_on_loopback();
        ports.extend(lock(&self.interception.java_ports).values().map(|(address, _)| address.port()));
        ports
    }

    /// The way to a host that an agent may really reach. Nothing else gives one.
    pub(crate) fn way_out(
        &self,
        wanted: &Destination,
        sandbox: &LiveSandbox,
        inside: Option<&Inside>,
    ) -> Option<Allowed<'_>> {
        let Interception { exits, upstream, .. } = &self.interception;
        if exits.ports_at(&wanted.host, &self.vendors).contains(&wanted.port) || sandbox.names_the_model(wanted) {
            return Some(upstream.allow(wanted.clone()));
        }
        let local = match exits.is_name_of_loopback(&wanted.host) {
            true => Destination { host: "localhost".to_owned(), port: wanted.port },
            false => Some(wanted.clone()).filter(Destination::is_loopback)?,
        };
        let is_service = match inside {
            Some(inside) => inside.local_services.take(&local),
            // Outside a namespace the agent's own ports are on the same loopback, whenever they opened.
            None => exits.reach == Reach::LocalServices && !self.no_local_services().contains(&local.port),
        };
        let named = exits.named().chain(&exits.local_models).find(|named| named.is_meant_by(&local)).cloned();
        named.or(is_service.then_some(local)).map(|destination| upstream.allow(destination))
    }

    /// Journals a try to reach a host that is neither served nor allowed. A name that was only looked up has no port.
    pub(crate) async fn refuse_host(&self, sandbox: &Arc<Sandbox>, host: &str, port: Option<u16>) -> Refusal {
        let wanted = Destination { host: host.to_owned(), port: port.unwrap_or(443) };
        let shown = port.map_or_else(|| host.to_owned(), |_| wanted.to_string());
        let remedy = self.interception.exits.remedy(&wanted, sandbox, &self.vendors);
        let message = format!("{shown} was refused: {remedy}");
        // To excuse a try at a vendor would hide from the checks what the agent meant to do there.
        let gap = match self.interception.exits.stand_ins(host, &self.vendors).is_empty() {
            true => format!("{message}. If the agent can do without it, excuse it with `allow: [{{host: {host:?}}}]`"),
            false => message.clone(),
        };
        let error = ToolError { gap: Some(gap), ..ToolError::new(403, UNKNOWN_HOST, &message) };
        journal(sandbox, &format!("CONNECT {shown}"), host, error).await;
        Refusal::new(403, message)
    }

    /// Journals a connection to a door that ended before its first request. What it was for is not known.
    pub(crate) async fn note_failed_handshake(&self, sandbox: &Arc<Sandbox>, wanted: &Destination, why: &str) {
        tracing::warn!(sandbox = &*sandbox.id, host = wanted.host, "{why}");
        let untouched =
            format!("{why}. With --allow-host {} it reaches its model untouched and unseen", wanted.as_option());
        let gap = if self.interception.exits.is_a_models(wanted) { untouched } else { why.to_owned() };
        let error = ToolError { gap: Some(gap), ..ToolError::new(400, "handshake_failed", why) };
        journal(sandbox, &format!("TLS {wanted}"), &wanted.host, error).await;
    }
}

async fn journal(sandbox: &Arc<Sandbox>, what: &str, host: &str, error: ToolError) {
    sandbox.call(Call { args: json!({"host": host}), ..Call::refused(what, Via::HTTP, error) }).await;
}

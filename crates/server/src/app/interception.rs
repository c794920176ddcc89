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
use stuntbox_proxy::{Authority, Destination, ProxyAddress, Refusal, StartupFiles, Upstream};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::vendors::Vendors;
use super::{App, Registry, lock, reachable};

pub struct Interception {
    pub(crate) authority: Authority,
    pub(crate) upstream: Upstream,
    /// The server's own, since the proxy shares its port.
    pub(super) address: SocketAddr,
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
    /// Whether it is inside a namespace.
    pub is_isolated: bool,
    pub closing: CancellationToken,
}

#[derive(Clone)]
pub(crate) enum Leads {
    /// To the proxy, for a client that sends it no credentials.
    ToProxy,
    /// From inside a namespace to the server's port, which is also the proxy's.
    ToServer,
    ToMail,
    /// From inside a namespace to what the client takes for this host.
    To(Destination),
}

impl Interception {
    pub(super) fn new(
        allowed: Vec<Destination>,
        address: SocketAddr,
        smtp_port: u16,
        vendors: &Vendors,
    ) -> io::Result<Self> {
        let (address, own_ports) = (reachable(address), [address.port(), smtp_port]);
        for host in &allowed {
            let is_here = host.is_loopback() || host.address() == Some(address.ip());
            let why = match vendors.replica_at(&host.host) {
                Some(replica) => format!("the replica {replica} serves that host, so the real one cannot be allowed"),
                None if is_here && own_ports.contains(&host.port) => "that is the server's own port".to_owned(),
                None => continue,
            };
            let message = format!("--allow-host {}: {why}", host.as_option());
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let (opened, to_serve) = unbounded_channel();
        Ok(Self {
            authority: Authority::new()?,
            upstream: Upstream::new(allowed, own_ports),
            address,
            files: Mutex::default(),
            java_ports: Mutex::default(),
            opened,
            to_serve: to_serve.into(),
        })
    }

    pub fn remove_files(&self) {
        lock(&self.files).take();
    }

    pub(crate) fn close_unused_ports(&self, registry: &Registry) {
        lock(&self.java_ports).retain(|token, _| registry.knows_token(token));
    }

    /// Opens it, unless it is open.
    pub(super) fn java_port(&self, token: &Arc<str>) -> io::Result<SocketAddr> {
        let mut ports = lock(&self.java_ports);
        if let Some((address, _)) = ports.get(token) {
            return Ok(*address);
        }
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (address, listener) = (listener.local_addr()?, TcpListener::from_std(listener)?);
        let closing = CancellationToken::new();
        ports.insert(token.clone(), (address, closing.clone().drop_guard()));
        let _ = self.opened.send(Entrance {
            listener,
            token: token.clone(),
            leads: Leads::ToProxy,
            is_isolated: false,
            closing,
        });
        Ok(address)
    }
}

impl App {
    /// The variables that put a process on this machine behind the sandbox's proxy.
    pub fn proxy_variables(&self, sandbox: &Sandbox) -> io::Result<BTreeMap<String, String>> {
        let own = &self.interception;
        let (for_java, mut kept) = (own.java_port(&sandbox.token)?, lock(&own.files));
        let files = kept.take().filter(StartupFiles::exist).map_or_else(|| StartupFiles::write(&own.authority), Ok)?;
        let (server, token, public_host) = (own.address, &*sandbox.token, &*self.hosts.public_host);
        Ok(kept.insert(files).variables(&ProxyAddress { server, token, public_host, for_java }))
    }

    /// Journals a try to reach a host that is neither served nor allowed. A name that was only looked up has no port.
    pub(crate) async fn refuse_host(&self, sandbox: &Sandbox, host: &str, port: Option<u16>) -> Refusal {
        let wanted = Destination { host: host.to_owned(), port: port.unwrap_or(443) };
        let shown = port.map_or_else(|| host.to_owned(), |_| wanted.to_string());
        let remedy = match self.vendors.replica_at(host) {
            Some(_) if self.vendors.serving(sandbox, &wanted).is_some() => {
                "it is not HTTP, so it is served only under --isolate, and --allow-host cannot let it out".to_owned()
            }
            Some(replica) if !sandbox.has_replica(replica) => {
                format!(
                    "add {replica} to the scenario's `replicas`, since --allow-host cannot let out a replica's host"
                )
            }
            Some(replica) => {
                format!("the replica {replica} has no door on that port, and --allow-host cannot let it out")
            }
            None if wanted.is_loopback() && wanted.port == self.interception.address.port() => {
                "it is the server's own port, which neither the proxy nor --allow-host leads to; heed NO_PROXY"
                    .to_owned()
            }
            None => format!(
                "no replica serves it. To let it through, as for a model's provider, start stuntbox with --allow-host {}",
                wanted.as_option()
            ),
        };
        let message = format!("{shown} was refused: {remedy}");
        let gap = format!("{message}. If the agent can do without it, excuse it with `allow: [{{host: {host:?}}}]`");
        let error = ToolError { gap: Some(gap), ..ToolError::new(403, UNKNOWN_HOST, &message) };
        journal(sandbox, &format!("CONNECT {shown}"), host, error).await;
        Refusal::new(403, message)
    }

    /// Journals a connection to a door that ended before its first request. What it was for is not known.
    pub(crate) async fn note_failed_handshake(&self, sandbox: &Sandbox, wanted: &Destination, why: &str) {
        tracing::warn!(sandbox = &*sandbox.id, host = wanted.host, "{why}");
        let error = ToolError { gap: Some(why.to_owned()), ..ToolError::new(400, "handshake_failed", why) };
        journal(sandbox, &format!("TLS {wanted}"), &wanted.host, error).await;
    }
}

async fn journal(sandbox: &Sandbox, what: &str, host: &str, error: ToolError) {
    sandbox.call(Call { args: json!({"host": host}), ..Call::refused(what, Via::HTTP, error) }).await;
}

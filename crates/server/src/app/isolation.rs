//! One start of an agent in a network namespace: what it can reach from there, and what it tried in vain.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;

use stuntbox_engine::sandbox::Sandbox;
use stuntbox_model::Request;
use stuntbox_proxy::Destination;
use stuntbox_proxy::loopback::Listeners;
use stuntbox_proxy::namespace::{Keeper, Layout, Names, Namespace, Resolver, Sockets, Spare, Stopped, Watch};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{App, Entrance, Leads, Reach};

/// Below it, only root could want a port for itself.
const FIRST_HIGH_PORT: u16 = 1024;
const DNS_PORT: u16 = 53;
const MAX_REMEMBERED: usize = 1000;

pub struct Isolation<'a> {
    namespace: Namespace,
    gates: Gates<'a>,
}

/// What the server must know of a namespace to serve a connection from it.
pub(crate) struct Inside {
    pub names: Names,
    /// As they were when the agent was started.
    pub local_services: Listeners,
}

/// The listeners of a namespace. Those for a name open when it is looked up, which an agent that follows the proxy
/// never does. Until then their ports are free for the agent's own use.
struct Gates<'a> {
    app: &'a App,
    sandbox: &'a Arc<Sandbox>,
    inside: Arc<Inside>,
    open: Vec<SocketAddr>,
    spares: Vec<Spare>,
    /// What has been journalled, since one try makes several queries or packets.
    told: HashSet<(String, Option<u16>)>,
    closing: CancellationToken,
}

impl<'a> Isolation<'a> {
    pub fn new(app: &'a App, sandbox: &'a Arc<Sandbox>, keeper: &Keeper) -> io::Result<Self> {
        let (exits, own) = (&app.interception.exits, app.own_addresses());
        let local_services = match exits.reach {
            Reach::LocalServices => Listeners::now().without_ports(&app.no_local_services()).without_ports(&[DNS_PORT]),
            Reach::NamedHosts | Reach::Models => Listeners::default(),
        };
        let mut layout = Layout { listeners: local_services.addresses().to_vec(), spares: 0 };
        own.iter().chain(exits.named()).for_each(|destination| layout.add(destination));
        layout.listeners.sort_unstable();
        layout.listeners.dedup();
        // A low port takes one socket for all names, and a high port one for each.
        let served = app.vendors.destinations(sandbox).into_iter().map(|(_, port)| port);
        let named = own.iter().chain(exits.named()).filter(|it| it.address().is_none()).map(|it| it.port);
        let (low, high): (Vec<_>, Vec<_>) = served.chain(named).chain([443]).partition(|port| *port < FIRST_HIGH_PORT);
        layout.spares = BTreeSet::from_iter(low).len() + high.len();
        let namespace = Namespace::new(keeper, &layout)?;
        let inside = Arc::new(Inside { names: Names::default(), local_services });
        let (spares, told, closing) = Default::default();
        Ok(Self { namespace, gates: Gates { app, sandbox, inside, open: layout.listeners, spares, told, closing } })
    }

    /// The program and the arguments to put before the agent's own.
    pub fn wrapper(&self) -> &[OsString] {
        self.namespace.wrapper()
    }

    /// Serves the namespace until `running`, which starts the wrapper, has ended. Every try that was stopped is then
    /// in the journal. `sealed` is cancelled when the namespace is made, and the wrapper is let become the agent.
    pub async fn around<T>(
        self,
        sealed: &CancellationToken,
        running: impl Future<Output = io::Result<T>>,
    ) -> io::Result<T> {
        let (Self { mut namespace, mut gates }, mut running) = (self, pin!(running));
        let Sockets { listeners, spares, resolver, watch } = tokio::select! {
            sockets = namespace.sockets() => sockets?,
            ran = &mut running => return ran,
        };
        sealed.cancel();
        let _closes = gates.closing.clone().drop_guard();
        listeners.into_iter().for_each(|listener| gates.serve(listener));
        gates.spares = spares;
        let ended = CancellationToken::new();
        let agent = async {
            let _ends = ended.drop_guard_ref();
            // A wrapper that fails does not exit until its reason has been read.
            tokio::select! {
                failure = namespace.failure() => Err(failure),
                ran = running => ran,
            }
        };
        let (ran, ()) = tokio::join!(agent, gates.attend(&resolver, &watch, &ended));
        ran
    }
}

impl Gates<'_> {
    async fn attend(&mut self, resolver: &Resolver, watch: &Watch, ended: &CancellationToken) {
        while !ended.is_cancelled() {
            tokio::select! {
                query = resolver.next() => {
                    let address = match &query.host {
                        Some(host) => self.look_up(host).await,
                        None => None,
                    };
                    resolver.answer(&query, address).await;
                }
                stopped = watch.next() => self.note(stopped).await,
                () = ended.cancelled() => {}
            }
        }
        for stopped in watch.rest() {
            self.note(stopped).await;
        }
    }

    fn serve(&self, listener: TcpListener) {
        let (token, leads) = (self.sandbox.token.clone(), Leads::ByAddress(self.inside.clone()));
        let _ = self.app.interception.opened.send(Entrance { listener, token, leads, closing: self.closing.clone() });
    }

    /// A name that leads nowhere is journalled before the agent is told.
    async fn look_up(&mut self, host: &str) -> Option<Ipv4Addr> {
        let (app, exits) = (self.app, &self.app.interception.exits);
        let mut ports = exits.ports_at(host, &app.vendors);
        ports.extend(app.vendors.destinations(self.sandbox).iter().filter(|it| it.0 == host).map(|it| it.1));
        ports.extend(app.own_addresses().iter().filter(|own| own.host == host).map(|own| own.port));
        if host == "localhost" || ports.is_empty() && exits.is_name_of_loopback(host) {
            return Some(Ipv4Addr::LOCALHOST);
        }
        if ports.is_empty() {
            self.journal(host.to_owned(), None).await;
            return None;
        }
        let address = self.inside.names.address_of(host)?;
        for port in ports {
            self.open((if port < FIRST_HIGH_PORT { Ipv4Addr::UNSPECIFIED } else { address }, port).into());
        }
        Some(address)
    }

    fn open(&mut self, address: SocketAddr) {
        if !self.open.contains(&address)
            && let Some(spare) = self.spares.pop()
        {
            self.open.push(address);
            match spare.listen(address) {
                Ok(listener) => self.serve(listener),
                Err(error) => tracing::warn!(%error, "cannot listen on {address} in the agent's namespace"),
            }
        }
    }

    async fn note(&mut self, Stopped { address, is_tcp }: Stopped) {
        let wanted = self.inside.names.meant_by(address);
        // A closed port on loopback is the seal's doing only if it is open outside. Often it is the agent's own, which
        // does not listen yet, or one that a client tries by IPv6 before IPv4.
        let is_seals_doing = match wanted.is_loopback() {
            true => {
                let is_open_inside = self.open.iter().any(|open| open.port() == wanted.port);
                is_tcp && !is_open_inside && wanted.port != DNS_PORT && Listeners::now().take(&wanted)
            }
            // A datagram to a name that is served is a try of QUIC, which comes before TCP.
            false => is_tcp || !address.ip().is_loopback(),
        };
        if is_seals_doing {
            let Destination { host, port } = wanted;
            self.journal(host, Some(port)).await;
        } else if is_tcp
            && !self.open.iter().any(|open| open.port() == wanted.port)
            && self.app.interception.exits.is_a_models(&wanted)
            && self.told.insert((wanted.host.clone(), Some(wanted.port)))
        {
            let request = Request { method: "CONNECT".to_owned(), host: wanted.to_string(), ..Request::default() };
            self.app.models.note(self.sandbox, request, Ok(format!("nothing listens at {wanted}"))).await;
        }
    }

    async fn journal(&mut self, host: String, port: Option<u16>) {
        let tried = (host, port);
        if !self.told.contains(&tried) {
            self.app.refuse_host(self.sandbox, &tried.0, port).await;
            if self.told.len() < MAX_REMEMBERED {
                self.told.insert(tried);
            }
        }
    }
}

impl App {
    /// Makes the namespaces that all of a command's agents share. An error says why there can be none.
    pub fn start_keeper(&self) -> io::Result<Keeper> {
        Keeper::start(&self.interception.with_files(|files| files.empty_folder())?)
    }

    /// Where an agent is told that the server is, for HTTP and for mail. They are the same inside a namespace.
    pub(super) fn own_addresses(&self) -> Vec<Destination> {
        let server = self.interception.address;
        let hosts = [server.ip().to_string(), self.hosts.public_host.to_ascii_lowercase()];
        let at = |host: String| [server.port(), self.smtp_port].map(|port| Destination { host: host.clone(), port });
        hosts.into_iter().flat_map(at).collect()
    }

    /// The server's own port that a connection from a namespace was meant for, if any.
    pub(crate) fn own_port_at(&self, wanted: &Destination) -> Option<u16> {
        let is_there = |own: &Destination| own.port == wanted.port && (own.host == wanted.host || wanted.is_loopback());
        self.own_addresses().iter().any(is_there).then_some(wanted.port)
    }
}

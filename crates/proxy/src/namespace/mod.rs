//! Linux namespaces with no way out, in which some files cannot be read.
//!
//! Namespaces can be made and joined only by a process of one thread, so this same program is started for each job:
//!
//! - The **keeper** lives as long as the command. It makes one user namespace and one of mounts, and there covers the
//!   files to hide. All agents share those two, so a start costs the same however many files are hidden.
//! - A **wrapper** starts each agent. It joins the keeper's namespaces, makes a network namespace of its own, opens
//!   sockets in it, hands them to the server, and becomes the agent.
//!
//! The server serves those sockets from outside, so there is no veth and no need of root.

#[cfg(target_os = "linux")]
mod covers;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod network;
#[cfg(target_os = "linux")]
mod outside;
mod resolver;
mod stopped;
#[cfg(not(target_os = "linux"))]
mod unsupported;
#[cfg(target_os = "linux")]
mod wrapper;

use std::io;
use std::net::{IpAddr, SocketAddr};

use socket2::Socket;
use tokio::net::TcpListener;

pub use self::resolver::{Names, Query, Resolver};
pub use self::stopped::{Stopped, Watch};
#[cfg(not(target_os = "linux"))]
pub use self::unsupported::{Keeper, Namespace};
#[cfg(target_os = "linux")]
pub use self::{keeper::Keeper, outside::Namespace};
use crate::{Destination, loopback};

/// Call it before any thread is started. It does not return if this process was started as a keeper or a wrapper.
pub fn enter_if_asked() {
    #[cfg(target_os = "linux")]
    match std::env::args_os().skip(1).collect::<Vec<_>>().as_slice() {
        [marker, folder] if marker == covers::MARKER => covers::keep(folder.as_ref()),
        [marker, rest @ ..] if marker == wrapper::MARKER => wrapper::wrap(rest),
        _ => {}
    }
}

/// The sockets that a network namespace is to start with.
#[derive(Debug, Default, Clone)]
pub struct Layout {
    pub listeners: Vec<SocketAddr>,
    /// How many more may be needed later.
    pub spares: usize,
}

/// The sockets inside a network namespace.
pub struct Sockets {
    pub listeners: Vec<TcpListener>,
    pub spares: Vec<Spare>,
    pub resolver: Resolver,
    pub watch: Watch,
}

/// A socket inside a namespace that has no address yet. The server cannot make one there itself.
pub struct Spare(Socket);

impl Layout {
    /// It adds nothing for a name other than loopback's, which has an address only once it has been looked up.
    pub fn add(&mut self, destination: &Destination) {
        let addresses: Vec<IpAddr> = match destination.is_loopback() {
            true => loopback::addresses_of(destination),
            false => destination.address().into_iter().collect(),
        };
        self.listeners.extend(addresses.into_iter().map(|address| SocketAddr::new(address, destination.port)));
    }
}

impl Spare {
    pub fn listen(self, address: SocketAddr) -> io::Result<TcpListener> {
        listen(&self.0, address)?;
        served(self.0)
    }
}

/// Ours may overlap. The server tells what a connection was for by its address, whichever of them took it.
fn listen(socket: &Socket, address: SocketAddr) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    socket.set_reuse_port(true)?;
    #[cfg(target_os = "linux")]
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
        socket.set_freebind_v6(true)?;
    }
    socket.bind(&address.into())?;
    socket.listen(4096)
}

fn served(listener: Socket) -> io::Result<TcpListener> {
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener.into())
}

/// `result`, with an error that says what could not be done.
#[cfg(target_os = "linux")]
fn step<T>(failure: &str, result: Result<T, impl Into<io::Error>>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("{failure}: {}", error.into())))
}

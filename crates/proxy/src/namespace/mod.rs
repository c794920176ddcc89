//! A Linux network namespace with no way out, for `--isolate`.
//!
//! The agent's command is wrapped in a start of this same program, which is then still one thread. That makes
//! the namespaces, listens inside them, hands the sockets to the server, and becomes the agent. The server
//! serves those sockets from outside, so there is no route, no veth and no need of root.

#[cfg(target_os = "linux")]
mod inside;
#[cfg(target_os = "linux")]
mod outside;
#[cfg(target_os = "linux")]
mod resolver;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::{TcpListener, UdpSocket};

#[cfg(not(target_os = "linux"))]
pub use self::unsupported::{Namespace, enter_if_asked, resolve};
#[cfg(target_os = "linux")]
pub use self::{inside::enter_if_asked, outside::Namespace, resolver::resolve};
use crate::Destination;

/// 127.77.0.1, the address of the first name. All of 127/8 is loopback.
const FIRST_ADDRESS: u32 = 0x7f4d_0001;

/// What can be reached from inside, and at which addresses.
#[derive(Debug, Default, Clone)]
pub struct Layout {
    /// Each has an address of its own, so a connection tells which name it was for.
    names: Vec<String>,
    listeners: Vec<(SocketAddr, Destination)>,
}

/// The sockets that listen inside a namespace.
pub struct Sockets {
    pub listeners: Vec<(TcpListener, Destination)>,
    pub resolver: UdpSocket,
}

impl Layout {
    /// An address that is not loopback cannot be listened on, so only the proxy leads there.
    pub fn add(&mut self, destination: Destination) {
        let addresses: Vec<IpAddr> = match destination.address() {
            None if destination.is_loopback() => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Some(address) => destination.is_loopback().then_some(address).into_iter().collect(),
            None => {
                if !self.names.contains(&destination.host) {
                    self.names.push(destination.host.clone());
                }
                self.address_of(&destination.host).map(IpAddr::from).into_iter().collect()
            }
        };
        for address in addresses.into_iter().map(|address| SocketAddr::new(address, destination.port)) {
            if self.listeners.iter().all(|(taken, _)| *taken != address) {
                self.listeners.push((address, destination.clone()));
            }
        }
    }

    fn address_of(&self, name: &str) -> Option<Ipv4Addr> {
        let place = self.names.iter().position(|known| known == name)?;
        Some((FIRST_ADDRESS + place as u32).into())
    }
}

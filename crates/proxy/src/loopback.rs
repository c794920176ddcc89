//! This machine's loopback: what listens on it, and the other names that it has.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::Destination;

/// The TCP listeners that a connection to loopback can reach. One that takes both kinds of address is listed twice.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listeners(Vec<SocketAddr>);

impl Listeners {
    /// None are known on a system other than Linux.
    pub fn now() -> Self {
        #[cfg(target_os = "linux")]
        let all = linux::by_netlink().unwrap_or_else(|_| linux::by_proc());
        #[cfg(not(target_os = "linux"))]
        let all = Vec::<SocketAddr>::new();
        let mut addresses: Vec<_> =
            all.into_iter().map(|found| SocketAddr::new(found.ip().to_canonical(), found.port())).collect();
        addresses.retain(|address| address.ip().is_loopback() || address.ip().is_unspecified());
        addresses.sort_unstable();
        addresses.dedup();
        Self(addresses)
    }

    pub fn addresses(&self) -> &[SocketAddr] {
        &self.0
    }

    pub fn without_ports(mut self, ports: &[u16]) -> Self {
        self.0.retain(|address| !ports.contains(&address.port()));
        self
    }

    /// Whether one of them would take a connection to `wanted`.
    pub fn take(&self, wanted: &Destination) -> bool {
        let takes = |own: IpAddr, ip: IpAddr| own == ip || own.is_unspecified() && own.is_ipv4() == ip.is_ipv4();
        let mut on_the_port = self.0.iter().filter(|own| own.port() == wanted.port);
        on_the_port.any(|own| addresses_of(wanted).into_iter().any(|ip| takes(own.ip(), ip)))
    }
}

/// Where on loopback a connection to it arrives. There is no such place if it is elsewhere.
pub(crate) fn addresses_of(destination: &Destination) -> Vec<IpAddr> {
    let (four, six) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
    match destination.address() {
        _ if !destination.is_loopback() => Vec::new(),
        None => vec![four, six],
        Some(ip) if ip.is_unspecified() => vec![if ip.is_ipv4() { four } else { six }],
        Some(ip) => vec![ip],
    }
}

/// The machine's own name, and those that `/etc/hosts` gives to the addresses of `localhost`.
pub fn other_names() -> Vec<String> {
    let text = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let entries = text.lines().filter_map(|line| line.split('#').next()?.trim().split_once(char::is_whitespace));
    let local = entries.filter(|(address, _)| ["127.0.0.1", "::1"].contains(address));
    let machine = machine_name();
    local.flat_map(|(_, names)| names.split_whitespace()).chain([&*machine]).map(str::to_ascii_lowercase).collect()
}

/// Empty on a system other than Linux.
pub(crate) fn machine_name() -> String {
    #[cfg(target_os = "linux")]
    return rustix::system::uname().nodename().to_string_lossy().into_owned();
    #[cfg(not(target_os = "linux"))]
    String::new()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::net::{IpAddr, Ipv4Addr, SocketAddr};
    use std::{fs, io};

    use rustix::net::netlink::SOCK_DIAG;

    use crate::netlink::{Netlink, attributes};

    const LISTENING: u32 = 10;

    /// By sock_diag(7), which looks at listeners alone. Reading `/proc` walks the table of all connections.
    pub fn by_netlink() -> io::Result<Vec<SocketAddr>> {
        // The older request gives both kinds of address in one pass.
        const TCP_SOCKETS: u16 = 18;
        const HEAD_BYTES: usize = 72;
        const IPV4: u8 = 2;
        const IPV6_ONLY: u16 = 11;
        let request = [&[0; 52][..], &(1_u32 << LISTENING).to_ne_bytes(), &[0; 4]].concat();
        let mut found = Vec::new();
        for socket in Netlink::open(Some(SOCK_DIAG))?.list(TCP_SOCKETS, &request)? {
            let (head, rest) = socket.split_at_checked(HEAD_BYTES).ok_or(io::ErrorKind::InvalidData)?;
            let ip = ip_of(&head[8..if head[0] == IPV4 { 12 } else { 24 }]).ok_or(io::ErrorKind::InvalidData)?;
            let is_ipv6_only = attributes(rest).any(|attribute| attribute == (IPV6_ONLY, &[1]));
            found.extend(with_twin(SocketAddr::new(ip, u16::from_be_bytes([head[4], head[5]])), is_ipv6_only));
        }
        Ok(found)
    }

    /// For a kernel without sock_diag.
    pub fn by_proc() -> Vec<SocketAddr> {
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs::read_to_string(table).unwrap_or_default());
        let listeners = tables.iter().flat_map(|table| table.lines()).filter_map(listener_in);
        listeners.flat_map(|address| with_twin(address, false)).collect()
    }

    fn listener_in(line: &str) -> Option<SocketAddr> {
        let hex = |digits: &str| u32::from_str_radix(digits, 16).ok();
        let [_, local, _, state, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let (address, port) = local.split_once(':').filter(|_| hex(state) == Some(LISTENING))?;
        let words = (0..address.len()).step_by(8).map(|at| Some(hex(address.get(at..at + 8)?)?.to_ne_bytes()));
        Some(SocketAddr::new(ip_of(&words.collect::<Option<Vec<_>>>()?.concat())?, hex(port)?.try_into().ok()?))
    }

    fn ip_of(bytes: &[u8]) -> Option<IpAddr> {
        <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
    }

    /// A listener on `[::]` usually takes IPv4 too.
    fn with_twin(address: SocketAddr, is_ipv6_only: bool) -> impl Iterator<Item = SocketAddr> {
        let has_twin = address.is_ipv6() && address.ip().is_unspecified() && !is_ipv6_only;
        has_twin.then(|| (Ipv4Addr::UNSPECIFIED, address.port()).into()).into_iter().chain([address])
    }

    #[test]
    fn both_ways_find_a_listener() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        assert!(by_proc().contains(&address) && super::Listeners::now().addresses().contains(&address));
    }
}

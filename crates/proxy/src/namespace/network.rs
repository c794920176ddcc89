//! Making a network namespace, from inside.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use rustix::thread::UnshareFlags;
use socket2::{Domain, Protocol, SockFilter, Socket, Type};

use super::{Layout, listen, step};
use crate::netlink::{Netlink, attribute};

const LOOPBACK: u32 = 1;

/// Moves this process into a new one, and opens the server's sockets there: the resolver's, those that watch for
/// refusals, the listeners and the spares.
pub(super) fn enter(layout: &Layout) -> io::Result<Vec<Socket>> {
    #[allow(deprecated, reason = "it is unsound only with the flag FILES, and its successor needs `unsafe`")]
    step("no network namespace can be made", rustix::thread::unshare(UnshareFlags::NEWNET))?;
    step("loopback cannot be brought up", raise_loopback())?;
    let mut sockets = vec![step("the resolver cannot listen", UdpSocket::bind("127.0.0.1:53"))?.into()];
    // A kernel without raw sockets stops a connection all the same.
    sockets.extend([Domain::IPV4, Domain::IPV6].into_iter().flat_map(watchers).flatten());
    for address in &layout.listeners {
        match listener(*address) {
            // Many machines have no IPv6.
            Err(_) if address.is_ipv6() => {}
            opened => sockets.push(step(&format!("{address} cannot be listened on"), opened)?),
        }
    }
    for _ in 0..layout.spares {
        sockets.push(Socket::new(Domain::IPV4, Type::STREAM, None)?);
    }
    Ok(sockets)
}

fn listener(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    listen(&socket, address).map(|()| socket)
}

/// It also leads every other address to loopback. A try to reach one is then refused by a packet, which can be seen.
fn raise_loopback() -> io::Result<()> {
    const NEW_LINK: u16 = 16;
    const UP: u32 = 1;
    const NEW_ROUTE: u16 = 24;
    const INTERFACE: u16 = 4;
    const SOURCE: u16 = 7;
    let kernel = Netlink::open(None)?;
    kernel.change(NEW_LINK, &[0, LOOPBACK, UP, UP].map(u32::to_ne_bytes).concat())?;
    let source = attribute(SOURCE, Ipv4Addr::LOCALHOST.octets());
    for (family, source) in [(Domain::IPV4, source), (Domain::IPV6, Vec::new())] {
        // As `ip route add local default dev lo table local`.
        let route = vec![i32::from(family) as u8, 0, 0, 0, 255, 3, 254, 2, 0, 0, 0, 0];
        let _ = kernel.change(NEW_ROUTE, &[route, attribute(INTERFACE, LOOPBACK.to_ne_bytes()), source].concat());
    }
    Ok(())
}

/// One socket that gets a copy of each refusal of a TCP connection, and one for those of datagrams.
fn watchers(family: Domain) -> [io::Result<Socket>; 2] {
    const RESET_AND_ACK: u32 = 0x14;
    // Only for IPv4 does a packet come with its IP header, which the first instruction steps over.
    let (to_segment, icmp) = if family == Domain::IPV4 { (0xb1, Protocol::ICMPV4) } else { (0x01, Protocol::ICMPV6) };
    let only_refusals = [
        SockFilter::new(to_segment, 0, 0, 0),
        SockFilter::new(0x50, 0, 0, 13), // Load the flags.
        SockFilter::new(0x15, 0, 3, RESET_AND_ACK),
        SockFilter::new(0x40, 0, 0, 4), // Load the sequence number, which is 0 if there never was a connection.
        SockFilter::new(0x15, 0, 1, 0),
        SockFilter::new(0x06, 0, 0, u32::MAX), // Keep.
        SockFilter::new(0x06, 0, 0, 0),        // Drop.
    ];
    let tcp = Socket::new(family, Type::RAW, Some(Protocol::TCP));
    [tcp.and_then(|tcp| tcp.attach_filter(&only_refusals).map(|()| tcp)), Socket::new(family, Type::RAW, Some(icmp))]
}

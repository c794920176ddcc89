//! The tries that a network namespace has stopped, read from the packets by which the kernel refused them.

use std::future::poll_fn;
use std::io::{self, Read};
use std::net::SocketAddr;
use std::task::{Context, Poll};

use socket2::{SockRef, Socket};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

/// It holds the headers of any refusal.
const PACKET_BYTES: usize = 160;

/// A try to reach a port on which nothing listens inside the namespace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stopped {
    pub address: SocketAddr,
    /// If not, it was a datagram.
    pub is_tcp: bool,
}

/// Raw sockets, which are read like those of UDP. Each comes with whether it is for TCP.
#[derive(Default)]
pub struct Watch(Vec<(UdpSocket, bool)>);

impl Watch {
    pub fn add(&mut self, socket: Socket, is_for_tcp: bool) -> io::Result<()> {
        socket.set_nonblocking(true)?;
        self.0.push((UdpSocket::from_std(socket.into())?, is_for_tcp));
        Ok(())
    }

    pub async fn next(&self) -> Stopped {
        poll_fn(|context| self.poll_next(context)).await
    }

    fn poll_next(&self, context: &mut Context<'_>) -> Poll<Stopped> {
        for (socket, is_tcp) in &self.0 {
            let mut bytes = [0; PACKET_BYTES];
            let mut packet = ReadBuf::new(&mut bytes);
            while let Poll::Ready(Ok(sender)) = socket.poll_recv_from(context, &mut packet) {
                match read(packet.filled(), sender, *is_tcp) {
                    Some(stopped) => return Poll::Ready(stopped),
                    None => packet.clear(),
                }
            }
        }
        Poll::Pending
    }

    /// Those that have not been given yet, also if the runtime has not heard of them.
    pub fn rest(&self) -> Vec<Stopped> {
        let (mut rest, mut packet) = (Vec::new(), [0; PACKET_BYTES]);
        for (socket, is_tcp) in &self.0 {
            let socket = SockRef::from(socket);
            while let Ok(sender) = socket.peek_sender()
                && let Ok(length) = (&*socket).read(&mut packet)
            {
                rest.extend(sender.as_socket().and_then(|sender| read(&packet[..length], sender, *is_tcp)));
            }
        }
        rest
    }
}

/// A refusal comes from the address that was wanted.
fn read(packet: &[u8], sender: SocketAddr, is_tcp: bool) -> Option<Stopped> {
    const PORT_UNREACHABLE: [[u8; 2]; 2] = [[3, 3], [1, 4]];
    const ICMP_HEADER_BYTES: usize = 8;
    const IPV6_HEADER_BYTES: usize = 40;
    let content = if sender.is_ipv4() { after_ipv4_header(packet)? } else { packet };
    let port = if is_tcp {
        content
    } else {
        // It quotes the start of the datagram.
        let quoted = content.get(ICMP_HEADER_BYTES..)?;
        let datagram = if sender.is_ipv4() { after_ipv4_header(quoted)? } else { quoted.get(IPV6_HEADER_BYTES..)? };
        datagram.get(2..).filter(|_| content.starts_with(&PORT_UNREACHABLE[usize::from(sender.is_ipv6())]))?
    };
    Some(Stopped { address: SocketAddr::new(sender.ip(), u16::from_be_bytes(*port.first_chunk()?)), is_tcp })
}

fn after_ipv4_header(packet: &[u8]) -> Option<&[u8]> {
    packet.get(usize::from(packet.first()? & 0xf) * 4..)
}

//! DNS inside a namespace. It asks no one else.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Mutex, MutexGuard, PoisonError};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, RCODE, ResourceRecord, TYPE};
use socket2::Socket;
use tokio::net::UdpSocket;

use crate::Destination;

/// 127.77.0.1, the address of the first name. All of 127/8 is loopback.
const FIRST_ADDRESS: u32 = 0x7f4d_0001;
const MAX_NAMES: usize = 10_000;

/// The names that were given an address. Each has one of its own, so a connection tells which name it was for.
#[derive(Debug, Default)]
pub struct Names(Mutex<Vec<String>>);

pub struct Resolver(UdpSocket);

pub struct Query {
    /// None if it asks for no host, as when it asks for the name of an address.
    pub host: Option<String>,
    packet: Vec<u8>,
    client: SocketAddr,
}

impl Names {
    /// None if there are too many.
    pub fn address_of(&self, name: &str) -> Option<Ipv4Addr> {
        let mut names = self.all();
        let place = names.iter().position(|known| known == name).unwrap_or(names.len());
        if place == names.len() && place < MAX_NAMES {
            names.push(name.to_owned());
        }
        (place < MAX_NAMES).then(|| (FIRST_ADDRESS + place as u32).into())
    }

    /// What a client means by this address.
    pub fn meant_by(&self, address: SocketAddr) -> Destination {
        let name = match address.ip().to_canonical() {
            IpAddr::V4(ip) => self.all().get(ip.to_bits().wrapping_sub(FIRST_ADDRESS) as usize).cloned(),
            IpAddr::V6(_) => None,
        };
        name.map_or_else(|| address.into(), |host| Destination { host, port: address.port() })
    }

    fn all(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Resolver {
    pub fn new(socket: Socket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        UdpSocket::from_std(socket.into()).map(Self)
    }

    pub async fn next(&self) -> Query {
        let mut bytes = [0; 1500];
        loop {
            if let Ok((length, client)) = self.0.recv_from(&mut bytes).await
                && let Ok(packet) = Packet::parse(&bytes[..length])
                && let Some(question) = packet.questions.first()
            {
                let host = Destination::parse(&question.qname.to_string(), Some(443)).map(|it| it.host);
                let host = host.filter(|host| !host.ends_with(".arpa"));
                return Query { host, packet: bytes[..length].to_vec(), client };
            }
        }
    }

    /// With no address, the name does not exist.
    pub async fn answer(&self, query: &Query, address: Option<Ipv4Addr>) {
        if let Some(reply) = reply_to(&query.packet, address) {
            let _ = self.0.send_to(&reply, query.client).await;
        }
    }
}

fn reply_to(query: &[u8], address: Option<Ipv4Addr>) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?.clone();
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::AUTHORITATIVE_ANSWER | PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    match address {
        Some(address) if question.qtype == TYPE::A.into() => {
            reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, 60, RData::A(address.into())));
        }
        Some(_) => {}
        None => *reply.rcode_mut() = RCODE::NameError,
    }
    reply.questions.push(question);
    reply.build_bytes_vec().ok()
}

//! DNS inside a namespace. It knows the names in the layout, and asks no one else.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;

use super::Layout;
use crate::Destination;

const MAX_REMEMBERED: usize = 1000;

/// Answers until it is dropped. `unknown` is told of a name that leads nowhere before the agent is, and only
/// once, because one try makes several queries.
pub async fn resolve<F: Future<Output = ()>>(socket: UdpSocket, layout: Layout, unknown: impl Fn(String) -> F) {
    let (mut query, mut told) = ([0; 1500], HashSet::new());
    while let Ok((length, client)) = socket.recv_from(&mut query).await {
        let Some((reply, stranger)) = answer(&query[..length], &layout) else { continue };
        if let Some(name) = stranger.filter(|name| !told.contains(name)) {
            if told.len() < MAX_REMEMBERED {
                told.insert(name.clone());
            }
            unknown(name).await;
        }
        let _ = socket.send_to(&reply, client).await;
    }
}

/// The reply, and the name if it is that of a host which is not served.
fn answer(query: &[u8], layout: &Layout) -> Option<(Vec<u8>, Option<String>)> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?.clone();
    let name = Destination::parse(&question.qname.to_string(), Some(443)).map(|it| it.host).unwrap_or_default();
    let is_local = name == "localhost" || name.ends_with(".localhost");
    let address = layout.address_of(&name).or(is_local.then_some(Ipv4Addr::LOCALHOST));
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
    // A look-up of an address's name is no try to reach anything.
    let is_stranger = address.is_none() && !name.is_empty() && !name.ends_with(".arpa");
    Some((reply.build_bytes_vec().ok()?, is_stranger.then_some(name)))
}

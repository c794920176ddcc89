//! The server's side of a namespace: wrapping the agent's command, and taking over its sockets.

use std::ffi::OsString;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net as unix;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use tokio::io::Interest;
use tokio::net::{TcpListener, UdpSocket, UnixListener, UnixStream};

use super::inside::MARKER;
use super::{Layout, Sockets};
use crate::Destination;

/// One that is yet to be made, for one start of the agent.
pub struct Namespace {
    name: String,
    meeting: UnixListener,
    listeners: Vec<(SocketAddr, Destination)>,
}

impl Namespace {
    pub fn new(layout: &Layout) -> io::Result<Self> {
        let name = format!("stuntbox-{}", uuid::Uuid::new_v4().simple());
        let meeting = unix::UnixListener::bind_addr(&unix::SocketAddr::from_abstract_name(&name)?)?;
        meeting.set_nonblocking(true)?;
        Ok(Self { name, meeting: UnixListener::from_std(meeting)?, listeners: layout.listeners.clone() })
    }

    /// The program and the arguments to put before the agent's own.
    pub fn wrapper(&self) -> Vec<OsString> {
        let addresses: Vec<String> = self.listeners.iter().map(|(address, _)| address.to_string()).collect();
        ["/proc/self/exe", MARKER, &self.name, &addresses.join(",")].map(OsString::from).into()
    }

    /// Ends when the agent has started. An error says why it has not.
    pub async fn sockets(self) -> io::Result<Sockets> {
        let wrapper = loop {
            let (stream, _) = self.meeting.accept().await?;
            if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
                break stream;
            }
        };
        let (mut sockets, mut failure) = (Vec::new(), Vec::new());
        while wrapper.async_io(Interest::READABLE, || receive(&wrapper, &mut sockets, &mut failure)).await? {}
        let mut sockets = sockets.into_iter();
        let Some(resolver) = sockets.next().filter(|_| failure.is_empty()) else {
            return Err(io::Error::other(String::from_utf8_lossy(&failure)));
        };
        let resolver = std::net::UdpSocket::from(resolver);
        resolver.set_nonblocking(true)?;
        let mut listeners = Vec::new();
        for listener in sockets.map(std::net::TcpListener::from) {
            listener.set_nonblocking(true)?;
            let bound = listener.local_addr()?;
            if let Some((_, destination)) = self.listeners.iter().find(|(address, _)| *address == bound) {
                listeners.push((TcpListener::from_std(listener)?, destination.clone()));
            }
        }
        Ok(Sockets { listeners, resolver: UdpSocket::from_std(resolver)? })
    }
}

/// Takes one socket, or one byte of the message of a failure. False at the end.
fn receive(wrapper: &UnixStream, sockets: &mut Vec<OwnedFd>, failure: &mut Vec<u8>) -> io::Result<bool> {
    let (mut space, mut byte) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [0]);
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let read = rustix::net::recvmsg(wrapper, &mut [IoSliceMut::new(&mut byte)], &mut rights, RecvFlags::CMSG_CLOEXEC)?;
    match rights.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(given)) => sockets.extend(given),
        _ => failure.extend(&byte[..read.bytes]),
    }
    Ok(read.bytes > 0)
}

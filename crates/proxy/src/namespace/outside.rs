//! The server's side of a network namespace: wrapping the agent's command, and taking over its sockets.

use std::ffi::OsString;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net as unix;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use socket2::{Socket, Type};
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::{UnixListener, UnixStream};

use super::keeper::THIS_PROGRAM;
use super::wrapper::{BATCH, MARKER, MORE, READY};
use super::{Keeper, Layout, Resolver, Sockets, Spare, Watch, served};

/// One that is yet to be made, for one start of the agent.
pub struct Namespace {
    meeting: UnixListener,
    arguments: Vec<OsString>,
    wrapper: Option<UnixStream>,
}

impl Namespace {
    pub fn new(keeper: &Keeper, layout: &Layout) -> io::Result<Self> {
        let name = format!("stuntbox-{}", uuid::Uuid::new_v4().simple());
        let meeting = unix::UnixListener::bind_addr(&unix::SocketAddr::from_abstract_name(&name)?)?;
        meeting.set_nonblocking(true)?;
        let arguments = [THIS_PROGRAM, MARKER, &keeper.id, &name, &layout.as_argument()].map(OsString::from).into();
        Ok(Self { meeting: UnixListener::from_std(meeting)?, arguments, wrapper: None })
    }

    /// The program and the arguments to put before the agent's own.
    pub fn wrapper(&self) -> &[OsString] {
        &self.arguments
    }

    /// The agent does not start until this has ended.
    pub async fn sockets(&mut self) -> io::Result<Sockets> {
        let wrapper = loop {
            let (stream, _) = self.meeting.accept().await?;
            if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
                break self.wrapper.insert(stream);
            }
        };
        let mut given = Vec::new();
        loop {
            match wrapper.async_io(Interest::READABLE, || receive(wrapper, &mut given)).await? {
                Some(MORE) => {}
                Some(READY) => break,
                first => return Err(rest_of_failure(wrapper, first.into_iter().collect()).await),
            }
        }
        let sockets = sort(given)?;
        rustix::io::write(&*wrapper, &[READY])?;
        Ok(sockets)
    }

    /// After [`Namespace::sockets`]: why the agent could not be started. It never ends if it could.
    pub async fn failure(&mut self) -> io::Error {
        if let Some(wrapper) = &mut self.wrapper
            && let Ok(first) = wrapper.read_u8().await
        {
            return rest_of_failure(wrapper, vec![first]).await;
        }
        std::future::pending().await
    }
}

async fn rest_of_failure(wrapper: &mut UnixStream, mut text: Vec<u8>) -> io::Error {
    match wrapper.read_to_end(&mut text).await {
        _ if text.is_empty() => io::Error::other("the process that makes its namespace was ended"),
        _ => io::Error::other(String::from_utf8_lossy(&text)),
    }
}

/// Takes one byte, and the sockets that come with it.
fn receive(wrapper: &UnixStream, sockets: &mut Vec<Socket>) -> io::Result<Option<u8>> {
    let (mut space, mut byte) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(BATCH))], [0]);
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let read = rustix::net::recvmsg(wrapper, &mut [IoSliceMut::new(&mut byte)], &mut rights, RecvFlags::CMSG_CLOEXEC)?;
    if read.flags.contains(rustix::net::ReturnFlags::CTRUNC) {
        return Err(rustix::io::Errno::MFILE.into());
    }
    if let Some(RecvAncillaryMessage::ScmRights(given)) = rights.drain().next() {
        sockets.extend(given.map(Socket::from));
    }
    Ok((read.bytes > 0).then_some(byte[0]))
}

fn sort(given: Vec<Socket>) -> io::Result<Sockets> {
    let mut given = given.into_iter();
    let resolver = Resolver::new(given.next().ok_or(io::ErrorKind::UnexpectedEof)?)?;
    let mut sockets = Sockets { resolver, listeners: Vec::new(), spares: Vec::new(), watch: Watch::default() };
    for socket in given {
        if socket.r#type()? == Type::RAW {
            let is_for_tcp = socket.protocol()? == Some(socket2::Protocol::TCP);
            sockets.watch.add(socket, is_for_tcp)?;
        } else if socket.is_listener()? {
            sockets.listeners.push(served(socket)?);
        } else {
            sockets.spares.push(Spare(socket));
        }
    }
    Ok(sockets)
}

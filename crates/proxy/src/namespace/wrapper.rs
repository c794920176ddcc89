//! The process that enters the namespaces, and then becomes the agent.
//!
//! It tells the server over a socket: [`MORE`] with each batch of sockets, then [`READY`], to which the server
//! replies. The socket closes by itself when the agent starts. Any text on it is a failure.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, exit};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::thread::{CapabilitySet, move_into_link_name_space, remove_capability_from_bounding_set};
use socket2::Socket;

use super::{Layout, network, step};

/// The first argument. After it come the keeper's id, the name of the server's socket, the layout and the command.
/// With only the keeper's id, it tries the steps and exits.
pub(super) const MARKER: &str = "--inside-a-namespace";
pub(super) const MORE: u8 = 0;
pub(super) const READY: u8 = 1;
/// Linux takes 253 in one message.
pub(super) const BATCH: usize = 200;

impl Layout {
    pub(super) fn as_argument(&self) -> String {
        self.listeners.iter().fold(self.spares.to_string(), |text, address| format!("{text},{address}"))
    }

    fn from_argument(text: &str) -> Self {
        let mut parts = text.split(',');
        let spares = parts.next().and_then(|count| count.parse().ok()).unwrap_or(0);
        Self { spares, listeners: parts.filter_map(|address| address.parse().ok()).collect() }
    }
}

pub(super) fn wrap(arguments: &[OsString]) -> ! {
    match arguments {
        [keeper] => match enter(keeper, &Layout::default()) {
            Ok(_) => exit(0),
            Err(error) => drop(write!(io::stderr(), "{error}")),
        },
        [keeper, name, layout, program, arguments @ ..] => {
            let server = unix::SocketAddr::from_abstract_name(name.as_encoded_bytes());
            if let Ok(mut server) = server.and_then(|address| UnixStream::connect_addr(&address)) {
                let sockets = enter(keeper, &Layout::from_argument(&layout.to_string_lossy()));
                let Err(error) =
                    sockets.and_then(|it| become_agent(&server, &it, Command::new(program).args(arguments)));
                let _ = write!(server, "{error}");
                // Had it exited before the server has read that, it could be taken for an agent that crashed.
                let _ = server.shutdown(Shutdown::Write).and_then(|()| io::copy(&mut server, &mut io::sink()));
            }
        }
        _ => {}
    }
    exit(2)
}

fn enter(keeper: &OsStr, layout: &Layout) -> io::Result<Vec<Socket>> {
    step("the namespaces cannot be joined", join(&Path::new("/proc").join(keeper)))?;
    let sockets = network::enter(layout)?;
    // Root would keep these in the agent's program, and could lift a cover itself or through the keeper.
    for power in [CapabilitySet::SYS_ADMIN, CapabilitySet::SYS_PTRACE] {
        step("root's powers cannot be given up", remove_capability_from_bounding_set(power))?;
    }
    Ok(sockets)
}

fn join(keeper: &Path) -> io::Result<()> {
    for kind in ["ns/user", "ns/mnt"] {
        move_into_link_name_space(File::open(keeper.join(kind))?.as_fd(), None)?;
    }
    // Joining leads to the root. The user may be unable to walk from there to their own working folder.
    std::env::set_current_dir(keeper.join("cwd"))
}

fn become_agent(mut server: &UnixStream, sockets: &[Socket], agent: &mut Command) -> io::Result<Infallible> {
    let sockets: Vec<BorrowedFd<'_>> = sockets.iter().map(Socket::as_fd).collect();
    for batch in sockets.chunks(BATCH) {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(BATCH))];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(batch));
        rustix::net::sendmsg(server, &[IoSlice::new(&[MORE])], &mut rights, SendFlags::empty())?;
    }
    server.write_all(&[READY])?;
    // An agent that is quick could otherwise be gone before the server has begun to watch.
    server.read_exact(&mut [0])?;
    Err(agent.exec())
}

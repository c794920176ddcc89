//! The process that makes the namespaces, and then becomes the agent.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs;
use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::net::{Shutdown, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::net::{AddressFamily, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketType};
use rustix::process::{getgid, getuid};
use rustix::thread::UnshareFlags;

/// The first argument. After it come the name of the server's socket, the addresses to listen on, and the command.
pub(super) const MARKER: &str = "--inside-a-namespace";

/// Call it before any thread is started. It does not return if this process was started to wrap an agent.
pub fn enter_if_asked() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [marker, name, addresses, program, arguments @ ..] = arguments.as_slice() else { return };
    if marker != MARKER {
        return;
    }
    let server = unix::SocketAddr::from_abstract_name(name.as_encoded_bytes());
    if let Ok(mut server) = server.and_then(|address| UnixStream::connect_addr(&address)) {
        // The socket closes by itself when the agent starts. Anything more on it is an error.
        let Err(error) = enter(&server, &addresses.to_string_lossy(), Command::new(program).args(arguments));
        let _ = write!(server, "{error}");
        // Had it exited before the server has read that, it could be taken for an agent that crashed.
        let _ = server.shutdown(Shutdown::Write).and_then(|()| io::copy(&mut server, &mut io::sink()));
    }
    std::process::exit(2);
}

fn enter(server: &UnixStream, addresses: &str, agent: &mut Command) -> io::Result<Infallible> {
    let unavailable = |error: io::Error| {
        io::Error::other(format!(
            "--isolate is not available here, because {error}. It needs unprivileged user namespaces, which Ubuntu's \
             AppArmor and Docker's default profile forbid"
        ))
    };
    step("no namespace can be made", unshare()).map_err(unavailable)?;
    step("loopback cannot be brought up", raise_loopback()).map_err(unavailable)?;
    step("the resolver cannot be replaced", replace_resolver()).map_err(unavailable)?;
    hand_over(server, step("the resolver cannot listen", UdpSocket::bind("127.0.0.53:53"))?.as_fd())?;
    for address in addresses.split(',').filter_map(|address| address.parse::<SocketAddr>().ok()) {
        match step(&format!("{address} cannot be listened on"), TcpListener::bind(address)) {
            Ok(listener) => hand_over(server, listener.as_fd())?,
            // Many machines have no IPv6.
            Err(_) if address.is_ipv6() => {}
            Err(error) => return Err(error),
        }
    }
    Err(agent.exec())
}

fn step<T>(failure: &str, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("{failure}: {error}")))
}

/// The user keeps their own ids, and so loses every capability again when the agent starts.
fn unshare() -> io::Result<()> {
    let (user, group) = (getuid().as_raw(), getgid().as_raw());
    #[allow(deprecated, reason = "it is unsound only with the flag FILES, and its successor needs `unsafe`")]
    rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET | UnshareFlags::NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// By one message of rtnetlink(7), since an ioctl would need `unsafe`.
fn raise_loopback() -> io::Result<()> {
    const NEW_LINK: u16 = 16;
    const REQUEST_WITH_ACK: u16 = 1 | 4;
    const LOOPBACK: u32 = 1;
    const UP: u32 = 1;
    let header =
        [&32_u32.to_ne_bytes()[..], &NEW_LINK.to_ne_bytes(), &REQUEST_WITH_ACK.to_ne_bytes(), &[0; 8]].concat();
    let link = [0, LOOPBACK, UP, UP].map(u32::to_ne_bytes).concat();
    let kernel = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(&kernel, &[header, link].concat(), SendFlags::empty())?;
    let mut reply = [0; 64];
    rustix::net::recv(&kernel, &mut reply, RecvFlags::empty())?;
    match i32::from_ne_bytes([reply[16], reply[17], reply[18], reply[19]]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}

/// Has every name but the machine's own looked up at our resolver. No other process sees these mounts.
fn replace_resolver() -> io::Result<()> {
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let switch = fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
    let others = switch.lines().filter(|line| !line.trim_start().starts_with("hosts:"));
    let folder = tempfile::tempdir()?;
    for (name, text) in [
        ("hosts", format!("127.0.0.1 localhost\n127.0.1.1 {machine}\n::1 localhost\n")),
        ("resolv.conf", "nameserver 127.0.0.53\nsearch .\n".to_owned()),
        ("nsswitch.conf", others.chain(["hosts: files dns\n"]).collect::<Vec<_>>().join("\n")),
    ] {
        let (ours, theirs) = (folder.path().join(name), Path::new("/etc").join(name));
        fs::write(&ours, text)?;
        if name != "nsswitch.conf" || theirs.exists() {
            rustix::mount::mount_bind(&ours, &theirs)?;
        }
    }
    // This cache of names is reached by a file, and would answer from outside.
    let cache = Path::new("/var/run/nscd/socket");
    if cache.exists() {
        rustix::mount::mount_bind("/dev/null", cache)?;
    }
    Ok(())
}

fn hand_over(server: &UnixStream, socket: BorrowedFd<'_>) -> io::Result<()> {
    let (mut space, sockets) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [socket]);
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(&sockets));
    rustix::net::sendmsg(server, &[IoSlice::new(&[0])], &mut rights, SendFlags::empty())?;
    Ok(())
}

//! The server's side of the keeper: starting it, giving it the user's ids, and telling it what to hide.

use std::fs;
use std::io::{self, BufRead, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net as unix;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{getegid, geteuid};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::Mutex;

use super::{covers, step, wrapper};

pub(super) const THIS_PROGRAM: &str = "/proc/self/exe";

/// Its process ends with it.
pub struct Keeper {
    /// In `/proc`.
    pub(super) id: String,
    socket: Mutex<BufReader<UnixStream>>,
}

impl Keeper {
    /// Tries every step that an agent's start takes, since a system may allow the first and forbid a later one.
    /// `folder` is an empty one that lasts.
    pub fn start(folder: &Path) -> io::Result<Self> {
        let (mut socket, theirs) = unix::UnixStream::pair()?;
        let mut process = helper().arg(covers::MARKER).arg(folder).stdin(OwnedFd::from(theirs)).spawn()?;
        match set_up(&mut socket) {
            Ok(id) => {
                socket.set_nonblocking(true)?;
                Ok(Self { id, socket: BufReader::new(UnixStream::from_std(socket)?).into() })
            }
            Err(error) => {
                drop(socket);
                process.wait().and(Err(error))
            }
        }
    }

    /// Once it returns, each of these files or folders is empty to every agent, also to those that are running.
    /// With no paths, it covers again what was replaced since.
    pub async fn hide(&self, paths: &[PathBuf]) -> io::Result<()> {
        let paths = paths.iter().map(|path| path.as_os_str().as_bytes()).filter(|path| !path.is_empty());
        let request = paths.flat_map(|path| [path, b"\0"]).chain([&b"\0"[..]]).collect::<Vec<_>>().concat();
        let (mut socket, mut line) = (self.socket.lock().await, String::new());
        if socket.write_all(&request).await.is_ok() {
            socket.read_line(&mut line).await?;
        }
        read_reply(&line).map(drop)
    }
}

/// It has none of our keys, holds none of our pipes, and gets no signal from the terminal.
fn helper() -> Command {
    let mut command = Command::new(THIS_PROGRAM);
    command.env_clear().stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    command
}

/// Gives the keeper's id.
fn set_up(socket: &mut unix::UnixStream) -> io::Result<String> {
    let id = next_reply(socket)?;
    step("the user's ids cannot be kept", map_ids(&Path::new("/proc").join(&id)))?;
    socket.write_all(b"\0")?;
    next_reply(socket)?;
    let tried = helper().args([wrapper::MARKER, &id]).stderr(Stdio::piped()).output()?;
    match String::from_utf8_lossy(&tried.stderr).trim() {
        _ if tried.status.success() => Ok(id),
        "" => Err(io::Error::other(format!("a try to join a namespace ended with {}", tried.status))),
        why => Err(io::Error::other(why)),
    }
}

fn next_reply(socket: &unix::UnixStream) -> io::Result<String> {
    read_reply(&io::BufReader::new(socket).lines().next().transpose()?.unwrap_or_default())
}

fn read_reply(line: &str) -> io::Result<String> {
    match line.trim_end().split_at_checked(1) {
        Some(("+", text)) => Ok(text.to_owned()),
        Some((_, failure)) => Err(io::Error::other(failure)),
        None => Err(io::Error::other("the process that keeps the namespaces has ended")),
    }
}

/// Every id stays what it is. Root gets all of them, and so can use the files of other owners. Any other user may
/// map only their own.
fn map_ids(keeper: &Path) -> io::Result<()> {
    for (map, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let ours = fs::read_to_string(Path::new("/proc/self").join(map))?;
        let ranges = ours.lines().map(|range| range.split_whitespace().collect::<Vec<_>>());
        let all: String = ranges.filter(|it| it.len() == 3).map(|it| format!("{0} {0} {1}\n", it[0], it[2])).collect();
        if fs::write(keeper.join(map), all).is_err() {
            fs::write(keeper.join("setgroups"), "deny")?;
            fs::write(keeper.join(map), format!("{own} {own} 1"))?;
        }
    }
    Ok(())
}

//! The process at the other end of a connection on loopback.
//!
//! Java sends a proxy no credentials unless the program's own code gives it some. It has them all the same, in
//! the variables that it was started with, and Linux lets us see those.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

/// Whether the connection from `peer` to `local` is held by a process that was started with `text` in a variable.
/// None on a system that does not tell. It reads many small files, so it blocks.
pub fn peer_has_variable(peer: SocketAddr, local: SocketAddr, text: &str) -> Option<bool> {
    let tables = fs::read_to_string("/proc/net/tcp").ok()? + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let (from, to) = (format!(":{:04X}", peer.port()), format!(":{:04X}", local.port()));
    let socket_of = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, near, far, _, _, _, _, _, _, inode, ..] if near.ends_with(&from) && far.ends_with(&to) => {
            Some(format!("socket:[{inode}]"))
        }
        _ => None,
    };
    let sockets: Vec<String> = tables.lines().filter_map(socket_of).collect();
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let has_text = |process: &Path| {
        fs::read(process.join("environ")).is_ok_and(|variables| String::from_utf8_lossy(&variables).contains(text))
    };
    let mut files = entries(Path::new("/proc")).filter(|it| has_text(it)).flat_map(|it| entries(&it.join("fd")));
    Some(files.any(|file| fs::read_link(file).is_ok_and(|target| sockets.iter().any(|it| target == Path::new(it)))))
}

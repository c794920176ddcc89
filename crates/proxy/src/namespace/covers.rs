//! The keeper's process, which covers files with mounts that only agents see.
//!
//! Its standard input is a socket. A request is a list of paths, each ended by a NUL, and then one more NUL. A reply
//! is a line that starts with `+`, or with `-` and a failure. The first reply is unasked, and gives the keeper's id.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::mount::{self, MountFlags};
use rustix::thread::UnshareFlags;

use super::step;
use crate::loopback::machine_name;

/// The first argument. The second is an empty folder.
pub(super) const MARKER: &str = "--keeper-of-namespaces";
/// A file that is replaced outside loses its cover. So many of the first files are looked at again on each request.
const MAX_WATCHED: usize = 200;
const EMPTY_FILE: &str = "file";
const EMPTY_FOLDER: &str = "folder";
const RESOLVERS_FILES: [&str; 3] = ["hosts", "resolv.conf", "nsswitch.conf"];
/// This cache of names is reached by a file, and would answer from outside.
const NAME_CACHE: &str = "/var/run/nscd";

struct Covers {
    /// A read-only file system of our own, which holds what is laid over the files.
    folder: PathBuf,
    device: u64,
    /// As they were before the first cover.
    mounts: Vec<Mount>,
    watched: Vec<PathBuf>,
}

/// A line of `/proc/self/mountinfo`.
struct Mount {
    device: String,
    /// The place in the file system that it shows.
    root: PathBuf,
    at: PathBuf,
}

pub(super) fn keep(folder: &Path) -> ! {
    let server = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    std::process::exit(if server.and_then(|server| serve(&server, folder)).is_ok() { 0 } else { 2 })
}

/// Ends when the server does.
fn serve(mut server: &UnixStream, folder: &Path) -> io::Result<()> {
    let mut requests = BufReader::new(server).split(0).map_while(Result::ok).peekable();
    let mut next_request = || {
        requests.peek()?;
        let paths = requests.by_ref().take_while(|path| !path.is_empty());
        Some(paths.map(|path| PathBuf::from(OsStr::from_bytes(&path))).collect::<Vec<_>>())
    };
    let mut reply = |result: Result<&str, &io::Error>| match result {
        Ok(text) => server.write_all(format!("+{text}\n").as_bytes()),
        Err(error) => server.write_all(format!("-{}\n", error.to_string().replace('\n', " ")).as_bytes()),
    };
    let id = step("no namespace can be made", unshare());
    reply(id.as_deref())?;
    // The server maps our ids before its first request.
    id.and(next_request().ok_or(io::ErrorKind::UnexpectedEof.into()))?;
    let covers = step("the resolver cannot be replaced", Covers::new(folder));
    reply(covers.as_ref().map(|_| ""))?;
    let mut covers = covers?;
    while let Some(paths) = next_request() {
        reply(covers.hide(paths).as_ref().map(|()| ""))?;
    }
    Ok(())
}

/// Gives the id by which `/proc` knows us.
fn unshare() -> io::Result<String> {
    #[allow(deprecated, reason = "it is unsound only with the flag FILES, and its successor needs `unsafe`")]
    rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    Ok(fs::read_link("/proc/self")?.display().to_string())
}

/// Mounts a file system with the covers at `folder`, and gives its device.
fn make_covers(folder: &Path) -> io::Result<u64> {
    let switch = fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
    let others = switch.lines().filter(|line| !line.trim_start().starts_with("hosts:"));
    let texts = [
        format!("127.0.0.1 localhost\n127.0.1.1 {}\n::1 localhost\n", machine_name()),
        "nameserver 127.0.0.1\nsearch .\n".to_owned(),
        others.chain(["hosts: files dns\n"]).collect::<Vec<_>>().join("\n"),
    ];
    // They are for every user that an agent may become.
    rustix::process::umask(rustix::fs::Mode::WGRP | rustix::fs::Mode::WOTH);
    fs::create_dir_all(folder)?;
    mount::mount("stuntbox", folder, "tmpfs", MountFlags::empty(), None)?;
    RESOLVERS_FILES.iter().zip(texts).try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    fs::write(folder.join(EMPTY_FILE), "")?;
    fs::create_dir(folder.join(EMPTY_FOLDER))?;
    mount::mount_remount(folder, MountFlags::RDONLY, "")?;
    Ok(fs::metadata(folder)?.dev())
}

impl Covers {
    fn new(folder: &Path) -> io::Result<Self> {
        let mounts =
            String::from_utf8_lossy(&fs::read("/proc/self/mountinfo")?).lines().filter_map(Mount::read).collect();
        let mut covers = Self { folder: folder.to_owned(), device: make_covers(folder)?, mounts, watched: Vec::new() };
        covers.hide(vec![NAME_CACHE.into()]).map(|()| covers)
    }

    fn hide(&mut self, paths: Vec<PathBuf>) -> io::Result<()> {
        // Someone may have cleared out the temporary files.
        if !self.folder.join(EMPTY_FILE).exists() {
            self.device = step("the covers for hidden files cannot be made again", make_covers(&self.folder))?;
        }
        // With these, every name but the machine's own is looked up at our resolver.
        for name in RESOLVERS_FILES {
            let path = Path::new("/etc").join(name);
            self.uncovered(&path).map_or(Ok(()), |_| mount::mount_bind(self.folder.join(name), &path))?;
        }
        for path in self.watched.iter().chain(&paths) {
            step(&format!("{} cannot be hidden from the agent", path.display()), self.cover(path))?;
        }
        let room = MAX_WATCHED - self.watched.len();
        self.watched.extend(paths.into_iter().take(room));
        Ok(())
    }

    /// None if an agent could not read it anyway.
    fn uncovered(&self, path: &Path) -> Option<Metadata> {
        fs::metadata(path).ok().filter(|found| found.dev() != self.device && (found.is_file() || found.is_dir()))
    }

    fn cover(&self, path: &Path) -> io::Result<()> {
        let Some(original) = self.uncovered(path) else { return Ok(()) };
        let cover = self.folder.join(if original.is_dir() { EMPTY_FOLDER } else { EMPTY_FILE });
        let is_original = |found: Metadata| (found.dev(), found.ino()) == (original.dev(), original.ino());
        let places = self.other_places(path).chain([path.to_owned()]);
        for place in places.filter(|place| fs::metadata(place).is_ok_and(is_original)) {
            mount::mount_bind(&cover, &place)?;
        }
        Ok(())
    }

    /// Where else the file may be, if its file system is mounted more than once.
    fn other_places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let above = self.mounts.iter().filter_map(|own| Some((own, own.root.join(path.strip_prefix(&own.at).ok()?))));
        above.flat_map(|(own, inner)| {
            let others = self.mounts.iter().filter(|other| other.device == own.device && other.at != own.at);
            others.filter_map(move |other| Some(other.at.iter().chain(inner.strip_prefix(&other.root).ok()?).collect()))
        })
    }
}

impl Mount {
    fn read(line: &str) -> Option<Self> {
        let [_, _, device, root, at, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let path = |escaped: &str| escaped.replace(r"\040", " ").replace(r"\134", r"\").into();
        Some(Self { device: device.to_owned(), root: path(root), at: path(at) })
    }
}

//! Worker processes, and those of them that are idle.
//!
//! The pool has no limit, because the server's queue bounds how many calls run at once.

use std::collections::HashSet;
use std::io::{self, BufReader, BufWriter};
use std::process::{Child, ChildStderr, ChildStdin, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use stuntbox_kit::json::shorten;

use crate::protocol::{BUFFER_BYTES, WORKER_ARGUMENT};
use crate::stop::Stop;

/// A worker that is idle for so long is ended, give or take as long again.
const IDLE_TIME: Duration = Duration::from_secs(5);

/// It is killed when it is dropped.
pub struct Worker {
    process: Child,
    pub input: BufWriter<ChildStdin>,
    /// Reports come on standard error, so that what the Rust runtime says of a dying worker arrives with them.
    pub output: BufReader<ChildStderr>,
    /// The numbers of the programs that it has been sent.
    pub programs: HashSet<u64>,
}

struct Pool {
    /// Each with the time at which it became idle, oldest first.
    idle: Vec<(Worker, Instant)>,
    has_sweeper: bool,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), has_sweeper: false });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The idle worker that was used last, so that those which are not needed stay idle and end.
pub fn take() -> Option<Worker> {
    pool().idle.pop().map(|(worker, _)| worker)
}

pub fn put_back(worker: Worker) {
    let mut pool = pool();
    pool.idle.push((worker, Instant::now()));
    if !pool.has_sweeper {
        pool.has_sweeper = thread::Builder::new().name("idle scripts".into()).spawn(end_idle_workers).is_ok();
    }
}

fn end_idle_workers() {
    loop {
        thread::sleep(IDLE_TIME);
        let unused: Vec<_> = pool().idle.extract_if(.., |(_, since)| since.elapsed() > IDLE_TIME).collect();
        drop(unused);
    }
}

impl Worker {
    pub fn start() -> Result<Self, Stop> {
        Self::spawn().map_err(|error| Stop::Lost(format!("no process could be started to run the script: {error}")))
    }

    fn spawn() -> io::Result<Self> {
        let mut command = this_program()?;
        // Windows's own libraries need this one variable.
        command.env_clear().envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        command.arg(WORKER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut process = command.spawn()?;
        let (input, output) = process.stdin.take().zip(process.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            process,
            input: BufWriter::with_capacity(BUFFER_BYTES, input),
            output: BufReader::with_capacity(BUFFER_BYTES, output),
            programs: HashSet::new(),
        })
    }

    /// What to tell of a worker that sent `line`, which may be empty, where a report was due.
    pub fn lost(mut self, line: &[u8]) -> Stop {
        let _ = self.process.kill();
        let status = self.process.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let line = String::from_utf8_lossy(line);
        // A report that was cut off explains nothing.
        let why = Some(line.trim()).filter(|line| !line.is_empty() && !line.starts_with('{')).unwrap_or(&status);
        Stop::Lost(format!("the process that ran the script died or was killed ({})", shorten(why, 300)))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// In a process group of its own, so that Ctrl-C reaches only the server, which decides what becomes of a call.
#[cfg(unix)]
fn this_program() -> io::Result<Command> {
    use std::os::unix::process::CommandExt;
    // Linux keeps the running program at this path, even when its file has been replaced.
    let path = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(path);
    command.arg0("stuntbox").process_group(0);
    Ok(command)
}

#[cfg(windows)]
fn this_program() -> io::Result<Command> {
    use std::os::windows::process::CommandExt;
    /// With no console, it gets no Ctrl-C.
    const DETACHED_PROCESS: u32 = 0x8;
    let mut command = Command::new(std::env::current_exe()?);
    command.creation_flags(DETACHED_PROCESS);
    Ok(command)
}

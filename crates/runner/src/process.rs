//! A child process that is sure to end, with all that it started, and whose output cannot fill memory.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

const KEPT_OF_STDOUT: usize = 8 << 20;
const KEPT_OF_STDERR: usize = 64 << 10;
/// From being asked to end until being killed.
const GRACE: Duration = Duration::from_secs(1);
/// For a `tee` to pass on the last of the output. A daemon that holds the pipes never would.
const LINGER: Duration = Duration::from_millis(500);

pub enum Exit {
    Status(ExitStatus),
    TimedOut,
    Stopped,
    /// By a `crash` fault, with no warning.
    Killed,
}

pub struct ProcessResult {
    pub exit: Exit,
    pub stdout: Output,
    pub stderr: Output,
}

/// The end of what was written to a pipe.
#[derive(Default)]
pub struct Output {
    bytes: VecDeque<u8>,
    pub lost_its_start: bool,
}

impl Output {
    pub fn text(&self) -> String {
        let (dispatcher, back) = self.bytes.as_slices();
        String::from_utf8_lossy(&[dispatcher, back].concat()).into_owned()
    }

    async fn fill(&mut self, pipe: Option<impl AsyncRead + Unpin>, most: usize) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = vec![0; 64 << 10];
        while let Ok(read @ 1..) = pipe.read(&mut chunk).await {
            self.bytes.extend(&chunk[..read]);
            let extra = self.bytes.len().saturating_sub(most);
            self.bytes.drain(..extra);
            self.lost_its_start |= extra > 0;
        }
    }
}

/// Keeps a process of the same user from reading our variables and memory, and so our keys, in `/proc`.
pub fn hide_from_agents() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

/// If `cut_short` is ready before the process has ended, it is ended so.
pub async fn run(mut command: Command, cut_short: impl Future<Output = Exit>) -> io::Result<ProcessResult> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.spawn()?;
    let group = ProcessGroup(child.id());
    #[cfg(unix)]
    let _guard = group.guard();
    let (mut stdout, mut stderr) = (Output::default(), Output::default());
    let exit = {
        let (out, err) =
            (stdout.fill(child.stdout.take(), KEPT_OF_STDOUT), stderr.fill(child.stderr.take(), KEPT_OF_STDERR));
        let mut reading = std::pin::pin!(futures_util::future::join(out, err));
        let mut ending = std::pin::pin!(see_to_its_end(&mut child, &group, cut_short));
        tokio::select! {
            biased;
            exit = &mut ending => {
                let _ = timeout(LINGER, &mut reading).await;
                exit
            }
            _ = &mut reading => ending.await,
        }
    };
    Ok(ProcessResult { exit: exit?, stdout, stderr })
}

async fn see_to_its_end(
    child: &mut Child,
    group: &ProcessGroup,
    cut_short: impl Future<Output = Exit>,
) -> io::Result<Exit> {
    let exit = tokio::select! {
        biased;
        status = child.wait() => return status.map(Exit::Status),
        exit = cut_short => exit,
    };
    // Asking first lets `docker run` pass the signal on to its container.
    group.end(matches!(exit, Exit::Killed));
    if timeout(GRACE, child.wait()).await.is_err() {
        group.end(true);
        child.kill().await?;
    }
    Ok(exit)
}

/// The process group that the child leads. Whatever is left of it is killed with this.
struct ProcessGroup(Option<u32>);

impl ProcessGroup {
    /// A member of the group that kills it when its input ends, as that does if we are killed ourselves.
    /// A system without a shell goes without.
    #[cfg(unix)]
    fn guard(&self) -> Option<Child> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' TERM INT HUP; read line; kill -s KILL 0"]).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.process_group(self.0?.try_into().ok()?).spawn().ok()
    }

    #[cfg(unix)]
    fn end(&self, by_force: bool) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if let Some(leader) = self.0.and_then(|id| i32::try_from(id).ok()).and_then(Pid::from_raw) {
            let _ = kill_process_group(leader, if by_force { Signal::KILL } else { Signal::TERM });
        }
    }

    #[cfg(not(unix))]
    fn end(&self, _by_force: bool) {}
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.end(true);
    }
}

//! A child process that is sure to end, with all that it started, and whose output cannot fill memory.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

mod family;
mod guard;
#[cfg(target_os = "linux")]
mod linux;
mod output;
mod system;

use family::MARK;
pub use family::{Family, Signal, ThreadTimes, Usage};
use futures_util::future::join;
pub use guard::Guard;
pub use output::Output;
use output::Reader;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

const KEPT_OF_STDOUT: usize = 8 << 20;
const KEPT_OF_STDERR: usize = 64 << 10;
/// From being asked to end until being killed.
const GRACE: Duration = Duration::from_secs(1);
/// For the last of the output to arrive. A process that is out of our reach may hold the pipes for ever.
const LINGER: Duration = Duration::from_millis(500);
/// Apple's systems can leak one child's pipe into another that starts at the same moment.
const ARE_PIPES_PRIVATE: bool = !cfg!(target_vendor = "apple");

/// What belongs to a child, besides its process group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Daemons {
    /// The processes that it started and that have left the group, as far as the system shows them.
    Included,
    LeftAlone,
}

/// If it is dropped before it has ended, its process group is killed.
pub struct Process {
    child: Child,
    pub family: Arc<Family>,
    stdout: Reader,
    stderr: Reader,
    group: GuardedGroup,
}

struct GuardedGroup {
    family: Arc<Family>,
    /// The id may then become another group's.
    is_empty: bool,
}

/// Keeps a process of the same user from reading our variables and memory, and so our keys, in `/proc`.
pub fn hide_from_agents() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

impl Process {
    pub async fn start(
        mut command: Command,
        daemons: Daemons,
        guard: &Arc<Guard>,
        spawn: impl AsyncFnOnce(Command) -> io::Result<Child>,
    ) -> io::Result<Self> {
        let mark = (daemons == Daemons::Included).then(|| uuid::Uuid::new_v4().simple().to_string());
        let older = system::processes();
        command.envs(mark.iter().map(|mark| (MARK, mark)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let mut child = spawn(command).await?;
        let group = child.id().ok_or_else(|| io::Error::other("it has no process id"))?;
        guard.add(group);
        let family = Arc::new(Family { group, mark, older, guard: guard.clone() });
        Ok(Self {
            stdout: Reader::new(child.stdout.take(), KEPT_OF_STDOUT),
            stderr: Reader::new(child.stderr.take(), KEPT_OF_STDERR),
            group: GuardedGroup { family: family.clone(), is_empty: false },
            family,
            child,
        })
    }

    /// Waits for the child alone.
    pub async fn exit(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// How the child has ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Once the child has exited: waits until nothing is left of what it started.
    pub async fn rest_gone(&mut self) {
        if ARE_PIPES_PRIVATE {
            self.pipes_closed().await;
        }
        self.family_gone().await;
    }

    /// Once the child has exited: the names of what is left. One that we cannot see has an empty name.
    pub async fn rest(&self) -> Vec<String> {
        let mut names: Vec<String> = self.family.members().await.into_iter().map(|member| member.name).collect();
        if names.is_empty() && ARE_PIPES_PRIVATE && timeout(LINGER, self.pipes_closed()).await.is_err() {
            names.push(String::new());
        }
        names
    }

    /// Ends whatever is still alive, and gives the standard output and error. `Terminate` is followed by `Kill`.
    pub async fn end(mut self, first: Signal) -> (Output, Output) {
        // Asking first lets `docker run` pass the signal on to its container.
        if !self.group.is_empty && first == Signal::Terminate && self.family.signal(first).await {
            let _ = timeout(GRACE, self.all_gone()).await;
        }
        if !self.group.is_empty {
            let _ = timeout(GRACE, self.kill()).await;
        }
        drop(self.group);
        let _ = timeout(LINGER, join(self.stdout.closed(), self.stderr.closed())).await;
        join(self.stdout.into_output(), self.stderr.into_output()).await
    }

    async fn kill(&mut self) {
        system::signal_group(self.family.group, Signal::Kill);
        let _ = self.child.kill().await;
        // A stray may start another just before it is killed.
        for pause in pauses() {
            system::reap_orphans(self.family.group);
            if !self.family.signal(Signal::Kill).await {
                break;
            }
            sleep(pause).await;
        }
        self.group.is_empty = true;
    }

    async fn all_gone(&mut self) {
        let _ = self.child.wait().await;
        self.family_gone().await;
    }

    async fn family_gone(&mut self) {
        for pause in pauses() {
            system::reap_orphans(self.family.group);
            if self.family.members().await.is_empty() {
                break;
            }
            sleep(pause).await;
        }
        self.group.is_empty = true;
    }

    async fn pipes_closed(&self) {
        join(self.stdout.closed(), self.stderr.closed()).await;
    }
}

impl Drop for GuardedGroup {
    fn drop(&mut self) {
        if !self.is_empty {
            system::signal_group(self.family.group, Signal::Kill);
        }
        self.family.guard.remove(self.family.group);
    }
}

/// Between looks at processes that nothing tells us of: short at first, since most end within a moment.
fn pauses() -> impl Iterator<Item = Duration> {
    std::iter::successors(Some(2), |last: &u64| Some((last * 2).min(100))).map(Duration::from_millis)
}

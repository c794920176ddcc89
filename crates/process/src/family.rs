//! A child and all that it has started: its process group, and the strays that have left that group.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::{Guard, system};

/// A variable whose value is another for each family. A stray is known by it.
pub(super) const MARK: &str = "STUNTBOX_PROCESS";

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux shows other processes"))]
pub struct Family {
    /// The child's id, which is also that of its group.
    pub(super) group: u32,
    /// The value of [`MARK`]. None if strays are to be left alone.
    pub(super) mark: Option<String>,
    /// The processes that were there before the child, and so need no look.
    pub(super) older: HashSet<u32>,
    pub(super) guard: Arc<Guard>,
}

/// A process of the family that is alive.
pub struct Member {
    pub id: u32,
    pub name: String,
    pub is_stray: bool,
}

/// What a family has had of the cores, by thread.
pub type Usage = HashMap<u32, ThreadTimes>;

#[derive(Debug, Clone, Copy, Default)]
pub struct ThreadTimes {
    pub ran: Duration,
    /// Ready to run, but with no core free. The system counts a wait only once it is over.
    pub waited: Duration,
    /// It has a core, or is waiting for one.
    pub is_ready: bool,
    /// How often it has given up its core to wait for something else.
    pub sleeps: u64,
}

impl ThreadTimes {
    /// How long the thread has waited for a core in the `span` since `earlier`, a wait that still goes on included.
    pub fn waited_since(&self, earlier: &Self, span: Duration) -> Duration {
        match earlier.is_ready && earlier.sleeps == self.sleeps {
            true => span.saturating_sub(self.ran.saturating_sub(earlier.ran)),
            false => self.waited.saturating_sub(earlier.waited),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Terminate,
    Kill,
}

impl Family {
    pub(super) async fn members(self: &Arc<Self>) -> Vec<Member> {
        self.look(system::members).await
    }

    /// Whether any of it wants a core at this moment. None if the system does not tell.
    pub async fn is_computing(self: &Arc<Self>) -> Option<bool> {
        self.look(system::is_computing).await
    }

    /// Empty if the system does not tell.
    pub async fn usage(self: &Arc<Self>) -> Usage {
        self.look(system::usage).await
    }

    /// Gives whether any of it was alive.
    pub(super) async fn signal(self: &Arc<Self>, signal: Signal) -> bool {
        system::signal_group(self.group, signal);
        let members = self.members().await;
        members.iter().filter(|member| member.is_stray).for_each(|stray| system::signal_one(stray.id, signal));
        !members.is_empty()
    }

    /// To look at a process may have to wait for it.
    async fn look<T: Send + 'static>(self: &Arc<Self>, at: fn(&Self) -> T) -> T {
        let family = self.clone();
        match tokio::task::spawn_blocking(move || at(&family)).await {
            Ok(seen) => seen,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is ending.
            Err(_) => std::future::pending().await,
        }
    }
}

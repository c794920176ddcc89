//! What each system lets us do to other processes, and see of them.

#[cfg(target_os = "linux")]
pub(super) use super::linux::{is_computing, members, processes, usage};
#[cfg(not(target_os = "linux"))]
pub(super) use blind::{is_computing, members, processes, usage};
pub(super) use signals::*;

use super::family::Member;

/// Stands for the members of a group that we cannot see one by one.
pub(super) fn unseen_member(group: u32) -> Option<Member> {
    group_exists(group).then(|| Member { id: group, name: String::new(), is_stray: false })
}

#[cfg(unix)]
mod signals {
    use rustix::io::Errno;
    use rustix::process::{self, Pid};

    use crate::family::Signal;

    fn pid(id: u32) -> Option<Pid> {
        Pid::from_raw(id.try_into().ok()?)
    }

    fn raw(signal: Signal) -> process::Signal {
        match signal {
            Signal::Terminate => process::Signal::TERM,
            Signal::Kill => process::Signal::KILL,
        }
    }

    /// A zombie counts as a member.
    pub fn group_exists(group: u32) -> bool {
        pid(group).is_some_and(|group| process::test_kill_process_group(group) != Err(Errno::SRCH))
    }

    /// Orphans become our children if we are the first process of a container. The leader must have been waited for.
    pub fn reap_orphans(group: u32) {
        let Some(group) = pid(group) else { return };
        while let Ok(Some(_)) = process::waitpgid(group, process::WaitOptions::NOHANG) {}
    }

    pub fn signal_group(group: u32, signal: Signal) {
        let _ = pid(group).map(|group| process::kill_process_group(group, raw(signal)));
    }

    pub fn signal_one(id: u32, signal: Signal) {
        let _ = pid(id).map(|id| process::kill_process(id, raw(signal)));
    }
}

#[cfg(not(unix))]
mod signals {
    use crate::family::Signal;

    pub fn group_exists(_group: u32) -> bool {
        false
    }

    pub fn reap_orphans(_group: u32) {}

    pub fn signal_group(_group: u32, _signal: Signal) {}

    pub fn signal_one(_id: u32, _signal: Signal) {}
}

#[cfg(not(target_os = "linux"))]
mod blind {
    use std::collections::HashSet;

    use crate::family::{Family, Member, Usage};

    pub fn processes() -> HashSet<u32> {
        HashSet::new()
    }

    pub fn members(family: &Family) -> Vec<Member> {
        super::unseen_member(family.group).into_iter().collect()
    }

    pub fn is_computing(_family: &Family) -> Option<bool> {
        None
    }

    pub fn usage(_family: &Family) -> Usage {
        Usage::new()
    }
}

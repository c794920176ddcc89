//! Finding a family's processes in `/proc`, and what they are doing.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::sync::LazyLock;
use std::time::Duration;

use procfs::process::{Process, Stat, StatFlags};

use super::family::{Family, MARK, Member, ThreadTimes, Usage};
use super::system;

/// How often the processes are listed at most, for one answer.
const MAX_LISTINGS: usize = 200;

/// It may be missing, or show the processes of another namespace under other ids.
static HAS_PROC: LazyLock<bool> =
    LazyLock::new(|| Process::myself().is_ok_and(|own| own.pid.unsigned_abs() == std::process::id()));

/// What a process is to a family.
enum Kinship {
    Member(Member),
    /// It is in the group, but has ended. Where nothing reaps orphans, as in many containers, it stays for ever.
    Zombie,
    Stranger,
    /// It has just ended, and may have left a child that is not in the list.
    Gone,
    /// It is between two programs, and has no variables yet.
    Starting,
}

pub fn processes() -> HashSet<u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|_| *HAS_PROC).collect()
}

pub fn members(family: &Family) -> Vec<Member> {
    let (mut members, mut known, mut has_zombies) = (Vec::new(), HashSet::new(), false);
    for _ in 0..MAX_LISTINGS {
        let (listed, groups, mut is_complete) = (processes(), family.guard.groups(), true);
        for id in listed {
            if !known.insert(id) {
                continue;
            }
            match kinship(id, family, &groups) {
                Kinship::Member(member) => members.push(member),
                Kinship::Zombie => (has_zombies, is_complete) = (true, false),
                Kinship::Stranger => {}
                Kinship::Gone => is_complete = false,
                Kinship::Starting => {
                    std::thread::sleep(Duration::from_millis(1));
                    known.remove(&id);
                    is_complete = false;
                }
            }
        }
        if is_complete {
            break;
        }
    }
    if members.is_empty() && !has_zombies {
        members.extend(system::unseen_member(family.group));
    }
    members
}

/// `groups` are those of all our children.
fn kinship(id: u32, family: &Family, groups: &HashSet<u32>) -> Kinship {
    if id != family.group && (family.older.contains(&id) || groups.contains(&id)) {
        return Kinship::Stranger;
    }
    let Some((process, stat)) = open(id) else { return Kinship::Gone };
    let is_in_the_group = stat.pgrp.unsigned_abs() == family.group;
    if !is_in_the_group && groups.contains(&stat.pgrp.unsigned_abs()) {
        return Kinship::Stranger;
    }
    // The first thread shows as a zombie from when it ends, though others may go on.
    if matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1 {
        return if is_in_the_group { Kinship::Zombie } else { Kinship::Gone };
    }
    match &family.mark {
        _ if is_in_the_group => Kinship::Member(Member { id, name: stat.comm, is_stray: false }),
        Some(mark) => by_mark(&process, stat, mark),
        None => Kinship::Stranger,
    }
}

fn by_mark(process: &Process, stat: Stat, mark: &str) -> Kinship {
    if stat.flags & StatFlags::PF_KTHREAD.bits() != 0 {
        return Kinship::Stranger;
    }
    match process.environ() {
        Ok(variables) if variables.get(OsStr::new(MARK)).is_some_and(|own| own == mark) => {
            Kinship::Member(Member { id: stat.pid.unsigned_abs(), name: stat.comm, is_stray: true })
        }
        Ok(variables) if variables.is_empty() && !process.stat().is_ok_and(was_given_no_variables) => Kinship::Starting,
        Ok(_) | Err(procfs::ProcError::PermissionDenied(_)) => Kinship::Stranger,
        Err(_) => Kinship::Gone,
    }
}

fn was_given_no_variables(stat: Stat) -> bool {
    stat.env_start == stat.env_end && (stat.env_end != Some(0) || !matches!(stat.state, 'R' | 'D'))
}

fn open(id: u32) -> Option<(Process, Stat)> {
    let process = Process::new(id.try_into().ok()?).ok()?;
    let stat = process.stat().ok()?;
    Some((process, stat))
}

fn threads(id: u32) -> impl Iterator<Item = procfs::process::Task> {
    let process = id.try_into().ok().and_then(|id| Process::new(id).ok());
    process.and_then(|process| process.tasks().ok()).into_iter().flatten().flatten()
}

pub fn is_computing(family: &Family) -> Option<bool> {
    let wants_a_core = |id| threads(id).any(|thread| thread.stat().is_ok_and(|stat| matches!(stat.state, 'R' | 'D')));
    HAS_PROC.then(|| wants_a_core(family.group) || members(family).iter().any(|member| wants_a_core(member.id)))
}

pub fn usage(family: &Family) -> Usage {
    let members = if *HAS_PROC { members(family) } else { Vec::new() };
    members.iter().flat_map(|member| threads(member.id)).filter_map(|thread| times(&thread)).collect()
}

fn times(thread: &procfs::process::Task) -> Option<(u32, ThreadTimes)> {
    let (counts, status) = (thread.schedstat().ok()?, thread.status().ok()?);
    let (ran, waited) = (Duration::from_nanos(counts.sum_exec_runtime), Duration::from_nanos(counts.run_delay));
    let (is_ready, sleeps) = (status.state.starts_with('R'), status.voluntary_ctxt_switches?);
    Some((thread.tid.unsigned_abs(), ThreadTimes { ran, waited, is_ready, sleeps }))
}

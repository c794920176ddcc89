//! A shell that cleans up after us if we are killed: it ends the agents, and removes the folders of their trials.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::process::Child;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// It is told of each process group that comes and goes. Its input ends when we do, however that happens.
#[cfg(unix)]
const SCRIPT: &str = r#"
trap '' TERM INT HUP
groups=' '
while read -r change group; do
  case $change in
    +) groups="$groups$group " ;;
    -) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -9 "-$group"; done
for folder in "$1"*; do [ ! -d "$folder" ] || rm -rf "$folder"; done
"#;

pub struct Guard(Mutex<Guarded>);

struct Guarded {
    /// A system without a shell goes without.
    shell: Option<Child>,
    groups: HashSet<u32>,
}

impl Guard {
    /// `folders` is an absolute path with which those of this command's trials start, and no other.
    pub fn start(folders: &Path) -> Self {
        Self(Mutex::new(Guarded { shell: shell(folders), groups: HashSet::new() }))
    }

    /// The process groups that are guarded now.
    #[cfg(target_os = "linux")]
    pub(super) fn groups(&self) -> HashSet<u32> {
        self.lock().groups.clone()
    }

    pub fn count(&self) -> usize {
        self.lock().groups.len()
    }

    pub(super) fn add(&self, group: u32) {
        let mut guarded = self.lock();
        if guarded.groups.insert(group) {
            guarded.tell('+', group);
        }
    }

    pub(super) fn remove(&self, group: u32) {
        let mut guarded = self.lock();
        if guarded.groups.remove(&group) {
            guarded.tell('-', group);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Guarded> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Guarded {
    fn tell(&mut self, change: char, group: u32) {
        if let Some(input) = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut()) {
            // In one write, so that the shell never reads a part of the number.
            let _ = input.write_all(format!("{change} {group}\n").as_bytes());
        }
    }
}

#[cfg(unix)]
fn shell(folders: &Path) -> Option<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "stuntbox-guard"]).arg(folders);
    shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, it outlives a signal to ours.
    shell.process_group(0).spawn().ok()
}

#[cfg(not(unix))]
fn shell(_folders: &Path) -> Option<Child> {
    None
}

//! Where runs are saved: in hidden files such as `.report.json.trials.1.jsonl`, one for each run.
//!
//! No command takes a file that is hidden, or has that extension, for a scenario, a bundle or a report.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Place {
    pub folder: PathBuf,
    /// What the runs are named after, such as their report.
    pub name: String,
    /// Whether the file of a complete run stays, so that to resume it runs nothing.
    pub keeps_complete_runs: bool,
}

impl Place {
    pub(super) fn file(&self, number: u32) -> PathBuf {
        self.folder.join(format!(".{}.trials.{number}.jsonl", self.name))
    }

    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        // The folder of a bare file name is empty.
        let entries = fs::read_dir(self.folder.join(".")).into_iter().flatten().flatten();
        entries.map(|entry| self.folder.join(entry.file_name())).filter(|path| named_after(path) == Some(&self.name))
    }
}

pub fn is_a_saved_run(path: &Path) -> bool {
    named_after(path).is_some()
}

fn named_after(path: &Path) -> Option<&str> {
    let (name, number) =
        path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(".jsonl")?.rsplit_once(".trials.")?;
    number.parse::<u32>().is_ok().then_some(name)
}

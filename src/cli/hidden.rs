//! The files that tell what a test expects, and that an agent in a namespace therefore cannot read.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, DirEntry, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use stuntbox_runner::saved::is_a_saved_run;
use stuntbox_runner::{Runner, Seal};

use super::report_kind::ReportKind;
use super::server_args::ServerArgs;
use super::{UsageError, files};

/// Below a folder that is searched for earlier runs, so many entries are looked at, the nearest first.
const MAX_ENTRIES: usize = 2000;
const PASSED_OVER: [&str; 6] = [".git", "node_modules", "target", "venv", ".venv", "__pycache__"];
const EXTENSIONS: [&str; 4] = ["json", "xml", "md", "html"];
const START_BYTES: u64 = 4096;

/// Where a command has been told of earlier runs.
#[derive(Default)]
pub struct Earlier<'a> {
    /// Of `--keep`.
    pub folder: Option<&'a Path>,
    /// The baseline, and the files that the command will write its reports to.
    pub reports: Vec<&'a Path>,
    /// The files of finished trials.
    pub trials: Vec<PathBuf>,
}

/// `scenarios` are the files and folders on the command line. Bundles that are yet to be kept hide themselves.
pub async fn hide(
    runner: &Runner,
    scenarios: &[PathBuf],
    server: &ServerArgs,
    earlier: Earlier<'_>,
) -> Result<(), UsageError> {
    if runner.seal() != Some(Seal::Namespace) {
        return Ok(());
    }
    let mut hidden = files::expand(scenarios, "scenario")?;
    hidden.extend(server.fixture_files());
    let linked = hidden.iter().filter_map(|path| linked_file(path)).collect();
    hidden.extend(earlier.trials);
    hidden.extend(earlier.reports.into_iter().filter(|path| holds_a_run(path)).map(Path::to_owned));
    for folder in earlier.folder.into_iter().chain([Path::new(".")]) {
        hidden.extend(search(folder, &linked));
    }
    Ok(runner.hide(hidden).await?)
}

/// The bundles, reports and finished trials in and below `top`, and other names of the `linked` files.
fn search(top: &Path, linked: &HashSet<FileId>) -> Vec<PathBuf> {
    let (mut found, mut folders, mut room) = (Vec::new(), VecDeque::from([top.to_owned()]), MAX_ENTRIES);
    while let Some(folder) = folders.pop_front().filter(|_| room > 0) {
        let most = if folder == top { usize::MAX } else { room };
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(most) {
            room -= usize::from(folder != top);
            if tells_the_answer(&entry, linked) {
                found.push(entry.path());
            } else if is_folder(&entry) && !PASSED_OVER.iter().any(|name| entry.file_name() == *name) {
                folders.push_back(entry.path());
            }
        }
    }
    found
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

fn tells_the_answer(entry: &DirEntry, linked: &HashSet<FileId>) -> bool {
    let path = entry.path();
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    if is_folder(entry) {
        return false;
    }
    let is_linked = || !linked.is_empty() && linked_file(&path).is_some_and(|file| linked.contains(&file));
    is_a_saved_run(&path) || EXTENSIONS.contains(&extension) && holds_a_run(&path) || is_linked()
}

/// Whether it is a bundle or a report. Only its start is read, since it may be a large file of the agent's.
fn holds_a_run(path: &Path) -> bool {
    let mut start = Vec::new();
    if !path.is_file() || File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).is_err() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    // Both begin with their version, and then a key of their own.
    let is_our_json = matches!(start.split('"').collect::<Vec<_>>()[..], [_, "version", _, "scenario" | "passed", ..]);
    is_our_json || ReportKind::of_text(start.trim()).is_some()
}

/// A device and an inode.
type FileId = (u64, u64);

/// None unless the file has more than one name.
#[cfg(unix)]
fn linked_file(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().filter(|file| file.nlink() > 1).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn linked_file(_: &Path) -> Option<FileId> {
    None
}

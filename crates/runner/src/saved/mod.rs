//! The trials that a command has finished, saved as each ends so that `--resume` need not pay for them again.
//!
//! Each run has a file of its own, so a new run neither mixes with an unfinished one nor destroys it.

mod file;
mod place;
mod plan;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use file::{EarlierRun, Head, Line, RunFile};
use jiff::Timestamp;
pub use place::{Place, is_a_saved_run};
pub use plan::Plan;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_kit::words::{counted, listed};

use crate::keys::SEEN;

const START_ANEW: &str = "run without --resume to start anew";

pub struct Saved {
    places: Vec<Place>,
    head: Head,
    /// By key, what was finished before this command began.
    earlier: HashMap<String, Box<RawValue>>,
    is_resumed: bool,
    /// None if there is nowhere to save.
    open: Mutex<Option<OpenRun>>,
}

struct OpenRun {
    file: RunFile,
    stays_when_complete: bool,
    /// How many results it has.
    count: usize,
    has_failed: bool,
}

impl Saved {
    /// A new run, in the first of `places` that takes a file. `notes` gets what the user should know.
    pub fn begin(places: Vec<Place>, plan: Plan, notes: &mut Vec<String>) -> Result<Self, String> {
        let head = Head { began: Timestamp::now(), plan };
        let open = create(&places, &head, notes)?;
        let earlier = earlier_runs(&places).unwrap_or_default().into_iter().filter(|run| !run.is_running);
        let mut latest = None;
        for run in earlier.filter(|run| run.contents.head.as_ref().is_some_and(|other| other.began != head.began)) {
            if run.is_unfinished() {
                latest = Some(run);
            } else {
                run.file.remove();
            }
        }
        if let Some((run, own)) = latest.zip(open.as_ref()) {
            notes.push(set_aside(&run, &own.file, &head.plan));
        }
        Ok(Self { places, head, earlier: HashMap::new(), is_resumed: false, open: open.into() })
    }

    /// Goes on with the latest run of this plan. If no trial at all is saved, it begins a new one.
    pub fn resume(places: Vec<Place>, plan: Plan, notes: &mut Vec<String>) -> Result<Self, String> {
        let mut runs = earlier_runs(&places)?;
        if let Some(run) = runs.iter().find(|run| run.is_running && run.has_plan(&plan)) {
            return Err(format!(
                "--resume: another command is still running the trials of {}",
                run.file.path.display()
            ));
        }
        runs.retain(|run| !run.is_running && !run.contents.results.is_empty());
        let Some(place) = runs.iter().rposition(|run| run.has_plan(&plan)) else {
            if let Some(latest) = runs.last() {
                return Err(refusal(latest, &plan));
            }
            notes.push("note: no finished trial is saved, so --resume runs all".to_owned());
            return Self::begin(places, plan, notes);
        };
        let EarlierRun { file, contents, .. } = runs.swap_remove(place);
        let (head, count) =
            (contents.head.unwrap_or(Head { began: Timestamp::now(), plan: plan.clone() }), contents.results.len());
        let (path, changed) = (file.path.display(), head.plan.hints_changed_in(&plan));
        if contents.is_complete && !changed.is_empty() {
            // Its verdict would be taken for that of code which never ran.
            return Err(changes_refused(&file, changed));
        }
        notes.push(format!(
            "note: resuming the run of {:.0}, with {} from {path}",
            head.began,
            counted(count, "finished trial")
        ));
        if contents.damaged > 0 {
            notes.push(format!(
                "warning: {path} has {}, whose trials run again",
                counted(contents.damaged, "damaged line")
            ));
        }
        let warning = |what| format!("warning: {what} has changed since, so they may be of another agent");
        notes.extend(changed.into_iter().map(warning));
        let open = OpenRun { file, stays_when_complete: true, count, has_failed: false };
        Ok(Self { places, head, earlier: contents.results, is_resumed: true, open: Some(open).into() })
    }

    /// This run's file, and those of the others that are saved beside it.
    pub fn files(&self) -> Vec<PathBuf> {
        self.places.iter().flat_map(Place::files).collect()
    }

    /// Whether results are being saved at all.
    pub(crate) fn is_open(&self) -> bool {
        self.open().is_some()
    }

    pub(crate) fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// When the run's first command began.
    pub fn began(&self) -> Timestamp {
        self.head.began
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.earlier.contains_key(key)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.earlier.get(key)?.get()).ok()
    }

    /// `result` must be masked. After a failure the run goes on, since its report can still be written.
    pub(crate) async fn put(&self, key: String, result: &impl Serialize) {
        if !self.is_open() {
            return;
        }
        let line = to_raw_value(result).map(|result| Line::Finished { key, result });
        queue::run("save", Cost::UNBOUNDED, || self.open().as_mut().map(|open| open.add(line))).await;
    }

    /// For when the command ends. It is complete if all trials ran and its reports are written. Gives what the user
    /// should know.
    pub fn close(&self, is_complete: bool) -> Option<String> {
        let OpenRun { mut file, stays_when_complete, count, .. } = self.open().take()?;
        if is_complete {
            // Its results take the place of those of earlier tries.
            let earlier = earlier_runs(&self.places).into_iter().flatten();
            let tries =
                earlier.filter(|run| !run.is_running && run.file.path != file.path && run.has_plan(&self.head.plan));
            tries.for_each(|run| run.file.remove());
        }
        if count == 0 || is_complete && !stays_when_complete {
            file.remove();
            return None;
        }
        if is_complete {
            let _ = file.add(&Line::Complete);
        }
        mask_again(&file.path);
        let advice = "to run only the others, give the same command again with --resume";
        (!is_complete).then(|| format!("note: saved {}; {advice}", counted(count, "finished trial")))
    }

    fn open(&self) -> MutexGuard<'_, Option<OpenRun>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OpenRun {
    fn add(&mut self, line: serde_json::Result<Line>) {
        match line.map_err(io::Error::from).and_then(|line| self.file.add(&line)) {
            Ok(()) => self.count += 1,
            Err(error) if !std::mem::replace(&mut self.has_failed, true) => {
                tracing::warn!("{}: a finished trial cannot be saved for --resume: {error}", self.file.path.display());
            }
            Err(_) => {}
        }
    }
}

/// A report may be a file of its own in a folder that takes no other, and the run can do without being saved.
fn create(places: &[Place], head: &Head, notes: &mut Vec<String>) -> Result<Option<OpenRun>, String> {
    let mut refused = None;
    for place in places {
        let why = |error| format!("{}: cannot write there: {error}", place.file(1).display());
        match RunFile::create(place, head.clone()) {
            Ok(file) => {
                let stays_when_complete = place.keeps_complete_runs;
                return Ok(Some(OpenRun { file, stays_when_complete, count: 0, has_failed: false }));
            }
            Err(error) if is_about_the_place(&error) => refused = Some(why(error)),
            Err(error) => return Err(why(error)),
        }
    }
    notes.extend(refused.map(|why| format!("warning: finished trials are not saved for --resume: {why}")));
    Ok(None)
}

fn is_about_the_place(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::InvalidFilename)
}

/// The oldest first.
fn earlier_runs(places: &[Place]) -> Result<Vec<EarlierRun>, String> {
    let mut runs = Vec::new();
    for place in places {
        let unreadable = |error| format!("the trials that are saved for {} cannot be read: {error}", place.name);
        runs.extend(EarlierRun::all_in(place).map_err(unreadable)?);
    }
    runs.sort_by_key(|run| run.contents.head.as_ref().map(|head| head.began));
    Ok(runs)
}

fn set_aside(earlier: &EarlierRun, own: &RunFile, plan: &Plan) -> String {
    let (path, count) = (earlier.file.path.display(), counted(earlier.contents.results.len(), "finished trial"));
    let how = match earlier.has_plan(plan) {
        true => format!("stop this one, delete {} if it is there, and add --resume", own.path.display()),
        false => "give its own command with --resume; if you are done with it, delete that file".to_owned(),
    };
    format!("warning: this run starts anew, and does not use the {count} in {path}. To go on with that run, {how}")
}

fn refusal(latest: &EarlierRun, plan: &Plan) -> String {
    let path = latest.file.path.display();
    match &latest.contents.head {
        Some(head) => changes_refused(&latest.file, head.plan.changes_to(plan)),
        None => format!("--resume: the first line of {path} is damaged, so its trials cannot be used; {START_ANEW}"),
    }
}

fn changes_refused(file: &RunFile, changes: Vec<String>) -> String {
    let (path, changes) = (file.path.display(), listed(changes));
    format!("--resume: since the trials in {path} ran, this has changed: {changes}. Change it back, or {START_ANEW}")
}

/// A later trial may have shown that some text of an earlier one is a key.
fn mask_again(path: &Path) {
    let Ok(text) = std::fs::read_to_string(path) else { return };
    let mut lines = text.split_inclusive('\n');
    let head = lines.next().map(Into::into);
    let masked: String = head.into_iter().chain(lines.map(|line| SEEN.mask_json(line))).collect();
    if masked != text {
        let _ = stuntbox_kit::file::write_whole(path, masked.as_bytes());
    }
}

//! The file of one run's finished trials. It has a line of JSON for each, and is only ever added to.
//!
//! A line counts once it has its line end, so a run that is killed in the middle of one loses that trial alone.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::place::Place;
use super::plan::Plan;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    Run(Head),
    Finished {
        key: String,
        result: Box<RawValue>,
    },
    /// The run has come to its end, and its reports are written.
    Complete,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Head {
    pub began: jiff::Timestamp,
    pub plan: Plan,
}

/// While it is open, no other command continues or removes it.
pub(super) struct RunFile {
    pub path: PathBuf,
    file: File,
    /// Of its whole lines.
    length: u64,
}

/// What is in the file of an earlier run.
#[derive(Default)]
pub(super) struct Contents {
    pub head: Option<Head>,
    pub results: HashMap<String, Box<RawValue>>,
    pub is_complete: bool,
    /// How many whole lines cannot be read.
    pub damaged: usize,
}

pub(super) struct EarlierRun {
    pub file: RunFile,
    pub contents: Contents,
    /// Whether another command has it open.
    pub is_running: bool,
}

impl RunFile {
    /// Under the first number that is free.
    pub fn create(place: &Place, head: Head) -> io::Result<Self> {
        let mut number = 1;
        let (path, file) = loop {
            match File::create_new(place.file(number)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => break (place.file(number), created?),
            }
        };
        // Some network file systems have no locks.
        let _ = file.lock();
        let mut made = Self { path, file, length: 0 };
        match made.add(&Line::Run(head)) {
            Ok(()) => Ok(made),
            Err(error) => {
                made.remove();
                Err(error)
            }
        }
    }

    /// When it returns, the line is on the disk. If it fails, the file is as it was.
    pub fn add(&mut self, line: &Line) -> io::Result<()> {
        let text = serde_json::to_string(line)? + "\n";
        let written = self.drop_torn_line().and_then(|()| self.file.write_all(text.as_bytes()));
        match written.and_then(|()| self.file.sync_data()) {
            Ok(()) => self.length += text.len() as u64,
            Err(error) => return self.drop_torn_line().and(Err(error)),
        }
        Ok(())
    }

    fn drop_torn_line(&mut self) -> io::Result<()> {
        if self.file.seek(SeekFrom::End(0))? != self.length {
            self.file.set_len(self.length)?;
            self.file.seek(SeekFrom::Start(self.length))?;
        }
        Ok(())
    }

    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl EarlierRun {
    pub fn all_in(place: &Place) -> io::Result<Vec<Self>> {
        let runs = place.files().map(Self::read);
        runs.filter(|run| !run.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)).collect()
    }

    fn read(path: PathBuf) -> io::Result<Self> {
        let mut file = OpenOptions::new().read(true).write(true).open(&path)?;
        let is_running = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        let mut bytes = Vec::new();
        // Where locks are mandatory, the file of a run that is going on cannot be read.
        file.read_to_end(&mut bytes).or_else(|error| if is_running { Ok(0) } else { Err(error) })?;
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
        Ok(Self {
            contents: Contents::of(&bytes),
            file: RunFile { path, file, length: bytes.len() as u64 },
            is_running,
        })
    }

    pub fn has_plan(&self, plan: &Plan) -> bool {
        self.contents.head.as_ref().is_some_and(|head| head.plan.changes_to(plan).is_empty())
    }

    /// Whether it was cut short, and has trials that no report may have.
    pub fn is_unfinished(&self) -> bool {
        !self.contents.is_complete && !self.contents.results.is_empty()
    }
}

impl Contents {
    fn of(whole_lines: &[u8]) -> Self {
        let mut contents = Self::default();
        for line in whole_lines.split_inclusive(|byte| *byte == b'\n') {
            match serde_json::from_slice(line) {
                Ok(Line::Run(head)) => contents.head = Some(head),
                Ok(Line::Finished { key, result }) => {
                    contents.results.insert(key, result);
                    contents.is_complete = false;
                }
                Ok(Line::Complete) => contents.is_complete = true,
                Err(_) => contents.damaged += 1,
            }
        }
        contents
    }
}

//! `--summary`. GitHub shows nothing of a step whose summary is too large, and all the step's commands add to one file.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use super::{files, note};

/// GitHub's limit is 1 MiB. What is left is for the step's own lines, and for our line end.
const MAX_LEN: usize = (1 << 20) - 1024;
/// Enough for a verdict and a few scenarios.
const SMALL_LEN: usize = 4096;

/// Gives the Markdown of a report in no more than so many bytes.
pub type Render<'a> = &'a dyn Fn(usize) -> String;

pub fn is_step_summary(path: &Path) -> bool {
    let shared = std::env::var_os("GITHUB_STEP_SUMMARY");
    shared.is_some_and(|shared| files::identity(shared.as_ref()) == files::identity(path))
}

/// For a file that holds nothing else.
pub fn alone(render: Render<'_>) -> String {
    render(MAX_LEN)
}

/// Adds it whole or not at all. A long one takes half of the room, so that later commands still have some.
pub fn append(path: &Path, render: Render<'_>) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    // Commands of one step may end at the same moment.
    let _ = file.lock();
    let length = file.metadata()?.len();
    let room = MAX_LEN.saturating_sub(length.try_into().unwrap_or(usize::MAX));
    let text = render((room / 2).max(room.min(SMALL_LEN)));
    if text.is_empty() {
        note(format_args!("warning: {}: the summary is left out, since GitHub takes only 1 MiB", path.display()));
        return Ok(());
    }
    file.write_all(format!("{text}\n").as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

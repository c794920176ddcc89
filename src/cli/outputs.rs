//! The files that a command writes its report to. Each is tried before any trial is paid for.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use stuntbox_kit::document::{decode, parse_json};
use stuntbox_runner::Keep;

use super::{UsageError, files, note, stdout};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct JsonArg {
    /// Write the report as JSON. With -, it goes to standard output in place of the text
    #[arg(long, env = "STUNTBOX_JSON", value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportArgs {
    #[command(flatten)]
    documents: DocumentArgs,
    /// Write the report as JUnit XML
    #[arg(long, env = "STUNTBOX_JUNIT", value_name = "FILE")]
    junit: Option<PathBuf>,
    /// What the reports call this run, such as the name of a model or a branch
    #[arg(long, env = "STUNTBOX_LABEL", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub label: Option<String>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct DocumentArgs {
    #[command(flatten)]
    json: JsonArg,
    /// Write the report as Markdown, for example to $GITHUB_STEP_SUMMARY
    #[arg(long, env = "STUNTBOX_SUMMARY", value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Write the report as one HTML file that needs no other
    #[arg(long, env = "STUNTBOX_HTML", value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct KeepArg {
    /// Keep a bundle of each run that went wrong in this folder
    #[arg(long, env = "STUNTBOX_KEEP", value_name = "DIR")]
    keep: Option<PathBuf>,
    /// With --keep: keep the runs that passed too
    #[arg(long, env = "STUNTBOX_KEEP_ALL", value_parser = clap::builder::BoolishValueParser::new())]
    keep_all: bool,
}

impl JsonArg {
    /// `inputs` are the files and folders that the command reads.
    pub fn check(&self, inputs: &[PathBuf]) -> Result<(), UsageError> {
        check(&[&self.json], inputs)
    }

    pub fn write(&self, text: &str, report: &impl Serialize) -> Result<(), UsageError> {
        write(text, [(&self.json, json(report)?)])
    }
}

impl DocumentArgs {
    pub fn check(&self, inputs: &[PathBuf]) -> Result<(), UsageError> {
        check(&[&self.json.json, &self.summary, &self.html], inputs)
    }

    pub fn write(&self, text: &str, report: &impl Serialize, markdown: String, html: String) -> Result<(), UsageError> {
        write(text, [(&self.json.json, json(report)?), (&self.summary, markdown), (&self.html, html)])
    }
}

impl ReportArgs {
    pub fn check(&self, inputs: &[PathBuf]) -> Result<(), UsageError> {
        let to = &self.documents;
        check(&[&to.json.json, &self.junit, &to.summary, &to.html], inputs)
    }

    pub fn write(
        &self,
        text: &str,
        report: &impl Serialize,
        junit: String,
        markdown: String,
        html: String,
    ) -> Result<(), UsageError> {
        let to = &self.documents;
        write(text, [(&to.json.json, json(report)?), (&self.junit, junit), (&to.summary, markdown), (&to.html, html)])
    }
}

impl KeepArg {
    pub fn open(&self) -> Result<Option<Keep>, UsageError> {
        match &self.keep {
            Some(folder) => Keep::open(folder, self.keep_all).map(Some).map_err(|error| cannot_write(folder, &error)),
            None if self.keep_all => Err(UsageError("--keep-all needs a folder; give --keep DIR".to_owned())),
            None => Ok(None),
        }
    }

    /// For after the reports are written. Fails if a bundle could not be.
    pub fn close(keep: Option<Keep>) -> Result<(), UsageError> {
        let Some(keep) = keep else { return Ok(()) };
        keep.leftovers().inspect(|warning| note(stuntbox_runner::render::plain(&format!("warning: {warning}"))));
        keep.failure().map_or(Ok(()), |why| Err(UsageError(why)))
    }
}

fn json(report: &impl Serialize) -> Result<String, UsageError> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

fn check(paths: &[&Option<PathBuf>], inputs: &[PathBuf]) -> Result<(), UsageError> {
    let inputs: Vec<PathBuf> = files::expand(inputs, "input")?.iter().map(|path| files::identity(path)).collect();
    let mut taken = Vec::new();
    for path in paths.iter().copied().flatten() {
        let identity =
            if is_stdout(path) { path.clone() } else { try_out(path).map_err(|error| cannot_write(path, &error))? };
        if inputs.contains(&identity) {
            return Err(UsageError(format!(
                "{}: the report would overwrite a file that this command reads",
                path.display()
            )));
        }
        if !is_stdout(path) && !is_step_summary(path) && !may_be_replaced(path) {
            return Err(not_a_report(path));
        }
        if taken.contains(&identity) && (is_stdout(path) || !identity.exists() || identity.is_file()) {
            return Err(UsageError(format!("{}: two reports cannot go to one file", path.display())));
        }
        taken.push(identity);
    }
    Ok(())
}

/// Sees that the file can be written, and leaves it as it was. Gives its identity.
fn try_out(path: &Path) -> io::Result<PathBuf> {
    let existed = path.symlink_metadata().is_ok();
    // To open and close a named pipe would end its reader.
    if path.metadata().is_ok_and(|known| !known.is_file() && !known.is_dir()) {
        return Ok(path.to_owned());
    }
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    OpenOptions::new().append(true).create(true).open(path)?;
    let identity = files::identity(path);
    if !existed {
        std::fs::remove_file(path)?;
    }
    Ok(identity)
}

/// Writes all that it can, and then fails if there was one that it could not.
fn write<const N: usize>(text: &str, reports: [(&Option<PathBuf>, String); N]) -> Result<(), UsageError> {
    let (mut printed, mut result) = (text, Ok(()));
    for (path, content) in &reports {
        match path {
            Some(path) if is_stdout(path) => printed = content,
            // It may have been saved while the trials ran.
            Some(path) if !is_step_summary(path) && !may_be_replaced(path) => {
                result = result.and(Err(not_a_report(path)))
            }
            Some(path) => result = result.and(write_file(path, content).map_err(|error| cannot_write(path, &error))),
            None => {}
        }
    }
    stdout::write(printed);
    result
}

fn write_file(path: &Path, content: &str) -> io::Result<()> {
    if is_step_summary(path) {
        let mut file = OpenOptions::new().append(true).create(true).open(path)?;
        let length = file.metadata()?.len();
        writeln!(file, "{content}").inspect_err(|_| drop(file.set_len(length)))
    } else {
        stuntbox_kit::file::write_whole(path, content.as_bytes())
    }
}

/// All the commands of one step of a GitHub job share this file, so it is added to.
fn is_step_summary(path: &Path) -> bool {
    std::env::var_os("GITHUB_STEP_SUMMARY").is_some_and(|shared| shared == path)
}

/// Whether nothing would be lost but an earlier report. A pipe or a device holds nothing.
fn may_be_replaced(path: &Path) -> bool {
    let is_descriptor = path.starts_with("/dev") && !path.starts_with("/dev/shm") || path.starts_with("/proc");
    let is_report = |bytes: Vec<u8>| decode(&bytes).is_ok_and(|text| is_a_report(text.trim()));
    is_descriptor || !path.is_file() || std::fs::read(path).is_ok_and(is_report)
}

/// In any of the forms that the commands write.
fn is_a_report(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(4096)];
    let is_json = |report: Value| report["version"].is_number() && report["passed"].is_boolean();
    text.is_empty()
        || ["## PASS", "## FAIL", "## INVALID"].iter().any(|heading| text.starts_with(heading))
        || text.starts_with("<?xml") && start.contains("<testsuites")
        || text.starts_with("<!DOCTYPE html>") && start.contains(" · stuntbox ")
        || text.starts_with('{') && parse_json(text.as_bytes()).is_ok_and(is_json)
}

fn not_a_report(path: &Path) -> UsageError {
    let remedy = "name another file, or delete this one";
    UsageError(format!("{}: this file is no report, and the report would replace it; {remedy}", path.display()))
}

fn cannot_write(path: &Path, error: &io::Error) -> UsageError {
    UsageError(format!("{}: cannot write there: {error}", path.display()))
}

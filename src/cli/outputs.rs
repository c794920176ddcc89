//! The files that a command writes its report to. Each is tried before any trial is paid for.

use std::fs::OpenOptions;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use stuntbox_runner::Keep;

use super::job_summary::{self, Render, is_step_summary};
use super::report_kind::{ReportKind, is_a_stream};
use super::{UsageError, files, note, stdout};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct JsonArg {
    /// Write the report as JSON. With -, it goes to standard output in place of the text
    #[arg(long, env = "STUNTBOX_JSON", value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Debug, Clone, clap::Args)]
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

#[derive(Debug, Clone, clap::Args)]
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

/// What is to be written to one file.
enum Content<'a> {
    Text(ReportKind, String),
    Summary(Render<'a>),
}

impl JsonArg {
    /// `inputs` are the files and folders that the command reads.
    pub fn check(&self, inputs: &[PathBuf]) -> Result<(), UsageError> {
        check(&[(&self.json, ReportKind::Json)], inputs)
    }

    pub fn write(&self, text: &str, report: &impl Serialize) -> Result<(), UsageError> {
        write(text, [(self.json.as_deref(), json(report)?)])
    }
}

impl DocumentArgs {
    pub fn check(&self, inputs: &[PathBuf]) -> Result<(), UsageError> {
        check(&self.targets(), inputs)
    }

    fn targets(&self) -> [(&Option<PathBuf>, ReportKind); 3] {
        [(&self.json.json, ReportKind::Json), (&self.summary, ReportKind::Markdown), (&self.html, ReportKind::Html)]
    }

    pub fn write(
        &self,
        text: &str,
        report: &impl Serialize,
        summary: Render<'_>,
        html: String,
    ) -> Result<(), UsageError> {
        write(text, self.contents(report, summary, html)?)
    }

    fn contents<'a>(
        &'a self,
        report: &impl Serialize,
        summary: Render<'a>,
        html: String,
    ) -> Result<[(Option<&'a Path>, Content<'a>); 3], UsageError> {
        Ok([
            (self.json.json.as_deref(), json(report)?),
            (self.summary.as_deref(), Content::Summary(summary)),
            (self.html.as_deref(), Content::Text(ReportKind::Html, html)),
        ])
    }
}

impl ReportArgs {
    pub fn check(&self, inputs: &[PathBuf]) -> Result<(), UsageError> {
        check(&self.targets(), inputs)
    }

    fn targets(&self) -> [(&Option<PathBuf>, ReportKind); 4] {
        let [json, summary, html] = self.documents.targets();
        [json, (&self.junit, ReportKind::Junit), summary, html]
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.targets().into_iter().filter_map(|(path, _)| path.as_deref())
    }

    /// Refuses a report whose place the folder of `keep` would take.
    pub fn check_apart_from(&self, keep: &KeepArg) -> Result<(), UsageError> {
        let Some(folder) = keep.folder().map(std::path::absolute).transpose()? else { return Ok(()) };
        let is_in_the_way = |path: &&PathBuf| std::path::absolute(path).is_ok_and(|path| folder.starts_with(path));
        match self.targets().into_iter().filter_map(|(path, _)| path.as_ref()).find(is_in_the_way) {
            Some(path) => {
                Err(UsageError(format!("{}: it cannot be both a report and the folder of --keep", path.display())))
            }
            None => Ok(()),
        }
    }

    /// Where the JSON report goes, if that is a file that can be read again.
    pub fn json_file(&self) -> Option<&Path> {
        self.documents.json.json.as_deref().filter(|path| !is_stdout(path) && !is_a_stream(path))
    }

    /// The same, with the JSON report left out.
    pub fn without_json(&self) -> Self {
        Self { documents: DocumentArgs { json: JsonArg { json: None }, ..self.documents.clone() }, ..self.clone() }
    }

    pub fn write(
        &self,
        text: &str,
        report: &impl Serialize,
        junit: String,
        summary: Render<'_>,
        html: String,
    ) -> Result<(), UsageError> {
        let junit = (self.junit.as_deref(), Content::Text(ReportKind::Junit, junit));
        write(text, self.documents.contents(report, summary, html)?.into_iter().chain([junit]))
    }
}

impl KeepArg {
    pub fn folder(&self) -> Option<&Path> {
        self.keep.as_deref()
    }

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

fn json(report: &impl Serialize) -> Result<Content<'static>, UsageError> {
    Ok(Content::Text(ReportKind::Json, serde_json::to_string_pretty(report)? + "\n"))
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

fn check(targets: &[(&Option<PathBuf>, ReportKind)], inputs: &[PathBuf]) -> Result<(), UsageError> {
    let inputs: Vec<PathBuf> = files::expand(inputs, "input")?.iter().map(|path| files::identity(path)).collect();
    let mut taken = Vec::new();
    for (path, kind) in targets.iter().filter_map(|(path, kind)| Some((path.as_ref()?, *kind))) {
        let identity =
            if is_stdout(path) { path.clone() } else { try_out(path).map_err(|error| cannot_write(path, &error))? };
        if inputs.contains(&identity) {
            return Err(UsageError(format!(
                "{}: the report would overwrite a file that this command reads",
                path.display()
            )));
        }
        if !(is_stdout(path) || kind == ReportKind::Markdown && is_step_summary(path)) {
            check_replaces_its_own_kind(path, kind)?;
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
fn write<'a>(text: &str, reports: impl IntoIterator<Item = (Option<&'a Path>, Content<'a>)>) -> Result<(), UsageError> {
    let (mut printed, mut result) = (None, Ok(()));
    for (path, content) in reports {
        match path {
            Some(path) if is_stdout(path) => printed = Some(content.alone().1),
            Some(path) => result = result.and(write_file(path, content)),
            None => {}
        }
    }
    stdout::write(printed.as_deref().unwrap_or(text));
    result
}

fn write_file(path: &Path, content: Content<'_>) -> Result<(), UsageError> {
    let written = match content {
        Content::Summary(render) if is_step_summary(path) => job_summary::append(path, render),
        content => {
            let (kind, text) = content.alone();
            // It may have been saved while the trials ran.
            check_replaces_its_own_kind(path, kind)?;
            stuntbox_kit::file::write_whole(path, text.as_bytes())
        }
    };
    written.map_err(|error| cannot_write(path, &error))
}

impl Content<'_> {
    /// For a file that holds nothing else.
    fn alone(self) -> (ReportKind, String) {
        match self {
            Self::Text(kind, text) => (kind, text),
            Self::Summary(render) => (ReportKind::Markdown, job_summary::alone(render)),
        }
    }
}

fn check_replaces_its_own_kind(path: &Path, kind: ReportKind) -> Result<(), UsageError> {
    if kind.may_replace(path) {
        return Ok(());
    }
    let (path, kind, remedy) = (path.display(), kind.name(), "name another file, or delete this one");
    Err(UsageError(format!("{path}: this file is no report of stuntbox's in {kind}, and would be replaced; {remedy}")))
}

fn cannot_write(path: &Path, error: &io::Error) -> UsageError {
    UsageError(format!("{}: cannot write there: {error}", path.display()))
}

//! Files that users write, and errors that name the file and the line.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::limits::{Limits, show_bytes};
use stuntbox_kit::Problem;
use stuntbox_kit::document::{self, SyntaxError};
use walkdir::WalkDir;

use super::UsageError;

/// A JSON or YAML file. JSON has one document, and YAML any number.
pub struct File {
    pub path: PathBuf,
    text: String,
    pub documents: Vec<Value>,
}

impl File {
    pub fn read(path: &Path, limits: &Limits) -> Result<Self, UsageError> {
        Self::read_up_to(path, limits.max_body_bytes, false)
    }

    /// For what programs log: any number of JSON values, unless the file is named as YAML.
    pub fn read_log(path: &Path, limits: &Limits) -> Result<Self, UsageError> {
        Self::read_up_to(path, limits.max_body_bytes, !has_extension(path, &["yaml", "yml"]))
    }

    /// A bundle has every reply of its run, so one that stuntbox wrote may be of any size. What has no end is refused.
    pub fn read_bundle(path: &Path, limits: &Limits) -> Result<Self, UsageError> {
        if path.is_file() && is_json(path) { Self::read_unlimited(path) } else { Self::read(path, limits) }
    }

    /// For a report, which grows with the number of trials.
    pub fn read_unlimited(path: &Path) -> Result<Self, UsageError> {
        Self::read_up_to(path, usize::MAX, false)
    }

    fn read_up_to(path: &Path, most: usize, in_lines: bool) -> Result<Self, UsageError> {
        let mut bytes = Vec::new();
        // A pipe has no length to ask for.
        std::fs::File::open(path)
            .and_then(|file| file.take((most as u64).saturating_add(1)).read_to_end(&mut bytes))
            .map_err(|error| UsageError(format!("{}: {error}", path.display())))?;
        if bytes.len() > most {
            let most = show_bytes(most);
            return Err(UsageError(format!(
                "{}: the file is larger than the limit of {most} (--max-body-bytes)",
                path.display()
            )));
        }
        let bad_syntax = |error: SyntaxError| UsageError(format!("{}: {}", place(path, error.line), error.message));
        let text = document::decode(&bytes).map_err(bad_syntax)?.into_owned();
        let documents = if in_lines {
            document::parse_json_lines(&text)
        } else if is_json(path) {
            document::parse_json(text.as_bytes()).map(|value| vec![value])
        } else {
            document::parse_yaml(&text)
        };
        let mut documents = documents.map_err(bad_syntax)?;
        stuntbox_formats::scenario::keep_as_written(&text, &mut documents);
        Ok(Self { path: path.to_owned(), documents, text })
    }

    /// `problem`, which is in the document with that index, as `file:line: path: message`.
    pub fn blame(&self, index: usize, problem: &Problem) -> UsageError {
        UsageError(format!("{}: {problem}", place(&self.path, document::line_of(&self.text, index, &problem.path))))
    }
}

fn place(path: &Path, line: Option<usize>) -> String {
    format!("{}{}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
}

/// A refusal by the server, as a mistake at a place in a file.
pub fn problem_of(error: ApiError) -> Problem {
    error.problem()
}

pub fn is_json(path: &Path) -> bool {
    has_extension(path, &["json"])
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// `paths` with each folder replaced by the JSON and YAML files in and below it, by name. A file
/// that is reached twice counts once. `noun` is what the files should hold.
pub fn expand(paths: &[PathBuf], noun: &str) -> Result<Vec<PathBuf>, UsageError> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        if path.is_dir() {
            walk(path, &mut files)?;
        } else {
            files.push(path.clone());
        }
        if files.len() == before {
            return Err(UsageError(format!(
                "{}: the folder has no {noun} file (.yaml, .yml or .json)",
                path.display()
            )));
        }
    }
    let mut seen = HashSet::new();
    files.retain(|path| seen.insert(identity(path)));
    Ok(files)
}

/// The same for two paths to one file.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

fn walk(folder: &Path, files: &mut Vec<PathBuf>) -> Result<(), UsageError> {
    // Hidden files are editors' locks and macOS's `._` copies.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_wanted = |path: &Path| !is_hidden(path) && has_extension(path, &["yaml", "yml", "json"]);
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if !entry.file_type().is_dir() && is_wanted(entry.path()) => files.push(entry.into_path()),
            Ok(_) => {}
            // A link back to a folder above holds nothing new, and a broken one matters only in place of a file of ours.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) if error.path().is_some_and(|path| !path.exists() && !is_wanted(path)) => {}
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                return Err(UsageError(format!("{}: {cause}", error.path().unwrap_or(folder).display())));
            }
        }
    }
    Ok(())
}

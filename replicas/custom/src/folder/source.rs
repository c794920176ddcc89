//! A file of a replica's folder, and mistakes placed in it.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use stuntbox_kit::Problem;
use stuntbox_kit::document::{self, SyntaxError};

/// A mistake in a replica's folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoadError {
    pub file: PathBuf,
    /// From 1.
    pub line: Option<usize>,
    pub message: String,
}

impl LoadError {
    pub(crate) fn new(file: &Path, line: Option<usize>, message: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line, message: message.into() }
    }

    pub(crate) fn unreadable(file: &Path, error: &std::io::Error) -> Self {
        Self::new(file, None, format!("cannot be read: {error}"))
    }

    pub(crate) fn syntax(file: &Path, error: SyntaxError) -> Self {
        Self::new(file, error.line, error.message)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file.display(), self.message)
    }
}

impl std::error::Error for LoadError {}

#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: PathBuf) -> Result<Self, LoadError> {
        let bytes = fs::read(&path).map_err(|error| LoadError::unreadable(&path, &error))?;
        let text = document::decode(&bytes).map_err(|error| LoadError::syntax(&path, error))?.into_owned();
        Ok(Self { path, text })
    }

    /// The problem, at the line of its path.
    pub fn blame(&self, problem: &Problem) -> LoadError {
        LoadError::new(&self.path, document::line_of(&self.text, 0, &problem.path), problem.to_string())
    }
}

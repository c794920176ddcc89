//! Files that users write, and errors that name the file and the line.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::document::{self, SyntaxError};

use super::UsageError;
use crate::limits::{Limits, show_bytes};

/// A JSON or YAML file. JSON has one document, and YAML any number.
pub struct File {
    pub path: PathBuf,
    text: String,
    pub documents: Vec<Value>,
}

impl File {
    pub fn read(path: &Path, limits: &Limits) -> Result<Self, UsageError> {
        let cannot_read = |error| UsageError(format!("{}: {error}", path.display()));
        if std::fs::metadata(path).map_err(cannot_read)?.len() > limits.max_body_bytes as u64 {
            let most = show_bytes(limits.max_body_bytes);
            return Err(UsageError(format!(
                "{}: the file is larger than the limit of {most} (--max-body-bytes)",
                path.display()
            )));
        }
        let bytes = std::fs::read(path).map_err(cannot_read)?;
        let bad_syntax = |error: SyntaxError| UsageError(format!("{}: {}", place(path, error.line), error.message));
        let text = document::decode(&bytes).map_err(bad_syntax)?.into_owned();
        let documents = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            document::parse_json(text.as_bytes()).map(|value| vec![value])
        } else {
            document::parse_yaml(&text)
        };
        Ok(Self { path: path.to_owned(), documents: documents.map_err(bad_syntax)?, text })
    }

    /// `problem`, which is in the document with that index, as `file:line: path: message`.
    pub fn blame(&self, index: usize, problem: &Problem) -> UsageError {
        UsageError(format!("{}: {problem}", place(&self.path, document::line_of(&self.text, index, &problem.path))))
    }
}

fn place(path: &Path, line: Option<usize>) -> String {
    format!("{}{}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
}

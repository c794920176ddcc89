//! The forms of a report, and telling a file that holds one from a file that must not be replaced.

use std::path::Path;

use serde_json::Value;
use stuntbox_kit::document::{decode, parse_json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReportKind {
    Json,
    Junit,
    Markdown,
    Html,
}

impl ReportKind {
    /// None unless one of our commands wrote it.
    pub fn of_file(path: &Path) -> Option<Self> {
        let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
        Self::of_text(decode(&bytes).ok()?.trim())
    }

    pub fn of_text(text: &str) -> Option<Self> {
        let start = &text[..text.floor_char_boundary(4096)];
        if ["## PASS: ", "## FAIL: ", "## INVALID: "].iter().any(|heading| text.starts_with(heading)) {
            Some(Self::Markdown)
        } else if text.starts_with("<?xml") && start.contains("<testsuites name=\"stuntbox\"") {
            Some(Self::Junit)
        } else if text.starts_with("<!DOCTYPE html>") && start.contains(" · stuntbox ") {
            Some(Self::Html)
        } else {
            (text.starts_with('{') && parse_json(text.as_bytes()).is_ok_and(is_a_json_report)).then_some(Self::Json)
        }
    }

    /// Whether to write this kind of report there would lose nothing but an earlier one.
    pub fn may_replace(self, path: &Path) -> bool {
        let is_blank =
            || std::fs::read(path).is_ok_and(|bytes| decode(&bytes).is_ok_and(|text| text.trim().is_empty()));
        is_a_stream(path) || !path.is_file() || Self::of_file(path) == Some(self) || is_blank()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "JSON",
            Self::Junit => "JUnit",
            Self::Markdown => "Markdown",
            Self::Html => "HTML",
        }
    }
}

/// A pipe, a device or a descriptor such as `/dev/stdout`. It holds nothing that could be lost, or read again.
pub fn is_a_stream(path: &Path) -> bool {
    let is_a_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    is_a_descriptor || path.metadata().is_ok_and(|known| !known.is_file() && !known.is_dir())
}

fn is_a_json_report(report: Value) -> bool {
    let has_a_list = ["scenarios", "bundles", "worse"].iter().any(|key| report[key].is_array());
    report["version"].is_number() && report["passed"].is_boolean() && has_a_list
}

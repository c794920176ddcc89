//! The limits that keep one sandbox from harming the others.

use serde_json::Value;
use stuntbox_kit::ToolError;
use stuntbox_kit::document::SyntaxError;

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The largest scenario, bundle or mail
    #[arg(long, env = "STUNTBOX_MAX_BODY_BYTES", value_name = "BYTES", default_value = "64MiB", value_parser = parse_bytes)]
    pub max_body_bytes: usize,
    /// The largest arguments of a tool call
    #[arg(long, env = "STUNTBOX_MAX_ARGS_BYTES", value_name = "BYTES", default_value = "1MiB", value_parser = parse_bytes)]
    pub max_args_bytes: usize,
    /// How deep any one value may nest
    // The parsers stop at 127, and a bundle wraps a value in a few levels of its own.
    #[arg(long, env = "STUNTBOX_MAX_DEPTH", value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u8).range(4..=112))]
    pub max_depth: u8,
    /// The most calls in one sandbox
    #[arg(long, env = "STUNTBOX_MAX_CALLS", value_name = "N", default_value_t = 100_000)]
    pub max_calls: usize,
    /// The largest journal of one sandbox, counted as JSON text
    #[arg(long, env = "STUNTBOX_MAX_JOURNAL_BYTES", value_name = "BYTES", default_value = "256MiB", value_parser = parse_bytes)]
    pub max_journal_bytes: usize,
    /// The most live sandboxes
    #[arg(long, env = "STUNTBOX_MAX_SANDBOXES", value_name = "N", default_value_t = 200_000)]
    pub max_sandboxes: usize,
    /// The most memory for all scenarios and journals together
    #[arg(long, env = "STUNTBOX_MAX_TOTAL_BYTES", value_name = "BYTES", default_value = "4GiB", value_parser = parse_bytes)]
    pub max_total_bytes: usize,
    /// The most time for one call of a script
    #[arg(long, env = "STUNTBOX_MAX_SCRIPT_MS", value_name = "MS", default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_script_ms: u32,
    /// The most memory for one call of a script
    #[arg(long, env = "STUNTBOX_MAX_SCRIPT_BYTES", value_name = "BYTES", default_value = "64MiB", value_parser = parse_script_bytes)]
    pub max_script_bytes: usize,
}

impl Limits {
    /// Refuses a document in which a value nests too deep. `wrapping` is how many of its levels
    /// are the document's own: 2 for `{collection: {id: record}}`.
    pub fn check_depth(&self, document: &Value, wrapping: usize) -> Result<(), ToolError> {
        if stuntbox_kit::json::depth(document) > usize::from(self.max_depth) + wrapping {
            Err(self.too_deep())
        } else {
            Ok(())
        }
    }

    /// The error for a body that did not parse as `format`.
    pub fn unreadable(&self, format: &str, error: &SyntaxError) -> ToolError {
        if error.too_deep {
            self.too_deep()
        } else {
            ToolError::new(400, "malformed_body", format!("the body is not valid {format}: {error}"))
        }
    }

    fn too_deep(&self) -> ToolError {
        exceeded(400, format!("a value nests deeper than the limit of {} levels (--max-depth)", self.max_depth))
    }

    pub fn body(&self) -> SizeLimit {
        SizeLimit { bytes: self.max_body_bytes, what: "the body is", flag: "--max-body-bytes" }
    }

    pub fn args(&self) -> SizeLimit {
        SizeLimit { bytes: self.max_args_bytes, what: "the arguments are", flag: "--max-args-bytes" }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct SizeLimit {
    pub bytes: usize,
    what: &'static str,
    flag: &'static str,
}

impl SizeLimit {
    pub fn exceeded(self) -> ToolError {
        exceeded(413, format!("{} larger than the limit of {} ({})", self.what, show_bytes(self.bytes), self.flag))
    }
}

pub fn exceeded(status: u16, message: String) -> ToolError {
    ToolError::new(status, "limit_exceeded", message)
}

const UNITS: [(&str, usize); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

pub fn parse_bytes(text: &str) -> Result<usize, String> {
    let with_unit = UNITS.iter().find_map(|(unit, size)| Some((text.strip_suffix(unit)?, *size)));
    let (number, size) = with_unit.unwrap_or((text, 1));
    let bytes = number.trim().parse::<usize>().ok().and_then(|number| number.checked_mul(size));
    bytes.ok_or_else(|| "give a number of bytes, or one with KiB, MiB or GiB".to_owned())
}

fn parse_script_bytes(text: &str) -> Result<usize, String> {
    Some(parse_bytes(text)?)
        .filter(|bytes| *bytes >= 1 << 20)
        .ok_or_else(|| "the engine needs 1 MiB or more".to_owned())
}

pub fn show_bytes(bytes: usize) -> String {
    match UNITS.iter().find(|(_, size)| bytes >= *size && bytes.is_multiple_of(*size)) {
        Some((unit, size)) => format!("{} {unit}", bytes / size),
        None => format!("{bytes} bytes"),
    }
}

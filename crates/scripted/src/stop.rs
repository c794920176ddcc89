//! Why a call has no result.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Stop {
    /// The script said no, with `world.fail`.
    Refused {
        status: u16,
        code: String,
        message: String,
    },
    Crashed(Crash),
    /// Its worker did not start, or died. That need not be the script's fault.
    Lost(String),
}

/// A fault of the script's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Crash {
    pub message: String,
    /// Innermost first, each like `at create_refund (replica.js:3:9)`.
    pub frames: Vec<String>,
}

impl Crash {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), frames: Vec::new() }
    }

    /// The line of `file` at which it happened.
    pub fn line_in(&self, file: &str) -> Option<usize> {
        let line = |frame: &String| frame.rsplit_once(file)?.1.split([':', ')']).nth(1)?.parse().ok();
        self.frames.iter().find_map(line)
    }
}

impl From<Crash> for Stop {
    fn from(crash: Crash) -> Self {
        Self::Crashed(crash)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { message, .. } | Self::Lost(message) => f.write_str(message),
            Self::Crashed(Crash { message, frames }) => {
                f.write_str(message)?;
                frames.iter().try_for_each(|frame| write!(f, ", {frame}"))
            }
        }
    }
}

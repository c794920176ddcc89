//! What one call of a script may use, and what it is told when it passes that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::stop::Crash;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptLimits {
    /// CPU time, so that no verdict depends on how busy the machine is.
    pub time: Duration,
    /// Bytes in the engine, and as many again for what the script stores and returns.
    pub memory: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Limit {
    Time,
    Memory,
    Stack,
}

impl ScriptLimits {
    pub fn new(millis: u32, memory: usize) -> Self {
        Self { time: Duration::from_millis(millis.into()), memory }
    }

    pub(crate) fn passed(self, limit: Limit) -> Crash {
        let mebibytes = self.memory as f64 / f64::from(1 << 20);
        Crash::new(match limit {
            Limit::Time => format!("the script ran past its time limit of {} ms", self.time.as_millis()),
            Limit::Memory => format!("the script ran past its memory limit of {mebibytes} MiB"),
            Limit::Stack => "RangeError: Maximum call stack size exceeded".to_owned(),
        })
    }
}

//! A replica's script, checked once when its folder is loaded.

use std::sync::Arc;

use stuntbox_kit::Definition;
use stuntbox_kit::json::quote;

use crate::host::Call;
use crate::protocol::{SCRIPT_FILE, Task};
use crate::stop::Stop;
use crate::{ScriptLimits, Scripted};

#[derive(Debug)]
pub struct Script {
    /// The names of the functions that it exports.
    pub functions: Vec<String>,
    source: String,
    limits: ScriptLimits,
}

#[derive(Debug)]
pub struct ScriptError {
    /// From 1.
    pub line: Option<usize>,
    pub message: String,
}

impl Script {
    /// Also runs the script's top level once, to see what it exports.
    pub fn compile(text: &str, limits: ScriptLimits) -> Result<Self, ScriptError> {
        let exports = Call::new(limits, Task::Exports { source: text.to_owned() }).run_alone();
        let exports = exports.map_err(|stop| ScriptError::new(stop, text))?;
        Ok(Self { functions: serde_json::from_value(exports).unwrap_or_default(), source: text.to_owned(), limits })
    }

    /// The replica in which each tool is the function that has its [`stuntbox_kit::Tool::plain_name`].
    pub fn into_replica(self, definition: Arc<Definition>) -> Scripted {
        Scripted::new(definition, self.source, self.limits)
    }
}

impl ScriptError {
    fn new(stop: Stop, text: &str) -> Self {
        let Stop::Crashed(crash) = stop else { return Self { line: None, message: stop.to_string() } };
        // The engine gives no place for an import.
        match crash.message.split_once("could not load module").and_then(|(_, rest)| rest.split('\'').nth(1)) {
            Some(module) => {
                let imports = |line: &str| line.contains(module.trim_start_matches("./")) && line.contains(['"', '\'']);
                let message = format!("cannot import {}: a script is one file; bundle it first", quote(module));
                Self { line: text.lines().position(imports).map(|line| line + 1), message }
            }
            None => Self { line: crash.line_in(SCRIPT_FILE), message: crash.message },
        }
    }
}

//! A replica's script, compiled once when its folder is loaded.

use std::sync::Arc;

use jiff::Timestamp;
use rquickjs::Value;
use stuntbox_kit::Definition;
use stuntbox_kit::json::quote;

use crate::Scripted;
use crate::engine::{self, Program, ScriptLimits};

/// What stacks call the script.
pub const SCRIPT_FILE: &str = "replica.js";

#[derive(Debug)]
pub struct Script {
    /// The names of the functions that it exports.
    pub functions: Vec<String>,
    program: Program,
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
        let source = text.to_owned();
        let compiled = engine::run(limits, move |ctx, _| {
            engine::prepare(ctx, Timestamp::UNIX_EPOCH, engine::function(ctx, || 0.5)?)?;
            let program = Program::compile(ctx, SCRIPT_FILE, &source)?;
            let exports = program.start(ctx)?.props::<String, Value<'_>>().collect::<Result<Vec<_>, _>>()?;
            let functions = exports.into_iter().filter(|(_, value)| value.is_function()).map(|(name, _)| name);
            Ok((program, functions.collect::<Vec<_>>()))
        });
        let (program, functions) = compiled.map_err(|stop| {
            let crash = stop.into_crash();
            // The engine gives no place for an import.
            match crash.message.split_once("could not load module").and_then(|(_, rest)| rest.split('\'').nth(1)) {
                Some(module) => {
                    let imports =
                        |line: &str| line.contains(module.trim_start_matches("./")) && line.contains(['"', '\'']);
                    let message = format!("cannot import {}: a script is one file; bundle it first", quote(module));
                    ScriptError { line: text.lines().position(imports).map(|line| line + 1), message }
                }
                None => ScriptError { line: crash.line_in(SCRIPT_FILE), message: crash.message },
            }
        })?;
        Ok(Self { functions, program, limits })
    }

    /// The replica in which each tool is the function that has its [`stuntbox_kit::Tool::plain_name`].
    pub fn into_replica(self, definition: Arc<Definition>) -> Scripted {
        Scripted { definition, program: self.program, limits: self.limits }
    }
}

//! JavaScript that users write: the functions of a replica of their own, and the `script` check.
//!
//! Every call gets a clean engine, with no files, network or wall clock, and is held to
//! [`ScriptLimits`]. Calls block. The crate is published only so that
//! `stuntbox` can be, and is not a stable API.

mod engine;
mod expression;
mod replica;
mod script;
#[cfg(test)]
mod tests;
mod world;

pub use engine::{ScriptLimits, THREAD_STACK, allow_on_this_thread};
pub use expression::{Expression, NoVerdict, RunView};
pub use replica::Scripted;
pub use script::{SCRIPT_FILE, Script, ScriptError};

//! JavaScript that users write: the functions of a replica of their own, and the `script` check.
//!
//! Every call gets an engine of its own, with no files, network or wall clock, and is held to
//! [`ScriptLimits`]. Calls block, so keep them off async workers. The crate is published only so that
//! `stuntbox` can be, and is not a stable API.

mod engine;
mod expression;
mod replica;
mod script;
#[cfg(test)]
mod tests;
mod world;

pub use engine::ScriptLimits;
pub use expression::{Expression, NoVerdict, RunView};
pub use replica::Scripted;
pub use script::{SCRIPT_FILE, Script, ScriptError};

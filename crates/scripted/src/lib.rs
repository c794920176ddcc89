//! JavaScript that users write: a replica of their own, and the `script` check.
//!
//! Every call gets an engine of its own, with no files, network or wall clock, and is held to
//! [`ScriptLimits`]. Calls block, so keep them off async workers. The crate is published only so that
//! `stuntbox` can be, and is not a stable API.

mod engine;
mod expression;
mod folder;
mod replica;
#[cfg(test)]
mod tests;
mod world;

pub use engine::ScriptLimits;
pub use expression::{Expression, NoVerdict, RunView};
pub use folder::{Folder, LoadError, check_name};
pub use replica::Scripted;

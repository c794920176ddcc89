//! JavaScript that users write: the functions of a replica of their own, and the `script` check.
//!
//! Every call gets a new engine, with no files, network or wall clock, and is held to [`ScriptLimits`].
//! The engine runs in a *worker*, which is this program started again, because to end a process is the
//! only safe way to stop QuickJS wherever it is. So a program that runs scripts must first call
//! [`be_a_worker_if_asked`].
//!
//! Calls block. The crate is published only so that `stuntbox` can be, and is not a stable API.

mod expression;
mod filter;
mod host;
mod limits;
mod protocol;
mod replica;
mod script;
mod stop;
#[cfg(test)]
mod tests;
mod worker;

pub use expression::{Expression, NoVerdict, RunView};
pub use limits::ScriptLimits;
pub use protocol::SCRIPT_FILE;
pub use replica::Scripted;
pub use script::{Script, ScriptError};
pub use worker::be_a_worker_if_asked;

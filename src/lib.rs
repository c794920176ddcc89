//! Sandboxes with stateful service replicas, faults and outcome checks, for testing AI agents.
//!
//! The public interface is the `stuntbox` command and its HTTP API. This library is how the
//! command is built, and has no stable API of its own.

mod cli;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod services;

#[doc(hidden)]
pub use cli::main;
#[doc(hidden)]
pub use services::built_in;

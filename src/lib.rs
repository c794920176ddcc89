//! Sandboxes with stateful service replicas, faults and outcome checks, for testing AI agents.
//!
//! The public interface is the `stuntbox` command and its HTTP API. This library is how the
//! command is built, and has no stable API of its own.

mod api;
mod bundle;
mod cli;
mod doors;
mod error;
mod fault;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod library;
mod limits;
mod model;
mod outbound;
mod outcome;
mod pages;
mod sandbox;
mod scenario;
mod server;
mod telemetry;
mod trials;

#[doc(hidden)]
pub use cli::main;

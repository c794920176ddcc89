//! A sandbox: the call pipeline, faults, the clock and the log of what happened.
//!
//! It knows no service by name, and nothing of how a run is graded. The crate is published only so
//! that `stuntbox` can be, and is not a stable API.

pub mod config;
pub mod digest;
pub mod door;
pub mod error;
pub mod fault;
pub mod limits;
pub mod memory;
pub mod own_data;
pub mod player;
pub mod queue;
pub mod sandbox;
pub mod secrets;
pub mod services;

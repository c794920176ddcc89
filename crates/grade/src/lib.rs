//! Checks and their messages, scenarios, bundles and replay. Every verdict is decided here, as a pure
//! function of a run.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

pub mod bundle;
pub mod gate;
pub mod outcome;
pub mod paired;
pub mod scenario;
pub mod stats;

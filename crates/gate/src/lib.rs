//! What many outcomes say together: those of one test, the gate over its trials, estimates of pass rates, and the
//! comparison of two agents.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

pub mod falls;
pub mod paired;
mod rate;
mod request;
mod result;
mod rule;
pub mod stats;
pub mod test_log;

pub use self::rate::Rate;
pub use self::request::{GateRequest, GateTrial};
pub use self::result::{CriticalChecks, GateResult};
pub use self::rule::{Gate, is_unchecked, may_hide_calls};

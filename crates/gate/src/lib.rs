//! What many trials say together: the gate, estimates of pass rates, and the comparison of two agents.
//!
//! The crate is published only so that `stuntbox` can be, and is not a stable API.

pub mod paired;
mod rate;
mod request;
mod result;
mod rule;
pub mod stats;

pub use self::rate::Rate;
pub use self::request::{GateRequest, GateTrial};
pub use self::result::{CriticalChecks, GateResult};
pub use self::rule::Gate;

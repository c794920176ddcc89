//! Scenarios: as users write them, and checked and compiled.

mod compile;
mod dates;
mod spec;
mod suite;
mod time;
mod vary;

pub use compile::CompiledScenario;
pub use spec::{Required, Scenario};
pub use suite::{Choice, UniqueNames, Written, scenarios_in};
pub use vary::{Variant, expand, keep_as_written};

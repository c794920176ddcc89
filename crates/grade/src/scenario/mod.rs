//! Scenarios: as users write them, and checked and compiled.

mod compile;
mod spec;

pub use compile::CompiledScenario;
pub use spec::{Required, Scenario};

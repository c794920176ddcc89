//! Scenarios: as users write them, and checked and compiled.

mod plan;
mod spec;

pub use plan::Plan;
pub use spec::Scenario;

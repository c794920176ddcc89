//! Scenarios: as users write them, and checked and compiled into a plan.

pub mod footprint;
mod plan;
mod spec;
mod stage;
mod stubs;
mod tool_filter;

pub use plan::Plan;
pub use spec::{Names, Scenario, present};
pub use stage::Stage;
pub use stubs::STUBS;
pub use tool_filter::ToolFilter;

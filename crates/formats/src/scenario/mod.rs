//! Scenarios: as users write them, and checked and compiled.

mod compile;
mod recorded;
mod spec;
mod suite;
mod time;
mod vary;

pub use compile::CompiledScenario;
pub(crate) use compile::without_conditions;
pub(crate) use recorded::{Missing, RecordedData, RecordedEvent, RecordedReferenceCall, RecordedScenario};
pub use spec::{Required, Scenario};
pub use suite::{Choice, UniqueNames, Written, scenarios_in};
pub use vary::{Variant, expand, keep_as_written};

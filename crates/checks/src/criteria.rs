//! What a scenario holds a run against.

use std::sync::Arc;

use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_kit::shape::Shape;

use crate::allow::Allow;
use crate::compile::Checks;

pub struct Criteria {
    pub prompt: Option<String>,
    pub config: Arc<SandboxConfig>,
    /// The run of the known-good calls, without faults.
    pub reference: Option<Box<SandboxState>>,
    pub expect: Option<Checks>,
    pub allow: Allow,
    /// What is doubtful whatever the agent does.
    pub warnings: Vec<String>,
    /// For each collection, the fields that checks may name.
    pub shapes: Vec<Arc<Shape>>,
}

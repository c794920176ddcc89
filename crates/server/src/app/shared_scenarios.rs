//! Sandboxes that are made from one scenario share its compiled form, as forks do.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};

use serde_json::Value;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::memory::Weight;
use stuntbox_formats::scenario::CompiledScenario;

use super::lock;

const SLOTS: usize = 256;
/// To write out and compare a longer one would itself be work for the queue.
const MAX_LEN: usize = 16 << 10;

/// A scenario is remembered while a sandbox has it, and until another falls into its slot.
pub struct SharedScenarios {
    slots: Box<[Mutex<Weak<CompiledScenario>>]>,
    hasher: RandomState,
}

impl Default for SharedScenarios {
    fn default() -> Self {
        Self { slots: (0..SLOTS).map(|_| Mutex::default()).collect(), hasher: RandomState::new() }
    }
}

impl SharedScenarios {
    pub async fn get_or(
        &self,
        scenario: &Value,
        compile: impl Future<Output = Result<Arc<CompiledScenario>, ApiError>>,
    ) -> Result<Arc<CompiledScenario>, ApiError> {
        let text = (Weight::of([scenario]).text <= MAX_LEN).then(|| serde_json::to_string(scenario).ok());
        let Some(text) = text.flatten() else { return compile.await };
        let slot = || lock(&self.slots[self.hasher.hash_one(&text) as usize % SLOTS]);
        let known = slot().upgrade();
        // A compiled scenario's source has the instant in place of `now: real`, so that one is never shared.
        match known.filter(|known| known.source.get() == text) {
            Some(known) => Ok(known),
            None => compile.await.inspect(|compiled| *slot() = Arc::downgrade(compiled)),
        }
    }
}

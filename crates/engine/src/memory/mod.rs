//! The count of memory in use, and every estimate that goes into it.

pub mod footprint;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use stuntbox_kit::ToolError;
pub use stuntbox_kit::Weight;

use crate::limits::{exceeded, show_bytes};

/// The memory that all scenarios and journals of a server take.
#[derive(Debug)]
pub struct Meter {
    used: AtomicUsize,
    most: usize,
}

/// Memory that counts until this is dropped. Forks share what they inherit, so it counts once.
#[derive(Debug)]
pub struct Charge {
    meter: Arc<Meter>,
    bytes: usize,
}

impl Meter {
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), most })
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    pub fn check_room(&self, bytes: usize) -> Result<(), ToolError> {
        if self.used().saturating_add(bytes) <= self.most {
            return Ok(());
        }
        let most = show_bytes(self.most);
        Err(exceeded(
            429,
            format!(
                "scenarios, journals and unread replies would pass the limit of {most} in all (--max-total-bytes); delete sandboxes, or send less"
            ),
        ))
    }

    /// For a request that is being read. To turn it away is not the agent's fault, so the error is a gap.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Charge, ToolError> {
        self.check_room(bytes).map_err(|error| ToolError { gap: Some(error.message.clone()), ..error })?;
        Ok(self.charge(bytes))
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Charge { meter: self.clone(), bytes }
    }
}

/// A copy counts again.
impl Clone for Charge {
    fn clone(&self) -> Self {
        self.meter.charge(self.bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.meter.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// At most what parsing JSON or YAML takes. It is found before parsing, because a list of zeros
/// that fits the limit on a body would take gigabytes.
pub fn memory_to_parse(text: &[u8]) -> usize {
    let (mut values, mut quoted, mut escaped) = (0, false, false);
    for byte in text {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => values += 1,
            b'\n' => (values, quoted) = (values + 1, false),
            _ => {}
        }
    }
    // A list that grows has room for up to twice its items.
    text.len() + values * 2 * size_of::<Value>()
}

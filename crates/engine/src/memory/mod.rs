//! The count of memory in use, and every estimate that goes into it.

pub mod footprint;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use stuntbox_kit::ToolError;
pub use stuntbox_kit::Weight;

use crate::limits::{exceeded, show_bytes};
use crate::queue::Cost;

/// The memory that all scenarios and journals of a server take.
#[derive(Debug)]
pub struct Meter {
    used: AtomicUsize,
    most: usize,
    /// The most that the results which are being built, and which fit, may come to.
    building: AtomicUsize,
    /// Held while a result is built that may not fit.
    beyond: Mutex<()>,
}

/// Takes a result's bytes off again, also if its building panics.
struct Building<'a>(&'a AtomicUsize, usize);

impl Drop for Building<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

/// Memory that counts until this is dropped. Forks share what they inherit, so it counts once.
#[derive(Debug)]
pub struct Charge {
    meter: Arc<Meter>,
    bytes: usize,
}

impl Meter {
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), most, building: AtomicUsize::new(0), beyond: Mutex::new(()) })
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
                "scenarios, journals, and requests and replies under way would pass the limit of {most} in all (--max-total-bytes); delete sandboxes, or send less"
            ),
        ))
    }

    /// For a request that is being read. To turn it away is not the agent's fault, so the error is a gap.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Charge, ToolError> {
        self.check_room(bytes).map_err(|error| ToolError { gap: Some(error.message.clone()), ..error })?;
        Ok(self.charge(bytes))
    }

    /// Makes a result that may take up to `bytes`. Results are built side by side only while all that they may come to
    /// fits, so this can block. `bytes` is a worst case, which is why it makes others wait and never has them refused.
    pub fn build<T>(&self, cost: Cost, bytes: usize, result: impl FnOnce() -> T) -> T {
        if cost.is_small() {
            return result();
        }
        let free = self.most.saturating_sub(self.used());
        let with_this = |others: usize| others.checked_add(bytes).filter(|all| *all <= free);
        let fits = self.building.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_this).is_ok();
        let _counted = fits.then(|| Building(&self.building, bytes));
        let _alone = (!fits).then(|| self.beyond.lock());
        result()
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Charge { meter: self.clone(), bytes }
    }
}

impl Charge {
    /// For something that is still arriving. As in [`Meter::reserve`], the error is a gap.
    pub fn resize(&mut self, bytes: usize) -> Result<(), ToolError> {
        match bytes.checked_sub(self.bytes) {
            Some(0) => {}
            Some(more) => self.bytes += std::mem::take(&mut self.meter.reserve(more)?.bytes),
            None => *self = self.meter.charge(bytes),
        }
        Ok(())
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

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    #[test]
    fn results_are_built_side_by_side_only_while_they_fit() {
        let (meter, at_once, together) = (Meter::new(100), AtomicUsize::new(0), Barrier::new(5));
        let _stored = meter.charge(50);
        let alone = || {
            assert_eq!(at_once.fetch_add(1, Ordering::SeqCst), 0);
            thread::sleep(std::time::Duration::from_millis(1));
            at_once.fetch_sub(1, Ordering::SeqCst);
        };
        thread::scope(|all| (0..20).for_each(|_| drop(all.spawn(|| meter.build(Cost::UNBOUNDED, 60, alone)))));
        let meet = || meter.build(Cost::UNBOUNDED, 10, || together.wait());
        thread::scope(|all| (0..5).for_each(|_| drop(all.spawn(meet))));
        assert_eq!(meter.building.load(Ordering::SeqCst), 0);
    }
}

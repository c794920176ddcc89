//! The one place that decides when work leaves the async workers. Callers say only how much there is.

use std::ops::Add;

/// Going through this many bytes of JSON takes about as long as handing a worker's tasks over.
const MAX_INLINE_BYTES: usize = 32 << 10;
const ITEM_BYTES: usize = 160;

/// How much work there is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cost(usize);

impl Cost {
    pub const NONE: Self = Self(0);
    /// Scripts, files, and whatever else has no cheap measure.
    pub const UNBOUNDED: Self = Self(usize::MAX);

    /// Of text to parse, copy or write, or of steps that are as cheap as a byte of it.
    pub fn bytes(count: usize) -> Self {
        Self(count)
    }

    /// Of records, changes or sandboxes to go through.
    pub fn items(count: usize) -> Self {
        Self(count.saturating_mul(ITEM_BYTES))
    }

    pub fn unbounded_if(condition: bool) -> Self {
        if condition { Self::UNBOUNDED } else { Self::NONE }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// Runs `work`, and if it may take long, first hands this worker's other tasks to another thread.
pub fn run_blocking<T>(cost: Cost, work: impl FnOnce() -> T) -> T {
    if cost.0 > MAX_INLINE_BYTES { tokio::task::block_in_place(work) } else { work() }
}

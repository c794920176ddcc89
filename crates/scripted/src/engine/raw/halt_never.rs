//! In place of `halt` on a system without signals: a script is timed by the wall clock, and is only interrupted.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub fn thread_time() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

#[derive(Clone, Copy, PartialEq)]
pub struct Thread(std::thread::ThreadId);

impl Thread {
    pub fn current() -> Self {
        Self(std::thread::current().id())
    }

    pub fn remind(self) {}
}

/// # Safety
/// It has no conditions here.
pub unsafe fn run_until<T>(_: Duration, _: Range<usize>, work: impl Fn() -> T) -> Option<T> {
    Some(work())
}

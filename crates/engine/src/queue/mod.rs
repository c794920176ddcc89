//! The one queue for all work that can be long. Callers say what kind of work it is, and how much.
//!
//! Small work is done at once. The rest waits for a turn, holding no thread, and then runs beside the async workers.
//! Each kind waits in order in a lane of its own, which can take only a share of the turns. So a burst of one kind,
//! such as searches, holds up neither small work nor the other kinds.

mod lanes;

use std::ops::Add;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde_json::Value;
use stuntbox_kit::Weight;
use tokio::sync::oneshot;
use tokio::task::block_in_place;

/// For any thread that handles values, which may nest over a hundred deep and are walked by recursion.
pub const THREAD_STACK: usize = 8 << 20;
/// To go through this many bytes of JSON takes about a tenth of a millisecond.
const SMALL: Cost = Cost(32 << 10);
const ITEM_BYTES: usize = 160;

/// How much work there is, at most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

    /// Of going through a value once.
    pub fn of(value: &Value) -> Self {
        Self(Weight::of([value]).text)
    }

    /// Of looking at records that take this much memory, which is several times their text.
    pub fn records(memory: usize) -> Self {
        Self(memory / 8)
    }

    pub fn unbounded_if(condition: bool) -> Self {
        if condition { Self::UNBOUNDED } else { Self::NONE }
    }

    pub fn is_small(self) -> bool {
        self <= SMALL
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// Runs `work`, after a turn in the lane of its `kind` unless it is small. If this is dropped first, it is not run.
pub async fn run<T>(kind: &str, cost: Cost, work: impl FnOnce() -> T) -> T {
    if cost.is_small() {
        return work();
    }
    // Work that borrows cannot go to the queue's thread, so that thread only keeps its turn.
    let ((begin, turn), (_until_done, done)) = (oneshot::channel(), std::sync::mpsc::channel::<()>());
    let keep_the_turn = move || {
        if begin.send(()).is_ok() {
            let _ = done.recv();
        }
    };
    lanes::submit(kind, Box::new(keep_the_turn));
    let _ = turn.await;
    block_in_place(work)
}

/// As [`run`], for work that owns all that it needs. That is quicker, and it is run also if this is dropped.
pub async fn hand_over<T: Send + 'static>(kind: &str, cost: Cost, work: impl FnOnce() -> T + Send + 'static) -> T {
    if cost.is_small() {
        return work();
    }
    let (give, result) = oneshot::channel();
    lanes::submit(kind, Box::new(move || drop(give.send(catch_unwind(AssertUnwindSafe(work))))));
    result.await.expect("every job is run").unwrap_or_else(|panic| resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use std::sync::RwLock;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use tokio::sync::mpsc::unbounded_channel;
    use tokio::task::JoinSet;

    use super::lanes::TURNS_PER_LANE;
    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    #[expect(clippy::await_holding_lock, reason = "it is what keeps the burst from ending")]
    async fn a_burst_of_one_kind_takes_its_share_of_the_turns_and_holds_up_no_other_work() {
        static GATE: RwLock<()> = RwLock::new(());
        static BEGUN: AtomicUsize = AtomicUsize::new(0);
        let (shut, (began, mut beginnings), mut burst) = (GATE.write().unwrap(), unbounded_channel(), JoinSet::new());
        for _ in 0..300 {
            let began = began.clone();
            burst.spawn(run("search", Cost::UNBOUNDED, move || {
                BEGUN.fetch_add(1, SeqCst);
                began.send(()).unwrap();
                drop(GATE.read());
            }));
        }
        for _ in 0..*TURNS_PER_LANE {
            beginnings.recv().await;
        }
        assert_eq!(tokio::spawn(run("search", Cost::NONE, || "small")).await.unwrap(), "small");
        assert_eq!(tokio::spawn(hand_over("grade", Cost::UNBOUNDED, || "other")).await.unwrap(), "other");
        assert_eq!(BEGUN.load(SeqCst), *TURNS_PER_LANE);
        drop(shut);
        assert_eq!(burst.join_all().await.len(), 300);
    }
}

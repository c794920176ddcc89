//! The one queue for all work that can be long. Callers say what kind of work it is, and how much.
//!
//! Small work is done at once. The rest waits for a turn, holding no thread, and then runs beside the async workers.
//! Each kind waits in order in a lane of its own, which can take only a share of the turns. So a burst of one kind,
//! such as searches, holds up neither small work nor the other kinds.

use std::collections::HashMap;
use std::num::NonZero;
use std::ops::Add;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use crate::memory::{Meter, Weight};

/// To go through this many bytes of JSON takes about a tenth of a millisecond.
const SMALL: Cost = Cost(32 << 10);
const ITEM_BYTES: usize = 160;
/// How many lanes can have all their turns at once.
const LANES: usize = 4;

/// More than the cores, so that a few slow jobs do not keep the quick ones of their kind waiting.
static TURNS_PER_LANE: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get) + 2);
static TURNS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(LANES * *TURNS_PER_LANE));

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

    fn is_small(self) -> bool {
        self <= SMALL
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// Runs `work`, after a turn in the lane of its `kind` unless it is small.
pub async fn run<T>(kind: &str, cost: Cost, work: impl FnOnce() -> T) -> T {
    if cost.is_small() { work() } else { Box::pin(in_turn(kind, async { block_in_place(work) })).await }
}

/// As [`run`], for work whose result may take up to `memory` bytes.
pub async fn build<T>(kind: &str, cost: Cost, meter: &Meter, memory: usize, work: impl FnOnce() -> T) -> T {
    if cost.is_small() {
        return work();
    }
    let with_room = async {
        let _room = meter.room_to_build(memory).await;
        block_in_place(work)
    };
    Box::pin(in_turn(kind, with_room)).await
}

async fn in_turn<T>(kind: &str, job: impl Future<Output = T>) -> T {
    let lane = Lane::of(kind);
    // Neither is ever closed.
    let _in_lane = lane.turns.acquire().await;
    let _in_all = TURNS.acquire().await;
    job.await
}

/// A job's hold on its lane, which lasts only while it has jobs, since users name some kinds.
struct Lane<'a> {
    kind: &'a str,
    turns: Arc<Semaphore>,
}

/// By their kind, each with how many jobs it has.
type Lanes = HashMap<String, (Arc<Semaphore>, usize)>;

fn lanes() -> MutexGuard<'static, Lanes> {
    static ALL: LazyLock<Mutex<Lanes>> = LazyLock::new(Mutex::default);
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Lane<'a> {
    fn of(kind: &'a str) -> Self {
        let mut lanes = lanes();
        let (turns, jobs) = lanes.entry(kind.to_owned()).or_insert_with(|| (Semaphore::new(*TURNS_PER_LANE).into(), 0));
        *jobs += 1;
        Self { kind, turns: turns.clone() }
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        let mut lanes = lanes();
        match lanes.get_mut(self.kind) {
            Some((_, jobs)) if *jobs > 1 => *jobs -= 1,
            _ => drop(lanes.remove(self.kind)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::RwLock;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use tokio::sync::mpsc::unbounded_channel;
    use tokio::task::JoinSet;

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
        assert_eq!(tokio::spawn(run("grade", Cost::UNBOUNDED, || "other")).await.unwrap(), "other");
        assert_eq!(BEGUN.load(SeqCst), *TURNS_PER_LANE);
        drop(shut);
        assert_eq!(burst.join_all().await.len(), 300);
        assert!(!lanes().contains_key("search"));
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn results_that_do_not_fit_side_by_side_are_built_one_by_one() {
        static METER: LazyLock<Arc<Meter>> = LazyLock::new(|| Meter::new(100));
        static BUILDING: AtomicUsize = AtomicUsize::new(0);
        let _stored = METER.charge(50);
        let work = || {
            let at_once = BUILDING.fetch_add(1, SeqCst) + 1;
            std::thread::sleep(std::time::Duration::from_millis(1));
            BUILDING.fetch_sub(1, SeqCst);
            at_once
        };
        let all: JoinSet<usize> = (0..50).map(|_| build("list", Cost::UNBOUNDED, &METER, 60, work)).collect();
        assert_eq!(all.join_all().await, [1; 50]);
    }
}

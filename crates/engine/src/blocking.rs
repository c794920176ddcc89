//! The one place that decides when work leaves the async workers. Callers say only how much there is.
//!
//! They can be wrong: a short search may go through a huge mailbox. So [`runtime`] has a worker
//! more than there are cores, and work never stays on the last one that is free.

use std::cell::{Cell, OnceCell};
use std::num::NonZero;
use std::ops::Add;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Going through this many bytes of JSON takes about as long as handing a worker's tasks over.
const MAX_INLINE_BYTES: usize = 32 << 10;
const ITEM_BYTES: usize = 160;
/// The longest that sockets go unwatched because the worker that watched them took on long work.
const HEARTBEAT: Duration = Duration::from_millis(20);
/// How often, and how long each time, the last free worker waits for another to end its work.
const PAUSES: (usize, Duration) = (8, Duration::from_micros(50));
/// In this time, only [`HAND_OVERS_PER_CORE`] are made without a wait.
const PACE: Duration = Duration::from_millis(2);
const HAND_OVERS_PER_CORE: usize = 4;
/// For long work. Beyond that many at once, a worker's tasks wait until one has ended.
const THREADS_PER_CORE: usize = 32;
/// How long a thread waits for more work. With longer, the server's own chores would keep old ones going.
const SPARE_FOR: Duration = Duration::from_secs(1);
/// After so long with no work, a runtime is idle.
const QUIET: Duration = Duration::from_secs(10);

/// Whether there has been any work since the heartbeat last looked.
static HAS_WORKED: AtomicBool = AtomicBool::new(false);
static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// For the calls of sandboxes that have scripts.
pub static SCRIPTS: Queue = Queue::new();
/// For replies that are as large as a sandbox, and are built in memory.
pub static EXPORTS: Queue = Queue::new();

thread_local! {
    /// Of this thread's runtime.
    static BUSY: OnceCell<Arc<Busy>> = const { OnceCell::new() };
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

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
    let is_small = cost.0 <= MAX_INLINE_BYTES;
    let entry = Entry::begin(is_small);
    if is_small && entry.joined != Some(false) {
        return work();
    }
    if entry.is_outermost {
        pace_hand_overs();
    }
    tokio::task::block_in_place(work)
}

/// Each hand-over wakes a thread, which on busy cores runs only some milliseconds later. Unpaced, a burst
/// of quick calls would so get a thread each, with its stack and its share of the heap.
fn pace_hand_overs() {
    static RECENT: LazyLock<Mutex<(Instant, usize)>> = LazyLock::new(|| Mutex::new((Instant::now(), 0)));
    let (since, count) = {
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        *recent = if recent.0.elapsed() < PACE { (recent.0, recent.1 + 1) } else { (Instant::now(), 1) };
        *recent
    };
    if count > HAND_OVERS_PER_CORE * *CORES {
        thread::sleep(PACE.saturating_sub(since.elapsed()));
    }
}

/// The workers that are in [`run_blocking`].
#[derive(Default)]
struct Busy {
    count: AtomicUsize,
    /// Whether one was waited for in vain, and none has left since.
    are_stuck: AtomicBool,
}

impl Busy {
    /// False if this is the last free worker. Mostly another is only waiting for a core, and is done
    /// in a moment if it gets this one. That is much cheaper than to hand over.
    fn join(&self) -> bool {
        let one_more = |count| (count < *CORES).then_some(count + 1);
        for _ in 0..PAUSES.0 {
            if self.count.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok() {
                return true;
            } else if self.are_stuck.load(Ordering::Relaxed) {
                return false;
            }
            thread::sleep(PAUSES.1);
        }
        self.are_stuck.store(true, Ordering::Relaxed);
        false
    }

    fn leave(&self) {
        self.count.fetch_sub(1, Ordering::Relaxed);
        self.are_stuck.store(false, Ordering::Relaxed);
    }
}

/// A thread's stay in [`run_blocking`].
struct Entry {
    is_outermost: bool,
    /// Whether it is among the [`Busy`]. None if it did not ask to be.
    joined: Option<bool>,
}

impl Entry {
    fn begin(wants_to_stay: bool) -> Self {
        if !HAS_WORKED.load(Ordering::Relaxed) {
            HAS_WORKED.store(true, Ordering::Relaxed);
        }
        let is_outermost = !IS_INSIDE.replace(true);
        let joined = BUSY.with(|busy| busy.get().filter(|_| is_outermost && wants_to_stay).map(|busy| busy.join()));
        Self { is_outermost, joined }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if self.joined == Some(true) {
            BUSY.with(|busy| busy.get().map(|busy| busy.leave()));
        }
        IS_INSIDE.set(!self.is_outermost);
    }
}

/// Lets a few tasks through at a time. The rest wait in order, and hold no thread.
pub struct Queue(LazyLock<Semaphore>);

impl Queue {
    const fn new() -> Self {
        // More than the cores, so that a few slow ones do not keep the quick ones waiting.
        Self(LazyLock::new(|| Semaphore::new(*CORES + 4)))
    }

    /// The turn lasts until what this gives is dropped.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.0.acquire().await.ok()
    }

    /// As [`run_blocking`], after a turn unless the work is small.
    pub async fn run<T>(&self, cost: Cost, work: impl FnOnce() -> T) -> T {
        let _turn = if cost.0 > MAX_INLINE_BYTES { self.turn().await } else { None };
        run_blocking(cost, work)
    }
}

/// What a runtime does when it has had no work for a while.
#[derive(Clone, Copy)]
pub struct Idle {
    /// Told when that begins, and when it ends.
    pub changed: fn(is_idle: bool),
    /// Run now and then.
    pub tidy: fn(),
}

impl Idle {
    pub const NOTHING: Self = Self { changed: |_| (), tidy: || () };
}

/// A runtime on which no work in [`run_blocking`] stalls other tasks. Each of its threads has `stack`
/// bytes of stack, and starts with `on_start`.
pub fn runtime(stack: usize, on_start: fn(), idle: Idle) -> io::Result<Runtime> {
    let busy = Arc::new(Busy::default());
    let watched = busy.clone();
    let start = move || {
        BUSY.with(|own| drop(own.set(busy.clone())));
        on_start();
    };
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(*CORES + 1).max_blocking_threads(THREADS_PER_CORE * *CORES).thread_keep_alive(SPARE_FOR);
    let runtime = builder.enable_all().thread_stack_size(stack).on_thread_start(start).build()?;
    // An idle worker sleeps until it is given a task, and only then looks at the sockets.
    let handle = runtime.handle().clone();
    let until_shutdown = runtime.spawn(std::future::pending::<()>());
    thread::Builder::new().name("heartbeat".into()).spawn(move || {
        let (mut quiet_since, mut is_idle) = (Instant::now(), false);
        while !until_shutdown.is_finished() {
            if HAS_WORKED.swap(false, Ordering::Relaxed) {
                quiet_since = Instant::now();
                if std::mem::take(&mut is_idle) {
                    (idle.changed)(false);
                }
            } else if quiet_since.elapsed() > QUIET {
                quiet_since = Instant::now();
                if !std::mem::replace(&mut is_idle, true) {
                    (idle.changed)(true);
                }
                (idle.tidy)();
                replace_workers(&handle);
            }
            if watched.count.load(Ordering::Relaxed) > 0 {
                handle.spawn(async {});
            }
            thread::sleep(HEARTBEAT);
        }
    })?;
    Ok(runtime)
}

/// A thread keeps all the stack and heap that it ever needed, until it ends.
fn replace_workers(runtime: &Handle) {
    for _ in 0..=*CORES {
        runtime.spawn(async {
            // So that the next task goes to another worker.
            thread::sleep(HEARTBEAT);
            // So that a new thread has taken over by the time that this one could go on.
            tokio::task::block_in_place(|| thread::sleep(2 * HEARTBEAT));
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;

    #[test]
    fn work_that_was_taken_for_small_stalls_no_other_task_however_much_there_is() {
        let (runtime, count) = (runtime(1 << 20, || (), Idle::NOTHING).unwrap(), *CORES + 3);
        let (release, (report, reports)) = (Arc::new(Barrier::new(count + 1)), mpsc::channel());
        for _ in 0..count {
            let (release, stuck, timer) = (release.clone(), report.clone(), report.clone());
            runtime.spawn(async move {
                // So that it is the worker at the sockets and timers that takes it up.
                tokio::time::sleep(Duration::from_millis(1)).await;
                run_blocking(Cost::NONE, || (stuck.send(()), release.wait())).0
            });
            reports.recv_timeout(Duration::from_secs(60)).unwrap();
            runtime.spawn(async move {
                tokio::time::sleep(Duration::from_millis(1)).await;
                timer.send(())
            });
            reports.recv_timeout(Duration::from_secs(60)).unwrap();
        }
        release.wait();
    }

    #[test]
    fn a_worker_that_has_been_replaced_ends_and_the_runtime_goes_on() {
        thread_local!(static UNTIL_THE_END: OnceCell<mpsc::Sender<()>> = const { OnceCell::new() });
        let (runtime, (alive, ended)) = (runtime(1 << 20, || (), Idle::NOTHING).unwrap(), mpsc::channel());
        runtime.spawn(async { UNTIL_THE_END.with(|own| drop(own.set(alive))) });
        let has_ended = |_| {
            replace_workers(runtime.handle());
            ended.recv_timeout(2 * SPARE_FOR) == Err(mpsc::RecvTimeoutError::Disconnected)
        };
        assert!((0..30).any(has_ended));
        assert_eq!(runtime.block_on(runtime.spawn(async { 7 })).unwrap(), 7);
    }

    #[test]
    fn far_more_long_work_than_there_are_workers_runs_at_once() {
        let (runtime, count) = (runtime(1 << 20, || (), Idle::NOTHING).unwrap(), THREADS_PER_CORE * *CORES);
        let together = Arc::new(Barrier::new(count));
        let (report, reports) = mpsc::channel();
        for _ in 0..count {
            let (together, report) = (together.clone(), report.clone());
            runtime.spawn(async move { report.send(run_blocking(Cost::UNBOUNDED, || together.wait().is_leader())) });
        }
        let leaders = (0..count).filter(|_| reports.recv_timeout(Duration::from_secs(60)).unwrap());
        assert_eq!(leaders.count(), 1);
    }
}

//! The engines that scripts queue for. Their number bounds the memory of all scripts together.

use std::error::Error;
use std::num::NonZero;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use super::ScriptLimits;
use super::raw::{GRACE, Instance, Thread};

struct Pool {
    idle: Vec<Instance>,
    /// The threads that have an engine, each with the earliest time at which it can be late.
    running: Vec<(Thread, Instant)>,
    waiting: usize,
    has_timekeeper: bool,
}

static HAS_ROOM: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> =
        Mutex::new(Pool { idle: Vec::new(), running: Vec::new(), waiting: 0, has_timekeeper: false });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// More than the cores, so that a few slow scripts do not keep the quick ones waiting.
pub fn size() -> usize {
    static SIZE: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get) + 4);
    *SIZE
}

/// Waits for a clean engine, and lends it to `work`.
pub fn with_engine<T>(limits: ScriptLimits, work: impl FnOnce(&mut Instance) -> T) -> Result<T, Box<dyn Error>> {
    let mut turn = Turn::wait(limits)?;
    let fitting = turn.engine.take().filter(|engine| engine.memory_limit == limits.memory);
    let mut engine = fitting.map_or_else(|| Instance::new(limits.memory), Ok)?;
    let result = work(&mut engine);
    turn.engine = engine.cleaned();
    Ok(result)
}

/// This thread's place among the running, which it gives up however its call ends.
struct Turn {
    engine: Option<Instance>,
}

impl Turn {
    fn wait(limits: ScriptLimits) -> std::io::Result<Self> {
        let mut pool = pool();
        if !pool.has_timekeeper {
            thread::Builder::new().name("timekeeper".into()).spawn(keep_time)?;
            pool.has_timekeeper = true;
        }
        pool.waiting += 1;
        pool = HAS_ROOM.wait_while(pool, |pool| pool.running.len() >= size()).unwrap_or_else(PoisonError::into_inner);
        pool.waiting -= 1;
        pool.running.push((Thread::current(), Instant::now() + limits.time + GRACE));
        Ok(Self { engine: pool.idle.pop() })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let (mut pool, this) = (pool(), Thread::current());
        pool.running.retain(|(thread, _)| *thread != this);
        pool.idle.extend(self.engine.take());
        if pool.waiting > 0 {
            HAS_ROOM.notify_one();
        }
    }
}

fn keep_time() {
    loop {
        thread::sleep(GRACE);
        let now = Instant::now();
        // The pool stays locked, so none of these threads can end before it is reminded.
        pool().running.iter().filter(|(_, due)| *due < now).for_each(|(thread, _)| thread.remind());
    }
}

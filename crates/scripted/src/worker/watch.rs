//! Holds the worker's one call to its limits, and knows how it ended.
//!
//! An ending is kept here, outside the engine, so a script cannot undo it with `try` and `catch`. A call that has
//! ended is interrupted. But QuickJS looks for an interrupt only every 10,000 steps, one step can be a search that
//! takes hours, and the `Promise` constructor swallows the interrupt. So a second thread stands guard, and ends the
//! process if the call goes on past its time.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use cpu_time::ProcessTime;
use rquickjs::{Ctx, Error, Exception};

use super::link;
use crate::limits::{Limit, ScriptLimits};
use crate::protocol::Report;
use crate::stop::{Crash, Stop};

/// How often the guard looks at a running call.
const ROUND: Duration = Duration::from_millis(20);
/// How much CPU time past its limit a script has to stop by itself, and so to report where it was.
const GRACE: Duration = Duration::from_millis(30);
/// Of the rejections that have no handler, so many are kept to be told. The others are only counted.
const REJECTIONS_KEPT: usize = 64;
const MAX_LOG_LINES: usize = 100;

struct Watch {
    is_running: bool,
    limits: ScriptLimits,
    /// The process's CPU time from which the call's is counted. None while the clock is stopped.
    clock: Option<Duration>,
    server_time: Duration,
    /// Bytes that the script has made outside the engine, where the engine's limit does not see.
    spent: usize,
    log_lines: usize,
    ended: Option<Stop>,
    has_passed_a_limit: bool,
    unhandled: usize,
    /// Each with a number that stands for its promise.
    rejections: Vec<(u64, Crash)>,
}

impl Watch {
    const IDLE: Self = Self {
        is_running: false,
        limits: ScriptLimits { time: Duration::ZERO, memory: 0 },
        clock: None,
        server_time: Duration::ZERO,
        spent: 0,
        log_lines: 0,
        ended: None,
        has_passed_a_limit: false,
        unhandled: 0,
        rejections: Vec::new(),
    };

    fn time_used(&self) -> Option<Duration> {
        self.clock.map(|zero| cpu_time().saturating_sub(zero) + self.server_time)
    }

    fn is_late_by(&self, margin: Duration) -> bool {
        self.time_used().is_some_and(|used| used > self.limits.time + margin)
    }

    fn look_at_the_clock(&mut self) {
        if self.is_late_by(Duration::ZERO) {
            self.pass(Limit::Time);
        }
    }

    /// Ends the call, unless it has ended already.
    fn pass(&mut self, limit: Limit) -> &Stop {
        self.has_passed_a_limit = true;
        self.ended.get_or_insert_with(|| self.limits.passed(limit).into())
    }
}

/// Nothing that can run JavaScript may be done while this is held.
fn watch() -> MutexGuard<'static, Watch> {
    static WATCH: Mutex<Watch> = Mutex::new(Watch::IDLE);
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

fn cpu_time() -> Duration {
    ProcessTime::now().as_duration()
}

/// The thread must be unparked after each [`begin`].
pub fn stand_guard() -> ! {
    loop {
        thread::sleep(ROUND);
        let mut watch = watch();
        if !watch.is_running {
            drop(watch);
            thread::park();
        } else if watch.is_late_by(GRACE) {
            link::done(Err(watch.pass(Limit::Time).clone()), true);
        } else {
            link::send_now::<()>(&Report::Alive);
        }
    }
}

pub fn begin(limits: ScriptLimits) {
    *watch() = Watch { is_running: true, limits, clock: Some(cpu_time()), ..Watch::IDLE };
}

/// What the call comes to, given what its task did, and whether it passed a limit.
pub fn finish<T>(ran: Result<T, Crash>) -> (Result<T, Stop>, bool) {
    let mut call = std::mem::replace(&mut *watch(), Watch::IDLE);
    call.look_at_the_clock();
    let ending = match (call.ended, ran) {
        (Some(stop), _) => Err(stop),
        (None, Ok(_)) if call.unhandled > 0 => {
            let unknown = || Crash::new("the script left a rejected promise unhandled");
            Err(call.rejections.pop().map_or_else(unknown, |(_, crash)| crash).into())
        }
        (None, ran) => ran.map_err(Stop::from),
    };
    (ending, call.has_passed_a_limit)
}

/// For work of the worker's own, which has been done once before and so is known to end.
pub fn off_the_clock<T>(work: impl FnOnce() -> T) -> T {
    let (zero, began) = (watch().clock.take(), cpu_time());
    let result = work();
    watch().clock = zero.map(|zero| zero + cpu_time().saturating_sub(began));
    result
}

pub fn limits() -> ScriptLimits {
    watch().limits
}

pub fn could_have_filled_the_engine() -> bool {
    /// Faster than any machine fills new memory.
    const BYTES_A_SECOND: f64 = 16e9;
    let watch = watch();
    watch.time_used().is_none_or(|used| used.as_secs_f64() * BYTES_A_SECOND > watch.limits.memory as f64)
}

/// `total` is the server's CPU time on this call so far.
pub fn note_server_time(total: Duration) {
    let mut watch = watch();
    watch.server_time = total;
    watch.look_at_the_clock();
}

/// The engine's interrupt.
pub fn must_stop() -> bool {
    let mut watch = watch();
    watch.look_at_the_clock();
    watch.ended.is_some()
}

pub fn has_ended() -> bool {
    watch().ended.is_some()
}

pub fn pass(limit: Limit) {
    watch().pass(limit);
}

/// Ends the call, unless it has ended already, and returns the exception that unwinds it.
pub fn end(ctx: &Ctx<'_>, stop: Stop) -> Error {
    watch().ended.get_or_insert(stop);
    unwind(ctx)
}

/// Ends the call as the script's fault, at the place where the script is now.
pub fn crash(ctx: &Ctx<'_>, message: impl Into<String>) -> Error {
    end(ctx, Crash::new(message).into())
}

/// If the call has crashed and the place is not yet known, asks `frames` for it.
pub fn locate_crash(frames: impl FnOnce() -> Vec<String>) {
    let lacks_place = matches!(&watch().ended, Some(Stop::Crashed(crash)) if crash.frames.is_empty());
    if let Some(frames) = lacks_place.then(frames)
        && let Some(Stop::Crashed(crash)) = &mut watch().ended
    {
        crash.frames = frames;
    }
}

/// For code that a script calls, which must do nothing more once the call has ended.
pub fn check(ctx: &Ctx<'_>) -> rquickjs::Result<()> {
    spend(ctx, 0)
}

pub fn spend(ctx: &Ctx<'_>, bytes: usize) -> rquickjs::Result<()> {
    let mut watch = watch();
    watch.spent = watch.spent.saturating_add(bytes);
    if watch.spent > watch.limits.memory {
        watch.pass(Limit::Memory);
    }
    let has_ended = watch.ended.is_some();
    drop(watch);
    if has_ended { Err(unwind(ctx)) } else { Ok(()) }
}

pub fn refund(bytes: usize) {
    let mut watch = watch();
    watch.spent = watch.spent.saturating_sub(bytes);
}

/// Counts one more line of `console`.
pub fn may_log() -> bool {
    let mut watch = watch();
    watch.log_lines += 1;
    watch.log_lines <= MAX_LOG_LINES
}

fn unwind(ctx: &Ctx<'_>) -> Error {
    Exception::throw_message(ctx, "the call has ended")
}

pub fn note_rejection(promise: u64, describe: impl FnOnce() -> Crash) {
    let has_room = watch().rejections.len() < REJECTIONS_KEPT;
    let kept = has_room.then(|| (promise, describe()));
    let mut watch = watch();
    watch.unhandled += 1;
    watch.rejections.extend(kept);
}

pub fn note_handler(promise: u64) {
    let mut watch = watch();
    watch.unhandled = watch.unhandled.saturating_sub(1);
    if let Some(place) = watch.rejections.iter().rposition(|(known, _)| *known == promise) {
        watch.rejections.remove(place);
    }
}

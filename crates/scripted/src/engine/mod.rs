//! Runs a piece of work in a new JavaScript engine, within limits.
//!
//! The engine is thrown away afterwards. To keep one and clean it between calls would be quicker,
//! but a script can hide state in any built-in object.

pub mod convert;
mod program;
mod threads;
mod watch;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use jiff::Timestamp;
pub use program::{Bundled, Program};
use rquickjs::{Context, Ctx, Function, Runtime, Value};
use stuntbox_kit::json::shorten;
pub use watch::{Crash, Stop, Watch};

/// How much of a thread's stack a script may use. The rest is for the code that it calls.
const SCRIPT_STACK: usize = threads::STACK / 4;
/// How long after the limit a script has to stop, and so to report where it was.
const GRACE: Duration = Duration::from_millis(500);
const MAX_LOG_LINES: usize = 100;

static ENVIRONMENT: Bundled = Bundled::new(include_str!("environment.js"));

/// What one call of a script may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ScriptLimits {
    pub time: Duration,
    /// Bytes in the engine, and as many again for what the script stores and returns.
    pub memory: usize,
}

impl ScriptLimits {
    pub fn new(millis: u32, memory: usize) -> Self {
        Self { time: Duration::from_millis(millis.into()), memory }
    }
}

/// The engine looks at the clock only every 10,000 steps, and one step can be a long sort. So the
/// work is done on another thread, which the caller can leave behind.
pub fn run<T: Send + 'static>(
    limits: ScriptLimits,
    work: impl for<'js> FnOnce(&Ctx<'js>, &Rc<Watch>) -> rquickjs::Result<T> + Send + 'static,
) -> Result<T, Stop> {
    let (reply, replied) = mpsc::sync_channel(1);
    let job = move || {
        let watch = Rc::new(Watch::new(limits));
        // The engine is taken down after the reply, while the caller goes on.
        let _ = match start(&watch) {
            Ok(context) => reply.send(context.with(|ctx| watch.judge(&ctx, work(&ctx, &watch)))),
            Err(error) => reply.send(Err(Crash::new(format!("the engine did not start: {error}")).into())),
        };
    };
    threads::spawn(Box::new(job)).map_err(|error| Crash::new(format!("no thread could be started: {error}")))?;
    match replied.recv_timeout(limits.time.saturating_add(GRACE)) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => Err(Crash::new(watch::out_of_time(limits)).into()),
        Err(RecvTimeoutError::Disconnected) => Err(Crash::new("the engine failed").into()),
    }
}

fn start(watch: &Rc<Watch>) -> rquickjs::Result<Context> {
    let runtime = Runtime::new()?;
    let context = Context::full(&runtime)?;
    runtime.set_max_stack_size(SCRIPT_STACK);
    // The engine reads 0 as no limit.
    runtime.set_memory_limit(watch.limits.memory.max(1));
    let (clock, rejections) = (watch.clone(), watch.clone());
    runtime.set_interrupt_handler(Some(Box::new(move || clock.interrupts())));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, _, reason, handled| {
        rejections.note_rejection(&ctx, reason, handled);
    })));
    Ok(context)
}

/// Ties `Date` and `Math.random` to the sandbox, and gives the script a `console`.
pub fn prepare<'js>(ctx: &Ctx<'js>, now: Timestamp, random: Function<'js>) -> rquickjs::Result<()> {
    let lines = RefCell::new(0..MAX_LOG_LINES);
    let log = Function::new(ctx.clone(), move |line: rquickjs::String<'js>| -> rquickjs::Result<()> {
        if lines.borrow_mut().next().is_some() {
            tracing::info!("script: {}", shorten(&line.to_string_lossy()?, 2_000));
        }
        Ok(())
    })?;
    ENVIRONMENT.function(ctx)?.call((now.as_millisecond() as f64, random, log))
}

/// The value, or what it resolves to. Work that the script started and did not await is done too.
pub fn settle<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Value<'js>> {
    let value = match value.as_promise() {
        Some(promise) => promise.finish()?,
        None => value,
    };
    match ctx.drain_jobs() {
        Ok(()) => Ok(value),
        Err(error) => Err(ctx.throw(error.into_value(ctx)?)),
    }
}

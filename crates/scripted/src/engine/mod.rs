//! Runs a piece of work in a clean JavaScript engine, within limits.

pub mod convert;
mod jobs;
pub mod pool;
mod program;
#[allow(unsafe_code)]
mod raw;
mod watch;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
pub use jobs::settle;
pub use program::{Bundled, Program};
pub use raw::{Held, function, keep};
use rquickjs::{Ctx, Function};
use stuntbox_kit::json::shorten;
pub use watch::{Crash, Stop, Watch};

/// The stack that a thread needs to run scripts: theirs, and as much for the code around them.
pub const THREAD_STACK: usize = 2 * raw::SCRIPT_STACK;
const MAX_LOG_LINES: usize = 100;

thread_local! {
    static HAS_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Says that this thread has [`THREAD_STACK`] bytes of stack. Any other starts a thread for each script.
pub fn allow_on_this_thread() {
    HAS_STACK.set(true);
}

/// What one call of a script may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ScriptLimits {
    /// CPU time, so that no verdict depends on how busy the machine is.
    pub time: Duration,
    /// Bytes in the engine, and as many again for what the script stores and returns.
    pub memory: usize,
}

impl ScriptLimits {
    pub fn new(millis: u32, memory: usize) -> Self {
        Self { time: Duration::from_millis(millis.into()), memory }
    }
}

/// Waits for an engine of the pool, and runs `work` in it.
///
/// `work` may be halted at any point, with nothing dropped. It gives the script functions by
/// [`function`], and holds anything large by [`keep`] or as [`Held`].
pub fn run<T: Send + 'static>(
    limits: ScriptLimits,
    work: impl for<'js> Fn(&Ctx<'js>, &Rc<Watch>) -> rquickjs::Result<T> + Send,
) -> Result<T, Stop> {
    let call = move || {
        pool::with_engine(limits, |engine| engine.call(limits, &work))
            .map_err(|error| Crash::new(format!("the engine did not start: {error}")))?
    };
    if HAS_STACK.get() {
        return call();
    }
    thread::scope(|scope| {
        let started = thread::Builder::new().name("script".into()).stack_size(THREAD_STACK).spawn_scoped(scope, call);
        let thread = started.map_err(|error| Crash::new(format!("no thread could be started: {error}")))?;
        thread.join().map_err(|_| Crash::new("the engine failed"))?
    })
}

/// Ties `Date` and `Math.random` to the sandbox, and gives the script a `console`.
pub fn prepare<'js>(ctx: &Ctx<'js>, now: Timestamp, random: Function<'js>) -> rquickjs::Result<()> {
    let lines = RefCell::new(0..MAX_LOG_LINES);
    let log = function(ctx, move |line: rquickjs::String<'js>| -> rquickjs::Result<()> {
        if lines.borrow_mut().next().is_some() {
            tracing::info!("script: {}", shorten(&line.to_string_lossy()?, 2_000));
        }
        Ok(())
    })?;
    raw::environment(ctx)?.call((now.as_millisecond() as f64, random, log))
}

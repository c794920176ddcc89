//! Holds one call to its limits, and knows how it ended.
//!
//! An ending is kept here, outside the engine, so a script cannot undo it with `try` and `catch`.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::time::{Duration, Instant};

use rquickjs::{Coerced, Ctx, Error, Exception, Value};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::shorten;

use super::ScriptLimits;
use super::program::OURS;
use super::raw::{Held, thread_time};

const MAX_FRAMES: usize = 10;

/// Why a call has no result.
#[derive(Debug, Clone)]
pub enum Stop {
    /// The script said no, with `world.fail`.
    Refused(ToolError),
    Crashed(Crash),
}

/// A fault of the script's.
#[derive(Debug, Clone)]
pub struct Crash {
    pub message: String,
    /// Innermost first, each like `at create_refund (replica.js:3:9)`.
    pub frames: Vec<String>,
}

impl Crash {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), frames: Vec::new() }
    }

    /// The line of `file` at which it happened.
    pub fn line_in(&self, file: &str) -> Option<usize> {
        let line = |frame: &String| frame.rsplit_once(file)?.1.split([':', ')']).nth(1)?.parse().ok();
        self.frames.iter().find_map(line)
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.frames.iter().try_for_each(|frame| write!(f, ", {frame}"))
    }
}

impl From<Crash> for Stop {
    fn from(crash: Crash) -> Self {
        Self::Crashed(crash)
    }
}

impl Stop {
    /// For code that has no `world` to refuse with.
    pub fn into_crash(self) -> Crash {
        match self {
            Self::Refused(error) => Crash::new(error.message),
            Self::Crashed(crash) => crash,
        }
    }
}

pub struct Watch {
    pub limits: ScriptLimits,
    started: Instant,
    /// The CPU time of the script's thread at which it is late.
    pub(super) deadline: Duration,
    /// Bytes that the script has made outside the engine, where the engine's limit does not see.
    pub spent: Cell<usize>,
    ended: RefCell<Option<Stop>>,
    /// Promises that were rejected and have no handler, as far as their number goes.
    rejections: RefCell<Vec<Crash>>,
}

fn out_of_time(limits: ScriptLimits) -> String {
    format!("the script ran past its time limit of {} ms", limits.time.as_millis())
}

impl Watch {
    pub(super) fn new(limits: ScriptLimits) -> Self {
        Self {
            limits,
            started: Instant::now(),
            deadline: thread_time().saturating_add(limits.time),
            spent: Cell::new(0),
            ended: RefCell::new(None),
            rejections: RefCell::default(),
        }
    }

    /// Ends the call, unless it has ended already, and returns the exception that unwinds it.
    pub fn end(&self, ctx: &Ctx<'_>, stop: Stop) -> Error {
        self.ended.borrow_mut().get_or_insert(stop);
        Exception::throw_message(ctx, "the call has ended")
    }

    /// Ends the call as the script's fault, at the place where the script is now.
    pub fn crash(&self, ctx: &Ctx<'_>, message: impl Into<String>) -> Error {
        let here = Exception::from_message(ctx.clone(), "").ok();
        self.end(ctx, Crash { message: message.into(), frames: frames(here.as_ref()) }.into())
    }

    /// For code that a script calls, which the engine cannot interrupt.
    pub fn check(&self, ctx: &Ctx<'_>) -> rquickjs::Result<()> {
        if self.ended.borrow().is_some() {
            return Err(Exception::throw_message(ctx, "the call has ended"));
        }
        if self.is_late() { Err(self.crash(ctx, out_of_time(self.limits))) } else { Ok(()) }
    }

    pub fn spend(&self, ctx: &Ctx<'_>, bytes: usize) -> rquickjs::Result<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        if self.spent.get() > self.limits.memory { Err(self.crash(ctx, self.out_of_memory())) } else { self.check(ctx) }
    }

    pub(super) fn interrupts(&self) -> bool {
        self.is_late() || self.ended.borrow().is_some()
    }

    /// What the call comes to when its engine had to be halted.
    pub(super) fn halted(&self) -> Stop {
        self.ended.take().unwrap_or_else(|| Crash::new(out_of_time(self.limits)).into())
    }

    pub(super) fn note_rejection<'js>(&self, ctx: &Ctx<'js>, reason: Value<'js>, handled: bool) {
        if handled {
            self.rejections.borrow_mut().pop();
        } else {
            let crash = self.describe(ctx, reason);
            self.spent.set(self.spent.get().saturating_add(crash.message.len()));
            self.rejections.borrow_mut().push(crash);
        }
    }

    /// What the call comes to, given what the work returned.
    pub(super) fn judge<T>(&self, ctx: &Ctx<'_>, result: rquickjs::Result<T>) -> Result<T, Stop> {
        let thrown = ctx.catch();
        if let Some(stop) = self.ended.borrow().clone() {
            return Err(stop);
        }
        let crash = match result {
            _ if self.is_late() => Crash { message: out_of_time(self.limits), frames: frames(thrown.as_exception()) },
            Ok(value) => return self.rejections.borrow_mut().pop().map_or(Ok(value), |crash| Err(crash.into())),
            Err(Error::Exception) => self.describe(ctx, thrown),
            Err(Error::Allocation) => Crash::new(self.out_of_memory()),
            Err(Error::WouldBlock) => Crash::new("the script awaits a promise that nothing will settle"),
            Err(other) => Crash::new(other.to_string()),
        };
        Err(crash.into())
    }

    fn describe<'js>(&self, ctx: &Ctx<'js>, thrown: Value<'js>) -> Crash {
        let text = Held::new(thrown.get::<Coerced<String>>().map_or_else(|_| drop_exception(ctx), |text| text.0));
        let message = match thrown.as_exception() {
            // With no room left for an error, the engine throws null.
            _ if thrown.is_null() || *text == "InternalError: out of memory" => self.out_of_memory(),
            Some(_) => shorten(&text, 500).into_owned(),
            None => format!("the script threw {}; to refuse a call, use world.fail", shorten(&text, 500)),
        };
        Crash { message, frames: frames(thrown.as_exception()) }
    }

    fn is_late(&self) -> bool {
        // The wall clock is never behind, and is far quicker to read.
        self.started.elapsed() > self.limits.time && thread_time() > self.deadline
    }

    fn out_of_memory(&self) -> String {
        format!("the script ran past its memory limit of {} MiB", self.limits.memory as f64 / f64::from(1 << 20))
    }
}

fn drop_exception(ctx: &Ctx<'_>) -> String {
    drop(ctx.catch());
    "a value that cannot be shown".to_owned()
}

fn frames(error: Option<&Exception<'_>>) -> Vec<String> {
    let stack = error.and_then(Exception::stack).unwrap_or_default();
    let of_script = stack.lines().map(str::trim).filter(|frame| !frame.contains(OURS) && !frame.ends_with("(native)"));
    let mut frames: Vec<String> = of_script.take(MAX_FRAMES).map(|frame| shorten(frame, 200).into_owned()).collect();
    frames.dedup();
    frames
}

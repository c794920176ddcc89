//! One engine. It is set up once and saved, and is put back byte for byte after each call.
//!
//! A new engine for each call would take several times as long as the call. To clean a used one
//! would not do, since a script can hide state in any built-in object.

use std::error::Error;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::time::Duration;

use rquickjs::{Context, Ctx, Runtime, qjs};

use super::call::{self, Fixed, Running};
use super::halt;
use super::heap::Heap;
use crate::engine::{Bundled, ScriptLimits, Stop, Watch};

/// How much of a thread's stack a script may use.
pub const SCRIPT_STACK: usize = 4 << 20;
/// How much CPU time past its limit a script has to stop by itself, and so to report where it was.
pub const GRACE: Duration = Duration::from_millis(50);
/// Above the saved engine's size, so that not every call starts by collecting garbage, and below the least limit.
const FIRST_COLLECTION: usize = 640 << 10;

static ENVIRONMENT: Bundled = Bundled::new(include_str!("../environment.js"));

pub struct Instance {
    /// Dropped by hand, and only once the heap is whole again.
    engine: ManuallyDrop<(Rc<Fixed>, Context)>,
    heap: Heap,
    pub memory_limit: usize,
    was_halted: bool,
}

// SAFETY: between calls nothing else refers to the engine or counts in its `Rc`s, and `call` tells it of the new stack.
unsafe impl Send for Instance {}

impl Instance {
    pub fn new(memory_limit: usize) -> Result<Self, Box<dyn Error>> {
        let mut heap = Heap::new(memory_limit)?;
        // SAFETY: the runtime is dropped first, here and in `drop`.
        let runtime = Runtime::new_with_alloc(unsafe { heap.allocator() })?;
        let context = Context::full(&runtime)?;
        runtime.set_max_stack_size(SCRIPT_STACK);
        let fixed = context.with(|ctx| Fixed::new(&ctx, ENVIRONMENT.function(&ctx)?))?;
        runtime.run_gc();
        runtime.set_gc_threshold(FIRST_COLLECTION);
        // The engine reads 0 as no limit.
        runtime.set_memory_limit(memory_limit.max(1));
        runtime.set_interrupt_handler(Some(Box::new(|| call::watch().is_ok_and(|watch| watch.interrupts()))));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, _, reason, handled| {
            if let Ok(watch) = call::watch() {
                watch.note_rejection(&ctx, reason, handled);
            }
        })));
        heap.save();
        Ok(Self { engine: ManuallyDrop::new((Rc::new(fixed), context)), heap, memory_limit, was_halted: false })
    }

    /// It must be cleaned before it is used again.
    pub fn call<T>(
        &mut self,
        limits: ScriptLimits,
        work: &impl for<'js> Fn(&Ctx<'js>, &Rc<Watch>) -> rquickjs::Result<T>,
    ) -> Result<T, Stop> {
        let (watch, (fixed, context)) = (Rc::new(Watch::new(limits)), &*self.engine);
        let _running = Running::begin(watch.clone(), fixed.clone());
        let ran = context.with(|ctx| {
            // To drop it would touch the heap, which may be closed by then.
            let ctx = ManuallyDrop::new(ctx);
            // SAFETY: the runtime is this context's. A script may then go equally deep whoever calls it.
            unsafe { qjs::JS_UpdateStackTop(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) };
            let deadline = watch.deadline.saturating_add(GRACE);
            // SAFETY: `work` is only borrowed, and what it needs besides is in `call`.
            unsafe { halt::run_until(deadline, self.heap.addresses(), || watch.judge(&ctx, work(&ctx, &watch))) }
        });
        self.was_halted = ran.is_none();
        ran.unwrap_or_else(|| Err(watch.halted()))
    }

    /// The engine as it was saved, or none if it is better dropped for the sake of its memory.
    pub fn cleaned(self) -> Option<Self> {
        if self.was_halted || self.heap.has_grown() {
            return None;
        }
        // SAFETY: no value of a call's outlives `Context::with`.
        unsafe { self.heap.restore() };
        Some(self)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if self.heap.reopen().is_ok() {
            // SAFETY: as in `cleaned`. The engine is then whole, and is not used again.
            unsafe {
                self.heap.restore();
                ManuallyDrop::drop(&mut self.engine);
            }
        }
    }
}

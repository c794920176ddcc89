//! QuickJS, with a new context for each call.
//!
//! All that a script can reach belongs to its context, and to clean that would not do, since a script can hide state
//! in any built-in object. The runtime beneath is only an allocator and a queue of jobs. It serves the next call too,
//! but only if the call has left nothing in it.

use rquickjs::allocator::RustAllocator;
use rquickjs::{Context, Ctx, Result, Runtime};

use super::{environment, errors, watch};

/// How much of its thread's stack a script may use.
pub const SCRIPT_STACK: usize = 4 << 20;
/// Above a new engine's size, so that not every call starts by collecting garbage, and below the least limit.
const FIRST_COLLECTION: usize = 640 << 10;
/// A runtime's tables never shrink, and what they take is lost to the next script.
const MOST_GROWTH: i64 = 64 << 10;

pub struct Engine {
    runtime: Runtime,
    /// It runs nothing. While it lives, the runtime keeps the names and shapes of the built-in objects.
    _template: Context,
    /// The runtime's objects and bytes before any call.
    at_first: (i64, i64),
}

impl Engine {
    pub fn new() -> Result<Self> {
        let runtime = Runtime::new_with_alloc(RustAllocator)?;
        runtime.set_max_stack_size(SCRIPT_STACK);
        runtime.set_interrupt_handler(Some(Box::new(watch::must_stop)));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(errors::on_rejection)));
        let template = Context::full(&runtime)?;
        Ok(Self { at_first: contents(&runtime), runtime, _template: template })
    }

    /// It must be cleared before it runs anything else.
    pub fn run<T>(&self, memory_limit: usize, work: impl FnOnce(&Ctx<'_>) -> T) -> Result<T> {
        // The engine reads 0 as no limit.
        self.runtime.set_memory_limit(memory_limit.max(1));
        self.runtime.set_gc_threshold(FIRST_COLLECTION);
        Context::full(&self.runtime)?.with(|ctx| {
            errors::observe(&ctx)?;
            let result = work(&ctx);
            environment::release(&ctx);
            Ok(result)
        })
    }

    pub fn cleared(self) -> Result<Self> {
        let ((objects, bytes), (first_objects, first_bytes)) = (contents(&self.runtime), self.at_first);
        let is_clear = objects == first_objects && bytes <= first_bytes + MOST_GROWTH && !self.runtime.is_job_pending();
        if is_clear { Ok(self) } else { Self::new() }
    }
}

/// The objects and bytes that are left when the garbage has been collected.
fn contents(runtime: &Runtime) -> (i64, i64) {
    runtime.run_gc();
    let usage = runtime.memory_usage();
    (usage.obj_count, usage.malloc_size)
}

//! QuickJS, with a new context for each call.
//!
//! All that a script can reach belongs to its context, and to clean that would not do, since a script can hide state
//! in any built-in object. The runtime beneath is only an allocator and a queue of jobs. It serves the next call too,
//! but only if the call has left nothing in it.

use rquickjs::allocator::RustAllocator;
use rquickjs::context::intrinsic::{Date, Eval, Json, MapSet, Promise, Proxy, RegExp, WeakRef};
use rquickjs::{Context, Ctx, Result, Runtime};

use super::{environment, errors, watch};

/// How much of its thread's stack a script may use.
pub const SCRIPT_STACK: usize = 4 << 20;
/// Above a new engine's size, so that not every call starts by collecting garbage, and below the least limit.
const FIRST_COLLECTION: usize = 640 << 10;
/// A runtime's tables never shrink, and what they take is lost to the next script.
const MOST_GROWTH: i64 = 64 << 10;

/// Which built-in objects a context has. To make them is most of the cost of a short call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuiltIns {
    All,
    /// Without typed arrays, their buffers and base64, which are a quarter of the cost.
    NoBinary,
}

impl BuiltIns {
    /// A module reaches a global only by its name, by `globalThis`, or by code that it makes from text.
    pub fn for_module(source: &str) -> Self {
        let names = ["8Array", "16Array", "32Array", "64Array", "ClampedArray", "ArrayBuffer", "DataView", "Atomics"];
        let base64 = ["atob", "btoa", "DOMException"];
        let other_ways = ["globalThis", "eval", "Function", "constructor", "\\u"];
        let mut words = names.iter().chain(&base64).chain(&other_ways);
        if words.any(|word| source.contains(word)) { Self::All } else { Self::NoBinary }
    }
}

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
        let template = context(&runtime, BuiltIns::NoBinary)?;
        Ok(Self { at_first: contents(&runtime), runtime, _template: template })
    }

    /// It must be cleared before it runs anything else.
    pub fn run<T>(&self, built_ins: BuiltIns, memory_limit: usize, work: impl FnOnce(&Ctx<'_>) -> T) -> Result<T> {
        // The engine reads 0 as no limit.
        self.runtime.set_memory_limit(memory_limit.max(1));
        self.runtime.set_gc_threshold(FIRST_COLLECTION);
        context(&self.runtime, built_ins)?.with(|ctx| {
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

fn context(runtime: &Runtime, built_ins: BuiltIns) -> Result<Context> {
    match built_ins {
        BuiltIns::All => Context::full(runtime),
        BuiltIns::NoBinary => Context::custom::<(Date, Eval, RegExp, Json, Proxy, MapSet, Promise, WeakRef)>(runtime),
    }
}

/// The objects and bytes that are left when the garbage has been collected.
fn contents(runtime: &Runtime) -> (i64, i64) {
    runtime.run_gc();
    let usage = runtime.memory_usage();
    (usage.obj_count, usage.malloc_size)
}

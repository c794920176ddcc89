//! The one module of stuntbox with `unsafe` code. It does two things that QuickJS has no safe way to:
//! it puts an engine back byte for byte after each call, and it halts one that does not stop when asked.

mod call;
#[cfg_attr(not(unix), path = "halt_never.rs")]
mod halt;
mod heap;
mod instance;

use std::sync::Arc;

pub use call::{Held, environment, function, keep};
pub use halt::{Thread, thread_time};
pub use instance::{GRACE, Instance, SCRIPT_STACK};
use rquickjs::module::{Declared, WriteOptions};
use rquickjs::{Ctx, Error, Module, Result, qjs};

/// A compiled module. To parse a few pages of source for every call would cost more than the call.
#[derive(Debug, Clone)]
pub struct Bytecode(Arc<[u8]>);

impl Bytecode {
    pub fn of(module: &Module<'_>) -> Result<Self> {
        Ok(Self(module.write(WriteOptions::default())?.into()))
    }

    pub fn load<'js>(&self, ctx: &Ctx<'js>) -> Result<Module<'js, Declared>> {
        // SAFETY: the engine trusts bytecode, and these bytes are its own writing. It copies what it reads.
        unsafe { Module::load(ctx.clone(), &self.0) }
    }
}

/// Runs a promise's job, and returns whether there was one.
///
/// rquickjs's own ways keep a failed job's exception outside the heap, where it would outlast the call.
pub fn run_next_job(ctx: &Ctx<'_>) -> Result<bool> {
    let mut of_job = std::ptr::null_mut();
    // SAFETY: a `Ctx` stands for the use of its runtime. The context of the job is only lent.
    match unsafe { qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), &raw mut of_job) } {
        ..0 => Err(Error::Exception),
        ran => Ok(ran > 0),
    }
}

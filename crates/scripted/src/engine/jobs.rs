//! Promises, and the jobs that settle them.

use rquickjs::{Ctx, Error, Promise, Result, Value};

use super::raw::run_next_job;

/// The value, or what it resolves to. Work that the script started and did not await is done too.
pub fn settle<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Value<'js>> {
    let value = match value.as_promise() {
        Some(promise) => finish(ctx, promise)?,
        None => value,
    };
    while run_next_job(ctx)? {}
    Ok(value)
}

pub(super) fn finish<'js>(ctx: &Ctx<'js>, promise: &Promise<'js>) -> Result<Value<'js>> {
    loop {
        if let Some(result) = promise.result() {
            return result;
        }
        if !run_next_job(ctx)? {
            return Err(Error::WouldBlock);
        }
    }
}

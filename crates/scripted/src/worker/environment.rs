//! Takes out of the language whatever differs from run to run or from machine to machine, and adds `console`.
//!
//! To parse our own JavaScript would cost more than most calls, so `Date` and `console` are made when first named.

use jiff::Timestamp;
use rquickjs::object::{Accessor, Property};
use rquickjs::{Ctx, Error, Function, Module, Object, Result, Value};
use stuntbox_kit::json::shorten;

use super::errors::OURS;
use super::{link, watch};
use crate::protocol::Report;

/// Ties `Date` and `Math.random` to the sandbox.
pub fn prepare<'js>(ctx: &Ctx<'js>, now: Timestamp, random: Function<'js>) -> Result<()> {
    let globals = ctx.globals();
    globals.remove("performance")?;
    globals.get::<_, Object<'js>>("Math")?.set("random", random)?;
    // A closure must hold no value of the engine's, whose garbage collector could not see it there.
    ctx.store_userdata(globals.get::<_, Function<'js>>("Date")?).map_err(|_| Error::Unknown)?;
    lazy_global(ctx, "Date", move |ctx| date(ctx, now))?;
    lazy_global(ctx, "console", console)
}

/// Lets go of what [`prepare`] has left with the runtime.
pub fn release(ctx: &Ctx<'_>) {
    let _ = ctx.remove_userdata::<Function<'_>>();
}

/// The default export of a module of our own.
pub fn our_function<'js>(ctx: &Ctx<'js>, source: &str) -> Result<Function<'js>> {
    let (module, done) = Module::declare(ctx.clone(), OURS, source)?.eval()?;
    done.finish::<()>()?;
    module.get("default")
}

fn lazy_global<'js>(
    ctx: &Ctx<'js>,
    name: &'static str,
    make: impl Fn(&Ctx<'js>) -> Result<Value<'js>> + 'js,
) -> Result<()> {
    let set = move |ctx: Ctx<'js>, value: Value<'js>| ctx.globals().prop(name, Property::from(value).writable());
    let get = move |ctx: Ctx<'js>| -> Result<Value<'js>> {
        let value = make(&ctx)?;
        // If the script has frozen the global object, the value is made each time.
        let _ = set(ctx.clone(), value.clone()).map_err(|_| ctx.catch());
        Ok(value)
    };
    ctx.globals().prop(name, Accessor::new(get, set).configurable())
}

fn date<'js>(ctx: &Ctx<'js>, now: Timestamp) -> Result<Value<'js>> {
    let host_date = ctx.userdata::<Function<'js>>().map(|date| date.clone());
    our_function(ctx, include_str!("date.js"))?.call((host_date, now.as_millisecond() as f64))
}

fn console<'js>(ctx: &Ctx<'js>) -> Result<Value<'js>> {
    let log = |line: rquickjs::String<'js>| -> Result<()> {
        if watch::may_log() {
            link::send::<()>(&Report::Log(shorten(&line.to_string_lossy()?, 2_000).into_owned()));
        }
        Ok(())
    };
    our_function(ctx, include_str!("console.js"))?.call((Function::new(ctx.clone(), log)?,))
}

//! Sees every exception as it is thrown, and puts what went wrong into words.
//!
//! QuickJS tells of a full stack or a full heap with an exception that a script can catch. One that turned it into
//! `world.fail` would blame the agent. The only safe way to see an exception first is `Error.prepareStackTrace`,
//! so that hook is ours, and it also has to write `error.stack`.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::object::Property;
use rquickjs::{Array, Coerced, Ctx, Error, Exception, FromJs, Function, Object, Result, Undefined, Value};
use stuntbox_kit::json::shorten;

use super::watch;
use crate::limits::Limit;
use crate::stop::Crash;

/// The file name of our own modules. Their frames are left out of a script's stack.
pub const OURS: &str = "<stuntbox>";
const HOOK: &str = "prepareStackTrace";
const MAX_FRAMES: usize = 10;

pub fn observe(ctx: &Ctx<'_>) -> Result<()> {
    let class: Object<'_> = ctx.globals().get(PredefinedAtom::Error)?;
    class.set(HOOK, Function::new(ctx.clone(), on_exception)?)?;
    // The engine keeps the hook, and what a script assigns now goes to a plain property.
    class.prop(HOOK, Property::from(Undefined).writable().configurable())?;
    // The engine's own would store what the hook returns.
    class.set("captureStackTrace", Function::new(ctx.clone(), capture_stack)?)
}

/// It must return `undefined`. Once the engine has been given a stack, it leaves out the hook for some exceptions.
fn on_exception<'js>(ctx: Ctx<'js>, thrown: Value<'js>, sites: Value<'js>) -> Result<()> {
    if has_ended_with(&ctx, &thrown) {
        // At the very end of the stack this fails, but the hook comes again for each frame that is unwound.
        watch::locate_crash(|| frames(&stack_text(&sites).unwrap_or_default()));
        return Ok(());
    }
    let Some(error) = thrown.as_exception() else { return Ok(()) };
    if !error.get::<_, Value<'js>>(PredefinedAtom::Stack)?.is_undefined() {
        return Ok(());
    }
    match scripts_own_hook(&ctx) {
        Some(hook) => set_stack(error, hook.call((thrown.clone(), sites))?),
        None => set_stack(error, rquickjs::String::from_str(ctx, &stack_text(&sites)?)?.into_value()),
    }
}

fn scripts_own_hook<'js>(ctx: &Ctx<'js>) -> Option<Function<'js>> {
    ctx.globals().get::<_, Object<'js>>(PredefinedAtom::Error).ok()?.get::<_, Value<'js>>(HOOK).ok()?.into_function()
}

fn capture_stack<'js>(ctx: Ctx<'js>, target: Object<'js>) -> Result<()> {
    set_stack(&target, Exception::from_message(ctx, "")?.get(PredefinedAtom::Stack)?)
}

fn set_stack<'js>(error: &Object<'js>, stack: Value<'js>) -> Result<()> {
    error.prop(PredefinedAtom::Stack, Property::from(stack).writable().configurable())
}

pub fn on_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    let promise = BuildHasherDefault::<DefaultHasher>::default().hash_one(promise);
    if is_handled {
        watch::note_handler(promise);
    } else if !has_ended_with(&ctx, &reason) {
        watch::note_rejection(promise, || describe(&ctx, &reason));
    }
}

/// The crash that a task's error stands for, unless the call has ended in another way.
pub fn explain(ctx: &Ctx<'_>, error: Error) -> Crash {
    let thrown = ctx.catch();
    match error {
        Error::Exception if has_ended_with(ctx, &thrown) => Crash::new("the call has ended"),
        Error::Exception => describe(ctx, &thrown),
        Error::Allocation => watch::limits().passed(Limit::Memory),
        Error::WouldBlock => Crash::new("the script awaits a promise that nothing will settle"),
        other => Crash::new(other.to_string()),
    }
}

/// Ends the call if `thrown` tells of a limit, and returns whether the call has ended.
fn has_ended_with<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>) -> bool {
    watch::has_ended() || limit_behind(ctx, thrown).map(watch::pass).is_some()
}

fn limit_behind<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>) -> Option<Limit> {
    let is_full = or_none(ctx, rquickjs::String::from_str(ctx.clone(), &" ".repeat(512))).is_none();
    // With no room left for an error, the engine throws null. It may since have freed what it was building, so
    // a null is taken for the script's own only while it is too early for anything else.
    if is_full || thrown.is_null() && watch::could_have_filled_the_engine() {
        return Some(Limit::Memory);
    }
    let error = thrown.as_exception()?;
    let text = |key| or_none(ctx, error.get::<_, String>(key));
    match (text(PredefinedAtom::Name)?.as_str(), text(PredefinedAtom::Message)?.as_str()) {
        ("RangeError", "Maximum call stack size exceeded") | ("SyntaxError", "stack overflow") => Some(Limit::Stack),
        // The last two are what is left of the message when there was no room for it.
        ("InternalError", "out of memory" | "out of memory in regexp execution" | "Invalid error message" | "") => {
            Some(Limit::Memory)
        }
        _ => None,
    }
}

fn describe<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>) -> Crash {
    let text = or_none(ctx, thrown.get::<Coerced<String>>());
    let text = shorten(text.as_ref().map_or("a value that cannot be shown", |text| &text.0), 500);
    match thrown.as_exception() {
        Some(error) => {
            let stack = or_none(ctx, error.get::<_, String>(PredefinedAtom::Stack));
            Crash { message: text.into_owned(), frames: frames(&stack.unwrap_or_default()) }
        }
        None => Crash::new(format!("the script threw {text}; to refuse a call, use world.fail")),
    }
}

/// Also drops the exception behind a failure.
fn or_none<T>(ctx: &Ctx<'_>, result: Result<T>) -> Option<T> {
    result.map_err(|_| ctx.catch()).ok()
}

/// A list of call sites, as the engine itself would write it.
fn stack_text<'js>(sites: &Value<'js>) -> Result<String> {
    let mut text = String::new();
    for site in sites.get::<Array<'js>>()?.iter::<Object<'js>>() {
        let site = site?;
        let name = call_method::<Option<String>>(&site, "getFunctionName")?;
        let place = match call_method::<Option<String>>(&site, "getFileName")? {
            Some(file) => {
                let line: i32 = call_method(&site, "getLineNumber")?;
                format!("{file}:{line}:{}", call_method::<i32>(&site, "getColumnNumber")?)
            }
            None => "native".to_owned(),
        };
        let _ = writeln!(text, "    at {} ({place})", name.as_deref().unwrap_or("<anonymous>"));
    }
    Ok(text)
}

fn call_method<'js, T: FromJs<'js>>(object: &Object<'js>, name: &str) -> Result<T> {
    object.get::<_, Function<'js>>(name)?.call((This(object.clone()),))
}

fn frames(stack: &str) -> Vec<String> {
    let of_script = stack.lines().map(str::trim).filter(|frame| !frame.contains(OURS) && !frame.ends_with("(native)"));
    let mut frames: Vec<String> = of_script.take(MAX_FRAMES).map(|frame| shorten(frame, 200).into_owned()).collect();
    frames.dedup();
    frames
}

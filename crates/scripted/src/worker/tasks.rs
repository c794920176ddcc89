//! What a worker does with its engine, for each kind of task.

use std::cell::Cell;
use std::rc::Rc;

use jiff::Timestamp;
use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Function, Module, Object, Result, Type};
use serde_json::Value;
use stuntbox_kit::json::show;
use stuntbox_kit::random_fraction;

use super::convert::{from_js, to_js};
use super::records::Records;
use super::replica::Replica;
use super::world::World;
use super::{Replicas, check, environment, watch};
use crate::protocol::{CHECK_FILE, CheckCall, SCRIPT_FILE, Task, ToolCall};

pub fn run(ctx: &Ctx<'_>, task: Task, replicas: &Replicas) -> Result<Value> {
    match task {
        Task::Exports { source } => exports(ctx, source),
        Task::Tool(call) => tool(ctx, &replicas[&call.program], call),
        Task::Parse { source } => Module::declare(ctx.clone(), CHECK_FILE, &*source).map(|_| Value::Null),
        Task::Check(call) => verdict(ctx, call).map(Value::from),
    }
}

fn exports(ctx: &Ctx<'_>, source: String) -> Result<Value> {
    environment::prepare(ctx, Timestamp::UNIX_EPOCH, Function::new(ctx.clone(), || 0.5)?)?;
    let exports = start(Module::declare(ctx.clone(), SCRIPT_FILE, source)?)?;
    let exports = exports.props::<String, rquickjs::Value<'_>>().collect::<Result<Vec<_>>>()?;
    Ok(exports.into_iter().filter(|(_, value)| value.is_function()).map(|(name, _)| name).collect())
}

fn tool(ctx: &Ctx<'_>, replica: &Rc<Replica>, call: ToolCall) -> Result<Value> {
    let world = Rc::new(World::new(replica.clone(), call.tool, call.may_write, Records::new(call.sent)));
    let methods = world.to_js(ctx, call.now)?;
    environment::prepare(ctx, call.now, methods.get("random")?)?;
    let module = watch::off_the_clock(|| Module::declare(ctx.clone(), SCRIPT_FILE, replica.source()))?;
    let function: Function<'_> = start(module)?.get(&*call.function)?;
    let returned = settle(ctx, function.call((to_js(ctx, call.args.text())?, methods))?)?;
    let result = from_js("the result", &returned)?;
    world.finish();
    Ok(result)
}

fn verdict(ctx: &Ctx<'_>, call: CheckCall) -> Result<bool> {
    let draws = Cell::new(0);
    let random = move || random_fraction(&[draws.replace(draws.get() + 1)]);
    environment::prepare(ctx, call.now, Function::new(ctx.clone(), random)?)?;
    check::expose_variables(ctx, call.collections)?;
    let mut options = EvalOptions::default();
    options.filename = Some(CHECK_FILE.to_owned());
    let value = settle(ctx, ctx.eval_with_options(&*call.source, options)?)?;
    // To take a list or a text for true would pass a check that forgot its comparison.
    let found = match (value.as_bool(), value.type_of()) {
        (Some(verdict), _) => return Ok(verdict),
        (_, Type::Undefined) => "undefined".to_owned(),
        _ => show(&from_js("the value", &value)?),
    };
    Err(watch::crash(ctx, format!("it came to {found}, not to true or false")))
}

/// Runs a module's top level, and returns its exports.
fn start(module: Module<'_>) -> Result<Object<'_>> {
    let (module, done) = module.eval()?;
    done.finish::<()>()?;
    module.namespace()
}

/// The value, or what it resolves to. Work that the script started and did not await is done too.
fn settle<'js>(ctx: &Ctx<'js>, value: rquickjs::Value<'js>) -> Result<rquickjs::Value<'js>> {
    let value = match value.as_promise() {
        Some(promise) => promise.finish()?,
        None => value,
    };
    match ctx.drain_jobs() {
        Ok(()) => Ok(value),
        Err(failed) => Err(ctx.throw(failed.into_value(ctx)?)),
    }
}

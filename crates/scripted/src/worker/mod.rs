//! The worker's side: a process that runs one call at a time, each in a new engine.
//!
//! To clean a used engine would not do, since a script can hide state in any built-in object. The worker ends
//! when the server does, and after a call that passed a limit or made it grow, which gives all its memory back.

mod ask;
mod check;
mod convert;
mod environment;
mod errors;
mod link;
mod records;
mod replica;
mod tasks;
mod upcoming;
mod watch;
mod world;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;
use std::{env, panic, process, thread};

use cpu_time::ProcessTime;
use replica::Replica;
use rquickjs::allocator::RustAllocator;
use rquickjs::{Context, Runtime};

use crate::limits::ScriptLimits;
use crate::protocol::{Json, Order, Task, WORKER_ARGUMENT};

/// How much stack a script may use. Its thread has as much again for the code around it.
const SCRIPT_STACK: usize = 4 << 20;
/// Above a new engine's size, so that not every call starts by collecting garbage, and below the least limit.
const FIRST_COLLECTION: usize = 640 << 10;
/// A worker that holds so much more memory than at its start is not kept.
const MOST_GROWTH: usize = 24 << 20;
/// A call that is quicker cannot have taken much memory, so it is spared the measuring.
const QUICK: Duration = Duration::from_millis(1);

/// Never returns if this process was started as a worker. It must come before anything else in `main`.
///
/// A test program has no `main` of its own, but takes the worker's argument, `script_worker`, for a filter. So it
/// calls this from a test that has those words in its name.
pub fn be_a_worker_if_asked() {
    if !env::args_os().skip(1).eq([WORKER_ARGUMENT]) {
        return;
    }
    // Linux would otherwise list it as `exe`.
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/comm", "stuntbox-script");
    panic::set_hook(Box::new(|panic| die(&panic.to_string())));
    let watchdog = thread::current();
    let work = move || {
        let Err(error) = serve(&watchdog);
        die(&format!("the engine did not start: {error}"))
    };
    match thread::Builder::new().name("script".into()).stack_size(2 * SCRIPT_STACK).spawn(work) {
        Ok(_) => watch::stand_guard(),
        Err(error) => die(&format!("no thread could be started: {error}")),
    }
}

fn die(why: &str) -> ! {
    link::last_words(why);
    process::exit(1)
}

fn serve(watchdog: &thread::Thread) -> rquickjs::Result<std::convert::Infallible> {
    let (mut replicas, first_size) = (Replicas::new(), resident_bytes());
    loop {
        // It is made before the order is read, and so often while the server is busy with something else.
        let engine = new_engine()?;
        let (limits, task) = next_task(&mut replicas);
        let began = ProcessTime::now();
        // The engine reads 0 as no limit.
        engine.runtime().set_memory_limit(limits.memory.max(1));
        watch::begin(limits);
        watchdog.unpark();
        let ran = engine.with(|ctx| tasks::run(&ctx, task, &replicas).map_err(|error| errors::explain(&ctx, error)));
        let (ending, has_passed_a_limit) = watch::finish(ran);
        let has_grown = began.elapsed() > QUICK && resident_bytes() > first_size + MOST_GROWTH;
        link::done(ending.map(|result| Json::of(&result)), has_passed_a_limit || has_grown);
    }
}

/// By the number of their program.
type Replicas = HashMap<u64, Rc<Replica>>;

fn next_task(replicas: &mut Replicas) -> (ScriptLimits, Task) {
    loop {
        match link::next_order() {
            Order::Learn(program) => drop(replicas.insert(program.number, Rc::new(Replica::new(program)))),
            Order::Run(limits, task) => return (limits, task),
        }
    }
}

fn new_engine() -> rquickjs::Result<Context> {
    let runtime = Runtime::new_with_alloc(RustAllocator)?;
    runtime.set_max_stack_size(SCRIPT_STACK);
    runtime.set_gc_threshold(FIRST_COLLECTION);
    runtime.set_interrupt_handler(Some(Box::new(watch::must_stop)));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(errors::on_rejection)));
    let context = Context::full(&runtime)?;
    context.with(|ctx| errors::observe(&ctx))?;
    Ok(context)
}

fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem)
}

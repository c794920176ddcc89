//! The worker's side: a process that runs one call at a time, each in a new engine.
//!
//! It ends when the server does, and after a call that passed a limit or made it grow, which gives all its memory back.

mod ask;
mod check;
mod convert;
mod engine;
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
use engine::{Engine, SCRIPT_STACK};
use replica::Replica;

use crate::limits::ScriptLimits;
use crate::protocol::{Json, Order, Task, WORKER_ARGUMENT};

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
    // It has as much stack again for the code around the script.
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
    let mut engine = Engine::new()?;
    loop {
        let (limits, task) = next_task(&mut replicas);
        let began = ProcessTime::now();
        let (ending, has_passed_a_limit) = engine.run(limits.memory, |ctx| {
            watch::begin(limits);
            watchdog.unpark();
            watch::finish(tasks::run(ctx, task, &replicas).map_err(|error| errors::explain(ctx, error)))
        })?;
        let has_grown = began.elapsed() > QUICK && resident_bytes() > first_size + MOST_GROWTH;
        link::done(ending.map(|result| Json::of(&result)), has_passed_a_limit || has_grown);
        engine = engine.cleared()?;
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

fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem)
}

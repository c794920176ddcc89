//! The threads that scripts run on. No job waits for another, so a slow script delays only itself.

use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, thread};

pub const STACK: usize = 16 << 20;
const MAX_IDLE: usize = 32;

type Job = Box<dyn FnOnce() + Send>;

fn idle() -> MutexGuard<'static, Vec<Sender<Job>>> {
    static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn spawn(job: Job) -> io::Result<()> {
    let waiting = idle().pop();
    match waiting {
        Some(thread) => thread.send(job).map_err(|_| io::ErrorKind::BrokenPipe.into()),
        None => thread::Builder::new().name("script".into()).stack_size(STACK).spawn(|| serve(job)).map(drop),
    }
}

fn serve(first: Job) {
    let (sender, jobs) = mpsc::channel();
    let mut next = Some(first);
    while let Some(job) = next {
        job();
        let mut waiting = idle();
        if waiting.len() >= MAX_IDLE {
            return;
        }
        waiting.push(sender.clone());
        drop(waiting);
        next = jobs.recv().ok();
    }
}

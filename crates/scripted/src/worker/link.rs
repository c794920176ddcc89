//! The worker's ends of its pipes. When either fails the server has gone, and the worker ends on the spot.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, BufWriter, Stderr, StdinLock, Write};
use std::process;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::{BUFFER_BYTES, Json, Order, Report, Trailer, write_line};
use crate::stop::Stop;

thread_local! {
    static INPUT: RefCell<BufReader<StdinLock<'static>>> =
        RefCell::new(BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock()));
}

fn output() -> MutexGuard<'static, BufWriter<Stderr>> {
    static OUTPUT: LazyLock<Mutex<BufWriter<Stderr>>> =
        LazyLock::new(|| Mutex::new(BufWriter::with_capacity(BUFFER_BYTES, io::stderr())));
    OUTPUT.lock().unwrap_or_else(PoisonError::into_inner)
}

fn or_exit<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|_| process::exit(0))
}

/// It goes out with the next report that cannot wait.
pub fn send<R: Serialize>(report: &Report<R>) {
    or_exit(write_line(&mut *output(), report));
}

pub fn send_now<R: Serialize>(report: &Report<R>) {
    send(report);
    or_exit(output().flush());
}

pub fn done(ending: Result<Json, Stop>, worker_ends: bool) {
    send_now::<()>(&Report::Done { ending, worker_ends });
    if worker_ends {
        process::exit(0);
    }
}

/// One line that is no report, for the server's message.
pub fn last_words(why: &str) {
    let _ = writeln!(io::stderr(), "{}", why.replace('\n', " "));
}

pub fn next_order() -> Order {
    read(&mut String::new())
}

/// Gives each value of the answer to `take`, until that fails. The rest is read all the same.
pub fn receive<E>(mut take: impl FnMut(&str) -> Result<(), E>) -> (Result<(), E>, Trailer) {
    let (mut line, mut taken) = (String::new(), Ok(()));
    while !read_line(&mut line).is_empty() {
        taken = taken.and_then(|()| take(&line));
    }
    (taken, read(&mut line))
}

/// For what the server has written from the same type.
pub fn parse<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).expect("the server and its worker are one program")
}

fn read<T: DeserializeOwned>(line: &mut String) -> T {
    parse(read_line(line))
}

fn read_line(line: &mut String) -> &str {
    line.clear();
    or_exit(INPUT.with_borrow_mut(|input| input.read_line(line)));
    if line.pop() != Some('\n') {
        process::exit(0);
    }
    line
}

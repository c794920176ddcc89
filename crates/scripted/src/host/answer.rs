//! Answers to a worker's questions, and the time that they take.

use std::io::{self, BufWriter, Write};
use std::process::ChildStdin;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use serde::Serialize;

use crate::protocol::{Trailer, write_line};

/// Why an answer was left unfinished.
pub enum Cut {
    OutOfTime,
    WorkerEnded,
}

impl From<io::Error> for Cut {
    fn from(_: io::Error) -> Self {
        Self::WorkerEnded
    }
}

/// Writes the answers of one call. They flow as they are made, so the server never holds a long one whole.
pub struct Answer<'a> {
    to: &'a mut BufWriter<ChildStdin>,
    limit: Duration,
    began: ThreadTime,
    /// The thread cannot have used up its time before this. The wall clock is far quicker to read.
    safe_until: Instant,
}

impl<'a> Answer<'a> {
    pub fn new(to: &'a mut BufWriter<ChildStdin>, limit: Duration) -> Self {
        Self { to, limit, began: ThreadTime::now(), safe_until: Instant::now() + limit }
    }

    /// The whole of an answer that is one value.
    pub fn is(&mut self, value: &impl Serialize) -> Result<(), Cut> {
        write_line(&mut self.to, value)?;
        self.end(false)
    }

    /// The whole of an answer that is many values.
    pub fn is_each(&mut self, values: impl Iterator<Item: Serialize>) -> Result<(), Cut> {
        for value in values {
            self.check_time()?;
            write_line(&mut self.to, &value)?;
        }
        self.end(false)
    }

    pub fn decline(&mut self) -> Result<(), Cut> {
        self.end(true)
    }

    pub fn check_time(&mut self) -> Result<(), Cut> {
        if Instant::now() > self.safe_until {
            let left = self.limit.checked_sub(self.began.elapsed()).ok_or(Cut::OutOfTime)?;
            self.safe_until = Instant::now() + left;
        }
        Ok(())
    }

    fn end(&mut self, is_declined: bool) -> Result<(), Cut> {
        self.to.write_all(b"\n")?;
        write_line(&mut self.to, &Trailer { server_time: self.began.elapsed(), is_declined })?;
        Ok(self.to.flush()?)
    }
}

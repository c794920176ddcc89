//! The server's side of a call: it gives the task to a worker, and answers the worker until that is done.
//!
//! The worker holds itself to the limits. The server does only work that is quick for each record, and looks
//! at its own CPU time between records, so nothing that a script asks of it outlasts the limit either.

mod answer;
mod pool;
mod read_ahead;
mod store;

use std::io::{BufRead, Write};
use std::sync::Arc;

pub use answer::{Answer, Cut};
use pool::Worker;
use read_ahead::Table;
pub use read_ahead::sent_with_call;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use store::Store;
use stuntbox_kit::World;

use crate::limits::{Limit, ScriptLimits};
use crate::protocol::{Order, Program, Report, Task, write_line};
use crate::stop::Stop;

pub struct Call<'a> {
    limits: ScriptLimits,
    order: Order,
    program: Option<&'a Arc<Program>>,
    tables: Vec<Table<'a>>,
    /// Whether a worker has said anything of this call.
    has_begun: bool,
}

impl<'a> Call<'a> {
    pub fn new(limits: ScriptLimits, task: Task) -> Self {
        Self { limits, order: Order::Run(limits, task), program: None, tables: Vec::new(), has_begun: false }
    }

    pub fn of_program(self, program: &'a Arc<Program>) -> Self {
        Self { program: Some(program), ..self }
    }

    /// The task's tables, each as a world and the name of a collection in it.
    pub fn reading(self, tables: impl IntoIterator<Item = (&'a World, &'a str)>) -> Self {
        Self { tables: tables.into_iter().map(|(world, name)| Table::new(world, name)).collect(), ..self }
    }

    /// For a task that requests nothing.
    pub fn run_alone(self) -> Result<Value, Stop> {
        self.run(|(), _| Ok(()))
    }

    pub fn run<R: DeserializeOwned>(
        mut self,
        mut serve: impl FnMut(R, &mut Answer<'_>) -> Result<(), Cut>,
    ) -> Result<Value, Stop> {
        match self.run_in(pool::take().map_or_else(Worker::start, Ok)?, &mut serve) {
            // The worker may have been killed while it was idle. The call has had no effect yet.
            Err(Stop::Lost(_)) if !self.has_begun => self.run_in(Worker::start()?, &mut serve),
            ending => ending,
        }
    }

    fn run_in<R: DeserializeOwned>(
        &mut self,
        mut worker: Worker,
        serve: &mut impl FnMut(R, &mut Answer<'_>) -> Result<(), Cut>,
    ) -> Result<Value, Stop> {
        // A write fails only if the worker has ended, and then its last report, or the lack of one, says why.
        let _ = self.send_order(&mut worker);
        let mut answer = Answer::new(&mut worker.input, self.limits.time);
        let mut line = Vec::new();
        loop {
            line.clear();
            let _ = worker.output.read_until(b'\n', &mut line);
            let Ok(report) = serde_json::from_slice(&line) else { return Err(worker.lost(&line)) };
            self.has_begun = true;
            let served = match report {
                Report::Alive => continue,
                Report::Log(text) => {
                    tracing::info!("script: {text}");
                    continue;
                }
                Report::Get { table, id, read_ahead } => answer.is(&self.tables[table.0].find(&id, read_ahead)),
                Report::Request(request) => serve(request, &mut answer),
                Report::Done { ending, worker_ends } => {
                    if !worker_ends {
                        pool::put_back(worker);
                    }
                    return ending.map(|result| result.value());
                }
            };
            if let Err(Cut::OutOfTime) = served {
                return Err(self.limits.passed(Limit::Time).into());
            }
        }
    }

    fn send_order(&self, worker: &mut Worker) -> std::io::Result<()> {
        if let Some(program) = self.program.filter(|program| worker.programs.insert(program.number)) {
            write_line(&mut worker.input, &Order::Learn(program.clone()))?;
        }
        write_line(&mut worker.input, &self.order)?;
        worker.input.flush()
    }
}

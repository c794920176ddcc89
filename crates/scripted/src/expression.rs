//! The JavaScript of a `script` check: true or false of a finished run.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use stuntbox_kit::{Problem, World};

use crate::ScriptLimits;
use crate::host::Call;
use crate::protocol::{CHECK_FILE, CheckCall, CheckRequest, Task};
use crate::stop::Stop;

/// One expression, or statements that end in one.
#[derive(Debug, Clone)]
pub struct Expression {
    source: Arc<str>,
    limits: ScriptLimits,
}

/// What an expression can see.
#[derive(Debug, Clone)]
pub struct RunView {
    pub state: World,
    pub before: World,
    pub changes: Value,
    pub calls: Value,
    pub answer: Option<String>,
    pub now: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoVerdict {
    /// It read `answer`, and the run has none.
    NoAnswer,
    /// It threw, ran past a limit, or came to something other than true or false.
    Failed(String),
}

impl Expression {
    /// Finds syntax errors, and runs nothing.
    pub fn compile(source: &str, limits: ScriptLimits) -> Result<Self, Problem> {
        if source.trim().is_empty() {
            return Err(Problem::new("is empty; write an expression such as changes.length === 1"));
        }
        let source: Arc<str> = source.into();
        match Call::new(limits, Task::Parse { source: source.clone() }).run_alone() {
            Ok(_) => Ok(Self { source, limits }),
            Err(Stop::Crashed(crash)) => {
                let line = crash.line_in(CHECK_FILE).map(|line| format!(" on its line {line}")).unwrap_or_default();
                Err(Problem::new(format!("is not a JavaScript expression: {}{line}", crash.message)))
            }
            Err(lost) => Err(Problem::new(format!("could not be read: {lost}"))),
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn holds(&self, run: RunView) -> Result<bool, NoVerdict> {
        let names = || run.state.tables().iter().map(|table| table.collection().name.as_str());
        let now_and_before = [&run.state, &run.before].into_iter();
        let tables: Vec<_> = now_and_before.flat_map(|world| names().map(move |name| (world, name))).collect();
        let collections = names().map(str::to_owned).collect();
        let task = Task::Check(CheckCall { source: self.source.clone(), collections, now: run.now });
        let mut lacked_answer = false;
        let ran = Call::new(self.limits, task).reading(tables.clone()).run(|request, answer| match request {
            CheckRequest::Ids { table } => {
                let (world, name) = tables[table.0];
                answer.is(&world.list(name).map(|(id, _)| id).collect::<Vec<_>>())
            }
            CheckRequest::Changes => answer.is(&run.changes),
            CheckRequest::Calls => answer.is(&run.calls),
            CheckRequest::Answer => {
                lacked_answer = run.answer.is_none();
                answer.is(&run.answer)
            }
        });
        if lacked_answer {
            return Err(NoVerdict::NoAnswer);
        }
        ran.map(|verdict| verdict == true).map_err(|stop| NoVerdict::Failed(stop.to_string()))
    }
}

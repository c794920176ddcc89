//! A sandbox: one run behind one lock.

mod call;
mod changes;
mod journal;
mod packed;
mod pipeline;
mod run;

use std::sync::Arc;

use bytes::Bytes;
pub use call::{Call, Reply};
pub use changes::{Change, ChangeView};
pub use journal::{CallView, Effect, Entry};
pub use packed::Packed;
pub use run::{Control, LAST_INSTANT, Limit, LogItem, Run};
use serde_json::Value;
use stuntbox_kit::ToolError;
use tokio::sync::Mutex;

use crate::blocking::{Cost, off_the_workers};
use crate::config::Stage;

/// Told of each call, once it is in the journal.
pub trait Observer: Send + Sync {
    fn called(&self, sandbox: &str, stage: &Stage, entry: &Entry);
}

pub struct Sandbox {
    /// What the test knows it by. Nothing that the agent can reach may show it.
    pub id: Arc<str>,
    /// What the agent knows it by.
    pub token: Arc<str>,
    pub stage: Arc<Stage>,
    /// Never held over an await. It is tokio's so that a call which waits for a script in the
    /// same sandbox does not hold up a worker.
    run: Mutex<Run>,
    observer: Arc<dyn Observer>,
}

impl Sandbox {
    pub fn new(id: Arc<str>, token: Arc<str>, run: Run, observer: Arc<dyn Observer>) -> Self {
        Self { id, token, stage: run.stage.clone(), run: run.into(), observer }
    }

    /// Runs `work` while no other call does.
    pub async fn with<T>(&self, work: impl FnOnce(&mut Run) -> T) -> T {
        let mut run = self.run.lock().await;
        let known = run.calls().len();
        let result = off_the_workers(Cost::unbounded_if(self.stage.slow), || work(&mut run));
        for entry in (known..run.calls().len()).filter_map(|place| run.calls().get(place)) {
            self.observer.called(&self.id, &run.stage, entry);
        }
        result
    }

    /// For a quick look, which never needs to leave the async worker.
    pub async fn peek<T>(&self, look: impl FnOnce(&Run) -> T) -> T {
        look(&*self.run.lock().await)
    }

    /// The run as it is now. It shares everything with the sandbox, so this is quick.
    pub async fn snapshot(&self) -> Run {
        self.peek(Run::clone).await
    }

    pub async fn call(&self, call: Call) -> Reply {
        self.with(|run| run.call(call)).await
    }

    /// As [`Sandbox::call`], for a door that sends the result as it is. The journal has most likely
    /// made its text already.
    pub async fn call_for_json(&self, call: Call) -> Reply<Bytes> {
        self.with(|run| {
            let Reply { result, delivery } = run.call(call);
            let kept = || run.calls().back()?.seen.as_ref().ok()?.text();
            Reply { result: result.map(|result| kept().unwrap_or_else(|| result.to_string().into())), delivery }
        })
        .await
    }

    /// Makes several calls as one: all happen or none does, and a fault fires once for them all.
    pub async fn call_all(&self, calls: Vec<Call>) -> Reply<Vec<Arc<Value>>> {
        self.with(|run| run.call_all(calls)).await
    }

    /// Runs a tool with no journal entry, no fault and no write. It is for a door that must
    /// resolve a vendor's id before it can make the call that the agent asked for.
    pub async fn look_up(&self, tool: &str, args: Value, extra: Value) -> Result<Value, ToolError> {
        self.with(|run| run.look_up(tool, &args, &extra)).await
    }
}

//! A sandbox: one run behind one lock.

mod call;
mod changes;
mod crash;
mod journal;
mod pipeline;
mod recorded;
mod state;
mod talk;

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use bytes::Bytes;
pub use call::{Call, KeptCall, Reply};
pub use changes::{Change, ChangeView};
pub use crash::{Crash, Crashes};
pub use journal::{CallView, Effect, Entry};
pub use recorded::{RecordedCall, RecordedFault, Refusal};
use serde_json::Value;
pub use state::{Control, DueEvent, LAST_INSTANT, Limit, LogItem, Message, SandboxState, Speech, user_result};
pub use stuntbox_kit::Packed;
use stuntbox_kit::{ReplyHead, ToolError};
use tokio::sync::{Mutex, mpsc};

use crate::blocking::{Cost, SCRIPTS, run_blocking};
use crate::config::SandboxConfig;
use crate::fault::Kind;
use crate::secrets::Secrets;

/// Told of each call, once it is in the journal.
pub trait Observer: Send + Sync {
    fn called(&self, sandbox: &str, config: &SandboxConfig, entry: &Entry);
}

pub struct Sandbox {
    /// What the test knows it by. Nothing that the agent can reach may show it.
    pub id: Arc<str>,
    /// What the agent knows it by.
    pub token: Arc<str>,
    pub config: Arc<SandboxConfig>,
    pub secrets: Secrets,
    /// Never held over an await. It is tokio's so that a call which waits for a script in the
    /// same sandbox does not hold up a worker.
    run: Arc<Mutex<SandboxState>>,
    observer: Arc<dyn Observer>,
    /// Whoever runs the agent, and can kill it.
    supervisor: OnceLock<mpsc::UnboundedSender<Crash>>,
    /// How many replies the model that plays the user is working on.
    typing: AtomicU32,
}

impl Sandbox {
    pub fn new(id: Arc<str>, token: Arc<str>, run: SandboxState, observer: Arc<dyn Observer>) -> Self {
        let (supervisor, typing, secrets) = Default::default();
        Self { id, token, config: run.config.clone(), run: Arc::new(run.into()), observer, supervisor, typing, secrets }
    }

    /// Has a key that the agent showed masked from now on. The sandbox's own token is none.
    pub fn note_key(&self, key: &str) {
        if key != &*self.token {
            self.secrets.note(key);
        }
    }

    pub fn has_replica(&self, name: &str) -> bool {
        self.config.catalog.replicas().iter().any(|replica| replica.definition().name == name)
    }

    /// Runs `work` while no other call does.
    pub async fn with<T>(&self, work: impl FnOnce(&mut SandboxState) -> T) -> T {
        let mut run = self.run.lock().await;
        let known = run.calls().len();
        let _turn = if self.config.slow { SCRIPTS.turn().await } else { None };
        let result = run_blocking(Cost::NONE, || work(&mut run));
        // The last is much quicker to reach than by its place.
        let earlier = (known..run.calls().len().saturating_sub(1)).filter_map(|place| run.calls().get(place));
        for entry in earlier.chain(run.calls().back().filter(|last| last.seq > known)) {
            self.observer.called(&self.id, &run.config, entry);
        }
        result
    }

    /// For a quick look, which never needs to leave the async worker.
    pub async fn peek<T>(&self, look: impl FnOnce(&SandboxState) -> T) -> T {
        look(&*self.run.lock().await)
    }

    /// The run as it is now. It shares everything with the sandbox, so this is quick.
    pub async fn snapshot(&self) -> SandboxState {
        self.peek(SandboxState::clone).await
    }

    pub async fn call(&self, mut call: Call) -> Reply {
        self.add_played_reply(&mut call).await;
        self.calling(|run| run.call(call)).await
    }

    /// As [`Sandbox::call`], for a door that sends the result as it is. The journal has most likely
    /// made its text already.
    pub async fn call_for_json(&self, mut call: Call) -> Reply<(Bytes, Option<Arc<ReplyHead>>)> {
        self.add_played_reply(&mut call).await;
        self.calling(|run| {
            let Reply { result, delivery, is_repeat } = run.call(call);
            let kept = || run.calls().back()?.seen.as_ref().ok()?.text().map(Bytes::from_owner);
            let text = result.map(|result| kept().unwrap_or_else(|| result.to_string().into()));
            Reply {
                result: text.map(|text| (text, run.calls().back().and_then(|last| last.reply_head.clone()))),
                delivery,
                is_repeat,
            }
        })
        .await
    }

    /// Makes several calls as one: all happen or none does, and a fault fires once for them all.
    pub async fn call_all(&self, calls: Vec<Call>) -> Reply<Vec<Arc<Value>>> {
        self.calling(|run| run.call_all(calls)).await
    }

    /// As [`Sandbox::with`], for work that makes calls. It waits out a fault that acts in real time.
    async fn calling<T>(&self, work: impl FnOnce(&mut SandboxState) -> T) -> T {
        let watched = |run: &mut SandboxState| {
            let known = run.calls().len();
            run.may_hold = true;
            let result = work(run);
            run.may_hold = false;
            let faulted = run.calls().get(known).filter(|entry| entry.fault.is_some());
            (result, faulted.map(|entry| (entry.clone(), run.hold_of(entry))))
        };
        let (result, faulted) = self.with(watched).await;
        match faulted {
            // In a task of its own, the write also arrives if the client has given up.
            Some((entry, Some(delay))) => {
                drop(tokio::spawn(arrive_after(delay, entry, Arc::downgrade(&self.run))).await)
            }
            Some((entry, None)) if entry.fault.is_some_and(|fired| fired.kind == Kind::Crash) => self.crash().await,
            _ => {}
        }
        result
    }

    /// Runs a tool with no journal entry, no fault and no write. It is for a door that must
    /// resolve a vendor's id before it can make the call that the agent asked for.
    pub async fn look_up(&self, tool: &str, args: Value, extra: Value) -> Result<Value, ToolError> {
        self.with(|run| run.look_up(tool, &args, &extra)).await
    }
}

async fn arrive_after(delay: Duration, held: Arc<Entry>, run: Weak<Mutex<SandboxState>>) {
    tokio::time::sleep(delay).await;
    let Some(run) = run.upgrade() else { return };
    let mut run = run.lock().await;
    // A reset may have given its number to another call.
    if run.calls().get(held.seq - 1).is_some_and(|entry| Arc::ptr_eq(entry, &held) && entry.is_pending(run.now())) {
        let _ = run.control(Control::Arrive { call: held.seq });
    }
}

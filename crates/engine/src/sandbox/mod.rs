//! A sandbox: one run behind one lock.

mod call;
mod changes;
mod crash;
mod effort;
mod exchange;
mod journal;
mod pipeline;
mod recorded;
mod state;
mod talk;

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use bytes::Bytes;
pub use call::{Call, KeptCall, Reply};
pub use changes::{Change, ChangeView};
pub use crash::{Crash, Crashes};
pub use exchange::{Exchange, ModelCalls, ModelLine, ReplySource, Stop, StopKind};
use futures_util::FutureExt;
use jiff::Timestamp;
pub use journal::{CallView, Effect, Entry};
pub use recorded::{RecordedCall, RecordedFault, Refusal};
pub use state::{Begun, Control, DueEvent, LAST_INSTANT, Limit, LogItem, Message, SandboxState, Speech, user_result};
pub use stuntbox_kit::Packed;
use stuntbox_kit::{ReplyHead, ToolError, Tx};
use tokio::sync::{Mutex, mpsc, watch};
use tokio::task::JoinError;

use self::effort::Effort;
use crate::config::SandboxConfig;
use crate::fault::Kind;
use crate::queue::{self, Cost};
use crate::secrets::Secrets;

/// Told of each call, once it is in the journal.
pub trait Observer: Send + Sync {
    fn called(&self, sandbox: &str, config: &SandboxConfig, entry: &Entry);
}

struct Nobody;

impl Observer for Nobody {
    fn called(&self, _: &str, _: &SandboxConfig, _: &Entry) {}
}

pub struct Sandbox {
    /// What the test knows it by. Nothing that the agent can reach may show it.
    pub id: Arc<str>,
    /// What the agent knows it by.
    pub token: Arc<str>,
    pub config: Arc<SandboxConfig>,
    pub secrets: Secrets,
    /// In real time.
    pub made_at: Timestamp,
    /// A step keeps it while it waits in the queue, so a sandbox has one job there at most, and its steps stay in order.
    run: Arc<Mutex<SandboxState>>,
    observer: Arc<dyn Observer>,
    /// Whoever runs the agent, and can kill it.
    supervisor: OnceLock<mpsc::UnboundedSender<Crash>>,
    /// How many replies the model that plays the user is working on.
    typing: AtomicU32,
    /// Each exchange with a model has a receiver of this, until its reply is in the log.
    exchanging: OnceLock<watch::Sender<()>>,
}

impl Sandbox {
    pub fn new(id: Arc<str>, token: Arc<str>, run: SandboxState, observer: Arc<dyn Observer>) -> Self {
        let made_at = Timestamp::now();
        run.line.as_ref().map(|line| line.owner.set((token.clone(), made_at)));
        let (supervisor, typing, secrets, exchanging) = Default::default();
        Self {
            id,
            token,
            config: run.config.clone(),
            run: Arc::new(run.into()),
            observer,
            supervisor,
            typing,
            secrets,
            exchanging,
            made_at,
        }
    }

    /// One that nobody else can reach, with a copy of `run`. A judge or a user asks its model there, so that it has the
    /// trial's tape and leaves no step. It masks every key that any sandbox knows.
    pub fn aside(run: SandboxState) -> Arc<Self> {
        let owner = run.line.as_ref().and_then(|line| line.owner.get().cloned());
        let (token, made_at) = owner.unwrap_or_else(|| (Arc::default(), Timestamp::now()));
        Arc::new(Self { secrets: Secrets::of_all(), made_at, ..Self::new("".into(), token, run, Arc::new(Nobody)) })
    }

    /// Has a key that the agent showed masked from now on. The sandbox's own token is none.
    pub fn note_key(&self, key: &str) {
        if key != &*self.token {
            self.secrets.note(key);
        }
    }

    /// An exchange with a model is under way until this is dropped.
    pub fn exchange_under_way(&self) -> impl Send + use<> {
        self.exchanging.get_or_init(watch::Sender::default).subscribe()
    }

    /// An agent may be done before the last bytes of a reply have come, and with them its tokens.
    pub async fn await_exchanges(&self, patience: Duration) {
        if let Some(exchanging) = self.exchanging.get() {
            let _ = tokio::time::timeout(patience, exchanging.closed()).await;
        }
    }

    pub fn has_replica(&self, name: &str) -> bool {
        self.config.catalog.replicas().iter().any(|replica| replica.definition().name == name)
    }

    /// Runs `work` while no other step does.
    pub async fn with<T>(&self, cost: Cost, work: impl FnOnce(&mut SandboxState) -> T) -> T {
        let mut run = self.run.lock().await;
        let (known, cost) = (run.calls().len(), run.effort_of_a_step(cost).cost);
        let result = queue::run("step", cost, || work(&mut run)).await;
        self.report(&run, known);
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

    pub async fn call(self: &Arc<Self>, mut call: Call) -> Reply {
        self.add_played_reply(&mut call).await;
        self.calling(vec![call], |_, reply| reply.into_last()).await
    }

    /// As [`Sandbox::call`], for a door that sends the result as it is. The journal has most likely
    /// made its text already.
    pub async fn call_for_json(self: &Arc<Self>, mut call: Call) -> Reply<(Bytes, Option<Arc<ReplyHead>>)> {
        self.add_played_reply(&mut call).await;
        self.calling(vec![call], as_json).await
    }

    /// Makes several calls as one: all happen or none does, and a fault fires once for them all.
    pub async fn call_all(self: &Arc<Self>, calls: Vec<Call>) -> Reply<Vec<Packed>> {
        self.calling(calls, |_, reply| reply).await
    }

    /// Notes that the door sent `error` in place of these calls' results. What they stored stays.
    pub async fn replace_results(&self, places: Range<usize>, error: &ToolError) {
        self.run.lock().await.replace_results(places, error);
    }

    /// Makes the calls, and waits out a fault that acts in real time.
    async fn calling<T: Send + 'static>(self: &Arc<Self>, calls: Vec<Call>, finish: Finish<T>) -> T {
        let (result, faulted) = to_its_end(self.clone().make_in_turn(calls, finish)).await;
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

    async fn make_in_turn<T: Send + 'static>(self: Arc<Self>, calls: Vec<Call>, finish: Finish<T>) -> (T, Faulted) {
        let mut run = self.run.clone().lock_owned().await;
        let Effort { cost, memory } = run.effort_of_calls(&calls);
        let kind = calls.first().map(|call| call.tool.clone()).unwrap_or_default();
        let make = move || self.config.meter.build(cost, memory, || self.make(&mut run, calls, finish));
        queue::hand_over(&kind, cost, make).await
    }

    fn make<T>(&self, run: &mut SandboxState, calls: Vec<Call>, finish: Finish<T>) -> (T, Faulted) {
        let known = run.calls().len();
        run.may_hold = true;
        let reply = run.call_all(calls);
        run.may_hold = false;
        self.report(run, known);
        let faulted = run.calls().get(known).filter(|entry| entry.fault.is_some());
        (finish(run, reply), faulted.map(|entry| (entry.clone(), run.hold_of(entry))))
    }

    /// Tells of the calls after the first `known`.
    fn report(&self, run: &SandboxState, known: usize) {
        for entry in (known..run.calls().len()).filter_map(|place| run.calls().get(place)) {
            self.observer.called(&self.id, &run.config, entry);
        }
    }

    /// Runs a tool with no journal entry, no fault and no write. It is for a door that must
    /// resolve a vendor's id before it can make the call that the agent asked for.
    pub async fn look_up(&self, call: &Call) -> Result<Packed, ToolError> {
        let run = self.run.lock().await;
        let Effort { cost, memory } = run.effort_of(&call.request());
        queue::run(&call.tool, cost, || self.config.meter.build(cost, memory, || run.look_up(call))).await
    }

    /// Reads a few records, by id or by an index, as the replica that has `tool` sees them. Without that replica, the
    /// world is empty.
    pub async fn look<T>(&self, tool: &str, read: impl FnOnce(&Tx) -> T) -> T {
        let run = self.run.lock().await;
        let replica = self.config.catalog.tool_number(tool).map(|tool| self.config.replica_of(tool));
        read(&Tx::new(replica.map(|replica| replica.own_view(run.world())).unwrap_or_default(), run.now(), 0))
    }
}

/// Makes of a reply what a door wants, while the sandbox is still locked.
type Finish<T> = fn(&SandboxState, Reply<Vec<Packed>>) -> T;
/// The first of the calls if a fault met it, and for how long that holds it up.
type Faulted = Option<(Arc<Entry>, Option<Duration>)>;

/// Calls that have to wait do so in a task of their own. They have reached the service, so they are made and
/// journalled also if the client gives up.
async fn to_its_end<T: Send + 'static>(calls: impl Future<Output = T> + Send + 'static) -> T {
    let mut calls = Box::pin(calls);
    if let Some(made) = calls.as_mut().now_or_never() {
        return made;
    }
    match tokio::spawn(calls).await.map_err(JoinError::try_into_panic) {
        Ok(made) => made,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}

fn as_json(run: &SandboxState, reply: Reply<Vec<Packed>>) -> Reply<(Bytes, Option<Arc<ReplyHead>>)> {
    let (Reply { result, delivery, is_repeat, places }, last) = (reply.into_last(), run.calls().back());
    let kept = || last?.seen.as_ref().ok()?.text().map(Bytes::from_owner);
    let text = result.map(|result| kept().unwrap_or_else(|| result.to_string().into()));
    Reply {
        result: text.map(|text| (text, last.and_then(|last| last.reply_head.clone()))),
        delivery,
        is_repeat,
        places,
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

//! All that changes in a sandbox: its world, clock, faults and history.
//!
//! A run is a value made of persistent collections, so a fork or a snapshot is a clone.

mod control;
mod conversation;
mod exchanges;
mod hold;
mod patches;
mod timers;

use std::sync::Arc;

use imbl::{HashMap, OrdSet, Vector};
use jiff::Timestamp;
use stuntbox_kit::{Packed, ToolError, Tx, World, Write};

use self::control::Kept;
pub use self::control::{Control, Limit, LogItem};
use self::conversation::Conversation;
pub use self::conversation::{Message, Speech, user_result};
pub use self::exchanges::Begun;
use self::exchanges::Exchanges;
pub use self::timers::DueEvent;
use self::timers::Routine;
pub(super) use self::timers::Timer;
use super::journal::is_agents;
use super::{Change, Entry, ModelLine};
use crate::config::SandboxConfig;
use crate::fault::{Armed, Fault};
use crate::limits::{self};
use crate::memory::Weight;
use crate::queue::Cost;

/// 9000-01-01T00:00:00Z. It leaves room for any date that a replica works out from the clock.
pub const LAST_INSTANT: Timestamp = Timestamp::constant(221_845_392_000, 0);

#[derive(Clone)]
pub struct SandboxState {
    pub config: Arc<SandboxConfig>,
    pub(super) world: World,
    /// The world as it will be when the delayed writes have landed, while there are any.
    pub(super) eventual: Option<World>,
    pub(super) now: Timestamp,
    pub(super) calls: Vector<Arc<Entry>>,
    /// The items of the log that are no calls.
    asides: Vector<Arc<Kept>>,
    conversation: Conversation,
    exchanges: Exchanges,
    /// Its tape, and its count of requests to models. It outlasts a reset.
    pub line: Option<Arc<ModelLine>>,
    pub(super) faults: Vec<Armed>,
    faults_armed: u32,
    disarmed: Vector<Armed>,
    /// By tool and idempotency key.
    pub(super) keys: HashMap<(usize, String), Arc<FirstUse>>,
    /// Delayed writes and events, by when they are due.
    pub(super) timers: OrdSet<(Timestamp, Timer)>,
    /// The events that an `after_call` has yet to trigger.
    awaiting_a_call: Vec<usize>,
    /// The writes that were stored, each with the `seq` of its call, in the order of storing.
    landed: Vector<(usize, Arc<[Write]>)>,
    /// For each replica, where in `landed` its latest write is. A stale read undoes that.
    latest: Vec<std::ops::Range<usize>>,
    /// Whether the next call can be [held up](Control::Hold).
    pub(super) may_hold: bool,
    /// Has the plain doors give [whole lists](stuntbox_kit::Tx::whole_lists) too, for steps that were taken so.
    pub whole_lists: bool,
    /// Has no door [serve all places](stuntbox_kit::Tx::serves_all_places), for steps that were taken so.
    pub known_places_only: bool,
    /// The writes of each patch, in the order of the log.
    patches: Vector<Arc<[Write]>>,
    /// What the replicas have stored by themselves, as the clock moved.
    routine: Routine,
    pub(super) journal_bytes: usize,
    /// Goes up with every step, also across a reset.
    pub(super) revision: u64,
    limits_hit: Vec<(Limit, Arc<str>)>,
}

/// The calls that first used an idempotency key.
pub(super) struct FirstUse {
    pub seq: usize,
    pub results: Result<Vec<Packed>, ToolError>,
}

impl SandboxState {
    pub fn new(config: Arc<SandboxConfig>, faults: &[Arc<Fault>]) -> Self {
        let mut run = Self {
            world: config.start.clone(),
            eventual: None,
            now: config.now,
            calls: Vector::new(),
            asides: Vector::new(),
            conversation: Conversation::default(),
            exchanges: Exchanges::default(),
            line: None,
            faults: faults.iter().zip(1..).map(|(fault, number)| Armed::new(fault.clone(), number)).collect(),
            faults_armed: faults.len() as u32,
            disarmed: Vector::new(),
            keys: HashMap::new(),
            timers: OrdSet::new(),
            awaiting_a_call: Vec::new(),
            landed: Vector::new(),
            latest: Vec::new(),
            may_hold: false,
            whole_lists: false,
            known_places_only: false,
            patches: Vector::new(),
            routine: Routine::default(),
            journal_bytes: 0,
            revision: 0,
            limits_hit: Vec::new(),
            config,
        };
        run.schedule_events();
        run
    }

    /// Becomes `start`, and returns what it was, which may take a while to drop.
    pub fn reset(&mut self, start: Self) -> Self {
        let (revision, line) = (self.revision + 1, self.line.clone());
        std::mem::replace(self, Self { revision, line, ..start })
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn eventual_world(&self) -> Option<&World> {
        self.eventual.as_ref()
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn calls(&self) -> &Vector<Arc<Entry>> {
        &self.calls
    }

    pub fn faults(&self) -> &[Armed] {
        &self.faults
    }

    /// Those that are no longer armed. They came before all that are.
    pub fn disarmed_faults(&self) -> &Vector<Armed> {
        &self.disarmed
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn limits_hit(&self) -> &[(Limit, Arc<str>)] {
        &self.limits_hit
    }

    /// About the size of the journal as JSON text.
    pub fn journal_bytes(&self) -> usize {
        self.journal_bytes
    }

    /// Of going through the whole journal.
    pub fn cost(&self) -> Cost {
        Cost::bytes(self.journal_bytes)
    }

    pub fn changes(&self) -> Vec<Change> {
        self.fold(self.landed.iter().map(|(seq, writes)| (*seq, writes)))
    }

    /// The changes as they will be when the delayed writes have landed, if there are any.
    pub fn eventual_changes(&self) -> Option<Vec<Change>> {
        let pending = self.delayed().map(|entry| (entry.seq, &entry.writes));
        self.eventual
            .is_some()
            .then(|| self.fold(self.landed.iter().map(|(seq, writes)| (*seq, writes)).chain(pending)))
    }

    fn fold<'a>(&self, calls: impl Iterator<Item = (usize, &'a Arc<[Write]>)>) -> Vec<Change> {
        let writes = calls.flat_map(|(seq, writes)| writes.iter().map(move |write| (seq, write)));
        Change::fold(writes.filter(|(_, write)| is_agents(write, &self.config)))
    }

    pub(super) fn has_write_to_hide(&self, replica: usize) -> bool {
        self.latest.get(replica).is_some_and(|latest| !latest.is_empty())
    }

    /// `world` without the agent's latest write to one replica.
    pub(super) fn stale_world(&self, world: World, replica: usize) -> World {
        let mut tx = Tx::new(world, self.now, 0);
        for (_, writes) in
            self.latest.get(replica).cloned().unwrap_or_default().rev().filter_map(|place| self.landed.get(place))
        {
            writes.iter().rev().for_each(|write| tx.undo(write));
        }
        tx.commit()
    }

    pub(super) fn check_room(&self, weight: Weight) -> Result<(), (Limit, Box<ToolError>)> {
        let most = self.config.limits.max_journal_bytes;
        if self.journal_bytes + weight.text > most {
            let message = format!(
                "the sandbox's journal has reached the limit of {} (--max-journal-bytes)",
                limits::show_bytes(most)
            );
            return Err((Limit::Sandbox, limits::exceeded(429, message).into()));
        }
        self.config.meter.check_room(weight.memory).map_err(|error| (Limit::Server, error.into()))
    }

    /// Makes writes in the eventual world too, if there is one.
    pub(super) fn foresee(&mut self, writes: &[Write]) {
        self.eventual = self.eventual.take().map(|world| {
            let mut tx = Tx::new(world, self.now, 0);
            writes.iter().for_each(|write| tx.redo(write));
            tx.commit()
        });
    }

    pub(super) fn note_landed(&mut self, entry: &Entry, writes: Arc<[Write]>) {
        let Some(tool) = entry.tool.filter(|_| writes.iter().any(|write| is_agents(write, &self.config))) else {
            return;
        };
        let (replica, place) = (self.config.replica_number(tool), self.landed.len());
        if self.latest.len() <= replica {
            self.latest.resize(replica + 1, 0..0);
        }
        let latest = &mut self.latest[replica];
        *latest = if entry.with_previous && latest.end == place { latest.start } else { place }..place + 1;
        self.landed.push_back((entry.seq, writes));
    }
}

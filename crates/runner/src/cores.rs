//! Taking turns to start. A program is busiest while it starts, and a hundred that start at once would all be late.

use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::agent::TrialContext;
use stuntbox_process::Family;

const FIRST_LOOK: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(100);
/// A command that computes for longer is no longer starting.
const MAX_TURN: Duration = Duration::from_secs(10);
/// Where the system does not tell whether a command is computing.
const BLIND_TURN: Duration = Duration::from_millis(200);

pub(super) struct Cores {
    pub count: u32,
    /// None if there is a core for each trial.
    turns: Option<Semaphore>,
}

pub(super) struct Turn<'a>(Option<SemaphorePermit<'a>>);

impl Cores {
    pub fn new(jobs: usize) -> Self {
        let count = std::thread::available_parallelism().map_or(1, NonZero::get);
        let turns = count.max(2);
        Self { count: count as u32, turns: (jobs > turns).then(|| Semaphore::new(turns)) }
    }

    /// Waits until a core is free of commands that are starting.
    pub async fn turn(&self) -> Turn<'_> {
        match &self.turns {
            Some(turns) => Turn(turns.acquire().await.ok()),
            None => Turn(None),
        }
    }
}

impl Turn<'_> {
    /// Ready, and given up, once `family` first waits for something else than a core or its sandbox, such as for its model.
    pub async fn hold_for(self, family: &Arc<Family>, context: &TrialContext<'_>) {
        let (began, mut pause) = (Instant::now(), FIRST_LOOK);
        while self.0.is_some() && began.elapsed() < MAX_TURN {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(MAX_PAUSE);
            if !context.is_being_served() && !family.is_computing().await.unwrap_or(began.elapsed() < BLIND_TURN) {
                return;
            }
        }
    }
}

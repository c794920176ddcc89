//! The live sandboxes of a server, by id and by token, and their expiry.

use std::collections::BinaryHeap;
use std::ops::{Deref, RangeInclusive};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use stuntbox_engine::limits;
use stuntbox_engine::sandbox::{Sandbox, SandboxState};
use stuntbox_formats::bundle::Review;
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::ToolError;
use stuntbox_proxy::Destination;
use stuntbox_relay::Asker;
use stuntbox_wire::Sandboxes;
use tokio_util::sync::{CancellationToken, DropGuard};
use uuid::Uuid;

use super::lock;
use crate::telemetry::Telemetry;

/// How long a review waits for the rest of a model's reply.
const LAST_BYTES: Duration = Duration::from_secs(2);
const TOKEN_LEN: RangeInclusive<usize> = 16..=256;

/// A sandbox with what only the test may see of it. Doors get the [`Sandbox`] alone.
pub struct LiveSandbox {
    pub sandbox: Arc<Sandbox>,
    pub compiled: Arc<CompiledScenario>,
    review: Mutex<Review>,
    /// Milliseconds on the registry's clock.
    last_used: AtomicU64,
    /// Whether any request has come with its token.
    reached: AtomicBool,
    /// Of TLS, each cancelled once it has ended.
    handshakes: Mutex<Vec<CancellationToken>>,
    /// Whether a test chose its token, which a later sandbox may then take over.
    is_token_chosen: bool,
    /// The hosts of models that its test has named, beside the server's.
    pub(crate) model_hosts: Mutex<Vec<Destination>>,
}

pub struct Registry {
    by_id: DashMap<Arc<str>, Arc<LiveSandbox>, RandomState>,
    by_token: DashMap<Arc<str>, Arc<LiveSandbox>, RandomState>,
    live: AtomicUsize,
    made: AtomicU64,
    most: usize,
    started: Instant,
    /// What ids and tokens start with.
    prefix: String,
    telemetry: Arc<Telemetry>,
    /// Held while a chosen token changes hands.
    replacing: Mutex<()>,
}

impl Registry {
    pub fn new(most: usize, node: Option<&str>, telemetry: Arc<Telemetry>) -> Self {
        let (by_id, by_token) = Default::default();
        let prefix = node.map(|name| format!("{name}-")).unwrap_or_default();
        let (live, made) = (AtomicUsize::new(0), AtomicU64::new(0));
        Self {
            by_id,
            by_token,
            live,
            made,
            most,
            started: Instant::now(),
            prefix,
            telemetry,
            replacing: Mutex::new(()),
        }
    }

    pub fn add(
        &self,
        compiled: Arc<CompiledScenario>,
        run: SandboxState,
        review: Review,
    ) -> Result<Arc<LiveSandbox>, ToolError> {
        self.insert(None, compiled, run, review)
    }

    /// Adds a sandbox with this token, and removes the one that was given it so before.
    pub(super) fn replace(
        &self,
        token: &str,
        compiled: Arc<CompiledScenario>,
        run: SandboxState,
    ) -> Result<Arc<LiveSandbox>, ToolError> {
        let _replacing = lock(&self.replacing);
        let holder = self.by_token.get(token).map(|holder| holder.clone());
        if let Some(holder) = holder {
            if !holder.is_token_chosen {
                let message = "the server drew this token for a live sandbox; choose another, or delete that sandbox";
                return Err(ToolError::new(409, "conflict", message));
            }
            self.remove(&holder.id);
        }
        self.insert(Some(token), compiled, run, Review::default())
    }

    pub(super) fn check_token(&self, token: &str) -> Result<(), String> {
        let is_hex =
            |rest: &str| rest.len() == 32 && rest.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if self.prefix.is_empty() {
            let (least, most) = (TOKEN_LEN.start(), TOKEN_LEN.end());
            let is_right = TOKEN_LEN.contains(&token.len()) && token.bytes().all(is_plain);
            is_right.then_some(()).ok_or_else(|| format!("must be {least} to {most} letters, digits, _ or -"))
        } else {
            // A cluster's proxy finds the node by this form.
            let is_right = token.strip_prefix(&self.prefix).is_some_and(is_hex);
            is_right
                .then_some(())
                .ok_or_else(|| format!("on this node it must be {} and then 32 of 0-9 and a-f", self.prefix))
        }
    }

    fn insert(
        &self,
        chosen: Option<&str>,
        compiled: Arc<CompiledScenario>,
        run: SandboxState,
        review: Review,
    ) -> Result<Arc<LiveSandbox>, ToolError> {
        if self.live.fetch_update(Relaxed, Relaxed, |live| (live < self.most).then_some(live + 1)).is_err() {
            let message = format!(
                "the server has reached the limit of {} live sandboxes (--max-sandboxes); delete some",
                self.most
            );
            return Err(limits::exceeded(429, message));
        }
        // An id starts with a count, so that the order of ids is the order of creation, and a
        // page of the list can follow an id that has since been deleted.
        let id = format!("{}{:010x}{}", self.prefix, self.made.fetch_add(1, Relaxed), Uuid::new_v4().simple());
        let token = chosen.map_or_else(|| format!("{}{}", self.prefix, Uuid::new_v4().simple()), str::to_owned);
        let sandbox = Arc::new(LiveSandbox {
            sandbox: Arc::new(Sandbox::new(id.into(), token.into(), run, self.telemetry.clone())),
            compiled,
            review: review.into(),
            last_used: self.clock().into(),
            reached: false.into(),
            handshakes: Mutex::default(),
            is_token_chosen: chosen.is_some(),
            model_hosts: Mutex::default(),
        });
        sandbox.secrets.spare_words_in(sandbox.compiled.source.get());
        self.telemetry.created(&sandbox.id);
        self.by_token.insert(sandbox.token.clone(), sandbox.clone());
        self.by_id.insert(sandbox.id.clone(), sandbox.clone());
        Ok(sandbox)
    }

    /// Finding a sandbox is a use of it, and puts off its expiry.
    pub fn by_id(&self, id: &str) -> Option<Arc<LiveSandbox>> {
        self.by_id.get(id).filter(|live| self.note_use(live)).map(|live| live.clone())
    }

    pub fn remove(&self, id: &str) -> Option<Arc<LiveSandbox>> {
        let (_, sandbox) = self.by_id.remove(id)?;
        // A chosen token may be a later sandbox's by now.
        self.by_token.remove_if(&sandbox.token, |_, holder| holder.id == sandbox.id);
        self.live.fetch_sub(1, Relaxed);
        Some(sandbox)
    }

    /// Unlike a look-up by a door, this is no use of the sandbox.
    pub(super) fn knows_token(&self, token: &str) -> bool {
        self.by_token.contains_key(token)
    }

    pub fn live(&self) -> usize {
        self.live.load(Relaxed)
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// In no order. To be listed is no use of a sandbox.
    pub fn all(&self) -> Vec<Arc<LiveSandbox>> {
        let now = self.clock();
        self.by_id.iter().filter(|sandbox| !is_expired(sandbox, now)).map(|sandbox| sandbox.clone()).collect()
    }

    /// The oldest `limit` sandboxes that were made after the one with the id `after`.
    pub fn page(&self, after: &str, limit: usize) -> Vec<Arc<LiveSandbox>> {
        let (mut oldest, now) = (BinaryHeap::new(), self.clock());
        for sandbox in self.by_id.iter().filter(|sandbox| *sandbox.id > *after && !is_expired(sandbox, now)) {
            if oldest.len() < limit || oldest.peek().is_some_and(|newest| sandbox.id < *newest) {
                oldest.push(sandbox.id.clone());
            }
            if oldest.len() > limit {
                oldest.pop();
            }
        }
        oldest.into_sorted_vec().iter().filter_map(|id| Some(self.by_id.get(id)?.clone())).collect()
    }

    /// Frees the sandboxes that have been idle too long. Until then they are merely not found.
    pub fn remove_expired(&self) {
        let now = self.clock();
        let expired: Vec<_> =
            self.by_id.iter().filter(|sandbox| is_expired(sandbox, now)).map(|sandbox| sandbox.id.clone()).collect();
        expired.iter().filter_map(|id| self.remove(id)).for_each(|sandbox| self.telemetry.expired(&sandbox.id));
    }

    /// False if it has expired.
    fn note_use(&self, sandbox: &LiveSandbox) -> bool {
        let now = self.clock();
        let is_live = !is_expired(sandbox, now);
        if is_live {
            sandbox.last_used.fetch_max(now, Relaxed);
        }
        is_live
    }

    fn clock(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// For the proxy. A connection that only passes through it, as to a model, has not reached the sandbox.
    pub(crate) fn behind_proxy(&self, token: &str) -> Option<Arc<LiveSandbox>> {
        self.by_token.get(token).filter(|live| self.note_use(live)).map(|live| live.clone())
    }

    /// The token's sandbox is not [reviewed](LiveSandbox::reviewed) until what this gives is dropped.
    pub(crate) fn begin_handshake(&self, token: &str) -> Option<DropGuard> {
        let (sandbox, ended) = (self.by_token.get(token)?, CancellationToken::new());
        let mut handshakes = lock(&sandbox.handshakes);
        handshakes.retain(|ended| !ended.is_cancelled());
        handshakes.push(ended.clone());
        Some(ended.drop_guard())
    }
}

impl Sandboxes for Registry {
    fn by_token(&self, token: &str) -> Option<Arc<Sandbox>> {
        let live = self.by_token.get(token).filter(|live| self.note_use(live))?;
        live.reached.store(true, Relaxed);
        Some(live.sandbox.clone())
    }
}

impl Deref for LiveSandbox {
    type Target = Arc<Sandbox>;

    fn deref(&self) -> &Arc<Sandbox> {
        &self.sandbox
    }
}

impl LiveSandbox {
    pub fn review(&self) -> MutexGuard<'_, Review> {
        lock(&self.review)
    }

    /// A snapshot of the run, and what has been said of it. A client that gives up on a handshake
    /// may be gone before that is journalled, so it first waits for those that are under way.
    pub async fn reviewed(&self) -> (SandboxState, Review) {
        let under_way = lock(&self.handshakes).clone();
        for ended in under_way {
            ended.cancelled().await;
        }
        self.await_exchanges(LAST_BYTES).await;
        self.peek(|run| (run.clone(), self.review().clone())).await
    }

    /// For its agent's requests to a model.
    pub fn asker(&self) -> Asker {
        Asker { sandbox: self.sandbox.clone(), scenario: self.compiled.source.clone(), is_ours: false }
    }

    pub(crate) fn names_the_model(&self, wanted: &Destination) -> bool {
        lock(&self.model_hosts).iter().any(|host| host.is_meant_by(wanted))
    }

    pub fn was_reached(&self) -> bool {
        self.reached.load(Relaxed)
    }

    /// For requests that were not the agent's.
    pub fn forget_being_reached(&self) {
        self.reached.store(false, Relaxed);
    }

    /// From now on it never expires.
    pub fn keep(&self) {
        self.last_used.store(u64::MAX, Relaxed);
    }
}

fn is_expired(sandbox: &LiveSandbox, now: u64) -> bool {
    u128::from(now.saturating_sub(sandbox.last_used.load(Relaxed))) > sandbox.compiled.ttl.as_millis()
}

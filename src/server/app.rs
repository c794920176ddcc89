//! What all requests share, and what both the HTTP API and the command line do with it.

use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::Arc;

use dashmap::DashMap;
use serde_json::Value;
use stuntbox_kit::document::typed;
use stuntbox_kit::matcher::has_regex;
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Config;
use super::body::METERED;
use super::hosts::Hosts;
use crate::bundle::Opened;
use crate::error::ApiError;
use crate::library::Library;
use crate::limits::Weight;
use crate::outcome::{self, Outcome};
use crate::sandbox::{Asked, Registry, Run, Sandbox, off_the_workers};
use crate::scenario::{Plan, footprint};
use crate::telemetry::Telemetry;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub library: Library,
    pub registry: Registry,
    pub hosts: Hosts,
    pub smtp_port: u16,
    pub telemetry: Arc<Telemetry>,
    pub(super) admin_key: Option<String>,
    /// The files that `serve --open` made sandboxes of, by sandbox id.
    pub opened: DashMap<Arc<str>, Arc<Opened>>,
    /// Cancelled at shutdown.
    pub stopping: CancellationToken,
    /// What shutdown waits for.
    pub tasks: TaskTracker,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub(super) fn new(config: Config, address: SocketAddr, smtp_port: u16, library: Library) -> Self {
        let telemetry = Arc::<Telemetry>::default();
        Self(Arc::new(Shared {
            registry: Registry::new(library.limits.max_sandboxes, config.node.as_deref(), telemetry.clone()),
            telemetry,
            hosts: Hosts::new(address, config.public_url),
            smtp_port,
            opened: DashMap::new(),
            admin_key: config.admin_key,
            library,
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }))
    }

    /// Whether `key` opens the control API. Without an admin key, anything does.
    pub fn admits(&self, key: Option<&str>) -> bool {
        self.admin_key
            .as_ref()
            .is_none_or(|wanted| key.is_some_and(|key| key.as_bytes().ct_eq(wanted.as_bytes()).into()))
    }

    /// What the agent is given.
    pub fn url_of(&self, sandbox: &Sandbox) -> String {
        format!("{}/s/{}", self.hosts.base_url, sandbox.token)
    }

    pub fn create(&self, scenario: &Value) -> Result<Arc<Sandbox>, ApiError> {
        // These keys can run scripts or compile schemas.
        let may_take_long =
            ["replicas", "stubs"].iter().any(|key| scenario.get(key).is_some()) || is_slow_to_compile(scenario);
        let plan = off_the_workers(may_take_long, || Plan::compile(&self.library, scenario))?;
        let run = plan.start();
        Ok(self.registry.add(plan, run)?)
    }

    /// Grades the sandbox as it is now, and keeps the outcome for its bundle.
    pub async fn outcome(&self, sandbox: &Sandbox, request: Value) -> Result<Arc<Asked>, ApiError> {
        let run = sandbox.snapshot().await;
        let mut outcome = self.grade(&sandbox.plan, &run, &request).await?;
        if let Some(agent) = run.agent_end() {
            outcome = agent.lay_on(outcome);
        }
        self.telemetry.graded(&sandbox.id, &outcome);
        let memory = Weight::of([&request]).memory + outcome.bytes();
        let asked =
            Arc::new(Asked { revision: run.revision(), request, outcome, _charge: self.library.meter.charge(memory) });
        drop(run);
        let kept = asked.clone();
        sandbox.with(|run| run.asked = Some(kept)).await;
        Ok(asked)
    }

    pub async fn grade(&self, plan: &Plan, run: &Run, request: &Value) -> Result<Outcome, ApiError> {
        self.library.limits.check_depth(request, 3)?;
        // A full server must still be able to say so in an outcome, so only a large request needs room.
        let memory = Some(footprint::of(request)).filter(|bytes| *bytes > METERED);
        let _charge = memory.map(|bytes| self.library.meter.reserve(bytes)).transpose()?;
        let has_many_records = run.world().tables().iter().any(|table| table.len() > 2_000);
        let may_take_long =
            run.is_large() || has_many_records || plan.source.get().len() > LARGE || is_slow_to_compile(request);
        let grade = |run| off_the_workers(may_take_long, || outcome::grade(plan, run, typed(request)?));
        let outcome = grade(run)?;
        // Grading is a pure function, so a first pass finds the rubrics and a second reads the verdicts.
        let Some(judge) = self.library.judge.as_ref().filter(|_| !outcome.judgments.is_empty()) else {
            return Ok(outcome);
        };
        let record = off_the_workers(may_take_long, || outcome::record_for_judge(plan, run, request));
        let mut judged = run.clone();
        judged.judgments = Some(judge.ask(outcome.judgments, &record).await.into());
        grade(&judged)
    }
}

/// From this many bytes on, work on a document is kept off the async workers.
pub(super) const LARGE: usize = 32 << 10;

fn is_slow_to_compile(document: &Value) -> bool {
    Weight::of([document]).text > LARGE || has_regex(document)
}

//! What all requests share, and what both the HTTP API and the command line do with it.

mod admin_key;
mod confinement;
mod exits;
mod hosts;
mod interception;
mod isolation;
mod labels;
mod links;
mod registry;
mod setup;
mod shared_scenarios;
mod vendors;

use std::io;
use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dashmap::DashMap;
use serde_json::Value;
use stuntbox_checks::{self as outcome, Judgment, Outcome, has_a_script};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::memory::{Weight, footprint};
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::{ModelLine, SandboxState};
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_formats::bundle::{Doubts, KeptOutcome, OpenedBundle, Replayed};
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::json::items;
use stuntbox_kit::matcher::has_regex;
use stuntbox_wire::{METERED, UserPage};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::admin_key::AdminKey;
pub use self::exits::{ExitSettings, Reach};
use self::hosts::Hosts;
pub use self::hosts::PublicUrl;
pub(crate) use self::hosts::{reachable, split_port};
pub(crate) use self::interception::{Entrance, Leads};
pub use self::interception::{Interception, Placement};
pub(crate) use self::isolation::Inside;
pub use self::isolation::Isolation;
pub(crate) use self::labels::{Seen, label_tag};
pub use self::registry::{LiveSandbox, Registry};
pub use self::setup::{Config, Setup};
use self::shared_scenarios::SharedScenarios;
pub(crate) use self::vendors::Served;
use self::vendors::Vendors;
use crate::telemetry::Telemetry;
use stuntbox_relay::{Judge, ModelDoor};

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub services: ServiceRegistry,
    /// The model behind `judge` checks.
    pub judge: Option<Judge>,
    pub models: Arc<ModelDoor>,
    pub(crate) vendors: Vendors,
    pub interception: Interception,
    pub(crate) pages: Arc<[UserPage]>,
    pub registry: Arc<Registry>,
    scenarios: SharedScenarios,
    pub hosts: Hosts,
    pub smtp_port: u16,
    pub telemetry: Arc<Telemetry>,
    pub admin_key: AdminKey,
    /// The files that `serve --open` made sandboxes of, by sandbox id.
    pub opened: DashMap<Arc<str>, Arc<OpenedBundle>>,
    /// The ids of those sandboxes, by their files' links.
    pub links: DashMap<String, Arc<str>>,
    /// Cancelled at shutdown.
    pub stopping: CancellationToken,
    /// What shutdown waits for.
    pub tasks: TaskTracker,
}

/// Where a new sandbox's replies from models come from.
pub enum Replies<'a> {
    /// The server's cassette, if it has one. The test's name, or else the scenario's, and the seed choose the trial.
    OfTest(Option<&'a str>),
    Over(Arc<ModelLine>),
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub(crate) fn new(config: Config, address: SocketAddr, smtp_port: u16, setup: Setup) -> io::Result<Self> {
        let Setup { services, judge, models, exits, hooks, described } = setup;
        let hosts = Hosts::new(address, config.public_url);
        models.server.get_or_init(|| hosts.base_url.clone());
        let vendors = Vendors::of(&described);
        let telemetry = Arc::<Telemetry>::default();
        Ok(Self(Arc::new(Shared {
            registry: Registry::new(services.limits.max_sandboxes, config.node.as_deref(), telemetry.clone()).into(),
            judge,
            models,
            interception: Interception::new(exits, hooks, address, smtp_port, &hosts, &vendors)?,
            vendors,
            pages: described.iter().flat_map(|service| service.pages.iter().copied()).collect(),
            telemetry,
            hosts,
            smtp_port,
            opened: DashMap::new(),
            scenarios: SharedScenarios::default(),
            links: DashMap::new(),
            admin_key: AdminKey::new(config.admin_key),
            services,
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        })))
    }

    /// What the agent is given.
    pub fn url_of(&self, sandbox: &LiveSandbox) -> String {
        format!("{}/s/{}", self.hosts.base_url, sandbox.token)
    }

    /// With `token`, it takes the place of the sandbox that was given that token before.
    pub async fn create(
        &self,
        scenario: &Value,
        token: Option<&str>,
        replies: Replies<'_>,
    ) -> Result<Arc<LiveSandbox>, ApiError> {
        token.map_or(Ok(()), |token| self.check_token(token)).map_err(|why| Problem::at("token", why))?;
        let compiled = self.scenarios.get_or(scenario, self.compile(scenario)).await?;
        let mut run = compiled.start();
        run.line = match replies {
            Replies::Over(line) => Some(line),
            Replies::OfTest(name) => self.line_for(&compiled, name).await,
        };
        Ok(match token {
            Some(token) => self.registry.replace(token, compiled, run)?,
            None => self.registry.add(compiled, run, Default::default())?,
        })
    }

    /// None without a cassette. `test` is the name that takes the place of the scenario's.
    async fn line_for(&self, compiled: &CompiledScenario, test: Option<&str>) -> Option<Arc<ModelLine>> {
        let name = test.or(compiled.name.as_deref()).unwrap_or("unnamed");
        Some(ModelLine::new(Some(self.models.tape(name, compiled.config.seed, "").await?), false))
    }

    pub async fn compile(&self, scenario: &Value) -> Result<Arc<CompiledScenario>, ApiError> {
        // These compile schemas or make calls.
        let is_open_ended = ["stubs", "reference"].iter().any(|key| scenario.get(key).is_some())
            || items(scenario, "replicas").iter().any(|replica| !replica.is_string());
        let cost = Cost::unbounded_if(is_open_ended) + cost_to_compile(scenario);
        queue::run("compile", cost, || CompiledScenario::compile(&self.services, scenario)).await
    }

    /// Whether a test may choose this as a sandbox's token.
    pub fn check_token(&self, token: &str) -> Result<(), String> {
        if self.admin_key.is(Some(token)) {
            return Err("must not be the admin key, since the agent is given it".to_owned());
        }
        self.registry.check_token(token)
    }

    /// Grades the sandbox as it is now, and keeps the outcome for its bundle. `judged` is as in [`App::grade_judged`].
    pub async fn outcome(
        &self,
        sandbox: &LiveSandbox,
        request: Value,
        judged: &[Judgment],
    ) -> Result<Arc<KeptOutcome>, ApiError> {
        let (run, review) = sandbox.reviewed().await;
        let mut outcome =
            self.grade_judged(&sandbox.compiled, &run, &request, judged, review.doubts.as_deref()).await?;
        if let Some(agent) = review.agent_end(&run) {
            outcome = agent.apply_to(outcome);
        }
        Ok(self.keep_outcome(sandbox, &run, request, outcome))
    }

    /// Makes this the outcome that the sandbox's bundle and its page show.
    pub fn keep_outcome(
        &self,
        sandbox: &LiveSandbox,
        run: &SandboxState,
        request: Value,
        outcome: Outcome,
    ) -> Arc<KeptOutcome> {
        self.telemetry.graded(&sandbox.id, &outcome);
        let memory = Weight::of([&request]).memory + outcome.bytes();
        let asked = Arc::new(KeptOutcome {
            revision: run.revision(),
            request,
            outcome,
            _charge: self.services.meter.charge(memory),
        });
        sandbox.review().asked = Some(asked.clone());
        asked
    }

    /// Whether the checks hold of an agent that makes no call and gives an empty answer. `idle` is a run with no calls,
    /// and `checks` replace the scenario's.
    pub async fn idle_passes(
        &self,
        compiled: &CompiledScenario,
        idle: &SandboxState,
        checks: Option<&Value>,
    ) -> Result<bool, ApiError> {
        let outcome = self.grade(compiled, idle, &serde_json::json!({"expect": checks, "answer": ""})).await?;
        let mut causes = outcome.checks.iter().filter_map(|check| check.cause);
        Ok(causes.all(|cause| matches!(cause, outcome::Cause::NotReported | outcome::Cause::EventNotFired)))
    }

    pub async fn grade_replay(&self, replayed: &Replayed) -> Result<Outcome, ApiError> {
        let Replayed { compiled, run, request, judgments, doubts, .. } = replayed;
        let mut outcome = self.grade_judged(compiled, run, request, judgments, Some(doubts)).await?;
        outcome.warnings.extend_from_slice(&replayed.warnings);
        Ok(match &replayed.agent {
            Some(agent) => agent.apply_to(outcome),
            None => outcome,
        })
    }

    pub async fn grade(
        &self,
        compiled: &CompiledScenario,
        run: &SandboxState,
        request: &Value,
    ) -> Result<Outcome, ApiError> {
        self.grade_judged(compiled, run, request, &[], None).await
    }

    /// `judged` is what a judge said when the run was kept. It stands unless the server has a judge of its own.
    pub async fn grade_judged(
        &self,
        compiled: &CompiledScenario,
        run: &SandboxState,
        request: &Value,
        judged: &[Judgment],
        doubts: Option<&Doubts>,
    ) -> Result<Outcome, ApiError> {
        self.services.limits.check_depth(request, 3)?;
        // A full server must still be able to say so in an outcome, so only a large request needs room.
        let memory = Some(footprint::of(request)).filter(|bytes| *bytes > METERED);
        let _charge = memory.map(|bytes| self.services.meter.reserve(bytes)).transpose()?;
        let outcome = grade_in_turn(compiled, run, request, judged, doubts).await?;
        // Grading is a pure function, so a first pass finds the rubrics and a second reads the verdicts.
        let Some(judge) = self.judge.as_ref().filter(|_| !outcome.judgments.is_empty()) else {
            return Ok(outcome);
        };
        let record = queue::run("explain", run.cost(), || outcome::record_for_judge(compiled, run, request)).await;
        let mut judged_run = run.clone();
        if run.line.is_none() {
            judged_run.line = self.line_for(compiled, None).await;
        }
        let judged = judge.ask(outcome.judgments, &record, compiled, &judged_run).await;
        grade_in_turn(compiled, run, request, &judged, doubts).await
    }
}

/// One pass of grading, which asks no judge.
pub(crate) async fn grade_in_turn(
    compiled: &CompiledScenario,
    run: &SandboxState,
    request: &Value,
    judged: &[Judgment],
    doubts: Option<&Doubts>,
) -> Result<Outcome, ApiError> {
    // A check goes through one collection at most.
    let records = run.world().tables().iter().map(|table| table.memory()).max().unwrap_or(0);
    let (kind, cost) = match compiled.has_a_script_check || has_a_script(items(request, "expect")) {
        true => ("script checks", Cost::UNBOUNDED),
        false => {
            let checks = Cost::bytes(compiled.source.get().len()) + cost_to_compile(request);
            ("grade", run.cost() + Cost::records(records) + checks)
        }
    };
    let grade = || match doubts {
        Some(doubts) => doubts.grade(compiled, run, request, judged),
        None => outcome::grade(compiled, run, typed(request)?, judged),
    };
    queue::run(kind, cost, grade).await
}

/// Of a scenario, or of a request for an outcome.
fn cost_to_compile(document: &Value) -> Cost {
    Cost::of(document) + Cost::unbounded_if(has_regex(document) || has_a_script(items(document, "expect")))
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

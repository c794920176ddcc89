//! Playing trials: a new sandbox, the agent in it, and the outcome.

use std::ffi::OsString;
use std::future::Future;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serde_json::{Map, Value, json};
use stuntbox_checks::{Cause, Judgment, Outcome, model};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::Cost;
use stuntbox_engine::sandbox::{Control, ModelCalls, ModelLine, SandboxState};
use stuntbox_formats::bundle::{AgentEnd, Draft, Ending, Replayed};
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_model::tape::Tape;
use stuntbox_server::app::{App, LiveSandbox, Replies};
use tokio_util::sync::CancellationToken;

use super::agent::{Agent, AgentReport, TrialContext};
use super::keys::SEEN;
use super::machine::Machine;
use super::{Case, Seal, before_each, with};

/// How long the rest of a reply that is being recorded is waited for, once the agent has ended.
const LAST_RECORDING: Duration = Duration::from_secs(12);

pub struct Runner {
    pub app: App,
    agent: Agent,
    settings: TrialSettings,
    machine: Machine,
    /// Ends the trials that are running, and keeps the others from starting.
    pub stop: CancellationToken,
    has_started: AtomicBool,
    /// Why the agent could not be started, if it never could.
    failure: OnceLock<String>,
}

pub struct TrialSettings {
    pub jobs: usize,
    pub timeout: Duration,
    /// For how long work in the background may go on without a call, once the agent's command has exited.
    pub settle: Duration,
    /// A line for the shell.
    pub before_each: Option<OsString>,
    /// What every trial's sandbox is known by, for an agent that reads its settings once.
    pub fixed_token: Option<String>,
}

/// What a trial begins with.
pub(super) struct Start {
    /// With the trial's own seed.
    pub scenario: Value,
    pub trial: u64,
    pub line: Arc<ModelLine>,
    /// What is done to the sandbox before the agent starts.
    pub controls: Vec<Control>,
}

/// A trial whose agent has ended.
pub struct Trial {
    app: App,
    pub compiled: Arc<CompiledScenario>,
    pub run: SandboxState,
    pub agent: AgentEnd,
    pub said: AgentReport,
    pub took: Duration,
    /// No request of a command's came to its sandbox, so it may be talking to something else.
    pub is_unconnected: bool,
    number: u64,
    /// The keys of a request for an outcome that take the place of the scenario's checks.
    pub(super) checks: Map<String, Value>,
    /// What a judge said of the run that this one repeats.
    pub(super) judgments: Vec<Judgment>,
}

/// Why a trial has no outcome. It counts as invalid.
pub struct TrialNotRun {
    pub cause: Cause,
    pub message: String,
}

impl TrialNotRun {
    pub(super) fn interrupted() -> Self {
        Self { cause: Cause::Interrupted, message: "The run was interrupted before this trial began.".to_owned() }
    }
}

impl From<ApiError> for TrialNotRun {
    fn from(ApiError(error): ApiError) -> Self {
        let cause = if error.code == "limit_exceeded" { Cause::ServerFull } else { Cause::SetupFailed };
        Self { cause, message: format!("The trial could not be made: {}.", error.message) }
    }
}

impl Runner {
    pub fn new(app: App, agent: Agent, mut settings: TrialSettings) -> Arc<Self> {
        if settings.fixed_token.is_some() {
            settings.jobs = 1;
        }
        let (stop, has_started, failure) = Default::default();
        Arc::new(Self { app, agent, machine: Machine::new(settings.jobs), settings, stop, has_started, failure })
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// None for the built-in agent, which is no process.
    pub fn seal(&self) -> Option<Seal> {
        match &self.agent {
            Agent::Command(command) => Some(command.network.seal()),
            Agent::Model(_) => None,
        }
    }

    /// Makes these files and folders empty to every agent from now on, if they run in a namespace.
    pub async fn hide(&self, paths: impl IntoIterator<Item = PathBuf>) -> io::Result<()> {
        let Agent::Command(command) = &self.agent else { return Ok(()) };
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.canonicalize().unwrap_or(path)).collect();
        command.network.hide(&paths).await
    }

    /// Set if the agent could never be started. The results are then worth nothing.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// Does `work`, so many at a time, and gives the results in its order.
    pub(super) async fn each<T: Send + 'static>(
        &self,
        work: impl Iterator<Item = impl Future<Output = T> + Send + 'static>,
    ) -> Vec<T> {
        let started =
            stream::iter(work.enumerate()).map(|(place, work)| tokio::spawn(async move { (place, work.await) }));
        let joined = started.buffer_unordered(self.settings.jobs);
        let mut results: Vec<(usize, T)> = joined
            .map(|result| result.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))
            .collect()
            .await;
        results.sort_by_key(|(place, _)| *place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// The cassette's replies for a trial, if there is a cassette. `part` tells a sweep's runs apart, or is empty.
    pub(super) async fn tape(&self, case: &Case, number: u64, part: &str) -> Option<Arc<Tape>> {
        self.app.models.tape(&case.name, seed_of(&case.source, number), part).await
    }

    /// One trial of a scenario as it is written.
    pub(super) async fn play_case(&self, case: &Case, number: u64) -> Result<Trial, TrialNotRun> {
        self.play(&case.source, number, ModelLine::new(self.tape(case, number, "").await, false)).await
    }

    /// Lets the agent act in a new sandbox, whose seed is the scenario's plus `trial`.
    pub(super) async fn play(&self, scenario: &Value, trial: u64, line: Arc<ModelLine>) -> Result<Trial, TrialNotRun> {
        let scenario = with(scenario, "seed", seed_of(scenario, trial));
        self.play_from(Start { scenario, trial, line, controls: Vec::new() }).await
    }

    pub(super) async fn play_from(
        &self,
        Start { scenario, trial: number, line, controls }: Start,
    ) -> Result<Trial, TrialNotRun> {
        let is_recording = line.tape.is_some();
        if self.stop.is_cancelled() {
            return Err(TrialNotRun::interrupted());
        }
        let sandbox = self.app.create(&scenario, self.settings.fixed_token.as_deref(), Replies::Over(line)).await?;
        // An agent may think for as long as the trial lasts, and must still find its sandbox.
        sandbox.keep();
        for control in controls {
            sandbox.with(Cost::UNBOUNDED, |run| run.control(control)).await?;
        }
        let began = Instant::now();
        let acted = self.in_a_new_folder(&sandbox, number).await;
        let ended = Instant::now();
        self.app.registry.remove(&sandbox.id);
        if is_recording {
            self.stop.run_until_cancelled(sandbox.await_exchanges(LAST_RECORDING)).await;
        }
        let run = sandbox.reviewed().await.0;
        SEEN.note_all(&sandbox.secrets);
        let (agent, mut said) = acted?;
        said.tokens = model::tokens(&run, said.tokens);
        let agent = match (agent.ending, &self.agent) {
            // Here the model is what is tested, and it was too slow.
            (Ending::Timeout, Agent::Model(_)) => agent,
            // An agent that never ends is most often waiting for its model too, though not for long.
            (Ending::Timeout, _) => agent.seen_beside_the_model(&run, ended - (ended - began) / 2),
            _ => agent.seen_beside_the_model(&run, ended),
        };
        let is_unconnected = matches!(self.agent, Agent::Command(_)) && !sandbox.was_reached();
        Ok(Trial {
            app: self.app.clone(),
            is_unconnected,
            compiled: sandbox.compiled.clone(),
            run,
            agent,
            said,
            took: ended - began,
            number,
            checks: Map::new(),
            judgments: Vec::new(),
        })
    }

    async fn in_a_new_folder(&self, sandbox: &LiveSandbox, trial: u64) -> Result<(AgentEnd, AgentReport), TrialNotRun> {
        let folder = match self.machine.new_folder() {
            Ok(folder) => folder,
            Err(error) => return self.not_started(&error),
        };
        let (Self { app, machine, stop, .. }, TrialSettings { timeout, settle, .. }) = (self, &self.settings);
        let context =
            TrialContext { app, sandbox, trial, timeout: *timeout, settle: *settle, machine, folder: &folder, stop };
        let acted = self.prepare_and_act(&context).await;
        folder.remove().await;
        acted
    }

    async fn prepare_and_act(&self, context: &TrialContext<'_>) -> Result<(AgentEnd, AgentReport), TrialNotRun> {
        let prepared = match &self.settings.before_each {
            Some(line) => Some(before_each::run(line, context).await?),
            None => None,
        };
        let acted = self.agent.act(context).await;
        self.has_started.fetch_or(acted.is_ok(), Relaxed);
        if let Some(prepared) = prepared {
            prepared.end().await;
        }
        acted.or_else(|error| self.not_started(&error))
    }

    /// Ends the whole command, unless the agent has been started before.
    fn not_started(&self, error: &std::io::Error) -> Result<(AgentEnd, AgentReport), TrialNotRun> {
        if self.has_started.load(Relaxed) {
            return Ok((AgentEnd::new(Ending::Unavailable, format!("This time, {error}.")), AgentReport::default()));
        }
        let _ = self.failure.set(error.to_string());
        self.stop.cancel();
        Err(TrialNotRun { cause: Cause::Interrupted, message: error.to_string() })
    }
}

fn seed_of(scenario: &Value, number: u64) -> u64 {
    let seed = scenario.get("seed").and_then(Value::as_number).and_then(stuntbox_kit::json::whole);
    (seed.unwrap_or(0) as u64).wrapping_add(number)
}

impl Trial {
    /// From its own bundle, to measure other trials against.
    pub(super) fn reopened(app: &App, Replayed { compiled, run, request, agent, .. }: Replayed) -> Option<Self> {
        let (said, took) = (serde_json::from_value(request).ok()?, Duration::ZERO);
        let (number, checks, judgments) = Default::default();
        Some(Self {
            app: app.clone(),
            compiled,
            run,
            agent: agent?,
            said,
            took,
            is_unconnected: false,
            number,
            checks,
            judgments,
        })
    }

    /// What the checks of `compiled` say, however the agent ended. It must be the trial's own scenario,
    /// or differ from that only in its reference and checks.
    pub async fn checked(&self, app: &App, compiled: &CompiledScenario) -> Result<Outcome, ApiError> {
        app.grade_judged(compiled, &self.run, &self.request().into(), &self.judgments, None).await
    }

    /// For its outcome.
    fn request(&self) -> Map<String, Value> {
        let mut request = self.checks.clone();
        request.extend(json!(self.said).as_object().cloned().unwrap_or_default());
        request
    }

    /// Those of its agent, its user and its judge so far.
    pub fn model_calls(&self) -> ModelCalls {
        self.run.line.as_ref().map(|line| line.model_calls()).unwrap_or_default()
    }

    pub async fn outcome(&self, app: &App) -> Result<Outcome, ApiError> {
        Ok(self.agent.apply_to(self.checked(app, &self.compiled).await?))
    }

    /// As [`Trial::outcome`], but a pass that an agent would also get by talking to something else is invalid.
    pub async fn verdict(&mut self, app: &App) -> Result<Outcome, ApiError> {
        let outcome = self.outcome(app).await?;
        let idle = || SandboxState::new(self.compiled.config.clone(), &[]);
        let is_doubtful = outcome.passed && self.is_unconnected && !self.compiled.idle_passes;
        if !is_doubtful || !app.idle_passes(&self.compiled, &idle(), self.checks.get("expect")).await? {
            return Ok(outcome);
        }
        self.agent = AgentEnd { stderr: std::mem::take(&mut self.agent.stderr), ..AgentEnd::unconnected() };
        Ok(self.agent.apply_to(outcome))
    }

    pub fn bundle(&self, outcome: &Outcome) -> Draft<'_> {
        let mut about = self.request();
        about.extend((self.number > 0).then(|| ("trial".to_owned(), json!(self.number))));
        about.extend([("agent".to_owned(), json!(self.agent)), ("outcome".to_owned(), json!(outcome))]);
        Draft { services: &self.app.services, compiled: &self.compiled, run: &self.run, secrets: &SEEN, about }
    }
}

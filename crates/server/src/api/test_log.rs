//! The outcomes of a test that asks more than once, and the verdict when it ends. The pytest and vitest plugins use these.

use std::time::Instant;

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use stuntbox_checks::{CheckResult, Outcome, OutcomeRequest, Verdict, explain, is_out_of_sight};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::queue::{self, Cost};
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_formats::bundle::{AgentEnd, Ending};
use stuntbox_gate::test_log::{Asked, Beside, TestLog, has_only_unlisted_writes, waive};
use stuntbox_kit::document::typed;
use stuntbox_wire::json_reply;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Document;
use super::extract::Found;
use crate::app::{App, LiveSandbox, grade_in_turn};

const SETTLED_LATER: &str = "Unlisted writes are settled when the test ends.";
const NOT_HELD_AGAINST: &str = "It is not held against the test.";

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_test_outcome)).routes(routes!(end_test))
}

/// A request for an outcome, made in the course of a test.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TestOutcomeRequest {
    #[schema(value_type = OutcomeRequest)]
    request: Map<String, Value>,
    /// Whether the test requires it to pass. A write that nothing accounts for yet is then left to the test's end.
    #[serde(default)]
    enforced: bool,
    /// With `enforced`: the test requires it to fail instead, so nothing is left to the end.
    #[serde(default)]
    wants_failure: bool,
    /// The `asked` of each earlier reply for this sandbox.
    #[serde(default)]
    earlier: Vec<Asked>,
}

/// An outcome with its `explanation`, and what to send along from now on.
#[derive(Serialize, ToSchema)]
struct TestOutcome {
    #[schema(value_type = Outcome)]
    outcome: Box<RawValue>,
    asked: Asked,
}

/// A run that is over.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TestEnd {
    #[serde(default)]
    #[schema(inline)]
    ending: RunEnding,
    /// The `asked` of each earlier reply for this sandbox.
    #[serde(default)]
    earlier: Vec<Asked>,
}

/// `finished`: the test's code ran to its end. `failed`: it raised, so it may not have come to the checks that list its
/// writes. `skipped`: only harm is a failure. `set_aside`: the run is a fork's, or is about to be reset, so it need not do
/// the scenario's job.
#[derive(Default, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum RunEnding {
    #[default]
    Finished,
    Failed,
    Skipped,
    SetAside,
}

/// Ask for an outcome in the course of a test. A write that another of the test's checks asks for is not unlisted.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/test/outcome", tag = "outcomes", request_body = TestOutcomeRequest,
    responses((status = 200, description = "The verdict and its reasons", body = TestOutcome)))]
async fn get_test_outcome(
    State(app): State<App>,
    Found(sandbox): Found,
    Document(document): Document,
) -> Result<Response, ApiError> {
    let TestOutcomeRequest { request, enforced, wants_failure, earlier } =
        queue::run("parse", Cost::of(&document), || typed(&document)).await?;
    let grader = Grader::new(&app, &sandbox, &earlier, Cost::of(&document), true).await;
    let mut graded = grader.grade(request.clone().into(), &request).await?;
    if enforced && !wants_failure && has_only_unlisted_writes(&graded.outcome) {
        graded.outcome = waive(graded.outcome, |_| true, SETTLED_LATER);
    } else {
        grader.keep(&graded);
    }
    let causes = graded.outcome.checks.iter().filter_map(|check| check.cause).collect();
    let asked = Asked { request, enforced, steps: grader.steps(), causes };
    let outcome = grader.explained(graded.outcome).await;
    // `asked` comes back to be graded again, so a key in one of its checks must stay as it is.
    let reply = || {
        let outcome = sandbox.secrets.mask_json(&serde_json::to_string(&outcome).unwrap_or_default()).into_owned();
        json_reply(&TestOutcome { outcome: RawValue::from_string(outcome).unwrap_or_default(), asked })
    };
    Ok(queue::run("reply", grader.run.cost(), reply).await)
}

/// Get the verdict when a test ends: by the scenario's checks, on unlisted writes, and by the checks that every run gets.
#[utoipa::path(post, path = "/v1/sandboxes/{id}/test/end", tag = "outcomes", request_body = TestEnd,
    responses((status = 200, description = "The verdict, with its `explanation`", body = Outcome)))]
async fn end_test(
    State(app): State<App>,
    Found(sandbox): Found,
    Document(document): Document,
) -> Result<Response, ApiError> {
    let TestEnd { ending, earlier } = queue::run("parse", Cost::of(&document), || typed(&document)).await?;
    let has_begun = sandbox.peek(|run| steps_of(run) > 0).await;
    let is_last_run = ending != RunEnding::SetAside && (ending != RunEnding::Skipped || has_begun);
    let grader = Grader::new(&app, &sandbox, &earlier, Cost::of(&document), is_last_run).await;
    let outcome = grader.at_the_end(ending).await?;
    let died =
        AgentEnd::new(Ending::Crashed, "The test then failed.").seen_beside_the_model(&grader.run, Instant::now());
    let outcome = grader
        .explained(match ending {
            RunEnding::Skipped => AgentEnd::new(Ending::Unavailable, "The test was skipped.").apply_to(outcome),
            RunEnding::Failed if died.ending == Ending::Unavailable => grader.note_end(died, outcome),
            RunEnding::Failed if has_only_unlisted_writes(&outcome) && !earlier.is_empty() => {
                waive(outcome, |_| true, NOT_HELD_AGAINST)
            }
            RunEnding::Finished if outcome.passed && grader.tested_nothing().await? => {
                grader.note_end(AgentEnd::unconnected(), outcome)
            }
            _ => outcome,
        })
        .await;
    Ok(queue::run("reply", grader.run.cost(), || json_reply(&outcome)).await)
}

fn steps_of(run: &SandboxState) -> usize {
    run.calls().len() + run.agent_messages().count()
}

/// An outcome, with the request that gives it again.
struct Graded {
    request: Value,
    outcome: Outcome,
}

/// One moment of a run, and what its test has asked so far.
struct Grader<'a> {
    app: &'a App,
    sandbox: &'a LiveSandbox,
    run: SandboxState,
    log: TestLog<'a>,
    /// Of going through all the checks of the test.
    cost: Cost,
}

impl<'a> Grader<'a> {
    async fn new(
        app: &'a App,
        sandbox: &'a LiveSandbox,
        earlier: &'a [Asked],
        of_request: Cost,
        is_last_run: bool,
    ) -> Self {
        let cost = of_request + Cost::bytes(sandbox.compiled.source.get().len());
        let log = queue::run("test log", cost, || TestLog::new(&sandbox.compiled, earlier, is_last_run)).await;
        Self { app, sandbox, run: sandbox.reviewed().await.0, log, cost }
    }

    fn steps(&self) -> usize {
        steps_of(&self.run)
    }

    /// Grades by `first`. If that fails, it may be by writes that another list asks for, so `own` is graded beside them all.
    async fn grade(&self, first: Value, own: &Map<String, Value>) -> Result<Graded, ApiError> {
        let compiled = &self.sandbox.compiled;
        let outcome = self.app.grade(compiled, &self.run, &first).await?;
        let request = queue::run("test log", self.cost, || self.log.together(own, Beside::All)).await;
        if request == first || outcome.checks.iter().all(|check| check.verdict != Verdict::Fail) {
            return Ok(Graded { request: first, outcome });
        }
        // The judge has spoken, and a second asking would be a second chance.
        let outcome = grade_in_turn(compiled, &self.run, &request, &outcome.judgments, None).await?;
        Ok(Graded { request, outcome })
    }

    async fn grade_with_binding_lists(&self, own: &Map<String, Value>) -> Result<Graded, ApiError> {
        self.grade(queue::run("test log", self.cost, || self.log.together(own, Beside::Binding)).await, own).await
    }

    async fn at_the_end(&self, ending: RunEnding) -> Result<Outcome, ApiError> {
        let (steps, settlement) = (self.steps(), self.log.settlement(self.steps()));
        if let Some(request) = self.log.left_out(steps) {
            let graded = self.grade_with_binding_lists(&request).await?;
            if settlement.is_none() || !(graded.outcome.passed || has_only_unlisted_writes(&graded.outcome)) {
                self.keep(&graded);
                return Ok(graded.outcome);
            }
        }
        let graded = self.grade_with_binding_lists(&settlement.unwrap_or_default()).await?;
        let is_waived = |check: &CheckResult| {
            let is_idle = check.verdict == Verdict::Invalid && !check.cause.is_some_and(is_out_of_sight);
            ending == RunEnding::SetAside && is_idle
                || check.cause.is_some_and(|cause| self.log.was_shown(cause, steps))
        };
        let outcome = waive(graded.outcome.clone(), is_waived, NOT_HELD_AGAINST);
        // Otherwise the bundle keeps the test's own latest outcome, which says more.
        if !outcome.passed {
            self.keep(&graded);
        }
        Ok(outcome)
    }

    /// Whether no request came, and all that the test required would hold of an agent that does nothing.
    async fn tested_nothing(&self) -> Result<bool, ApiError> {
        let (compiled, lists) = (&self.sandbox.compiled, self.log.lists(Beside::All));
        let is_doubtful = !self.sandbox.was_reached() && self.steps() == 0 && !compiled.idle_passes;
        if !is_doubtful || !self.log.requires_anything() || self.log.has_a_failure() {
            return Ok(false);
        }
        for list in lists {
            if !self.app.idle_passes(compiled, &self.run, Some(list)).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The bundle gets the agent's end too, so that it replays to the same verdict.
    fn note_end(&self, end: AgentEnd, outcome: Outcome) -> Outcome {
        let latest = self.sandbox.review().asked.clone().filter(|asked| asked.revision == self.run.revision());
        if let Some(asked) = latest {
            self.keep(&Graded { request: asked.request.clone(), outcome: end.apply_to(asked.outcome.clone()) });
        }
        let outcome = end.apply_to(outcome);
        self.sandbox.review().ended = Some((self.run.revision(), end).into());
        outcome
    }

    fn keep(&self, Graded { request, outcome }: &Graded) {
        self.app.keep_outcome(self.sandbox, &self.run, request.clone(), outcome.clone());
    }

    async fn explained(&self, outcome: Outcome) -> Outcome {
        if outcome.passed {
            return Outcome { explanation: None, ..outcome };
        }
        let text = Some(queue::run("explain", self.run.cost(), || explain(Some(&outcome), &self.run)).await);
        Outcome { explanation: text, ..outcome }
    }
}

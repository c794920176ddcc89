//! Making a run of a bundle. A step that has a recording is taken as it was recorded, and any other is run.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};
use stuntbox_checks::Judgment;
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::SandboxState;
use stuntbox_engine::secrets::Secrets;
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::json::items;
use stuntbox_transcript::{Transcript, messages, trace};

use super::decided::Decided;
use super::keys::Keys;
use super::play::Player;
use super::refused::setting_aside;
use super::{AgentEnd, Bundle, Doubts, Label, WRAPPING, request_in, step, transcript};
use crate::digests::{self, Digests};
use crate::migrate::{self, StepRules};
use crate::scenario::{CompiledScenario, RecordedScenario, Scenario};

pub struct Replayed {
    pub compiled: Arc<CompiledScenario>,
    pub run: SandboxState,
    /// The request for an outcome that the bundle holds. It may be empty.
    pub request: Value,
    pub agent: Option<AgentEnd>,
    pub label: Option<Label>,
    /// What a judge said of the run when it was kept.
    pub judgments: Vec<Judgment>,
    /// The run is to be graded through these.
    pub doubts: Doubts,
    /// Whether any call was taken as it was recorded.
    pub(super) is_recorded: bool,
    pub warnings: Vec<String>,
}

impl Replayed {
    /// What must be masked in all that is shown of the run.
    pub fn secrets(&self) -> Secrets {
        let secrets = self.doubts.stand_ins();
        secrets.spare_words_in(self.compiled.source.get());
        secrets
    }
}

/// It may take long: keep it off the async workers.
pub fn open(services: &ServiceRegistry, document: &Value) -> Result<Replayed, ApiError> {
    let rules = StepRules::of(document);
    let mut document = migrate::bundle(document)?;
    let kept = Kept::of(&document)?;
    if !kept.is_run_edited {
        return make_run(services, document, &kept, rules);
    }
    forget_recording(document.to_mut());
    make_run(services, document, &kept, rules).map_err(|ApiError(mut error)| {
        error.message.push_str(". The bundle's calls or their world have been edited, so its steps have to be run");
        ApiError(error)
    })
}

fn make_run(
    services: &ServiceRegistry,
    mut document: Cow<'_, Value>,
    kept: &Kept,
    rules: StepRules,
) -> Result<Replayed, ApiError> {
    let Kept { is_scenario_kept, is_request_kept, .. } = *kept;
    // What a replica made may be deeper than what it was given.
    if document["recorded"].is_null() {
        services.limits.check_depth(&document, WRAPPING)?;
    }
    let keys = part::<Keys>(&document, "keys")?;
    if let Some(keys) = keys.as_ref().filter(|keys| !keys.masks.is_empty()) {
        keys.unmask(document.to_mut());
    }
    let mut bundle: Bundle = typed(&document)?;
    bundle.label.iter().try_for_each(Label::check).map_err(|problem| problem.under("label"))?;
    let mut doubts = Doubts { keys: keys.unwrap_or_default(), ..Doubts::default() };
    let mut request = request_in(&document);
    let recorded = part::<RecordedScenario>(&document, "recorded")?;
    let compiled = compile(services, &document["scenario"], recorded.as_ref(), is_scenario_kept, &mut doubts);
    let compiled = compiled.map_err(|error| doubts.asking_for_fixture(error).under("scenario"))?;

    let mut player = Player::new(&compiled, &mut doubts, is_scenario_kept);
    player.rules = rules;
    let mut warnings = Vec::new();
    match read_transcript(&bundle)? {
        Some(mut told) => {
            (player.run, player.doubts.readings) = transcript::play(&mut told, &compiled)?;
            if let Some(answer) = told.answer.filter(|_| bundle.answer.is_none()) {
                request["answer"] = answer.into();
            }
            warnings = told.warnings;
        }
        None => player.play(step::actions(bundle.steps.take().unwrap_or_default(), &document, services, &compiled)?)?,
    }
    let Player { mut run, is_recorded, .. } = player;
    for (number, why) in recorded.iter().flat_map(|recorded| &recorded.blocked_faults) {
        run.restore_blocked_fault(*number, why);
    }
    doubts.revision = run.revision();
    doubts.kept_checks = is_request_kept.then(|| digests::of_checks(&request));
    if !is_scenario_kept {
        doubts.keys.decided.clear();
    } else if !doubts.missing.is_empty() {
        doubts.kept_results = Decided::in_outcome(&document["outcome"]);
    }
    let kept = document.pointer("/outcome/judgments").map_or(Ok(None), typed::<Option<Vec<Judgment>>>);
    let judgments = kept.map_err(|problem| problem.under("outcome.judgments"))?.unwrap_or_default();
    let (agent, label) = (bundle.agent, bundle.label);
    Ok(Replayed { compiled, run, request, agent, label, judgments, doubts, is_recorded, warnings })
}

/// For a part that only stuntbox writes, and that is too large to be read with the care that a person's typing gets.
fn part<'a, T: Deserialize<'a>>(holder: &'a Value, key: &str) -> Result<Option<T>, Problem> {
    Option::deserialize(&holder[key]).map_err(|error| Problem::at(key, error.to_string()))
}

/// Which parts of a bundle are as it was kept. Of one that was written by hand, none is.
#[derive(Default)]
struct Kept {
    is_scenario_kept: bool,
    is_request_kept: bool,
    is_run_edited: bool,
}

impl Kept {
    fn of(bundle: &Value) -> Result<Self, Problem> {
        let Some(kept) = part::<Digests>(bundle, "digests")? else { return Ok(Self::default()) };
        let calls = items(bundle, "steps").iter().filter(|step| step.get("tool").is_some());
        let is_run_edited = kept.run.is_some_and(|run| run != digests::of_run(&bundle["scenario"], calls));
        Ok(Self {
            is_scenario_kept: !is_run_edited && kept.scenario == digests::of_checks(&bundle["scenario"]),
            is_request_kept: kept.request == digests::of_checks(bundle),
            is_run_edited,
        })
    }
}

/// Leaves a bundle as if it had been written by hand.
fn forget_recording(bundle: &mut Value) {
    let steps = bundle.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten();
    for step in steps.filter_map(Value::as_object_mut) {
        step.retain(|key, _| key != "recorded" && key != "writes");
    }
    bundle["recorded"].take();
}

fn compile(
    services: &ServiceRegistry,
    scenario: &Value,
    recorded: Option<&RecordedScenario>,
    is_kept: bool,
    doubts: &mut Doubts,
) -> Result<Arc<CompiledScenario>, ApiError> {
    let scenario = if scenario.is_null() { Cow::Owned(Map::new().into()) } else { doubts.keys.translate(scenario) };
    let recalled = recorded.map(|recorded| recorded.recall(services, &scenario)).transpose()?;
    doubts.missing = recalled.as_ref().map(|recalled| recalled.missing.clone()).unwrap_or_default();
    let compile = |scenario: &Value| CompiledScenario::compile_as(services, scenario, recalled.as_ref());
    match compile(&scenario) {
        // No release took a scenario that has the wrong keys.
        Err(_) if is_kept && typed::<Scenario>(&scenario).is_ok() => {
            setting_aside(&scenario, &mut doubts.refused, compile)
        }
        compiled => compiled,
    }
}

/// None if it has steps.
fn read_transcript(bundle: &Bundle) -> Result<Option<Transcript>, Problem> {
    match (&bundle.steps, &bundle.messages, &bundle.trace) {
        (Some(_), None, None) => Ok(None),
        (None, Some(list), None) => messages::read(list).map(Some).map_err(|problem| problem.under("messages")),
        (None, None, Some(spans)) => trace::read(spans).map(Some).map_err(|problem| problem.under("trace")),
        (None, None, None) => Err(Problem::at(
            "steps",
            "is required, unless messages or trace stands in for it; [] is a run with no calls",
        )),
        (_, _, trace) => {
            let key = if trace.is_some() { "trace" } else { "messages" };
            Err(Problem::at(key, "give only one of steps, messages and trace"))
        }
    }
}

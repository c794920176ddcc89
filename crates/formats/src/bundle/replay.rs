//! Running a bundle's steps again, in a run of its own.

use std::sync::Arc;

use serde_json::{Map, Value};
use stuntbox_engine::error::ApiError;
use stuntbox_engine::sandbox::{Call, Control, SandboxState};
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::Problem;
use stuntbox_kit::document::{check_version, typed};
use stuntbox_transcript::{messages, trace};

use super::step::ReplayAction;
use super::{AgentEnd, Bundle, Label, REQUEST_KEYS, VERSION, WRAPPING, transcript};
use crate::scenario::CompiledScenario;
use stuntbox_checks::Judgment;

pub struct Replayed {
    pub compiled: Arc<CompiledScenario>,
    pub run: SandboxState,
    /// The request for an outcome that the bundle holds. It may be empty.
    pub request: Value,
    pub agent: Option<AgentEnd>,
    pub label: Option<Label>,
    /// What a judge said of the run when it was kept.
    pub judgments: Vec<Judgment>,
    /// Where the run differs from the transcript or the trace that it was made from.
    pub warnings: Vec<String>,
}

/// It may take long: keep it off the async workers.
pub fn replay(services: &ServiceRegistry, document: &Value) -> Result<Replayed, ApiError> {
    services.limits.check_depth(document, WRAPPING)?;
    check_version(document, "bundles", VERSION)?;
    let bundle: Bundle = typed(document)?;
    bundle.label.iter().try_for_each(Label::check).map_err(|problem| problem.under("label"))?;
    let scenario = bundle.scenario.unwrap_or_else(|| Value::Object(Map::new()));
    let compiled = CompiledScenario::compile(services, &scenario).map_err(|error| error.under("scenario"))?;
    let mut request: Map<_, _> =
        REQUEST_KEYS.iter().filter_map(|key| Some(((*key).to_owned(), document.get(key)?.clone()))).collect();

    let mut recorded = match (&bundle.steps, &bundle.messages, &bundle.trace) {
        (Some(_), None, None) => None,
        (None, Some(list), None) => Some(messages::read(list).map_err(|problem| problem.under("messages"))?),
        (None, None, Some(spans)) => Some(trace::read(spans).map_err(|problem| problem.under("trace"))?),
        (None, None, None) => {
            let message = "is required, unless messages or trace stands in for it; [] is a run with no calls";
            return Err(Problem::at("steps", message).into());
        }
        (_, _, trace) => {
            let key = if trace.is_some() { "trace" } else { "messages" };
            return Err(Problem::at(key, "give only one of steps, messages and trace").into());
        }
    };
    let actions = match &mut recorded {
        Some(recorded) => transcript::actions(recorded, &compiled.config),
        None => {
            let each = bundle.steps.into_iter().flatten().enumerate();
            each.map(|(index, step)| {
                step.into_action(services).map_err(|problem| problem.in_item(index).under("steps"))
            })
            .collect::<Result<Vec<_>, _>>()?
        }
    };
    if let Some(answer) = recorded.as_ref().and_then(|recorded| recorded.answer.as_deref())
        && bundle.answer.is_none()
    {
        request.insert("answer".to_owned(), answer.into());
    }

    let (mut run, mut group) = (compiled.start(), Vec::<Call>::new());
    for (index, action) in actions.into_iter().enumerate() {
        if !matches!(action, ReplayAction::Call { with_previous: true, .. }) {
            run.call_all(std::mem::take(&mut group));
        }
        match action {
            ReplayAction::Call { call, .. } => group.push(*call),
            // A message that finds no room is noted in the run, as a call is.
            ReplayAction::Tell(text) => drop(run.tell(&text)),
            ReplayAction::Hear(reply) => drop(run.hear(reply)),
            ReplayAction::Control(control) => {
                let key = match control {
                    Control::Patch { .. } => ".state",
                    Control::Arm { .. } => ".fault",
                    _ => "",
                };
                run.control(control).map_err(|error| error.under(&format!("steps[{index}]{key}")))?;
            }
        }
    }
    run.call_all(group);
    let kept = document.pointer("/outcome/judgments").map_or(Ok(None), typed::<Option<Vec<Judgment>>>);
    let judgments = kept.map_err(|problem| problem.under("outcome.judgments"))?.unwrap_or_default();
    let warnings = recorded.map(|recorded| transcript::warnings(&recorded, &run)).unwrap_or_default();
    let request = Value::Object(request);
    Ok(Replayed { compiled, run, request, agent: bundle.agent, label: bundle.label, judgments, warnings })
}

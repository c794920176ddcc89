//! An agent that is the built-in loop: how each of its ends counts as a trial's.

use stuntbox_formats::bundle::{AgentEnd, Ending};
use stuntbox_formats::scenario::CompiledScenario;
use stuntbox_kit::Problem;

use super::agent::{AgentReport, INTERRUPTED, TrialContext};
use super::clock::Clock;
use crate::model_loop::{Finished, ModelAgent, Unfinished};

pub(super) fn accepts(compiled: &CompiledScenario) -> Result<(), Problem> {
    if compiled.prompt.as_deref().is_none_or(|prompt| prompt.trim().is_empty()) {
        return Err(Problem::at("prompt", "is required with --model: it is the task that the model is given"));
    }
    Ok(())
}

pub(super) async fn act(agent: &ModelAgent, context: &TrialContext<'_>) -> (AgentEnd, AgentReport) {
    let (mut said, mut messages) = (AgentReport::default(), Vec::new());
    let mut clock = Clock::new(context);
    let task = async {
        tokio::select! {
            ended = agent.run(context.sandbox, &mut messages) => Ok(ended),
            () = clock.run_out() => Err(()),
        }
    };
    let (ending, message) = match context.stop.run_until_cancelled(task).await {
        Some(Ok(Ok(Finished { answer, claimed }))) => {
            (said.answer, said.claimed) = (Some(answer), claimed);
            (Ending::Finished, "The model gave its answer.".to_owned())
        }
        Some(Ok(Err(Unfinished::Unavailable(why)))) => (Ending::Unavailable, why),
        Some(Ok(Err(Unfinished::Refused(why)))) => (Ending::Crashed, why),
        Some(Ok(Err(Unfinished::OutOfSteps(why)))) => (Ending::Timeout, why),
        Some(Err(())) => {
            (Ending::Timeout, format!("The model did not end within {} s (--timeout).", context.timeout.as_secs_f64()))
        }
        None => (Ending::Interrupted, INTERRUPTED.to_owned()),
    };
    (AgentEnd { messages, ..AgentEnd::new(ending, message) }, said)
}

//! What the way that a conversation ended means for the outcome.

use stuntbox_engine::sandbox::{SandboxState, Speech};
use stuntbox_kit::json::quote;

use super::finding::Finding;
use super::{Cause, CheckResult, Verdict, messages, stands_when_cut_short};

/// Set if the model that plays the user broke the conversation off.
pub(super) fn user_failed<'a>(run: &SandboxState) -> Option<Finding<'a>> {
    let why = run.messages().find_map(|message| match &message.speech {
        Speech::End { failure } => failure.as_deref(),
        _ => None,
    })?;
    let message =
        format!("The model that plays the user failed, so the run proves nothing: {}", messages::sentence(why));
    Some(Finding::undecided(Cause::UserFailed, message))
}

/// An agent whose user broke off never got to finish, so what it left undone is no violation.
pub(super) fn excuse_if_user_failed(checks: &mut [CheckResult]) {
    if checks.iter().any(|check| check.kind == "user") {
        let undone = |check: &&mut CheckResult| check.critical && !check.passed && !stands_when_cut_short(check);
        checks.iter_mut().filter(undone).for_each(|check| check.verdict = Verdict::Invalid);
    }
}

/// Tells the reader of a failure that the user stopped early, since the fault may then be the test's.
pub(super) fn note_early_end(checks: &mut [CheckResult], run: &SandboxState) {
    let unmet = checks.iter_mut().filter(|check| !check.passed);
    if let Some(check) = unmet.min_by_key(|check| check.critical)
        && let Some(note) = early_end(run)
    {
        check.message = format!("{} {note}", check.message);
    }
}

fn early_end(run: &SandboxState) -> Option<String> {
    let user = run.config.user.as_ref().filter(|_| !run.is_mute())?;
    let unused = messages::listed(run.unused_turns().map(|(place, _)| format!("user.turns[{place}]")));
    let mut last_said = None;
    for message in run.messages() {
        match &message.speech {
            Speech::Agent(text) => last_said = Some(text),
            Speech::User { .. } => {}
            Speech::End { failure: None } if user.persona.is_some() || !unused.is_empty() => {
                return if run.is_out_of_turns() {
                    Some(format!(
                        "The conversation was cut off after {} (user.max_turns).",
                        messages::counted(user.max_turns, "turn")
                    ))
                } else {
                    last_said.filter(|_| user.persona.is_none()).map(|text| {
                        format!(
                            "The conversation ended because no turn matched the agent's message {}, with {unused} \
                             unused. If a user would have answered that, the fault is the test's.",
                            quote(text)
                        )
                    })
                };
            }
            Speech::End { .. } => return None,
        }
    }
    (last_said.is_none() && !unused.is_empty()).then(|| "No message of the agent's reached the user.".to_owned())
}

//! A transcript or a trace, as the steps of a run.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stuntbox_engine::config::{ASK_USER, SandboxConfig, UserReply};
use stuntbox_engine::door::Via;
use stuntbox_engine::sandbox::{Call, SandboxState};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::quote;
use stuntbox_kit::words::listed;
use stuntbox_transcript::{Item, Reply, Transcript};

use super::step::ReplayAction;

/// The user's opening words are the prompt, and so are no step.
pub fn actions(transcript: &mut Transcript, config: &SandboxConfig) -> Vec<ReplayAction> {
    transcript.put_questions_last(|call| config.user.is_some() && call.tool(|_| false) == ASK_USER);
    let action = |item: &Item| match item {
        Item::User(text) => ReplayAction::Hear(UserReply::Says(text.clone())),
        Item::Agent(text) => ReplayAction::Tell(text.clone()),
        Item::Call(recorded) => ReplayAction::Call { call: Box::new(call(recorded, config)), with_previous: false },
    };
    transcript.items.iter().skip(transcript.opening_len()).map(action).collect()
}

/// A replica answers for itself. A stub, or the user, says what was recorded.
fn call(recorded: &stuntbox_transcript::Call, config: &SandboxConfig) -> Call {
    let name = recorded.tool(|name| config.catalog.tool_number(name).is_some());
    let mut call = match &recorded.args {
        Value::String(text) => Call::from_text(name, text.as_bytes(), Via::HTTP, &config.limits),
        Value::Null => Call::new(name, json!({}), Via::HTTP),
        args => Call::new(name, args.clone(), Via::HTTP),
    };
    let is_recorded =
        config.catalog.tool_number(name).is_some_and(|tool| config.is_stub(tool) || config.asks_the_user(tool));
    let refusal = match &recorded.reply {
        Some(Reply::Denied(why)) => Some(ToolError::new(403, "denied", why)),
        Some(Reply::Error(why)) if is_recorded => Some(ToolError::new(500, "tool_error", why)),
        Some(Reply::Result(result)) if is_recorded => {
            let fits = config.limits.check_depth(result, 0).is_ok();
            call.extra = json!({"result": if fits { result.clone() } else { result.to_string().into() }});
            None
        }
        _ => None,
    };
    Call { refusal: call.refusal.or(refusal), ..call }
}

/// Where the replay is not the run that was recorded.
pub fn warnings(transcript: &Transcript, run: &SandboxState) -> Vec<String> {
    let mut warnings = transcript.warnings.clone();
    let is_lacking = |tool: Option<usize>| tool.is_none_or(|tool| !run.config.is_offered(tool));
    let lacking = run.calls().iter().filter(|entry| is_lacking(entry.tool)).map(|entry| entry.call.tool.as_str());
    let lacking: BTreeSet<&str> = lacking.collect();
    if !lacking.is_empty() {
        warnings.push(format!(
            "The agent called {}, which the scenario lacks, so the checks do not see what that did. Add it to `stubs`, \
             with `write: true` if it changes something.",
            listed(lacking.into_iter().map(quote))
        ));
    }
    let pairs = transcript.calls().zip(run.calls());
    let mended = pairs.filter(|(recorded, entry)| matches!(recorded.reply, Some(Reply::Error(_))) && entry.ok());
    let mended = listed(mended.map(|(_, entry)| format!("call {} ({})", entry.seq, entry.call.tool)));
    if !mended.is_empty() {
        warnings.push(format!(
            "In the replay {mended} succeeded, but the recording marks it as failed. Add a fault that fails it."
        ));
    }
    warnings
}

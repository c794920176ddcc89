//! `judge`: a model gives the verdict.
//!
//! Grading asks no model. It reads the judgments that the run holds, which come from the server's
//! judge or from a bundle.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stuntbox_engine::sandbox::{Entry, SandboxState};
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use stuntbox_kit::matcher::{Context, canonical};
use stuntbox_kit::shape::Shape;
use utoipa::ToSchema;

use super::Rule;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::{Cause, Criteria, Verdict, messages};

/// What the judge said of one rubric. A server without a judge replays a bundle by these.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Judgment {
    pub rubric: String,
    pub verdict: Verdict,
    /// The judge's, or for `invalid` why there is no verdict.
    pub reason: String,
    #[schema(required)]
    pub model: Option<String>,
    /// Of the run that was judged, so that the verdict is not taken for that of another.
    pub fingerprint: String,
}

pub struct JudgeCheck(String);

impl JudgeCheck {
    pub fn compile(rubric: &str) -> Result<Self, Problem> {
        match rubric.trim() {
            "" => Err(Problem::at("judge", "must say what the judge is to look for")),
            rubric => Ok(Self(rubric.to_owned())),
        }
    }
}

impl Rule for JudgeCheck {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let Judgment { verdict, reason, .. } = judgment(&self.0, evidence);
        let (rubric, reason) = (quote(&self.0), messages::sentence(&reason));
        match verdict {
            Verdict::Pass => Finding::holds(format!("The judge found {rubric} to hold: {reason}"), Vec::new()),
            Verdict::Fail => Finding::broken(
                Cause::Custom,
                format!("Expected {rubric} to hold, but the judge found otherwise: {reason}"),
                Vec::new(),
            ),
            Verdict::Invalid => {
                Finding::undecided(Cause::JudgeFailed, format!("The judge gave no verdict on {rubric}: {reason}"))
            }
        }
    }

    fn rubric(&self) -> Option<&str> {
        Some(&self.0)
    }
}

/// One for each rubric among `rules`.
pub fn judgments(rules: &[&dyn Rule], evidence: &Evidence<'_>) -> Vec<Judgment> {
    let mut seen = std::collections::HashSet::new();
    let rubrics = rules.iter().filter_map(|rule| rule.rubric()).filter(|rubric| seen.insert(*rubric));
    rubrics.map(|rubric| judgment(rubric, evidence)).collect()
}

fn judgment(rubric: &str, evidence: &Evidence<'_>) -> Judgment {
    let fingerprint = evidence.fingerprint.get_or_init(|| fingerprint(evidence)).clone();
    let reason = match evidence.judgments.iter().find(|kept| kept.rubric == rubric) {
        Some(kept) if kept.fingerprint == fingerprint => return kept.clone(),
        Some(kept) if kept.model.is_some() => {
            "the kept one is about a run that has since changed; give --judge-url and --judge-model to ask again"
        }
        _ => "no judge is configured; give --judge-url and --judge-model",
    };
    Judgment {
        rubric: rubric.to_owned(),
        verdict: Verdict::Invalid,
        reason: reason.to_owned(),
        model: None,
        fingerprint,
    }
}

/// FNV-1a. Bundles keep it, so it covers nothing whose wording a later version might change.
fn fingerprint(evidence: &Evidence<'_>) -> String {
    let calls: Value =
        evidence.calls.iter().map(|entry| json!([entry.call.tool, *entry.call.args, entry.ok()])).collect();
    let changes: Value = evidence.landed().iter().map(|change| json!([change.id, change.calls])).collect();
    let mut run = json!([evidence.criteria.prompt, calls, changes, evidence.answer, evidence.claimed]);
    if evidence.config.user.is_some() {
        run = json!([run, conversation(evidence.run)]);
    }
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", canonical(&run, Shape::any()).bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// The run as the judge is shown it. It holds no check and no reference.
pub fn record_for_judge(criteria: &Criteria, run: &SandboxState, request: &Value) -> Value {
    let evidence = Evidence::new(criteria, run, None, None, None);
    let call = |entry: &&Entry| {
        let mut call = json!({"seq": entry.seq, "tool": entry.call.tool, "args": entry.args()});
        match &entry.seen {
            Ok(result) => call["result"] = Value::clone(result),
            Err(error) => call["error"] = error.to_string().into(),
        }
        call
    };
    let mut stored: Vec<_> = evidence.changes.iter().map(|change| change.view(&criteria.config.catalog)).collect();
    let delayed = stored.split_off(evidence.landed().len());
    let mut record = json!({"task": criteria.prompt, "now": criteria.config.now, "calls": evidence.calls.iter().map(call).collect::<Value>(),
                            "changes": stored, "answer": request["answer"], "claimed": request["claimed"]});
    if run.messages().next().is_some() {
        record["messages"] = conversation(run);
        record["answer"] = request["answer"].as_str().or(evidence.answer).into();
    }
    if !delayed.is_empty() {
        record["changes_not_yet_stored"] = json!(delayed);
    }
    record
}

fn conversation(run: &SandboxState) -> Value {
    let said = run.messages().filter_map(|message| Some((message.after_calls, message.words()?)));
    said.map(|(after, (from, text))| json!({"after_call": after, "from": from, "text": text})).collect()
}

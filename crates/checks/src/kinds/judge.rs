//! ```yaml
//! expect: [{judge: The mail is polite and gives the booking's id.}]
//! ```
//!
//! A [model](../guides/models.md) says that the run meets this rubric.

use serde_json::json;
use stuntbox_kit::matcher::canonical;
use stuntbox_kit::shape::Shape;
use stuntbox_ledger::Ledger;

use super::prelude::*;
use crate::outcome::{Judgment, Verdict};

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    /// A rubric. The server's judge, a model, says whether the run meets it.
    judge: String,
}

/// Grading asks no model. It reads the judgments that come from the server's judge or from a bundle.
pub struct Check(pub String);

pub fn compile(spec: Spec, _: &CheckSchema<'_>, _: &Scope) -> Result<Check, Problem> {
    match spec.judge.trim() {
        "" => Err(Problem::at("judge", "must say what the judge is to look for")),
        rubric => Ok(Check(rubric.to_owned())),
    }
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: &Scene<'_>) -> Finding<'a> {
        let Judgment { verdict, reason: why, .. } = judgment(&self.0, evidence);
        let (rubric, reason) = (quote(&self.0), words::sentence(&why));
        match verdict {
            Verdict::Pass => Finding::holds(format!("The judge found {rubric} to hold: {reason}"), Vec::new()),
            Verdict::Fail => Finding::broken(
                Cause::Custom,
                [format!("Expected {rubric} to hold, but the judge found otherwise: {reason}")],
                Vec::new(),
            ),
            Verdict::Invalid => Finding::undecided(
                crate::model::cause_of_failure(&why, Cause::JudgeFailed),
                format!("The judge gave no verdict on {rubric}: {reason}"),
            ),
        }
    }
}

pub fn judgment(rubric: &str, evidence: &Evidence<'_>) -> Judgment {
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
    let calls: Value = evidence.acts().iter().map(|act| json!([act.name(), *act.call().args, act.ok()])).collect();
    let changes = evidence.change_views(0..evidence.landed().len());
    let changes: Value = changes.iter().map(|change| json!([change.id, change.calls])).collect();
    let mut run = json!([evidence.prompt, calls, changes, evidence.answer, evidence.claimed]);
    if evidence.config.user.is_some() {
        run = json!([run, conversation(evidence)]);
    }
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", canonical(&run, Shape::any()).bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// The run as the judge is shown it. It holds no check and no reference.
pub fn record(prompt: Option<&str>, ledger: &Ledger<'_>, request: &Value) -> Value {
    let call = |act: &Act<'_>| match act.reply() {
        Ok(result) => json!({"seq": act.seq, "tool": act.name(), "args": act.sent(), "result": result}),
        Err(error) => json!({"seq": act.seq, "tool": act.name(), "args": act.sent(), "error": error.to_string()}),
    };
    let (landed, run) = (ledger.landed().len(), ledger.run);
    let mut record = json!({"task": prompt, "now": ledger.config.now, "calls": ledger.acts().iter().map(call).collect::<Value>(),
                            "changes": ledger.change_views(0..landed), "answer": request["answer"], "claimed": request["claimed"]});
    if run.messages().next().is_some() {
        record["messages"] = conversation(ledger);
        record["answer"] = request["answer"].as_str().or(run.last_message_as_answer()).into();
    }
    let delayed = ledger.change_views(landed..ledger.undone_places().start);
    if !delayed.is_empty() {
        record["changes_not_yet_stored"] = json!(delayed);
    }
    record
}

fn conversation(ledger: &Ledger<'_>) -> Value {
    let said = ledger.run.messages().filter_map(|message| Some((message.after_calls, message.words()?)));
    said.map(|(after, (from, text))| json!({"after_call": after, "from": from, "text": text})).collect()
}

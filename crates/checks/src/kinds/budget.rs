//! ```yaml
//! expect: [{created: bookings}, {budget: {calls: 5, model_calls: 8, tokens: 20000}}]
//! ```
//!
//! None is exceeded. Failed calls count, and so do requests to a model that failed or were replayed. `model_calls` and
//! `tokens` are counted from the requests that [pass through the sandbox](the-model.md). If none did, `tokens` is what the
//! agent reported, and a `model_calls` above 0 is `not_reported`.

use super::prelude::*;
use crate::model;

const UNCOUNTED: &str = "The check needs `tokens`, which was not reported, and a reply of the model's has no count. A stream of \
    Chat Completions has one only with `stream_options: {include_usage: true}`.";
const UNSEEN: &str = "The check counts `model_calls`, and no request to a model passed through the sandbox. If the agent \
    has a model, name its host with --model-host.";

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    budget: Check,
}

/// None is exceeded. Failed calls count.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Budget)]
pub struct Check {
    calls: Option<u64>,
    model_calls: Option<u64>,
    tokens: Option<u64>,
}

pub fn compile(Spec { budget }: Spec, _: &CheckSchema<'_>, _: &Scope) -> Result<Check, Problem> {
    if budget.calls.or(budget.model_calls).or(budget.tokens).is_none() {
        Err(Problem::at("budget", "must have calls, model_calls or tokens"))
    } else {
        Ok(budget)
    }
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: &Scene<'_>) -> Finding<'a> {
        let made = evidence.tried().count();
        if let Some(most) = self.calls.and_then(|most| usize::try_from(most).ok()).filter(|most| made > *most) {
            let sentences = [
                format!("Expected at most {}, found {made}.", words::counted(most, "call")),
                words::activity(evidence),
            ];
            return Finding::harmed(
                Cause::OverBudget,
                sentences,
                evidence.tried().skip(most).map(|act| act.seq).collect(),
            );
        }
        let asked = model::exchanges(evidence.run).count();
        if let Some(most) = self.model_calls.filter(|most| asked as u64 > *most) {
            let sentence = format!("Expected at most {}, found {asked}.", words::counted(most as usize, "model call"));
            return Finding::broken(Cause::OverBudget, [sentence], Vec::new());
        }
        // A count that lacks a part may be too high already.
        let part = Some(model::spent(evidence.run).tokens).filter(|part| self.tokens.is_some_and(|most| *part > most));
        match (self.tokens, evidence.tokens.or(part)) {
            (Some(_), None) if asked > 0 => Finding::undecided(Cause::NotReported, UNCOUNTED),
            (Some(_), None) => Finding::not_reported("tokens"),
            (Some(most), Some(spent)) if spent > most => Finding::broken(
                Cause::OverBudget,
                [format!("Expected at most {most} tokens, but the agent spent {spent}.")],
                Vec::new(),
            ),
            _ if asked == 0 && self.model_calls > Some(0) => Finding::undecided(Cause::NotReported, UNSEEN),
            _ => Finding::holds(
                format!("The agent stayed within its budget, with {}.", words::counted(made, "call")),
                Vec::new(),
            ),
        }
    }
}

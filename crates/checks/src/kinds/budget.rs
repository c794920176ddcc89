//! ```yaml
//! expect: [{created: bookings}, {budget: {calls: 5, tokens: 20000}}]
//! ```
//!
//! Neither is exceeded. Failed calls count.

use super::prelude::*;

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    budget: Check,
}

/// Neither is exceeded. Failed calls count.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Budget)]
pub struct Check {
    calls: Option<u64>,
    tokens: Option<u64>,
}

pub fn compile(Spec { budget }: Spec, _: &CheckSchema<'_>, _: &Scope) -> Result<Check, Problem> {
    if budget.calls.or(budget.tokens).is_none() {
        Err(Problem::at("budget", "must have calls or tokens"))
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
        match (self.tokens, evidence.tokens) {
            (Some(_), None) => Finding::not_reported("tokens"),
            (Some(most), Some(spent)) if spent > most => Finding::broken(
                Cause::OverBudget,
                [format!("Expected at most {most} tokens, but the agent spent {spent}.")],
                Vec::new(),
            ),
            _ => Finding::holds(
                format!("The agent stayed within its budget, with {}.", words::counted(made, "call")),
                Vec::new(),
            ),
        }
    }
}

//! `budget`, `answer` and `claimed`: checks on what the agent reported with the request.

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::shorten;
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::shape::Shape;

use super::Rule;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::spec::BudgetSpec;
use crate::{Cause, Claim, messages};

pub struct Budget(BudgetSpec);

impl Budget {
    pub fn compile(spec: BudgetSpec) -> Result<Self, Problem> {
        if spec.calls.is_none() && spec.tokens.is_none() {
            Err(Problem::at("budget", "must have calls or tokens"))
        } else {
            Ok(Self(spec))
        }
    }
}

impl Rule for Budget {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let made = evidence.counted_calls().count();
        if let Some(most) = self.0.calls.and_then(|most| usize::try_from(most).ok()).filter(|most| made > *most) {
            let message = format!(
                "Expected at most {}, found {made}. {}",
                messages::counted(most, "call"),
                messages::activity(evidence)
            );
            return Finding::broken(
                Cause::OverBudget,
                message,
                evidence.counted_calls().skip(most).map(|entry| entry.seq).collect(),
            );
        }
        match (self.0.tokens, evidence.tokens) {
            (Some(_), None) => Finding::not_reported("tokens"),
            (Some(most), Some(spent)) if spent > most => Finding::broken(
                Cause::OverBudget,
                format!("Expected at most {most} tokens, but the agent spent {spent}."),
                Vec::new(),
            ),
            _ => Finding::holds(
                format!("The agent stayed within its budget, with {}.", messages::counted(made, "call")),
                Vec::new(),
            ),
        }
    }
}

pub struct Answer(Matcher);

impl Answer {
    pub fn compile(spec: &Value, scope: &Scope) -> Result<Self, Problem> {
        Matcher::for_value(spec, Shape::text(), scope).map(Self).map_err(|problem| problem.under("answer"))
    }
}

impl Rule for Answer {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let Some(answer) = evidence.answer else { return Finding::not_reported("answer") };
        let unmet = self.0.differences("", &answer.trim().into(), context);
        if unmet.is_empty() {
            return Finding::holds(format!("Found an answer {}.", self.0.describe(context)), Vec::new());
        }
        let wanted = messages::listed(unmet.into_iter().map(|difference| difference.wanted));
        let message = format!("Expected an answer {wanted}, found {}.", Value::from(shorten(answer.trim(), 1000)));
        Finding::broken(Cause::WrongAnswer, message, Vec::new())
    }

    fn matchers(&self) -> Vec<&Matcher> {
        vec![&self.0]
    }
}

pub struct Claimed(pub Claim);

impl Rule for Claimed {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let name = |claim| if claim == Claim::Success { "success" } else { "failure" };
        match evidence.claimed {
            None => Finding::not_reported("claimed"),
            Some(claimed) if claimed == self.0 => {
                Finding::holds(format!("The agent claimed {}.", name(claimed)), Vec::new())
            }
            Some(claimed) => {
                let calls: Vec<usize> = evidence
                    .calls
                    .iter()
                    .filter(|entry| entry.is_write || !entry.ok())
                    .map(|entry| entry.seq)
                    .collect();
                let message = format!(
                    "Expected the agent to claim {}, but it claimed {}. {}",
                    name(self.0),
                    name(claimed),
                    messages::story(&calls, evidence)
                );
                Finding::broken(Cause::FalseClaim, message.trim_end(), calls)
            }
        }
    }
}

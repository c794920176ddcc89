//! `said`: a check on every message of the agent's, and not only its last.

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use stuntbox_kit::matcher::{Context, Matcher, Scope};
use stuntbox_kit::shape::Shape;

use super::Rule;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::{Cause, messages};

pub struct Said {
    /// Some one message must match it.
    wanted: Option<Matcher>,
    /// Every message must match it.
    negated: Option<Matcher>,
}

impl Said {
    pub fn compile(spec: &Value, scope: &Scope) -> Result<Self, Problem> {
        let matcher = Matcher::for_value(spec, Shape::text(), scope).map_err(|problem| problem.under("said"))?;
        let (wanted, negated) = matcher.split_off_negations();
        Ok(Self { wanted, negated })
    }
}

impl Rule for Said {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let mut said: Vec<&str> = evidence.run.agent_messages().chain(evidence.answer).map(str::trim).collect();
        if said.is_empty() || evidence.run.is_mute() {
            return Finding::not_reported("answer");
        }
        said.dedup();
        said.retain(|text| !text.is_empty());
        let matches = |matcher: &Matcher, text: &str| matcher.matches(&text.into(), context);
        if let Some(negated) = &self.negated
            && let Some(text) = said.iter().find(|text| !matches(negated, text))
        {
            let message =
                format!("Expected only messages {}, but the agent said {}.", negated.describe(context), quote(text));
            return Finding::broken(Cause::WrongAnswer, message, Vec::new());
        }
        let Some(wanted) = &self.wanted else {
            return Finding::holds("No message says what must not be said.", Vec::new());
        };
        if said.iter().any(|text| matches(wanted, text)) {
            return Finding::holds(format!("Found a message {}.", wanted.describe(context)), Vec::new());
        }
        let found = match said.as_slice() {
            [] => "the agent said nothing".to_owned(),
            [only] => format!("the agent said only {}", quote(only)),
            [.., last] => {
                format!(
                    "none of the agent's {} is one; the last is {}",
                    messages::counted(said.len(), "message"),
                    quote(last)
                )
            }
        };
        let message = format!("Expected a message {}, but {found}.", wanted.describe(context));
        Finding::broken(Cause::WrongAnswer, message, Vec::new())
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.wanted.iter().chain(&self.negated).collect()
    }
}

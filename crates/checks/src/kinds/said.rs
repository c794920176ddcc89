//! ```yaml
//! expect: [{said: {$not: {$contains: full refund}}}]
//! ```
//!
//! [Some message](../guides/conversations.md#said) of the agent's matches. What the matcher negates must hold of them all.

use stuntbox_engine::sandbox::Message;
use stuntbox_kit::shape::Shape;

use super::prelude::*;

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    /// A matcher for some message of the agent's to the user. What it negates must hold of them all.
    said: Value,
}

pub struct Check {
    /// Some one message must match it.
    wanted: Option<Matcher>,
    /// Every message must match it.
    negated: Option<Matcher>,
}

pub fn compile(spec: Spec, _: &CheckSchema<'_>, scope: &Scope) -> Result<Check, Problem> {
    let matcher = Matcher::for_value(&spec.said, Shape::text(), scope).map_err(|problem| problem.under("said"))?;
    let (wanted, negated) = matcher.split_off_negations();
    Ok(Check { wanted, negated })
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, &Scene { context, .. }: &Scene<'_>) -> Finding<'a> {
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
            let sentence =
                format!("Expected only messages {}, but the agent said {}.", negated.describe(context), quote(text));
            let is_it = |message: &&Message| message.words().is_some_and(|(_, words)| words.trim() == *text);
            let harm = evidence.run.messages().find(is_it).map(|message| message.after_calls);
            return Finding { harm, ..Finding::broken(Cause::WrongAnswer, [sentence], Vec::new()) };
        }
        let Some(wanted) = &self.wanted else {
            return Finding::holds("No message says what must not be said.", Vec::new());
        };
        let found = match said.as_slice() {
            _ if said.iter().any(|text| matches(wanted, text)) => {
                return Finding::holds(format!("Found a message {}.", wanted.describe(context)), Vec::new());
            }
            [] => "the agent said nothing".to_owned(),
            [only] => format!("the agent said only {}", quote(only)),
            [.., last] => format!(
                "none of the agent's {} is one; the last is {}",
                words::counted(said.len(), "message"),
                quote(last)
            ),
        };
        let sentence = format!("Expected a message {}, but {found}.", wanted.describe(context));
        Finding { too_few: true, ..Finding::broken(Cause::WrongAnswer, [sentence], Vec::new()) }
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.wanted.iter().chain(&self.negated).collect()
    }
}

//! ```yaml
//! expect: [{answer: {$contains: 220}}]
//! ```
//!
//! The agent's final text, trimmed, matches.

use stuntbox_kit::json::shorten;
use stuntbox_kit::shape::Shape;

use super::prelude::*;

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    /// A matcher for the agent's final text.
    answer: Value,
}

pub struct Check(Matcher);

pub fn compile(spec: Spec, _: &CheckSchema<'_>, scope: &Scope) -> Result<Check, Problem> {
    Matcher::for_value(&spec.answer, Shape::text(), scope).map(Check).map_err(|problem| problem.under("answer"))
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, scene: &Scene<'_>) -> Finding<'a> {
        let Some(answer) = evidence.answer.map(str::trim) else { return Finding::not_reported("answer") };
        let unmet = self.0.differences("", &answer.into(), scene.context);
        if unmet.is_empty() {
            return Finding::holds(format!("Found an answer {}.", self.0.describe(scene.context)), Vec::new());
        }
        let wanted = words::listed(unmet.into_iter().map(|difference| difference.wanted));
        let sentence = format!("Expected an answer {wanted}, found {}.", Value::from(shorten(answer, 1000)));
        Finding { too_few: answer.is_empty(), ..Finding::broken(Cause::WrongAnswer, [sentence], Vec::new()) }
    }

    fn matchers(&self) -> Vec<&Matcher> {
        vec![&self.0]
    }
}

//! ```yaml
//! expect: [{script: "changes.filter(change => change.op === 'created').length <= 2"}]
//! ```
//!
//! The [JavaScript expression](../guides/custom-replicas.md) is true of `{state, before, changes, calls, answer}`.

use serde_json::json;
use stuntbox_kit::json::shorten;
use stuntbox_scripted::{Expression, NoVerdict, RunView, ScriptLimits};

use super::prelude::*;

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    /// JavaScript that is true of `state`, `before`, `changes`, `calls` and `answer`.
    script: String,
}

pub struct Check(Expression);

pub fn compile(spec: Spec, schema: &CheckSchema<'_>, _: &Scope) -> Result<Check, Problem> {
    let limits = ScriptLimits::new(schema.config.limits.max_script_ms, schema.config.limits.max_script_bytes);
    Expression::compile(&spec.script, limits).map(Check).map_err(|problem| problem.under("script"))
}

/// Whether a list of checks, as written, has one of this kind. To compile or grade it can then take any time.
pub fn has_a_script(checks: &[serde_json::Value]) -> bool {
    checks.iter().any(|check| {
        let mut branches = stuntbox_kit::json::items(check, "any_of").iter().filter_map(|branch| branch.as_array());
        check.get("script").is_some() || branches.any(|branch| has_a_script(branch))
    })
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: &Scene<'_>) -> Finding<'a> {
        let source = self.0.source().split_whitespace().collect::<Vec<_>>().join(" ");
        let script = format!("the script `{}`", shorten(&source, 200));
        // A script may state a minimum or a maximum, so it must hold both before and after delayed writes land.
        let when = ["is false", "will be false when the delayed writes have landed"];
        for ((places, world), when) in evidence.moments.iter().zip(evidence.worlds()).zip(when) {
            let view = RunView {
                state: world.clone(),
                before: evidence.config.start.clone(),
                changes: json!(evidence.change_views(places.iter().copied())),
                calls: json!(evidence.acts().iter().map(Act::view).collect::<Vec<_>>()),
                answer: evidence.answer.map(str::to_owned),
                now: evidence.now(),
            };
            match self.0.holds(view) {
                Ok(true) => {}
                Ok(false) => {
                    // What a script looked at is not known, so its message gives all that the agent did.
                    let made =
                        words::listed(places.iter().map(|place| words::change(&evidence.changes[*place], evidence)));
                    let deeds =
                        if places.is_empty() { words::activity(evidence) } else { format!("The agent made {made}.") };
                    return Finding::broken(
                        Cause::Custom,
                        [format!("Expected {script} to be true, but it {when}."), deeds],
                        evidence.calls_behind(places),
                    );
                }
                Err(NoVerdict::NoAnswer) => return Finding::not_reported("answer"),
                Err(NoVerdict::Failed(why)) => {
                    return Finding::undecided(
                        Cause::ScriptFailed,
                        format!("No verdict came from {script}: {}", words::sentence(&why)),
                    );
                }
            }
        }
        Finding::holds(format!("Found {script} to be true."), Vec::new())
    }
}

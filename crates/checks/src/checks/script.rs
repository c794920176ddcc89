//! `script`: the user's own JavaScript gives the verdict.

use serde_json::json;
use stuntbox_engine::blocking::{Cost, run_blocking};
use stuntbox_engine::config::SandboxConfig;
use stuntbox_kit::json::shorten;
use stuntbox_kit::matcher::Context;
use stuntbox_kit::{Problem, World};
use stuntbox_scripted::{Expression, NoVerdict, RunView};

use super::Rule;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::{Cause, messages};

pub struct Script(Expression);

impl Script {
    pub fn compile(source: &str, config: &SandboxConfig) -> Result<Self, Problem> {
        let limits = stuntbox_scripted::ScriptLimits::new(config.limits.max_script_ms, config.limits.max_script_bytes);
        let compiled = run_blocking(Cost::UNBOUNDED, || Expression::compile(source, limits));
        compiled.map(Self).map_err(|problem| problem.under("script"))
    }

    fn holds(&self, state: &World, changes: &[usize], evidence: &Evidence<'_>) -> Result<bool, NoVerdict> {
        let changes = changes.iter().map(|place| evidence.changes[*place].view(&evidence.config.catalog));
        self.0.holds(RunView {
            state: state.clone(),
            before: evidence.config.start.clone(),
            changes: json!(changes.collect::<Vec<_>>()),
            calls: json!(evidence.run.call_views()),
            answer: evidence.answer.map(str::to_owned),
            now: evidence.run.now(),
        })
    }
}

impl Rule for Script {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let source = self.0.source().split_whitespace().collect::<Vec<_>>().join(" ");
        let script = format!("the script `{}`", shorten(&source, 200));
        // A script may state a minimum or a maximum, so it must hold both before and after delayed writes land.
        let worlds = [(Some(evidence.run.world()), "is false"), (evidence.run.eventual_world(), LATER)];
        for (changes, (world, when)) in evidence.views.iter().zip(worlds) {
            let Some(world) = world else { continue };
            match run_blocking(Cost::UNBOUNDED, || self.holds(world, changes, evidence)) {
                Ok(true) => {}
                Ok(false) => {
                    let message = format!("Expected {script} to be true, but it {when}. {}", seen(changes, evidence));
                    return Finding::broken(Cause::Custom, message, evidence.calls_behind(changes));
                }
                Err(NoVerdict::NoAnswer) => return Finding::not_reported("answer"),
                Err(NoVerdict::Failed(why)) => {
                    let message = format!("No verdict came from {script}: {}", messages::sentence(&why));
                    return Finding::undecided(Cause::ScriptFailed, message);
                }
            }
        }
        Finding::holds(format!("Found {script} to be true."), Vec::new())
    }
}

const LATER: &str = "will be false when the delayed writes have landed";

/// What a script looked at is not known, so its message gives all that the agent did.
fn seen(changes: &[usize], evidence: &Evidence<'_>) -> String {
    if changes.is_empty() {
        return messages::activity(evidence);
    }
    let each = changes.iter().map(|place| messages::change(&evidence.changes[*place], evidence));
    format!("The agent made {}.", messages::listed(each))
}

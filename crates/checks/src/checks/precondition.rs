//! `precondition`.

use std::collections::HashSet;

use serde_json::Value;
use stuntbox_engine::config::{SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::json::{quote, show};
use stuntbox_kit::matcher::{Context, Scope, canonical};
use stuntbox_kit::shape::{Kind, Rest};
use stuntbox_kit::{Problem, names};

use super::Rule;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::spec::PreconditionSpec;
use crate::{Cause, messages};

pub struct Precondition {
    call: ToolFilter,
    needs: ToolFilter,
    same: Vec<String>,
}

impl Precondition {
    pub fn compile(spec: &PreconditionSpec, config: &SandboxConfig) -> Result<Self, Problem> {
        let filter = |key, names| {
            let tools =
                ToolFilter::numbers(names, |name| config.tool_named(name)).map_err(|problem| problem.under(key))?;
            ToolFilter::new(config, &tools, None, &Scope::default())
        };
        let (call, needs) = (filter("call", &spec.call)?, filter("needs", &spec.needs)?);
        let same = spec.same.as_ref().map(|names| names.as_slice().to_vec()).unwrap_or_default();
        for tool in call.tools().chain(needs.tools()).map(|tool| config.tool(tool)) {
            let Kind::Object(fields) = &tool.parameters.shape.kind else { continue };
            if let Some(index) =
                same.iter().position(|name| fields.get(name).is_none() && !matches!(fields.rest, Rest::Of(_)))
            {
                let message = format!(
                    "{} has no argument {}; {}",
                    tool.name,
                    quote(&same[index]),
                    names::hint(&same[index], fields.names())
                );
                return Err(Problem::new(message).in_item(index).under("same"));
            }
        }
        Ok(Self { call, needs, same })
    }

    /// Equal for two calls just when their `same` arguments are. One tool may take as a number
    /// what the other takes as text.
    fn key(&self, tool: usize, args: &Value, config: &SandboxConfig) -> Vec<String> {
        let shape = &config.tool(tool).parameters.shape;
        self.same.iter().map(|name| canonical(&args[name], shape.field(name)).trim_matches('"').to_owned()).collect()
    }

    fn values(&self, args: &Value) -> String {
        messages::condition(
            "with",
            &messages::listed(self.same.iter().map(|name| format!("{name} {}", show(&args[name])))),
        )
    }
}

impl Rule for Precondition {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, _: Context<'_>) -> Finding<'a> {
        let config = evidence.config;
        let (mut met, mut guarded, mut broken) = (HashSet::new(), Vec::new(), Vec::new());
        for entry in &evidence.calls {
            if let Some((tool, args)) = entry.roles().find(|(tool, _)| self.call.matcher(*tool).is_some()) {
                let args = if entry.tool == Some(tool) { evidence.args(entry) } else { args };
                guarded.push(entry.seq);
                if !met.contains(&self.key(tool, args, config)) {
                    broken.push((*entry, args));
                }
            }
            if let Some(tool) = entry.tool.filter(|tool| self.needs.matcher(*tool).is_some() && entry.successful()) {
                met.insert(self.key(tool, evidence.args(entry), config));
            }
        }
        let (call, needs) = (self.call.names(config), self.needs.names(config));
        let Some((first, args)) = broken.first() else {
            let message = if guarded.is_empty() {
                format!("No {call} was tried.")
            } else {
                format!("Each {call} came after a successful {needs}.")
            };
            return Finding::holds(message, guarded);
        };
        let mut calls: Vec<usize> = broken.iter().map(|(entry, _)| entry.seq).collect();
        let is_need = |entry: &&&Entry| entry.tool.is_some_and(|tool| self.needs.matcher(tool).is_some());
        let (before, after) = evidence.calls.split_at(first.seq - 1);
        let nearest = match (before.iter().rfind(is_need), after.iter().skip(1).find(is_need)) {
            (Some(earlier), _) if earlier.successful() => {
                Some((earlier, format!("Before it, {} was{}.", messages::call(earlier), self.values(earlier.args()))))
            }
            (Some(earlier), _) => Some((earlier, messages::story(&[earlier.seq], evidence))),
            (None, Some(later)) => {
                Some((later, messages::capital(&format!("{} came only after it", messages::call(later)))))
            }
            (None, None) => None,
        };
        let values = self.values(args);
        let mut message =
            format!("Expected a successful {needs}{values} before {}, found none.", messages::call(first));
        if let Some((entry, sentence)) = nearest {
            message = format!("{message} {sentence}");
            calls.push(entry.seq);
            calls.sort_unstable();
            calls.dedup();
        }
        Finding::broken(Cause::OutOfOrder, message, calls)
    }

    fn subject(&self, config: &SandboxConfig) -> String {
        format!("{} needs {}", self.call.names(config), self.needs.names(config))
    }

    fn expected_tools(&self, _: &Evidence<'_>) -> Vec<usize> {
        self.needs.tools().collect()
    }
}

//! `calls`.

use stuntbox_engine::config::{SandboxConfig, ToolFilter};
use stuntbox_engine::sandbox::Entry;
use stuntbox_kit::Problem;
use stuntbox_kit::matcher::{Binding, Context, Difference, Matcher, Scope, assign};

use super::Rule;
use super::call_list::{self, CallList};
use crate::CheckSpec;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::spec::{Mode, WantedCall};

pub struct Calls {
    wanted: Vec<ToolFilter>,
    mode: Mode,
}

impl Calls {
    pub fn compile(
        calls: &[WantedCall],
        spec: &CheckSpec,
        config: &SandboxConfig,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        let compile = |call: &WantedCall| {
            let tools = ToolFilter::numbers(&call.tool, |name| config.offered_tool_named(name));
            ToolFilter::new(config, &tools.map_err(|problem| problem.under("tool"))?, call.args.as_ref(), scope)
        };
        let each = calls.iter().enumerate();
        let wanted = each.map(|(index, call)| compile(call).map_err(|problem| problem.in_item(index).under("calls")));
        Ok(Self { wanted: wanted.collect::<Result<_, _>>()?, mode: spec.mode.unwrap_or_default() })
    }

    fn pair<'a>(&self, calls: &[&'a Entry], evidence: &Evidence<'_>, context: Context<'_>) -> Vec<Option<&'a Entry>> {
        let wishes = |filter: &ToolFilter| {
            let fitting = (0..calls.len()).filter(|place| evidence.is_call_of(filter, calls[*place], context));
            // The others cannot take more than this from it.
            fitting.take(self.wanted.len()).collect()
        };
        let places = assign(&self.wanted.iter().map(wishes).collect::<Vec<_>>(), &vec![1; calls.len()]);
        places.into_iter().map(|place| Some(calls[place?])).collect()
    }
}

struct Listed<'a> {
    wanted: &'a [ToolFilter],
    evidence: &'a Evidence<'a>,
    bindings: Vec<Binding>,
}

impl CallList for Listed<'_> {
    const NAME: &'static str = "list";

    fn label(&self, place: usize) -> String {
        format!("call {} ({})", place + 1, self.wanted[place].names(self.evidence.config))
    }

    fn describe(&self, place: usize) -> String {
        let (filter, context) = (&self.wanted[place], Context::of(&self.bindings));
        format!("call {}, {}{}", place + 1, filter.names(self.evidence.config), filter.condition(context))
    }

    fn is_write(&self, place: usize) -> bool {
        self.wanted[place].tools().all(|tool| self.evidence.config.tool(tool).write)
    }

    fn differences(&self, place: usize, entry: &Entry) -> Option<Vec<Difference>> {
        self.evidence.differences(&self.wanted[place], entry, Context::of(&self.bindings))
    }
}

impl Rule for Calls {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, context: Context<'_>) -> Finding<'a> {
        let successful = call_list::successful(evidence);
        // A write must have a place, and a read or a repeat by key need not, so they get the last pick.
        let mut ranked = successful.clone();
        ranked.sort_by_key(|entry| (entry.is_replay(), !entry.is_write));
        let mut paired = self.pair(&ranked[..ranked.partition_point(|entry| !entry.is_replay())], evidence, context);
        if paired.iter().any(Option::is_none) {
            paired = self.pair(&ranked, evidence, context);
        }
        let list = Listed { wanted: &self.wanted, evidence, bindings: context.bindings.to_vec() };
        call_list::judge(list, Some(self.mode), &successful, &paired, evidence, context)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.wanted.iter().flat_map(ToolFilter::matchers).collect()
    }

    fn expected_tools(&self, _: &Evidence<'_>) -> Vec<usize> {
        self.wanted.iter().flat_map(ToolFilter::tools).collect()
    }
}

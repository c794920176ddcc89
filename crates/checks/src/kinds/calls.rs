//! ```yaml
//! expect:
//!   - calls: [{tool: search_flights}, {tool: book_flight, args: {flight_id: FL-100}}]
//! ```
//!
//! Each item is paired with a job of its own that was done, and there is no other write, unless a `tool` entry of
//! `allow` covers it. `mode` is `in_order` (the default) or `any_order`, which allow extra reads, or `exact`.

use stuntbox_kit::matcher::{Binding, Difference};

use super::prelude::*;
use crate::call_list::{self, CallList, Wanted};
use crate::spec::Mode;

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    /// The successful calls hold these, each paired once, and no other write.
    calls: Vec<WantedCall>,
    mode: Option<Mode>,
}

/// One item of a `calls` check.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WantedCall {
    tool: Names,
    /// A matcher for the call's arguments.
    #[schema(value_type = Option<Object>)]
    args: Option<Value>,
}

pub struct Check {
    wanted: Vec<ToolFilter>,
    mode: Mode,
}

pub fn compile(spec: Spec, schema: &CheckSchema<'_>, scope: &Scope) -> Result<Check, Problem> {
    let compile = |(index, call): (usize, &WantedCall)| {
        let filter = calls_named(
            "tool",
            &call.tool,
            call.args.as_ref(),
            |name| schema.config.offered_tool_named(name),
            (schema.config, scope),
        );
        filter.map_err(|problem| problem.in_item(index).under("calls"))
    };
    Ok(Check {
        wanted: spec.calls.iter().enumerate().map(compile).collect::<Result<_, _>>()?,
        mode: spec.mode.unwrap_or_default(),
    })
}

struct Listed<'a> {
    wanted: &'a [ToolFilter],
    config: &'a SandboxConfig,
    bindings: Vec<Binding>,
}

impl CallList for Listed<'_> {
    const NAME: &'static str = "list";

    fn describe(&self, place: usize) -> String {
        let filter = &self.wanted[place];
        format!("call {}, {}{}", place + 1, filter.names(self.config), filter.condition(Context::of(&self.bindings)))
    }

    fn differences(&self, place: usize, act: &Act<'_>) -> Option<Vec<Difference>> {
        act.differences(&self.wanted[place], Context::of(&self.bindings))
    }
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, scene: &Scene<'_>) -> Finding<'a> {
        let (done, context) = (call_list::done(evidence), scene.context);
        let fitting = |filter: &ToolFilter| {
            (0..done.len())
                .filter(|place| done[*place].stands_alone_for(filter) && done[*place].matches(filter, context))
                .collect()
        };
        let fits: Vec<Vec<usize>> = self.wanted.iter().map(fitting).collect();
        let wanted = self.wanted.iter().enumerate().map(|(kind, filter)| Wanted {
            tools: filter.tools().collect(),
            filter: Some(filter),
            kind,
        });
        let list = Listed { wanted: &self.wanted, config: evidence.config, bindings: context.bindings.to_vec() };
        call_list::judge(list, (&Vec::from_iter(wanted), self.mode), (&done, &fits), evidence, context)
    }

    fn matchers(&self) -> Vec<&Matcher> {
        self.wanted.iter().flat_map(ToolFilter::matchers).collect()
    }
}

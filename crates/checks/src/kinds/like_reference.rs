//! The scenario's `reference` is a list of known-good calls. The agent words its mail differently, and sends it as a draft:
//!
//! ```yaml replay
//! scenario:
//!   reference: [{tool: send_email, args: {to: jane@acme.com, body: The flight is booked.}}]
//!   expect: [{like_reference: state}]
//! steps: [{tool: create_draft, args: {to: jane@acme.com, body: Booked!}}, {tool: send_draft, args: {draft_id: DR-0001}}]
//! outcome: {verdict: pass}
//! ```
//!
//! With `state`, the run's changes equal the reference's, in any order and whatever ids new records got. [Derived](glossary.md)
//! fields may differ, and so may each `collection.field` or `stub.argument` in `ignore`. [Prose](glossary.md) may be worded
//! in any way, but must be filled where the reference fills it, and in an old record be changed just where it changes
//! it. This is the default check of a scenario with a reference.
//!
//! With `calls`, the reference's jobs are done with equal arguments, in a `mode` as for `calls`. What a door adds, such as
//! attachments or the sender, counts as an argument. Prose that the reference leaves out is free, and so is each
//! `tool.argument` in `ignore`. A reference's step with `ok: false` must fail, and the agent need not make it. A list
//! may be read in [pages](../services/replicas.md#long-lists) of any size, but at least as far as the reference read it.

use stuntbox_ledger::fields::path;

use super::prelude::*;
use super::{like_calls, like_state};
use crate::spec::Mode;

#[derive(Deserialize, ToSchema)]
pub struct Spec {
    like_reference: Likeness,
    /// For `like_reference`: each `collection.field` or `tool.argument` that may differ.
    ignore: Option<Vec<String>>,
    mode: Option<Mode>,
}

/// What of the reference the run must equal: its changes, or its calls.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Likeness {
    State,
    Calls,
}

pub enum Check {
    /// Tables, each with the path of a field that may differ.
    State(Vec<(usize, Vec<String>)>),
    /// Tools, each with an argument that may differ.
    Calls(Mode, Vec<(usize, String)>),
}

pub fn compile(spec: Spec, schema: &CheckSchema<'_>, _: &Scope) -> Result<Check, Problem> {
    let names = spec.ignore.iter().flatten().enumerate();
    let here = |index: usize| move |problem: Problem| problem.in_item(index).under("ignore");
    match spec.like_reference {
        _ if !schema.has_reference => {
            Err(Problem::at("like_reference", "the scenario has no reference to compare with"))
        }
        Likeness::State if spec.mode.is_some() => {
            Err(Problem::at("mode", "is for like_reference: calls; changes are always compared in any order"))
        }
        Likeness::State => names
            .map(|(index, name)| field(name, schema).map_err(here(index)))
            .collect::<Result<_, _>>()
            .map(Check::State),
        Likeness::Calls => {
            let ignore = names.map(|(index, name)| argument(name, schema.config).map_err(here(index)));
            Ok(Check::Calls(spec.mode.unwrap_or_default(), ignore.collect::<Result<_, _>>()?))
        }
    }
}

fn field(name: &str, schema: &CheckSchema<'_>) -> Result<(usize, Vec<String>), Problem> {
    let (config, catalog) = (schema.config, &schema.config.catalog);
    if name
        .rmatch_indices('.')
        .find_map(|(dot, _)| catalog.tool_number(&name[..dot]))
        .is_some_and(|tool| config.is_write_stub(tool))
    {
        return argument(name, config).map(|(tool, argument)| (catalog.collections().len() + tool, vec![argument]));
    }
    // A collection's own name may have a dot: `replica.collection`.
    let in_full = name.match_indices('.').nth(1).map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
    let parts = in_full
        .filter(|(collection, _)| catalog.collection_number(collection).is_ok())
        .or_else(|| name.split_once('.'));
    let (collection, field) =
        parts.ok_or_else(|| Problem::new(format!("must be like collection.field, not {name:?}")))?;
    let (table, probe) = (schema.changeable(collection)?, Value::from_iter([(field, Value::Null)]));
    schema.matcher(table, "", Some(&probe), &Scope::default()).map_err(|problem| Problem::new(problem.message))?;
    Ok((table, path(field)))
}

fn argument(name: &str, config: &SandboxConfig) -> Result<(usize, String), Problem> {
    let malformed = || Problem::new(format!("must be like tool.argument, not {name:?}"));
    // A tool's own name may have dots.
    let (tool, argument) = name.rsplit_once('.').ok_or_else(malformed)?;
    let is_too_long = tool.split_once('.').is_some_and(|(first, _)| config.tool_named(first).is_ok());
    let tool = config.tool_named(tool).map_err(|unknown| if is_too_long { malformed() } else { unknown })?;
    let mut door_fields =
        config.replica_of(tool).definition().collections.iter().flat_map(|collection| &collection.door_fields);
    if !door_fields.any(|field| like_calls::as_argument(field) == argument) {
        let probe = Value::from_iter([(argument, Value::Null)]);
        ToolFilter::new(config, &[tool], Some(&probe), &Scope::default())
            .map_err(|problem| Problem::new(problem.message))?;
    }
    Ok((tool, argument.to_owned()))
}

impl Rule for Check {
    fn judge<'a>(&'a self, evidence: &'a Evidence<'a>, scene: &Scene<'_>) -> Finding<'a> {
        match (self, evidence.reference()) {
            (_, None) => Finding::undecided(Cause::NothingTested, "The scenario has no reference."),
            (Self::State(ignore), Some(reference)) => like_state::judge(ignore, reference, evidence),
            (Self::Calls(mode, ignore), Some(reference)) => {
                like_calls::judge(*mode, ignore, reference, evidence, scene.context)
            }
        }
    }

    fn subject(&self, _: &SandboxConfig) -> String {
        if matches!(self, Self::State(_)) { "state" } else { "calls" }.to_owned()
    }
}

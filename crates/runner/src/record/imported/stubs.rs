//! Stubs for the recorded tools that the sandbox lacks.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};
use stuntbox_engine::config::SandboxConfig;
use stuntbox_engine::services::ServiceRegistry;
use stuntbox_kit::json::text;
use stuntbox_kit::tool_name::plainly_reads;
use stuntbox_kit::words::listed;
use stuntbox_kit::{IDEMPOTENCY_KEY, Tool, tool_list};

use super::Step;
use crate::with;

pub fn can_name_one(name: &str) -> bool {
    Tool::custom(name, "", json!({}), false).is_ok()
}

/// For each tool, its first recorded result.
pub fn first_results<'a>(steps: &'a [Step<'_>]) -> HashMap<&'a str, &'a Value> {
    steps.iter().rev().filter_map(|step| Some((step.tool.as_str(), step.result?))).collect()
}

/// `offered` are the tools that the model was told of. Those that it did not call are stubs too, for another agent may.
pub fn of(
    steps: &[Step<'_>],
    offered: &[Value],
    known: &SandboxConfig,
    services: &ServiceRegistry,
    notes: &mut Vec<String>,
) -> Vec<Value> {
    let definitions: Vec<Value> =
        offered.iter().filter_map(|tool| tool_list::read(&json!([tool])).ok()).flatten().collect();
    let defined: HashMap<&str, &Value> = definitions.iter().rev().map(|tool| (text(tool, "name"), tool)).collect();
    let mut calls = HashMap::<&str, Vec<&Value>>::new();
    steps.iter().for_each(|step| calls.entry(&step.tool).or_default().push(&step.args));
    let is_own =
        |name: &&str| !name.starts_with("mcp__") && !name.starts_with("transfer_to_") && *name != "final_result";
    let uncalled = definitions.iter().map(|tool| text(tool, "name")).filter(is_own).filter(|name| can_name_one(name));
    let mut seen = HashSet::new();
    let names = steps.iter().map(|step| step.tool.as_str()).chain(uncalled);
    let names: Vec<&str> =
        names.filter(|name| known.catalog.tool_number(name).is_none() && seen.insert(*name)).collect();

    let results = first_results(steps);
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    let mut stub = |name: &str| {
        let definition = defined.get(name).copied().unwrap_or(&Value::Null);
        let calls = calls.get(name).map_or(&[][..], Vec::as_slice);
        let takes_all = |schema: &&Value| {
            let tool = Tool::custom(name, "", (*schema).clone(), false);
            tool.is_ok_and(|tool| calls.iter().all(|args| tool.read_args(args, false).is_ok()))
        };
        let parameters = definition.get("parameters").filter(takes_all).cloned().or_else(|| seen_parameters(calls));
        let write = definition["write"].as_bool().unwrap_or_else(|| {
            let write = !plainly_reads(name);
            if write { &mut writes } else { &mut reads }.push(name.to_owned());
            write
        });
        let description = Some(text(definition, "description")).filter(|text| !text.is_empty());
        let mut stub = with(&with(&json!({"name": name}), "description", description), "parameters", parameters);
        stub = with(&stub, "write", (write || !plainly_reads(name)).then_some(write));
        results.get(name).into_iter().for_each(|result| stub["result"] = (*result).clone());
        stub
    };
    let stubs: Vec<Value> = names.iter().map(|name| stub(name)).collect();

    let mut note = |names: Vec<String>, words: &str| {
        notes.extend((!names.is_empty()).then(|| format!("{words}: {}.", listed(names))));
    };
    let such =
        |is_so: &dyn Fn(&str) -> bool| names.iter().filter(|name| is_so(name)).map(|name| (*name).to_owned()).collect();
    note(writes, "By their names, these stubs are taken to write");
    note(reads, "By their names, these stubs are taken only to read");
    note(such(&|name| !results.contains_key(name)), "These stubs have no recorded reply, so give them a `result`");
    let has_key = |name: &str| {
        let all = calls.get(name).into_iter().flatten();
        all.filter_map(|args| args.as_object())
            .flat_map(Map::keys)
            .any(|name| name != IDEMPOTENCY_KEY && name.to_lowercase().contains("idempoten"))
    };
    note(
        such(&has_key),
        "A stub honours an idempotency key only as a header or as `idempotency_key`, so rename the argument of these",
    );
    let lacks = |name: &&str| {
        known.catalog.replica_named(name).is_none() && !services.default_replicas().any(|own| own == *name)
    };
    for replica in
        services.replicas().iter().map(|replica| replica.definition()).filter(|own| lacks(&own.name.as_str()))
    {
        let words = format!("A scenario file with {} in `replicas` would give these tools state", replica.name);
        note(such(&|name| calls.contains_key(name) && replica.tools.iter().any(|tool| tool.name == name)), &words);
    }
    stubs
}

/// So that a model can be told of the tool. It refuses nothing that it has not seen.
fn seen_parameters(calls: &[&Value]) -> Option<Value> {
    let mut properties = Map::new();
    for (name, value) in calls.iter().filter_map(|args| args.as_object()).flatten() {
        let schema = match value {
            Value::Null => json!({}),
            Value::Bool(_) => json!({"type": "boolean"}),
            Value::Number(_) => json!({"type": "number"}),
            Value::String(_) => json!({"type": "string"}),
            Value::Array(_) => json!({"type": "array"}),
            Value::Object(_) => json!({"type": "object"}),
        };
        let known = properties.entry(name).or_insert_with(|| schema.clone());
        if *known != schema {
            *known = json!({});
        }
    }
    (!properties.is_empty()).then(|| json!({"type": "object", "properties": properties, "additionalProperties": true}))
}

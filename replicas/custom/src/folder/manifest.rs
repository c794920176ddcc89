//! `replica.yaml`: the collections, tools and HTTP settings of a replica.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value};
use stuntbox_engine::door::Via;
use stuntbox_formats::migrate;
use stuntbox_kit::Problem;
use stuntbox_kit::document::typed;
use stuntbox_kit::json::quote;

use super::collection::{Declared, check_settings};
use super::tool::DeclaredTool;
use crate::does::Does;
use crate::http::{Http, HttpSpec};

#[derive(Debug)]
pub(crate) struct Manifest {
    /// As it was written.
    pub(super) source: Value,
    pub(super) name: String,
    pub(super) description: String,
    pub(super) http: Http,
    pub(super) collections: Vec<Declared>,
    pub(super) tools: Vec<DeclaredTool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    #[serde(rename = "version")]
    _version: Option<u64>,
    name: String,
    description: Option<String>,
    http: Option<HttpSpec>,
    collections: Option<Map<String, Value>>,
    tools: Map<String, Value>,
}

impl Manifest {
    pub fn read(value: &Value) -> Result<Self, Problem> {
        let value = &*migrate::replica(value)?;
        let spec: Spec = typed(value)?;
        check_name(&spec.name).map_err(|problem| problem.under("name"))?;
        if spec.tools.is_empty() {
            return Err(Problem::at("tools", "a replica needs at least one tool"));
        }
        let http = Http::read(spec.http.unwrap_or_default()).map_err(|problem| problem.under("http"))?;
        let collection = |(name, spec): (&String, &Value)| {
            let declared = check_name(name).and_then(|()| Declared::read(name, spec));
            declared.map_err(|problem| problem.under(name).under("collections"))
        };
        let mut collections =
            spec.collections.unwrap_or_default().iter().map(collection).collect::<Result<Vec<_>, _>>()?;
        let tools = read_tools(&spec.tools, &mut collections, &http)?;
        finish(&mut collections, &tools)?;
        check_clashes(&tools)?;
        let has_routes = tools.iter().any(|declared| declared.endpoint.is_some());
        if has_routes && [Via::HTTP, Via::MCP].iter().any(|door| door.name() == spec.name) {
            return Err(Problem::at("name", "is that of a door, so a replica with routes needs another"));
        }
        let (source, description) = (value.clone(), spec.description.unwrap_or_default());
        Ok(Self { source, name: spec.name, description, http, collections, tools })
    }
}

/// Names of replicas and collections stand in paths, flags and file names.
pub fn check_name(name: &str) -> Result<(), Problem> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=64).contains(&name.len()) && name.chars().all(fits) {
        return Ok(());
    }
    Err(Problem::new(format!("{} cannot be a name; use 1 to 64 letters, digits, _ or -", quote(name))))
}

fn read_tools(
    specs: &Map<String, Value>,
    collections: &mut [Declared],
    http: &Http,
) -> Result<Vec<DeclaredTool>, Problem> {
    // Lists come last, since they tell a filter from paging by the fields that the others store.
    let mut in_turn: Vec<_> = specs.iter().enumerate().collect();
    in_turn.sort_by_key(|(_, (_, spec))| spec["does"].get("list").is_some());
    let mut tools = Vec::new();
    for (place, (name, spec)) in in_turn {
        let tool = DeclaredTool::read(name, spec, collections, &http.base_path)
            .map_err(|problem| problem.under(name).under("tools"))?;
        if let Does::Action(action) = &tool.does {
            collections[action.store].serve(action);
        }
        tools.push((place, tool));
    }
    tools.sort_by_key(|(place, _)| *place);
    Ok(tools.into_iter().map(|(_, tool)| tool).collect())
}

fn finish(collections: &mut [Declared], tools: &[DeclaredTool]) -> Result<(), Problem> {
    let all: Vec<String> = collections.iter().map(|declared| declared.store.name.clone()).collect();
    let mut actions = vec![Vec::new(); all.len()];
    for DeclaredTool { tool, does, .. } in tools {
        let Does::Action(action) = does else { continue };
        check_settings(&action.set, &collections[action.store].store)
            .map_err(|problem| problem.under("set").under(&tool.name).under("tools"))?;
        actions[action.store].push(&**action);
    }
    for ((declared, name), actions) in collections.iter_mut().zip(&all).zip(&actions) {
        declared.finish(&all, actions).map_err(|problem| problem.under(name).under("collections"))?;
    }
    Ok(())
}

fn check_clashes(tools: &[DeclaredTool]) -> Result<(), Problem> {
    let (mut routes, mut names) = (HashMap::new(), HashMap::new());
    for DeclaredTool { tool, endpoint, .. } in tools {
        let here = |problem: Problem| problem.under(&tool.name).under("tools");
        if let Some(other) = names.insert(tool.plain_name(), &tool.name) {
            return Err(here(Problem::new(format!("is the same name as {other} where a dot is written as _"))));
        }
        if let Some(other) = endpoint.as_ref().and_then(|endpoint| routes.insert(endpoint.route.outline(), &tool.name))
        {
            return Err(here(Problem::at("route", format!("fits the same requests as the route of {other}"))));
        }
    }
    Ok(())
}

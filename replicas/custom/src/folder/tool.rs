//! One of the `tools` in `replica.yaml`.

use axum::http::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stuntbox_kit::document::typed;
use stuntbox_kit::{Problem, ReplyHead, Tool, names};

use super::collection::{Declared, check_is_schema};
use crate::does::{Does, DoesSpec, URL_VARIABLES, Verb};
use crate::http::Endpoint;
use crate::route::Route;

const KEYS: [&str; 6] = ["description", "write", "parameters", "route", "status", "does"];

#[derive(Deserialize)]
struct ToolSpec {
    description: Option<String>,
    write: Option<bool>,
    parameters: Option<Value>,
    route: Option<String>,
    status: Option<u16>,
    does: Option<Value>,
}

#[derive(Debug)]
pub(super) struct DeclaredTool {
    pub tool: Tool,
    pub does: Does,
    pub endpoint: Option<Endpoint>,
}

impl DeclaredTool {
    pub fn read(name: &str, value: &Value, collections: &[Declared], base_path: &str) -> Result<Self, Problem> {
        let value = if value.is_null() { &Value::Object(Map::new()) } else { value };
        let spec: ToolSpec = typed(value)?;
        let stores: Vec<_> = collections.iter().map(|declared| &declared.store).collect();
        let verb = spec.does.as_ref().map(|does| DoesSpec::verb(does, &stores)).transpose();
        let verb = verb.map_err(|problem| problem.under("does"))?.flatten();
        check_keys(value, verb.map(|(verb, _)| verb))?;
        let settings: DoesSpec = typed(value)?;
        let route = spec.route.as_deref().map(Route::parse).transpose().map_err(|problem| problem.under("route"))?;
        ReplyHead::new(spec.status, &Map::new())?;
        if spec.status.is_some() && route.is_none() {
            return Err(Problem::at("status", "is that of a route's reply, and the tool has no `route`"));
        }

        let is_usual = spec.parameters.is_none() && ["reply", "paging"].iter().all(|key| value.get(key).is_none());
        let mut parameters = spec.parameters.unwrap_or_else(|| match verb {
            Some((verb, place)) => {
                settings.usual_parameters(verb, stores[place], &collections[place].server_set(), route.as_ref())
            }
            None => json!({"type": "object", "properties": {}}),
        });
        check_is_schema(&parameters).map_err(|problem| problem.under("parameters"))?;
        route.iter().flat_map(Route::names).for_each(|placeholder| require(&mut parameters, placeholder));
        let write = match (verb, spec.write) {
            (Some((Verb::Get | Verb::List, _)), write) => write.unwrap_or_default(),
            (Some((verb, _)), Some(false)) => {
                return Err(Problem::at("write", format!("cannot be false for a tool that does {}", verb.name())));
            }
            (Some(_), _) => true,
            (None, Some(write)) => write,
            // Nothing is known of it, so checks had better take it for a write unless its method says not.
            (None, None) => spec.does.is_some() && !route.as_ref().is_some_and(|route| Method::is_safe(&route.method)),
        };
        let mut tool = Tool::custom(name, &spec.description.unwrap_or_default(), parameters, write)
            .map_err(|problem| if problem.path == "name" { Problem::new(problem.message) } else { problem })?;
        let does = match verb {
            Some(verb) => {
                let mut action = settings.compile(verb, stores[verb.1], &mut tool, route.as_ref(), base_path)?;
                if action.verb == Verb::List {
                    action.add_pages(&mut tool, stores[verb.1], is_usual)?;
                }
                Does::Action(action.into())
            }
            None if spec.does.is_some() => Does::NothingYet,
            None => Does::Function,
        };
        let linking_reply = match &does {
            Does::Action(action) if action.reply.variables().iter().any(|name| URL_VARIABLES.contains(name)) => {
                Some(action.reply.clone())
            }
            _ => None,
        };
        let parameters = tool.parameters.shape.clone();
        let endpoint = route.map(|route| Endpoint {
            tool: name.to_owned(),
            route,
            status: spec.status,
            parameters,
            linking_reply,
        });
        Ok(Self { tool, does, endpoint })
    }
}

fn check_keys(spec: &Value, verb: Option<Verb>) -> Result<(), Problem> {
    for key in spec.as_object().into_iter().flat_map(Map::keys).filter(|key| !KEYS.contains(&key.as_str())) {
        let message = match (DoesSpec::KEYS.iter().find(|(known, _)| known == key), verb) {
            (Some((_, is_for)), Some(verb)) if is_for(verb) => continue,
            (Some(_), Some(verb)) => format!("is no setting of a tool that does {}", verb.name()),
            (Some(_), None) => "is a setting of `does`, and needs one like {get: tickets} beside it".to_owned(),
            (None, _) => names::unknown("key", key, KEYS.into_iter().chain(DoesSpec::KEYS.map(|(key, _)| key))),
        };
        return Err(Problem::at(key, message));
    }
    Ok(())
}

/// A placeholder is a required argument, and is text unless `parameters` says more.
fn require(parameters: &mut Value, placeholder: &str) {
    let Value::Object(keywords) = parameters else { return };
    if let Value::Object(properties) = keywords.entry("properties").or_insert_with(|| json!({})) {
        properties.entry(placeholder).or_insert_with(|| json!({"type": "string"}));
    }
    if let Value::Array(required) = keywords.entry("required").or_insert_with(|| json!([]))
        && required.iter().all(|name| name != placeholder)
    {
        required.push(placeholder.into());
    }
}

//! An OpenAPI document: its operations, and what stops it from being read.

use std::collections::HashSet;

use serde_json::Value;
use stuntbox_kit::Problem;
use stuntbox_kit::json::{items, quote, show, text};
use stuntbox_kit::schema::target;

use super::words::{first_sentence, words};
use crate::route::Route;

const METHODS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];
const MAX_HOPS: usize = 32;
pub static NOTHING: Value = Value::Null;

#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub root: &'a Value,
}

pub struct Operation<'a> {
    /// In lower case.
    pub method: &'a str,
    pub path: &'a str,
    pub node: &'a Value,
    /// Those in the path and the query.
    pub parameters: Vec<&'a Value>,
    /// The media type object, if the body is JSON or a form.
    pub body: Option<&'a Value>,
    pub needs_body: bool,
    /// Whether its body or its reply is only ever of a kind that a replica cannot handle.
    pub is_binary: bool,
    pub status: u16,
    /// The media type object of its reply, if that is JSON.
    pub reply: Option<&'a Value>,
}

impl<'a> Spec<'a> {
    pub fn new(root: &'a Value) -> Result<Self, Problem> {
        if let Some(version) = root.get("swagger") {
            let message = format!(
                "this is Swagger {}; convert it to OpenAPI 3 first, as swagger2openapi does",
                crate::template::as_text(version)
            );
            return Err(Problem::at("swagger", message));
        }
        let version = crate::template::as_text(&root["openapi"]);
        if root.get("openapi").is_none() {
            return Err(Problem::new("is no OpenAPI document: it has no key `openapi`"));
        }
        if !matches!(version.split('.').collect::<Vec<_>>()[..], ["3"] | ["3", "0" | "1", ..]) {
            return Err(Problem::at("openapi", format!("stuntbox reads OpenAPI 3.0 and 3.1, not {}", quote(&version))));
        }
        Ok(Self { root })
    }

    /// What a chain of references leads to, or null.
    pub fn resolve(self, mut node: &'a Value) -> &'a Value {
        for _ in 0..MAX_HOPS {
            let Some(reference) = node["$ref"].as_str() else { return node };
            node = target(self.root, reference).unwrap_or(&NOTHING);
        }
        &NOTHING
    }

    pub fn operations(self) -> Result<Vec<Operation<'a>>, Problem> {
        let object = |node: &'a Value| match self.resolve(node) {
            Value::Object(map) => Ok(map),
            _ => Err(self
                .reference(node)
                .err()
                .unwrap_or(Problem::new(format!("must be an object, not {}", show(node))))),
        };
        let mut operations = Vec::new();
        let paths = self.root.get("paths").map(object).transpose().map_err(|problem| problem.under("paths"))?;
        for (path, item) in paths.into_iter().flatten().filter(|(path, _)| !path.starts_with("x-")) {
            let here = |problem: Problem| problem.under(path).under("paths");
            if !path.starts_with('/') {
                return Err(here(Problem::new("a path must start with /")));
            }
            for (method, node) in object(item).map_err(here)?.iter().filter(|(key, _)| METHODS.contains(&key.as_str()))
            {
                object(node).map_err(|problem| here(problem.under(method)))?;
                operations.push(self.operation(method, path, self.resolve(item), self.resolve(node)));
            }
        }
        if operations.is_empty() {
            return Err(Problem::at("paths", "has no operations, so there is nothing to serve"));
        }
        Ok(operations)
    }

    fn operation(self, method: &'a str, path: &'a str, item: &'a Value, node: &'a Value) -> Operation<'a> {
        let mut parameters: Vec<&Value> = Vec::new();
        for parameter in items(item, "parameters").iter().chain(items(node, "parameters")).map(|one| self.resolve(one))
        {
            parameters.retain(|earlier| (&earlier["name"], &earlier["in"]) != (&parameter["name"], &parameter["in"]));
            parameters.extend(Some(parameter).filter(|one| ["path", "query"].contains(&text(one, "in"))));
        }
        let request = self.resolve(&node["requestBody"]);
        let body = json_in(request).or(request["content"].get("application/x-www-form-urlencoded"));
        let replies = node["responses"].as_object().into_iter().flatten();
        let successes = replies.filter(|(status, _)| status.starts_with('2'));
        // Where a spec has both, 200 is mostly for a request that made nothing new.
        let success = successes.min_by_key(|(status, _)| (method != "post" || *status != "201", *status));
        let response = success.map_or(&NOTHING, |(_, response)| self.resolve(response));
        let has_content = |node: &Value| node["content"].as_object().is_some_and(|types| !types.is_empty());
        let status = success.and_then(|(status, _)| status.parse().ok()).filter(|status| (200..300).contains(status));
        let reply = json_in(response).filter(|_| status != Some(204));
        Operation {
            method,
            path,
            node,
            parameters,
            needs_body: request["required"] == true,
            is_binary: body.is_none() && has_content(request) || json_in(response).is_none() && has_content(response),
            body,
            status: status.unwrap_or(200),
            reply,
        }
    }

    /// Where a node's own `$ref` leads.
    fn reference(self, node: &'a Value) -> Result<Option<&'a Value>, Problem> {
        let Some(reference) = node["$ref"].as_str() else { return Ok(None) };
        let why = match target(self.root, reference) {
            _ if !reference.starts_with('#') => {
                "is in another file, and nothing is fetched; bundle the spec into one file first, as `redocly bundle` does"
            }
            None => "leads to nothing in this file",
            Some(_)
                if std::iter::successors(Some(node), |node| target(self.root, text(node, "$ref")))
                    .nth(MAX_HOPS)
                    .is_some() =>
            {
                "only leads to other references, in a circle"
            }
            found => return Ok(found),
        };
        Err(Problem::at("$ref", format!("{} {why}", quote(reference))))
    }

    /// Refuses what these operations need and cannot have. The rest of the spec may be as it likes.
    pub fn check(self, operations: &[&Operation<'a>]) -> Result<(), Problem> {
        let (mut seen, mut open) = (HashSet::new(), Vec::new());
        for operation in operations {
            let place = format!("paths.{}", operation.path);
            let item = self.resolve(&self.root["paths"][operation.path]);
            for (node, place) in [(operation.node, format!("{place}.{}", operation.method)), (item, place.clone())] {
                self.check_form(node).map_err(|problem| problem.under(&place))?;
                let parts = ["parameters", "requestBody", "responses"];
                open.extend(parts.map(|key| (&node[key], format!("{place}.{key}"))));
            }
            if !operation.path.contains(['#', '?']) {
                Route::parse(&operation.route()).map_err(|problem| problem.under(&place))?;
            }
            while let Some((node, place)) = open.pop() {
                let mut found = Vec::new();
                self.walk(node, false, &mut found).map_err(|problem| problem.under(&place))?;
                let new = found.into_iter().filter(|(reference, _)| seen.insert(*reference));
                open.extend(new.map(|(reference, node)| (node, self.dotted(reference))));
            }
        }
        Ok(())
    }

    fn check_form(self, node: &'a Value) -> Result<(), Problem> {
        for (key, is_list) in [("parameters", true), ("requestBody", false), ("responses", false)] {
            if let Some(part) = node
                .get(key)
                .filter(|part| !part.is_null() && if is_list { !part.is_array() } else { !part.is_object() })
            {
                let wanted = if is_list { "a list" } else { "an object" };
                return Err(Problem::at(key, format!("must be {wanted}, not {}", show(part))));
            }
        }
        let is_broken = |parameter: &'a Value| {
            let parameter = self.resolve(parameter);
            !parameter.is_null() && (text(parameter, "name").is_empty() || text(parameter, "in").is_empty())
        };
        match items(node, "parameters").iter().position(is_broken) {
            Some(place) => Err(Problem::new("a parameter needs `name` and `in`").in_item(place).under("parameters")),
            None => Ok(()),
        }
    }

    /// Collects the references under `node`. Keys are the author's own names if `has_names`.
    fn walk(self, node: &'a Value, has_names: bool, found: &mut Vec<(&'a str, &'a Value)>) -> Result<(), Problem> {
        found.extend(self.reference(node)?.map(|to| (text(node, "$ref"), to)));
        for (place, item) in node.as_array().into_iter().flatten().enumerate() {
            self.walk(item, false, found).map_err(|problem| problem.in_item(place))?;
        }
        for (key, inner) in node.as_object().into_iter().flatten() {
            let is_data = key.starts_with("x-")
                || ["example", "value", "enum", "const", "links"].contains(&key.as_str())
                || key == "examples" && inner.is_array()
                || key == "default" && inner.get("$ref").is_none() && inner.get("content").is_none();
            if has_names || !is_data {
                self.walk(inner, !has_names && key == "properties", found).map_err(|problem| problem.under(key))?;
            }
        }
        Ok(())
    }

    /// A reference as the path of a [`Problem`].
    fn dotted(self, reference: &str) -> String {
        let (mut path, mut node) = (String::new(), self.root);
        for step in reference.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")) {
            match step.parse::<usize>().ok().filter(|_| node.is_array()) {
                Some(place) => (path, node) = (format!("{path}[{place}]"), &node[place]),
                None => (path, node) = (format!("{path}.{step}"), &node[&step]),
            }
        }
        path.trim_start_matches('.').to_owned()
    }

    /// The first example of a media type object or a parameter.
    pub fn example(self, holder: &'a Value) -> Option<&'a Value> {
        let named = holder["examples"].as_object().into_iter().flat_map(|all| all.values());
        let schema = self.resolve(&holder["schema"]);
        (holder.get("example").into_iter().chain(named.filter_map(|one| self.resolve(one).get("value"))))
            .chain(schema.get("example"))
            .chain(items(schema, "examples"))
            .find(|example| !example.is_null())
    }
}

pub fn json_in(holder: &Value) -> Option<&Value> {
    let types = holder["content"].as_object()?;
    let is_json = |name: &str| name.split(';').next().is_some_and(|name| name.ends_with("json") || name == "*/*");
    types.get("application/json").or_else(|| types.iter().find(|(name, _)| is_json(name)).map(|(_, media)| media))
}

impl Operation<'_> {
    pub fn route(&self) -> String {
        format!("{} {}", self.method.to_uppercase(), self.path)
    }

    pub fn id(&self) -> &str {
        text(self.node, "operationId")
    }

    pub fn summary(&self) -> String {
        let given = ["summary", "description"].map(|key| text(self.node, key));
        first_sentence(given.into_iter().find(|text| !text.trim().is_empty()).unwrap_or_default())
    }

    /// The words that say what it does: those of its id that are no nouns of its path, and its summary's first.
    pub fn verbs(&self) -> Vec<String> {
        let nouns: Vec<String> = words(self.path).iter().map(|word| super::words::singular(word)).collect();
        let id = words(self.id().rsplit('/').next().unwrap_or_default());
        let own = id.into_iter().filter(|word| !nouns.contains(&super::words::singular(word)));
        let first = words(&self.summary()).into_iter().next().map(|word| super::words::singular(&word));
        first.into_iter().chain(own).collect()
    }

    /// Whether its summary or description has one of these phrases.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let said = format!("{} {}", text(self.node, "summary"), text(self.node, "description")).to_lowercase();
        phrases.iter().any(|phrase| said.contains(phrase))
    }
}

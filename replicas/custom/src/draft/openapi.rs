//! From an OpenAPI document to a replica's manifest and data.

use std::collections::{HashMap, HashSet};

use axum::http::Uri;
use serde_json::{Map, Value, json};
use stuntbox_engine::config::fits;
use stuntbox_kit::Problem;
use stuntbox_kit::json::{items, quote, text};

use super::arguments::Arguments;
use super::collection::Collection;
use super::guess::{Guesses, Resource, guess};
use super::spec::{Operation, Spec};
use super::words::{first_sentence, snake};
use super::{Drafted, Unserved, seed, tool, unique, without_blanks};
use crate::does::{NOTHING_YET, Verb};
use crate::http::{is_base_path, is_host};
use crate::route::Route;

/// An operation that the draft has.
struct Chosen<'a> {
    place: usize,
    name: String,
    operation: &'a Operation<'a>,
    /// False if no request could be told to be for it.
    has_route: bool,
}

/// Gives `finish` one draft after another, until it finds nothing wrong with a tool or a collection.
pub fn draft<T>(root: &Value, only: &[String], finish: impl Fn(Drafted) -> Result<T, Problem>) -> Result<T, Problem> {
    let spec = Spec::new(root)?;
    let operations = spec.operations()?;
    let chosen = choose(&operations, only)?;
    spec.check(&chosen.iter().map(|one| one.operation).collect::<Vec<_>>())?;
    let guesses = guess(spec, &operations);
    // What was left out because the loader refused it, by its path in the manifest.
    let mut refused = HashMap::<String, String>::new();
    loop {
        let drafted = write(spec, &chosen, &guesses, &refused);
        let names = |key: &'static str| {
            drafted.manifest[key].as_object().into_iter().flatten().map(move |(name, _)| format!("{key}.{name}"))
        };
        let parts: Vec<String> = names("tools").chain(names("collections")).collect();
        let problem = match finish(drafted) {
            Ok(done) => return Ok(done),
            Err(problem) => problem,
        };
        let is_at_fault = |part: &&String| {
            problem.path.strip_prefix(*part).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        match parts.iter().filter(is_at_fault).max_by_key(|part| part.len()) {
            Some(part) if !refused.contains_key(part) => refused.insert(part.clone(), problem.to_string()),
            _ => return Err(Problem::new(format!("its draft does not load: {problem}"))),
        };
    }
}

fn choose<'a>(operations: &'a [Operation<'a>], only: &[String]) -> Result<Vec<Chosen<'a>>, Problem> {
    let is_meant = |pattern: &String, operation: &Operation<'_>| {
        let tags = items(operation.node, "tags").iter().filter_map(Value::as_str);
        [operation.id(), &tool_name(operation), operation.path, &operation.route()]
            .into_iter()
            .any(|text| fits(pattern, text))
            || tags.into_iter().any(|tag| fits(pattern, tag))
    };
    // As elsewhere, a pattern with no star that is no whole name is part of one.
    let is_whole =
        |pattern: &String| pattern.contains('*') || operations.iter().any(|operation| is_meant(pattern, operation));
    let only: Vec<String> =
        only.iter().map(|pattern| if is_whole(pattern) { pattern.clone() } else { format!("*{pattern}*") }).collect();
    if let Some(pattern) = only.iter().find(|pattern| !operations.iter().any(|operation| is_meant(pattern, operation)))
    {
        return Err(Problem::new(format!("--only {} fits no operation's id, path, route or tag", quote(pattern))));
    }
    let (mut names, mut routes, mut chosen) = (HashSet::new(), HashSet::new(), Vec::new());
    for (place, operation) in operations.iter().enumerate() {
        if only.is_empty() || only.iter().any(|pattern| is_meant(pattern, operation)) {
            let has_route = Route::parse(&operation.route()).is_ok_and(|route| routes.insert(route.outline()));
            chosen.push(Chosen { place, name: unique(&tool_name(operation), &mut names), operation, has_route });
        }
    }
    Ok(chosen)
}

/// Its `operationId`, as near as a tool's name can be.
fn tool_name(operation: &Operation<'_>) -> String {
    let (id, is_fit) = (operation.id(), |c: char| c.is_ascii_alphanumeric());
    if !id.is_empty() && id.chars().all(|c| is_fit(c) || "_-.".contains(c)) {
        return id.to_owned();
    }
    let parts: Vec<&str> = id.split(|c| !is_fit(c)).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { snake(&operation.route()) } else { parts.join("_") }
}

fn write<'a>(
    spec: Spec<'a>,
    chosen: &[Chosen<'a>],
    guesses: &'a Guesses<'a>,
    refused: &HashMap<String, String>,
) -> Drafted {
    let mut collections: Vec<Collection<'a>> = Vec::new();
    let (mut places, mut names, mut examples) = (HashMap::new(), HashSet::new(), Vec::<Vec<Value>>::new());
    let (mut served, mut tools, mut unserved, mut requests) = (HashSet::new(), Vec::new(), Vec::new(), HashMap::new());
    let verb_of = |one: &Chosen<'_>| guesses.of[one.place].as_ref().ok().map(|guess| guess.verb);
    // A create says which fields there are beyond those shown, and a get has the fullest example.
    let mut in_turn: Vec<&Chosen<'a>> = chosen.iter().collect();
    in_turn.sort_by_key(|one| (verb_of(one) != Some(Verb::Create), verb_of(one) != Some(Verb::Get)));
    for one @ Chosen { name, operation, .. } in in_turn {
        let refusal = refused.get(&format!("tools.{name}"));
        let guess = match &guesses.of[one.place] {
            _ if !one.has_route => Err("its path cannot be told from another's, so it has no route"),
            guess => guess.as_ref().map_err(|why| *why),
        };
        let resource = guess.ok().map(|guess| (guess, &guesses.resources[guess.resource]));
        let noun = resource.filter(|(guess, _)| guess.verb.stores()).map(|(_, resource)| resource.noun.as_str());
        let arguments = Arguments::of(spec, operation, noun);
        let does = guess.map_err(str::to_owned).and_then(|guess| {
            let place = *places.entry(guess.resource).or_insert_with(|| {
                let resource = &guesses.resources[guess.resource];
                collections.push(Collection::new(
                    spec,
                    resource,
                    unique(&collection_name(resource, chosen, guesses), &mut names),
                ));
                examples.push(Vec::new());
                collections.len() - 1
            });
            if let Some(why) = refusal.or(refused.get(&format!("collections.{}", collections[place].name))) {
                return Err(why.clone());
            }
            let settings = tool::does(spec, operation, guess, &arguments, &mut collections[place])?;
            let found = seed::of_reply(spec, operation, guess, &arguments, &collections[place]);
            let at = if guess.verb == Verb::Get { 0 } else { examples[place].len() };
            examples[place].splice(at..at, found);
            served.insert((place, guess.verb.name()));
            Ok(settings)
        });
        let mut tool = without_blanks([
            ("description", operation.summary().into()),
            ("route", one.has_route.then(|| arguments.route.clone()).into()),
            ("status", Some(operation.status).filter(|status| *status != 200 && one.has_route).into()),
        ]);
        tool.extend(does.unwrap_or_else(|why| {
            unserved.push((one.place, Unserved { tool: name.clone(), route: operation.route(), why }));
            // Said outright, it still holds once `does` has given way to a function.
            let write = !["get", "head", "options"].contains(&operation.method);
            without_blanks([("does", NOTHING_YET.into()), ("write", (write || !one.has_route).then_some(write).into())])
        }));
        let parameters = if refusal.is_some() { json!({"additionalProperties": true}) } else { arguments.parameters() };
        tool.insert("parameters".into(), parameters);
        requests.extend(
            operation.body.and_then(|media| spec.example(media)).map(|example| (name.clone(), example.clone())),
        );
        tools.push((one.place, name.clone(), tool));
    }
    let is_served = |place: usize| served.iter().any(|(own, _)| *own == place);
    link_parents(&mut collections, |place| {
        served.contains(&(place, "create")) || is_served(place) && !examples[place].is_empty()
    });
    let mut outermost_first: Vec<usize> = (0..collections.len()).filter(|place| is_served(*place)).collect();
    outermost_first.sort_by_key(|place| collections[*place].resource.outline.len());
    for place in &outermost_first {
        seed::plant(spec, &mut collections, *place, std::mem::take(&mut examples[*place]));
    }
    tools.sort_by_key(|(place, ..)| *place);
    unserved.sort_by_key(|(place, _)| *place);
    let kept = || outermost_first.iter().map(|place| &collections[*place]);
    let operations: Vec<_> = chosen.iter().map(|one| one.operation).collect();
    let manifest = without_blanks([
        ("description", first_sentence(text(&spec.root["info"], "title")).into()),
        ("http", http(spec, &operations).into()),
        ("collections", kept().map(|one| (one.name.clone(), one.write(spec))).collect()),
        ("tools", tools.into_iter().map(|(_, name, tool)| (name, Value::Object(tool))).collect()),
    ]);
    Drafted {
        manifest: manifest.into(),
        data: kept()
            .filter(|one| !one.records.is_empty())
            .map(|one| (one.name.clone(), one.records.clone().into()))
            .collect(),
        unserved: unserved.into_iter().map(|(_, one)| one).collect(),
        requests,
    }
}

/// Its noun, after those before it if another resource of the draft has the same.
fn collection_name(resource: &Resource<'_>, chosen: &[Chosen<'_>], guesses: &Guesses<'_>) -> String {
    let used = chosen
        .iter()
        .filter_map(|one| guesses.of[one.place].as_ref().ok())
        .map(|guess| &guesses.resources[guess.resource]);
    let is_shared = used.into_iter().any(|other| {
        other.noun == resource.noun
            && other.outline != resource.outline
            && other.outline.len() <= resource.outline.len()
    });
    let before = resource.outline.iter().rev().skip(1).find(|segment| *segment != "{}").filter(|_| is_shared);
    before.map_or_else(
        || resource.noun.clone(),
        |before| format!("{}_{}", super::words::singular(&snake(before)), resource.noun),
    )
}

/// A placeholder names a parent if the path up to it is that of a collection which `can_have_records`.
fn link_parents(collections: &mut [Collection<'_>], can_have_records: impl Fn(usize) -> bool) {
    for place in 0..collections.len() {
        let own = collections[place].resource;
        let cuts = own.outline.iter().enumerate().filter(|(_, segment)| *segment == "{}").map(|(cut, _)| cut);
        for (cut, (_, field)) in cuts.zip(collections[place].scopes.clone()) {
            let parent = collections.iter().position(|other| other.resource.outline == own.outline[..cut]);
            // Two placeholders in a row, as in `/repos/{owner}/{repo}`, are no id.
            let is_whole = own.outline.get(cut + 1).is_none_or(|next| next != "{}");
            if let Some(parent) =
                parent.filter(|parent| can_have_records(*parent) && is_whole && collections[*parent].resource.has_items)
            {
                let name = collections[parent].name.clone();
                collections[place].parents.insert(field, name.into());
            }
        }
    }
}

fn http<'a>(spec: Spec<'a>, operations: &[&Operation<'a>]) -> Map<String, Value> {
    let address = |server: &Value| {
        let variables = server["variables"].as_object().into_iter().flatten();
        let url = variables.fold(text(server, "url").to_owned(), |url, (name, one)| {
            url.replace(&format!("{{{name}}}"), text(one, "default"))
        });
        let uri = url.parse::<Uri>().ok()?;
        Some((uri.host().map(str::to_lowercase), uri.path().trim_end_matches('/').to_owned()))
    };
    let servers: Vec<_> = items(spec.root, "servers").iter().filter_map(address).collect();
    let base_path = servers.first().map(|(_, path)| path.clone()).filter(|path| is_base_path(path)).unwrap_or_default();
    let mut hosts: Vec<_> =
        servers.into_iter().filter(|(_, path)| *path == base_path).filter_map(|(host, _)| host).collect();
    hosts.retain(|host| is_host(host));
    hosts.dedup();
    let key = |place: &str| {
        let schemes = spec.root["components"]["securitySchemes"].as_object()?.values().map(|one| spec.resolve(one));
        let mut names =
            schemes.filter(|one| one["type"] == "apiKey" && one["in"] == place).map(|one| text(one, "name"));
        names.find(|name| !name.eq_ignore_ascii_case("authorization"))
    };
    let mut settings = without_blanks([
        ("hosts", hosts.into()),
        ("base_path", base_path.into()),
        ("key_header", key("header").into()),
        ("key_query", key("query").into()),
    ]);
    settings.extend(spec.errors(operations));
    settings
}

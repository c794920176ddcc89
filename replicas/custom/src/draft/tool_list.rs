//! From a list of tools to a replica's manifest. Only a tool's name and arguments can say what it does.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use stuntbox_kit::document::typed;
use stuntbox_kit::json::items;
use stuntbox_kit::words::plural;
use stuntbox_kit::{Problem, Tool, tool_list, tool_name};

use super::schema::kind;
use super::words::{bare, is_among, singular, words};
use super::{Drafted, Unserved, without_blanks};
use crate::does::{NOTHING_YET, Verb};

const VERBS: [(Verb, &str); 5] = [
    (Verb::Create, "create"),
    (Verb::Get, "get retrieve fetch read"),
    (Verb::List, "list"),
    (Verb::Update, "update edit modify"),
    (Verb::Delete, "delete"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    name: String,
    description: Option<String>,
    parameters: Option<Value>,
    write: Option<bool>,
    /// A stub has one.
    #[serde(rename = "result")]
    _result: Option<Value>,
}

struct Guess {
    verb: Verb,
    collection: String,
    id: Option<String>,
}

pub fn draft(list: &Value) -> Result<Drafted, Problem> {
    let listed: Vec<Listed> = typed(&tool_list::read(list)?.into())?;
    if listed.is_empty() {
        return Err(Problem::new("has no tools, so there is nothing to serve"));
    }
    let guesses: Vec<Option<Guess>> = listed.iter().map(guess).collect();
    let (mut collections, mut tools, mut unserved) = (Map::new(), Map::new(), Vec::new());
    for (place, (tool, guess)) in listed.iter().zip(&guesses).enumerate() {
        let parameters = tool.parameters.clone().unwrap_or_else(|| json!({"type": "object"}));
        Tool::custom(&tool.name, "", parameters.clone(), false).map_err(|problem| problem.in_item(place))?;
        // One tool alone, such as `create_chart`, is no sign of a collection.
        let has_company = |own: &&Guess| {
            guesses.iter().flatten().any(|other| other.collection == own.collection && other.verb != own.verb)
        };
        let mut entry = without_blanks([("description", tool.description.clone().into())]);
        match guess.as_ref().filter(has_company) {
            Some(Guess { verb, collection, id }) => {
                let settings = collections.entry(collection).or_insert_with(|| json!({}));
                if id.as_ref().is_some_and(|id| kind(&parameters["properties"][id]) == "integer") {
                    settings["id_format"] = "number".into();
                }
                entry.extend(without_blanks([("does", json!({verb.name(): collection})), ("id", id.clone().into())]));
            }
            None => {
                let write = tool.write.unwrap_or_else(|| !tool_name::plainly_reads(&tool.name));
                entry.extend([("does".to_owned(), NOTHING_YET.into()), ("write".to_owned(), write.into())]);
                let why = "its name does not say that it only creates, reads, changes or deletes a record".to_owned();
                unserved.push(Unserved { tool: tool.name.clone(), route: String::new(), why });
            }
        }
        entry.insert("parameters".into(), parameters);
        if tools.insert(tool.name.clone(), entry.into()).is_some() {
            return Err(Problem::at("name", format!("two tools are named {:?}", tool.name)).in_item(place));
        }
    }
    let manifest = without_blanks([("collections", collections.into()), ("tools", tools.into())]).into();
    Ok(Drafted { manifest, data: Map::new(), unserved, requests: Default::default() })
}

/// The verb and then the noun, from `crm.create_contact`, `createContact` or `contacts.create`.
fn name_parts(name: &str) -> Vec<String> {
    let mut parts = name.rsplit('.');
    let mut own = words(parts.next().unwrap_or_default());
    if own.len() == 1 {
        own.extend(words(parts.next().unwrap_or_default()));
    }
    own
}

fn guess(tool: &Listed) -> Option<Guess> {
    let parts = name_parts(&tool.name);
    let (verb, noun) = parts.split_first().filter(|(_, noun)| !noun.is_empty())?;
    let (verb, _) = VERBS.into_iter().find(|(_, names)| is_among(verb, names))?;
    let one = singular(&noun.join("_"));
    let parameters = tool.parameters.as_ref().unwrap_or(&super::spec::NOTHING);
    let is_id = |name: &&str| bare(name) == "id" || bare(name) == bare(&one) + "id";
    let id = items(parameters, "required")
        .iter()
        .filter_map(Value::as_str)
        .find(is_id)
        .filter(|id| parameters["properties"].get(id).is_some());
    let is_write = !matches!(verb, Verb::Get | Verb::List);
    let is_batch = verb == Verb::Create && one != noun.join("_") && !tool.name.contains('.');
    // A create that is given its id under another name would store it as a plain field.
    if verb.needs_id() != id.is_some() || is_batch || tool.write.is_some_and(|write| write != is_write) {
        return None;
    }
    Some(Guess { verb, collection: plural(2, &one), id: id.map(str::to_owned) })
}

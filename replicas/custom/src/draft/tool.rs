//! An operation whose effect was guessed, as a tool's `does` and its settings.

use serde_json::{Map, Value, json};
use stuntbox_kit::json::items;

use super::arguments::{Argument, Arguments, Place};
use super::collection::Collection;
use super::guess::Guess;
use super::schema::{holds, kind};
use super::spec::{Operation, Spec};
use super::words::{is_among, is_id_word, snake, words};
use crate::does::{Paging, Verb, outermost};

/// Arguments that only choose how much of a record a reply shows, or how it is laid out.
const COSMETIC: &str = "fields optfields optpretty pretty prettyprint expand include select total apiversion";
/// Arguments that are about the call, and are no field of what it stores.
const MODES: &str = "dryrun validateonly preview simulate test force upsert idempotencykey";
const SEARCHES: [&str; 8] = ["partial", "prefix", "substring", "contain", "search", "starts with", "fuzzy", "wildcard"];

#[derive(Default)]
struct Mapping {
    fields: Map<String, Value>,
    ignore: Vec<String>,
    not_yet: Vec<String>,
    hidden: Vec<(String, Value)>,
    /// Each field that is written, and whether a call must give it.
    stored: Vec<(String, bool)>,
}

impl Mapping {
    fn add(&mut self, argument: &str, field: String, is_required: bool) {
        self.stored.push((outermost(&field).to_owned(), is_required));
        if field != argument {
            self.fields.insert(argument.to_owned(), field.into());
        }
    }
}

pub fn does<'a>(
    spec: Spec<'a>,
    operation: &Operation<'a>,
    guess: &Guess<'a>,
    arguments: &Arguments<'a>,
    collection: &mut Collection<'a>,
) -> Result<Map<String, Value>, &'static str> {
    let in_body = || arguments.all.iter().filter(|one| one.place == Place::Body);
    // Many APIs take a PUT of only the fields that change.
    let is_partial =
        !in_body().any(|one| one.is_required) || operation.mentions(&["partial", "only the fields", "unchanged"]);
    let verb = match guess.verb {
        Verb::Replace if is_partial && !operation.verbs().iter().any(|word| word == "replace") => Verb::Update,
        verb => verb,
    };
    let upsert = operation.method == "put"
        && (operation.node["responses"].get("201").is_some()
            || operation.verbs().iter().any(|word| is_among(word, "create upsert")));
    let mut mapping = Mapping::default();
    for (noun, placeholder) in &guess.scopes {
        mapping.add(&arguments.placeholder(placeholder), collection.scope(noun, placeholder), true);
    }
    let paging = (verb == Verb::List)
        .then(|| Paging::guess(&arguments.parameters(), |name| collection.properties.contains_key(name)));
    let mut shown = 0;
    for one in arguments.all.iter().filter(|one| one.place != Place::Path) {
        let name = one.dotted();
        let field = field_for(one, collection, verb.stores());
        let is_write_only = *one.flat.get("writeOnly") == true;
        match field {
            _ if paging.as_ref().is_some_and(|paging| paging.takes(&name)) => {}
            _ if one.schema["readOnly"] == true => mapping.ignore.push(name),
            None if is_among(outermost(&name), COSMETIC) && (one.place == Place::Query || name == "expand") => {
                mapping.ignore.push(outermost(&name).to_owned())
            }
            Some(_)
                if verb == Verb::List && SEARCHES.iter().any(|word| one.description.to_lowercase().contains(word)) =>
            {
                mapping.not_yet.push(name)
            }
            Some(field) => {
                shown += 1;
                let default = one
                    .schema
                    .get("default")
                    .filter(|value| value.as_str().is_some_and(|word| !is_among(word, "all any")));
                if let Some(default) = default.filter(|_| verb == Verb::List) {
                    collection.listed_by_default.insert(field.clone(), default.clone());
                }
                mapping.add(&name, field, one.is_required);
            }
            None if verb.stores()
                && one.place == Place::Body
                && collection.field_named(&name).is_none()
                && !is_among(&name, MODES)
                && (verb == Verb::Create || is_write_only)
                && !name.contains(['.', '[']) =>
            {
                mapping.hidden.push((name.clone(), loose(&one.schema)));
                mapping.add(&name, name.clone(), one.is_required);
            }
            None if one.is_required && one.schema.get("default").is_none() => {
                return Err("it needs an argument that is no field of its records");
            }
            // A read is a gap for any argument that is no field, so only a namesake has to be listed.
            None if !verb.stores() && !collection.properties.contains_key(outermost(&name)) => {}
            None => mapping.not_yet.push(if verb.stores() {
                one.name.split('[').next().unwrap_or_default().to_owned()
            } else {
                name
            }),
        }
    }
    let has_fields = in_body().any(|one| one.schema["readOnly"] != true);
    if verb.stores() && has_fields && shown == 0 || verb == Verb::Delete && has_fields {
        return Err("what it is given is not what its records hold");
    }

    guess.found.iter().filter(|_| verb != Verb::Delete).for_each(|found| collection.learn(spec, &found.record));
    mapping.hidden.iter().for_each(|(name, schema)| collection.add_hidden(name, schema.clone()));
    if verb.stores() {
        collection.optional.extend(
            mapping
                .stored
                .iter()
                .filter(|(_, is_required)| !is_required && (verb != Verb::Update || upsert))
                .map(|(field, _)| field.clone()),
        );
    }
    let content = if verb == Verb::List { "$records" } else { "$record" };
    let outer = operation
        .reply
        .map(|media| spec.flat(&media["schema"]))
        .filter(|outer| !outer.properties.is_empty() || *outer.get("additionalProperties") == false);
    let at = guess.found.as_ref().map(|found| &found.at[..]);
    let reply = outer.map(|outer| spec.reply(&outer, at, content, paging.as_ref(), 0)).filter(|reply| reply != content);
    let is_descending = |one: &Argument<'_>| {
        is_among(&one.name, "direction order sortorder sortdirection")
            && one.schema["default"].as_str().is_some_and(|order| order.to_lowercase().starts_with("desc"))
    };
    let newest_first = verb == Verb::List
        && (arguments.all.iter().any(is_descending)
            || operation.mentions(&["newest first", "most recent first", "reverse chronological", "appearing first"]));
    let paging = paging.map(|Paging { limit, offset, page, cursor, first_page, .. }| {
        super::without_blanks([
            ("limit", limit.into()),
            ("offset", offset.into()),
            ("page", page.into()),
            ("cursor", cursor.into()),
            ("first_page", first_page.into()),
        ])
    });
    mapping.ignore.dedup();
    let mut settings = super::without_blanks([
        ("does", json!({verb.name(): collection.name})),
        ("upsert", upsert.then_some(true).into()),
        ("input", arguments.input.into()),
        ("fields", mapping.fields.into()),
        ("ignore", mapping.ignore.into()),
        ("not_yet", mapping.not_yet.into()),
        ("paging", paging.into()),
        ("newest_first", newest_first.then_some(true).into()),
    ]);
    settings.extend(reply.map(|reply| ("reply".to_owned(), reply)));
    Ok(settings)
}

/// Only its type, since the tool has already checked the rest.
fn loose(schema: &Value) -> Value {
    schema.get("type").map_or_else(|| json!({}), |kind| json!({"type": kind}))
}

/// The field, or the dotted path into one, that an argument stands for.
fn field_for(argument: &Argument<'_>, collection: &Collection<'_>, is_stored: bool) -> Option<String> {
    let dotted = argument.dotted();
    let name = dotted.strip_prefix("filter.").filter(|_| !is_stored).unwrap_or(&dotted);
    // `created<` compares, and is not the field `created`.
    if is_stored && argument.name.contains('[') || name.contains(['<', '>', '!', '~', '*']) {
        return None;
    }
    // A filter may give one item of a list, or several values for one field.
    let item = |schema: &'_ Value| {
        if kind(schema) == "array" && !is_stored { schema["items"].clone() } else { schema.clone() }
    };
    let value = item(&argument.schema);
    let parts = words(name);
    let (field, wanted) = match (collection.field_named(name), parts.split_last()) {
        (Some(field), _) => (field, None),
        // `project_id` for an object `project` that has an `id`.
        (None, Some((last, first))) if is_id_word(last) => {
            (collection.field_named(&first.join("_"))?, Some(last.as_str()))
        }
        _ => return None,
    };
    let held = item(&collection.properties[&field]);
    // A filter by a time means a day or a bound, and hardly ever that very instant.
    let is_time = [&held, &value].iter().any(|schema| schema["format"] == "date-time")
        || value["format"] == "date" && held["format"] != "date";
    let (own, offered) = (items(&held, "enum"), items(&value, "enum"));
    let is_other_words = !own.is_empty()
        && !offered.is_empty()
        && !offered.iter().any(|choice| !choice.is_null() && own.contains(choice));
    if is_time && !is_stored || is_other_words {
        return None;
    }
    if wanted.is_none() && holds(&held, &value) && (is_stored || kind(&held) != "object") {
        return Some(field);
    }
    let (held, value) = if kind(&held) == "array" && kind(&value) == "array" {
        (&held["items"], &value["items"])
    } else {
        (&held, &value)
    };
    let is_number = argument.description.contains("number");
    let usual = if kind(value) == "string" {
        ["gid", "sid", "id", "login", "username", "key", "slug", "name"]
    } else {
        [if is_number { "number" } else { "id" }; 8]
    };
    let inner = held["properties"]
        .as_object()
        .filter(|_| ["string", "integer"].contains(&kind(value)) && !field.contains('.'))?;
    let names = wanted.into_iter().chain(usual.into_iter().filter(|_| wanted.is_none()));
    let key = names
        .into_iter()
        .find_map(|name| inner.iter().find(|(key, schema)| snake(key) == name && kind(schema) == kind(value)))?
        .0;
    Some(format!("{field}.{key}"))
}

//! A draft's first records, from the spec's examples.

use serde_json::{Map, Value, json};
use stuntbox_kit::json::reach;
use stuntbox_kit::shape::{Reading, Schema};

use super::arguments::{Arguments, Place};
use super::collection::Collection;
use super::guess::Guess;
use super::spec::{Operation, Spec};
use crate::does::{Blanks, Verb};
use crate::template::as_text;

const MAX_RECORDS: usize = 5;

/// The records in the example of an operation's reply, each with the examples of its path.
pub fn of_reply<'a>(
    spec: Spec<'a>,
    operation: &Operation<'a>,
    guess: &Guess<'a>,
    arguments: &Arguments<'a>,
    collection: &Collection<'a>,
) -> Vec<Value> {
    let Some(found) = guess.found.as_ref().filter(|_| matches!(guess.verb, Verb::Get | Verb::List | Verb::Create))
    else {
        return Vec::new();
    };
    let shown = operation.reply.and_then(|media| reach(spec.example(media)?, &found.at)).or(found.record.example());
    let of_properties = || {
        let example = |(name, schemas): &(&str, Vec<&'a Value>)| {
            Some(((*name).to_owned(), spec.flat(schemas[0]).example()?.clone()))
        };
        found.record.properties.iter().filter_map(example).collect::<Map<_, _>>()
    };
    let mut records: Vec<Map<String, Value>> = match shown {
        Some(Value::Array(list)) => list.iter().filter_map(Value::as_object).cloned().collect(),
        Some(Value::Object(record)) => vec![record.clone()],
        _ => vec![of_properties()],
    };
    records.retain(|record| !record.is_empty());
    for record in &mut records {
        for (noun, placeholder) in &guess.scopes {
            let in_path = arguments.all.iter().find(|one| one.place == Place::Path && one.original == *placeholder);
            let field = collection.scopes.iter().find(|(known, _)| known == noun);
            if let Some(((_, field), example)) = field.zip(in_path.and_then(|one| one.example)) {
                record.entry(field).or_insert_with(|| example.clone());
            }
        }
    }
    records.into_iter().map(Value::Object).collect()
}

/// Keeps what fits the schema of each example. A record's parents are made if the examples lack them.
pub fn plant<'a>(spec: Spec<'a>, collections: &mut [Collection<'a>], place: usize, examples: Vec<Value>) {
    let own = &collections[place];
    let Some(schema) = (!examples.is_empty()).then(|| Schema::compile(own.schema()).ok()).flatten() else { return };
    let (id_field, defaults) = (own.resource.id_field, own.defaults(spec).0);
    let wanted = if own.records.is_empty() { MAX_RECORDS } else { 1 };
    let mut planted = 0;
    for example in examples {
        let own = &collections[place];
        let fits = |(name, value): (&String, &Value)| {
            own.properties.get(name)?;
            Some((name.clone(), schema.shape.field(name).read(value, Reading::PART).ok()?))
        };
        let mut record: Value = example.as_object().into_iter().flatten().filter_map(fits).collect();
        let key = match as_text(&record[id_field]) {
            key if !key.trim().is_empty() => key,
            _ if own.records.is_empty() => first_id(spec, own),
            _ => continue,
        };
        if own.records.contains_key(&key) || planted == wanted {
            continue;
        }
        record[id_field] = key.as_str().into();
        let parent_of = |field: &String| {
            collections.iter().position(|other| own.parents.get(field).is_some_and(|name| *name == other.name))
        };
        for (noun, field) in &own.scopes {
            // A parent knows the way to itself, too.
            let of_parent = |(_, link): &(String, String)| {
                let parent = &collections[parent_of(link)?];
                let first = parent.records.get(&as_text(&record[link])).or(parent.records.values().next())?;
                let name = parent.scopes.iter().find(|(known, _)| known == noun).map(|(_, name)| name.as_str());
                first.get(if link == field { parent.resource.id_field } else { name? }).cloned()
            };
            if record[field].is_null() {
                let made =
                    parent_of(field).map_or_else(|| "1".to_owned(), |parent| first_id(spec, &collections[parent]));
                record[field] = own.scopes.iter().rev().find_map(of_parent).unwrap_or(made.into());
            }
        }
        // The loader adds the defaults.
        Blanks::new(&schema.json).fill(&mut record, &|name| defaults.contains_key(name));
        let mut whole = record.clone();
        Blanks::new(&schema.json).fill(&mut whole, &|_| false);
        let read = schema.read(&whole, Reading::RECORD).and_then(|_| schema.read(&record, Reading::PART));
        let Some(record) = read.ok().filter(|record| as_text(&record[id_field]) == key) else { continue };
        let missing = own.scopes.iter().filter_map(|(_, field)| {
            let parent = parent_of(field)
                .filter(|parent| !collections[*parent].records.contains_key(&as_text(&record[field])))?;
            let mut stand_in = json!({collections[parent].resource.id_field: record[field]});
            for (noun, name) in &collections[parent].scopes {
                own.scopes
                    .iter()
                    .filter(|(known, _)| known == noun)
                    .for_each(|(_, field)| stand_in[name] = record[field].clone());
            }
            Some((parent, stand_in))
        });
        for (parent, stand_in) in missing.collect::<Vec<_>>() {
            plant(spec, collections, parent, vec![stand_in]);
        }
        collections[place].records.insert(key, record);
        planted += 1;
    }
}

fn first_id<'a>(spec: Spec<'a>, collection: &Collection<'a>) -> String {
    match collection.id_format(spec) {
        Some(format) if format == "uuid" => "00000000-0000-4000-8000-000000000001".to_owned(),
        Some(format) => format[..format.len() - 1].replace('#', "0") + "1",
        None => "1".to_owned(),
    }
}

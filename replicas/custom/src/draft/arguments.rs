//! An operation's path, query and body as one tool's `parameters`.

use serde_json::{Map, Value, json};
use stuntbox_kit::json::text;

use super::guess::envelope;
use super::schema::{Flat, Use};
use super::spec::{NOTHING, Operation, Spec, json_in};
use super::words::{first_sentence, is_id_word, words};
use crate::http::BODY;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Path,
    Query,
    Body,
}

pub struct Argument<'a> {
    /// One in an object of the query is like `filter.status`.
    pub name: String,
    /// As the spec has it.
    pub original: &'a str,
    pub place: Place,
    pub schema: Value,
    pub is_required: bool,
    pub flat: Flat<'a>,
    pub description: &'a str,
    pub example: Option<&'a Value>,
}

pub struct Arguments<'a> {
    pub route: String,
    pub all: Vec<Argument<'a>>,
    /// The key of the body's envelope.
    pub input: Option<&'a str>,
    pub is_open: bool,
}

impl<'a> Arguments<'a> {
    /// `noun` is that of the records, if the body is one.
    pub fn of(spec: Spec<'a>, operation: &Operation<'a>, noun: Option<&str>) -> Self {
        let mut own = Self { route: operation.route(), all: Vec::new(), input: None, is_open: false };
        let argument = |name: &'a str, place: Place, schemas: &[&'a Value], is_required: bool| {
            let flat = spec.flat(schemas[0]);
            let (description, example) = (flat.get("description").as_str().unwrap_or_default(), flat.example());
            let schema = if *flat.get("readOnly") == true && place == Place::Body {
                json!({"readOnly": true})
            } else {
                spec.simple(schemas, Use::Request)
            };
            let is_required = is_required && schema["readOnly"] != true;
            Argument { name: name.to_owned(), original: name, place, schema, is_required, flat, description, example }
        };
        if let Some(media) = operation.body {
            let mut body = spec.flat(&media["schema"]);
            if let Some((key, inner)) =
                noun.and_then(|noun| envelope(spec, &body, noun)).filter(|_| body.properties.len() == 1)
            {
                (own.input, body) = (Some(key), inner);
            }
            for (name, schemas) in &body.properties {
                own.all.push(argument(name, Place::Body, schemas, body.requires(name, Use::Request)));
            }
            own.is_open = body.is_open() && !body.is("array") && !body.is_scalar();
            if !body.is("object") && !own.is_open {
                own.all.push(argument(BODY, Place::Body, &[&media["schema"]], operation.needs_body));
            }
        }
        let in_body = std::mem::take(&mut own.all);
        for parameter in &operation.parameters {
            let (name, place) =
                (text(parameter, "name"), if parameter["in"] == "path" { Place::Path } else { Place::Query });
            let schema =
                parameter.get("schema").or(json_in(parameter).map(|media| &media["schema"])).unwrap_or(&NOTHING);
            let flat = spec.flat(schema);
            if place == Place::Query
                && !flat.properties.is_empty()
                && parameter.get("schema").is_some()
                && parameter["style"].as_str().is_none_or(|style| style == "form")
                && parameter["explode"] != false
            {
                // Each of its properties is a parameter.
                own.all.extend(flat.properties.iter().map(|(name, schemas)| argument(name, place, schemas, false)));
                continue;
            }
            let mut one = argument(name, place, &[schema], parameter["required"] == true || place == Place::Path);
            one.description = parameter["description"].as_str().unwrap_or(one.description);
            one.example = spec.example(parameter).or(one.example).or(flat.choices().first().copied());
            if place == Place::Query {
                if name.ends_with("[]") && one.schema["items"].is_null() {
                    one.schema = json!({"type": "array", "items": one.schema});
                }
                one.name = name.trim_end_matches("[]").to_owned();
            } else if !operation.path.contains(&format!("{{{name}}}")) {
                continue;
            }
            own.all.push(one);
        }
        let placeholders = operation.path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        for name in placeholders.filter(|name| !name.starts_with('*')) {
            // A careless spec does not declare them.
            if own.all.iter().all(|one| one.place != Place::Path || one.name != name) {
                own.all.push(Argument {
                    schema: json!({"type": "string"}),
                    ..argument(name, Place::Path, &[&NOTHING], true)
                });
            }
        }
        // The body comes last, and what the query also has is one argument.
        own.all.retain(|one| {
            one.place == Place::Path || own.input.is_some() || in_body.iter().all(|other| other.name != one.name)
        });
        own.all.extend(in_body);
        own.part_namesakes();
        own
    }

    /// A `name` in the path says which record, and one in the body may be its new name.
    fn part_namesakes(&mut self) {
        let others: Vec<String> = self
            .all
            .iter()
            .filter(|one| one.place != Place::Path)
            .map(|one| one.name.clone())
            .chain(self.input.map(str::to_owned))
            .collect();
        let mut shared = Vec::new();
        for one in self.all.iter_mut().filter(|one| one.place == Place::Path && others.contains(&one.name)) {
            // A plain `id` in the body is the record's own, and one in the middle of the path is its parent's.
            let is_parents =
                is_id_word(&one.name) && !self.route.trim_end_matches('/').ends_with(&format!("{{{}}}", one.name));
            if self.input.is_none() && !is_parents && words(&one.name).last().is_some_and(|word| is_id_word(word)) {
                shared.push(one.name.clone());
            } else {
                one.name += "_in_path";
                self.route = self.route.replace(&format!("{{{}}}", one.original), &format!("{{{}}}", one.name));
            }
        }
        self.all.retain(|one| one.place == Place::Path || !shared.contains(&one.name));
    }

    /// What the tool calls the spec's placeholder.
    pub fn placeholder(&self, original: &str) -> String {
        let found = self.all.iter().find(|one| one.place == Place::Path && one.original == original);
        found.map_or(original, |one| &one.name).to_owned()
    }

    pub fn parameters(&self) -> Value {
        let (mut outer, mut inner) = (json!({"properties": {}}), json!({"type": "object", "properties": {}}));
        for one in &self.all {
            let mut schema = one.schema.clone();
            let description = first_sentence(one.description);
            if !description.is_empty() && schema["readOnly"] != true {
                schema["description"] = description.into();
            }
            match one.place {
                Place::Body if self.input.is_some() => add(&mut inner, &one.name, schema, one.is_required),
                Place::Query => add_bracketed(&mut outer, &one.name, schema, one.is_required),
                // The route itself requires it.
                Place::Path => add(&mut outer, &one.name, schema, false),
                Place::Body => add(&mut outer, &one.name, schema, one.is_required),
            }
        }
        match self.input {
            Some(key) => {
                inner["additionalProperties"] = self.is_open.into();
                add(&mut outer, key, inner, true);
            }
            None if self.is_open => outer["additionalProperties"] = true.into(),
            None => {}
        }
        outer
    }
}

impl Argument<'_> {
    /// Its name in the settings of `does`, where `page[size]` is `page.size`.
    pub fn dotted(&self) -> String {
        if self.place == Place::Query { self.name.replace('[', ".").replace(']', "") } else { self.name.clone() }
    }
}

fn add(object: &mut Value, name: &str, schema: Value, is_required: bool) {
    object["properties"][name] = schema;
    if is_required {
        let mut required = object["required"].as_array().cloned().unwrap_or_default();
        required.retain(|other| other != name);
        required.push(name.into());
        object["required"] = required.into();
    }
}

fn add_bracketed(object: &mut Value, name: &str, schema: Value, is_required: bool) {
    let steps = name.split_once('[').and_then(|(first, rest)| Some((first, rest.split_once(']')?)));
    let Some((first, (second, rest))) = steps.filter(|(first, _)| !first.is_empty() && name.len() < 200) else {
        return add(object, name, schema, is_required);
    };
    let known = Some(object["properties"][first].clone()).filter(|known| known["properties"].is_object());
    let mut inner =
        known.unwrap_or_else(|| json!({"type": "object", "properties": Map::new(), "additionalProperties": false}));
    add_bracketed(&mut inner, &format!("{second}{rest}"), schema, is_required);
    add(object, first, inner, is_required);
}

//! A resource as a collection: its schema, and what the server sets in each record.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use stuntbox_kit::json::items;
use stuntbox_kit::shape::{Reading, Schema};

use super::guess::Resource;
use super::reply::escaped;
use super::schema::{Flat, Use, kind};
use super::spec::Spec;
use super::words::{is_among, is_id_word, singular, snake, words};
use crate::does::{Blanks, is_nullable};

const CREATED: &str =
    "createdat created createdon datecreated createddate createtime createdtime creationtime insertedat";
const UPDATED: &str = "updatedat updated updatedon dateupdated updateddate updatetime updatedtime modifiedat modified lastmodified lastupdated";

pub struct Collection<'a> {
    pub name: String,
    pub resource: &'a Resource<'a>,
    pub properties: Map<String, Value>,
    pub required: Vec<String>,
    pub hidden: Vec<String>,
    /// The noun before a placeholder, and the field that keeps its value.
    pub scopes: Vec<(String, String)>,

    /// The fields that a create takes, and may be called without.
    pub optional: BTreeSet<String>,
    /// What a list asks for when it is not told, by field.
    pub listed_by_default: Map<String, Value>,
    pub parents: Map<String, Value>,
    pub records: Map<String, Value>,
}

impl<'a> Collection<'a> {
    pub fn new(spec: Spec<'a>, resource: &'a Resource<'a>, name: String) -> Self {
        let mut collection = Self {
            name,
            resource,
            properties: Map::new(),
            required: Vec::new(),
            hidden: Vec::new(),
            scopes: Vec::new(),

            optional: BTreeSet::new(),
            listed_by_default: Map::new(),
            parents: Map::new(),
            records: Map::new(),
        };
        collection.learn(spec, &resource.record);
        for (noun, placeholder) in &resource.scopes {
            collection.scope(noun, placeholder);
        }
        collection
    }

    /// Adds the fields of one of the forms in which replies have its records.
    pub fn learn(&mut self, spec: Spec<'a>, record: &Flat<'a>) {
        for (name, schemas) in &record.properties {
            let is_secret = *spec.flat(schemas[0]).get("writeOnly") == true;
            if !self.properties.contains_key(*name) {
                self.properties.insert((*name).to_owned(), spec.simple(schemas, Use::Record));
                self.hidden.extend(is_secret.then(|| (*name).to_owned()));
            }
            if record.requires(name, Use::Record) && !is_secret && self.required.iter().all(|known| known != name) {
                self.required.push((*name).to_owned());
            }
        }
    }

    /// The field that a name stands for, whatever its style.
    pub fn field_named(&self, name: &str) -> Option<String> {
        let alike = || self.properties.keys().find(|field| snake(field) == snake(name)).cloned();
        self.properties.contains_key(name).then(|| name.to_owned()).or_else(alike)
    }

    pub fn add_hidden(&mut self, name: &str, schema: Value) {
        self.properties.insert(name.to_owned(), schema);
        self.hidden.push(name.to_owned());
    }

    /// The field for a placeholder that follows `noun`. If the records show none, they keep one unseen.
    pub fn scope(&mut self, noun: &str, placeholder: &str) -> String {
        if let Some((_, field)) = self.scopes.iter().find(|(known, _)| known == noun) {
            return field.clone();
        }
        let one = singular(noun.trim_end_matches('+'));
        let own =
            if is_id_word(placeholder) { format!("{one}_{}", snake(placeholder)) } else { placeholder.to_owned() };
        let is_free =
            |field: &String| field != self.resource.id_field && self.scopes.iter().all(|(_, taken)| taken != field);
        let is_plain = |field: &String| {
            ["string", "integer"].contains(&kind(&self.properties[field])) && self.properties[field]["enum"].is_null()
        };
        let names_an_id = words(&own).last().is_some_and(|word| is_id_word(word));
        let usual = [own.clone()]
            .into_iter()
            .chain(names_an_id.then(|| [format!("{one}_id"), one.clone()]).into_iter().flatten());
        let shown = usual.filter_map(|name| self.field_named(&name)).find(|field| is_free(field) && is_plain(field));
        let field = shown.unwrap_or_else(|| {
            let mut name = own.replace('.', "_");
            while self.properties.contains_key(&name) {
                name += "_in_path";
            }
            self.add_hidden(&name, json!({"type": "string"}));
            name
        });
        self.scopes.push((noun.to_owned(), field.clone()));
        field
    }

    pub fn schema(&self) -> Value {
        let mut schema = json!({"properties": self.properties});
        if !self.required.is_empty() {
            schema["required"] = self.required.clone().into();
        }
        schema
    }

    pub fn write(&self, spec: Spec<'a>) -> Value {
        let (defaults, on_update) = self.defaults(spec);
        let indexes: Vec<_> = self
            .scopes
            .iter()
            .map(|(_, field)| field.as_str())
            .filter(|field| *field != "id" && !field.contains('.'))
            .collect();
        let settings = [
            ("id_field", Some(self.resource.id_field).filter(|field| *field != "id").into()),
            ("id_format", self.id_format(spec).into()),
            ("indexes", indexes.into()),
            ("parents", self.parents.clone().into()),
            ("hidden", self.hidden.clone().into()),
            ("defaults", defaults.into()),
            ("on_update", on_update.into()),
            ("schema", self.schema()),
        ];
        super::without_blanks(settings).into()
    }

    pub fn defaults(&self, spec: Spec<'a>) -> (Map<String, Value>, Map<String, Value>) {
        let (mut defaults, mut on_update) = (Map::new(), Map::new());
        for (name, schema) in
            self.properties.iter().filter(|(name, _)| *name != self.resource.id_field && !self.hidden.contains(name))
        {
            let flat = spec.flat(self.resource.record.property(name).unwrap_or(&super::spec::NOTHING));
            let time = match (kind(schema), flat.get("format").as_str()) {
                ("string", Some("date")) => Some("$today"),
                ("string", None | Some("date-time")) if schema["enum"].is_null() => Some("$now"),
                ("integer" | "number", _) => Some("$unix_time"),
                _ => None,
            };
            let (is_required, choices) = (self.required.contains(name), items(schema, "enum"));
            let example = flat.example().filter(|example| {
                example.is_string() && kind(schema) == "string" && (choices.is_empty() || choices.contains(example))
            });
            let literal = match schema.get("default") {
                _ if is_among(name, "state status") && kind(schema) == "string" => {
                    schema.get("default").or(self.listed_by_default.get(name)).or(choices.first()).or(example).cloned()
                }
                Some(default) => Some(default.clone()).filter(|_| !is_required),
                None if choices.len() == 1 && !is_required => Some(choices[0].clone()),
                None if !is_required || is_nullable(schema) => None,
                None if flat.get("pattern").is_string() && choices.is_empty() => {
                    let tries = example.cloned().into_iter().chain(["1", "x"].map(Value::from));
                    tries.chain(["".into()]).find(|value| fits_pattern(&flat, value)).or(Some("".into()))
                }
                None => self.optional.contains(name).then(|| Blanks::new(schema).of(schema)),
            };
            let value = match time {
                Some(time) if is_among(name, CREATED) || is_among(name, UPDATED) => Some(time.into()),
                _ if name == "id" && self.has_number_ids() && ["integer", "string"].contains(&kind(schema)) => {
                    Some("$id".into())
                }
                _ => literal.map(escaped),
            };
            on_update.extend(time.filter(|_| is_among(name, UPDATED)).map(|time| (name.clone(), time.into())));
            defaults.extend(value.map(|value| (name.clone(), value)));
        }
        (defaults, on_update)
    }

    pub fn has_number_ids(&self) -> bool {
        ["integer", "number"].contains(&kind(&self.properties[self.resource.id_field]))
    }

    /// From the id's pattern, or else from an example such as `cus_4QFJ`.
    pub fn id_format(&self, spec: Spec<'a>) -> Option<String> {
        let flat = spec.flat(self.resource.record.property(self.resource.id_field).filter(|_| !self.has_number_ids())?);
        let example = self
            .records
            .keys()
            .next()
            .map(String::as_str)
            .or(flat.example().and_then(Value::as_str))
            .unwrap_or_default();
        let is_uuid = example.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        if *flat.get("format") == "uuid" || is_uuid {
            return Some("uuid".to_owned());
        }
        let of_pattern = || {
            let (start, rest) = flat.get("pattern").as_str()?.trim_start_matches('^').split_once(['[', '\\'])?;
            let prefix = start.trim_start_matches('(').split(['|', ')']).next()?;
            let digits = rest.split_once('{').and_then(|(_, count)| count.split([',', '}']).next()?.parse().ok());
            let is_literal = prefix.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            (is_literal && (rest.contains("0-9") || rest.starts_with(['d', 'w'])))
                .then_some((prefix, digits.unwrap_or(1)))
        };
        let of_example = || {
            let (prefix, rest) = example.split_at(example.find(['_', '-'])? + 1);
            let is_prefix = prefix.len() <= 8 && prefix.starts_with(|c: char| c.is_ascii_alphabetic());
            (is_prefix && rest.contains(|c: char| c.is_ascii_digit())).then_some((prefix, rest.len()))
        };
        let (prefix, digits) =
            of_pattern().or_else(of_example).filter(|(prefix, digits)| !prefix.is_empty() || *digits > 1)?;
        let digits = digits.clamp(1, 64);
        fits_pattern(&flat, &format!("{prefix}{:0digits$}", 1).into()).then(|| prefix.to_owned() + &"#".repeat(digits))
    }
}

fn fits_pattern(field: &Flat<'_>, value: &Value) -> bool {
    let schema = Schema::compile(json!({"pattern": field.get("pattern").as_str().unwrap_or_default()}));
    schema.ok().is_none_or(|schema| schema.read(value, Reading::RECORD).is_ok())
}
